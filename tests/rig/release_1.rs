//! The modules of release 1, for tests of the swap to today's.

use std::process::Command;
use std::sync::Once;

use super::cli::{BINARY, run};
use super::files::repo;

/// Builds a module from the commit of release 1, which the checkout must have, and returns its path.
#[track_caller]
pub fn module_of_release_1(name: &str) -> String {
    static UNPACKED: Once = Once::new();
    let folder = repo("target/release-1");
    UNPACKED.call_once(|| {
        let archive = folder.join("source.tar");
        std::fs::create_dir_all(&folder).unwrap();
        let mut git = Command::new("git");
        git.current_dir(repo("")).args(["archive", "9881981", "guests", "wit", "-o"]);
        run(git.arg(&archive)).ok();
        run(Command::new("tar").current_dir(&folder).arg("-xf").arg(&archive)).ok();
    });
    let wasm = folder.join(format!("{name}.wasm"));
    let mut build = Command::new(repo("scripts/with-rust"));
    build.args(["guest", BINARY, "build"]).arg(folder.join("guests").join(name));
    run(build.arg("-o").arg(&wasm)).ok();
    wasm.to_str().unwrap().into()
}
