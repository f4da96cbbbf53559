//! The values that variables and volumes take from objects.

use std::collections::BTreeMap;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use kubegraft_core::model::json::text;
use serde_json::Value;

/// The values of one of the `configmaps` or `secrets`, by key.
pub fn data(plural: &str, object: &Value) -> Result<BTreeMap<String, Vec<u8>>> {
    let mut data = BTreeMap::new();
    for (field, encoded) in [("data", plural == "secrets"), ("binaryData", true)] {
        for (key, value) in object[field].as_object().into_iter().flatten() {
            let value = text(value);
            let bytes = if encoded { BASE64_STANDARD.decode(value)? } else { value.into() };
            data.insert(key.clone(), bytes);
        }
    }
    Ok(data)
}

/// What a `fieldRef` names in a pod. The API server has checked the path.
pub fn field(pod: &Value, path: &str) -> String {
    let (fields, key) = path.split_once("['").unzip();
    let value = fields.unwrap_or(path).split('.').fold(pod, |value, name| &value[name]);
    match (key, value) {
        (Some(key), _) => text(&value[key.trim_end_matches("']")]).to_owned(),
        (None, Value::Object(map)) => {
            map.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join("\n")
        }
        (None, _) => text(value).to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_field_is_a_text_one_key_of_a_map_or_a_line_for_each() {
        let pod =
            json!({ "metadata": { "name": "db", "annotations": { "a.b/c": "x\ny", "d": "" } } });
        for (path, value) in [
            ("metadata.name", "db"),
            ("metadata.annotations['a.b/c']", "x\ny"),
            ("metadata.annotations['missing']", ""),
            ("metadata.annotations", "a.b/c=\"x\\ny\"\nd=\"\""),
            ("metadata.labels", ""),
        ] {
            assert_eq!(field(&pod, path), value);
        }
    }
}
