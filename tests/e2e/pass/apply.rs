//! Where a plain server-side apply does the wrong thing.

use super::*;

#[test]
fn a_repeated_key_or_unknown_field_is_named_and_nothing_is_deleted() {
    let t = ProbeRig::start();
    let dns =
        |protocol| json!({ "name": protocol, "port": 53, "protocol": str::to_uppercase(protocol) });
    let good = [plain("DaemonSet", "d"), service("dns", json!([dns("tcp"), dns("udp")])), map("c")];
    t.want("a", &good);
    assert_eq!(t.get("Service", "dns")["spec"]["ports"].as_array().unwrap().len(), 2);
    let uid = t.uid("DaemonSet", "d");

    let twice = json!({ "env": [{ "name": "TWICE", "value": "1" }, { "name": "TWICE" }] });
    for (fault, key) in [(twice, "TWICE"), (json!({ "imagee": "x" }), "imagee")] {
        for verdict in ["host", "recreate"] {
            let mut script = applying(&[workload("DaemonSet", "d", fault.clone(), json!({}))]);
            script["diff"] = json!({ "d": { "verdict": verdict } });
            script["status"] = json!({ "failure": { "$": "/failures/0" } });
            t.run_probe("a", script);
            // The server answers 500, though no retry can help.
            let verb = if verdict == "host" { "update" } else { "recreate" };
            t.wait_until("Probe", "a", |probe| {
                let failure = &probe["status"]["failure"];
                failure["code"] == 422
                    && failure["verb"] == verb
                    && text(&failure["message"]).contains(key)
            });
        }
        t.wait_event("Probe", "a", key);
    }
    assert_eq!(t.uid("DaemonSet", "d"), uid);
    assert!(t.has("Service", "dns") && t.has("ConfigMap", "c"));
}

#[test]
fn the_old_operators_fields_can_go_and_others_stay() {
    let t = ProbeRig::start();
    let parent = t.run("a", json!({}));
    t.host.stop();
    let daemons = |env: &[&str], selector: Value| {
        let env: Vec<_> = env.iter().map(|name| json!({ "name": name, "value": "1" })).collect();
        workload("DaemonSet", "d", json!({ "env": env }), json!({ "nodeSelector": selector }))
    };
    let owner = json!({
        "apiVersion": parent["apiVersion"], "kind": "Probe", "name": "a", "uid": uid_of(&parent),
        "controller": true,
    });
    let owned = json!({ "metadata": { "ownerReferences": [owner] } });
    let old = t.as_manager("go-operator");
    let made = old.create(with(daemons(&["A", "B", "OLD"], json!({ "old": "1" })), owned.clone()));
    old.create(with(map("never-planned"), owned));
    t.patch("DaemonSet", "d", json!({ "metadata": { "labels": { "theirs": "yes" } } }));
    t.host.start();

    let env = || container(&t.get("DaemonSet", "d"))["env"].as_array().unwrap().len();
    t.want("a", &[daemons(&["A", "B"], json!({}))]);
    assert_eq!(env(), 2);
    assert_eq!(pod_of(&t.get("DaemonSet", "d"))["nodeSelector"], json!({ "no": "node" }));
    t.want("a", &[daemons(&["A"], json!({}))]);
    assert_eq!(env(), 1);
    let now = t.get("DaemonSet", "d");
    assert_eq!((uid_of(&now), text(&now["metadata"]["labels"]["theirs"])), (uid_of(&made), "yes"));
    assert!(t.has("ConfigMap", "never-planned"));
    t.assert_quiet("a");
}

#[test]
fn an_edited_list_key_is_put_back_and_not_doubled() {
    let t = ProbeRig::start();
    let web = service("web", json!([{ "name": "http", "port": 80 }]));
    t.want("a", &[web, plain("Deployment", "d")]);
    for (field, value) in [("port", json!(81)), ("protocol", json!("UDP"))] {
        t.edit("Service", "web", |service| service["spec"]["ports"][0][field] = value.clone());
        t.wait_until("Service", "web", |service| {
            let ports = &service["spec"]["ports"];
            ports[0]["port"] == 80 && ports[0]["protocol"] == "TCP" && ports[1].is_null()
        });
    }
    t.edit("Deployment", "d", |deployment| container_mut(deployment)["name"] = "renamed".into());
    t.wait_until("Deployment", "d", |deployment| container(deployment)["name"] == "main");
    t.assert_quiet("a");
    assert_eq!(pod_of(&t.get("Deployment", "d"))["containers"][1], Value::Null);
}

#[test]
fn a_default_does_not_block_a_change_of_strategy() {
    let t = ProbeRig::start();
    let before = [plain("Deployment", "d"), plain("StatefulSet", "s")];
    let mut script = applying(&before);
    script["variants"]["v2"] = applying(&[
        with(before[0].clone(), json!({ "spec": { "strategy": { "type": "Recreate" } } })),
        with(before[1].clone(), json!({ "spec": { "updateStrategy": { "type": "OnDelete" } } })),
    ]);
    t.run("a", script);
    let mark = t.mark();
    t.swap(|_| {}, &["--set", "variant=v2"]);
    t.wait_until("Deployment", "d", |deployment| {
        deployment["spec"]["strategy"] == json!({ "type": "Recreate" })
    });
    t.wait_until("StatefulSet", "s", |set| {
        set["spec"]["updateStrategy"] == json!({ "type": "OnDelete" })
    });
    t.assert_quiet("a");
    assert!(t.writes(mark).iter().all(|write| write.starts_with("patch")));
}

#[test]
fn an_emptied_or_null_value_goes() {
    let t = ProbeRig::with(extended);
    let full = json!({ "nested": { "key": "v" }, "items": ["a"], "free": { "inner": { "k": 1 } } });
    let mut script = applying(&[gadget("g", full)]);
    script["status"] = json!({ "kept": { "k": 1 }, "gone": 1 });
    t.run("a", script);

    let mut script =
        applying(&[gadget("g", json!({ "nested": {}, "items": null, "free": { "inner": {} } }))]);
    script["status"] = json!({ "kept": {}, "gone": null });
    let status = t.run("a", script)["status"].take();
    assert_eq!(status, json!({ "kept": {}, "seen": 2 }));
    assert_eq!(t.get("Gadget", "g")["spec"], json!({ "nested": {}, "free": { "inner": {} } }));
    t.assert_quiet("a");
}

#[test]
fn a_key_dropped_from_string_data_goes_and_no_value_is_shown() {
    let t = ProbeRig::start();
    let secret = |rest| object("v1", "Secret", "s", rest);
    t.want("a", &[secret(json!({ "stringData": { "a": "hunter2", "b": "hunter3" } }))]);
    t.want("a", &[secret(json!({ "stringData": { "a": "hunter2" } }))]);
    assert_eq!(t.get("Secret", "s")["data"], json!({ "a": "aHVudGVyMg==" }));
    t.assert_quiet("a");

    t.want("a", &[secret(json!({ "data": { "a": ["hunter4"] } }))]);
    t.wait_failing("a", "withheld");
    let shown = format!("{} {:?} {}", t.host.log(), t.events("Probe", "a"), t.module());
    assert!(!shown.contains("hunter") && !shown.contains("aHVudGVy"), "{shown}");
}

#[test]
fn replicas_that_the_module_leaves_out_stay_as_they_are() {
    let t = ProbeRig::start();
    let sized = |name, count: Value| {
        with(plain("Deployment", name), json!({ "spec": { "replicas": count, "paused": true } }))
    };
    t.want("a", &[sized("scaled", Value::Null), sized("handed-over", json!(3))]);
    t.kubectl(&["scale", "deployment/scaled", "--replicas=5"]).ok();
    let relabelled = json!({ "metadata": { "labels": { "new": "yes" } } });
    t.want(
        "a",
        &[with(sized("scaled", Value::Null), relabelled), sized("handed-over", Value::Null)],
    );
    assert_eq!(t.get("Deployment", "scaled")["spec"]["replicas"], 5);
    assert_eq!(t.get("Deployment", "handed-over")["spec"]["replicas"], 3);
    t.assert_quiet("a");
}

#[test]
fn an_immutable_field_is_reported_and_recreated_only_on_request() {
    let t = ProbeRig::start();
    let set = |size, image, replicas| {
        let templates = json!([{ "metadata": { "name": "data" }, "spec": claim_spec(size) }]);
        let spec = json!({ "spec": { "volumeClaimTemplates": templates, "replicas": replicas } });
        with(workload("StatefulSet", "s", json!({ "image": image }), json!({})), spec)
    };
    t.want("a", &[set("1Gi", "app:1", 1)]);
    let (claim, uid) = (t.wait("PersistentVolumeClaim", "data-s-0"), t.uid("StatefulSet", "s"));
    t.want("a", &[set("2Gi", "app:2", 1)]);
    t.wait_failing("a", "updates to statefulset spec for fields other than");

    t.want("b", &[plain("DaemonSet", "d")]);
    let labels = json!({ "more": "yes" });
    let reselected = json!({ "selector": { "matchLabels": labels }, "template": { "metadata": { "labels": labels } } });
    t.want("b", &[with(plain("DaemonSet", "d"), json!({ "spec": reselected }))]);
    t.wait_failing("b", "field is immutable");

    let recreating = |set| {
        let at = "/spec/volumeClaimTemplates/0/spec/resources";
        with(applying(&[set]), json!({ "diff": { "s": { "verdict": "recreate", "at": at } } }))
    };
    t.run("a", recreating(set("2Gi", "app:2", -1)));
    t.wait_failing("a", "spec.replicas");
    assert_eq!(t.uid("StatefulSet", "s"), uid);
    assert_eq!(container(&t.get("StatefulSet", "s"))["image"], "app:1");

    t.run("a", recreating(set("2Gi", "app:2", 1)));
    t.wait_until("StatefulSet", "s", |set| {
        uid_of(set) != uid && container(set)["image"] == "app:2"
    });
    assert!(t.has("PersistentVolumeClaim", "data-s-0"));
    assert_eq!(t.uid("PersistentVolumeClaim", "data-s-0"), uid_of(&claim));
}

#[test]
fn a_service_is_recreated_with_its_own_port_and_not_with_anothers() {
    let t = ProbeRig::with(|manifest| manifest["owns"][2]["customDiff"] = true.into());
    let exposed = |name: &str, port: u32, node_port: &Value| {
        let ports = json!([{ "port": port, "nodePort": node_port }]);
        with(service(name, ports), json!({ "spec": { "type": "NodePort" } }))
    };
    let node_port = |service: &Value| service["spec"]["ports"][0]["nodePort"].clone();
    let theirs = node_port(&t.create(exposed("theirs", 80, &Value::Null)));
    t.want("a", &[exposed("s", 80, &Value::Null)]);
    let before = t.get("Service", "s");
    let recreate = |service: Value| {
        let diff = json!({ "s": { "verdict": "recreate", "at": "/spec/ports/0/port" } });
        t.run("a", with(applying(&[service]), json!({ "diff": diff })));
    };

    for (port, node_port, why) in
        [(81, &theirs, "already allocated"), (99_999, &node_port(&before), "between 1 and 65535")]
    {
        recreate(exposed("s", port, node_port));
        t.wait_failing("a", why);
        assert_eq!(t.uid("Service", "s"), uid_of(&before));
    }
    let address = json!({ "spec": { "clusterIP": before["spec"]["clusterIP"] } });
    recreate(with(exposed("s", 81, &node_port(&before)), address));
    let after = t.wait_until("Service", "s", |service| uid_of(service) != uid_of(&before));
    assert_eq!(node_port(&after), node_port(&before));
}
