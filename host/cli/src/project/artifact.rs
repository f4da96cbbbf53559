//! What a build makes, and how it is written.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// A module, and where it goes by default.
pub struct Artifact {
    pub wasm: Vec<u8>,
    pub path: PathBuf,
}

/// Replaces the file in one step, and leaves it untouched if it already holds these bytes.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    if let Ok(metadata) = path.metadata() {
        ensure!(metadata.is_file(), "it is not a regular file");
        if std::fs::read(path).is_ok_and(|old| old == bytes) {
            return Ok(());
        }
    }
    let path = std::path::absolute(path)?;
    let dir = path.parent().context("it has no folder")?;
    std::fs::create_dir_all(dir)?;
    let readable = std::fs::Permissions::from_mode(0o666);
    let mut file = tempfile::Builder::new().permissions(readable).tempfile_in(dir)?;
    file.write_all(bytes)?;
    file.persist(&path)?;
    Ok(())
}
