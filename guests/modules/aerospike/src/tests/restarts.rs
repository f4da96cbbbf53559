use kubegraft_sdk::Entry;

use super::*;
use crate::{health, image};

fn upgrade() -> Value {
    json!({ "image": NEWER })
}

fn two_racks(more: Value) -> Value {
    json!({ "size": 6, "rackConfig": with(json!({ "racks": [{ "id": 1 }, { "id": 2 }], "namespaces": ["test"] }), more) })
}

fn waiting(run: Run) -> String {
    let Ok(Outcome::Waiting(why)) = run.result else { panic!("{:?}", run.result) };
    why
}

#[test]
fn equal_images_and_a_new_init_image_restart_nothing() {
    assert_eq!(image::canonical("docker.io/host:5000/a"), image::canonical("host:5000/a:latest"));
    assert_ne!(image::canonical("a:1"), image::canonical("a:1@sha256:ab"));
    let sidecar = |image| json!({ "podSpec": { "sidecars": [{ "name": "s", "image": image }] } });
    let mut world = World::running(sidecar("helper"));
    world.edit(sidecar("helper:latest")).edit(json!({ "image": format!("docker.io/{IMAGE}") }));
    world.edit(json!({ "podSpec": { "aerospikeInitContainer": { "imageRegistry": "mirror" } } }));
    assert_eq!(world.settle().result, Ok(Outcome::Done));
    let init = &world.get("StatefulSet", "db-0")["spec"]["template"]["spec"]["initContainers"][0];
    assert!(text(&init["image"]).starts_with("mirror/"));
    assert!(world.restarts.is_empty());

    world.edit(sidecar("helper:2")).settle();
    assert_eq!(world.restarts.len(), 3);
}

#[test]
fn what_a_webhook_does_to_a_pod_never_restarts_it() {
    let mut world = World::running(json!({}));
    let containers = &mut world.get("Pod", "db-0-0")["spec"]["containers"];
    *containers = json!([with(containers[0].clone(), json!({ "image": "mirror/x" })), { "name": "injected" }]);
    assert_eq!(world.settle().result, Ok(Outcome::Done));
    assert!(world.restarts.is_empty());
}

#[test]
fn a_probe_on_another_port_is_stale_and_none_is_not() {
    let mut world = World::running(json!({}));
    for (pod, probe) in [("db-0-0", json!({ "tcpSocket": { "port": 9 } })), ("db-0-1", Value::Null)]
    {
        let pod = world.get("Pod", pod);
        pod["metadata"]["labels"]["controller-revision-hash"] = json!("older");
        pod["spec"]["containers"][0]["readinessProbe"] = probe;
    }
    world.settle();
    assert_eq!(world.restarts, [["db-0-0"]]);
}

#[test]
fn a_pod_is_ready_or_failed_by_its_status() {
    let pod = |patch| {
        let ready = json!({ "metadata": {}, "status": { "phase": "Running", "containerStatuses": [{ "ready": true }] } });
        serde_json::from_value::<Pod>(with(ready, patch)).unwrap()
    };
    let status = |status| json!({ "status": status });
    let terminating = || json!({ "metadata": { "deletionTimestamp": "2026-01-01T00:00:00Z" } });
    assert!(health::is_ready(&pod(json!({}))));
    for patch in [
        terminating(),
        status(json!({ "phase": "Pending" })),
        status(json!({ "containerStatuses": [{ "ready": true }, { "ready": false }] })),
        status(json!({ "conditions": [{ "type": "Ready", "status": "False" }] })),
    ] {
        assert!(!health::is_ready(&pod(patch.clone())), "{patch}");
        assert_eq!(health::failure(&pod(patch)), None);
    }

    let waits = |list: &str, reason| {
        status(json!({ list: [{ "state": { "waiting": { "reason": reason } } }] }))
    };
    let pending = |reason| {
        status(
            json!({ "phase": "Pending", "conditions": [{ "type": "PodScheduled", "reason": reason }] }),
        )
    };
    let reasons = [
        "ErrImagePull",
        "ImagePullBackOff",
        "RegistryUnavailable",
        "CrashLoopBackOff",
        "RunContainerError",
    ];
    let failed = reasons.map(|reason| waits("containerStatuses", reason)).into_iter().chain([
        waits("initContainerStatuses", "CrashLoopBackOff"),
        status(json!({ "phase": "Failed" })),
        pending("Unschedulable"),
        pending("SchedulerError"),
    ]);
    for patch in failed {
        assert!(health::failure(&pod(patch.clone())).is_some(), "{patch}");
        assert_eq!(health::failure(&pod(with(patch, terminating()))), None);
    }
    assert_eq!(health::failure(&pod(waits("containerStatuses", "ContainerCreating"))), None);
}

#[test]
fn waiting_is_a_state_that_names_the_pod() {
    let mut world = World::running(json!({}));
    world.get("StatefulSet", "db-0")["status"]["replicas"] = json!(2);
    assert_eq!(waiting(world.pass()), "statefulSet db-0 status is not updated");
    world.unready("db-0-2");
    assert_eq!(waiting(world.pass()), "statefulSet pod db-0-2 is not ready");
    let message = "0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims";
    let unbound = json!({ "type": "PodScheduled", "reason": "Unschedulable", "message": message });
    world.get("Pod", "db-0-1")["status"] = json!({ "phase": "Pending", "conditions": [unbound] });
    assert_eq!(waiting(world.pass()), "statefulSet pod db-0-1 waits for its claims");
    world.remove("Pod", "db-0-0");
    assert_eq!(waiting(world.pass()), "statefulSet pod db-0-0 does not exist yet");
    assert_eq!(world.phase(), "InProgress");
    world.fail("db-0-1", "CrashLoopBackOff");
    assert_eq!(
        waiting(world.pass()),
        "statefulSet pod db-0-1 failed: container aerospike-server is in CrashLoopBackOff"
    );
    assert_eq!(world.phase(), "Error");
    assert!(world.saw("PodFailed statefulSet pod db-0-1 failed"));
}

#[test]
fn every_rack_is_awaited_and_one_that_is_only_in_status_is_skipped() {
    let mut world = World::running(two_racks(json!({})));
    world.unready("db-2-2");
    assert!(waiting(world.pass()).contains("db-2-2"));
    world.objects.retain(|(_, name), _| !name.contains("db-2"));
    world.edit(with(racks(json!([{ "id": 1 }])), json!({ "size": 3 })));
    assert_eq!(world.settle().result, Ok(Outcome::Done));
}

#[test]
fn repairs_come_before_growth_and_removals_come_last() {
    let mut world = World::new(json!({}));
    assert_eq!(world.pass().applied::<StatefulSet>("db-0")["spec"]["replicas"], 0);

    let ids = |ids: [i32; 3]| racks(ids.iter().map(|id| json!({ "id": id })).collect());
    let mut world = World::running(with(ids([1, 2, 3]), json!({ "size": 4 })));
    world.fail("db-1-0", "CrashLoopBackOff");
    world.edit(ids([2, 1, 4])).edit(upgrade()).approve_all();
    let starts = ["PodImageUpdate ", "RackScaleUp ", "RackScaleDown "];
    let work =
        world.events.iter().filter(|event| starts.iter().any(|start| event.starts_with(start)));
    assert_eq!(
        work.map(|event| event.split_once(' ').unwrap().1).collect::<Vec<_>>(),
        [
            "[rack-1] Restarting pod db-1-0",
            "[rack-4] Scaling from 0 to 1 pods",
            "[rack-2] Restarting pod db-2-0",
            "[rack-2] Scaling from 1 to 2 pods",
            "[rack-1] Removing pod db-1-1",
            "[rack-3] Removing pod db-3-0",
        ]
    );
}

#[test]
fn growth_is_one_step_unless_something_is_in_the_way() {
    let replicas =
        |world: &mut World| world.pass().applied::<StatefulSet>("db-0")["spec"]["replicas"].clone();
    let mut world = World::running(json!({}));
    world.fail("db-0-0", "ErrImagePull");
    assert_eq!(replicas(world.edit(json!({ "size": 6 }))), 3);
    world.mend("db-0-0");
    for (kind, old, new) in
        [("Pod", "db-0-0", "db-0-4"), ("PersistentVolumeClaim", "work-db-0-0", "work-db-0-5")]
    {
        let going =
            json!({ "metadata": { "name": new, "deletionTimestamp": "2026-01-01T00:00:00Z" } });
        let going = with(world.get(kind, old).clone(), going);
        world.insert(going);
        assert_eq!(replicas(&mut world), 3);
        world.remove(kind, new);
    }
    assert_eq!(replicas(&mut world), 6);
}

#[test]
fn pods_restart_one_at_a_time_from_the_top() {
    for change in [
        upgrade(),
        config(json!({ "service": { "proto-fd-max": 9 } })),
        json!({ "aerospikeNetworkPolicy": { "access": "pod" } }),
        json!({ "podSpec": { "metadata": { "labels": { "a": "" } } } }),
        volumes(&[scratch("tmp", "/tmp")]),
    ] {
        let mut world = World::running(json!({}));
        world.edit(change);
        while world.pass().result != Ok(Outcome::Done) {
            world.control();
            let pods = world.names("Pod").into_iter();
            assert!(
                pods.filter(|pod| world.get("Pod", pod)["status"]["phase"] != "Running").count()
                    <= 1
            );
        }
        assert_eq!(world.restarts, [["db-0-2"], ["db-0-1"], ["db-0-0"]]);
    }
    let mut world = World::running(json!({}));
    world.edit(cascading()).edit(json!({ "size": 4, "k8sNodeBlockList": ["elsewhere"] })).settle();
    assert!(world.restarts.is_empty());
}

#[test]
fn batches_stay_within_a_rack_and_round_down() {
    for (batch, sizes) in
        [(json!(2), vec![2, 1, 2, 1]), (json!("100%"), vec![3, 3]), (json!("10%"), vec![1; 6])]
    {
        let mut world = World::running(two_racks(json!({ "rollingUpdateBatchSize": batch })));
        world.edit(upgrade()).settle();
        assert_eq!(
            world.restarts.concat(),
            ["db-1-2", "db-1-1", "db-1-0", "db-2-2", "db-2-1", "db-2-0"]
        );
        assert_eq!(world.restarts.iter().map(Vec::len).collect::<Vec<_>>(), sizes);
    }
}

#[test]
fn a_pod_leaves_a_blocked_node_and_its_local_claims_only_when_drained_or_approved() {
    let local = json!({ "source": { "persistentVolume": { "storageClass": "local" } } });
    let mut world = World::running(volumes(&[with(claim("data", "/d", "Block"), local)]));
    let block = |world: &mut World, pod| {
        let node = world.get("Pod", pod)["spec"]["nodeName"].clone();
        world.edit(json!({ "k8sNodeBlockList": [node] })).settle();
    };
    block(&mut world, "db-0-0");
    assert_eq!(world.restarts, [["db-0-0"]]);

    block(
        world.garble().edit(json!({ "storage": { "localStorageClasses": ["local"] } })),
        "db-0-1",
    );
    assert!(world.blocked().contains("deletes its claims (data-db-0-1)"), "{}", world.blocked());
    assert_eq!(world.restarts.len(), 1);
    world.approve();
    let run = world.test().reconcile();
    let deleted = run.entries.iter().filter_map(|entry| match entry {
        Entry::Delete(deletion) => Some(deletion.target.name.as_str()),
        _ => None,
    });
    assert_eq!(deleted.collect::<Vec<_>>(), ["db-0-1", "data-db-0-1"]);

    // The host stopped between the two deletions.
    world.get("Pod", "db-0-1")["metadata"]["deletionTimestamp"] = json!("2026-01-01T00:00:00Z");
    assert_eq!(world.pass().deleted::<PersistentVolumeClaim>(), ["data-db-0-1"]);
}

#[test]
fn an_upgrade_that_wipes_storage_needs_approval_for_each_pod() {
    let mut world = World::running(json!({ "image": "aerospike-server-enterprise:5.7.0.0" }));
    world.edit(upgrade()).settle();
    assert!(world.blocked().contains("wipes its data") && world.restarts.is_empty());
    let template = &world.get("StatefulSet", "db-0")["spec"]["template"];
    assert_eq!(template["spec"]["containers"][0]["image"], "aerospike-server-enterprise:5.7.0.0");
    assert_eq!(world.approve_all(), ["db-0-2", "db-0-1", "db-0-0"]);
}

#[test]
fn evictions_are_barred_while_one_would_wipe_a_pod() {
    let old = json!({ "image": "aerospike-server-enterprise:5.7.0.0" });
    let allowed = |world: &mut World| {
        world.get("PodDisruptionBudget", "db")["spec"]["maxUnavailable"].clone()
    };
    let mut world = World::running(old.clone());
    assert_eq!(allowed(&mut world), 1);
    world.edit(upgrade()).settle();
    world.approve();
    let kinds = world.pass().entries.into_iter().filter_map(|entry| match entry {
        Entry::Apply(child) => Some(text(&child.object["kind"]).to_owned()),
        _ => None,
    });
    let kinds: Vec<_> = kinds.filter(|kind| kind != "Service").collect();
    assert_eq!(kinds, ["PodDisruptionBudget", "StatefulSet", "ConfigMap"]);
    for _ in 0..2 {
        world.settle();
        assert_eq!(allowed(&mut world), 0);
        world.approve();
    }
    assert_eq!((world.settle().result, allowed(&mut world)), (Ok(Outcome::Done), json!(1)));

    // A rack that loses its share midway keeps its old image, so its pod may be evicted.
    let mut world = World::running(with(racks(json!([{ "id": 1 }, { "id": 2 }])), old.clone()));
    world.edit(upgrade()).settle();
    for _ in 0..2 {
        world.approve();
        world.settle();
    }
    assert_eq!(world.restarts, [["db-1-1"], ["db-1-0"]]);
    world.garble().edit(json!({ "size": 1 })).settle();
    assert_eq!(allowed(&mut world), 1);

    // The bar also ends with an upgrade that is taken back, on pods that have no probe.
    let mut world = World::running(old.clone());
    world.get("Pod", "db-0-0")["spec"]["containers"][0]["readinessProbe"].take();
    world.edit(upgrade()).settle();
    world.approve();
    world.pass();
    assert_eq!(allowed(&mut world), 0);
    world.edit(old).settle();
    assert_eq!((allowed(&mut world), world.restarts.len()), (json!(1), 0));
}

#[test]
fn a_failed_pod_halts_an_upgrade_until_the_spec_is_reverted() {
    for ignorable in [0, 1] {
        let mut world = World::running(two_racks(json!({ "maxIgnorablePods": ignorable })));
        world.bad_images.push(NEWER);
        world.edit(upgrade()).settle();
        assert_eq!(world.restarts, [["db-1-2"]]);
        assert_eq!((world.phase(), &world.parent["status"]["image"]), ("Error", &json!(IMAGE)));
        assert!(world.blocked().contains("db-1-2 failed"));

        assert_eq!(world.edit(json!({ "image": IMAGE })).settle().result, Ok(Outcome::Done));
        assert_eq!(world.restarts, [["db-1-2"], ["db-1-2"]]);
        assert_eq!(world.blocked(), "");
    }
}

#[test]
fn a_corrected_init_image_reaches_the_pods_that_failed_on_it() {
    let mut world = World::new(json!({}));
    world.settings = json!({ "initImage": "typo" });
    world.bad_images.push("docker.io/typo");
    world.settle();
    assert_eq!(world.phase(), "Error");
    world.settings = json!({});
    assert_eq!(world.settle().result, Ok(Outcome::Done));
}

#[test]
fn stale_pods_that_are_down_go_first_and_singly() {
    let mut world = World::running(json!({}));
    world.unready("db-0-0");
    world.unready("db-0-1");
    assert_eq!(world.edit(upgrade()).settle().result, Ok(Outcome::Done));
    assert_eq!(world.restarts, [["db-0-1"], ["db-0-0"], ["db-0-2"]]);

    let mut world = World::running(json!({}));
    world.unready("db-0-0");
    assert_eq!(world.edit(upgrade()).edit(json!({ "size": 2 })).settle().result, Ok(Outcome::Done));
    assert_eq!(world.restarts, [["db-0-0"], ["db-0-1"]]);
}

#[test]
fn no_pod_stops_before_the_controller_has_the_template_or_while_one_is_missing() {
    let mut world = World::running(json!({}));
    world.edit(upgrade()).pass();
    let lagging = json!({ "metadata": { "generation": 2 }, "status": { "observedGeneration": 1 } });
    merge(world.get("StatefulSet", "db-0"), &lagging);
    assert_eq!(waiting(world.pass()), "statefulSet db-0 is being updated");

    world.get("StatefulSet", "db-0")["spec"]["replicas"] = json!(2);
    world.control();
    assert_eq!(world.pass().applied::<StatefulSet>("db-0")["spec"]["replicas"], 3);
    assert!(world.restarts.is_empty());
}

#[test]
fn ignorable_pods_stop_no_work_and_restart_last() {
    let unschedulable = json!({ "phase": "Pending", "conditions": [{ "type": "PodScheduled", "reason": "Unschedulable" }] });
    let mut world = World::running(two_racks(json!({ "maxIgnorablePods": "50%" })));
    world.fail("db-2-0", "CrashLoopBackOff");
    world.get("Pod", "db-1-2")["status"] = unschedulable;
    assert_eq!(world.settle().result, Ok(Outcome::Done));
    world.fail("db-1-0", "CrashLoopBackOff");
    assert!(waiting(world.pass()).contains("db-1-0 failed"));

    world.mend("db-1-0");
    world.edit(upgrade()).settle();
    assert_eq!(
        world.restarts.concat(),
        ["db-1-1", "db-1-0", "db-2-2", "db-2-1", "db-1-2", "db-2-0"]
    );

    let mut world = World::running(two_racks(json!({})));
    world.unready("db-2-0");
    world.unready("db-2-1");
    assert_eq!(world.edit(racks(json!([{ "id": 1 }]))).approve_all(), ["db-2-1", "db-2-0"]);
}

#[test]
fn a_pod_is_deleted_only_for_the_successor_that_the_template_makes() {
    let mut world = World::running(json!({}));
    world.edit(upgrade()).pass();
    let entries = world.until_confirmed().entries;
    let successor = entries.iter().find_map(|entry| match entry {
        Entry::Delete(deletion) => deletion.replacement.as_ref(),
        _ => None,
    });
    let successor = successor.unwrap();
    assert_eq!(successor["metadata"]["name"], "db-0-2");
    assert_eq!(successor["spec"]["containers"][0]["image"], NEWER);
    let volumes = &successor["spec"]["volumes"];
    assert_eq!(each(volumes, "name"), ["work", "confdir", "initconfigs"]);
    assert_eq!(volumes[0]["persistentVolumeClaim"]["claimName"], "work-db-0-2");
}
