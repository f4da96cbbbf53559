//! Compares two versions of an object, and says in words where they differ.

use kubegraft_core::model::json::{self, same};
use kubegraft_core::model::{Object, ObjectId, text, tracking};
use serde_json::Value;
use similar::TextDiff;

/// Fields that depend on how an object came to be as it is.
const HISTORY: [&str; 3] = ["observedGeneration", "lastTransitionTime", tracking::HASH];
/// Fields that do so in metadata and in references to objects. Elsewhere a module may use these
/// names for its own data.
const IDENTITY: [&str; 3] = ["uid", "resourceVersion", "generation"];

/// The object without the fields in which two equivalent runs may differ.
pub(super) fn content(object: Option<&Object>) -> Value {
    fn strip(value: &mut Value) {
        match value {
            Value::Object(map) => {
                let names_object = map.contains_key("name");
                let is_dropped =
                    |key: &str| HISTORY.contains(&key) || (names_object && IDENTITY.contains(&key));
                map.retain(|key, _| !is_dropped(key));
                // The order of conditions is that in which they were first set, so it does not count.
                if let Some(Value::Array(list)) = map.get("conditions")
                    && list.iter().all(|condition| condition["type"].is_string())
                {
                    let by_type = list
                        .iter()
                        .map(|condition| (json::text(&condition["type"]), condition.clone()));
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
    /// What was stored at the crash after which `found` came about.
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
        // A generated value may come out differently, as long as it had not been stored.
        let may_differ = generated && !same(self.expected, self.stored);
        match (self.expected, self.found) {
            (Value::Object(expected), Value::Object(found)) => {
                let is_fixed =
                    |key: &&String| self.reseeded.get(key).or(self.stored.get(key)).is_some();
                let keys_vary = may_differ
                    && expected.len() == found.len()
                    && !expected.keys().all(|key| is_fixed(&key));
                let mut keys =
                    expected.keys().chain(found.keys()).filter(|key| !keys_vary || is_fixed(key));
                keys.find_map(|key| self.at(key).compare(id, &format!("{path}.{key}")))
            }
            // Items may be sorted by something generated, so they cannot be paired.
            (Value::Array(expected), Value::Array(found))
                if may_differ && expected.len() == found.len() =>
            {
                None
            }
            (Value::Array(expected), Value::Array(found)) if !may_differ => {
                let mut places = 0..expected.len().max(found.len());
                places.find_map(|at| self.at(at).compare(id, &format!("{path}[{at}]")))
            }
            (Value::String(_), Value::String(_)) | (Value::Number(_), Value::Number(_))
                if may_differ =>
            {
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

/// A unified diff.
pub(super) fn diff(expected: &str, found: &str) -> String {
    let diff = TextDiff::from_lines(expected, found);
    diff.unified_diff()
        .context_radius(4)
        .missing_newline_hint(false)
        .header("expected", "found")
        .to_string()
}
