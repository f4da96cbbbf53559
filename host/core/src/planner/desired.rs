//! One child as the module wants it, and as the host writes it.

use std::cell::LazyCell;
use std::collections::HashMap;

use anyhow::{Result, anyhow, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};

use super::Snapshot;
use crate::model::tracking::{self, Lifetime};
use crate::model::{Child, Entry, ObjectId, Owner, Target, json as values};

/// The API server's own limit on a request body. etcd's default is half that.
const MAX_OBJECT_BYTES: usize = 3 << 20;
/// `managedFields` nests a few levels deeper than the object, and must stay within the parser's 128.
const MAX_DEPTH: usize = 100;

/// Metadata that only the server sets. A module that copies a live object may leave it in.
const SERVER_METADATA: [&str; 8] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
    "selfLink",
];

#[derive(Clone, Debug)]
pub struct Desired {
    pub id: ObjectId,
    /// The module's object without nulls and status, and without the host's tracking.
    pub object: Value,
    pub create_only: bool,
    pub independent: bool,
    pub lifetime: Lifetime,
    /// The module itself asked for the child to outlive the parent.
    pub(super) retain: bool,
    /// The owner, and whether it is the controller.
    pub owner: Option<(ObjectId, bool)>,
    non_blocking: bool,
    hash: String,
}

/// The Namespaces that a plan applies, each with whether it will outlive the parent.
pub(super) fn planned_namespaces(snapshot: &Snapshot, entries: &[Entry]) -> HashMap<String, bool> {
    let namespaces = entries.iter().filter_map(|entry| match entry {
        Entry::Apply(child)
            if child.object["apiVersion"] == "v1" && child.object["kind"] == "Namespace" =>
        {
            let owned = match child.owner {
                Some(Owner::None) => false,
                Some(_) if snapshot.parent.id.kind.cluster_scoped => true,
                _ => child.owned_by.is_some(),
            };
            let name = values::text(&child.object["metadata"]["name"]);
            Some((name.to_owned(), child.retain || !owned))
        }
        _ => None,
    });
    namespaces.filter(|(name, _)| **name != *snapshot.parent.id.key.namespace).collect()
}

impl Desired {
    pub(super) fn new(
        snapshot: &Snapshot,
        child: Child,
        sibling: Option<&ObjectId>,
        namespaces: &HashMap<String, bool>,
    ) -> Result<Self> {
        let mut object = child.object;
        if !object["metadata"].is_object() {
            bail!("a child must be a JSON object with apiVersion, kind and metadata");
        }
        let target = Target {
            api_version: values::text(&object["apiVersion"]).into(),
            kind: values::text(&object["kind"]).into(),
            namespace: object["metadata"]["namespace"].as_str().map(String::from),
            name: values::text(&object["metadata"]["name"]).into(),
        };
        let id = super::check::child_id(snapshot, &target)?;
        normalise(snapshot, &id, &mut object).map_err(|why| anyhow!("{id} {why}"))?;

        let owner = sibling.unwrap_or(&snapshot.parent.id);
        let legal = owner.kind.cluster_scoped || owner.key.namespace == id.key.namespace;
        let protected = id.kind.is_protected();
        // The workloads in a kept Namespace go on running, so its quota and policies must stay too.
        let in_kept_namespace = (namespaces.get(&*id.key.namespace).copied())
            .unwrap_or_else(|| snapshot.kept_namespace_of(&id).is_some());
        let unowned = (protected || in_kept_namespace) && sibling.is_none();
        let default = if unowned { Owner::None } else { Owner::Controller };
        let (lifetime, owner) = match child.owner.unwrap_or(default) {
            _ if child.retain => (Lifetime::Retain, None),
            how if how != Owner::None && legal => {
                let reference = (owner.clone(), how == Owner::Controller);
                match sibling {
                    Some(_) => (Lifetime::Sibling, Some(reference)),
                    // Tied to the parent again, an orphaned child would be collected with it.
                    None => (Lifetime::Owned, Some(reference).filter(|_| !snapshot.orphaning)),
                }
            }
            _ if protected => (Lifetime::Retain, None),
            _ => (Lifetime::Finalizer, None),
        };
        // A create-only child is never compared, and a hash of a generated secret has no use.
        let hash = match child.create_only {
            true => "v1:create-only".into(),
            false => {
                let owner = owner.as_ref().map(|(id, controller)| (id.to_string(), controller));
                let ownership = json!([lifetime.annotation(), owner, child.non_blocking]);
                let text = values::encode(&object) + &values::encode(&ownership);
                format!("v1:{}", &values::sha256(text.as_bytes())[..32])
            }
        };
        let Child { create_only, independent, non_blocking, retain, .. } = child;
        Ok(Self {
            id,
            object,
            create_only,
            independent,
            lifetime,
            retain,
            owner,
            non_blocking,
            hash,
        })
    }

    /// The value of the hash annotation.
    pub fn hash(&self) -> &str {
        &self.hash
    }

    /// The owner reference, given the owner's UID.
    pub(super) fn owner_reference(&self, snapshot: &Snapshot, uid: &str) -> Option<Value> {
        let (owner @ ObjectId { kind, key }, controller) = self.owner.as_ref()?;
        let mut reference = json!({
            "apiVersion": kind.api_version, "kind": kind.kind, "name": *key.name, "uid": uid,
        });
        if *controller {
            reference["controller"] = true.into();
            // This is what makes a foreground deletion of the parent wait for the child.
            if *owner == snapshot.parent.id && !self.non_blocking {
                reference["blockOwnerDeletion"] = true.into();
            }
        }
        Some(reference)
    }

    /// The body of the apply: the module's object with the host's tracking added.
    pub(super) fn body(&self, snapshot: &Snapshot, owner_uid: &str) -> Value {
        let mut ownership = ownership_metadata(snapshot, &self.id, self.lifetime);
        ownership["annotations"][tracking::HASH] = self.hash.as_str().into();
        ownership["ownerReferences"] =
            self.owner_reference(snapshot, owner_uid).map(|reference| vec![reference]).into();
        values::drop_nulls(&mut ownership);
        let mut body = self.object.clone();
        for (key, ours) in ownership.as_object_mut().into_iter().flatten() {
            match (&mut body["metadata"][key], ours.take()) {
                (Value::Object(theirs), Value::Object(mut ours)) => theirs.append(&mut ours),
                (absent, ours) => *absent = ours,
            }
        }
        body
    }
}

/// A merge patch of metadata that marks an object as a planned child.
pub(super) fn ownership_metadata(
    snapshot: &Snapshot,
    child: &ObjectId,
    lifetime: Lifetime,
) -> Value {
    json!({
        "labels": {
            tracking::MODULE: snapshot.context.module,
            tracking::PARENT_UID: *snapshot.parent.meta.uid,
        },
        "annotations": {
            tracking::PARENT: snapshot.parent.id.key.to_string(),
            tracking::CHILD: child.key.to_string(),
            tracking::LIFETIME: lifetime.annotation(),
            tracking::ADOPTED: null,
        },
    })
}

fn normalise(snapshot: &Snapshot, id: &ObjectId, object: &mut Value) -> Result<()> {
    check_size(object)?;
    values::drop_nulls(object);
    let Some(fields) = object.as_object_mut() else { bail!("is not an object") };
    fields.remove("status");
    if id.kind.is_secret() {
        fold_string_data(fields)?;
    }
    let Some(Value::Object(metadata)) = fields.get_mut("metadata") else {
        bail!("has no metadata");
    };
    metadata.retain(|key, _| !SERVER_METADATA.contains(&key.as_str()));
    match id.key.namespace() {
        Some(namespace) => metadata.insert("namespace".into(), namespace.into()),
        None => metadata.remove("namespace"),
    };
    let owners = metadata.remove("ownerReferences").unwrap_or_default();
    if values::items(&owners).iter().any(|owner| owner["uid"] != *snapshot.parent.meta.uid) {
        bail!("sets an owner reference; choose the owner with `owner` or `owned-by`");
    }
    strip_tracking(snapshot, id, metadata)
}

/// A copy of a live child carries its own tracking, which is harmless. Any other is a forgery.
fn strip_tracking(
    snapshot: &Snapshot,
    id: &ObjectId,
    metadata: &mut Map<String, Value>,
) -> Result<()> {
    let ours = LazyCell::new(|| ownership_metadata(snapshot, id, Lifetime::Owned));
    for (map, keys) in [("labels", &tracking::LABELS[..]), ("annotations", &tracking::ANNOTATIONS)]
    {
        let Some(value) = metadata.get_mut(map) else { continue };
        let Some(entries) = value.as_object_mut() else {
            bail!("has no map of {map}");
        };
        for key in keys {
            let Some(theirs) = entries.remove(*key) else { continue };
            let ours = &ours[map][key];
            if ours.is_string() && *key != tracking::CHILD && theirs != *ours {
                bail!("sets {key}, which is the host's; leave it out");
            }
        }
        if entries.is_empty() {
            metadata.remove(map);
        }
    }
    Ok(())
}

/// A key that is dropped from `stringData` would stay in `data`, so only `data` is ever sent.
fn fold_string_data(secret: &mut Map<String, Value>) -> Result<()> {
    let malformed = || anyhow!("has a stringData or data that is not a map of text");
    let Some(plain) = secret.remove("stringData") else { return Ok(()) };
    let data = secret.entry("data").or_insert(json!({})).as_object_mut().ok_or_else(malformed)?;
    for (key, value) in plain.as_object().ok_or_else(malformed)? {
        let encoded = BASE64_STANDARD.encode(value.as_str().ok_or_else(malformed)?);
        data.insert(key.clone(), encoded.into());
    }
    Ok(())
}

/// Refuses what the API server would, or what the host could not read back.
pub(super) fn check_size(value: &Value) -> Result<()> {
    /// The depth, and a lower bound on the bytes.
    fn measure(value: &Value) -> (usize, usize) {
        let add = |(depth, bytes): (usize, usize), (key, value): (usize, &Value)| {
            let inner = measure(value);
            (depth.max(inner.0 + 1), bytes + key + inner.1 + 1)
        };
        match value {
            Value::Object(map) => map.iter().map(|(k, v)| (k.len() + 3, v)).fold((1, 1), add),
            Value::Array(items) => items.iter().map(|item| (0, item)).fold((1, 1), add),
            Value::String(text) => (0, text.len() + 2),
            _ => (0, 1),
        }
    }
    match measure(value) {
        (depth, _) if depth > MAX_DEPTH => bail!("nests more than {MAX_DEPTH} levels deep"),
        (_, bytes) if bytes > MAX_OBJECT_BYTES => bail!("is larger than the limit of 3 MiB"),
        _ => Ok(()),
    }
}
