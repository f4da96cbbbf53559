//! What the host remembers of one parent between passes. A restart loses it and costs no safety.

use std::collections::{BTreeMap, HashMap};

use super::call_memory::CallMemory;
use super::hot_loop::HotLoopDetector;
use crate::model::{Failure, LastPass, Object, ObjectId};

#[derive(Default)]
pub struct Memory {
    /// The last pass's failed writes.
    pub failures: Vec<Failure>,
    pub calls: CallMemory,
    /// The parent's spec hash when the module last called it invalid.
    pub(super) invalid: Option<u64>,
    /// The parent was seen with the `orphan` finalizer.
    pub orphaning: bool,
    /// Objects that the cache may be wrong about. The next pass asks the API server first.
    pub(super) stale_keys: BTreeMap<ObjectId, StaleReason>,
    /// Objects that hold a name that the module wants, each with why it cannot be adopted.
    pub(super) name_conflicts: BTreeMap<ObjectId, String>,
    /// Hashes of writes that changed nothing, which include the version that they were sent to. A
    /// schema or a webhook may undo a write, and sending it again would never end.
    pub(super) no_op_writes: HashMap<ObjectId, Vec<u64>>,
    pub(super) hot_loop: HotLoopDetector,
    /// The revision whose plan for the parent was last written in full.
    pub(super) planned_by: Option<String>,
    /// The type of the condition in which the module last said whether the parent is ready. Any other
    /// such condition may be another writer's.
    pub(super) readiness_type: Option<&'static str>,
}

/// Why the cache may be wrong about an object. A greater one replaces a lesser.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StaleReason {
    /// A write to it conflicted, or its result is unknown.
    UncertainWrite,
    /// It names the parent as its owner, and lacks our labels.
    AdoptionCandidate,
    /// The child with this UID left the watch. It was deleted, or only lost its label.
    LeftWatch(Box<str>),
    /// A create found the name taken.
    NameTaken,
}

impl StaleReason {
    /// For an object that is tied to a parent and lacks the module's label.
    pub fn of_unlabelled(object: &Object) -> Self {
        match object.meta.tracking.parent {
            Some(_) => Self::LeftWatch(object.meta.uid.as_str().into()),
            None => Self::AdoptionCandidate,
        }
    }
}

impl Memory {
    pub fn mark_stale(&mut self, id: ObjectId, reason: StaleReason) {
        let known = self.stale_keys.entry(id).or_insert(StaleReason::UncertainWrite);
        if reason > *known {
            *known = reason;
        }
    }

    /// Notes that a name is held by an object that cannot be adopted.
    pub fn record_name_conflict(&mut self, id: ObjectId, why: String) {
        self.name_conflicts.insert(id, why);
    }

    /// Whether this revision's handover of the parent is complete.
    pub fn has_planned(&self, revision: &str) -> bool {
        self.planned_by.as_deref() == Some(revision)
    }

    /// Takes over what another process knew of the last pass.
    pub fn restore(&mut self, last_pass: &LastPass) {
        self.failures.clone_from(&last_pass.failures);
        self.calls.action_results = last_pass.action_results();
    }

    /// Forgets what held only for the code that ran so far.
    pub fn change_revision(&mut self) {
        self.failures.clear();
        self.calls.action_results.clear();
        self.calls.forget_answers();
        self.hot_loop = HotLoopDetector::default();
        // The next revision may write children and never finish a plan, and this one may return.
        self.planned_by = None;
    }
}
