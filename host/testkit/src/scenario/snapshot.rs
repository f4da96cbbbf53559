//! The `.snap` files, which hold what `render` would print after a step.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use kubegraft_core::model::json::{items, same};
use serde_json::Value;

use super::difference::diff;
use super::world::World;
use crate::files;

pub(super) struct Snapshots<'a> {
    pub(super) dir: &'a Path,
    /// Write a snapshot that is missing or differs, in place of failing.
    pub(super) update: bool,
}

impl Snapshots<'_> {
    pub(super) fn compare(&self, world: &World, name: &str) -> Result<()> {
        let plain =
            !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        ensure!(plain, "a snapshot's name has only letters, digits, `-`, `_` and `.`");
        let (path, found) = (self.dir.join(format!("{name}.snap")), world.rendered());
        let yaml = |objects: &[Value]| {
            objects
                .iter()
                .map(|object| format!("---\n{}", files::to_yaml(object)))
                .collect::<String>()
        };
        let stored = files::documents(&path)
            .map(|all| all.into_iter().map(|document| document.value).collect::<Value>());
        match stored {
            Ok(stored) if same(&stored, &found.clone().into()) => Ok(()),
            _ if self.update => std::fs::write(&path, yaml(&found))
                .with_context(|| format!("cannot write {}", path.display())),
            Ok(stored) => {
                let diff = diff(&yaml(items(&stored)), &yaml(&found));
                bail!("the output is not as in {}; --update accepts it\n{diff}", path.display())
            }
            Err(why) => bail!("{why:#}; --update writes the snapshot"),
        }
    }
}
