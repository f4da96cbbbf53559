//! What a user does to the objects: add and edit them.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use kubegraft_core::fake::schema::Conform;
use kubegraft_core::fake::store::{USER, namespace};
use kubegraft_core::fake::{api_server, catalog};
use kubegraft_core::model::json::{items, text};
use kubegraft_core::model::{Object, ObjectId, Write, text as rules, tracking};
use serde_json::{Value, json};

use super::world::World;
use crate::files::Document;

impl World {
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
                    let needs_new = given.is_empty() || state.gone.contains(given);
                    if needs_new { state.uid_for(&id) } else { given.into() }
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
            self.check_schema(&id, &document.value, &document)?;
            self.complete_owner_references(&id, &mut document.value, &uids);
            self.put(&id, document.value.clone()).map_err(|why| document.error(why))?;
        }
        Ok(())
    }

    /// Refuses an object that does not fit its CRD. The error points at the field in `source`.
    fn check_schema(&self, id: &ObjectId, object: &Value, source: &Document) -> Result<()> {
        let catalog = self.store.state.lock().catalog.clone();
        let mut conform = Conform { strict: true, path: vec![] };
        let version = catalog::version(catalog.crd(&id.kind), &id.kind);
        let fits = conform.object(&mut object.clone(), version);
        fits.map_err(|why| source.fault(&conform.path, format!("{id}: {why}")))
    }

    /// Fills in the owner references that have only a kind and a name. `uids` are those of the
    /// objects that are being added together with this one.
    fn complete_owner_references(
        &self,
        id: &ObjectId,
        object: &mut Value,
        uids: &BTreeMap<ObjectId, String>,
    ) {
        let catalog = self.store.state.lock().catalog.clone();
        let owners = object["metadata"].get_mut("ownerReferences").and_then(Value::as_array_mut);
        for owner in
            owners.into_iter().flatten().filter(|owner| owner.is_object() && owner["uid"].is_null())
        {
            let Ok(kind) = catalog.named(text(&owner["kind"])) else { continue };
            let namespace = if kind.cluster_scoped { "" } else { &id.key.namespace };
            let owner_id = ObjectId::new(&kind, namespace, text(&owner["name"]));
            let stored = || Some(self.store.get(&owner_id)?.meta.uid.to_string());
            let known = uids.get(&owner_id).cloned().or_else(stored);
            owner["uid"] =
                known.unwrap_or_else(|| self.store.state.lock().uid_for(&owner_id)).into();
            owner["apiVersion"] = kind.api_version.as_str().into();
        }
    }

    /// Stores an object, and then the parts that a create ignores: its field managers, its status and
    /// its deletion.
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
        self.check_schema(id, &after, patch)?;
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
