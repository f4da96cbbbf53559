//! Nothing is removed for a replacement that the API server would refuse.

use crate::rig::*;

/// A host with a probe that may replace its own Pods and Services, and Pods that it reads.
fn start() -> (Rig, Host) {
    let t = Rig::shared();
    let host = t.host();
    let probe = t.probe_variant(|manifest| {
        manifest["owns"][2]["customDiff"] = true.into();
        manifest["owns"][3]["replace"] = true.into();
    });
    t.load_file("probe", &probe, &["--yes"]).ok();
    (t, host)
}

fn object(kind: &str, name: &str, spec: Value) -> Value {
    json!({ "apiVersion": "v1", "kind": kind, "metadata": { "name": name }, "spec": spec })
}

fn pod(name: &str, memory: Option<&str>) -> Value {
    let resources = memory.map(|memory| json!({ "limits": { "memory": memory } }));
    let container = json!({ "name": "main", "image": "app:1", "resources": resources });
    object("Pod", name, json!({ "containers": [container] }))
}

fn pod_named(name: &str) -> Value {
    json!({ "apiVersion": "v1", "kind": "Pod", "name": name })
}

/// Creates a quota on one resource, and waits until its controller has counted.
fn quota(t: &Rig, name: &str, resource: &str, hard: &str) {
    t.create(object("ResourceQuota", name, json!({ "hard": { resource: hard } })));
    t.wait_until("ResourceQuota", name, |quota| quota["status"]["used"][resource].is_string());
}

/// Waits until the API server's admission, which reads a cache, refuses this object.
fn wait_refused(t: &Rig, object: &Value, saying: &str) {
    let file = t.file("refused.json", object.to_string());
    wait_for(saying, || {
        t.kubectl(&["create", "--dry-run=server", "-f", &file]).text().contains(saying)
    });
}

#[test]
fn a_pod_goes_only_for_a_replacement_that_will_fit() {
    let (t, _host) = start();
    t.run_probe("a", json!({ "plan": [{ "apply": pod("db", Some("2Gi")) }] }));
    let before = t.wait("Pod", "db");
    quota(&t, "count", "pods", "1");
    quota(&t, "ram", "limits.memory", "2Gi");
    let defaults = json!([{ "type": "Container", "default": { "memory": "3Gi" } }]);
    t.create(object("LimitRange", "defaults", json!({ "limits": defaults })));
    wait_refused(&t, &pod("other", None), "exceeded quota");
    let replace = |replacement: Value| {
        let entry = json!({ "delete": pod_named("db"), "evict": true, "replacedBy": replacement });
        t.run_probe("a", json!({ "plan": [entry] }));
    };

    let mut nameless = pod("db", Some("1Gi"));
    nameless["spec"]["containers"][0]["name"] = "".into();
    for (replacement, why) in [
        (pod("db", Some("8Gi")), "needs 8Gi of limits.memory, but ResourceQuota ram allows 2Gi"),
        (pod("next", None), "needs 3Gi of limits.memory, but ResourceQuota ram"),
        (nameless, "spec.containers[0].name"),
    ] {
        replace(replacement);
        t.wait_event("Probe", "a", why);
        let now = t.get("Pod", "db");
        assert_eq!(uid_of(&now), uid_of(&before));
        assert!(now["metadata"]["deletionTimestamp"].is_null());
    }

    replace(pod("db", Some("2Gi")));
    t.wait_gone("Pod", "db");
    t.run_probe("a", json!({ "plan": [{ "apply": pod("db", Some("2Gi")) }] }));
    t.wait("Pod", "db");
}

#[test]
fn pods_that_were_only_read_must_fit_together() {
    let t = Rig::shared();
    let host = t.host();
    let pods = json!({
        "apiVersion": "v1", "kind": "Pod", "plural": "pods",
        "mode": "metadata", "delete": true, "replace": true,
    });
    let probe = t.probe_variant(|manifest| {
        manifest["owns"] = json!([]);
        manifest["reads"] = json!([pods]);
    });
    t.load_file("probe", &probe, &["--yes"]).ok();
    for name in ["first", "second"] {
        t.create(pod(name, Some("1Gi")));
        t.patch("Pod", name, json!({ "metadata": { "finalizers": ["example.com/hold"] } }));
        t.wait_condition("Pod", name, "Ready", "True");
    }
    quota(&t, "ram", "limits.memory", "3Gi");
    wait_refused(&t, &pod("other", Some("2Gi")), "exceeded quota");

    let grow =
        |name: &str| json!({ "delete": pod_named(name), "replacedBy": pod(name, Some("2Gi")) });
    let mark = t.mark();
    t.run_probe(
        "a",
        json!({
            "reads": { "pods": { "list": pod_named("") } },
            "plan": [grow("first"), grow("second")],
        }),
    );
    t.wait_event("Probe", "a", "second: its replacement would be refused");
    host.poke("Probe", "a");
    assert!(t.get("Pod", "first")["metadata"]["deletionTimestamp"].is_string());
    assert!(t.get("Pod", "second")["metadata"]["deletionTimestamp"].is_null());
    assert!(host.writes_since(mark).iter().all(|call| call.verb != "patch" || call.code != 403));
}

#[test]
fn a_service_is_never_lost_to_an_address_that_it_cannot_have() {
    let (t, _host) = start();
    let service = |name: &str, port: u32, cluster_ip: &Value, node_port: &Value| {
        let ports = json!([{ "name": "a", "port": port, "nodePort": node_port }]);
        object(
            "Service",
            name,
            json!({ "type": "NodePort", "clusterIP": cluster_ip, "ports": ports }),
        )
    };
    let addresses = |service: &Value| {
        (service["spec"]["clusterIP"].clone(), service["spec"]["ports"][0]["nodePort"].clone())
    };
    let any = &Value::Null;
    let (their_ip, their_port) = addresses(&t.create(service("theirs", 80, any, any)));
    t.run_probe("a", json!({ "plan": [{ "apply": service("s", 80, any, any) }] }));
    let before = t.get("Service", "s");
    let (own_ip, own_port) = addresses(&before);
    let recreate = |service: Value| {
        let diff = json!({ "s": { "verdict": "recreate", "at": "/spec/ports/0/port" } });
        t.run_probe("a", json!({ "plan": [{ "apply": service }], "diff": diff }));
    };

    let mut doubled = service("s", 81, any, &own_port);
    let second = json!({ "name": "b", "port": 82, "nodePort": own_port });
    doubled["spec"]["ports"].as_array_mut().unwrap().push(second);
    for (replacement, why) in [
        (
            service("s", 81, &their_ip, &own_port),
            format!("IP {} cannot", their_ip.as_str().unwrap()),
        ),
        (service("s", 81, &own_ip, &their_port), format!("node port {their_port} cannot")),
        (service("s", 81, &own_ip, &json!(80)), "not in the valid range".into()),
        (doubled, "for two different ports".into()),
    ] {
        recreate(replacement);
        t.wait_event("Probe", "a", &why);
        assert_eq!(uid_of(&t.get("Service", "s")), uid_of(&before));
    }

    // The check gives back what it has tried, and a quota with no slack does not stop it.
    t.delete("Service", "theirs");
    quota(&t, "ports", "services.nodeports", "1");
    wait_refused(&t, &service("other", 80, any, any), "exceeded quota");
    recreate(service("s", 81, &their_ip, &their_port));
    let after = t.wait_until("Service", "s", |service| uid_of(service) != uid_of(&before));
    assert_eq!(addresses(&after), (their_ip, their_port));
}
