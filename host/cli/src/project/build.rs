//! Builds a project with the tools of its language.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::project::artifact::{Built, write};
use crate::project::layout::{self, RUST};
use crate::project::python;
use crate::project::rust::{self, Aim};

/// Builds the project in a folder, and returns the module's path.
pub fn project(dir: &Path) -> Result<PathBuf> {
    let Built { wasm, path } = compile(&layout::folder(Some(dir.into()))?, Aim::Reproducible)?;
    write(&path, &wasm).with_context(|| format!("cannot write {path:?}"))?;
    Ok(path)
}

/// Builds the project in a folder that [`layout::folder`] gave.
pub fn compile(dir: &Path, aim: Aim) -> Result<Built> {
    if dir.join(RUST).is_file() { rust::build(dir, aim) } else { python::build(dir) }
}
