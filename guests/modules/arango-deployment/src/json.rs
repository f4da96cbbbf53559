//! Helpers for objects that are built as JSON.

use kubegraft_sdk::prelude::*;

pub type Fields = serde_json::Map<String, Value>;

pub fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Object(fields) => fields
            .iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (key.clone(), without_nulls(value)))
            .collect(),
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        other => other.clone(),
    }
}

/// The JSON merge patch that turns `from` into `to`.
pub fn merge_patch(from: &Value, to: &Value) -> Value {
    let (Value::Object(from), Value::Object(to)) = (from, to) else { return to.clone() };
    let removed = from.keys().filter(|key| !to.contains_key(*key));
    let mut patch: Fields = removed.map(|key| (key.clone(), Value::Null)).collect();
    for (key, value) in to.iter().filter(|(key, value)| from.get(*key) != Some(value)) {
        patch.insert(key.clone(), merge_patch(from.get(key).unwrap_or(&Value::Null), value));
    }
    patch.into()
}

pub fn objects(items: &[Fields]) -> impl Iterator<Item = Value> {
    items.iter().cloned().map(Value::from)
}

/// The items, or null if there are none.
pub fn list(items: impl IntoIterator<Item = Value>) -> Value {
    let items: Vec<Value> = items.into_iter().collect();
    if items.is_empty() { Value::Null } else { items.into() }
}
