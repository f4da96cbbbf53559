//! Runs one parent's pass with the revision that the routing picks, and reports how it went.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use kubegraft_cluster::{Client, ClusterWriter, EventLog};
use kubegraft_core::model::{Call, CallEnd, CallScope, Caller};
use kubegraft_core::model::{Context, Event, Handover, Key, Object, Outcome};
use kubegraft_core::pass::{Memory, Next, Pass, PassResult, Report, SystemClock};
use parking_lot::Mutex;
use tokio::runtime::Handle;

use super::adoption::AdoptionScan;
use super::blockers::Blockers;
use super::dependencies::TrackingReader;
use super::event_handler::EventHandler;
use super::log;
use super::routing::Routing;
use super::shared_state::SharedState;
use crate::preview::impact::Impact;
use crate::telemetry::guest_metrics::GuestMetrics;
use crate::telemetry::metrics::Metrics;

/// What stays the same for the life of a module's controllers.
#[derive(Clone, PartialEq)]
pub struct Config {
    pub module: String,
    /// The ServiceAccount that it acts as.
    pub account: String,
    /// Plan, and write nothing.
    pub observing: bool,
    /// How often each watch is restarted, and a parent is looked at again while observing.
    pub resync_period: Duration,
}

impl Config {
    /// How often a warning that still holds is written again. By default that is every 20 minutes,
    /// and the API server keeps an event for an hour.
    fn warning_period(&self) -> Duration {
        self.resync_period.min(Duration::from_secs(60)) * 20
    }
}

pub struct Reconciler {
    pub config: Config,
    /// The controller's name in the manifest.
    pub name: Option<String>,
    /// What it is called in metrics and on objects.
    pub identity: String,
    /// The host's own, for events.
    pub client: Client,
    pub writer: Arc<ClusterWriter>,
    pub handler: Arc<EventHandler>,
    pub shared: SharedState,
    pub scan: AdoptionScan,
    pub blockers: Blockers,
    pub has_held_a_parent: AtomicBool,
    pub metrics: Metrics,
    pub guest_metrics: GuestMetrics,
    /// Each parent's entry is taken out for the length of its pass.
    pub parents: Mutex<HashMap<Key, Box<ParentState>>>,
}

/// What is kept of a parent between its passes.
#[derive(Default)]
pub struct ParentState {
    uid: Box<str>,
    revision: String,
    memory: Memory,
    events: EventLog,
    /// The events on other objects, by their UIDs.
    events_on: HashMap<Box<str>, EventLog>,
}

/// Frees a pass's worker during its calls, so that a target which hangs delays no other parent.
struct WithoutWorker {
    caller: Arc<dyn Caller>,
    handler: Arc<EventHandler>,
}

impl Caller for WithoutWorker {
    fn run(&self, calls: &[Call], scope: &CallScope) -> Vec<CallEnd> {
        self.handler.queue.without_worker(|| self.caller.run(calls, scope))
    }
}

impl Reconciler {
    /// A fault in the host that one odd parent provokes must not stop the others.
    pub fn reconcile(&self, key: &Key) -> Next {
        catch_unwind(AssertUnwindSafe(|| self.run(key))).unwrap_or_else(|_| self.record_panic(key))
    }

    fn run(&self, key: &Key) -> Next {
        let (routing, handover) = self.shared.routing_and_handover();
        self.handler.dependencies.forget(key);
        let Some((loaded, parent)) = routing.pick(self.name.as_deref(), key) else {
            if let Some(stable) =
                routing.stable_of(self.name.as_deref()).filter(|_| !self.config.observing)
                && stable.pass.recover_departed(key, &*self.writer).is_err()
            {
                return Next::Backoff;
            }
            return self.forget(key, &routing);
        };
        if routing.unavailable_namespaces.contains(&*key.namespace) {
            self.shared.set_interrupted(key, false);
            self.shared.catch_up(key, &routing);
            return Next::OnChange;
        }
        let (module, revision) = (&self.identity, loaded.id());
        let _span = tracing::info_span!("pass", module, revision, parent = %key).entered();
        let reader = Arc::new(TrackingReader {
            reader: loaded.pass.reader.clone(),
            dependencies: self.handler.dependencies.clone(),
            parent: key.clone(),
        });
        let (caller, handler) = (loaded.pass.caller.clone(), self.handler.clone());
        let caller = Arc::new(WithoutWorker { caller, handler });
        let preview = Pass { reader, caller, ..loaded.pass.clone() };
        let next = if self.config.observing {
            self.observe(&preview, &parent, &routing)
        } else {
            let is_canary = routing.is_canary(loaded);
            let context = Arc::new(Context {
                prune: routing.prune,
                canary: is_canary,
                approved: routing.approved.as_deref() == Some(revision),
                handover: if is_canary { Handover::All } else { handover },
                ..Context::clone(&preview.context)
            });
            self.write(&Pass { context, ..preview }, &parent, &routing)
        };
        next.unwrap_or_else(|| self.forget(key, &routing))
    }

    /// Counts a pass in which the host panicked as a failed one, or the module would wait for ever.
    fn record_panic(&self, key: &Key) -> Next {
        let routing = self.shared.routing();
        let problem = Event::warning("HostFault", "the host failed on this parent; see its log");
        let picked = routing.pick(self.name.as_deref(), key);
        self.shared.set_unplanned(key, picked.as_ref().map(|(_, parent)| &*parent.meta.uid));
        let revision = picked.map_or("", |(loaded, _)| loaded.id());
        self.shared.record(key, revision, Some(problem), false, None);
        self.shared.set_interrupted(key, false);
        self.shared.catch_up(key, &routing);
        Next::Backoff
    }

    fn forget(&self, key: &Key, routing: &Arc<Routing>) -> Next {
        self.parents.lock().remove(key);
        // A revision that is still being prepared may yet find this parent.
        if routing.stable_of(self.name.as_deref()).is_some() {
            self.handler.invalidations.lock().remove(key);
        }
        self.guest_metrics.forget(key);
        self.blockers.forget(key);
        self.shared.set_unplanned(key, None);
        self.shared.record(key, "", None, false, None);
        self.shared.set_interrupted(key, false);
        self.shared.catch_up(key, routing);
        Next::OnChange
    }

    /// A pass that only plans. Returns `None` if the parent has gone.
    fn observe(&self, pass: &Pass, parent: &Object, routing: &Arc<Routing>) -> Option<Next> {
        let (key, started) = (&parent.id.key, Instant::now());
        let memory = self.handler.peek_invalidations(parent);
        let decision = pass.preview(key, &*self.writer, &SystemClock, memory)?;
        if matches!(decision.result, PassResult::Blocked(_)) {
            return Some(Next::Backoff);
        }
        log::guest_lines(&decision);
        let impact = Impact::of(&pass.context, &decision);
        // What another operator does to objects without our label wakes no one.
        let next = Next::After(self.config.resync_period);
        self.metrics.passed(&self.identity, &decision, next, started.elapsed());
        self.shared.record(
            key,
            &pass.context.revision,
            impact.problem.clone(),
            false,
            Some(impact),
        );
        self.shared.catch_up(key, routing);
        Some(next)
    }

    /// A pass that writes. Returns `None` if the parent has gone.
    fn write(&self, pass: &Pass, parent: &Object, routing: &Arc<Routing>) -> Option<Next> {
        let (key, revision, started) = (&parent.id.key, &pass.context.revision, Instant::now());
        let mut state = self.take_state(parent, revision);
        let drain = |memory: &mut Memory| self.handler.drain_invalidations(parent, memory);
        let was_invalidated = drain(&mut state.memory);

        let report = pass.run(key, &*self.writer, &SystemClock, &mut state.memory, &drain)?;
        let Report { decision, problem, next, .. } = &report;
        if !self.has_held_a_parent.load(Ordering::SeqCst) && pass.context.holds(parent) {
            self.has_held_a_parent.store(true, Ordering::SeqCst);
            self.handler.notify.notify_one();
        }
        let (period, mut warns) = (self.config.warning_period(), false);
        let unplanned = !state.memory.has_planned(revision) && !parent.meta.deleting;
        self.shared.set_unplanned(key, unplanned.then_some(&*parent.meta.uid));
        // A parent that arrived with children of its own may have more that its plan does not name.
        if !was_invalidated && !report.adopted.is_empty() {
            self.scan.reset();
            self.handler.notify.notify_one();
        }
        // A read or a query that failed in an outage may have made the module fail in turn.
        let inconclusive = report.inconclusive
            || (*next == Next::Backoff && self.client.was_unreachable_since(started));
        if inconclusive {
            self.shared.set_interrupted(key, true);
        }
        if !matches!(decision.result, PassResult::Blocked(_)) {
            log::pass(&report);
            let excess = self.record_samples(key, pass, &report);
            let events: Vec<_> = report.events.iter().chain(&excess).cloned().collect();
            warns = events.iter().any(|event| event.warning);
            self.blockers.set(key, &pass.context.manifest, &report.failures);
            let (source, about) = (pass.context.manager(), &decision.inputs.parent);
            let last_pass =
                (!report.failures.is_empty()).then(|| decision.last_pass(&state.memory));
            let published = state.events.publish(
                &self.client,
                &source,
                about,
                &events,
                last_pass.as_ref(),
                period,
            );
            Handle::current().block_on(published);
            self.publish_on_others(&mut state, &source, &report.events_on);
            self.metrics.passed(&self.identity, decision, *next, started.elapsed());
            self.shared.record(key, revision, problem.clone().or(excess), inconclusive, None);
            // After writes, it is the pass that follows that shows their effect in the status.
            if *next != Next::After(Duration::ZERO) {
                self.shared.set_interrupted(key, inconclusive);
                self.shared.catch_up(key, routing);
            }
        }
        self.parents.lock().insert(key.clone(), state);
        Some(match *next {
            Next::OnChange if warns => Next::After(period),
            Next::After(delay) if warns => Next::After(delay.min(period)),
            next => next,
        })
    }

    /// These are sent as the module, so that RBAC has its say on where they go.
    fn publish_on_others(
        &self,
        state: &mut ParentState,
        source: &str,
        events: &[(Arc<Object>, Event)],
    ) {
        let mut by_object = HashMap::<_, (_, Vec<_>)>::new();
        for (object, event) in events {
            by_object.entry(&*object.meta.uid).or_insert((object, vec![])).1.push(event.clone());
        }
        state.events_on.retain(|uid, _| by_object.contains_key(&**uid));
        let (client, period) = (&self.writer.cache().client, self.config.warning_period());
        for (uid, (object, events)) in by_object {
            let log = state.events_on.entry(uid.into()).or_default();
            Handle::current().block_on(log.publish(client, source, object, &events, None, period));
        }
    }

    fn take_state(&self, parent: &Object, revision: &str) -> Box<ParentState> {
        let uid = &parent.meta.uid;
        let known = self.parents.lock().remove(&parent.id.key).filter(|known| known.uid == *uid);
        let new = || Box::new(ParentState { uid: uid.as_str().into(), ..ParentState::default() });
        let mut state = known.unwrap_or_else(new);
        if state.revision != revision {
            state.revision = revision.into();
            state.memory.change_revision();
        }
        state
    }

    fn record_samples(&self, key: &Key, pass: &Pass, report: &Report) -> Option<Event> {
        match &report.decision.result {
            PassResult::Returned(outcome) if *outcome != Outcome::Ignore => {
                let recorded =
                    self.guest_metrics.record(key, &pass.context.manifest, &report.samples);
                return recorded.err().map(|why| Event::warning("TooManySeries", why.to_string()));
            }
            PassResult::Skipped if report.failures.is_empty() => self.guest_metrics.forget(key),
            _ => {}
        }
        None
    }
}
