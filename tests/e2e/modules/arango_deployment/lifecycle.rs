//! Creation, crashes and deletion.

use super::helpers::{
    CHILDREN, CLAIM, KIND, MODULE, child_writes, deployment, edit, parts, start, uids,
    wait_message, wait_ready,
};
use crate::rig::*;

/// Created, modified, failed, deleted, and the gauge.
fn wait_metrics(host: &Host, expected: [f64; 5]) {
    wait_for("the metrics", || {
        let metrics = host.metrics();
        let seen = ["_created", "_modified", "_failed", "_deleted", ""].map(|suffix| {
            metrics.sum(&format!("arangodb_operator_controller_deployments{suffix}"), &[])
        });
        if seen == expected { Ok(()) } else { Err(format!("{seen:?}")) }
    });
}

#[test]
fn three_modes_run_quietly_and_are_counted() {
    let (t, host, db) = start();
    drop(db);
    t.apply(deployment("one", json!({ "mode": "Single" })));
    t.apply(deployment("pair", json!({ "mode": "ActiveFailover" })));
    t.apply(example(MODULE));
    t.apply(deployment("bad", json!({ "mode": "Many" })));
    for (name, members, claims) in [("one", 1, 1), ("pair", 5, 5), ("graph", 8, 6)] {
        wait_ready(&t, name, members);
        assert_eq!(parts(&t, "ArangoMember", name).len(), members);
        assert_eq!(parts(&t, CLAIM, name).len(), claims);
        assert_eq!(parts(&t, "Secret", name).len(), members + 5);
    }
    t.wait_event(KIND, "bad", "Unknown deployment mode: 'Many'");
    t.delete(KIND, "bad");
    t.wait_gone(KIND, "bad");
    wait_metrics(&host, [3.0, 0.0, 0.0, 0.0, 3.0]);

    host.poke(KIND, "graph");
    let mark = t.mark();
    host.restart();
    wait_metrics(&host, [0.0, 0.0, 0.0, 0.0, 3.0]);
    host.settle();
    assert_eq!(host.writes_since(mark), []);

    t.patch(KIND, "graph", json!({ "spec": { "labels": { "team": "a" } } }));
    t.patch_status(KIND, "pair", json!({ "phase": "Failed" }));
    wait_metrics(&host, [0.0, 1.0, 1.0, 0.0, 3.0]);
    t.delete(KIND, "pair");
    t.wait_gone(KIND, "pair");
    wait_metrics(&host, [0.0, 1.0, 1.0, 1.0, 2.0]);
}

#[test]
fn a_host_killed_while_it_creates_a_cluster_makes_nothing_twice() {
    let t = Rig::shared();
    let proxy = t.proxy();
    let host = t.host_via(&proxy);
    t.load(MODULE, &[]).ok();
    let write = |path: &str| Match::write().path(path);
    let moments = [
        write("/arangodeployments/db/status")
            .when(|request| String::from_utf8_lossy(&request.body).contains("PRMR-")),
        write("/arangomembers/db-dbserver"),
        write("/secrets/db-jwt"),
        write("/secrets/db-ca"),
        write("/persistentvolumeclaims/db-dbserver"),
        write("/secrets/db-dbserver"),
        write("/pods/db-dbserver"),
    ];
    let kills = moments.map(|moment| proxy.on(moment.nth(1), Fault::after(host.killer())));
    let mark = t.mark();
    t.apply(deployment("db", json!({})));
    let mut seen = vec![];
    for _ in &kills {
        host.wait_exit();
        seen.extend(
            CHILDREN.iter().flat_map(|kind| {
                parts(&t, kind, "db").into_iter().map(move |child| (*kind, child))
            }),
        );
        host.spawn();
    }
    wait_ready(&t, "db", 9);
    assert!(kills.iter().all(|kill| kill.hits() == 1));

    assert_eq!(CHILDREN.map(|kind| parts(&t, kind, "db").len()), [9, 11, 14, 6, 9, 0]);
    for (kind, earlier) in seen {
        let now = t.get(kind, name_of(&earlier));
        assert_eq!(now["metadata"]["uid"], earlier["metadata"]["uid"]);
        assert!(now["data"] == earlier["data"], "{} was generated again", name_of(&now));
    }
    assert!(child_writes(&host, mark).iter().all(|call| call.verb != "delete"));
}

#[test]
fn claims_outlive_the_deployment_and_its_successor_finds_them() {
    let (t, host, _db) = start();
    let jwt = t.apply(yaml(
        "{ apiVersion: v1, kind: Secret, metadata: { name: db-jwt }, stringData: { token: mine } }",
    ));
    let spec = json!({ "mode": "ActiveFailover", "agents": { "count": 1 } });
    t.apply(deployment("db", spec.clone()));
    wait_ready(&t, "db", 3);
    let (claims, members) = (uids(&t.list(CLAIM)), names(&t.list("ArangoMember")));

    let (mark, pods) = (t.mark(), uids(&t.list("Pod")));
    t.patch(KIND, "db", json!({ "metadata": { "annotations": { "restored": "yes" } } }));
    t.patch_status(
        KIND,
        "db",
        json!({ "phase": null, "members": null, "accepted-spec": null, "conditions": null }),
    );
    wait_ready(&t, "db", 3);
    assert_eq!((uids(&t.list("Pod")), child_writes(&host, mark)), (pods, vec![]));

    t.delete(KIND, "db");
    t.wait_gone(KIND, "db");
    for kind in CHILDREN.into_iter().filter(|kind| *kind != CLAIM) {
        let kept: &[&str] = if kind == "Secret" { &["db-root-password-record"] } else { &[] };
        wait_for(&format!("the end of each {kind}"), || names(&parts(&t, kind, "db")) == kept);
    }
    for claim in t.list(CLAIM) {
        assert_eq!(claim["metadata"]["finalizers"], json!(["kubernetes.io/pvc-protection"]));
        assert_eq!(claim["metadata"]["deletionTimestamp"], Value::Null);
    }

    t.apply(deployment("db", json!({ "mode": "Cluster" })));
    wait_message(&t, "db", "SpecAccepted", "was made for mode=ActiveFailover");
    t.apply(deployment("db", spec));
    wait_ready(&t, "db", 3);
    assert_eq!((uids(&t.list(CLAIM)), names(&t.list("ArangoMember"))), (claims, members));
    assert_eq!(t.get("Secret", "db-jwt"), jwt);
}

#[test]
fn a_deployment_that_is_replaced_at_once_keeps_its_members() {
    let (t, _host, _db) = start();
    let spec = json!({ "mode": "ActiveFailover", "agents": { "count": 1 } });
    t.apply(deployment("db", spec.clone()));
    wait_ready(&t, "db", 3);
    let claims = uids(&t.list(CLAIM));
    for propagation in ["Orphan", "Background", "Foreground"] {
        let pods = uids(&t.list("Pod"));
        t.delete_with(KIND, "db", propagation);
        t.wait_gone(KIND, "db");
        t.apply(deployment("db", spec.clone()));
        wait_ready(&t, "db", 3);
        assert_eq!(uids(&t.list(CLAIM)), claims, "{propagation}");
        assert!(propagation != "Orphan" || uids(&t.list("Pod")) == pods);
    }
}

const OLD_MEMBER: &str = "db-single-abcd1234";
const OLD_POD: &str = "db-sngl-abcd1234-0a0a0a";

/// Makes a single server as kube-arangodb leaves one. Returns its Service, JWT secret and claim.
fn leave_behind(t: &Rig) -> [Value; 3] {
    let spec =
        json!({ "mode": "Single", "image": "arangodb:3.11.8", "tls": { "caSecretName": "None" } });
    let parent = t.apply(deployment("db", spec));
    let (member, id) = (OLD_MEMBER, "SNGL-abcd1234");
    let entry =
        json!({ "id": id, "initialized": true, "persistentVolumeClaim": { "name": member } });
    t.patch_status(KIND, "db", json!({ "phase": "Running", "members": { "single": [entry] } }));
    let leave = |owner: &Value, kind: &str, name: &str, finalizers: &[&str], mut object: Value| {
        object["apiVersion"] =
            if kind == "ArangoMember" { parent["apiVersion"].clone() } else { json!("v1") };
        object["kind"] = json!(kind);
        object["metadata"] = json!({
            "name": name,
            "finalizers": finalizers,
            "labels": { "app": "arangodb", "arango_deployment": "db", "role": "single", "deployment.arangodb.com/member": id },
            "ownerReferences": [{
                "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name_of(owner), "uid": uid_of(owner), "controller": true,
            }],
        });
        t.as_manager("arangodb_operator").create(object)
    };
    let ports = json!({ "spec": { "ports": [{ "name": "server", "port": 8529 }] } });
    let owner =
        leave(&parent, "ArangoMember", member, &[], json!({ "spec": { "group": 1, "id": id } }));
    leave(&owner, "Service", member, &[], ports.clone());
    let service = leave(&parent, "Service", "db", &[], ports);
    let jwt = leave(&parent, "Secret", "db-jwt", &[], json!({ "stringData": { "token": "old" } }));
    let volume = json!({ "spec": { "accessModes": ["ReadWriteOnce"], "resources": { "requests": { "storage": "8Gi" } } } });
    let claim = leave(&parent, CLAIM, member, &["pvc.database.arangodb.com/member-exists"], volume);
    let image = format!("arangodb@sha256:{}", "a".repeat(64));
    let pod = json!({ "spec": {
        "hostname": member,
        "restartPolicy": "Never",
        "containers": [{ "name": "server", "image": image }],
        "volumes": [{ "name": "cluster-jwt", "secret": { "secretName": "db-jwt" } }],
    } });
    leave(&parent, "Pod", OLD_POD, &["database.arangodb.com/graceful-shutdown"], pod);
    [service, jwt, claim]
}

#[test]
fn a_claim_that_is_terminating_at_the_takeover_stops_neither_passes_nor_the_deletion() {
    let (t, host, _db) = start();
    host.stop();
    leave_behind(&t);
    t.delete(CLAIM, OLD_MEMBER);
    host.start();
    wait_message(&t, "db", "RemovalHeld", "is missing or being deleted");
    t.wait("Service", "db-int");
    t.delete(KIND, "db");
    t.wait_gone(KIND, "db");
    t.wait_gone(CLAIM, OLD_MEMBER);
}

#[test]
fn a_deployment_that_kube_arangodb_left_behind_is_taken_over_with_no_restart() {
    let (t, host, _db) = start();
    host.stop();
    let [service, jwt, claim] = leave_behind(&t);
    let (mark, pods) = (t.mark(), uids(&t.list("Pod")));
    host.start();
    wait_ready(&t, "db", 1);
    t.assert_at_rest(&host, KIND, "db");
    assert_eq!(uids(&t.list("Pod")), pods);
    assert!(child_writes(&host, mark).iter().all(|call| call.verb != "delete"));

    edit(&t, json!({ "single": { "args": ["--log.level=debug"] } }));
    t.wait_gone("Pod", OLD_POD);
    wait_ready(&t, "db", 1);
    assert_eq!(
        t.list("Pod")[0]["spec"]["volumes"][0]["persistentVolumeClaim"]["claimName"],
        OLD_MEMBER
    );
    assert_eq!(t.get("Secret", "db-jwt")["data"], jwt["data"]);
    assert_eq!(t.get("Service", "db")["spec"]["clusterIP"], service["spec"]["clusterIP"]);
    assert_eq!(uids(&t.list(CLAIM)), uids(&[claim]));
    assert_eq!(t.get(CLAIM, OLD_MEMBER)["metadata"]["ownerReferences"], Value::Null);
    t.assert_at_rest(&host, KIND, "db");
}
