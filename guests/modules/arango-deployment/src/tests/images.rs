use std::collections::BTreeSet;

use super::*;

const LATEST: &str = "arangodb/arangodb:latest";

fn sha256(digit: &str) -> String {
    format!("sha256:{}", digit.repeat(64))
}

fn pinned(digit: &str) -> String {
    format!("{LATEST}@{}", sha256(digit))
}

/// From now on, nodes find this build behind the tag.
fn move_tag(world: &mut World, digit: &str) {
    world.image_id = format!("docker.io/arangodb/arangodb@{}", sha256(digit));
}

fn on_latest() -> World {
    let mut world = World::new(json!({ "image": LATEST, "tls": { "caSecretName": "None" } }));
    move_tag(&mut world, "1");
    world.converge();
    world
}

fn image_of(pod: &Value) -> String {
    text(&pod["spec"]["containers"][0]["image"])
}

fn images(world: &World) -> BTreeSet<String> {
    world.all("Pod").iter().map(image_of).collect()
}

#[test]
fn one_pod_resolves_a_floating_tag_and_the_others_get_its_digest() {
    for image in [LATEST, "arangodb/arangodb:3.11", "mirror:5000/arangodb"] {
        let mut world = World::new(json!({ "image": image }));
        move_tag(&mut world, "1");
        world.settle();
        assert_eq!(world.all("Pod").len(), 1);
        world.kubelet("Starting");
        world.settle();
        let pinned = format!("{image}@{}", sha256("1"));
        assert_eq!(world.all("Pod").iter().filter(|pod| image_of(pod) == pinned).count(), 8);
    }
}

#[test]
fn a_full_version_a_digest_and_an_imported_image_are_used_as_they_are() {
    for image in ["arangodb/arangodb:3.11.8", &pinned("2"), "imported:latest"] {
        let mut world = World::new(json!({ "image": image }));
        move_tag(&mut world, "1");
        world.converge();
        assert_eq!((world.all("Pod").len(), images(&world)), (9, [image.into()].into()));
    }
}

#[test]
fn the_pin_restarts_no_pod_of_release_1_and_outlives_pods_and_the_deployment() {
    let mut world = on_latest();
    let pods = world.as_release_1_left_it().all("Pod");
    world.converge();
    assert_eq!(world.all("Pod"), pods);
    move_tag(&mut world, "2");
    world.names("Pod").iter().for_each(|pod| world.delete("Pod", pod));
    world.edit(json!({ "dbservers": { "count": 4 } })).converge();
    assert_eq!(images(&world), [pinned("1")].into());
    for spec in [json!({ "image": LATEST }), json!({})] {
        world.recreate(spec);
        world.converge();
        assert_eq!(images(&world), [pinned("1")].into());
    }
    world.edit(json!({ "image": "arangodb:3.12.4" })).converge();
    assert_eq!(images(&world), ["arangodb:3.12.4".into()].into());
}

#[test]
fn a_server_that_restarts_in_place_with_another_build_is_put_back() {
    let mut world = on_latest();
    let agent = world.members("agents").remove(0);
    move_tag(&mut world, "2");
    world.set_state(&agent, "Crashing");
    world.converge();
    assert_eq!((world.deleted.len(), images(&world)), (1, [pinned("1")].into()));
}

#[test]
fn members_that_differ_already_are_reported_and_each_keeps_its_build() {
    let mut world = on_latest();
    let member = world.as_release_1_left_it().members("dbservers").remove(0);
    move_tag(&mut world, "2");
    world.set_state(&member, "Ready");
    world.converge();
    assert_eq!(world.condition("UpToDate", "reason"), "VersionsDiffer");
    let lost = name(&world.pod_of(&member));
    world.delete("Pod", &lost);
    world.converge();
    assert_eq!((world.deleted.len(), image_of(&world.pod_of(&member))), (0, pinned("2")));
}

#[test]
fn the_digest_that_kube_arangodb_resolved_is_kept() {
    let mut world = World::new(json!({ "image": LATEST }));
    let id = format!("arangodb/arangodb@{}", sha256("1"));
    world.parent["status"] = json!({ "current-image": { "image": LATEST, "image-id": id } });
    world.converge();
    assert_eq!(images(&world), [pinned("1")].into());
}

#[test]
fn data_of_an_unknown_version_gets_no_default_image() {
    let mut world = on_latest();
    world.as_release_1_left_it().recreate(json!({}));
    world.settle();
    assert!(world.condition("SpecAccepted", "message").contains("spec.image must be set"));
}
