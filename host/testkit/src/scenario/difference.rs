//! Compares two versions of an object, and says in words where they part.

use serde_json::Value;

use super::actions::spell;
use super::world::Sent;
use kubegraft_core::model::json::same;
use kubegraft_core::model::{Object, ObjectId, text, tracking};

/// Fields that record the way to a state, and not the state.
const HISTORY: [&str; 3] = ["observedGeneration", "lastTransitionTime", tracking::HASH];
/// More such, in metadata and in references to objects. Elsewhere these names are the module's own.
const IDENTITY: [&str; 3] = ["uid", "resourceVersion", "generation"];

pub(super) fn content(object: Option<&Object>) -> Value {
    fn strip(value: &mut Value) {
        match value {
            Value::Object(map) => {
                let names_object = map.contains_key("name");
                let goes =
                    |key: &str| HISTORY.contains(&key) || (names_object && IDENTITY.contains(&key));
                map.retain(|key, _| !goes(key));
                // Their order is that in which they were first set.
                if let Some(Value::Array(list)) = map.get("conditions")
                    && list.iter().all(|condition| condition["type"].is_string())
                {
                    let by_type = list.iter().map(|condition| {
                        (kubegraft_core::model::json::text(&condition["type"]), condition.clone())
                    });
                    map.insert("conditions".into(), by_type.collect());
                }
                map.values_mut().for_each(strip);
            }
            Value::Array(items) => items.iter_mut().for_each(strip),
            _ => {}
        }
    }
    let mut value = object.and_then(|object| object.to_value().ok()).unwrap_or_default();
    strip(&mut value);
    value
}

/// One place in four versions of an object.
#[derive(Clone, Copy)]
pub(super) struct Versions<'a> {
    pub(super) expected: &'a Value,
    pub(super) found: &'a Value,
    /// What other seeds lead to. Where that is not `expected`, the value is a generated one.
    pub(super) reseeded: &'a Value,
    /// What was stored before `found` took its own course.
    pub(super) stored: &'a Value,
}

pub(super) struct Difference {
    pub(super) path: String,
    pub(super) expected: String,
    pub(super) found: String,
    pub(super) generated: bool,
}

impl Versions<'_> {
    fn at(self, key: impl serde_json::value::Index + Copy) -> Self {
        Self {
            expected: &self.expected[key],
            found: &self.found[key],
            reseeded: &self.reseeded[key],
            stored: &self.stored[key],
        }
    }

    /// The first difference, other than in a generated value that had not been stored yet.
    pub(super) fn compare(self, id: &ObjectId, path: &str) -> Option<Difference> {
        if same(self.expected, self.found) {
            return None;
        }
        let generated = !same(self.expected, self.reseeded);
        let free = generated && !same(self.expected, self.stored);
        match (self.expected, self.found) {
            (Value::Object(expected), Value::Object(found)) => {
                let is_fixed =
                    |key: &&String| self.reseeded.get(key).or(self.stored.get(key)).is_some();
                let keys_vary = free
                    && expected.len() == found.len()
                    && !expected.keys().all(|key| is_fixed(&key));
                let mut keys =
                    expected.keys().chain(found.keys()).filter(|key| !keys_vary || is_fixed(key));
                keys.find_map(|key| self.at(key).compare(id, &format!("{path}.{key}")))
            }
            // Items may be sorted by something generated, so they cannot be paired.
            (Value::Array(expected), Value::Array(found))
                if free && expected.len() == found.len() =>
            {
                None
            }
            (Value::Array(expected), Value::Array(found)) if !free => {
                let mut places = 0..expected.len().max(found.len());
                places.find_map(|at| self.at(at).compare(id, &format!("{path}[{at}]")))
            }
            (Value::String(_), Value::String(_)) | (Value::Number(_), Value::Number(_)) if free => {
                None
            }
            (expected, found) => {
                let show = |value: &Value| match value {
                    Value::Null => "nothing".into(),
                    _ if id.kind.is_secret() => "a secret value".into(),
                    _ => text::line(&value.to_string(), 200),
                };
                let path = path.trim_start_matches('.').into();
                Some(Difference { path, expected: show(expected), found: show(found), generated })
            }
        }
    }
}

impl Sent {
    /// Such as `changes data.size of ConfigMap/a from 1 to 2`.
    pub(super) fn describe(&self) -> String {
        let name = spell(&self.id);
        let (before, after) = match (&self.before, self.after()) {
            (None, _) => return format!("creates {name}"),
            (Some(before), Some(after)) if before.meta.deleting == after.meta.deleting => {
                (before, after)
            }
            _ => return format!("deletes {name}"),
        };
        let (before, after) = (content(Some(before)), content(Some(after)));
        let versions =
            Versions { expected: &before, found: &after, reseeded: &before, stored: &before };
        match versions.compare(&self.id, "") {
            Some(difference) => {
                format!(
                    "changes {} of {name} from {} to {}",
                    difference.path, difference.expected, difference.found
                )
            }
            None => format!("writes {name}"),
        }
    }
}
