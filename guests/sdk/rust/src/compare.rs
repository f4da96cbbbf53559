//! Comparisons for `diff` functions.

use serde_json::Value;

use crate::Verdict;

/// Whether two values are equal once null, `""`, `[]` and `{}` count as missing, at any depth. The
/// API server drops most such values, so they are seldom a difference that a write could mend.
pub fn equivalent(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Object(left), Value::Object(right)) => {
            left.keys().chain(right.keys()).all(|key| equivalent(&a[key], &b[key]))
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equivalent(a, b))
        }
        _ => a == b || is_empty(a) && is_empty(b),
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_empty),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

impl Verdict {
    /// The update that gives some fields their desired values, or `None` if each is [`equivalent`]
    /// already. `within` is the JSON pointer of the object that has them, such as `/spec`.
    ///
    /// Unlike the host's own comparison, this removes what others have added inside those fields.
    /// So `desired` must spell out every default that the API server fills in there.
    pub fn reset(mut live: Value, desired: &Value, within: &str, fields: &[&str]) -> Option<Self> {
        let desired = desired.pointer(within).unwrap_or(&Value::Null);
        let object =
            within.split('/').skip(1).fold(&mut live, |object, key| match key.parse::<usize>() {
                Ok(index) if object.get(index).is_some() => &mut object[index],
                _ => &mut object[key.replace("~1", "/").replace("~0", "~")],
            });
        let mut changed = false;
        for &field in fields {
            if !equivalent(&object[field], &desired[field]) {
                changed = true;
                match (desired.get(field), &mut *object) {
                    (None, Value::Object(object)) => _ = object.remove(field),
                    (_, object) => object[field] = desired[field].clone(),
                }
            }
        }
        changed.then_some(Self::Update(live))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn empty_is_missing_but_zero_is_not() {
        assert!(equivalent(&json!({ "a": [], "b": { "c": "" } }), &json!({ "d": null })));
        assert!(equivalent(&json!([{ "a": 1, "b": {} }]), &json!([{ "a": 1 }])));
        assert!(!equivalent(&json!({ "a": 0 }), &json!({})));
        assert!(!equivalent(&json!({ "a": false }), &json!({})));
        assert!(!equivalent(&json!([{}]), &json!([])));
    }

    #[test]
    fn reset_sets_and_removes_only_the_named_fields() {
        let desired = json!({ "spec": { "a": [1], "c": 1 } });
        let reset = |live| Verdict::reset(live, &desired, "/spec", &["a", "b"]);
        let update = |object| Some(Verdict::Update(object));
        assert_eq!(reset(json!({ "spec": { "a": [1], "b": [], "c": 2 } })), None);
        assert_eq!(
            reset(json!({ "spec": { "a": [1, 2], "b": 1, "c": 2 } })),
            update(json!({ "spec": { "a": [1], "c": 2 } }))
        );
        assert_eq!(reset(json!({})), update(json!({ "spec": { "a": [1] } })));
    }
}
