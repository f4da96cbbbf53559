//! What a user does to the objects: add, edit and name them.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};
use serde_json::{Value, json};

use super::world::World;
use crate::files::Document;
use kubegraft_core::fake::api_server;
use kubegraft_core::fake::catalog;
use kubegraft_core::fake::schema::Conform;
use kubegraft_core::fake::store::{USER, namespace};
use kubegraft_core::model::json::items;
use kubegraft_core::model::json::text;
use kubegraft_core::model::{Kind, Object, ObjectId, Write, text as rules, tracking};

/// `KIND/NAME` or `KIND/NAMESPACE/NAME`, where `*` stands for any text.
#[derive(Clone)]
pub(super) struct Pattern {
    pub(super) kind: Arc<Kind>,
    namespace: String,
    name: String,
}

impl Pattern {
    pub(super) fn matches(&self, id: &ObjectId) -> bool {
        id.kind == self.kind
            && glob(&self.namespace, &id.key.namespace)
            && glob(&self.name, &id.key.name)
    }
}

fn glob(pattern: &str, text: &str) -> bool {
    let Some((head, pattern)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = pattern.rsplit_once('*').unwrap_or(("", pattern));
    let rest = text.strip_prefix(head).and_then(|rest| rest.strip_suffix(tail));
    middle.split('*').fold(rest, |rest, part| Some(rest?.split_once(part)?.1)).is_some()
}

/// An object's name as a scenario writes it.
pub(super) fn spell(id: &ObjectId) -> String {
    match id.key.namespace() {
        None | Some("default") => format!("{}/{}", id.kind.kind, id.key.name),
        Some(_) => format!("{}/{}", id.kind.kind, id.key),
    }
}

impl World {
    pub(super) fn pattern(&self, text: &str) -> Result<Pattern> {
        let (kind, namespace, name) = match text.split('/').collect::<Vec<_>>()[..] {
            [kind, name] if !name.is_empty() => (kind, "*", name),
            [kind, namespace, name] if !name.is_empty() => (kind, namespace, name),
            _ => bail!("{text:?} names no object; write KIND/NAME or KIND/NAMESPACE/NAME"),
        };
        let kind = self.store.state.lock().catalog.named(kind)?;
        Ok(Pattern { kind, namespace: namespace.into(), name: name.into() })
    }

    pub(super) fn matching(&self, pattern: &Pattern) -> Vec<Arc<Object>> {
        self.store
            .list(&pattern.kind)
            .into_iter()
            .filter(|object| pattern.matches(&object.id))
            .collect()
    }

    /// The objects that a pattern names, of which there must be one.
    pub(super) fn find(&self, text: &str) -> Result<Vec<Arc<Object>>> {
        let pattern = self.pattern(text)?;
        let found = self.matching(&pattern);
        let others = || {
            self.store
                .list(&pattern.kind)
                .iter()
                .map(|object| spell(&object.id))
                .collect::<Vec<_>>()
        };
        ensure!(
            !found.is_empty(),
            "there is no {text}; of that kind there are [{}]",
            others().join(", ")
        );
        Ok(found)
    }

    pub(super) fn ensure_namespace(&self, name: &str) -> Result<()> {
        if self.store.get(&namespace(name)).is_some() {
            return Ok(());
        }
        let object =
            json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name } });
        self.add(vec![Document::new(&format!("namespace {name}"), object)])
    }

    /// Gives an object its namespace, and says which object it is.
    pub(super) fn identify(&self, document: &mut Document) -> Result<ObjectId> {
        let (object, at) = (&document.value, ["apiVersion".to_owned()]);
        let kind = self
            .store
            .catalog(|catalog| catalog.kind(text(&object["apiVersion"]), text(&object["kind"])));
        let kind = kind.map_err(|why| document.fault(&at, why))?;
        let namespace = match text(&object["metadata"]["namespace"]) {
            _ if kind.cluster_scoped => "",
            "" => "default",
            given => given,
        };
        let id = ObjectId::new(&kind, namespace, text(&object["metadata"]["name"]));
        if !rules::is_object_name(&id.key.name)
            || !id.key.namespace().is_none_or(rules::is_dns_label)
        {
            return Err(document.part("metadata").error(format!("{id} is not a valid name")));
        }
        let metadata = json!({ "metadata": { "namespace": id.key.namespace() } });
        json_patch::merge(&mut document.value, &metadata);
        Ok(id)
    }

    /// Takes the PolicyModule's name from children that come from a cluster, where it may have
    /// been loaded under another than its manifest's.
    pub fn take_name_from(&mut self, documents: &[Document]) {
        let (kind, objects) =
            (&self.context.manifest.parent.kind, documents.iter().map(|document| &document.value));
        let parents = objects
            .clone()
            .filter(|object| kind.is(text(&object["apiVersion"]), text(&object["kind"])));
        let uids: Vec<_> =
            parents.filter_map(|parent| parent["metadata"]["uid"].as_str()).collect();
        let labels = objects.map(|object| &object["metadata"]["labels"]);
        let labels = labels.filter(|labels| uids.contains(&text(&labels[tracking::PARENT_UID])));
        let names: Vec<_> = labels.filter_map(|labels| labels[tracking::MODULE].as_str()).collect();
        if let Some(name) = names.first().filter(|_| !names.contains(&self.context.module.as_str()))
        {
            self.context_mut().module = name.to_string();
        }
    }

    /// Stores objects from [`files`](crate::files), in any order, with their status. One that
    /// exists is applied over. A CRD defines its kind, in place of the module's own.
    pub fn add(&self, documents: Vec<Document>) -> Result<()> {
        let is_crd = |document: &Document| document.value["kind"] == "CustomResourceDefinition";
        let (crds, documents): (Vec<_>, Vec<_>) = documents.into_iter().partition(is_crd);
        crds.into_iter().for_each(|crd| self.store.catalog(|catalog| catalog.add_crd(crd.value)));
        let (mut uids, mut objects) = (BTreeMap::new(), vec![]);
        for mut document in documents {
            let id = self.identify(&mut document)?;
            let uid = match (self.store.get(&id), text(&document.value["metadata"]["uid"])) {
                (Some(live), _) => live.meta.uid.to_string(),
                (None, given) => {
                    let state = self.store.state.lock();
                    let spent = given.is_empty() || state.gone.contains(given);
                    if spent { state.uid_for(&id) } else { given.into() }
                }
            };
            document.value["metadata"]["uid"] = uid.as_str().into();
            if uids.insert(id.clone(), uid).is_some() {
                return Err(document.error(format!("{id} is given twice; remove one")));
            }
            objects.push((id, document));
        }
        objects.sort_by_key(|(id, _)| !id.kind.is("v1", "Namespace"));
        for (id, mut document) in objects {
            let catalog = self.store.state.lock().catalog.clone();
            let mut conform = Conform { strict: true, path: vec![] };
            let fits = conform.object(
                &mut document.value.clone(),
                catalog::version(catalog.crd(&id.kind), &id.kind),
            );
            fits.map_err(|why| document.fault(&conform.path, format!("{id}: {why}")))?;
            // A reference by kind and name is enough.
            let owners =
                document.value["metadata"].get_mut("ownerReferences").and_then(Value::as_array_mut);
            for owner in owners
                .into_iter()
                .flatten()
                .filter(|owner| owner.is_object() && owner["uid"].is_null())
            {
                let Ok(kind) = catalog.named(text(&owner["kind"])) else { continue };
                let home = if kind.cluster_scoped { "" } else { &id.key.namespace };
                let of = ObjectId::new(&kind, home, text(&owner["name"]));
                let known = uids
                    .get(&of)
                    .cloned()
                    .or_else(|| Some(self.store.get(&of)?.meta.uid.to_string()));
                owner["uid"] = known.unwrap_or_else(|| self.store.state.lock().uid_for(&of)).into();
                owner["apiVersion"] = kind.api_version.as_str().into();
            }
            self.put(&id, document.value.clone()).map_err(|why| document.error(why))?;
        }
        Ok(())
    }

    fn put(&self, id: &ObjectId, mut object: Value) -> Result<()> {
        id.key.namespace().map_or(Ok(()), |name| self.ensure_namespace(name))?;
        let mut take =
            |key| object["metadata"].as_object_mut().and_then(|metadata| metadata.remove(key));
        let (managed, deleted) = (take("managedFields"), take("deletionTimestamp"));
        _ = ["resourceVersion", "selfLink", "deletionGracePeriodSeconds"].map(&mut take);
        let status = object.as_object_mut().and_then(|fields| fields.remove("status"));
        // `kubectl get` hides the managers, without which a child would not count as one.
        let module =
            object["metadata"]["labels"][tracking::MODULE].as_str().unwrap_or(USER).to_owned();
        let stored = match self.store.get(id) {
            Some(_) => self.store.write(id, &Write::Apply(object), USER)?,
            None => self.store.write(id, &Write::Create(object.into()), &module)?,
        };
        if let Some((stored, value)) =
            stored.zip(managed.filter(|managed| !items(managed).is_empty()))
        {
            let operations =
                vec![json!({ "op": "add", "path": "/metadata/managedFields", "value": value })];
            let resource_version = stored.meta.resource_version.to_string();
            self.store.write(id, &Write::Prepare { resource_version, operations }, USER)?;
        }
        status
            .filter(|status| !status.is_null())
            .map_or(Ok(()), |status| self.store.set_status(id, status))?;
        Ok(deleted.map_or(Ok(()), |_| self.store.delete(id, false))?)
    }

    /// Changes an object, and its status, by a merge patch or a list of JSON patch operations.
    pub(super) fn edit(&self, live: &Object, patch: &Document) -> Result<()> {
        let (id, mut before) = (&live.id, live.to_value().map_err(|why| patch.error(why))?);
        let mut after = before.clone();
        match &patch.value {
            Value::Array(operations) => {
                api_server::patch(&mut after, operations).map_err(|why| patch.error(why))?
            }
            Value::Object(_) => json_patch::merge(&mut after, &patch.value),
            _ => {
                return Err(
                    patch.error("an edit is a map of fields, or a list of JSON patch operations")
                );
            }
        }
        let catalog = self.store.state.lock().catalog.clone();
        let mut conform = Conform { strict: true, path: vec![] };
        let fits =
            conform.object(&mut after.clone(), catalog::version(catalog.crd(&id.kind), &id.kind));
        fits.map_err(|why| patch.fault(&conform.path, format!("{id}: {why}")))?;
        let refused = |why| patch.error(anyhow!("cannot edit {id}: {why}"));
        let status = after.get("status").cloned().unwrap_or_default();
        let new_status = status != before["status"];
        if new_status {
            before["status"] = status.clone();
        }
        if after != before {
            self.store.write(id, &Write::Update(after), USER).map_err(refused)?;
        }
        if new_status {
            self.store
                .set_status(id, if status.is_null() { json!({}) } else { status })
                .map_err(refused)?;
        }
        Ok(())
    }
}
