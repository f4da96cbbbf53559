//! Notices saved files by polling, which works with every editor and file system.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::project::layout;

const INTERVAL: Duration = Duration::from_millis(150);
const OUTPUTS: [&str; 3] = ["log", "out", "wasm"];

type Snapshot = Vec<(PathBuf, SystemTime, u64)>;

pub struct Watch {
    dir: PathBuf,
    seen: Snapshot,
}

impl Watch {
    pub fn new(dir: &Path) -> Self {
        Self { dir: dir.into(), seen: snapshot(dir) }
    }

    /// Waits a moment, and says whether files have changed and then come to rest.
    pub async fn saved(&mut self) -> bool {
        let mut changed = false;
        loop {
            tokio::time::sleep(INTERVAL).await;
            let now = snapshot(&self.dir);
            if now == self.seen {
                return changed;
            }
            (self.seen, changed) = (now, true);
        }
    }
}

fn snapshot(dir: &Path) -> Snapshot {
    // A build may write the lock file, and scenarios are not part of the module.
    let ignored = [dir.join("Cargo.lock"), dir.join("scenarios")];
    // Each round adds to a log of this very command.
    let is_output = |file: &PathBuf| {
        file.extension().is_some_and(|extension| OUTPUTS.iter().any(|output| extension == *output))
    };
    let files =
        layout::sources(dir).unwrap_or_default().into_iter().filter(|file| !is_output(file));
    let stamps = files
        .filter(|file| !ignored.iter().any(|path| file.starts_with(path)))
        .filter_map(|file| {
            let metadata = file.metadata().ok()?;
            Some((file, metadata.modified().ok()?, metadata.len()))
        });
    stamps.collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_change_of_the_source_counts() {
        let dir = tempfile::tempdir().unwrap();
        let changes = |name: &str| {
            let before = super::snapshot(dir.path());
            std::fs::write(dir.path().join(name), "x").unwrap();
            super::snapshot(dir.path()) != before
        };
        std::fs::create_dir(dir.path().join("scenarios")).unwrap();
        for name in ["dev.log", "nohup.out", "app.wasm", "Cargo.lock", "scenarios/a.yaml"] {
            assert!(!changes(name), "{name}");
        }
        assert!(changes("lib.rs"));
    }
}
