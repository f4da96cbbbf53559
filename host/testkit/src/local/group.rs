//! A process group and a temporary folder that end with their owner.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};

/// Two idle shells do the cleaning, so that it also happens after SIGKILL. The leader waits for the
/// end of a pipe that only the owner holds, then kills its whole group. That ends a second pipe, on
/// which the sweeper, outside the group, waits to remove the folder.
pub struct Group {
    dir: PathBuf,
    leader: Child,
    sweeper: Child,
}

const LEADER: &str = "trap '' HUP INT TERM; read -r _; kill -s KILL 0";
const SWEEPER: &str =
    r#"trap '' HUP INT TERM; read -r _; rm -rf "$1" || { sleep 2; rm -rf "$1"; }"#;

impl Group {
    pub fn new() -> Result<Self> {
        let dir = tempfile::Builder::new()
            .prefix("kubegraft-")
            .permissions(std::fs::Permissions::from_mode(0o700))
            .tempdir()
            .context("cannot make a temporary folder; check TMPDIR")?;
        let (reader, writer) = std::io::pipe()?;
        let sweeper = shell(SWEEPER).arg(dir.path()).stdin(reader).stdout(Stdio::null()).spawn();
        let sweeper = sweeper.context("cannot start sh")?;
        let leader = shell(LEADER).stdin(Stdio::piped()).stdout(writer).spawn()?;
        Ok(Self { dir: dir.keep(), leader, sweeper })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn id(&self) -> i32 {
        self.leader.id().cast_signed()
    }

    /// Makes the command's process a member of the group.
    pub fn adopt(&self, command: &mut Command) {
        command.process_group(self.id());
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // `wait` first closes the leader's standard input.
        let _ = self.leader.wait();
        let _ = self.sweeper.wait();
    }
}

fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script, "kubegraft-cleanup"]).process_group(0).stderr(Stdio::null());
    command
}
