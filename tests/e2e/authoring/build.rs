//! `kubegraft build` refuses what is not a module's crate. `make modules` runs it on real ones.

use crate::rig::*;

#[test]
fn each_refusal_names_the_fix_and_keeps_the_old_output() {
    // Under the repository, so that its `.tools/rust` is found.
    let dir = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let write = |name: &str, text: &str| std::fs::write(dir.path().join(name), text).unwrap();
    let output = dir.path().join("old.wasm");
    let build =
        || offline(&["build", dir.path().to_str().unwrap(), "-o", output.to_str().unwrap()]);
    write("old.wasm", "old");

    build().fails(&["has no Cargo.toml", "kubegraft new"]);
    write("Cargo.toml", "[workspace]");
    build().fails(&["one member's folder"]);

    let package =
        "workspace = {}\n[package]\nname = 'x'\nedition = '2024'\n[lib]\npath = 'lib.rs'\n";
    write("Cargo.toml", package);
    write("lib.rs", "compile_error!(\"a slip\");");
    build().fails(&["cdylib"]);
    write("Cargo.toml", &format!("{package}crate-type = ['cdylib']"));
    build().fails(&["a slip", "cargo could not build x"]);
    write("lib.rs", "");
    build().fails(&["export!"]);

    assert_eq!(std::fs::read_to_string(&output).unwrap(), "old");
}
