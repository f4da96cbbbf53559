//! Reads an object's text, and parses only the metadata that the host acts on.

use std::borrow::{Borrow, Cow};
use std::collections::BTreeMap;
use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arcstr::{ArcStr, Substr};
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::managed::ManagedFields;
use super::tracking::Tracking;
use super::{Key, Kind, Meta, Object, ObjectId, OwnerRef, json};

/// Text that is copied only if it has an escape.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
pub(super) struct Name<'a>(#[serde(borrow)] pub(super) Cow<'a, str>);

impl Borrow<str> for Name<'_> {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl Name<'_> {
    /// Shares the memory of `whole`, if it was read from that and had no escape.
    pub(super) fn within(&self, whole: &ArcStr) -> Substr {
        whole.try_substr_from(&self.0).unwrap_or_else(|| (&*self.0).into())
    }
}

/// A map whose values are left as text.
pub(super) type Fields<'a> = BTreeMap<Name<'a>, &'a RawValue>;

/// An object's text, split far enough to tell which version of what it is.
#[derive(Default)]
pub struct Outline<'a> {
    /// Every top-level field but the metadata.
    top: Fields<'a>,
    metadata: Fields<'a>,
}

impl<'de: 'a, 'a> Deserialize<'de> for Outline<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

/// Most of an object's text is metadata, so that is split in the same sweep as the rest.
impl<'de: 'a, 'a> Visitor<'de> for Outline<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(key) = map.next_key::<Name>()? {
            match &*key.0 {
                "metadata" => self.metadata = map.next_value::<Option<_>>()?.unwrap_or_default(),
                _ => _ = self.top.insert(key, map.next_value()?),
            }
        }
        Ok(self)
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, bound(deserialize = "'de: 'a"))]
struct Metadata<'a> {
    uid: Option<Name<'a>>,
    resource_version: Option<Name<'a>>,
    labels: Option<BTreeMap<Name<'a>, Name<'a>>>,
    annotations: Option<Fields<'a>>,
    finalizers: Option<Box<[String]>>,
    owner_references: Option<Vec<Owner<'a>>>,
    deletion_timestamp: Option<Name<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, bound(deserialize = "'de: 'a"))]
struct Owner<'a> {
    api_version: Name<'a>,
    kind: Name<'a>,
    name: Name<'a>,
    uid: Name<'a>,
    controller: Option<bool>,
}

/// Appends a key to a map whose text has been begun.
fn push_key(text: &mut String, key: &str) {
    if !text.ends_with('{') {
        text.push(',');
    }
    match key.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        true => text.extend(["\"", key, "\":"]),
        false => text.extend([&json::encode(&key), ":"]),
    }
}

impl Outline<'_> {
    fn metadata_field(&self, key: &str) -> serde_json::Result<Name<'_>> {
        let raw = self.metadata.get(key).map_or("null", |raw| raw.get());
        Ok(serde_json::from_str::<Option<Name>>(raw)?.unwrap_or_default())
    }

    pub fn key(&self) -> serde_json::Result<Key> {
        Ok(Key::new(&self.metadata_field("namespace")?.0, &self.metadata_field("name")?.0))
    }

    pub fn is_version_of(&self, object: &Object) -> bool {
        let version = self.metadata_field("resourceVersion");
        version.is_ok_and(|version| *version.0 == *object.meta.resource_version)
    }

    /// `apiVersion` and `kind` are filled in, as lists omit them.
    pub fn into_object(mut self, kind: &Arc<Kind>) -> serde_json::Result<Arc<Object>> {
        let managed_fields = self.metadata.remove("managedFields").map_or("[]", RawValue::get);
        let managed_fields = ManagedFields::new(managed_fields);
        let id = ObjectId { kind: kind.clone(), key: self.key()? };
        let (json, place) = self.text(kind);
        let metadata: Metadata = serde_json::from_str(&json[place])?;

        let labels = metadata.labels.unwrap_or_default();
        let labels =
            labels.iter().map(|(key, value)| (key.within(&json), value.within(&json))).collect();
        let owners = metadata.owner_references.unwrap_or_default();
        let owners = owners.iter().map(|owner| OwnerRef {
            api_version: owner.api_version.within(&json),
            kind: owner.kind.within(&json),
            name: owner.name.within(&json),
            uid: owner.uid.within(&json),
            controller: owner.controller,
        });
        let annotations = metadata.annotations.unwrap_or_default();
        let meta = Meta {
            uid: metadata.uid.unwrap_or_default().within(&json),
            resource_version: metadata.resource_version.unwrap_or_default().within(&json),
            finalizers: metadata.finalizers.unwrap_or_default(),
            owners: owners.collect(),
            deleting: metadata.deletion_timestamp.is_some(),
            tracking: Tracking::read(&json, &id.key, &labels, &annotations, &managed_fields),
            labels,
            spec_hash: self.spec_hash(),
        };
        let (json, satisfies) = (json.clone(), OnceLock::new());
        Ok(Arc::new(Object { id, meta, json, managed_fields, satisfies }))
    }

    fn spec_hash(&self) -> u64 {
        let mut spec_hash = DefaultHasher::new();
        let other = ["apiVersion", "kind", "metadata", "status", "resourceVersion", "generation"];
        for (key, raw) in self.top.iter().chain(&self.metadata) {
            if !other.contains(&&*key.0) {
                (key, raw.get()).hash(&mut spec_hash);
            }
        }
        spec_hash.finish()
    }

    /// The object put together again with sorted keys, and where in that its metadata is.
    fn text(&self, kind: &Kind) -> (ArcStr, Range<usize>) {
        let (api_version, kind) = (json::encode(&kind.api_version), json::encode(&kind.kind));
        let mut parts: BTreeMap<&str, &str> =
            self.top.iter().map(|(key, raw)| (&*key.0, raw.get())).collect();
        parts.extend([("apiVersion", &*api_version), ("kind", &*kind), ("metadata", "{")]);
        let sizes = self.top.values().chain(self.metadata.values()).map(|raw| raw.get().len() + 32);
        let (mut text, mut place) = (String::with_capacity(sizes.sum::<usize>() + 128), 0..0);
        text.push('{');
        for (key, value) in parts {
            push_key(&mut text, key);
            let start = text.len();
            text.push_str(value);
            if key == "metadata" {
                for (key, raw) in &self.metadata {
                    push_key(&mut text, &key.0);
                    text.push_str(raw.get());
                }
                text.push('}');
                place = start..text.len();
            }
        }
        text.push('}');
        (text.into(), place)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn secret() -> Arc<Object> {
        let text = r#"{"z\"{":{},"metadata":{"uid":"\u0031","name":"a","labels":{"k":"v","e":"\n"},
            "managedFields":[{"manager":"m"}],"finalizers":null},"data":{"key":"c2VjcmV0"}}"#;
        Object::parse(&Kind::cluster("v1", "Secret", "secrets"), text).unwrap()
    }

    #[test]
    fn escapes_and_nulls_are_read_and_the_text_keeps_all_but_the_managed_fields() {
        let (secret, labels) = (secret(), json!({ "k": "v", "e": "\n" }));
        let metadata = json!({ "uid": "1", "name": "a", "labels": labels, "finalizers": null });
        let expected = json!({
            "apiVersion": "v1", "kind": "Secret", "metadata": metadata,
            "data": { "key": "c2VjcmV0" }, "z\"{": {},
        });
        assert_eq!(secret.to_value().unwrap(), expected);
        let Meta { uid, labels, .. } = &secret.meta;
        assert_eq!((&**uid, labels.get("k"), labels.get("e")), ("1", Some("v"), Some("\n")));
        assert!(secret.has_manager("m"));
    }

    #[test]
    fn the_metadata_alone_keeps_no_content_alive() {
        let secret = secret();
        let (text, metadata) = (secret.json.clone(), secret.metadata_only());
        assert_eq!(metadata.meta.labels, secret.meta.labels);
        drop(secret);
        assert_eq!(ArcStr::strong_count(&text), Some(1));
        assert!(!metadata.json().contains("c2VjcmV0"));
    }
}
