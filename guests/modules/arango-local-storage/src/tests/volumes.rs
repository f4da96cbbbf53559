//! Which claims get a volume and where, and which folders are wiped.

use std::collections::BTreeSet;
use std::time::Duration;

use super::*;
use crate::calls::{INFO, Info, PREPARE, REMOVE};
use crate::cleanup::{FINALIZER, KEEP};
use crate::folder::Folder;

const GIB: i64 = 1 << 30;
/// The SHA-1 of `node-1` begins with `b36828`.
const VOLUME: &str = "disks-b36828-x7k2m9q4w1z8r5t3";

fn daemon(node: &str, owner: &str, ready: &str) -> Value {
    json!({
        "kind": "Pod",
        "metadata": {
            "name": node, "namespace": "ops", "ownerReferences": [{ "uid": owner }],
            "labels": { "app": "arangodb", "role": "provisioner" },
        },
        "spec": { "nodeName": node },
        "status": { "conditions": [{ "type": "Ready", "status": ready }] },
    })
}

/// Each pod is named after its node.
fn answering(test: Test, room: fn(&str, &str) -> Option<i64>) -> Test {
    test.answer(&INFO, move |node, root| {
        let available = room(node, &root).ok_or(CallError::Unreachable("down".into()))?;
        Ok(Info { node_name: node.into(), available })
    })
}

fn with_daemons(test: Test, nodes: usize) -> Test {
    let metadata = json!({ "name": "disks", "namespace": "ops", "uid": "set" });
    let test = test.child(json!({ "kind": "DaemonSet", "metadata": metadata }));
    let pods = (1..=nodes).map(|index| daemon(&format!("node-{index}"), "set", "True"));
    answering(pods.fold(test, Test::object), |_, _| Some(10 * GIB))
}

fn cluster(nodes: usize) -> Test {
    let test = storage(json!({ "localPath": ["/a/", "/b"] }));
    with_daemons(test.object(class("disks", OURS, "false", None)), nodes)
}

fn with(mut object: Value, pointer: &str, value: Value) -> Value {
    *pointer.split('/').skip(1).fold(&mut object, |object, key| &mut object[key]) = value;
    object
}

fn claim(name: &str) -> Value {
    json!({
        "kind": "PersistentVolumeClaim",
        "metadata": { "name": name, "namespace": "db", "uid": format!("uid-{name}") },
        "spec": {
            "storageClassName": "disks", "accessModes": ["ReadWriteOnce"],
            "resources": { "requests": { "storage": "1Gi" } },
        },
    })
}

fn member(name: &str, enforces: bool) -> Value {
    let labels = json!({ "arango_deployment": "graph", "role": "agent" });
    let enforces = json!({ "database.arangodb.com/enforce-anti-affinity": enforces.to_string() });
    with(with(claim(name), "/metadata/labels", labels), "/metadata/annotations", enforces)
}

fn folder() -> Folder {
    Folder { node: "node-1".into(), root: "/a/".into(), name: "x7k2m9q4w1z8r5t3".into() }
}

/// The volume that the claim `old` of a member had.
fn volume_in(phase: &str) -> Value {
    let old = with(member("old", false), "/apiVersion", json!("v1"));
    let mut volume =
        volume::desired("disks", &folder(), &k8s::serde_json::from_value(old).unwrap(), GIB);
    volume["kind"] = "PersistentVolume".into();
    volume["metadata"]["name"] = VOLUME.into();
    with(volume, "/status/phase", json!(phase))
}

fn deleting(volume: Value, finalizers: &[&str]) -> Value {
    let volume = with(volume, "/metadata/finalizers", json!(finalizers));
    with(volume, "/metadata/deletionTimestamp", json!("2026-01-01T00:00:00Z"))
}

fn made(run: &Run) -> Vec<&Value> {
    let objects = run.children().map(|child| &child.object);
    objects.filter(|object| object["kind"] == "PersistentVolume").collect()
}

fn nodes(run: &Run) -> Vec<&str> {
    let volumes = made(run).into_iter();
    let nodes = volumes.map(|made| made["metadata"]["annotations"][volume::NODE].as_str().unwrap());
    let mut nodes: Vec<_> = nodes.collect();
    nodes.sort_unstable();
    nodes
}

fn problem(run: &Run, type_: &str) -> String {
    run.condition(type_).unwrap().message.unwrap_or_default()
}

/// What the plan does to volumes that exist.
fn steps(run: &Run) -> Vec<String> {
    let steps = run.entries.iter().filter_map(|entry| match entry {
        Entry::Patch(patch) if !patch.patch["metadata"]["finalizers"].is_null() => {
            Some(format!("finalizers {}", patch.patch["metadata"]["finalizers"]))
        }
        Entry::Delete(_) => Some("delete".into()),
        Entry::Act(action) if action.name == "remove" => Some("remove".into()),
        _ => None,
    });
    steps.collect()
}

#[test]
fn a_folder_is_prepared_and_then_gets_a_volume_in_the_originals_form() {
    let run = cluster(1).object(member("data", false)).reconcile();
    let [.., Entry::Act(prepare), Entry::Apply(child)] = &run.entries[..] else {
        panic!("{run:?}")
    };
    assert!(prepare.name == "prepare" && !prepare.independent && child.retain);
    let name = prepare.arguments["name"].as_str().unwrap();
    let metadata = json!({
        "name": format!("disks-b36828-{name}"),
        "labels": { "arango_deployment": "graph", "role": "agent" },
        "annotations": {
            "pv.kubernetes.io/provisioned-by": OURS, "storage.arangodb.com/node-name": "node-1",
        },
    });
    assert_eq!(child.object["metadata"], metadata);
    let spec = &child.object["spec"];
    assert_eq!(spec["local"]["path"], format!("/a/{name}"));
    assert_eq!([&spec["claimRef"]["uid"], &spec["capacity"]["storage"]], ["uid-data", "1Gi"]);
    assert_eq!(spec["persistentVolumeReclaimPolicy"], "Retain");
}

#[test]
fn no_folder_is_prepared_twice() {
    let runs = (0..4).map(|seed| cluster(1).seed(seed).object(claim("a")).object(claim("b")));
    let names = runs.map(|test| test.reconcile()).flat_map(|run| {
        run.actions().iter().map(|action| action.arguments["name"].to_string()).collect::<Vec<_>>()
    });
    assert_eq!(names.collect::<BTreeSet<_>>().len(), 8);
}

#[test]
fn the_size_is_the_claims_rounded_up_or_eight_gib() {
    for (asked, size) in [(json!("1G"), "1000000000"), (json!("1500m"), "2"), (json!("0"), "8Gi")] {
        let claim = with(claim("data"), "/spec/resources/requests/storage", asked);
        let run = cluster(1).object(claim).reconcile();
        assert_eq!(made(&run)[0]["spec"]["capacity"]["storage"], size);
    }
}

#[test]
fn only_a_claim_that_waits_for_this_class_is_served() {
    for (pointer, value) in [
        ("/spec/storageClassName", json!("other")),
        ("/spec/storageClassName", json!("")),
        ("/spec/storageClassName", Value::Null),
        ("/spec/volumeName", json!("chosen")),
        ("/metadata/deletionTimestamp", json!("2026-01-01T00:00:00Z")),
    ] {
        let run = cluster(1).object(with(claim("data"), pointer, value)).reconcile();
        assert!(run.actions().is_empty(), "{pointer}");
    }
    let reserved = cluster(1).child(volume_in("Pending")).object(claim("old"));
    assert!(reserved.reconcile().actions().is_empty());

    let classless = with(claim("data"), "/spec/storageClassName", Value::Null);
    for (provisioner, marked, count) in [(OURS, "true", 1), (OURS, "false", 0), ("x", "true", 0)] {
        let test = storage(default()).object(class("disks", provisioner, marked, None));
        assert_eq!(made(&with_daemons(test, 1).object(&classless).reconcile()).len(), count);
    }
}

#[test]
fn a_claim_that_an_empty_folder_cannot_serve_is_named_and_holds_up_no_other() {
    for (pointer, value, why) in [
        ("/spec/accessModes", json!(["ReadWriteMany"]), "ReadWriteOnce"),
        ("/spec/volumeMode", json!("Block"), "Filesystem"),
        ("/spec/dataSource", json!({ "kind": "VolumeSnapshot", "name": "s" }), "data source"),
        ("/spec/resources/requests/storage", json!("11Gi"), "bytes free"),
    ] {
        let odd = with(claim("odd"), pointer, value);
        let run = cluster(1).object(odd).object(claim("data")).reconcile();
        let problem = problem(&run, "VolumesProvisioned");
        assert!(problem.contains("db/odd") && problem.contains(why), "{problem}");
        assert_eq!((made(&run).len(), run.requeue_after.is_some()), (1, true));
    }
}

#[test]
fn a_claim_waits_thirty_seconds_for_a_volume_that_is_available() {
    let young = with(claim("data"), "/metadata/creationTimestamp", json!("1970-01-01T00:01:00Z"));
    let free = with(volume_in("Available"), "/spec/claimRef", Value::Null);
    let at = |seconds: u64| cluster(1).now_unix_ms(seconds * 1000).child(&free).object(&young);
    let run = at(70).reconcile();
    assert_eq!((made(&run).len(), run.requeue_after), (0, Some(Duration::from_secs(20))));
    assert_eq!(made(&at(90).reconcile()).len(), 1);
    assert_eq!(made(&at(70).object(claim("more")).reconcile()).len(), 2);
}

#[test]
fn a_groups_volumes_share_a_node_only_if_they_must_and_may() {
    for seed in 0..8 {
        let run = |count: usize, enforces| {
            let claims = (0..count).map(|index| member(&format!("m{index}"), enforces));
            claims.fold(cluster(3).seed(seed).child(volume_in("Bound")), Test::object).reconcile()
        };
        assert_eq!(nodes(&run(2, false)), ["node-2", "node-3"]);
        assert_eq!(nodes(&run(3, false)).len(), 3);
        let strict = run(3, true);
        assert_eq!(nodes(&strict), ["node-2", "node-3"]);
        assert!(problem(&strict, "VolumesProvisioned").contains("anti-affinity"));
    }
}

#[test]
fn the_first_path_with_room_on_a_daemon_of_ours_that_answers_is_used() {
    for seed in 0..8 {
        let test = cluster(3).seed(seed).object(claim("data"));
        let test = test.object(daemon("lookalike", "other", "True"));
        let test = answering(test.object(daemon("unready", "set", "False")), |node, root| {
            (node != "node-1").then_some(if node == "node-2" || root == "/a/" { 1 } else { GIB })
        });
        let run = test.reconcile();
        let folder = &run.actions()[0].arguments;
        assert_eq!([&folder["node"], &folder["root"]], ["node-3", "/b"]);
    }
}

#[test]
fn a_path_that_takes_no_folder_is_named_and_another_is_tried() {
    let after_failure = |test: Test| {
        let why = kubegraft_sdk::failed(format!("mkdir /a/{}: read-only", folder().name));
        test.result(&PREPARE, CallTarget::pod("node-1"), &folder(), Err(why)).reconcile()
    };
    for seed in 0..8 {
        let run = after_failure(cluster(1).seed(seed).object(claim("data")));
        assert_eq!(run.actions()[0].arguments["root"], "/b");
        assert_eq!(
            problem(&run, "VolumesProvisioned"),
            "no folder could be made in /a/ on node node-1: mkdir /a/*: read-only"
        );
    }
    assert!(after_failure(cluster(1)).condition("VolumesProvisioned").unwrap().is_true());
}

#[test]
fn a_wipe_that_fails_is_named() {
    let test = cluster(1).child(deleting(volume_in("Released"), &[FINALIZER]));
    let busy = Err(kubegraft_sdk::failed("busy"));
    let run = test.result(&REMOVE, CallTarget::pod("node-1"), &folder(), busy).reconcile();
    assert!(problem(&run, "VolumesCleaned").ends_with("is not wiped: busy"));
}

#[test]
fn a_volumes_labels_follow_its_claim() {
    let bound = with(member("old", false), "/spec/volumeName", json!(VOLUME));
    let patches = |claim: Value| {
        let run = cluster(1).child(volume_in("Bound")).object(claim).reconcile();
        let roles = run.entries.into_iter().filter_map(|entry| match entry {
            Entry::Patch(patch) => Some(patch.patch["metadata"]["labels"]["role"].clone()),
            _ => None,
        });
        roles.collect::<Vec<_>>()
    };
    assert!(patches(bound.clone()).is_empty());
    assert_eq!(patches(with(bound, "/metadata/labels/role", json!("single"))), ["single"]);
}

#[test]
fn a_released_volume_is_deleted_then_wiped_and_then_let_go() {
    let run = cluster(1).child(volume_in("Released")).reconcile();
    assert_eq!(steps(&run), [&format!("finalizers [\"{FINALIZER}\"]"), "delete"]);

    let going = || cluster(2).child(deleting(volume_in("Released"), &["theirs", FINALIZER]));
    let run = going().reconcile();
    assert_eq!(steps(&run), ["remove"]);
    let remove = run.actions()[0];
    assert_eq!((remove.targets[0].name(), &remove.arguments), ("node-1", &json!(folder())));

    let after = |folder: Folder, answer| {
        steps(&going().result(&REMOVE, CallTarget::pod("node-1"), &folder, answer).reconcile())
    };
    assert_eq!(after(folder(), Err(kubegraft_sdk::failed("busy"))), ["remove"]);
    assert_eq!(after(Folder { name: "0".repeat(16), ..folder() }, Ok(())), ["remove"]);
    assert_eq!(after(folder(), Ok(())), [r#"finalizers ["theirs"]"#]);
}

#[test]
fn nothing_is_wiped_but_the_folder_of_a_released_volume_that_we_made() {
    let released = |pointer, value: &str| with(volume_in("Released"), pointer, json!(value));
    let term = json!([{ "matchExpressions": [{ "key": "zone", "operator": "In", "values": ["node-1"] }] }]);
    let mut volumes = Vec::from(["Pending", "Available", "Bound", "Failed"].map(volume_in));
    volumes.extend(
        ["/a", "/c/x7k2m9q4w1z8r5t3", "/a/b/x7k2m9q4w1z8r5t3", "/a/../x7k2m9q4w1z8r5t3"]
            .map(|path| released("/spec/local/path", path)),
    );
    volumes.extend([
        released("/spec/local/path", "/a/0000000000000000"),
        with(released("/spec/local/path", "/a/db"), "/metadata/name", json!("disks-b36828-db")),
        released("/metadata/name", "disks-000000-x7k2m9q4w1z8r5t3"),
        released("/spec/claimRef/uid", ""),
        with(volume_in("Released"), "/spec/claimRef", Value::Null),
        with(volume_in("Released"), "/spec/nodeAffinity/required/nodeSelectorTerms", term),
        with(volume_in("Released"), "/metadata/annotations", json!({ KEEP: "true" })),
    ]);
    for volume in volumes {
        assert!(steps(&cluster(1).child(&volume).reconcile()).is_empty(), "{volume}");
        let run = cluster(1).child(deleting(volume.clone(), &[FINALIZER])).reconcile();
        assert!(run.actions().is_empty(), "{volume}");
    }
    assert!(steps(&cluster(1).object(volume_in("Released")).reconcile()).is_empty());
}

#[test]
fn a_folder_that_something_still_wants_is_spared_even_at_the_last_moment() {
    let rescue = with(volume_in("Bound"), "/metadata/name", json!("rescue"));
    let inside = json!({ "hostPath": { "path": "/a/x7k2m9q4w1z8r5t3/engine" } });
    for (object, why) in [
        (with(claim("restored"), "/spec/volumeName", json!(VOLUME)), "claim db/restored wants it"),
        (claim("old"), "claim db/old wants it"),
        (rescue.clone(), "volume rescue uses it too"),
        (with(rescue, "/spec", inside), "volume rescue uses it too"),
    ] {
        let run = cluster(1).child(volume_in("Released")).object(&object).reconcile();
        assert!(steps(&run).is_empty() && problem(&run, "VolumesCleaned").contains(why), "{why}");
        let going = deleting(volume_in("Released"), &[FINALIZER]);
        assert_eq!(steps(&cluster(1).child(going).object(object).reconcile()), ["finalizers []"]);
    }
}

#[test]
fn a_volume_that_an_administrator_deletes_keeps_its_folder_and_says_so() {
    for phase in ["Bound", "Released"] {
        let volume = deleting(volume_in(phase), &["kubernetes.io/pv-protection"]);
        let run = cluster(1).child(volume).reconcile();
        assert!(steps(&run).is_empty());
        let problem = problem(&run, "VolumesCleaned");
        assert!(problem.starts_with("/a/x7k2m9q4w1z8r5t3 on node node-1"), "{problem}");
    }
}

#[test]
fn without_its_own_daemon_a_released_volume_waits_and_claims_are_still_served() {
    let elsewhere = |_: &str, _| Ok(Info { node_name: "node-2".into(), available: GIB });
    for test in [
        cluster(0).object(daemon("node-2", "set", "True")),
        answering(cluster(2), |node, _| (node == "node-2").then_some(GIB)),
        cluster(2).answer(&INFO, elsewhere),
    ] {
        let run = test.child(volume_in("Released")).object(claim("data")).reconcile();
        assert!(steps(&run).is_empty() && problem(&run, "VolumesCleaned").contains("daemon"));
        assert_eq!(nodes(&run), ["node-2"]);
    }
}

#[test]
fn a_list_that_cannot_be_read_stops_the_pass() {
    let (test, down) =
        (|| cluster(1).child(volume_in("Released")), ReadError::Unavailable("down".into()));
    assert!(test().failing::<PersistentVolumeClaim>(down.clone()).reconcile().result.is_err());
    assert!(test().failing::<PersistentVolume>(down).reconcile().result.is_err());
}
