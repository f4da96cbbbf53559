//! The status of a pod that really runs.

use kubegraft_core::model::json::{items, text};
use serde_json::{Value, json};

use super::state::{Container, Pod, Progress};
use crate::local::pod::{now, set_addresses, set_conditions};

/// The whole status, given the stored pod. Given its own result, it returns the same.
pub fn status(pod: &Pod, object: &Value, progress: &Progress) -> Value {
    let of = |list: &str| -> Vec<(&Value, Container)> {
        let known = |spec: &Value| progress.containers.get(text(&spec["name"])).cloned();
        let specs = items(&object["spec"][list]).iter();
        specs.map(|spec| (spec, known(spec).unwrap_or_default())).collect()
    };
    let (init, main) = (of("initContainers"), of("containers"));
    let succeeded = |container: &Container| container.state["terminated"]["exitCode"] == 0;
    let initialized = init.iter().all(|(_, container)| succeeded(container));
    let report = |spec: &Value, container: &Container, ready: bool| {
        let reason = if initialized { "ContainerCreating" } else { "PodInitializing" };
        let or = |state: &Value, other| if state.is_null() { other } else { state.clone() };
        json!({
            "name": spec["name"],
            "image": spec["image"],
            "imageID": if container.runs > 0 { text(&spec["image"]) } else { "" },
            "ready": ready,
            "started": container.started,
            "restartCount": container.runs.saturating_sub(1),
            "state": or(&container.state, json!({ "waiting": { "reason": reason } })),
            "lastState": or(&container.last_state, json!({})),
        })
    };

    let (mut status, now) = (object["status"].clone(), now());
    status["phase"] = json!(match progress.ended {
        true if main.iter().all(|(_, container)| succeeded(container)) => "Succeeded",
        true => "Failed",
        false if main.iter().all(|(_, container)| container.runs > 0) => "Running",
        false => "Pending",
    });
    if status["startTime"].is_null() {
        status["startTime"] = json!(now);
    }
    if !init.is_empty() {
        let reports = init.iter().map(|(spec, known)| report(spec, known, succeeded(known)));
        status["initContainerStatuses"] = reports.collect();
    }
    let reports = main.iter().map(|(spec, known)| report(spec, known, known.ready));
    status["containerStatuses"] = reports.collect();
    set_addresses(&mut status, &pod.link.address.to_string(), &pod.host_ip);
    let ready = main.iter().all(|(_, container)| container.ready);
    set_conditions(&mut status, initialized, ready, &now);
    status
}
