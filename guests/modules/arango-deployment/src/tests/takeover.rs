use super::*;

/// A cluster whose pods and status are as kube-arangodb leaves them.
fn left_behind() -> World {
    let mut world = running(json!({ "image": "arangodb:3.11.8", "dbservers": { "count": 2 } }));
    world.as_release_1_left_it();
    let id = format!("arangodb@sha256:{}", "a".repeat(64));
    let build = json!({ "image": "arangodb:3.11.8", "image-id": id, "arangodb-version": "3.11.8" });
    for group in ["agents", "dbservers", "coordinators"] {
        for (index, member) in world.members(group).iter().enumerate() {
            let mut pod = world.pod_of(member);
            world.objects.remove(&("Pod".into(), name(&pod)));
            let entry = &mut world.parent["status"]["members"][group][index];
            let theirs = format!("db-{}-0a0a0a", text(&entry["id"]).to_lowercase());
            merge(entry, &json!({ "image": build, "pod": { "name": theirs, "uid": theirs } }));
            let labels = json!({ "kubegraft.dev/module": null, "kubegraft.dev/parent-uid": null });
            merge(
                &mut pod,
                &json!({ "metadata": { "uid": theirs, "annotations": null, "labels": labels } }),
            );
            pod["spec"]["restartPolicy"] = "Never".into();
            pod["spec"]["containers"] = json!([{ "name": "server", "image": id }]);
            world.add("Pod", &theirs, pod);
        }
    }
    world.parent["status"]["current-image"] = build;
    world
}

#[test]
fn a_takeover_restarts_no_pod_until_its_spec_changes() {
    let mut world = left_behind();
    let pods = world.names("Pod");
    world.converge();
    assert_eq!((world.names("Pod"), world.deleted.len()), (pods, 0));
    assert_eq!(world.condition("UpToDate", "status"), "True");
    world.edit(json!({ "agents": { "args": ["--x"] } })).converge();
    assert_eq!(world.deleted.len(), 3);
    world.edit(json!({ "image": "arangodb:3.12.1" })).converge();
    assert_eq!(world.deleted.len(), 3 + 8);
    assert_eq!(world.pod("dbservers")["spec"]["initContainers"][1]["name"], "upgrade");
}

#[test]
fn what_was_due_before_the_takeover_is_still_done() {
    let mut world = left_behind();
    let agent = world.members("agents").remove(0);
    let templates = json!({
        "spec": { "template": { "checksum": "new" } }, "status": { "template": { "checksum": "old" } },
    });
    merge(world.get_mut("ArangoMember", &agent), &templates);
    world.edit(json!({ "dbservers": { "args": ["--x"] } })).converge();
    let roles = Vec::from_iter(world.deleted.iter().map(|pod| &pod["Pod db-".len()..][..4]));
    assert_eq!(roles, ["agnt", "prmr", "prmr"]);
}

#[test]
fn a_pod_that_does_not_restart_its_server_is_replaced_when_that_exits() {
    let mut world = left_behind();
    world.converge();
    let pod = name(&world.pod("agents"));
    world.get_mut("Pod", &pod)["status"]["containerStatuses"][0]["state"] =
        json!({ "terminated": { "exitCode": 1 } });
    world.converge();
    assert_eq!(world.deleted, [format!("Pod {pod}")]);
    assert_eq!(world.condition("Ready", "status"), "True");
}

#[test]
fn the_annotations_of_kube_arangodb_are_honoured_or_explained() {
    use crate::api::{MAINTENANCE, REPLACE, ROTATE};
    let mut world = running(json!({}));
    let pod = name(&world.pod("agents"));
    world.get_mut("Pod", &pod)["metadata"]["annotations"][ROTATE] = "true".into();
    world.parent["metadata"]["annotations"][MAINTENANCE] = "true".into();
    assert_eq!(world.converge().entries, []);
    assert_eq!(world.condition("UpToDate", "reason"), "Maintenance");
    world.parent["metadata"]["annotations"][MAINTENANCE] = "false".into();
    world.converge();
    assert_eq!(world.deleted, [format!("Pod {pod}")]);
    world.get_mut("Pod", &pod)["metadata"]["annotations"][REPLACE] = "true".into();
    world.converge();
    assert_eq!(world.condition("UpToDate", "reason"), "NotReplaceable");
}

#[test]
fn those_annotations_reach_no_pod_from_the_spec() {
    use crate::api::{REPLACE, ROTATE};
    let mut world = running(json!({}));
    let pods = world.all("Pod");
    world.edit(json!({ "annotations": { ROTATE: "true", REPLACE: "true" } })).converge();
    assert_eq!((world.all("Pod"), world.deleted.len()), (pods, 0));
}
