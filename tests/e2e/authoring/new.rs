//! `kubegraft new`, and the commands that need a project.

use crate::rig::*;
use crate::support::folder::Folder;

#[test]
fn a_starter_has_the_same_digest_in_any_folder_and_reports_a_panic() {
    let first = Folder::new().starter("same-twice", "rust");
    let built = first.kubegraft(&["build", "-o", "out.wasm"]).ok();
    let size = std::fs::metadata(first.path("out.wasm")).unwrap().len();
    assert!(built.starts_with(&format!("out.wasm  {size} bytes  sha256:")), "{built}");
    // Its files are newer than that build, so cargo compiles the SDK again too.
    let second = Folder::new().starter("same-twice", "rust");
    let output = second.kubegraft(&["build", "-o", "out.wasm"]);
    assert!(output.stderr.contains("Compiling same-twice"), "{}", output.stderr);
    assert!(!output.stderr.contains("warning"), "{}", output.stderr);
    assert_eq!(output.ok(), built);

    let line =
        1 + second.read("src/lib.rs").lines().position(|line| line.contains("let labels")).unwrap();
    second.replace(
        "src/lib.rs",
        "let labels",
        "assert!(name != \"demo\", \"no demo\"); let labels",
    );
    let place = format!("src/lib.rs:{line}:");
    second.kubegraft(&["render", "-f", "example.yaml"]).fails(&["no demo", &place]);
}

#[test]
fn a_starter_is_short_and_formatted_whatever_its_name() {
    for name in ["n", "web-site", "my-kind", &"x".repeat(27), &"x".repeat(28), &"x".repeat(40)] {
        let project = Folder::new().starter(name, "rust");
        assert!(project.read("src/lib.rs").lines().count() <= 45);
        // With a common label such as `app`, its selectors would take others' pods too.
        assert!(project.read("src/lib.rs").contains(&format!("\"example.com/{name}\": name")));
        assert_eq!(std::fs::read_dir(project.path("src")).unwrap().count(), 1);
        let mut check = project.command(repo("scripts/with-rust"));
        run(check.args(["host", "cargo", "fmt", "--check"])).ok();
    }
}

#[test]
fn new_refuses_a_bad_name_and_overwrites_nothing() {
    let folder = Folder::new();
    for name in ["../up", "Caps", "9lives", "a b", "", &"x".repeat(41)] {
        folder.kubegraft(&["new", name]).fails(&["lower-case letters"]);
    }
    for name in ["status", "deployment", "self", "serde"] {
        folder.kubegraft(&["new", name]).fails(&[&format!("try my-{name}")]);
    }
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 0);

    std::fs::create_dir(folder.path("taken")).unwrap();
    folder.write("taken/example.yaml", "mine");
    folder.kubegraft(&["new", "taken"]).fails(&["not an empty folder"]);
    assert_eq!(folder.read("taken/example.yaml"), "mine");
}

#[test]
fn outside_a_project_the_message_says_how_to_make_one() {
    for command in ["build", "dev"] {
        Folder::new().kubegraft(&[command]).fails(&["kubegraft new NAME"]);
    }
}

#[test]
fn dev_takes_no_cluster_of_the_user() {
    let project = Folder::new().starter("elsewhere", "rust");
    project.kubegraft(&["dev", "--context", "staging"]).fails(&["a cluster of its own"]);
}
