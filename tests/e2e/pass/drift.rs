//! No write when nothing changed, and a repair when something did.

use super::*;

fn shapes() -> Vec<Value> {
    let requests = json!({ "cpu": "1000m", "memory": "1024Mi" });
    let sized = json!({ "resources": { "requests": requests, "limits": { "cpu": 1 } } });
    let pod = json!({
        "containers": [with(json!({ "name": "main", "image": "app:1" }), sized.clone())],
        "schedulingGates": [{ "name": "example.com/wait" }],
    });
    let ports =
        json!({ "ports": [{ "containerPort": 53 }, { "containerPort": 53, "protocol": "UDP" }] });
    let empties = json!({ "env": [], "ports": [], "args": [], "resources": {}, "tty": false, "workingDir": "" });
    let volumes = json!({ "volumes": [{ "name": "scratch", "emptyDir": {} }], "tolerations": [] });
    let mut nulls = plain("Deployment", "nulls");
    nulls["spec"]["strategy"] = Value::Null;
    nulls["status"] = json!({ "replicas": 7 });
    let templates = json!([{ "metadata": { "name": "data" }, "spec": claim_spec("1024Mi") }]);
    let role =
        json!({ "apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "nothing" });
    let binding = json!({ "roleRef": role, "subjects": [] });
    let policy = json!({ "spec": { "podSelector": {}, "ingress": [] } });
    let metadata = json!({ "finalizers": [], "labels": {}, "ownerReferences": [] });
    vec![
        object("v1", "Pod", "pod", json!({ "spec": pod })),
        workload("Deployment", "sized", sized, json!({})),
        workload("DaemonSet", "host-network", ports, json!({ "hostNetwork": true })),
        workload("Deployment", "empties", empties, volumes),
        nulls,
        with(
            plain("StatefulSet", "claims"),
            json!({ "spec": { "volumeClaimTemplates": templates } }),
        ),
        service("minimal", json!([{ "port": 80 }])),
        object("rbac.authorization.k8s.io/v1", "RoleBinding", "nobody", binding),
        object("networking.k8s.io/v1", "NetworkPolicy", "closed", policy),
        object("v1", "Secret", "text", json!({ "stringData": { "a": "b", "empty": "" } })),
        with(config_map("bare", json!({})), json!({ "metadata": metadata })),
        gadget("free", json!({ "items": [], "free": { "a": {}, "b": [], "c": [{ "d": 0 }] } })),
        claim("claim"),
    ]
}

fn start_with_shapes() -> ProbeRig {
    let t = ProbeRig::with(extended);
    t.apply(object("rbac.authorization.k8s.io/v1", "Role", "nothing", json!({})));
    t
}

#[test]
fn what_the_server_respells_defaults_or_drops_is_no_drift() {
    let t = start_with_shapes();
    let mark = t.mark();
    t.want("a", &shapes());
    for shape in shapes() {
        let touch = |object: &mut Value| object["metadata"]["annotations"]["theirs"] = "yes".into();
        t.edit(text(&shape["kind"]), name_of(&shape), touch);
    }
    t.assert_quiet_over_restart("a");
    let writes = t.child_writes(mark);
    assert!(writes.iter().all(|write| write.ends_with(" 201")), "{writes:?}");
    assert_eq!(writes.len(), shapes().len());
    let requests = container(&t.get("Deployment", "sized"))["resources"]["requests"].clone();
    assert_eq!(requests, json!({ "cpu": "1", "memory": "1Gi" }));
}

#[test]
fn each_edit_of_our_fields_is_undone_and_additions_stay() {
    let t = start_with_shapes();
    let env = json!({ "env": [{ "name": "B", "value": "1" }, { "name": "A", "value": "$(B)" }], "args": ["x"] });
    let labelled = json!({ "metadata": { "labels": { "ours": "yes" } } });
    let mut children = shapes();
    children.extend([
        map("map"),
        with(workload("StatefulSet", "set", env, json!({})), labelled),
        gadget("one-key", json!({ "free": { "only": 1 } })),
    ]);
    t.want("a", &children);

    let pod = "/spec/template/spec";
    let swapped = json!({ "name": "scratch", "hostPath": { "path": "/tmp" } });
    let reordered = json!([{ "name": "A", "value": "$(B)" }, { "name": "B", "value": "1" }]);
    let subjects = json!([{ "kind": "ServiceAccount", "name": "default" }]);
    let edits = [
        ("ConfigMap", "map", "/data/k".into(), json!("edited")),
        ("ConfigMap", "map", "/data".into(), Value::Null),
        ("Secret", "text", "/data/a".into(), json!("eA==")),
        ("StatefulSet", "set", "/metadata/labels/ours".into(), Value::Null),
        ("StatefulSet", "set", "/spec/replicas".into(), json!(1)),
        ("StatefulSet", "set", format!("{pod}/containers/0/image"), json!("other:1")),
        ("StatefulSet", "set", format!("{pod}/containers/0/args"), json!(["x", "y"])),
        ("StatefulSet", "set", format!("{pod}/containers/0/env"), reordered),
        ("Deployment", "empties", format!("{pod}/volumes/0"), swapped),
        ("Deployment", "sized", format!("{pod}/containers/0/resources"), json!({})),
        ("Deployment", "sized", "/metadata/ownerReferences".into(), Value::Null),
        ("RoleBinding", "nobody", "/subjects".into(), subjects),
        (
            "NetworkPolicy",
            "closed",
            "/spec/podSelector".into(),
            json!({ "matchLabels": { "a": "b" } }),
        ),
        ("NetworkPolicy", "closed", "/spec/ingress".into(), json!([{}])),
        ("Gadget", "one-key", "/spec/free".into(), json!({})),
    ];
    for (kind, name, path, value) in edits {
        let before = t.get(kind, name).pointer(&path).cloned();
        let op = match (&before, &value) {
            (_, Value::Null) => "remove",
            (None, _) => "add",
            _ => "replace",
        };
        let edited = t.patch(kind, name, json!([{ "op": op, "path": path, "value": value }]));
        assert_ne!(edited.pointer(&path), before.as_ref());
        t.wait_until(kind, name, |object| object.pointer(&path) == before.as_ref());
    }

    t.apply(object("v1", "Secret", "text", json!({ "stringData": { "a": "applied" } })));
    t.wait_until("Secret", "text", |secret| secret["data"]["a"] == "Yg==");

    t.host.settle();
    let mark = t.mark();
    t.edit("StatefulSet", "set", |set| {
        container_mut(set)["command"] = json!(["theirs"]);
        let sidecar = json!({ "name": "sidecar", "image": "sidecar:1" });
        push(&mut set["spec"]["template"]["spec"]["containers"], sidecar);
    });
    t.host.settle_after(|| t.patch("ConfigMap", "map", json!({ "data": { "theirs": "yes" } })));
    t.poke("a");
    assert_eq!(t.writes(mark), NONE);
}

#[test]
fn a_restart_or_a_rebuilt_module_changes_no_child() {
    let t = ProbeRig::start();
    let names = ["j", "a", "i", "b", "h", "c", "g", "d", "f", "e"];
    let env: Vec<_> = names.iter().map(|name| json!({ "name": name, "value": "1" })).collect();
    let mut script = applying(&[
        workload("Deployment", "d", json!({ "env": env }), json!({})),
        config_map("c", json!({ "text": { "$text": "/parent/spec/entries" } })),
    ]);
    script["entries"] = names.iter().map(|name| (name.to_string(), json!(1))).collect();
    t.run("a", script);
    let mark = t.mark();
    t.assert_quiet_over_restart("a");
    t.swap(|manifest| manifest["version"] = "0.2.0".into(), &[]);
    t.poke("a");
    assert_eq!(t.writes(mark), NONE);
    assert_eq!(container(&t.get("Deployment", "d"))["env"], json!(env));
}

fn stamped(status: &str, message: &str) -> Value {
    let generation = json!({ "$": "/parent/metadata/generation" });
    let ready = json!({
        "type": "Ready", "status": status, "message": message, "observedGeneration": generation,
        "lastTransitionTime": { "$text": "/now" },
    });
    json!({ "status": { "conditions": [ready], "observedGeneration": generation } })
}

#[test]
fn a_parent_without_a_status_subresource_settles_and_is_not_brought_back() {
    let t = ProbeRig::with(|manifest| {
        manifest["crds"][0] = crd_like(manifest, "Flat", json!({ "subresources": null }));
        manifest["parent"]["kind"] = "Flat".into();
        manifest["parent"]["plural"] = "flats".into();
    });
    let flat = |spec| object("test.example.com/v1", "Flat", "a", json!({ "spec": spec }));
    let mark = t.mark();
    t.apply(flat(stamped("True", "one")));
    let stored = t.wait_condition("Flat", "a", "Ready", "True");
    assert_eq!(stored["status"]["observedGeneration"], stored["metadata"]["generation"]);
    t.host.poke("Flat", "a");
    assert_eq!(t.writes(mark), ["patch flats a 200"]);

    let held = t.proxy.on(Match::write().path("/flats/"), Fault::Hold);
    t.apply(flat(stamped("False", "two")));
    held.wait_hits(1);
    t.delete("Flat", "a");
    held.lift();
    t.wait_write(mark, "patch flats a 404");
    t.host.settle();
    assert_eq!(t.find("Flat", "a"), None);
}

#[test]
fn numbers_and_odd_text_cross_unchanged() {
    let t = ProbeRig::with(extended);
    let numbers =
        json!({ "big": 9_007_199_254_740_993_u64, "round": 3_600_000, "tenth": 0.1, "whole": 1.0 });
    let texts = json!({
        "yes": "yes", "on": "on", "octal": "0400", "null": "null", "del": "a\u{7f}b",
        "nel": "a\u{85}b", "lines": "a\u{2028}b\n c\t", "bom": "\u{feff}", "astral": "🦀",
    });
    let from_spec = json!({ "$": "/parent/spec/numbers" });
    let raw = r#"{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"raw"},"data":{"k":"a\/b\ud83e\udd80"}}"#;
    let volume = json!({ "volumes": [{ "name": "v", "secret": { "secretName": "s", "defaultMode": 256 } }] });
    let mut script = applying(&[
        gadget(
            "g",
            json!({ "free": { "numbers": from_spec, "one": { "$": "/none", "or": 1.0 } } }),
        ),
        config_map("numbers", json!({ "text": { "$text": "/parent/spec/numbers" } })),
        config_map("texts", texts.clone()),
        workload("Deployment", "d", json!({}), volume),
    ]);
    let float = r#"{"apiVersion":"test.example.com/v1","kind":"Gadget","metadata":{"name":"float"},"spec":{"free":{"n":1.0}}}"#;
    [raw, float].into_iter().for_each(|text| push(&mut script["plan"], json!({ "raw": text })));
    script["numbers"] = numbers;
    script["status"] = json!({ "numbers": from_spec });
    let status = t.run("a", script)["status"]["numbers"].take();

    let spelt = r#"{"big":9007199254740993,"round":3600000,"tenth":0.1,"whole":1}"#;
    assert_eq!(t.get("ConfigMap", "numbers")["data"]["text"], spelt);
    assert_eq!(t.get("Gadget", "g")["spec"]["free"]["numbers"].to_string(), spelt);
    assert_eq!(status.to_string(), spelt);
    assert_eq!(t.get("Gadget", "float")["spec"]["free"]["n"], 1);
    assert_eq!(t.get("ConfigMap", "texts")["data"], texts);
    assert_eq!(t.get("ConfigMap", "raw")["data"]["k"], "a/b🦀");
    assert_eq!(pod_of(&t.get("Deployment", "d"))["volumes"][0]["secret"]["defaultMode"], 0o400);
    t.assert_quiet("a");
}
