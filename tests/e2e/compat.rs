//! What users stored with release 1 still opens. `tests/compat/release-1/README.md` describes the files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use kubegraft_core::model::json::sha256;

use crate::rig::*;
use crate::support::folder::Folder;

/// Each PolicyModule, which serves the namespace of the same name, with its number of parents.
const MODULES: [(&str, usize); 4] =
    [("serving", 3), ("blocked", 1), ("rolling", 2), ("rolled-back", 1)];

/// The files of the pinned cluster. A kind's CRD comes before its objects.
const CLUSTER: [&str; 8] = [
    "installation",
    "crds",
    "namespaces",
    "rbac",
    "storage",
    "policymodules",
    "parents",
    "children",
];

fn pinned(path: &str) -> String {
    repo("tests/compat/release-1").join(path).to_str().unwrap().to_owned()
}

/// The objects in one file of the pinned cluster.
fn stored(file: &str) -> Vec<Value> {
    let list = yaml_file(pinned(&format!("cluster/{file}.yaml"))).remove(0);
    list["items"].as_array().unwrap().clone()
}

#[test]
fn the_pinned_files_are_untouched() {
    let listed = std::fs::read_to_string(pinned("SHA256SUMS")).unwrap();
    let listed: BTreeMap<PathBuf, String> = (listed.lines())
        .map(|line| line.split_once("  ").unwrap())
        .map(|(digest, file)| (pinned(file).into(), digest.into()))
        .collect();
    let mut found = BTreeMap::new();
    add_digests(Path::new(&pinned("")), &mut found);
    for unlisted in ["SHA256SUMS", "README.md"] {
        found.remove(Path::new(&pinned(unlisted)));
    }
    assert_eq!(found, listed);
}

fn add_digests(folder: &Path, digests: &mut BTreeMap<PathBuf, String>) {
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            add_digests(&path, digests);
        } else {
            digests.insert(path.clone(), sha256(&std::fs::read(path).unwrap()));
        }
    }
}

#[test]
fn the_module_passes_its_scenarios() {
    let (scenarios, module) = (pinned("module/scenarios"), pinned("keeper.wasm"));
    let said = offline(&["test", &scenarios, &pinned("scenario.yaml"), "--module", &module]).ok();
    assert!(said.contains("2 scenarios passed"), "{said}");
}

#[test]
fn the_recording_replays_to_the_same_plan() {
    let replayed = offline(&["replay", &pinned("recording.json"), &pinned("keeper.wasm")]);
    assert!(replayed.stderr.contains("The recorded code gives the same plan"), "{replayed:?}");
    replayed.ok();
}

/// Copies a pinned folder into an author's folder.
fn copy(folder: &Folder, from: &str, to: &str) {
    run(Command::new("cp").arg("-R").arg(pinned(from)).arg(folder.path(to))).ok();
}

#[test]
fn the_rust_project_passes_its_scenario_with_its_own_sdk_and_with_todays() {
    let old = Folder::new();
    copy(&old, "rust-project", "");
    // With the guests' versions of its dependencies, those are compiled already.
    std::fs::copy(repo("guests/Cargo.lock"), old.path("rust-project/Cargo.lock")).unwrap();
    assert!(old.kubegraft(&["test", "rust-project"]).ok().contains("1 scenario passed"));

    let before = children(&old, "rust-project");
    assert!(old.kubegraft(&["sdk", "update", "rust-project"]).ok().starts_with("Updated"));
    assert!(old.kubegraft(&["test", "rust-project"]).ok().contains("1 scenario passed"));
    assert_eq!(children(&old, "rust-project"), before);
}

#[test]
fn the_python_project_passes_its_scenario_with_its_own_sdk_and_with_todays() {
    let old = Folder::new();
    copy(&old, "python-project", "");
    // A `target` that outlives the folder lets later runs reuse the module and its compiled form.
    let target = old.path("python-project/target");
    let keep_target_as = |name: &str| {
        let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        std::fs::create_dir_all(&kept).unwrap();
        std::os::unix::fs::symlink(kept, &target).unwrap();
    };
    keep_target_as("python-release-1");
    assert!(old.kubegraft(&["test", "python-project"]).ok().contains("1 scenario passed"));
    let before = children(&old, "python-project");

    std::fs::remove_file(&target).unwrap();
    assert!(old.kubegraft(&["sdk", "update", "python-project"]).ok().starts_with("Updated"));
    keep_target_as("python-release-1-updated");
    assert!(old.kubegraft(&["test", "python-project"]).ok().contains("1 scenario passed"));
    assert_eq!(children(&old, "python-project"), before);
}

/// What a project plans for its example. If an update leaves that the same, no pod restarts.
fn children(folder: &Folder, project: &str) -> String {
    let mut command = folder.command(BINARY);
    command.current_dir(folder.path(project)).args(["render", "-f", "example.yaml"]);
    let rendered = run(&mut command).ok();
    assert!(rendered.contains("kind: Deployment"), "{rendered}");
    rendered
}

/// One story, so that it needs one cluster.
#[test]
fn an_upgraded_host_resumes_every_module_and_writes_to_no_child() {
    let t = Rig::bare();
    for file in CLUSTER {
        store_in_etcd(&t, file);
    }
    let versions = || -> Vec<Value> {
        let (parents, children) = (stored("parents"), stored("children"));
        let statuses = parents.iter().map(|parent| live(&t, parent)["status"].take());
        statuses.chain(children.iter().map(|child| live(&t, child))).collect()
    };
    let before = versions();

    // This runs today's `kubegraft install` first, as an upgrade does.
    let host = t.host();
    each_module_is_in_its_stored_state(&t, &host);
    let mut writes = host.writes_since(Mark::default());
    // The host may bring its own metadata on a parent up to date, and each PolicyModule was edited.
    let expected = ["events", "stores", "policymodules/status"];
    writes.retain(|call| !expected.contains(&call.resource.as_str()));
    // It also puts its finalizer on each module's roles and bindings.
    writes.retain(|call| call.verb != "patch" || !call.name.starts_with("kubegraft:module:"));
    assert_eq!(writes, []);
    assert_eq!(versions(), before);

    the_serving_module_reads_the_stored_ownership_metadata(&t, &host);
    the_blocked_revision_goes_ahead_once_approved(&t);
    the_rollout_goes_on_with_the_same_parents(&t, &host);
    the_rolled_back_revision_can_be_withdrawn(&t, &host);
}

/// Stores a file's objects with their UIDs. The host would take new ones for a restore, and they would
/// change the parents that a rollout has chosen.
fn store_in_etcd(t: &Rig, file: &str) {
    for object in stored(file) {
        t.store_in_etcd(object.clone());
        wait_for("the API server to serve the object", || {
            let path = t.api().path_of(&object, "", true)?;
            t.api().request("GET", &path, None)
        });
    }
}

/// What has become of a stored object.
fn live(t: &Rig, stored: &Value) -> Value {
    let path = t.api().path_of(stored, "", true).unwrap();
    let live = t.api().request("GET", &path, None).unwrap();
    assert_eq!(uid_of(&live), uid_of(stored));
    live
}

/// The parts of a PolicyModule's status that say where it stands.
fn state_of(module: &Value) -> Value {
    let (status, rollout) = (&module["status"], &module["status"]["rollout"]);
    let revisions = status["revisions"].as_array().unwrap().iter();
    json!({
        "reason": condition(module, "Ready")["reason"],
        "active": [status["activeRevision"], status["activeDigest"]],
        "revisions": revisions.map(|revision| &revision["id"]).collect::<Vec<_>>(),
        "rollout": [rollout["revision"]["id"], rollout["phase"], rollout["cutoffs"], rollout["switched"]],
        "failing": status["failing"],
    })
}

fn each_module_is_in_its_stored_state(t: &Rig, host: &Host) {
    for (name, parents) in MODULES {
        wait_for(&format!("a pass for each parent of {name}"), || {
            let passes = "controller_runtime_reconcile_total";
            host.metrics().sum(passes, &[("controller", name)]) >= parents as f64
        });
    }
    for stored in stored("policymodules") {
        // A harmless edit, so that the status that is compared is one that this host wrote.
        let name = name_of(&stored);
        let edited =
            t.patch("PolicyModule", name, json!({ "spec": { "limits": { "workers": 4 } } }));
        t.wait_until("PolicyModule", name, |module| {
            module["status"]["observedGeneration"] == edited["metadata"]["generation"]
                && state_of(module) == state_of(&stored)
        });
    }
    host.settle();
}

/// The names of a parent's ConfigMaps, without the parent's own name.
fn config_maps(namespace: &Kube, parent: &str) -> Vec<String> {
    let (all, prefix) = (names(&namespace.list("ConfigMap")), format!("{parent}-"));
    all.iter().filter_map(|name| name.strip_prefix(&prefix)).map(String::from).collect()
}

fn the_serving_module_reads_the_stored_ownership_metadata(t: &Rig, host: &Host) {
    let serving = t.in_namespace("serving");
    let password = serving.get("Secret", "a-password");
    serving.patch("ConfigMap", "a-owned", json!({ "data": { "is": "edited" } }));
    serving.wait_until("ConfigMap", "a-owned", |child| child["data"]["is"] == "owned");
    host.settle();
    assert_eq!(serving.get("Secret", "a-password"), password);

    // The pending label is all that leads the host to this parent.
    let finish = json!({ "spec": { "hold": false } });
    serving.patch("Store", "unlabelled", finish.clone());
    serving.wait_until("Store", "unlabelled", |store| store["status"]["closing"] == "done");

    let kept = config_maps(&serving, "orphaned");
    assert!(kept.contains(&"finalizer".into()), "{kept:?}");
    serving.patch("Store", "orphaned", finish);
    serving.wait_gone("Store", "orphaned");
    assert_eq!(config_maps(&serving, "orphaned"), kept);

    // This cluster has no garbage collector, so only what the host itself deletes goes.
    serving.delete("Store", "a");
    serving.wait_gone("Store", "a");
    let left = ["added", "adopted", "owned", "plain", "retained", "sibling"];
    assert_eq!(config_maps(&serving, "a"), left);
    assert!(serving.find("PersistentVolumeClaim", "a-data").is_some());
}

fn the_blocked_revision_goes_ahead_once_approved(t: &Rig) {
    let module = t.get("PolicyModule", "blocked");
    let approved = &module["status"]["rollout"]["revision"]["id"];
    t.patch("PolicyModule", "blocked", json!({ "spec": { "rollout": { "approved": approved } } }));
    t.in_namespace("blocked").wait_gone("ConfigMap", "a-plain");
}

fn the_rollout_goes_on_with_the_same_parents(t: &Rig, host: &Host) {
    let rolling = t.in_namespace("rolling");
    let added = || -> Vec<Value> {
        let both = ["a-added", "b-added"].into_iter();
        both.filter_map(|name| rolling.find("ConfigMap", name)).collect()
    };
    let [canary] = &added()[..] else { panic!("one parent should be a canary") };
    rolling.delete("ConfigMap", name_of(canary));
    rolling.wait("ConfigMap", name_of(canary));
    host.settle();
    assert_eq!(names(&added()), [name_of(canary)]);

    let revision = t.get("PolicyModule", "rolling")["status"]["rollout"]["revision"]["id"].take();
    t.patch("PolicyModule", "rolling", json!({ "spec": { "rollout": { "soakSeconds": 0 } } }));
    t.wait_until("PolicyModule", "rolling", |module| {
        module["status"]["activeRevision"] == revision
    });
    wait_for("both parents to switch", || added().len() == 2);
}

fn the_rolled_back_revision_can_be_withdrawn(t: &Rig, host: &Host) {
    t.kubegraft(&["rollback", "rolled-back", "--yes"]).ok();
    t.wait_condition("PolicyModule", "rolled-back", "Ready", "True");
    host.settle();
    let left_over = t.in_namespace("rolled-back").get("ConfigMap", "a-added");
    assert!(left_over["metadata"]["annotations"]["kubegraft.dev/trial"].is_string());
}
