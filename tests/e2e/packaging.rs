//! The binaries that `scripts/install-packaged` installs, each used from an empty folder.

use std::fs::File;

use crate::rig::*;
use crate::support::folder::Folder;

fn works_outside_the_checkout(origin: &str) {
    let (t, bin) = (Rig::bare(), tempfile::tempdir().unwrap());
    let binary = bin.path().join("kubegraft");
    // Unlike a copy made here, one made by another process is never open while this one forks.
    let installed = repo(&format!("target/packaging/{origin}/bin/kubegraft"));
    run(std::process::Command::new("cp").arg(installed).arg(&binary)).ok();

    let python = Folder::using(&binary).starter("snake", "python");
    assert!(python.read("kubegraft-sdk/kubegraft/__init__.py").contains("Module"));
    let project = Folder::using(&binary).starter(&format!("from-{origin}"), "rust");
    project.kubegraft(&["build", "-o", "module.wasm"]).ok();

    let kubeconfig = t.plane().kubeconfig();
    let cluster = ["--kubeconfig", kubeconfig.to_str().unwrap()];
    project.kubegraft(&[&cluster[..], &["install"]].concat()).ok();
    let mut host = t.plane().command(&binary);
    share_cache(&mut host).current_dir(project.path("")).args(cluster);
    host.args(["run", "--listen", "127.0.0.1:0"])
        .stderr(File::create(project.path("log")).unwrap());
    let mut host = host.spawn().unwrap();
    wait_for("the host to listen", || project.read("log").contains("listening"));
    project.kubegraft(&[&cluster[..], &["load", "module.wasm", "--yes"]].concat()).ok();

    t.apply(yaml_file(project.path("example.yaml")).remove(0));
    assert_eq!(t.wait("Deployment", "demo")["spec"]["replicas"], 2);
    host.kill().unwrap();
    host.wait().unwrap();
}

#[test]
#[ignore = "needs make packaging"]
fn a_binary_from_a_git_url_works_outside_the_checkout() {
    works_outside_the_checkout("git");
}

#[test]
#[ignore = "needs make packaging"]
fn a_binary_from_cargo_package_works_outside_the_checkout() {
    works_outside_the_checkout("package");
}
