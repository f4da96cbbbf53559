//! What becomes of others' edits to the children.

use k8s::api::apps::v1::DaemonSet;
use kubegraft_sdk::prelude::*;

use crate::inventory::{BATCH, Inventory};
use crate::provisioner::GUARDED;
use crate::volume;

/// Keeps our labels and annotations on a child that is otherwise never updated.
pub fn restore_metadata<K: Object>(live: &K, metadata: &Value, plan: &mut Plan) {
    let keys = outdated_keys(live, metadata);
    if !keys.is_empty() && !live.is_deleting() {
        plan.patch(live.target(), json!({ "metadata": metadata })).independent();
        explain(live, &keys, plan);
    }
}

/// A volume's labels follow its claim's, since later volumes are spread by them.
pub fn restore_volumes(inventory: &Inventory, plan: &mut Plan) {
    let wanted = inventory
        .ours
        .iter()
        .map(|(live, folder)| (live, volume::metadata(folder, inventory.claim_of(live))));
    let outdated = wanted.filter(|(live, metadata)| !outdated_keys(*live, metadata).is_empty());
    for (live, metadata) in outdated.take(BATCH) {
        restore_metadata(live, &metadata, plan);
    }
}

/// Names the fields that applying `desired` is about to reset.
pub fn explain_daemon_set(live: &DaemonSet, desired: &Value, plan: &mut Plan) {
    let labels = json!({ "labels": desired["metadata"]["labels"] });
    let mut fields = outdated_keys(live, &labels);
    let (pod, wanted) = (&json!(live.spec)["template"], &desired["spec"]["template"]);
    let differs = |field: &&str| !equivalent(&pod["spec"][field], &wanted["spec"][field]);
    fields.extend(GUARDED.into_iter().filter(differs).map(|field| format!("the pod's {field}")));
    if !fields.is_empty() && !live.is_deleting() {
        explain(live, &fields, plan);
    }
}

fn outdated_keys(live: &impl Object, metadata: &Value) -> Vec<String> {
    let wanted = |map: &str| metadata[map].as_object().into_iter().flatten();
    let labels = wanted("labels").filter(|(key, value)| live.label(key) != value.as_str());
    let annotations =
        wanted("annotations").filter(|(key, value)| live.annotation(key) != value.as_str());
    labels.chain(annotations).map(|(key, _)| key.clone()).collect()
}

fn explain<K: Object>(live: &K, fields: &[String], plan: &mut Plan) {
    let (kind, name, fields) = (K::KIND, live.name(), fields.join(", "));
    let source = match kind {
        "PersistentVolume" => "its claim and its node",
        _ => "this resource and the module's settings",
    };
    let why = format!("that follows {source}, so an edit of the {kind} does not last");
    plan.event("Reset", format!("set {fields} of {kind} {name}: {why}"));
}
