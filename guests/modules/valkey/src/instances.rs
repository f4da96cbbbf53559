//! Keeps a claim and a Pod for each instance. Nothing here stops a running server.

use k8s::api::core::v1::{PersistentVolumeClaim, Pod};
use kubegraft_sdk::prelude::*;
use kubegraft_sdk::quantity::Quantity;

use crate::cluster::{Cluster, Instance, container_status};
use crate::template::Template;

/// A surplus instance gets its Pod back too, since only its server can say what its claim holds.
/// Each write is independent, so that one which a quota refuses holds up no repair.
pub fn provide(cluster: &Cluster, template: &Template, plan: &mut Plan) {
    for instance in &cluster.instances {
        if instance.is_surplus && never_had_a_volume(instance) {
            delete(instance, plan);
        } else {
            provide_claim(instance, template, plan);
            provide_pod(instance, template, plan);
        }
    }
}

/// The Pod goes first. After a crash in between, the claim gets a new Pod and is judged again.
pub fn delete(instance: &Instance, plan: &mut Plan) {
    let pod = instance.pod.as_ref().map(Object::target);
    for target in pod.into_iter().chain(instance.claim.as_ref().map(Object::target)) {
        plan.delete(target);
    }
}

fn never_had_a_volume(instance: &Instance) -> bool {
    let is_pending = |claim: &PersistentVolumeClaim| {
        claim.status.as_ref().is_some_and(|status| status.phase.as_deref() == Some("Pending"))
    };
    instance.running_pod().is_err() && instance.claim.as_ref().is_none_or(is_pending)
}

fn provide_claim(instance: &Instance, template: &Template, plan: &mut Plan) {
    let Some(claim) = &instance.claim else {
        if !instance.is_surplus {
            let claim = template.claim(instance);
            plan.child::<PersistentVolumeClaim>(&instance.name, claim).create_only().independent();
        }
        return;
    };
    plan.keep(claim.target());
    let size = Quantity::from_json(&json!(claim.spec)["resources"]["requests"]["storage"]);
    if !instance.is_surplus && size < template.storage_size().parse().ok() {
        let resources = json!({ "requests": { "storage": template.storage_size() } });
        plan.patch(claim.target(), json!({ "spec": { "resources": resources } })).independent();
    }
}

fn provide_pod(instance: &Instance, template: &Template, plan: &mut Plan) {
    let claim_is_going = instance.claim_is_going();
    let Some(pod) = &instance.pod else {
        if !claim_is_going {
            let pod = template.pod(&instance.name, instance.shard);
            plan.child::<Pod>(&instance.name, pod).create_only().independent();
        }
        return;
    };
    // A Pod that serves nothing need not wait its turn, and a corrected spec may be what mends it.
    let phase = pod.status.as_ref().and_then(|status| status.phase.as_deref());
    let has_ended = matches!(phase, Some("Failed" | "Succeeded"));
    let is_outdated = template.needs_restart(pod) || !template.has_same_config_file(pod);
    if has_ended || cannot_start(pod) && (is_outdated || claim_is_going) {
        plan.delete(pod.target()).independent();
    } else {
        plan.keep(pod.target());
    }
}

/// A container that has only just exited is about to restart, with the settings that it had.
fn cannot_start(pod: &Pod) -> bool {
    let state = container_status(pod).and_then(|status| status.state.as_ref());
    state.is_none_or(|state| state.waiting.is_some())
}
