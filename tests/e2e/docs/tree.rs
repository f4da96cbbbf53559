//! The files of the checkout.

use std::path::{Path, PathBuf};

use crate::rig::repo;

/// Folders that hold nothing which is checked in.
const GENERATED: [&str; 4] = [".git", ".tools", "dist", "target"];

#[track_caller]
pub fn read(path: impl AsRef<Path>) -> String {
    let path = repo("").join(path);
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path:?}: {error}"))
}

/// The files with this extension in a folder of the checkout, at any depth.
pub fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let mut found = below(&repo(folder));
    found.retain(|file| file.extension().is_some_and(|own| own == extension));
    assert!(!found.is_empty(), "{folder:?} has no .{extension} file");
    found
}

fn below(path: &Path) -> Vec<PathBuf> {
    if path.is_symlink() || GENERATED.iter().any(|name| path.ends_with(name)) {
        return vec![];
    }
    if !path.is_dir() {
        return vec![path.to_owned()];
    }
    path.read_dir().unwrap().flat_map(|entry| below(&entry.unwrap().path())).collect()
}
