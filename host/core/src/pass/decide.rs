//! The part of a pass that writes nothing: hooks, checks and planning.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::view::{Answer, Read, View};
use super::{Memory, Pass};
use crate::model::tracking::{self, Lifetime};
use crate::model::{Context, Redactor, Trap, UnreadableObject, World, text};
use crate::model::{Event, Hook, Inputs, Instance, Level, Object, ObjectId, Outcome, Plan};
use crate::planner::finalizer::{is_finalized, was_orphaned};
use crate::planner::{self, Operation, CheckedEntry, CheckedPlan, Snapshot, Step};

/// The reason of a create that a namespace refused because it is being deleted.
pub(super) const NAMESPACE_TERMINATING: &str = "NamespaceTerminating";

/// How a pass ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PassResult {
    /// The guest returned this, and its plan was accepted.
    Returned(Outcome),
    /// The guest panicked, or exceeded a limit.
    Trapped(String),
    /// The guest's plan oversteps its manifest or the contract.
    Refused(String),
    /// The parent is gone or outside the filter, and nothing is left to do for it.
    Skipped,
    /// The caches cannot serve a pass yet.
    Blocked(String),
}

impl PassResult {
    /// One lower-case word, for metrics and reports.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Returned(Outcome::Done) => "done",
            Self::Returned(Outcome::Waiting(_)) => "waiting",
            Self::Returned(Outcome::Retry(_)) => "retry",
            Self::Returned(Outcome::Invalid(_)) => "invalid",
            Self::Returned(Outcome::Ignore) => "ignore",
            Self::Trapped(_) => "trap",
            Self::Refused(_) => "refused",
            Self::Skipped => "skipped",
            Self::Blocked(_) => "blocked",
        }
    }

    /// The warning that users get, if this is a failure.
    pub fn problem(&self) -> Option<Event> {
        let (reason, message) = match self {
            Self::Returned(Outcome::Retry(why)) => ("Retrying", why),
            Self::Returned(Outcome::Invalid(why)) => ("Invalid", why),
            Self::Trapped(why) => ("Trapped", why),
            Self::Refused(why) => ("PlanRefused", why),
            _ => return None,
        };
        Some(Event::warning(reason, message))
    }
}

/// The name, and the message if there is one.
impl std::fmt::Display for PassResult {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Returned(Outcome::Waiting(why) | Outcome::Retry(why) | Outcome::Invalid(why))
            | Self::Trapped(why)
            | Self::Refused(why)
            | Self::Blocked(why) => write!(f, "{}: {why}", self.name()),
            Self::Returned(Outcome::Done | Outcome::Ignore) | Self::Skipped => {
                f.write_str(self.name())
            }
        }
    }
}

/// What a pass would do.
pub struct Decision {
    pub inputs: Inputs,
    pub hook: Hook,
    pub result: PassResult,
    /// The writes that are needed, in order. The status comes after them.
    pub steps: Vec<Step>,
    /// Every entry of the plan, whether or not it needs a write.
    pub checked: CheckedPlan,
    /// The children that the plan leaves out, and that a later pass could prune.
    pub unplanned: Vec<ObjectId>,
    /// The plan's statuses, events, samples and delay. Its entries are in `checked`.
    pub plan: Plan,
    pub reads: BTreeMap<Read, Answer>,
    pub logs: Vec<(Level, String)>,
    pub guest_time: Duration,
    /// Made when the first message needs it.
    pub(super) redactor: OnceLock<Redactor>,
}

impl From<Trap> for PassResult {
    fn from(trap: Trap) -> Self {
        Self::Trapped(trap.0)
    }
}

impl Decision {
    pub(super) fn new(inputs: Inputs, result: PassResult) -> Self {
        Self {
            inputs,
            hook: Hook::Reconcile,
            result,
            steps: vec![],
            checked: CheckedPlan::default(),
            unplanned: vec![],
            plan: Plan::default(),
            reads: BTreeMap::new(),
            logs: vec![],
            guest_time: Duration::ZERO,
            redactor: OnceLock::new(),
        }
    }

    /// Whether the plan applies, keeps, patches or deletes this object.
    pub fn names(&self, id: &ObjectId) -> bool {
        self.checked.named().contains(id)
    }

    /// Every status that the plan gives, in the order in which they are stored.
    pub(super) fn statuses(&self) -> impl Iterator<Item = &serde_json::Value> {
        let checkpoints = self.steps.iter().filter_map(|step| match &step.operation {
            Operation::Checkpoint(status) => Some(status),
            _ => None,
        });
        checkpoints.chain(&self.plan.statuses)
    }

    /// The parent's whole status after this pass, if the pass changes it.
    pub fn status(&self) -> Result<Option<serde_json::Value>, UnreadableObject> {
        let parts: Vec<_> = self.statuses().cloned().collect();
        let (stored, now) = (self.inputs.parent.field("status")?, self.inputs.now_unix_ms);
        Ok(planner::status::merge(&stored, &parts, &self.plan.removed_conditions, now))
    }
}

impl Pass {
    /// The hook that this parent needs, if any.
    pub(super) fn hook_for(&self, parent: &Object) -> Option<Hook> {
        let context = &self.context;
        let granted = parent.id.key.namespace().is_none_or(|it| context.grants(it));
        let holds = |name: &String| match parent.meta.deleting && context.selects(parent) {
            true => context.releases(name),
            false => context.is_our_finalizer(name),
        };
        if context.selects(parent) && !parent.meta.deleting {
            Some(Hook::Reconcile)
        } else {
            (granted && parent.meta.finalizers.iter().any(holds)).then_some(Hook::Finalize)
        }
    }

    /// Calls the hooks and plans the writes. The result depends only on the inputs, on what the
    /// reader answers, and on which objects `memory` knows to be someone else's.
    pub fn decide(&self, inputs: Inputs, memory: &Memory) -> Decision {
        let mut decision = self.decide_unredacted(inputs, memory);
        decision.redact();
        decision
    }

    /// [`Pass::decide`] with the module's messages as it wrote them, for a recording's plan hash.
    pub fn decide_unredacted(&self, inputs: Inputs, memory: &Memory) -> Decision {
        let Some(hook) = self.hook_for(&inputs.parent) else {
            return Decision::new(inputs, PassResult::Skipped);
        };
        let view = View::new(self, &inputs);
        let mut decision = Decision { hook, ..Decision::new(inputs, PassResult::Skipped) };
        decision.result = match self.consult(&view, memory, &mut decision) {
            Ok(outcome) => PassResult::Returned(outcome),
            Err(result) => {
                decision.plan = Plan::default();
                result
            }
        };
        let record = std::mem::take(&mut *view.record.lock());
        (decision.reads, decision.logs) = (record.reads, record.logs);
        decision
    }

    fn consult(
        &self,
        view: &Arc<View>,
        memory: &Memory,
        decision: &mut Decision,
    ) -> Result<Outcome, PassResult> {
        let (context, hook, parent) = (&*self.context, decision.hook, &view.inputs().parent);
        let (mut children, mut unknown) = (BTreeMap::new(), vec![]);
        for owned in &context.manifest.owns {
            match view.children(&owned.kind.api_version, &owned.kind.kind) {
                Ok(found) => children.extend(found.into_iter().map(|it| (it.id.clone(), it))),
                Err(why) if owned.optional => unknown.push((owned.kind.clone(), why)),
                Err(why) => return Err(PassResult::Blocked(format!("{}: {why}", owned.kind))),
            }
        }

        let started = Instant::now();
        let mut instance = None;
        let mut outcome = Outcome::Done;
        let finalizes = || context.manifest.parent.finalize && !is_finalized(context, parent);
        if hook == Hook::Reconcile || finalizes() {
            let called =
                instance.insert(self.guest.start(view.clone(), context.limits)?).call(hook);
            decision.guest_time = started.elapsed();
            (outcome, decision.plan) = called?;
        }
        if outcome == Outcome::Ignore {
            decision.plan = Plan::default();
        }

        let read = objects_read(view);
        let orphaning =
            parent.meta.deleting && (memory.orphaning || is_orphaning(context, parent, &children));
        let handover = context.handover.includes(parent) && !memory.has_planned(&context.revision);
        let (children, unknown, read, name_conflicts) =
            (&children, &unknown, &read, &memory.name_conflicts);
        let snapshot = Snapshot {
            context,
            hook,
            parent,
            children,
            unknown,
            read,
            name_conflicts,
            orphaning,
            handover,
        };
        let refuse = |why: anyhow::Error| PassResult::Refused(text::line(&why.to_string(), 1000));
        let mut checked =
            planner::check(&snapshot, &mut decision.plan, outcome.writes()).map_err(refuse)?;
        if let Some(mut instance) = instance {
            let started = Instant::now();
            ask_verdicts(&snapshot, &mut *instance, &mut checked)?;
            decision.guest_time += started.elapsed();
        }
        if hook == Hook::Finalize && give_up_on_dead_namespace(view.inputs(), &mut checked) {
            let why = "clean-up needs objects that a terminating namespace refuses; skipping them";
            decision.plan.events.push(Event::warning("CleanupCutShort", why));
            outcome = Outcome::Done;
        }
        // The deletions will be skipped, so waiting for them would keep the parent for ever.
        if orphaning
            && checked.entries.iter().any(|it| matches!(it, CheckedEntry::Delete(_, Some(_), _)))
        {
            outcome = Outcome::Done;
        }
        let (steps, holds) = planner::plan(&snapshot, &outcome, &checked).map_err(refuse)?;
        decision.plan.events.extend(holds);
        if hook == Hook::Reconcile && outcome.writes() {
            let unplanned = planner::unplanned(&snapshot, &checked.named());
            decision.unplanned = unplanned.into_iter().map(|child| child.id.clone()).collect();
        }
        (decision.steps, decision.checked) = (steps, checked);
        Ok(outcome)
    }
}

fn objects_read(view: &View) -> BTreeMap<ObjectId, Arc<Object>> {
    let record = view.record.lock();
    let reads = record.reads.iter().filter(|(read, _)| !matches!(read, Read::Children(_)));
    let objects = reads.flat_map(|(_, answer)| answer.iter().flatten());
    // In reverse, so that a whole object from `get` wins over its metadata from `list`.
    objects.rev().map(|object| (object.id.clone(), object.clone())).collect()
}

fn ask_verdicts(
    snapshot: &Snapshot,
    guest: &mut dyn Instance,
    checked: &mut CheckedPlan,
) -> Result<(), Trap> {
    for wanted in &mut checked.entries {
        if let CheckedEntry::Child(desired, verdict) = wanted
            && !desired.create_only
            && snapshot
                .context
                .manifest
                .owns
                .iter()
                .any(|it| it.custom_diff && it.kind == desired.id.kind)
            && let Some(live) = snapshot.children.get(&desired.id).filter(|it| !it.meta.deleting)
        {
            *verdict = guest.diff(live.json(), &desired.object.to_string())?;
        }
    }
    Ok(())
}

/// Whether the user asked to keep the dependents. The garbage collector removes the `orphan`
/// finalizer quickly, but the children that it has freed of their owners still show it.
fn is_orphaning(
    context: &Context,
    parent: &Object,
    children: &BTreeMap<ObjectId, Arc<Object>>,
) -> bool {
    parent.has_finalizer("orphan")
        || was_orphaned(context, parent)
        || tracking::has_orphaning_annotation(parent)
        || children.values().any(|child| {
            let tracking = &child.meta.tracking;
            tracking.parent.is_some()
                && tracking.lifetime == Lifetime::Owned
                && tracking.adopted_from.is_none()
                && child.meta.owners.is_empty()
        })
}

/// Drops the children of a clean-up that asks again for what a terminating namespace has refused.
/// They can never be created, and waiting for them would keep the namespace for ever.
fn give_up_on_dead_namespace(inputs: &Inputs, checked: &mut CheckedPlan) -> bool {
    let refused = |id: &ObjectId| {
        id.key.namespace == inputs.parent.id.key.namespace
            && inputs
                .failures
                .iter()
                .any(|it| it.reason == NAMESPACE_TERMINATING && it.concerns(id))
    };
    let stuck =
        checked.entries.iter().any(|it| matches!(it, CheckedEntry::Child(c, _) if refused(&c.id)));
    checked.entries.retain(|wanted| !(stuck && matches!(wanted, CheckedEntry::Child(..))));
    stuck
}
