//! A whole pass: settle doubts about the cache, adopt, decide, write, and start over on a conflict.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use ring::rand::{SecureRandom, SystemRandom};
use serde_json::{Value, json};

use super::execute::{Executed, execute};
use super::{Decision, Memory, Pass, PassResult, StaleReason};
use crate::model::{ApiError, Event, Failure, Inputs, Key, MetricType, Object, ObjectId, Outcome};
use crate::model::{Hook, Sample, Write, Writer, tracking};
use crate::planner::adopt::{self, Claim};
use crate::planner::{Step, name_some};

const ATTEMPTS: u32 = 10;

/// The source of a pass's time and seed.
pub trait Clock {
    fn now_unix_ms(&self) -> u64;

    fn seed(&self) -> [u8; 32];
}

pub struct SystemClock;

impl Clock for SystemClock {
    fn now_unix_ms(&self) -> u64 {
        let since = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        since.as_millis().try_into().unwrap_or(u64::MAX)
    }

    fn seed(&self) -> [u8; 32] {
        let mut seed = [0; 32];
        SystemRandom::new().fill(&mut seed).expect("the operating system gives random bytes");
        seed
    }
}

/// When the parent's next pass is due, if nothing changes before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    OnChange,
    After(Duration),
    /// After a delay that grows with each failure in a row.
    Backoff,
    /// After this delay, which only an edit of the parent cuts short.
    Cooldown(Duration),
}

/// What a pass did.
pub struct Report {
    /// The last attempt.
    pub decision: Decision,
    /// The steps that changed something, over all attempts.
    pub written: Vec<Step>,
    pub adopted: Vec<ObjectId>,
    pub failures: Vec<Failure>,
    /// What is wrong with this parent, if anything. It is among `events` too.
    pub problem: Option<Event>,
    pub events: Vec<Event>,
    pub samples: Vec<Sample>,
    pub next: Next,
}

impl Pass {
    /// Runs one pass for the parent, or returns `None` if there is no such parent.
    ///
    /// `hear` adds to the memory what the watches have noticed since the pass began, and says
    /// whether there was anything.
    pub fn run(
        &self,
        key: &Key,
        writer: &dyn Writer,
        clock: &dyn Clock,
        memory: &mut Memory,
        hear: &dyn Fn(&mut Memory) -> bool,
    ) -> Option<Report> {
        let (mut written, mut adopted, mut events) = (vec![], vec![], vec![]);
        let mut inherited = vec![];
        let mut attempt = 0;
        let (decision, executed) = loop {
            let known = adopted.len() + memory.name_conflicts.len();
            let prepared = self.prepare(key, writer, memory, &mut adopted, &mut inherited);
            // Learning whose an object is, is progress, and a parent may have thousands to learn of.
            attempt += u32::from(adopted.len() + memory.name_conflicts.len() <= known);
            let last = attempt >= ATTEMPTS;
            let parent = self.reader.parent(key)?;
            if memory.invalid.take_if(|spec_hash| *spec_hash != parent.meta.spec_hash).is_some() {
                memory.failures.clear();
            }
            let failures = memory.failures.clone();
            let inputs =
                Inputs { parent, now_unix_ms: clock.now_unix_ms(), seed: clock.seed(), failures };
            let (decision, mut executed) = match prepared {
                Ok(()) => {
                    let decision = self.decide(inputs, memory);
                    // The cache may have shown the guest a change whose meaning is in the news.
                    if hear(memory) {
                        let result = PassResult::Blocked("its objects keep changing".into());
                        let executed = Executed { stale: true, ..Executed::default() };
                        (Decision::new(decision.inputs, result), executed)
                    } else {
                        let executed = execute(&self.context, writer, &decision, memory, last);
                        (decision, executed)
                    }
                }
                Err(PrepareError::Blocked(why)) => {
                    (Decision::new(inputs, PassResult::Blocked(why)), Executed::default())
                }
                Err(PrepareError::Failed(failure)) => {
                    let (stale, failures) = (failure.code == 409, vec![*failure]);
                    let executed = Executed { stale, failures, ..Executed::default() };
                    (Decision::new(inputs, PassResult::Skipped), executed)
                }
            };
            written.append(&mut executed.written);
            if executed.complete {
                if matches!(&decision.result, PassResult::Returned(outcome) if outcome.writes())
                    && decision.hook == Hook::Reconcile
                {
                    memory.planned_by = Some(self.context.revision.clone());
                }
                events.extend(decision.plan.events.iter().filter(|it| !it.warning).cloned());
            }
            if last || !executed.stale {
                break (decision, executed);
            }
        };
        events.extend(name_some(&inherited).map(|names| {
            Event::normal("Inherited", format!("an earlier parent of this name left {names}"))
        }));
        Some(self.report(decision, executed, written, adopted, events, memory))
    }

    fn report(
        &self,
        decision: Decision,
        executed: Executed,
        written: Vec<Step>,
        adopted: Vec<ObjectId>,
        mut events: Vec<Event>,
        memory: &mut Memory,
    ) -> Report {
        let failures = executed.failures;
        let not_ours =
            |id: &ObjectId| failures.iter().any(|it| it.reason == "NotOurs" && it.concerns(id));
        for (id, _) in
            std::mem::take(&mut memory.name_conflicts).into_iter().filter(|(id, _)| not_ours(id))
        {
            memory.mark_stale(id, StaleReason::NameTaken);
        }
        match decision.result {
            PassResult::Blocked(_) => {}
            // The verdict may rest on a failed write, which therefore counts until the parent is edited.
            PassResult::Returned(Outcome::Invalid(_)) => {
                memory.invalid = Some(decision.inputs.parent.meta.spec_hash);
            }
            _ => (memory.failures, memory.invalid) = (failures.clone(), None),
        }
        let slowed = memory.hot_loop.observe(&decision, &written, executed.parent_spec_hash);
        let next = match (&slowed, &decision.result) {
            (Some((delay, _)), _) => Next::Cooldown(*delay),
            (
                _,
                PassResult::Returned(Outcome::Retry(_))
                | PassResult::Trapped(_)
                | PassResult::Refused(_),
            ) => Next::Backoff,
            // What woke the parent has yet to be served.
            (_, PassResult::Blocked(_)) => Next::Backoff,
            _ if !failures.is_empty() => Next::Backoff,
            // The module has yet to see that its failed writes went through.
            (_, PassResult::Returned(outcome))
                if !written.is_empty()
                    || (outcome.writes() && !decision.inputs.failures.is_empty()) =>
            {
                Next::After(Duration::ZERO)
            }
            _ => decision.plan.requeue_after.map_or(Next::OnChange, Next::After),
        };

        let failed = failures.iter().take(10).map(|failure| {
            let reason = if failure.reason == "NotOurs" { "Conflict" } else { "WriteFailed" };
            Event::warning(reason, failure.to_string())
        });
        let problems = decision.result.problem().into_iter().chain(failed);
        let problems: Vec<Event> = problems.chain(slowed.map(|(_, why)| why)).collect();
        events.extend(decision.plan.events.iter().filter(|event| event.warning).cloned());
        events.extend(problems.iter().cloned());
        let is_gauge = |sample: &&Sample| {
            let metrics = &self.context.manifest.metrics;
            metrics.iter().any(|it| it.name == sample.name && it.type_ == MetricType::Gauge)
        };
        let samples = decision.plan.samples.iter().filter(|it| failures.is_empty() || is_gauge(it));
        let (samples, problem) = (samples.cloned().collect(), problems.into_iter().next());
        Report { decision, written, adopted, failures, problem, events, samples, next }
    }

    /// Makes sure that the pass will see every object that is, or should be, the parent's child.
    fn prepare(
        &self,
        key: &Key,
        writer: &dyn Writer,
        memory: &mut Memory,
        adopted: &mut Vec<ObjectId>,
        inherited: &mut Vec<ObjectId>,
    ) -> Result<(), PrepareError> {
        self.reader.ready(key).map_err(|why| PrepareError::Blocked(why.0))?;
        let parent_id =
            ObjectId { kind: self.context.manifest.parent.kind.clone(), key: key.clone() };
        if memory.stale_keys.contains_key(&parent_id) {
            // A 404 may be a broken proxy's. Only the watch says that a parent is gone.
            let absent = || ApiError::new(404, "NotFound", "the API server does not find it");
            let fetched = writer.fetch(&parent_id).and_then(|parent| parent.ok_or_else(absent));
            let now = fetched.map_err(|error| PrepareError::failed(&parent_id, "read", &error))?;
            if now.meta.deleting && self.reader.parent(key).is_some_and(|it| !it.meta.deleting) {
                return Err(PrepareError::Blocked(
                    "the watch has yet to report its deletion".into(),
                ));
            }
            memory.stale_keys.remove(&parent_id);
        }
        let Some(parent) = self.reader.parent(key).filter(|it| self.hook_for(it).is_some()) else {
            return Ok(());
        };
        mark_orphaning(&parent, writer, memory)?;
        let adoptions = self.adoptions(&parent, writer, memory)?;
        if !adoptions.is_empty() {
            let now = writer
                .fetch(&parent_id)
                .map_err(|it| PrepareError::failed(&parent_id, "read", &it))?;
            if now.is_none_or(|now| now.meta.uid != parent.meta.uid) {
                let replaced = ApiError::new(409, "Conflict", "it was replaced during the pass");
                memory.mark_stale(parent_id.clone(), StaleReason::UncertainWrite);
                return Err(PrepareError::failed(&parent_id, "read", &replaced));
            }
        }
        for (object, mut patch) in adoptions {
            patch["metadata"]["resourceVersion"] = (*object.meta.resource_version).into();
            let written = writer.write(&object.id, &Write::Merge { patch, tracking: true });
            let holds = |it: &Arc<Object>| tracking::is_child(it, &self.context.module, &parent);
            let undone = || {
                let why =
                    "something removes its kubegraft.dev labels or annotations again; stop that";
                ApiError::new(422, "Invalid", why)
            };
            let repeated = adopted.iter().filter(|id| **id == object.id).count() >= 2;
            let held = |it: Option<_>| it.filter(|it| !repeated && holds(it)).ok_or_else(undone);
            if let Err(error) = written.and_then(held) {
                memory.mark_stale(object.id.clone(), StaleReason::UncertainWrite);
                return Err(PrepareError::failed(&object.id, "adopt", &error));
            }
            memory.stale_keys.remove(&object.id);
            adopted.push(object.id.clone());
            let former = object.meta.labels.get(tracking::PARENT_UID);
            if former.is_some_and(|uid| *uid != *parent.meta.uid) {
                inherited.push(object.id.clone());
            }
        }
        Ok(())
    }

    /// Fetches the suspects, and returns the objects to adopt, each with its patch. Those stay
    /// suspects until the patch has gone through.
    pub(super) fn adoptions(
        &self,
        parent: &Arc<Object>,
        writer: &dyn Writer,
        memory: &mut Memory,
    ) -> Result<Vec<(Arc<Object>, Value)>, PrepareError> {
        let context = &self.context;
        let is_child = |object: &Object| tracking::is_child(object, &context.module, parent);
        let may_own = |id: &ObjectId| {
            let owned = context.manifest.owns.iter().find(|owned| owned.kind == id.kind);
            owned.is_some_and(|it| {
                context.locate(&it.kind, &it.namespaces, &parent.id.key, id.key.namespace()).is_ok()
            })
        };
        let was_child = |object: &Object| {
            object.meta.tracking.parent.as_ref() == Some(&parent.id.key)
                && object.has_manager(&context.manager())
        };
        let mut candidates = std::collections::BTreeMap::new();
        for (id, reason) in memory.stale_keys.clone() {
            // A kind that this revision has dropped may be one that it has no right to read.
            let fetched = match context.manifest.kinds().find(|kind| **kind == id.kind) {
                Some(kind) => writer.fetch(&ObjectId { kind: kind.clone(), key: id.key.clone() }),
                None => Ok(None),
            };
            let object = match fetched {
                Err(error) if error.code != 403 => {
                    return Err(PrepareError::failed(&id, "read", &error));
                }
                fetched => fetched.ok().flatten().filter(|it| may_own(&id) && !is_child(it)),
            };
            let claim = match (&reason, &object) {
                (StaleReason::NameTaken, _) => Some(Claim::Planned),
                (StaleReason::LeftWatch(uid), Some(object)) if *uid == object.meta.uid => {
                    Some(Claim::Lost)
                }
                // Having learnt of the loss by asking, the cache will not hear of it from the watch.
                (StaleReason::UncertainWrite, Some(object)) if was_child(object) => {
                    Some(Claim::Lost)
                }
                (StaleReason::UncertainWrite, _) => None,
                _ => Some(Claim::Labelled),
            };
            match object.zip(claim) {
                Some(candidate) => _ = candidates.insert(id, candidate),
                None => _ = memory.stale_keys.remove(&id),
            }
        }
        let labelled = context.manifest.owns.iter().flat_map(|it| self.reader.children(it, parent));
        let (family, others): (Vec<_>, Vec<_>) = labelled.flatten().partition(|it| is_child(it));
        for object in others.into_iter().filter(|object| may_own(&object.id)) {
            candidates.entry(object.id.clone()).or_insert((object, Claim::Labelled));
        }

        let mut adoptions = vec![];
        for (id, (object, claim)) in candidates {
            let is_sibling = |uid: &str| family.iter().any(|child| *child.meta.uid == *uid);
            match adopt::adoption_patch(context, parent, &object, claim, is_sibling) {
                Ok(patch) => adoptions.push((object, patch)),
                Err(why) => {
                    memory.stale_keys.remove(&id);
                    memory
                        .name_conflicts
                        .extend((claim == Claim::Planned).then(|| (id, why.to_string())));
                }
            }
        }
        Ok(adoptions)
    }
}

/// Stores that the user asked to orphan, so that the next host to finalize the parent knows it too.
fn mark_orphaning(
    parent: &Object,
    writer: &dyn Writer,
    memory: &mut Memory,
) -> Result<(), PrepareError> {
    let asked = parent.meta.deleting && (memory.orphaning || parent.has_finalizer("orphan"));
    if !asked || tracking::has_orphaning_annotation(parent) {
        return Ok(());
    }
    let patch = json!({ "metadata": {
        "annotations": { tracking::ORPHANING: *parent.meta.uid },
        "resourceVersion": *parent.meta.resource_version,
    } });
    writer.write(&parent.id, &Write::Merge { patch, tracking: false }).map(drop).map_err(|error| {
        memory.mark_stale(parent.id.clone(), StaleReason::UncertainWrite);
        PrepareError::failed(&parent.id, "patch", &error)
    })
}

/// Why the guest cannot be called.
pub(super) enum PrepareError {
    Blocked(String),
    Failed(Box<Failure>),
}

impl PrepareError {
    fn failed(id: &ObjectId, verb: &str, error: &ApiError) -> Self {
        Self::Failed(Box::new(Failure::new(id, verb, error)))
    }
}
