//! Finds the programs that `make` installs under `.tools/`.

use std::env;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// Finds `etcd`, `kubectl` or a Kubernetes server. It looks in the folder that `KUBEGRAFT_TOOLS`
/// names, then in a `.tools/cluster/bin` above the working folder or this program, then in `PATH`.
pub fn find(program: &str) -> Result<PathBuf> {
    let file = search(program, "cluster").with_context(|| {
        format!(
            "cannot find {program} in KUBEGRAFT_TOOLS, .tools/cluster/bin or PATH. In a kubegraft \
             checkout, run `make tools`. Elsewhere, run `micromamba create -p ./.tools/cluster -c \
             conda-forge kubernetes-server kubernetes-client etcd`"
        )
    })?;
    Ok(std::path::absolute(file)?)
}

/// Finds `bwrap` in the same way, with `.tools/bubblewrap/bin` for `.tools/cluster/bin`.
pub fn bubblewrap() -> Result<PathBuf> {
    let file = search("bwrap", "bubblewrap").context(
        "cannot find bwrap in KUBEGRAFT_TOOLS, .tools/bubblewrap/bin or PATH. Install your \
         system's bubblewrap package, or run `micromamba create -p ./.tools/bubblewrap -c \
         conda-forge bubblewrap`",
    )?;
    Ok(std::path::absolute(file)?)
}

fn search(program: &str, set: &str) -> Option<PathBuf> {
    let chosen = env::var_os("KUBEGRAFT_TOOLS").filter(|dir| !dir.is_empty()).map(PathBuf::from);
    let starts = [env::current_dir(), env::current_exe()].into_iter().flatten();
    let installed = starts.filter_map(|start| above(&start, set));
    let path = env::var_os("PATH").unwrap_or_default();
    let dirs = chosen.into_iter().chain(installed).chain(env::split_paths(&path));
    dirs.map(|dir| dir.join(program)).find(|file| file.is_file())
}

/// The nearest `.tools/SET/bin` to a project's folder, or else to this program.
pub fn near(project: &Path, set: &str) -> Option<PathBuf> {
    above(project, set).or_else(|| above(&env::current_exe().ok()?, set))
}

/// The nearest `.tools/SET/bin` in or above a folder. One that another user could have planted, as
/// in `/tmp`, does not count.
fn above(start: &Path, set: &str) -> Option<PathBuf> {
    let me = rustix::process::geteuid().as_raw();
    let trusted =
        |dir: &PathBuf| dir.symlink_metadata().is_ok_and(|file| [me, 0].contains(&file.uid()));
    let candidates = start.ancestors().map(|dir| dir.join(".tools")).filter(trusted);
    candidates.map(|tools| tools.join(set).join("bin")).find(|bin| bin.is_dir())
}
