//! The files of a ConfigMap, Secret or downward API volume.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use kubegraft_core::model::json::{items, text};
use serde_json::{Value, json};

use super::sources;

pub struct Projection {
    /// The volume's `configMap`, `secret` or `downwardAPI`.
    source: Value,
    dir: PathBuf,
    written: BTreeMap<PathBuf, Vec<u8>>,
}

impl Projection {
    pub fn new(source: &Value, dir: PathBuf) -> Self {
        Self { source: source.clone(), dir, written: BTreeMap::new() }
    }

    /// Writes the keys of one of the `configmaps` or `secrets`.
    pub fn write_keys(&mut self, plural: &str, name: &str, object: &Value) -> Result<()> {
        let optional = self.source["optional"] == true;
        ensure!(optional || !object.is_null(), "{plural} {name:?} not found");
        let data = sources::data(plural, object)?;
        let every_key = || data.keys().map(|key| json!({ "key": key, "path": key })).collect();
        let mut files = Vec::new();
        for item in self.source["items"].as_array().cloned().unwrap_or_else(every_key) {
            match data.get(text(&item["key"])) {
                Some(bytes) => files.push((item, bytes.clone())),
                None => ensure!(optional, "{plural} {name:?} has no key {}", item["key"]),
            }
        }
        self.write(files)
    }

    /// Writes the fields of the pod itself.
    pub fn write_fields(&mut self, pod: &Value) -> Result<()> {
        let bytes = |item: &Value| sources::field(pod, text(&item["fieldRef"]["fieldPath"])).into();
        let files = items(&self.source["items"]).iter().map(|item| (item.clone(), bytes(item)));
        self.write(files.collect())
    }

    /// Takes each of the source's items with its content. A file changes in one step, by a rename.
    fn write(&mut self, files: Vec<(Value, Vec<u8>)>) -> Result<()> {
        let path_of = |item: &Value| self.dir.join(text(&item["path"]));
        let is_wanted = |path: &PathBuf| files.iter().any(|(item, _)| path_of(item) == *path);
        for (path, _) in self.written.extract_if(.., |path, _| !is_wanted(path)) {
            fs::remove_file(path)?;
        }
        for (item, bytes) in files {
            let path = path_of(&item);
            if self.written.get(&path) != Some(&bytes) {
                let mode = item["mode"].as_u64().or(self.source["defaultMode"].as_u64());
                let next = self.dir.with_extension("next");
                fs::create_dir_all(path.parent().unwrap_or(&self.dir))?;
                fs::write(&next, &bytes)?;
                fs::set_permissions(&next, Permissions::from_mode(mode.unwrap_or(0o644) as u32))?;
                fs::rename(next, &path)?;
                self.written.insert(path, bytes);
            }
        }
        Ok(())
    }
}
