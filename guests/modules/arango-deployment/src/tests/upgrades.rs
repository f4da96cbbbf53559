use super::*;

fn on(image: &str) -> World {
    running(
        json!({ "image": image, "agents": { "count": 1 }, "dbservers": { "count": 2 }, "coordinators": { "count": 1 } }),
    )
}

fn image(pod: &Value) -> String {
    text(&pod["spec"]["containers"][0]["image"])
}

fn images(world: &World) -> Vec<String> {
    world.all("Pod").iter().map(image).collect()
}

#[test]
fn members_with_data_upgrade_it_once_in_an_init_container() {
    let mut world = on("own:3.11.8");
    world.edit(json!({ "image": "own:3.12.1" })).converge();
    assert_eq!(images(&world), ["own:3.12.1"; 4]);
    let upgrade = |world: &World, group| world.pod(group)["spec"]["initContainers"][1].clone();
    for group in ["agents", "dbservers"] {
        let mut command = world.pod(group)["spec"]["containers"][0]["command"].clone();
        command.as_array_mut().unwrap().push("--database.auto-upgrade=true".into());
        assert_eq!(upgrade(&world, group)["command"], command);
        assert_eq!(upgrade(&world, group)["readinessProbe"], Value::Null);
    }
    assert_eq!(upgrade(&world, "coordinators"), Value::Null);
    assert_eq!(world.parent["status"]["current-image"]["arangodb-version"], "3.12.1");
    let lost = name(&world.pod("agents"));
    world.delete("Pod", &lost);
    world.converge();
    assert_eq!(upgrade(&world, "agents"), Value::Null);
}

#[test]
fn a_refused_upgrade_reaches_no_pod_not_even_a_lost_or_a_new_one() {
    let old = "arangodb/enterprise:3.10.4";
    let mut world = on(old);
    for (new, rule) in [
        ("arangodb/enterprise:3.12.0", "go to 3.11 first"),
        ("own/enterprise:3.9.9", "cannot go down"),
        ("arangodb/enterprise:4.0.0", "major version"),
        ("arangodb:3.10.4", "Community Edition"),
    ] {
        world.edit(json!({ "image": new, "agents": { "args": ["--x"] } })).converge();
        assert_eq!(world.condition("UpToDate", "reason"), "UpgradeNotAllowed");
        assert!(world.condition("UpToDate", "message").contains(rule));
        assert_eq!(world.deleted, [""; 0]);
    }
    world.names("Pod").iter().for_each(|pod| world.delete("Pod", pod));
    world.edit(json!({ "dbservers": { "count": 3 } })).converge();
    assert_eq!(images(&world), [old; 5]);
    world.edit(json!({ "image": "arangodb/enterprise:3.10.1" })).converge();
    assert_eq!(images(&world), ["arangodb/enterprise:3.10.1"; 5]);
}

#[test]
fn a_pod_that_is_lost_before_its_groups_turn_keeps_its_version() {
    let mut world = on("arangodb:3.11.8");
    world.edit(json!({ "image": "arangodb:3.12.1" })).converge_to("Crashing");
    for group in ["dbservers", "coordinators"] {
        let lost = name(&world.pod(group));
        world.delete("Pod", &lost);
        world.converge();
        assert_eq!(image(&world.pod(group)), "arangodb:3.11.8");
    }
}

#[test]
fn an_image_whose_version_cannot_be_learned_waits_for_an_approval() {
    let mut world = on("arangodb:3.11.8");
    world.edit(json!({ "image": "typo" })).converge_to("Crashing");
    assert!(world.condition("UpToDate", "message").contains("the version of typo is not known"));
    world.refuses = |pod| pod["metadata"]["labels"]["role"] == "id";
    world.edit(json!({ "image": "own:3.11.9" })).converge();
    assert!(world.condition("UpToDate", "message").contains("cannot be created: refused"));
    assert_eq!(images(&world), ["arangodb:3.11.8"; 4]);
    let step = world.advice("UpToDate");
    world.approve(&step).converge();
    assert_eq!(images(&world), ["own:3.11.9"; 4]);
    assert_eq!(world.parent["metadata"]["annotations"][APPROVAL], Value::Null);
}

#[test]
fn data_of_release_1_is_upgraded_by_the_same_rules() {
    let mut world = on("arangodb:3.11.8");
    world.as_release_1_left_it().edit(json!({ "image": "arangodb:3.10.1" })).converge();
    assert_eq!(world.condition("UpToDate", "reason"), "UpgradeNotAllowed");
    world.edit(json!({ "image": "arangodb:3.12.1" })).converge();
    assert_eq!(world.pod("agents")["spec"]["initContainers"][1]["name"], "upgrade");
}

#[test]
fn a_pod_is_not_replaced_while_it_upgrades_its_data() {
    let mut world = on("arangodb:3.11.8");
    world.edit(json!({ "image": NEXT })).converge_to("Crashing");
    let (agent, pod) = (world.members("agents").remove(0), name(&world.pod("agents")));
    world.get_mut("Pod", &pod)["status"]["initContainerStatuses"] =
        json!([{ "name": "upgrade", "state": { "running": {} } }]);
    world.edit(json!({ "image": "arangodb:3.11.8" })).converge();
    assert_eq!(world.deleted.len(), 1);
    world.set_state(&agent, "Crashing");
    world.converge();
    assert_eq!(images(&world), ["arangodb:3.11.8"; 4]);
}
