use super::*;

#[test]
fn a_member_id_that_is_no_id_reaches_no_command_or_child() {
    let mut world = running(json!({}));
    let objects = world.objects.clone();
    let entries = world.parent["status"]["members"]["dbservers"].as_array_mut().unwrap();
    entries[0]["persistentVolumeClaim"]["name"] = "a;id".into();
    entries.push(json!({ "id": "PRMR-a;id", "initialized": true }));
    world.converge();
    assert_eq!(world.objects, objects);
    assert!(!world.parent.to_string().contains("a;id"));
    assert_eq!(world.events, ["InvalidMemberId"]);
}

#[test]
fn the_kubelet_expands_only_the_groups_own_variables() {
    let world = running(json!({
        "externalAccess": { "advertisedEndpoint": "tcp://h/$(HOME)$(OWN)@HOME@" },
        "coordinators": {
            "entrypoint": "/$(HOME)",
            "args": ["--a=$(HOME) $$ $(OWN) $$(OWN)"],
            "envs": [{ "name": "OWN", "value": "pa$$word$(HOME)" }],
        },
    }));
    let server = &world.pod("coordinators")["spec"]["containers"][0];
    for word in [
        "/$$(HOME)",
        "--cluster.my-advertised-endpoint=tcp://h/$$(HOME)$$(OWN)@@HOME@@",
        "--a=$$(HOME) $$$$ $(OWN) $$$$(OWN)",
    ] {
        assert!(server["command"].as_array().unwrap().contains(&word.into()), "{word}");
    }
    assert_eq!(server["env"][0]["value"], "pa$$$$word$$(HOME)");
}
