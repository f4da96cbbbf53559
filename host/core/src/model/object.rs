//! Kubernetes objects, kept as compact JSON text beside the metadata that the host needs.

use std::fmt;
use std::sync::{Arc, OnceLock};

use arcstr::{ArcStr, Substr};
use serde::Deserialize;
use serde_json::Value;

use super::managed::ManagedFields;
use super::outline::{Fields, Outline};
use super::tracking::Tracking;
use super::{Kind, ObjectId};

/// An object's labels, in less memory than a map takes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Labels(Box<[(Substr, Substr)]>);

impl Labels {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }
}

impl<T: Into<Substr>> FromIterator<(T, T)> for Labels {
    fn from_iter<I: IntoIterator<Item = (T, T)>>(labels: I) -> Self {
        Self(labels.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
    }
}

/// An entry of `metadata.ownerReferences`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OwnerRef {
    pub api_version: Substr,
    pub kind: Substr,
    pub name: Substr,
    pub uid: Substr,
    pub controller: Option<bool>,
}

/// The metadata that the host acts on. Each [`Substr`] points into the object's text and keeps all of
/// that alive, so copy the characters of one that is to outlast the object.
#[derive(Clone, Debug)]
pub struct Meta {
    pub uid: Substr,
    pub resource_version: Substr,
    pub labels: Labels,
    pub finalizers: Box<[String]>,
    pub owners: Box<[OwnerRef]>,
    pub deleting: bool,
    pub tracking: Tracking,
    /// Changes when anything but the status and the server's own bookkeeping does.
    pub spec_hash: u64,
}

/// One version of a live object. Any object that the API server stores can be held, however deeply
/// it nests, because only its metadata is parsed.
#[derive(Clone)]
pub struct Object {
    pub id: ObjectId,
    pub meta: Meta,
    pub(super) json: ArcStr,
    pub(super) managed_fields: ManagedFields,
    /// Identifies an apply that this version is known not to need. Finding that out takes longer than
    /// the rest of a pass.
    pub satisfies: OnceLock<u64>,
}

/// Why a stored object cannot be parsed in full.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnreadableObject {
    #[error("{0} nests more than 128 levels deep; flatten it")]
    TooDeep(ObjectId),
    #[error("{0} cannot be read: {1}")]
    Malformed(ObjectId, String),
}

impl Object {
    /// Reads an object of this kind.
    pub fn parse(kind: &Arc<Kind>, json: &str) -> serde_json::Result<Arc<Self>> {
        serde_json::from_str::<Outline>(json)?.into_object(kind)
    }

    pub fn from_value(kind: &Arc<Kind>, value: &Value) -> serde_json::Result<Arc<Self>> {
        Self::parse(kind, &value.to_string())
    }

    /// The Scale of an object. It has that object's id, since that is where it is read and written.
    pub fn scale_of(id: &ObjectId, json: &str) -> serde_json::Result<Arc<Self>> {
        let mut scale = Self::parse(&Kind::namespaced("autoscaling/v1", "Scale", "scales"), json)?;
        Arc::make_mut(&mut scale).id = id.clone();
        Ok(scale)
    }

    /// An object that stands for the API server's version, so that it is recorded as any read is.
    pub fn server_version(git_version: &str) -> Arc<Self> {
        let info =
            serde_json::json!({ "metadata": { "name": "version" }, "gitVersion": git_version });
        Self::from_value(&Kind::cluster("meta.k8s.io/v1", "Info", "infos"), &info)
            .expect("it has the metadata of an object")
    }

    /// The object as a guest sees it, without `managedFields`.
    pub fn json(&self) -> &str {
        &self.json
    }

    /// The object without `managedFields`. Fails if it nests more than 128 deep.
    pub fn to_value(&self) -> Result<Value, UnreadableObject> {
        serde_json::from_str(&self.json).map_err(|error| self.unreadable(&error))
    }

    /// One top-level field, or null.
    pub fn field(&self, key: &str) -> Result<Value, UnreadableObject> {
        let parse =
            |top: Fields| serde_json::from_str(top.get(key).map_or("null", |raw| raw.get()));
        serde_json::from_str(&self.json).and_then(parse).map_err(|error| self.unreadable(&error))
    }

    fn unreadable(&self, error: &serde_json::Error) -> UnreadableObject {
        // serde_json has no error code for its depth limit.
        match error.to_string().starts_with("recursion limit") {
            true => UnreadableObject::TooDeep(self.id.clone()),
            false => UnreadableObject::Malformed(self.id.clone(), error.to_string()),
        }
    }

    pub fn managed_fields(&self) -> Vec<Value> {
        self.managed_fields.entries()
    }

    /// Whether this field manager has written the object.
    pub fn has_manager(&self, name: &str) -> bool {
        self.managed_fields.has_manager(name)
    }

    /// The same object with only its metadata, as a metadata watch gives it.
    pub fn metadata_only(&self) -> Arc<Self> {
        let top: Fields = serde_json::from_str(&self.json).expect("it has been read before");
        let json = format!(r#"{{"metadata":{}}}"#, top["metadata"]);
        // It is read anew, since a copy of `meta` would keep the content in memory.
        let mut object = Self::parse(&self.id.kind, &json).expect("it has been read before");
        let meta = &mut Arc::make_mut(&mut object).meta;
        (meta.spec_hash, meta.tracking.proven) = (self.meta.spec_hash, self.meta.tracking.proven);
        object
    }

    /// The resource version as a number, which orders versions of objects of one kind.
    pub fn version(&self) -> Option<u64> {
        self.meta.resource_version.parse().ok()
    }

    pub fn is_owned_by(&self, uid: &str) -> bool {
        self.meta.owners.iter().any(|owner| *owner.uid == *uid)
    }

    pub fn has_finalizer(&self, name: &str) -> bool {
        self.meta.finalizers.iter().any(|finalizer| finalizer == name)
    }

    /// Whether it has no status, or one that was written for an earlier generation.
    pub fn is_status_behind(&self) -> bool {
        #[derive(Deserialize)]
        struct Top {
            metadata: Generations,
            status: Option<Generations>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Generations {
            generation: Option<i64>,
            observed_generation: Option<i64>,
            conditions: Option<Vec<Generations>>,
        }
        serde_json::from_str(&self.json).is_ok_and(|Top { metadata, status }| {
            let Some(status) = status else { return true };
            let parts = status.conditions.iter().flatten().chain([&status]);
            let observed = parts.filter_map(|part| part.observed_generation).max();
            observed.is_some() && observed < metadata.generation
        })
    }

    /// Whether the `Ready` condition or, if there is none, the `Available` one is true.
    pub fn is_ready(&self) -> bool {
        let status = self.field("status").unwrap_or_default();
        let conditions = super::json::items(&status["conditions"]);
        let find = |type_| conditions.iter().find(|condition| condition["type"] == type_);
        find("Ready").or(find("Available")).is_some_and(|condition| condition["status"] == "True")
    }
}

/// Names the object and leaves out its content, which may be secret.
impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.id, self.meta.resource_version)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_status_is_behind_if_it_is_missing_or_says_so() {
        let at = |generation| json!({ "observedGeneration": generation });
        for (status, is_behind) in [
            (json!(null), true),
            (at(1), true),
            (json!({ "conditions": [at(1)] }), true),
            (at(2), false),
            (json!({ "conditions": [at(1), at(2)] }), false),
            (json!({ "phase": "Running" }), false),
            (json!({ "observedGeneration": "1", "conditions": 3 }), false),
        ] {
            let value = json!({ "metadata": { "name": "a", "generation": 2 }, "status": status });
            let object = Object::from_value(&Kind::cluster("v1", "Thing", "things"), &value);
            assert_eq!(object.unwrap().is_status_behind(), is_behind, "{status}");
        }
    }
}
