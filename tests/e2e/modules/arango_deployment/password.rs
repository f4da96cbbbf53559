//! The root password, and what is published with and without it.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::helpers::{CLAIM, KIND, deployment, start, uids, wait_message, wait_ready};
use crate::rig::*;

/// A single server that leaves `externalAccess` to its default.
fn single(spec: Value) -> Value {
    let mut parent = deployment("db", spec);
    parent["spec"]["mode"] = "Single".into();
    parent["spec"].as_object_mut().unwrap().remove("externalAccess");
    parent
}

fn password(t: &Rig, secret: &str) -> Value {
    t.get("Secret", secret)["data"]["password"].clone()
}

/// The password that the server's pod starts with.
fn first_password(t: &Rig) -> Value {
    let variable = t.list("Pod")[0]["spec"]["containers"][0]["env"][0].clone();
    assert_eq!(variable["name"], "ARANGODB_DEFAULT_ROOT_PASSWORD");
    password(t, variable["valueFrom"]["secretKeyRef"]["name"].as_str().unwrap())
}

#[test]
fn a_new_database_gets_a_root_password_that_lasts_as_long_as_its_data() {
    let (t, _host, _db) = start();
    let create = || {
        t.apply(single(json!({})));
        wait_ready(&t, "db", 1);
        t.wait("Service", "db-ea");
        assert_eq!(first_password(&t), password(&t, "db-root-password"));
        first_password(&t)
    };
    let delete = || {
        t.delete_with(KIND, "db", "Foreground");
        t.wait_gone(KIND, "db");
        t.wait_gone("Secret", "db-root-password");
    };
    let first = create();
    delete();
    assert!(create() == first);
    delete();
    let claim = t.list(CLAIM).remove(0);
    t.delete(CLAIM, name_of(&claim));
    t.wait_gone(CLAIM, name_of(&claim));
    assert!(create() != first);
}

#[test]
fn a_database_without_a_root_password_is_published_only_once_one_is_set() {
    let (t, host, db) = start();
    let asking_for = |secret| json!({ "bootstrap": { "passwordSecretNames": { "root": secret } } });
    t.apply(single(asking_for("None")));
    wait_ready(&t, "db", 1);
    wait_message(&t, "db", "ExternalAccessHeld", "the root password may be empty");
    let pods = uids(&t.list("Pod"));

    t.patch(KIND, "db", json!({ "spec": asking_for("Auto") }));
    t.wait("Service", "db-ea");
    assert_eq!(
        json!(BASE64_STANDARD.encode(&db.cluster().password)),
        password(&t, "db-root-password")
    );
    t.patch("Secret", "db-root-password", json!({ "stringData": { "password": "another" } }));
    wait_for("the new password's record", || {
        password(&t, "db-root-password-record") == BASE64_STANDARD.encode("another")
    });
    assert_eq!(db.cluster().password, "another");
    wait_ready(&t, "db", 1);
    assert_eq!(uids(&t.list("Pod")), pods);
    t.assert_at_rest(&host, KIND, "db");
}
