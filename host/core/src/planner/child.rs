//! The steps that bring one child to its desired state.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use serde_json::{Value, json};

use super::{Desired, Drift, Operation, Snapshot, Step, desired, drift};
use crate::model::tracking::Lifetime;
use crate::model::{ApiError, Event, Object, ObjectId, ReadError, Verdict};
use crate::model::{json as values, tracking};

/// Plans the children of one pass, in order.
pub(super) struct Children<'a> {
    snapshot: &'a Snapshot<'a>,
    /// Children that an earlier step creates, so that their UIDs are not known yet.
    creating: HashSet<ObjectId>,
    /// The UIDs of the parent and its children: the owners that are ours to choose.
    family: HashSet<&'a str>,
    pub(super) steps: Vec<Step>,
    pub(super) holds: Vec<Event>,
    /// Applied children that this pass cannot bring into being, because they or their owner are
    /// being deleted. Nothing waits for an independent one.
    pub(super) awaited: Vec<&'a Desired>,
}

impl<'a> Children<'a> {
    pub(super) fn new(snapshot: &'a Snapshot) -> Self {
        let family =
            snapshot.children.values().chain([snapshot.parent]).map(|member| &*member.meta.uid);
        let family = family.collect();
        let (steps, holds, awaited) = (vec![], vec![], vec![]);
        Self { snapshot, creating: HashSet::new(), family, steps, holds, awaited }
    }

    pub(super) fn plan(&mut self, desired: &'a Desired, verdict: &Verdict) -> Result<()> {
        let snapshot = self.snapshot;
        let live = snapshot.children.get(&desired.id);
        let operations =
            match (snapshot.unknown.iter().find(|unknown| unknown.0 == desired.id.kind), live) {
                (Some((_, ReadError::NotInstalled)), _) => vec![],
                (Some((_, why)), _) => {
                    vec![Operation::Fail(
                        "create",
                        ApiError::new(0, "Unavailable", why.to_string()),
                    )]
                }
                (None, None) => {
                    let create = self.create(desired);
                    self.awaited
                        .extend((create.is_none() && !desired.independent).then_some(desired));
                    create.into_iter().collect()
                }
                // It comes back once it is gone, which the watch will tell.
                (None, Some(live)) if live.meta.deleting => {
                    self.awaited.extend((!desired.independent).then_some(desired));
                    vec![]
                }
                (None, Some(live)) => self.converge(desired, verdict, live)?,
            };
        // If the parent was just deleted with its dependents orphaned, a stale pass would make it
        // the child's owner again, and the garbage collector would then delete the child.
        let changes_owner = live.is_some_and(|live| {
            self.owner_uid(desired).is_some_and(|uid| !uid.is_empty() && !live.is_owned_by(uid))
        });
        for operation in operations {
            let recreates = matches!(operation, Operation::Recreate { .. });
            if recreates || matches!(operation, Operation::Create { .. }) {
                self.creating.insert(desired.id.clone());
            }
            let (id, live, independent) = (desired.id.clone(), live.cloned(), desired.independent);
            self.steps.push(Step {
                id,
                live,
                operation,
                independent,
                confirm: changes_owner || recreates,
            });
        }
        Ok(())
    }

    /// Empty if the child has no owner, and `None` if the owner is not there yet.
    fn owner_uid(&self, desired: &Desired) -> Option<&'a str> {
        match &desired.owner {
            None => Some(""),
            Some((owner, _)) if *owner == self.snapshot.parent.id => {
                Some(&self.snapshot.parent.meta.uid)
            }
            Some((owner, _)) if self.creating.contains(owner) => None,
            Some((owner, _)) => self
                .snapshot
                .children
                .get(owner)
                .filter(|sibling| !sibling.meta.deleting)
                .map(|sibling| &*sibling.meta.uid),
        }
    }

    fn create(&self, desired: &Desired) -> Option<Operation> {
        if let Some(why) = self.snapshot.name_conflicts.get(&desired.id) {
            return Some(Operation::Fail("create", ApiError::new(409, "NotOurs", why)));
        }
        let uid = self.owner_uid(desired);
        let owner = desired.owner.clone().map(|(owner, _)| owner).filter(|_| uid.is_none());
        if owner.as_ref().is_some_and(|owner| !self.creating.contains(owner)) {
            return None;
        }
        Some(Operation::Create { object: self.body(desired, None, uid.unwrap_or_default()), owner })
    }

    /// The canary revision that a child should name. One that was there before the rollout names none.
    fn canary_revision(&self, live: Option<&Object>) -> Option<String> {
        let context = self.snapshot.context;
        let revision = live
            .map_or(Some(&*context.revision), |live| live.meta.tracking.canary_revision.as_deref());
        revision.filter(|_| context.canary).map(String::from)
    }

    fn body(&self, desired: &Desired, live: Option<&Object>, owner: &str) -> Arc<Value> {
        let mut body = desired.body(self.snapshot, owner);
        if let Some(revision) = self.canary_revision(live) {
            body["metadata"]["annotations"][tracking::TRIAL] = revision.into();
        }
        body.into()
    }

    fn converge(
        &mut self,
        desired: &Desired,
        verdict: &Verdict,
        live: &Arc<Object>,
    ) -> Result<Vec<Operation>> {
        // The pass that follows the owner's creation sets the child's owner reference.
        let Some(owner_uid) = self.owner_uid(desired) else { return Ok(vec![]) };
        let id = &desired.id;
        Ok(match verdict {
            Verdict::Host if !desired.create_only => self.apply(desired, live, owner_uid)?,
            Verdict::Host | Verdict::Unchanged => self.track(desired, live, owner_uid)?,
            Verdict::Hold(why) => {
                self.holds.push(Event::warning("Held", format!("{id} is left as it is: {why}")));
                let retains = desired.lifetime == Lifetime::Retain;
                if retains { self.drop_unwanted_owners(desired, live, owner_uid)? } else { vec![] }
            }
            Verdict::Update(object) => self.update(desired, live, owner_uid, object)?,
            Verdict::Recreate(_) if id.kind.is_protected() => {
                bail!("diff asks to recreate {id}, which could destroy data");
            }
            Verdict::Recreate(deletion) if deletion.evict => {
                bail!("diff asks to evict {id}; evict it with `delete` instead");
            }
            Verdict::Recreate(deletion) => {
                let object = self.body(desired, Some(live), owner_uid);
                vec![Operation::Recreate { object, deletion: deletion.clone() }]
            }
        })
    }

    /// Removes what would delete the child against the plan, whatever becomes of its content. An
    /// apply may be refused, and cannot remove a reference that another manager wrote.
    fn drop_unwanted_owners(
        &self,
        desired: &Desired,
        live: &Object,
        owner: &str,
    ) -> Result<Vec<Operation>> {
        let unwanted = |uid: &str| uid != owner && self.family.contains(uid);
        let newly_retained = desired.lifetime == Lifetime::Retain
            && live.meta.tracking.lifetime != Lifetime::Retain
            && !live.id.kind.is_protected();
        if !newly_retained && !live.meta.owners.iter().any(|reference| unwanted(&reference.uid)) {
            return Ok(vec![]);
        }
        Ok(vec![Operation::Track(json!({ "metadata": {
            "ownerReferences": self.owners(desired, &live.field("metadata")?, owner),
            "annotations": { tracking::LIFETIME: desired.lifetime.annotation() },
        } }))])
    }

    fn apply(&self, desired: &Desired, live: &Object, owner: &str) -> Result<Vec<Operation>> {
        let mut operations = self.drop_unwanted_owners(desired, live, owner)?;
        if live.meta.tracking.canary_revision.is_some() && !self.snapshot.context.canary {
            let annotations = json!({ tracking::TRIAL: null });
            operations
                .push(Operation::Track(json!({ "metadata": { "annotations": annotations } })));
        }
        let (tracking, body) = (&live.meta.tracking, || self.body(desired, Some(live), owner));
        if tracking.hash.as_deref() != Some(desired.hash()) || tracking.adopted_from.is_some() {
            operations.push(Operation::Apply { object: body(), drift: None });
            return Ok(operations);
        }
        // The hash annotation stands for the rest of the body.
        let mut apply = DefaultHasher::new();
        (&self.snapshot.context.module, owner, self.canary_revision(Some(live))).hash(&mut apply);
        if live.satisfies.get() != Some(&apply.finish()) {
            let object = body();
            match drift::find(&object, live, &self.snapshot.context.manager())? {
                Some(drift) => operations.push(Operation::Apply { object, drift: Some(drift) }),
                None => _ = live.satisfies.set(apply.finish()),
            }
        }
        Ok(operations)
    }

    /// The live owner references, with those that are ours to choose replaced by the wanted one.
    fn owners(&self, desired: &Desired, metadata: &Value, owner: &str) -> Value {
        let uid = |reference: &Value| values::text(&reference["uid"]).to_owned();
        let mut owners = values::items(&metadata["ownerReferences"]).to_vec();
        owners.retain(|reference| {
            uid(reference) == owner || !self.family.contains(uid(reference).as_str())
        });
        if !owners.iter().any(|reference| uid(reference) == owner)
            && let Some(wanted) = desired.owner_reference(self.snapshot, owner)
        {
            // What is left under the owner's name is a reference to its predecessor.
            let text = |value: &Value, key: &str| value[key].as_str().map(str::to_lowercase);
            owners.retain(|reference| {
                ["kind", "name"].iter().any(|key| text(reference, key) != text(&wanted, key))
            });
            owners.push(wanted);
        }
        if owners.is_empty() { Value::Null } else { owners.into() }
    }

    fn ownership(&self, desired: &Desired, metadata: &Value, owner: &str) -> Value {
        let mut ownership =
            desired::ownership_metadata(self.snapshot, &desired.id, desired.lifetime);
        ownership["ownerReferences"] = self.owners(desired, metadata, owner);
        let revision = &metadata["annotations"][tracking::TRIAL];
        ownership["annotations"][tracking::TRIAL] =
            if self.snapshot.context.canary { revision.clone() } else { Value::Null };
        ownership
    }

    /// Corrects only the ownership metadata on a child whose content is to stay.
    fn track(&self, desired: &Desired, live: &Object, owner: &str) -> Result<Vec<Operation>> {
        let metadata = live.field("metadata")?;
        let ownership = self.ownership(desired, &metadata, owner);
        let mut updated = metadata.clone();
        json_patch::merge(&mut updated, &ownership);
        Ok(if updated == metadata {
            vec![]
        } else {
            vec![Operation::Track(json!({ "metadata": ownership }))]
        })
    }

    fn update(
        &self,
        desired: &Desired,
        live: &Object,
        owner: &str,
        object: &Value,
    ) -> Result<Vec<Operation>> {
        let (id, before, mut object) = (&desired.id, live.to_value()?, object.clone());
        desired::check_size(&object).map_err(|why| anyhow!("the update of {id} {why}"))?;
        let fixed = ["/apiVersion", "/kind", "/metadata/name", "/metadata/namespace"];
        if let Some(path) = fixed.iter().find(|path| object.pointer(path) != before.pointer(path)) {
            bail!("the update of {id} changes {path}; edit a copy of `live`");
        }
        let metadata = &before["metadata"];
        let mut ownership = self.ownership(desired, metadata, owner);
        for key in ["uid", "resourceVersion", "managedFields"] {
            ownership[key] = metadata[key].clone();
        }
        json_patch::merge(&mut object["metadata"], &ownership);
        let Some(field) = values::first_difference(&object, &before) else { return Ok(vec![]) };
        let manager = drift::last_writer(live, &self.snapshot.context.manager());
        Ok(vec![Operation::Update { object, drift: Drift { field, manager } }])
    }
}
