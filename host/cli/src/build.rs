//! `kubegraft build`.

mod python;
mod rust;

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::output;
use kubegraft_core::model::json::sha256;

const RUST: &str = "Cargo.toml";
const PYTHON: &str = "pyproject.toml";

/// Compile a Rust or Python project into a module
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  kubegraft build\n  kubegraft build guests/examples/app -o app.wasm"
)]
pub(super) struct Args {
    /// The project's folder [default: this one, or the nearest above]
    dir: Option<PathBuf>,
    /// Where to write the module [default: modules/NAME.wasm in the project's target folder]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

/// What matters most in a Rust build.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Aim {
    Reproducible,
    /// Compiles only the functions that changed, which gives other bytes.
    Quick,
}

/// A module, and where it goes by default.
pub(super) struct Built {
    pub(super) wasm: Vec<u8>,
    path: PathBuf,
}

pub(super) fn run(args: Args) -> Result<()> {
    let Built { wasm, path } = compile(&folder(args.dir)?, Aim::Reproducible)?;
    let here = std::env::current_dir().unwrap_or_default();
    let path = args.output.unwrap_or_else(|| path.strip_prefix(here).unwrap_or(&path).into());
    write(&path, &wasm).with_context(|| format!("cannot write {path:?}"))?;
    output::result(format!("{}  {} bytes  sha256:{}", path.display(), wasm.len(), sha256(&wasm)));
    Ok(())
}

/// Builds the project in a folder, and returns the module's path.
pub(super) fn project(dir: &Path) -> Result<PathBuf> {
    let Built { wasm, path } = compile(&folder(Some(dir.into()))?, Aim::Reproducible)?;
    write(&path, &wasm).with_context(|| format!("cannot write {path:?}"))?;
    Ok(path)
}

/// The folder of the project that holds a file.
pub(super) fn project_of(file: &Path) -> Result<PathBuf> {
    let path = file.canonicalize().with_context(|| format!("cannot read {}", file.display()))?;
    around(&path).with_context(|| {
        format!("{} is in no module's project; name the .wasm file with --module", file.display())
    })
}

/// The folder of the project that the user named, or else of the one that they are in.
pub(super) fn folder(named: Option<PathBuf>) -> Result<PathBuf> {
    let dir = match named {
        Some(dir) => dir.canonicalize().with_context(|| format!("cannot read {dir:?}"))?,
        None => std::env::current_dir().map(|here| around(&here).unwrap_or(here))?,
    };
    if !is_project(&dir) {
        bail!(
            "{dir:?} has no {RUST} or {PYTHON}; give the folder of a module's project, or make one \
             with `kubegraft new NAME`"
        );
    }
    Ok(dir)
}

fn is_project(dir: &Path) -> bool {
    [RUST, PYTHON].iter().any(|file| dir.join(file).is_file())
}

fn around(path: &Path) -> Option<PathBuf> {
    path.ancestors().find(|dir| is_project(dir)).map(Path::to_owned)
}

/// Builds the project in a folder that [`folder`] gave.
pub(super) fn compile(dir: &Path, aim: Aim) -> Result<Built> {
    if dir.join(RUST).is_file() { rust::build(dir, aim) } else { python::build(dir) }
}

/// The files in and below a folder, in order, less hidden ones, backups and what builds leave.
pub(super) fn sources(dir: &Path) -> Result<Vec<PathBuf>> {
    fn walk(dir: &Path, above: &[PathBuf], found: &mut Vec<PathBuf>) -> std::io::Result<()> {
        let real = dir.canonicalize()?;
        if above.contains(&real) {
            return Ok(());
        }
        let (above, builds_here) = ([above, &[real]].concat(), is_project(dir));
        for entry in std::fs::read_dir(dir)? {
            let path = entry?.path();
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let made = name == "__pycache__" || (builds_here && name == "target");
            if made || name.starts_with(['.', '#']) || name.ends_with('~') {
                continue;
            }
            if path.is_dir() {
                walk(&path, &above, found)?;
            } else if path.is_file() {
                found.push(path);
            }
        }
        Ok(())
    }
    let mut found = vec![];
    walk(dir, &[], &mut found).with_context(|| format!("cannot read {dir:?}"))?;
    found.sort();
    Ok(found)
}

/// Replaces the file in one step, and leaves it untouched if it already holds these bytes.
fn write(path: &Path, bytes: &[u8]) -> Result<()> {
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
