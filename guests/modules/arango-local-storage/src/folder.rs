//! The directory that holds one volume's data.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use kubegraft_sdk::prelude::*;

const NAME_LENGTH: usize = 16;

/// A direct child of one of the local paths, on one node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Folder {
    pub node: String,
    pub root: String,
    pub name: String,
}

impl Folder {
    /// Preparing a folder empties it. So its name is new in each pass, and no pass, however stale
    /// its reads, can prepare a folder that a volume uses.
    pub fn random(node: &str, root: &str, random: [u8; 32]) -> Self {
        let name = random[..NAME_LENGTH / 2].iter().map(|byte| format!("{byte:02x}")).collect();
        Self { node: node.into(), root: root.into(), name }
    }

    /// Whether the path has the form that this module and the original give to a volume's.
    pub fn is_well_formed(&self) -> bool {
        let root = Path::new(&self.root);
        root.has_root()
            && root.components().all(|part| part != Component::ParentDir)
            && self.name.len() == NAME_LENGTH
            && self.name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9'))
    }

    pub fn path(&self) -> PathBuf {
        Path::new(&self.root).components().collect::<PathBuf>().join(&self.name)
    }
}

impl fmt::Display for Folder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on node {}", self.path().display(), self.node)
    }
}
