//! Merges what a module says of its parent into the stored status.

use serde_json::{Map, Value};

use crate::model::{Failure, json, text};

/// Times that a module may stamp on every pass. Alone, they are no reason to write.
const STAMPS: [&str; 4] =
    ["lastTransitionTime", "lastUpdateTime", "lastHeartbeatTime", "lastProbeTime"];

/// The whole status to store, or `None` if the stored one already says it all.
///
/// Each top-level key replaces the stored one and null removes it. Other keys, and conditions of
/// other types, may be another writer's, and stay.
pub fn merge(stored: &Value, parts: &[Value], removed: &[String], now_ms: u64) -> Option<Value> {
    let before = stored.as_object().cloned().unwrap_or_default();
    let mut status = before.clone();
    let old = json::items(&stored["conditions"]);
    let mut conditions = old.to_vec();
    for (key, value) in parts.iter().filter_map(Value::as_object).flatten() {
        let mut value = value.clone();
        json::drop_nulls(&mut value);
        match (key.as_str(), value) {
            ("conditions", Value::Array(given)) => {
                for condition in given {
                    let same_type = |other: &Value| other["type"] == condition["type"];
                    let (slot, previous) = (
                        conditions.iter().position(same_type),
                        old.iter().find(|stored| same_type(stored)),
                    );
                    let condition = stamped(condition, previous, now_ms);
                    match slot {
                        Some(slot) => conditions[slot] = condition,
                        None => conditions.push(condition),
                    }
                }
            }
            // Removing them all would remove other writers' too.
            ("conditions", _) => {}
            (_, Value::Null) => _ = status.remove(key),
            (_, value) => _ = status.insert(key.clone(), value),
        }
    }
    conditions.retain(|condition| !removed.iter().any(|type_| condition["type"] == *type_));
    if conditions != old {
        status.insert("conditions".into(), conditions.into());
    }
    let status = Value::Object(status);
    (!json::same(&status, &Value::Object(before))).then_some(status)
}

/// The condition in which these statuses say whether the parent is ready, if they do.
pub fn readiness<'a>(parts: impl Iterator<Item = &'a Value>) -> Option<&'a Value> {
    let conditions: Vec<_> = parts.flat_map(|part| json::items(&part["conditions"])).collect();
    let last = |type_: &str| conditions.iter().rfind(|condition| condition["type"] == type_);
    last("Ready").or(last("Available")).copied()
}

/// A status that takes back a [`readiness`] that is true. A module says that it is ready before it
/// knows whether its writes will succeed.
pub fn not_ready(readiness: &Value, failure: &Failure) -> Option<Value> {
    let mut condition = Some(readiness).filter(|claim| claim["status"] == "True")?.clone();
    condition["status"] = "False".into();
    condition["reason"] = if failure.verb == "act" { "ActionFailed" } else { "WriteFailed" }.into();
    condition["message"] = text::line(&failure.to_string(), 900).into();
    Some(serde_json::json!({ "conditions": [condition] }))
}

/// The path of the first part of a status that the API server did not store.
pub fn first_dropped(given: &Value, stored: &Value) -> Option<String> {
    match given {
        // The API server may leave out an empty value, and reading it back gives the same.
        _ if json::is_zero(given) => None,
        Value::Object(fields) => fields.iter().find_map(|(key, given)| {
            // These report on the parent, and a CRD may have no room for them.
            let bookkeeping = key == "observedGeneration"
                || STAMPS.contains(&key.as_str())
                || (key == "conditions" && stored[key].is_null());
            let rest = first_dropped(given, &stored[key]).filter(|_| !bookkeeping)?;
            Some(format!(".{key}{rest}"))
        }),
        Value::Array(items) => items.iter().enumerate().find_map(|(index, given)| {
            // Conditions are merged by type, so their place may differ.
            let same_type = json::items(stored).iter().find(|other| {
                given["status"].is_string()
                    && other["type"].is_string()
                    && other["type"] == given["type"]
            });
            let rest = first_dropped(given, &stored[index]).and_then(|rest| match same_type {
                Some(condition) => first_dropped(given, condition),
                None => Some(rest),
            })?;
            Some(format!("[{index}]{rest}"))
        }),
        _ => stored.is_null().then(String::new),
    }
}

fn stamped(mut condition: Value, previous: Option<&Value>, now_ms: u64) -> Value {
    let content = |condition: &Value| -> Map<String, Value> {
        let fields = condition.as_object().into_iter().flatten();
        let fields = fields.filter(|(key, value)| !STAMPS.contains(&key.as_str()) && **value != "");
        fields.map(|(key, value)| (key.clone(), value.clone())).collect()
    };
    let since = match previous {
        Some(previous) if content(previous) == content(&condition) => return previous.clone(),
        Some(previous) if previous["status"] == condition["status"] => previous.get(STAMPS[0]),
        _ => None,
    };
    condition[STAMPS[0]] = since.cloned().unwrap_or_else(|| json::timestamp(now_ms).into());
    condition
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn stored() -> Value {
        json!({ "theirs": 1, "ours": { "a": 1 }, "conditions": [
            { "type": "Theirs", "status": "True" },
            { "type": "Ready", "status": "False", "lastTransitionTime": "then" },
        ] })
    }

    fn ready(status: &str, message: &str) -> Value {
        json!({ "conditions": [
            { "type": "Ready", "status": status, "message": message, "lastTransitionTime": "now" },
        ] })
    }

    #[test]
    fn nothing_new_is_no_write() {
        let parts = [ready("False", ""), json!({ "ours": { "a": 1.0, "b": null }, "gone": null })];
        assert_eq!(merge(&stored(), &parts, &["Absent".into()], 0), None);
        assert_eq!(merge(&Value::Null, &[json!({ "conditions": [] })], &[], 0), None);
    }

    #[test]
    fn the_transition_time_moves_only_on_a_transition() {
        let time = |part| merge(&stored(), &[part], &[], 0).unwrap()["conditions"][1].clone();
        assert_eq!(time(ready("False", "new"))["lastTransitionTime"], "then");
        assert_eq!(time(ready("True", ""))["lastTransitionTime"], "1970-01-01T00:00:00Z");
    }

    #[test]
    fn any_dropped_part_of_a_status_is_found() {
        let given = json!({ "a": 1, "members": [{ "id": "x", "disk": "y", "ready": false }] });
        let dropped = |stored| first_dropped(&given, &stored);
        assert_eq!(dropped(json!({ "a": 1, "members": [{ "id": "x", "disk": "y" }] })), None);
        let lacking = json!({ "a": 1, "members": [{ "id": "x" }] });
        assert_eq!(dropped(lacking).unwrap(), ".members[0].disk");
        assert_eq!(dropped(json!({ "members": [] })).unwrap(), ".a");
        let condition = ready("False", "");
        assert_eq!(first_dropped(&condition, &stored()), None);
    }

    #[test]
    fn other_writers_fields_and_conditions_stay() {
        let parts = [json!({ "ours": null, "conditions": null })];
        assert_eq!(
            merge(&stored(), &parts, &["Ready".into()], 0),
            Some(json!({ "theirs": 1, "conditions": [{ "type": "Theirs", "status": "True" }] }))
        );
    }
}
