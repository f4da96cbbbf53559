//! The `app` module as a stand-in for any module.

use crate::rig::*;

pub const CHILDREN: [&str; 3] = ["ConfigMap", "Service", "Deployment"];

/// A host with `app` loaded and its example, `hello`, ready.
pub fn serving() -> (Rig, Host) {
    let t = Rig::shared();
    let host = t.host();
    t.load("app", &[]).ok();
    t.apply(example("app"));
    wait_ready(&t);
    (t, host)
}

pub fn wait_ready(t: &Rig) -> Value {
    t.wait_until("App", "hello", |app| {
        app["status"]["observedGeneration"] == app["metadata"]["generation"]
            && condition(app, "Ready")["status"] == "True"
    })
}

pub fn container(deployment: &Value) -> &Value {
    &deployment["spec"]["template"]["spec"]["containers"][0]
}
