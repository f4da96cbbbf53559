//! Replaces the values of Secrets, in the Secrets and wherever else they were copied to.

use std::collections::{BTreeMap, HashSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::model::json::text;
use crate::model::tracking::{HASH, LAST_APPLIED};

/// Outside Secrets, replacing every `1` or `true` would wreck the recording and hide nothing.
const SHORTEST_COPY: usize = 6;

/// Whether a Secret's annotation may hold its values: tools keep a copy of the object in one, OpenShift
/// the token, and the host's hash would confirm a guess.
fn gives_away(key: &str, value: &Value) -> bool {
    [HASH, "openshift.io/token-secret.value"].contains(&key) || text(value).trim().starts_with('{')
}

/// Equal values get equal stand-ins, so a module that compares two still finds them so.
pub(super) fn secrets(module: &str, mut objects: Vec<&mut Value>, others: Vec<&mut Value>) {
    let mut stand_ins = BTreeMap::<String, String>::new();
    for object in &mut objects {
        let annotations =
            object.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut);
        annotations.map(|annotations| annotations.remove(LAST_APPLIED));
        if object["kind"] != "Secret" || object["apiVersion"] != "v1" {
            continue;
        }
        let annotations =
            object.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut);
        annotations.into_iter().for_each(|all| all.retain(|key, it| !gives_away(key, it)));
        for (_, value) in
            object.get_mut("data").and_then(Value::as_object_mut).into_iter().flatten()
        {
            let Some(encoded) = value.as_str().filter(|it| !it.is_empty()) else { continue };
            let next = format!("redacted-{:04}", stand_ins.len() + 1);
            *value = BASE64_STANDARD.encode(stand_ins.entry(encoded.into()).or_insert(next)).into();
        }
    }

    // A user name may be part of the names of objects, which must stay as they are.
    let named = |object: &&mut Value| {
        let paths = ["/apiVersion", "/kind", "/metadata/name", "/metadata/namespace"];
        paths.map(|path| object.pointer(path).map_or("", text).to_owned())
    };
    let names: HashSet<String> = objects.iter().flat_map(named).chain([module.into()]).collect();
    let mut copies = vec![];
    for (encoded, stand_in) in stand_ins {
        let plain = BASE64_STANDARD.decode(&encoded).ok().and_then(|it| String::from_utf8(it).ok());
        let plain = plain.map(|plain| plain.trim().to_owned());
        if plain.as_ref().is_none_or(|it| {
            it.len() >= SHORTEST_COPY && !names.iter().any(|name| name.contains(it))
        }) {
            copies.push((encoded, BASE64_STANDARD.encode(&stand_in)));
            copies.extend(plain.map(|plain| (plain, stand_in)));
        }
    }
    // One value may be part of another.
    copies.sort_by_key(|(value, _)| std::cmp::Reverse(value.len()));
    objects.into_iter().chain(others).for_each(|value| replace(value, &copies));
}

fn replace(value: &mut Value, copies: &[(String, String)]) {
    match value {
        Value::String(text) => {
            for (secret, stand_in) in copies {
                if text.contains(secret) {
                    *text = text.replace(secret, stand_in);
                }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| replace(item, copies)),
        Value::Object(fields) => fields.values_mut().for_each(|field| replace(field, copies)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_go_from_secrets_and_from_their_copies_and_names_stay() {
        let encode = |text: &str| BASE64_STANDARD.encode(text);
        let mut secret = json!({
            "apiVersion": "v1", "kind": "Secret",
            "metadata": { "name": "s", "namespace": "production-1", "annotations": {
                LAST_APPLIED: "pin=42", HASH: "v1:0", "kapp.k14s.io/original": "{\"pin\":42}", "note": "n",
            } },
            "data": { "a": encode("hunter22\n"), "b": encode("42"), "c": encode("production"), "d": encode("42") },
        });
        let mut copy = json!({ "url": "db://u:hunter22@host:5442", "raw": [encode("hunter22\n")] });
        secrets("m", vec![&mut secret], vec![&mut copy]);
        let stand_in = |number| encode(&format!("redacted-000{number}"));
        assert_eq!(
            secret["data"],
            json!({ "a": stand_in(1), "b": stand_in(2), "c": stand_in(3), "d": stand_in(2) })
        );
        assert_eq!(
            secret["metadata"],
            json!({ "name": "s", "namespace": "production-1", "annotations": { "note": "n" } })
        );
        assert_eq!(copy, json!({ "url": "db://u:redacted-0001@host:5442", "raw": [stand_in(1)] }));
    }
}
