//! What becomes of others' edits to the children.

use kubegraft_sdk::prelude::*;

/// Gives `live` our labels and annotations. Those of others stay.
pub fn restore_metadata(live: &mut Value, desired: &Value) {
    for map in ["labels", "annotations"] {
        let wanted = desired["metadata"][map].as_object().into_iter().flatten();
        wanted.for_each(|(key, value)| live["metadata"][map][key] = value.clone());
    }
}

/// The verdict that turns `live` into `updated`.
pub fn verdict(live: &Value, updated: Value) -> Verdict {
    if updated == *live { Verdict::Unchanged } else { Verdict::Update(updated) }
}

/// Says which fields of a child are about to be reset, so that no edit is undone in silence.
pub fn explain<K: Object + Serialize>(
    live: Option<&K>,
    desired: &Value,
    corrected: fn(&Value, &Value) -> Value,
    plan: &mut Plan,
) {
    let Some(live) = live.filter(|live| !live.is_deleting()) else { return };
    let before = json!(live);
    let fields = differences("", &before, &corrected(&before, desired));
    if !fields.is_empty() {
        let (kind, name, fields) = (K::KIND, live.name(), fields.join(", "));
        let why = "the module and its settings decide that, so an edit does not last";
        plan.event("Reset", format!("reset {fields} of {kind} {name}: {why}"));
    }
}

fn differences(path: &str, before: &Value, after: &Value) -> Vec<String> {
    let (Some(old), Some(new)) = (before.as_object(), after.as_object()) else {
        return Vec::from_iter((before != after).then(|| path.to_owned()));
    };
    let keys = new.keys().chain(old.keys().filter(|key| !new.contains_key(*key)));
    keys.flat_map(|key| differences(&format!("{path}.{key}"), &before[key], &after[key])).collect()
}
