//! The driver and Aerospike's own client, on the same stand-in.

use std::process::Command;

use super::servers::Servers;
use crate::rig::*;
use crate::support::folder::Folder;

const PASSWORD: &str = "correct-horse-battery";

#[test]
fn the_makers_client_logs_in_with_our_password_and_gets_the_same_answers() {
    let python = repo(".tools/aerospike-client/bin/python");
    assert!(
        python.is_file(),
        "the client is not installed. Run `scripts/venv aerospike-client` first"
    );
    let (servers, address) = Servers::alone("security {\n}\nnamespace main {\n}\n");
    servers.database().write("main", 12);
    let folder = Folder::new();
    let secret = json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "auth" },
        "stringData": { "password": PASSWORD },
    });
    folder.write("secret.json", &secret.to_string());
    let login = json!({ "port": 3000, "secrets": ["auth"] });
    let call = |name: &str, arguments: &Value| {
        let (module, arguments) = (module("aerospike"), arguments.to_string());
        let flags = ["--target", &address, "--arguments", &arguments, "-f", "secret.json"];
        folder.kubegraft(&[&["call", name, &module], &flags[..]].concat())
    };
    let act = |name: &str, with: Value| {
        call(name, &json!({ "login": login, "node": "1A0", "clusterKey": "", "with": with })).ok()
    };
    let client = |password: &str| {
        let script = repo("tests/e2e/modules/aerospike/client.py");
        run(Command::new(&python).arg(script).args([&address, password]))
    };

    let roles = json!(["sys-admin", "user-admin"]);
    act("set-user", json!({ "name": "admin", "secret": "auth", "roles": roles }));
    let ours = json!({
        "privileges": ["read.main.a"], "whitelist": ["192.0.2.0/24"], "readQuota": 5, "writeQuota": 0,
    });
    act("set-role", json!(["ours", ours]));
    client("admin").fails(&["65"]);
    let theirs = client(PASSWORD).json();

    let status = call("status", &login).json();
    assert_eq!(status["id"], theirs["node"]);
    assert_eq!(
        [&theirs["statistics"]["cluster_key"], &theirs["stable"]],
        [&status["clusterKey"]; 2]
    );
    for (ours, theirs) in [
        (&status["clusterSize"], &theirs["statistics"]["cluster_size"]),
        (&status["migrations"], &theirs["statistics"]["migrate_partitions_remaining"]),
        (&status["namespaces"]["main"]["quiesced"], &theirs["namespace"]["effective_is_quiesced"]),
        (&json!(12), &theirs["namespace"]["objects"]),
    ] {
        assert_eq!(*theirs, ours.to_string());
    }
    let accounts = call("accounts", &login).json();
    assert_eq!(accounts["users"], json!({ "admin": roles, "guest": ["theirs"] }));
    assert_eq!(accounts["users"], theirs["users"]);
    assert_eq!(accounts["roles"]["ours"], ours);
    assert_eq!(
        theirs["roles"]["ours"],
        json!({
            "privileges": [{ "code": 10, "ns": "main", "set": "a" }],
            "whitelist": ["192.0.2.0/24"], "read_quota": 5, "write_quota": 0,
        })
    );
    assert_eq!(
        accounts["roles"]["theirs"],
        json!({ "privileges": ["write.main"], "whitelist": [], "readQuota": 0, "writeQuota": 9 })
    );
}
