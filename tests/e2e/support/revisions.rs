//! Two revisions of the probe, and checks on which of them serves.

use kubegraft_core::model::json::sha256;

use crate::rig::*;

/// Two modules with different digests.
pub fn versions(t: &Rig) -> [String; 2] {
    [module("test-probe"), t.probe_variant(|manifest| manifest["version"] = json!("2.0.0"))]
}

pub fn digest_of(file: &str) -> String {
    sha256(&std::fs::read(file).unwrap())
}

/// Waits for a reason at the current generation, and returns its message.
#[track_caller]
pub fn wait_reason(t: &Rig, reason: &str) -> String {
    let module = t.wait_until("PolicyModule", &t.name("probe"), |module| {
        module["status"]["observedGeneration"] == module["metadata"]["generation"]
            && condition(module, "Ready")["reason"] == reason
    });
    condition(&module, "Ready")["message"].as_str().unwrap().into()
}

/// Asserts that this file is the active one, and that a changed parent gets a pass.
#[track_caller]
pub fn assert_serving(t: &Rig, file: &str) {
    assert_eq!(t.get("PolicyModule", &t.name("probe"))["status"]["activeDigest"], digest_of(file));
    let before = t.find("Probe", "p").map(|probe| probe["metadata"]["generation"].clone());
    t.run_probe("p", json!({ "status": { "after": before.unwrap_or(json!(0)) } }));
}

#[track_caller]
pub fn assert_says(message: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} are not in: {message}");
}
