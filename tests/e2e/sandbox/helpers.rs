//! Steps that the tests of limits share.

use rustix::process::{Pid, Resource, Rlimit, prlimit};

use crate::rig::*;

/// A host that the kernel would stop if a refusal took more than 1 GiB, or minutes of processor time.
pub fn capped_host(t: &Rig) -> Host {
    let host = t.host();
    for (resource, cap) in [(Resource::Data, 1 << 30), (Resource::Cpu, 180)] {
        let limit = Rlimit { current: Some(cap), maximum: Some(cap) };
        prlimit(Pid::from_raw(host.pid().cast_signed()), resource, limit).unwrap();
    }
    host
}

pub fn limit(t: &Rig, limits: Value) {
    t.patch("PolicyModule", &t.name("probe"), json!({ "spec": { "limits": limits } }));
    t.wait_until("PolicyModule", &t.name("probe"), |module| {
        module["status"]["observedGeneration"] == module["metadata"]["generation"]
            && condition(module, "Ready")["status"] == "True"
    });
}

/// Shows that the probe still serves a sound parent.
pub fn assert_serving(t: &Rig, value: &str) {
    t.run_probe(
        "sound",
        json!({ "plan": [{ "apply": config_map("sound", json!({ "k": value })) }] }),
    );
    assert_eq!(t.get("ConfigMap", "sound")["data"]["k"], value);
}

/// Asserts that a parent gets this many children, with one write for each.
pub fn assert_each_child_is_written_once(t: &Rig, children: u32) {
    let host = capped_host(t);
    t.load_probe(&[]).ok();
    limit(t, json!({ "passMillis": 20_000 }));
    let child = config_map("c{i}", json!({ "k": "{i}" }));
    t.set_probe("many", json!({ "plan": [{ "apply": child, "repeat": children }] }));
    // Each fifth gets a deadline of its own.
    for fifths in 1..=5 {
        t.wait("ConfigMap", &format!("c{}", children * fifths / 5 - 1));
    }
    host.poke("Probe", "many");
    assert_eq!(host.metrics().sum("kubegraft_writes_total", &[]), f64::from(children));
}
