use super::*;

fn image(tag: &str) -> Value {
    json!({ "image": format!("registry:5000/aerospike-server-enterprise{tag}") })
}

fn pod_spec(pod: Value) -> Value {
    json!({ "podSpec": pod })
}

#[track_caller]
fn refuses_edit(start: Value, edit: Value, saying: &str) {
    assert_invalid(&World::running(start).edit(edit).pass(), saying);
}

#[test]
fn a_bad_size_or_image_is_refused() {
    refuses(json!({ "size": null }), "missing field `size`");
    refuses(json!({ "size": 0 }), "at least 1");
    refuses(json!({ "size": 257 }), "at most 256");
    accepts(json!({ "size": 256 }));
    refuses(with(image(":4.9.0.3"), json!({ "size": 129 })), "at most 128");
    refuses(json!({ "image": "aerospike/aerospike-server:7.0.0.0" }), "enterprise");
    for tag in ["", ":latest", ":7", "@sha256:1.2"] {
        refuses(image(tag), "needs a version");
    }
    refuses(image(":4.9.0.2"), "4.9.0.3 or later");
    accepts(image(":ubi9.1-7.0.0.1_2@sha256:ab"));
}

#[test]
fn max_unavailable_is_below_size_and_replication() {
    refuses(json!({ "maxUnavailable": 2 }), "keep it below 2");
    let three = namespace(json!({ "replication-factor": 3 }));
    accepts(with(three.clone(), json!({ "maxUnavailable": 2 })));
    refuses(with(three, json!({ "maxUnavailable": 2, "size": 2 })), "keep it below 2");
    accepts(with(namespace(json!({ "replication-factor": 1 })), json!({ "maxUnavailable": 2 })));
    accepts(json!({ "size": 1, "maxUnavailable": 5 }));
}

#[test]
fn bad_rack_ids_and_overrides_are_refused() {
    assert!(first(json!({})).child::<StatefulSet>("db-0").is_some());
    refuses(racks(json!([{ "id": 1 }, { "id": 1 }])), "id 1 twice");
    refuses(racks(json!([{ "id": 1_000_001 }])), "between 0 and 1000000");
    refuses(racks(json!([{ "id": 0 }, { "id": 1 }])), "reserved");
    refuses(racks(json!([{ "id": 0, "zone": "a" }])), "reserved");
    for key in ["network", "security"] {
        refuses(racks(json!([{ "id": 1, "aerospikeConfig": { key: {} } }])), "same for all");
    }
    let delay = json!({ "service": { "migrate-fill-delay": 9 } });
    refuses(
        racks(json!([{ "id": 1 }, { "id": 2, "aerospikeConfig": delay }])),
        "migrate-fill-delay",
    );
}

#[test]
fn a_batch_size_needs_copies_in_other_racks() {
    let batch = |patch| {
        let base = json!({
            "racks": [{ "id": 1 }, { "id": 2 }], "namespaces": ["test"], "rollingUpdateBatchSize": "50%",
        });
        json!({ "rackConfig": with(base, patch) })
    };
    accepts(batch(json!({})));
    for bad in [json!(-1), json!("101%"), json!("many")] {
        refuses(batch(json!({ "rollingUpdateBatchSize": bad })), "from 0 up");
        refuses(batch(json!({ "maxIgnorablePods": bad })), "from 0 up");
    }
    refuses(batch(json!({ "racks": [{ "id": 1 }] })), "at least two racks");
    refuses(batch(json!({ "namespaces": [] })), "in rackConfig.namespaces");
    refuses(with(batch(json!({})), namespace(json!({ "replication-factor": 1 }))), "above 1");
    let own = json!([{ "id": 1 }, { "id": 2, "aerospikeConfig": { "namespaces": [memory("b")] } }]);
    refuses(
        batch(json!({ "racks": own, "namespaces": ["test", "b"] })),
        "\"b\" to be in at least two",
    );
}

#[test]
fn a_bad_pod_spec_is_refused() {
    let plain = pod(json!({}));
    assert_eq!(plain["dnsPolicy"], "ClusterFirst");
    assert_eq!(plain["securityContext"], json!({ "fsGroup": 0 }));
    assert_eq!(
        pod(pod_spec(json!({ "hostNetwork": true })))["dnsPolicy"],
        "ClusterFirstWithHostNet"
    );
    refuses(pod_spec(json!({ "hostNetwork": true, "multiPodPerHost": true })), "cannot both");
    refuses(pod_spec(json!({ "dnsPolicy": "Default" })), "dnsPolicy must be");
    refuses(pod_spec(json!({ "dnsPolicy": "None" })), "needs dnsConfig");
    let named = |name| json!([{ "name": name, "image": "x" }]);
    refuses(pod_spec(json!({ "sidecars": named("aerospike-init") })), "reserved or repeated");
    refuses(pod_spec(json!({ "sidecars": named("a"), "initContainers": named("a") })), "repeated");
    refuses(pod_spec(json!({ "metadata": { "labels": { "app": "x" } } })), "cannot set app");
    let resources = |limit| {
        let both = json!({ "requests": { "memory": "1.5Gi" }, "limits": { "memory": limit } });
        pod_spec(json!({ "aerospikeContainer": { "resources": both } }))
    };
    accepts(resources("1536Mi"));
    refuses(resources("1535Mi"), "below its request");
    refuses(resources("lots"), "not a quantity");
    let negative = json!({ "resources": { "requests": { "memory": "-1Gi" } } });
    refuses(pod_spec(json!({ "aerospikeContainer": negative })), "not a quantity");
}

#[test]
fn a_bad_volume_is_refused() {
    let bad = |patch, saying| refuses(volumes(&[with(scratch("v", "/v"), patch)]), saying);
    bad(json!({ "name": "V_1" }), "not a DNS label");
    bad(json!({ "name": "confdir" }), "reserved or repeated");
    bad(json!({ "source": { "secret": {} } }), "exactly one of");
    bad(json!({ "source": null }), "exactly one of");
    bad(json!({ "aerospike": null }), "needs aerospike, sidecars or initContainers");
    bad(json!({ "sidecars": [{ "containerName": "x", "path": "/v" }] }), "not in podSpec.sidecars");
    bad(json!({ "aerospike": { "path": "v" } }), "must be absolute");
    for path in ["/etc/aerospike", "/configs/", "/opt/aerospike"] {
        bad(json!({ "aerospike": { "path": path } }), "reserved or repeated");
    }
    refuses(volumes(&[claim("v", "/v", "Raw")]), "volumeMode: unknown variant");
}

#[test]
fn volume_policies_are_inherited_and_must_fit_the_mode() {
    let own =
        with(claim("b", "/b", "Block"), json!({ "initMethod": "dd", "cascadeDelete": false }));
    let policy = json!({ "storage": { "blockVolumePolicy": { "cascadeDelete": true } } });
    let world = World::running(with(volumes(&[claim("a", "/a", "Block"), own]), policy));
    let effective = items(&world.parent["status"]["storage"]["volumes"]).iter().map(|volume| {
        json!([
            volume["effectiveInitMethod"],
            volume["effectiveWipeMethod"],
            volume["effectiveCascadeDelete"]
        ])
    });
    let expected =
        json!([["none", "deleteFiles", false], ["none", "dd", true], ["dd", "dd", false]]);
    assert_eq!(effective.collect::<Value>(), expected);
    for (mode, field, method) in [
        ("Block", "initMethod", "deleteFiles"),
        ("Block", "wipeMethod", "deleteFiles"),
        ("Filesystem", "initMethod", "dd"),
        ("Filesystem", "wipeMethod", "none"),
    ] {
        refuses(volumes(&[with(claim("v", "/v", mode), json!({ field: method }))]), field);
    }
}

#[test]
fn the_network_policy_gets_defaults_and_is_checked() {
    let policy = |policy| json!({ "aerospikeNetworkPolicy": policy });
    let world = World::running(policy(json!({ "tlsAccess": "configuredIP" })));
    let expected = json!({
        "access": "hostInternal", "alternateAccess": "hostExternal",
        "tlsAccess": "configuredIP", "tlsAlternateAccess": "hostExternal",
    });
    assert_eq!(world.parent["status"]["aerospikeNetworkPolicy"], expected);
    refuses(policy(json!({ "access": "public" })), "unknown variant");
    refuses(policy(json!({ "access": "customInterface" })), "customAccessNetworkNames is required");
    let custom =
        policy(json!({ "access": "customInterface", "customAccessNetworkNames": ["fast"] }));
    refuses(custom.clone(), "must list \"ns/fast\"");
    let annotations = json!({ "k8s.v1.cni.cncf.io/networks": "other, ns/fast" });
    accepts(with(custom, pod_spec(json!({ "metadata": { "annotations": annotations } }))));
}

#[test]
fn a_bad_server_configuration_is_refused() {
    for section in ["service", "heartbeat", "fabric"] {
        refuses(config(json!({ "network": { section: null } })), "is required");
    }
    refuses(config(json!({ "namespaces": [] })), "at least one namespace");
    refuses(namespace(json!({ "storage-engine": null })), "storage-engine needs a type");
    let engine =
        |key: &str, path| namespace(json!({ "storage-engine": { "type": "device", key: [path] } }));
    refuses(engine("devices", "/dev/a"), "Block volume");
    refuses(engine("files", "/opt/aerospike-2/a"), "persistent Filesystem volume");
    refuses(engine("files", "/opt/aerospike/../a"), "persistent Filesystem volume");
    refuses(engine("files", "/opt/aerospike/a /opt/aerospike/a"), "twice");
    refuses(
        with(engine("files", "/opt/aerospike/t/a"), volumes(&[scratch("t", "/opt/aerospike/t")])),
        "persistent",
    );
    accepts(with(
        engine("devices", "/a\t/b"),
        volumes(&[claim("a", "/a", "Block"), claim("b", "/b", "Block")]),
    ));
    refuses(config(json!({ "service": { "feature-key-file": "/key" } })), "on no volume");
    accepts(config(json!({ "service": { "feature-key-file": "secrets:key" } })));
    let elsewhere = json!({ "network": { "tls": [{ "name": "t", "key-file": "/key" }] } });
    refuses(with(tls(), config(elsewhere)), "on no volume");

    let bare = json!({ "storage": null });
    refuses(bare.clone(), "work directory \"/opt/aerospike\"");
    accepts(with(bare, json!({ "validationPolicy": { "skipWorkDirValidate": true } })));

    let service = |patch| with(tls(), config(json!({ "network": { "service": patch } })));
    refuses(service(json!({ "tls-port": null })), "needs tls-port");
    refuses(service(json!({ "tls-name": null })), "needs tls-name");
    refuses(service(json!({ "tls-name": "other" })), "an entry of network.tls");

    accepts(secure());
    refuses(with(secure(), json!({ "aerospikeAccessControl": null })), "is required");
    refuses(with(secure(), config(json!({ "security": null }))), "needs security");
    refuses(with(secure(), image(":5.6.0.0")), "needs security");
}

#[test]
fn edits_that_a_running_cluster_cannot_follow_are_refused() {
    let none = || json!({});
    let data = || volumes(&[claim("data", "/d", "Block")]);
    let source = |patch| json!({ "storage": { "volumes": [with(work(), json!({ "source": { "persistentVolume": patch } }))] } });
    refuses_edit(none(), data(), "data cannot be added");
    refuses_edit(data(), volumes(&[]), "data cannot be removed");
    let bigger = with(source(json!({ "size": "2Gi" })), json!({ "image": NEWER }));
    refuses_edit(none(), bigger, "work cannot be changed");
    refuses_edit(none(), pod_spec(json!({ "multiPodPerHost": true })), "set it back to false");
    for field in ["zone", "region", "rackLabel", "nodeName"] {
        let rack = |value| racks(json!([{ "id": 1, field: value }]));
        refuses_edit(rack("a"), rack("b"), "rack 1: zone, region, rackLabel and nodeName");
    }
    let port = config(json!({ "network": { "fabric": { "port": 4001 } } }));
    refuses_edit(none(), port.clone(), "the fabric port cannot change; set it back to 3001");
    refuses_edit(none(), with(port, racks(json!([{ "id": 1 }]))), "the fabric port");
    refuses_edit(none(), namespace(json!({ "replication-factor": 3 })), "replication-factor");
    let file = json!({ "storage-engine": { "type": "device", "files": ["/opt/aerospike/a"] } });
    let strong = namespace(with(file.clone(), json!({ "strong-consistency": true })));
    refuses_edit(namespace(file.clone()), strong, "strong-consistency");
    let renamed = namespace(with(file.clone(), json!({ "name": "other" })));
    refuses_edit(namespace(file), renamed, "from namespace test to other");
    let open = json!({ "aerospikeAccessControl": null, "aerospikeConfig": { "security": null } });
    refuses_edit(secure(), open, "security cannot be turned off");

    let mut world = World::running(source(json!({ "size": "1.5Gi" })));
    world.edit(source(json!({ "size": "1536Mi" })));
    assert_eq!(world.settle().result, Ok(Outcome::Done));
    assert!(world.restarts.is_empty());
}

#[test]
fn a_move_to_tls_takes_two_rollouts() {
    let tls_only = config(json!({ "network": { "service": { "port": null } } }));
    let mut world = World::running(json!({}));
    assert_invalid(&world.edit(tls()).edit(tls_only.clone()).pass(), "a port in common");
    let mut world = World::running(json!({}));
    world.edit(tls()).pass();
    assert_invalid(&world.edit(tls_only.clone()).pass(), "a port in common");
    let mut world = World::running(json!({}));
    assert_eq!(world.edit(tls()).settle().result, Ok(Outcome::Done));
    assert_eq!(world.edit(tls_only).settle().result, Ok(Outcome::Done));
}

#[test]
fn an_edit_is_refused_before_the_first_rollout_ends_and_after_the_status_is_lost() {
    let mut world = World::new(racks(json!([{ "id": 1, "zone": "a" }])));
    world.pass();
    world.parent["status"] = Value::Null;
    assert_invalid(&world.edit(racks(json!([{ "id": 1, "zone": "b" }]))).pass(), "cannot change");
}

#[test]
fn repeated_keys_in_a_sidecar_are_merged_or_named() {
    let sidecar =
        |more| pod_spec(json!({ "sidecars": [with(json!({ "name": "s", "image": "x" }), more)] }));
    let env =
        json!([{ "name": "Z", "value": "1" }, { "name": "A" }, { "name": "Z", "value": "2" }]);
    let merged = pod(sidecar(json!({ "env": env })));
    assert_eq!(
        merged["containers"][1]["env"],
        json!([{ "name": "A" }, { "name": "Z", "value": "2" }])
    );
    let ports = |protocol| {
        sidecar(
            json!({ "ports": [{ "containerPort": 53 }, { "containerPort": 53, "protocol": protocol }] }),
        )
    };
    accepts(ports("UDP"));
    refuses(ports("TCP"), "port 53/TCP twice");
}

#[test]
fn a_value_of_the_wrong_type_never_crashes() {
    refuses(config(json!({ "network": { "service": { "port": null } } })), "needs port");
    refuses(config(json!({ "network": { "service": { "port": "3000" } } })), "a port number");
    refuses(config(json!({ "network": { "service": { "port": 3001 } } })), "port 3001 twice");

    fn pointers(value: &Value, path: String, all: &mut Vec<String>) {
        for (key, inner) in value.as_object().into_iter().flatten() {
            pointers(inner, format!("{path}/{key}"), all);
        }
        for (index, inner) in items(value).iter().enumerate() {
            pointers(inner, format!("{path}/{index}"), all);
        }
        all.push(path);
    }
    let terms = json!({ "nodeSelectorTerms": [{ "matchExpressions": [] }] });
    let required = "requiredDuringSchedulingIgnoredDuringExecution";
    let rich = json!({
        "rackConfig": { "racks": [{ "id": 1, "zone": "a", "aerospikeConfig": { "namespaces": [memory("b")] } }] },
        "podSpec": {
            "affinity": { "nodeAffinity": { required: terms }, "podAntiAffinity": { required: [] } },
            "sidecars": [{ "name": "s", "image": "x", "env": [{ "name": "A" }], "volumeMounts": [] }],
        },
    });
    let mut world = World::new(with(with(tls(), secure()), rich));
    assert!(world.test().reconcile().result.is_ok());
    let (valid, mut all) = (world.parent["spec"].clone(), vec![]);
    pointers(&valid, String::new(), &mut all);
    for pointer in all {
        for wrong in
            [json!(null), json!(-1.5), json!("x"), json!([1]), json!([[]]), json!({ "a": [] })]
        {
            world.parent["spec"] = valid.clone();
            *world.parent["spec"].pointer_mut(&pointer).unwrap() = wrong;
            let result = world.test().reconcile().result;
            assert!(!matches!(result, Err(Error::Retry(_))), "{pointer}: {result:?}");
        }
    }
}

#[test]
fn negatives_are_refused_and_percentages_resolved() {
    refuses(json!({ "size": -1 }), "at least 1");
    refuses(racks(json!([{ "id": -1 }])), "between 0 and 1000000");
    accepts(json!({ "maxUnavailable": "33%" }));
    refuses(json!({ "maxUnavailable": "34%" }), "allows 2 pods down");
}
