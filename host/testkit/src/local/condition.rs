//! Reads the conditions of an object that [`Api`](super::Api) returned.

use kubegraft_core::model::json::items;
use serde_json::Value;

/// An object's condition of this type, or null.
pub fn condition<'a>(object: &'a Value, type_: &str) -> &'a Value {
    let mut conditions = items(&object["status"]["conditions"]).iter();
    conditions.find(|condition| condition["type"] == type_).unwrap_or(&Value::Null)
}
