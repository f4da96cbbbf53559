//! What is published outside the Kubernetes cluster, and when a password counts as set.

use super::takeover::inherited;
use super::*;
use crate::exposure::WITHOUT_PASSWORD;
use crate::password::APPLIED;
use crate::record::RECORD;

/// Each way to publish, with a patch that asks for it.
fn ways() -> [(&'static str, Value); 4] {
    let shared = json!({ "podSpec": { "multiPodPerHost": true } });
    let balancer = json!({ "seedsFinderServices": { "loadBalancer": {} } });
    [
        ("NodePort", shared),
        ("hostPort", json!({})),
        ("hostNetwork", with(by_pod(), json!({ "podSpec": { "hostNetwork": true } }))),
        ("LoadBalancer", with(by_pod(), balancer)),
    ]
}

fn published(world: &World) -> Vec<&'static str> {
    let specs: Value = world.objects.values().map(|object| object["spec"].clone()).collect();
    let specs = specs.to_string();
    ways().map(|(way, _)| way).into_iter().filter(|way| specs.contains(way)).collect()
}

fn stored(patch: Value) -> World {
    World::unannotated(with(in_files(&["a"]), patch))
}

#[track_caller]
fn ready_reason(world: &mut World) -> String {
    let ready = world.settle().condition("Ready").unwrap();
    assert_eq!(ready.is_true(), world.phase() == "Completed");
    ready.reason.unwrap()
}

#[test]
fn nothing_is_published_until_the_password_is_set() {
    for (way, patch) in ways() {
        let mut world = stored(with(secure(), patch));
        world.annotate(WITHOUT_PASSWORD, json!("true")).remove("Secret", "auth");
        assert_eq!(ready_reason(&mut world), "AccessControlNotApplied");
        assert_eq!((published(&world), world.names("Pod").len()), (vec![], 3));
        world.annotate(WITHOUT_PASSWORD, Value::Null).secret("auth", &[("password", "admin")]);
        (0..5).for_each(|_| _ = world.pass());
        assert!(world.saw("ActionFailed") && published(&world).is_empty(), "{:?}", world.events);
        assert_eq!(ready_reason(world.secret("auth", &[("password", "another")])), "Completed");
        assert!(published(&world).contains(&way), "{way}");
    }
}

#[test]
fn a_database_with_no_security_is_published_only_on_request() {
    for (way, patch) in ways() {
        let mut world = stored(patch);
        assert_eq!(ready_reason(&mut world), "PublicationHeld");
        assert_eq!(published(&world), [""; 0]);
        assert_eq!(ready_reason(world.follow_command()), "Completed");
        assert!(published(&world).contains(&way), "{way}");
    }
    let mut world = stored(by_pod());
    assert_eq!((ready_reason(&mut world), published(&world)), ("Completed".into(), vec![]));
}

#[test]
fn servers_advertise_no_node_address_while_it_is_withheld() {
    let mut world = stored(json!({ "aerospikeNetworkPolicy": { "access": "pod" } }));
    let conf = conf_of(&world.settle(), "db-0");
    assert!(conf.contains("<access-address>") && !conf.contains("alternate-access"), "{conf}");
    assert!(
        conf_of(&world.follow_command().settle(), "db-0").contains("<alternate-access-address>")
    );
    assert_eq!(world.restarts.len(), 3);
}

#[test]
fn an_edit_does_not_publish_a_running_database_that_is_open() {
    let shared = json!({ "podSpec": { "multiPodPerHost": true } });
    let by_node = json!({ "aerospikeNetworkPolicy": { "access": "hostExternal" } });
    for (start, edit) in [
        (shared, by_node.clone()),
        (json!({}), by_node),
        (json!({}), json!({ "podSpec": { "hostNetwork": true } })),
        (json!({}), json!({ "seedsFinderServices": { "loadBalancer": {} } })),
    ] {
        let mut world = stored(with(by_pod(), start));
        world.settle();
        assert_eq!(ready_reason(world.edit(edit)), "PublicationHeld");
        assert_eq!(published(&world), [""; 0]);
    }
}

#[test]
fn what_is_already_published_stays_and_no_pod_restarts() {
    for (way, patch) in ways() {
        let mut with_old_record = World::running(patch.clone());
        with_old_record.annotate(WITHOUT_PASSWORD, Value::Null);
        let stored =
            &mut with_old_record.get("StatefulSet", "db-0")["metadata"]["annotations"][RECORD];
        let newer = json!({
            "history": null, "nodePorts": null, "workDirectory": null,
            "namespaces": { "test": { "engine": null } },
        });
        *stored = json!(with(serde_json::from_str(text(stored)).unwrap(), newer).to_string());

        let mut adopted = inherited(patch);
        adopted.objects.retain(|(kind, name), _| kind != "Service" || !name.starts_with("db-0-"));
        for mut world in [with_old_record, adopted] {
            assert_eq!(ready_reason(&mut world), "Completed");
            assert!(published(&world).contains(&way) && world.restarts.is_empty(), "{way}");
        }
    }
}

#[test]
fn an_open_database_that_is_published_gets_no_more_ports() {
    let mut world = inherited(json!({ "podSpec": { "multiPodPerHost": true } }));
    assert_eq!(ready_reason(world.edit(json!({ "size": 4 }))), "PublicationHeld");
    assert_eq!(world.names("Service"), ["db", "db-0-0", "db-0-1", "db-0-2"]);
    assert_eq!(ready_reason(world.follow_command()), "Completed");
    assert_eq!(world.names("Service").len(), 5);

    assert_invalid(&inherited(json!({})).edit(tls()).pass(), "the new tls-service port");
}

#[test]
fn a_copy_of_the_manifest_publishes_nothing() {
    let world = World::running(secure());
    let mut copy = stored(json!({}));
    copy.parent = with(world.parent.clone(), json!({ "metadata": { "uid": "2" }, "status": null }));
    assert_eq!(ready_reason(&mut copy), "AccessControlNotApplied");
    assert_eq!(published(&copy), [""; 0]);
}

#[test]
fn a_password_that_a_restart_would_reset_does_not_publish_the_database() {
    let forgetful = json!({ "validationPolicy": { "skipWorkDirValidate": true } });
    let mut world = World::unannotated(with(secure(), forgetful));
    world.edit(json!({ "storage": null })).settle();
    assert_eq!(ready_reason(&mut world), "PublicationHeld");
    assert_eq!(published(&world), [""; 0]);
}

#[test]
fn the_password_that_the_original_operator_set_counts() {
    let mut world = inherited(secure());
    let set = world.annotate(APPLIED, Value::Null).remove("StatefulSet", "db-0");
    let run = world.test().object(set).reconcile();
    let kubegraft_sdk::Entry::Patch(patch) = &run.entries[0] else { panic!("{:?}", run.entries) };
    merge(&mut world.parent, &patch.patch);
    assert!(crate::password::was_changed(&serde_json::from_value(world.parent.clone()).unwrap()));
}
