//! Sends a decision's steps in order, each against the version of the object that the pass saw.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use serde_json::Value;

use super::decide::NAMESPACE_TERMINATING;
use super::replacement::Replacements;
use super::{Decision, Memory, PassResult, StaleReason};
use crate::model::{ApiError, Context, Deletion, Failure, Hook, Object, ObjectId, Write, Writer};
use crate::planner::{self, Operation, Step, prepare};

/// How many guarded steps one confirmation of the parent covers.
const STEPS_PER_CONFIRMATION: u32 = 20;

#[derive(Default)]
pub(super) struct Executed {
    /// The steps that changed something. The final status counts as a checkpoint.
    pub(super) written: Vec<Step>,
    pub(super) failures: Vec<Failure>,
    /// One of the failures came from stale reads, so the pass should run again on fresh ones.
    pub(super) stale: bool,
    /// Every step but the final status and the release succeeded.
    pub(super) complete: bool,
    pub(super) parent_spec_hash: u64,
}

struct Executor<'a> {
    context: &'a Context,
    writer: &'a dyn Writer,
    decision: &'a Decision,
    memory: &'a mut Memory,
    /// The objects that this pass has written. `None` is one that is gone.
    latest: HashMap<ObjectId, Option<Arc<Object>>>,
    no_op_writes: HashMap<ObjectId, Vec<u64>>,
    confirmed_for: u32,
    /// The number of requests that changed something.
    changes: usize,
    /// A child of the plan has yet to be created, and may be what replaces a later deletion's target.
    awaits_child: bool,
    replacements: Replacements,
    result: Executed,
}

/// Carries out a decision. On the `last` attempt, the status is written even after a conflict.
pub(super) fn execute(
    context: &Context,
    writer: &dyn Writer,
    decision: &Decision,
    memory: &mut Memory,
    last: bool,
) -> Executed {
    let parent = &decision.inputs.parent;
    let no_op_writes = std::mem::take(&mut memory.no_op_writes);
    let (latest, result) = (HashMap::new(), Executed::default());
    let (confirmed_for, changes) = (0, 0);
    let mut executor = Executor {
        context,
        writer,
        decision,
        memory,
        latest,
        no_op_writes,
        confirmed_for,
        changes,
        awaits_child: false,
        replacements: Replacements::of(&decision.checked),
        result,
    };

    let is_release = |step: &&Step| {
        decision.hook == Hook::Finalize && matches!(step.operation, Operation::Finalizer { .. })
    };
    let mut deletion_held = false;
    for step in decision.steps.iter().filter(|step| !is_release(step)) {
        let awaited_before = executor.awaits_child;
        if awaited_before && matches!(step.operation, Operation::Delete { .. }) {
            deletion_held = true;
            break;
        }
        let failed = !executor.attempt(step, |executor| executor.perform(step));
        executor.awaits_child &= !step.independent || awaited_before;
        // The rest of a plan for an outdated parent is outdated too.
        if failed && (!step.independent || executor.memory.stale_keys.contains_key(&parent.id)) {
            break;
        }
    }
    executor.result.complete = executor.result.failures.is_empty() && !deletion_held;
    let mut statuses = decision.plan.statuses.clone();
    statuses.extend(not_ready(decision, &executor.result.failures));
    let removed = &decision.plan.removed_conditions;
    if !(statuses.is_empty() && removed.is_empty()) && (last || !executor.result.stale) {
        let (id, live) = (parent.id.clone(), Some(parent.clone()));
        let operation = Operation::Checkpoint(Value::Null);
        let step = Step { id, live, operation, independent: false, confirm: false };
        executor.attempt(&step, |executor| executor.status(&statuses, removed));
    }
    if let Some(release) = decision.steps.iter().find(is_release)
        && executor.result.complete
        && executor.result.failures.is_empty()
    {
        executor.attempt(release, |executor| executor.perform(release));
    }
    executor.result.parent_spec_hash = executor.parent().map_or(0, |parent| parent.meta.spec_hash);
    executor.result
}

/// The status that keeps a parent with a failed write from being Ready.
fn not_ready(decision: &Decision, failures: &[Failure]) -> Option<Value> {
    // After `retry` or `invalid`, the last pass's failed writes have not been tried again.
    let retried = matches!(&decision.result, PassResult::Returned(outcome) if outcome.writes());
    let failure = failures.first().or(decision.inputs.failures.first().filter(|_| !retried))?;
    planner::status::not_ready(decision.statuses(), failure)
}

impl Executor<'_> {
    /// Runs one step and takes note of how it went.
    fn attempt(
        &mut self,
        step: &Step,
        run: impl FnOnce(&mut Self) -> Result<(), ApiError>,
    ) -> bool {
        let before = self.changes;
        let result = run(self);
        if self.changes > before {
            self.result.written.push(step.clone());
        }
        let Err(mut error) = result else { return true };
        let creates = matches!(step.operation, Operation::Create { .. });
        if creates && error.code == 409 {
            self.memory.mark_stale(step.id.clone(), StaleReason::NameTaken);
            self.result.stale = true;
        } else if step.live.is_some() && error.is_stale() {
            self.memory.mark_stale(step.id.clone(), StaleReason::UncertainWrite);
            self.result.stale = true;
        } else if error.is_uncertain() && !matches!(step.operation, Operation::Fail(..)) {
            self.memory.mark_stale(step.id.clone(), StaleReason::UncertainWrite);
        }
        if error.causes.iter().any(|cause| cause.reason == NAMESPACE_TERMINATING) {
            error.reason = NAMESPACE_TERMINATING.into();
        }
        self.result.failures.push(self.decision.failure(step, &error));
        false
    }

    fn current(&self, live: &Arc<Object>) -> Option<Arc<Object>> {
        self.latest.get(&live.id).cloned().unwrap_or_else(|| Some(live.clone()))
    }

    fn parent(&self) -> Option<Arc<Object>> {
        self.current(&self.decision.inputs.parent)
    }

    fn perform(&mut self, step: &Step) -> Result<(), ApiError> {
        if step.confirm {
            self.confirm_parent()?;
        }
        let live = step.live.as_ref().and_then(|live| self.current(live));
        match (&step.operation, live) {
            (Operation::Fail(_, error), _) => Err(error.clone()),
            (Operation::Checkpoint(status), _) => self.checkpoint(status),
            (Operation::Create { object, owner }, _) => self.create(&step.id, object, owner.as_ref()),
            // An earlier step of this pass removed the object.
            (_, None) => Ok(()),
            (Operation::Apply { object, drift }, Some(live)) => {
                self.apply_past_status(live, object, drift.is_some())
            }
            (Operation::Update { object, .. }, Some(live)) => {
                self.change(&live, Write::Update(object.clone())).map(drop)
            }
            (Operation::Patch(patch), Some(live)) => self.merge(&live, patch.clone(), false),
            (Operation::Track(patch), Some(live)) => self.merge(&live, patch.clone(), true),
            (Operation::Delete { deletion, .. }, Some(live)) => {
                if let Some(replacement) = &deletion.replacement {
                    self.replacements.check(self.writer, &live, replacement)?;
                }
                self.delete(&live, deletion)
            }
            (Operation::Recreate { object, deletion }, Some(live)) => {
                self.replacements.check(self.writer, &live, object)?;
                self.delete(&live, deletion)?;
                match self.current(&live) {
                    None => self.create(&live.id, object, None),
                    Some(_terminating) => {
                        self.awaits_child = true;
                        Ok(())
                    }
                }
            }
            (Operation::Finalizer { present }, Some(parent)) => {
                let releases = |name: &str| self.context.releases(name);
                let patch = planner::finalizer_patch(self.context, &parent, *present, releases);
                patch.map_or(Ok(()), |patch| self.merge(&parent, patch, false))
            }
        }
    }

    fn confirm_parent(&mut self) -> Result<(), ApiError> {
        if self.confirmed_for == 0 {
            let id = &self.decision.inputs.parent.id;
            let version = |parent: Option<Arc<Object>>| Some(parent?.meta.resource_version.clone());
            let now = version(self.writer.fetch(id)?);
            if now.is_none() || now != version(self.parent()) {
                self.memory.mark_stale(id.clone(), StaleReason::UncertainWrite);
                return Err(ApiError::new(409, "Conflict", "the parent changed during the pass"));
            }
            self.confirmed_for = STEPS_PER_CONFIRMATION;
        }
        self.confirmed_for -= 1;
        Ok(())
    }

    fn send(&mut self, id: &ObjectId, write: &Write) -> Result<Option<Arc<Object>>, ApiError> {
        let after = self.writer.write(id, write)?;
        self.latest.insert(id.clone(), after.clone());
        self.changes += 1;
        Ok(after)
    }

    /// Sends a write to a live object, unless the same write has been seen to change nothing.
    fn change(&mut self, live: &Arc<Object>, write: Write) -> Result<Arc<Object>, ApiError> {
        let hash = || {
            let mut hasher = DefaultHasher::new();
            (&live.meta.resource_version, format!("{write:?}")).hash(&mut hasher);
            hasher.finish()
        };
        if !self.no_op_writes.get(&live.id).is_some_and(|known| known.contains(&hash())) {
            match self.send(&live.id, &write)? {
                Some(after) if after.meta.resource_version == live.meta.resource_version => {
                    self.changes -= 1;
                }
                after => return Ok(after.unwrap_or_else(|| live.clone())),
            }
        }
        self.memory.no_op_writes.entry(live.id.clone()).or_default().push(hash());
        Ok(live.clone())
    }

    fn create(
        &mut self,
        id: &ObjectId,
        object: &Arc<Value>,
        owner: Option<&ObjectId>,
    ) -> Result<(), ApiError> {
        let mut object = object.clone();
        if let Some(owner) = owner {
            // An owner that failed has its own failure, and one that is going starts another pass.
            let created = self.latest.get(owner).cloned().flatten();
            let Some(owner) = created.filter(|owner| !owner.meta.deleting) else {
                self.awaits_child = true;
                return Ok(());
            };
            Arc::make_mut(&mut object)["metadata"]["ownerReferences"][0]["uid"] =
                (*owner.meta.uid).into();
        }
        self.send(id, &Write::Create(object)).map(drop)
    }

    fn prepare(
        &mut self,
        live: Arc<Object>,
        operations: Vec<Value>,
    ) -> Result<Arc<Object>, ApiError> {
        if operations.is_empty() {
            return Ok(live);
        }
        let resource_version = live.meta.resource_version.to_string();
        self.change(&live, Write::Prepare { resource_version, operations })
    }

    /// A workload's status changes all the time, and that alone is no reason to start over.
    fn apply_past_status(
        &mut self,
        mut live: Arc<Object>,
        object: &Value,
        drifted: bool,
    ) -> Result<(), ApiError> {
        for _ in 0..3 {
            match self.apply(live.clone(), object, drifted) {
                Err(conflict) if conflict.code == 409 => {
                    let known = self.current(&live).map(|live| live.meta.spec_hash);
                    let now = self.writer.fetch(&live.id)?;
                    live = now.filter(|now| Some(now.meta.spec_hash) == known).ok_or(conflict)?;
                }
                result => return result,
            }
        }
        self.apply(live, object, drifted)
    }

    /// Without the version, a late apply could give a child back to a parent that has just orphaned it.
    /// Without the UID, it would bring a deleted one back.
    fn apply_once(&mut self, live: &Arc<Object>, body: &Value) -> Result<Arc<Object>, ApiError> {
        let mut body = body.clone();
        body["metadata"]["uid"] = (*live.meta.uid).into();
        body["metadata"]["resourceVersion"] = (*live.meta.resource_version).into();
        self.change(live, Write::Apply(body))
    }

    fn apply(&mut self, live: Arc<Object>, body: &Value, drifted: bool) -> Result<(), ApiError> {
        let operations = prepare::before(self.context, &live, body, drifted);
        let live = self.prepare(live, operations)?;
        let error = match self.apply_once(&live, body) {
            Ok(stored) if prepare::stored_null(&stored, body) => {
                return self.apply_once(&stored, body).map(drop);
            }
            Ok(_) => return Ok(()),
            Err(error) if error.code == 422 && !error.is_stale() => error,
            Err(error) => return Err(error),
        };
        // If the way cannot be cleared, the first refusal is the one that explains why.
        let operations = prepare::unblock(&live, body, &error);
        let cleared = if !operations.is_empty() {
            self.prepare(live, operations)
        } else if let Some(mut smaller) = prepare::without_emptied_maps(&live, body)
            && crate::quirks::rejects_null(&error)
        {
            smaller["metadata"]["annotations"][crate::model::tracking::HASH] = "v1:partial".into();
            self.apply_once(&live, &smaller)
        } else {
            return Err(error);
        };
        let live = cleared.map_err(|second| if second.code == 422 { error } else { second })?;
        self.apply_once(&live, body).map(drop)
    }

    fn merge(
        &mut self,
        live: &Arc<Object>,
        mut patch: Value,
        tracking: bool,
    ) -> Result<(), ApiError> {
        patch["metadata"]["resourceVersion"] = (*live.meta.resource_version).into();
        self.change(live, Write::Merge { patch, tracking }).map(drop)
    }

    fn delete(&mut self, live: &Object, deletion: &Deletion) -> Result<(), ApiError> {
        let write = Write::Delete {
            uid: live.meta.uid.to_string(),
            resource_version: live.meta.resource_version.to_string(),
            orphan: deletion.orphan,
            evict: deletion.evict,
        };
        self.send(&live.id, &write).map(drop)
    }

    /// The API server drops what the schema lacks, and says nothing.
    fn checkpoint(&mut self, status: &Value) -> Result<(), ApiError> {
        self.status(std::slice::from_ref(status), &[])?;
        let Some(Ok(stored)) = self.parent().map(|parent| parent.field("status")) else { return Ok(()) };
        let Some(path) = planner::status::first_dropped(status, &stored) else { return Ok(()) };
        let why = format!("the API server drops status{path}; add it to the CRD's schema");
        Err(ApiError::new(422, "Invalid", why))
    }

    fn status(&mut self, parts: &[Value], removed: &[String]) -> Result<(), ApiError> {
        let Some(parent) = self.parent() else { return Ok(()) };
        let stored = parent.field("status")?;
        let now = self.decision.inputs.now_unix_ms;
        let Some(status) = planner::status::merge(&stored, parts, removed, now) else {
            return Ok(());
        };
        let resource_version = parent.meta.resource_version.to_string();
        self.change(&parent, Write::Status { resource_version, status }).map(drop)
    }
}
