//! A probe that makes calls.

use crate::rig::*;

pub const PASSWORD: &str = "correct-horse-battery";

/// The probe with calls. Only `hasty` times out within a test.
pub fn calling_probe() -> Vec<u8> {
    probe_with_manifest(|manifest| {
        manifest["calls"] = json!({
            "queries": [
                { "name": "ask", "description": "Asks the server.", "timeoutSeconds": 300 },
                { "name": "hasty", "timeoutSeconds": 1 },
            ],
            "actions": [
                { "name": "sync", "safe": true, "timeoutSeconds": 300, "repeatAfterSeconds": 3600 },
                { "name": "wipe", "timeoutSeconds": 300, "repeatAfterSeconds": 3600 },
            ],
            "ports": [6379, "admin"],
            "exec": [["valkey-cli", "-x"]],
            "hosts": ["127.0.0.1"],
        });
    })
}

/// Loads or swaps [`calling_probe`], and grants all that it asks for.
pub fn load(t: &Rig, args: &[&str]) -> Output {
    t.load_file("probe", &t.file("probe.wasm", calling_probe()), &[args, &["--yes"]].concat())
}

pub fn password_secret() -> Value {
    json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "login" },
        "stringData": { "password": PASSWORD },
    })
}
