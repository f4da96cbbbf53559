//! The status that a kubelet would report for a pod.

use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicU32, Ordering};

use kubegraft_core::model::json::{items, text};
use serde_json::{Value, json};

/// What becomes of a pod on a simulated node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It runs and is ready. This is the default.
    Ready,
    /// It runs, and its readiness probe fails.
    Unready,
    /// It is pending, with its containers in `ContainerCreating`.
    Creating,
    /// It is pending, because its image cannot be pulled.
    ErrImagePull,
    /// Its containers keep exiting with code 1.
    CrashLoopBackOff,
    /// It ends for good, with exit code 1.
    Failed,
    /// It ends for good, with exit code 0.
    Succeeded,
    /// The simulator neither writes its status nor completes its deletion.
    Held,
}

/// The pod's whole status under a fate. Given its own result, it returns the same.
pub fn status(pod: &Value, fate: Fate, host_ip: &str, now: &str) -> Value {
    let old = &pod["status"];
    let since = old["startTime"].as_str().unwrap_or(now);
    let ended = |code| terminated(code, since, since);
    let waiting = |reason: &str| json!({ "waiting": { "reason": reason } });
    let (phase, state) = match fate {
        Fate::Held => return old.clone(),
        Fate::Ready | Fate::Unready => ("Running", json!({ "running": { "startedAt": since } })),
        Fate::Creating => ("Pending", waiting("ContainerCreating")),
        Fate::ErrImagePull => ("Pending", waiting("ErrImagePull")),
        Fate::CrashLoopBackOff => ("Running", waiting("CrashLoopBackOff")),
        Fate::Failed => ("Failed", ended(1)),
        Fate::Succeeded => ("Succeeded", ended(0)),
    };
    let (ready, started) = (fate == Fate::Ready, phase != "Pending");
    let crashing = fate == Fate::CrashLoopBackOff;
    let container = |spec: &Value, state: &Value, ready: bool| {
        json!({
            "name": spec["name"],
            "image": spec["image"],
            "imageID": if started { text(&spec["image"]) } else { "" },
            "ready": ready,
            "started": state.get("running").is_some(),
            "restartCount": if crashing { 5 } else { 0 },
            "state": state,
            "lastState": if crashing { ended(1) } else { json!({}) },
        })
    };

    let mut status = old.clone();
    status["phase"] = json!(phase);
    status["startTime"] = json!(since);
    let containers = items(&pod["spec"]["containers"]).iter();
    status["containerStatuses"] = containers.map(|spec| container(spec, &state, ready)).collect();
    if let Some(init) = pod["spec"]["initContainers"].as_array() {
        let statuses = init.iter().map(|spec| match started && spec["restartPolicy"] != "Always" {
            true => container(spec, &ended(0), true),
            false => container(spec, &state, ready),
        });
        status["initContainerStatuses"] = statuses.collect();
    }
    if old["podIP"].is_null() {
        let ip = if pod["spec"]["hostNetwork"] == true { host_ip.to_owned() } else { pod_ip() };
        set_addresses(&mut status, &ip, host_ip);
    }
    set_conditions(&mut status, started, ready, now);
    status
}

/// The present time, as Kubernetes writes it.
pub fn now() -> String {
    jiff::Timestamp::now().strftime("%FT%TZ").to_string()
}

/// The state of a container that has ended.
pub fn terminated(code: i32, started: &str, finished: &str) -> Value {
    let reason = if code == 0 { "Completed" } else { "Error" };
    json!({ "terminated": {
        "exitCode": code, "reason": reason, "startedAt": started, "finishedAt": finished,
    } })
}

pub fn set_addresses(status: &mut Value, pod_ip: &str, host_ip: &str) {
    status["podIPs"] = json!([{ "ip": pod_ip }]);
    status["podIP"] = json!(pod_ip);
    status["hostIPs"] = json!([{ "ip": host_ip }]);
    status["hostIP"] = json!(host_ip);
}

/// A condition's time moves only when its value does.
pub fn set_conditions(status: &mut Value, initialized: bool, ready: bool, now: &str) {
    let mut conditions = items(&status["conditions"]).to_vec();
    for (name, holds) in [
        ("PodScheduled", true),
        ("Initialized", initialized),
        ("ContainersReady", ready),
        ("Ready", ready),
    ] {
        let value = if holds { "True" } else { "False" };
        let new = json!({ "type": name, "status": value, "lastTransitionTime": now });
        match conditions.iter_mut().find(|condition| condition["type"] == name) {
            Some(condition) if condition["status"] == value => {}
            Some(condition) => *condition = new,
            None => conditions.push(new),
        }
    }
    status["conditions"] = json!(conditions);
}

/// A loopback address, so that whoever dials a simulated pod cannot reach another machine.
fn pod_ip() -> String {
    static NEXT: AtomicU32 = AtomicU32::new(u32::from_be_bytes([127, 128, 0, 1]));
    Ipv4Addr::from(NEXT.fetch_add(1, Ordering::Relaxed)).to_string()
}
