//! Runs the passes of one module, each with the revision that its routing picks.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::Notify;
use tokio::task::AbortHandle;

use super::guest_metrics::GuestMetrics;
use super::interests::Tracked;
use super::queue::{Cause, Turn};
use super::routing::Routing;
use super::wake::Waker;
use super::{Host, Impact, Loaded};
use crate::cluster::{Cache, ClusterWriter, EventLog, WatchSpec};
use crate::model::{Context, Event, Handover, Key, Level, Object, Outcome, text};
use crate::pass::{Decision, Ending, Memory, Next, Pass, Report, Suspicion, SystemClock};

/// What stays the same for the life of a controller.
#[derive(Clone, PartialEq)]
pub(super) struct Identity {
    pub(super) module: String,
    pub(super) account: String,
    /// Plan, and write nothing.
    pub(super) observing: bool,
}

pub(super) struct Controller {
    pub(super) identity: Identity,
    pub(super) cache: Arc<Cache>,
    pub(super) writer: Arc<ClusterWriter>,
    pub(super) waker: Arc<Waker>,
    pub(super) guest_metrics: GuestMetrics,
    host: Arc<Host>,
    board: Mutex<Board>,
    /// Each parent's entry is taken out for the length of its pass.
    parents: Mutex<HashMap<Key, Box<Parent>>>,
    swept: Mutex<HashSet<WatchSpec>>,
}

/// What the supervisor sets and reads.
#[derive(Default)]
struct Board {
    routing: Arc<Routing>,
    /// The parents that have not come to rest, or failed, since the routing last changed.
    pending: HashSet<Key>,
    /// The parents that the stable revision has yet to plan for, as the status says.
    handover: Handover,
    /// The UID of each parent whose revision had written no plan for it by the end of its last pass.
    unplanned: HashMap<Key, String>,
    troubles: BTreeMap<Key, Trouble>,
    impacts: HashMap<Key, Impact>,
}

/// Why a parent's last pass failed.
#[derive(Clone)]
pub(super) struct Trouble {
    pub(super) revision: String,
    pub(super) problem: Event,
    /// Failed passes in a row under this revision.
    pub(super) streak: u32,
}

#[derive(Default)]
struct Parent {
    uid: Box<str>,
    revision: String,
    memory: Memory,
    events: EventLog,
}

/// A controller whose queue is being served.
pub(super) struct Running {
    pub(super) controller: Arc<Controller>,
    dispatcher: AbortHandle,
}

impl Running {
    pub(super) fn start(host: &Arc<Host>, identity: Identity, bell: Arc<Notify>) -> Self {
        let waker = Arc::new(Waker { bell, ..Waker::default() });
        let client = host.client.acting_as(&identity.account);
        let cache = Cache::new(client, host.options.watch_timeout, waker.clone());
        let observe = host.metrics.write_observer(&identity.module);
        let controller = Arc::new(Controller {
            writer: Arc::new(ClusterWriter::new(cache.clone(), &identity.module, observe)),
            identity,
            cache,
            waker,
            guest_metrics: GuestMetrics::default(),
            host: host.clone(),
            board: Mutex::default(),
            parents: Mutex::default(),
            swept: Mutex::default(),
        });
        host.metrics.watch(&controller);
        Self { dispatcher: tokio::spawn(controller.clone().dispatch()).abort_handle(), controller }
    }

    /// Starts no more passes, and waits for those under way.
    pub(super) async fn drain(&self) {
        self.controller.waker.queue.drain().await;
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.dispatcher.abort();
        self.controller.waker.queue.set_workers(0);
    }
}

impl Controller {
    /// Gives each parent its revision from its next pass on, which is queued if anything changed.
    pub(super) fn route(&self, routing: Routing, handover: Handover, workers: usize) {
        let unsettled = self.waker.unsettled.swap(false, Ordering::SeqCst);
        let mut board = self.board.lock();
        board.handover = handover;
        let changed = *board.routing != routing;
        if changed || unsettled {
            let mut keys: HashSet<Key> =
                routing.parents().iter().map(|it| it.id.key.clone()).collect();
            if changed {
                (board.routing, board.pending) = (Arc::new(routing), keys.clone());
            }
            // Those that the new routing no longer sees must be forgotten.
            keys.extend(self.parents.lock().keys().chain(board.troubles.keys()).cloned());
            keys.iter().for_each(|key| self.waker.queue.wake(key, Cause::Edit));
        }
        self.waker.queue.set_workers(workers);
    }

    pub(super) fn routing(&self) -> Arc<Routing> {
        self.board.lock().routing.clone()
    }

    /// How many parents have not come to rest, or failed, since the routing last changed.
    pub(super) fn pending(&self) -> usize {
        self.board.lock().pending.len()
    }

    /// The UIDs of the parents that got no plan, once every parent has had a pass.
    pub(super) fn unplanned(&self) -> Option<BTreeSet<String>> {
        let board = self.board.lock();
        board.pending.is_empty().then(|| board.unplanned.values().cloned().collect())
    }

    pub(super) fn troubles(&self) -> BTreeMap<Key, Trouble> {
        self.board.lock().troubles.clone()
    }

    pub(super) fn impacts(&self) -> Vec<Impact> {
        self.board.lock().impacts.values().cloned().collect()
    }

    /// What a preview of this parent must look into first.
    pub(super) fn doubts(&self, parent: &Object) -> Memory {
        let mut memory = Memory::default();
        let news = self.waker.news.lock().get(&parent.id.key).cloned();
        news.unwrap_or_default().add_to(&mut memory, &parent.meta.uid);
        memory
    }

    /// Finds the objects that belong to parents and lack our label, once for each owned kind, so
    /// that no plan is made without seeing them.
    pub(super) async fn sweep(&self, loaded: &Loaded) -> Result<(), String> {
        let new = loaded.sources.child_watches().filter(|spec| !self.swept.lock().contains(spec));
        let new: Vec<WatchSpec> = new.cloned().collect();
        let has_parents = !new.is_empty() && !loaded.sources.parents().is_empty();
        for spec in new {
            if has_parents {
                let strays = loaded.sources.strays(&spec).await;
                for (parent, object) in strays.map_err(|why| format!("{}: {why}", spec.kind))? {
                    self.waker.suspect(&parent, &object.id, Suspicion::of_stray(&object));
                    self.waker.queue.wake(&parent, Cause::Related);
                }
            }
            self.swept.lock().insert(spec);
        }
        Ok(())
    }

    async fn dispatch(self: Arc<Self>) {
        loop {
            let (this, first) = (self.clone(), self.waker.queue.next().await);
            tokio::task::spawn_blocking(move || {
                let mut turn = Some(first);
                while let Some(now) = turn {
                    turn = this.take_turn(now);
                }
            });
        }
    }

    fn take_turn(&self, (key, waited): Turn) -> Option<Turn> {
        self.host.metrics.waited(&self.identity.module, waited);
        // A fault in the host that one odd parent provokes must not stop the others.
        let next = catch_unwind(AssertUnwindSafe(|| self.work(&key)));
        let next = next.unwrap_or_else(|_| self.give_up(&key));
        let trouble = self.board.lock().troubles.get(&key).cloned();
        let trapped = trouble.is_some_and(|it| it.problem.reason == "Trapped");
        self.waker.queue.finish(&key, next, trapped)
    }

    fn work(&self, key: &Key) -> Next {
        let (routing, handover) = {
            let board = self.board.lock();
            (board.routing.clone(), board.handover.clone())
        };
        self.waker.interests.forget(key);
        let Some((loaded, parent)) = routing.pick(key) else {
            return self.forget(key, &routing);
        };
        if routing.cut_off.contains(&*key.namespace) {
            self.catch_up(key, &routing);
            return Next::OnChange;
        }
        let (module, revision) = (&self.identity.module, loaded.id());
        let _span = tracing::info_span!("pass", module, revision, parent = %key).entered();
        let (reader, interests) = (loaded.pass.reader.clone(), self.waker.interests.clone());
        let on_trial = routing.trial.as_ref().is_some_and(|(trial, _)| Arc::ptr_eq(trial, loaded));
        let context = match self.identity.observing {
            true => loaded.pass.context.clone(),
            false => Arc::new(Context {
                prune: !routing.rolling,
                on_trial,
                approved: routing.approved.as_deref() == Some(revision),
                handover: if on_trial { Handover::All } else { handover },
                ..Context::clone(&loaded.pass.context)
            }),
        };
        let reader = Arc::new(Tracked { reader, interests, parent: key.clone() });
        let pass = Pass { context, guest: loaded.pass.guest.clone(), reader };
        let next = match self.identity.observing {
            true => self.observe(&pass, &parent, revision, &routing),
            false => self.reconcile(&pass, &parent, revision, &routing),
        };
        next.unwrap_or_else(|| self.forget(key, &routing))
    }

    /// Counts a pass in which the host panicked as a failed one, or the module would wait for ever.
    fn give_up(&self, key: &Key) -> Next {
        let routing = self.routing();
        let problem = Event::warning("HostFault", "the host failed on this parent; see its log");
        let picked = routing.pick(key);
        self.set_unplanned(key, picked.as_ref().map(|(_, parent)| &*parent.meta.uid));
        self.post(key, picked.map_or("", |(loaded, _)| loaded.id()), Some(problem), None);
        self.catch_up(key, &routing);
        Next::Backoff
    }

    fn forget(&self, key: &Key, routing: &Arc<Routing>) -> Next {
        self.parents.lock().remove(key);
        // A revision that is still being prepared may yet find this parent.
        if routing.stable.is_some() {
            self.waker.news.lock().remove(key);
        }
        self.guest_metrics.forget(key);
        self.set_unplanned(key, None);
        self.post(key, "", None, None);
        self.catch_up(key, routing);
        Next::OnChange
    }

    fn observe(
        &self,
        pass: &Pass,
        parent: &Object,
        id: &str,
        routing: &Arc<Routing>,
    ) -> Option<Next> {
        let (key, started) = (&parent.id.key, Instant::now());
        let decision = pass.preview(key, &*self.writer, &SystemClock, self.doubts(parent))?;
        if matches!(decision.ending, Ending::Blocked(_)) {
            return Some(Next::Backoff);
        }
        log_guest(&decision);
        let impact = Impact::of(&pass.context, &decision);
        // What another operator does to objects without our label wakes no one.
        let next = Next::After(self.host.options.watch_timeout);
        self.host.metrics.passed(&self.identity.module, &decision, next, started.elapsed());
        self.post(key, id, impact.problem.clone(), Some(impact));
        self.catch_up(key, routing);
        Some(next)
    }

    fn reconcile(
        &self,
        pass: &Pass,
        parent: &Object,
        id: &str,
        routing: &Arc<Routing>,
    ) -> Option<Next> {
        let (key, uid, started) = (&parent.id.key, &parent.meta.uid, Instant::now());
        let known = self.parents.lock().remove(key).filter(|known| known.uid == *uid);
        let mut state =
            known.unwrap_or_else(|| Box::new(Parent { uid: uid.clone(), ..Parent::default() }));
        if state.revision != id {
            state.revision = id.into();
            state.memory.change_revision();
        }
        let hear = |memory: &mut Memory| {
            let news = self.waker.news.lock().remove(key);
            news.is_some_and(|news| news.add_to(memory, uid))
        };
        let unannounced = !hear(&mut state.memory);

        let report = pass.run(key, &*self.writer, &SystemClock, &mut state.memory, &hear)?;
        let Report { decision, problem, next, .. } = &report;
        let unplanned = !state.memory.has_planned(id) && !parent.meta.deleting;
        self.set_unplanned(key, unplanned.then_some(&**uid));
        // A parent that arrived with children of its own may have more that its plan does not name.
        if unannounced && !report.adopted.is_empty() {
            self.swept.lock().clear();
            self.waker.bell.notify_one();
        }
        if !matches!(decision.ending, Ending::Blocked(_)) {
            log(&report);
            let excess = self.record_samples(key, pass, &report);
            let events: Vec<_> = report.events.iter().chain(&excess).cloned().collect();
            let (source, about) = (pass.context.manager(), &decision.inputs.parent);
            let published = state.events.publish(&self.host.client, &source, about, &events);
            Handle::current().block_on(published);
            let problem = problem.clone().or(excess);
            self.host.metrics.passed(&self.identity.module, decision, *next, started.elapsed());
            self.post(key, id, problem, None);
            // After writes, it is the pass that follows that shows their effect in the status.
            if *next != Next::After(Duration::ZERO) {
                self.catch_up(key, routing);
            }
        }
        self.parents.lock().insert(key.clone(), state);
        Some(*next)
    }

    fn record_samples(&self, key: &Key, pass: &Pass, report: &Report) -> Option<Event> {
        match &report.decision.ending {
            Ending::Returned(outcome) if *outcome != Outcome::Ignore => {
                let recorded =
                    self.guest_metrics.record(key, &pass.context.manifest, &report.samples);
                return recorded.err().map(|why| Event::warning("TooManySeries", why));
            }
            Ending::Skipped if report.failures.is_empty() => self.guest_metrics.forget(key),
            _ => {}
        }
        None
    }

    fn set_unplanned(&self, key: &Key, uid: Option<&str>) {
        let mut board = self.board.lock();
        if let Some(uid) = uid {
            board.unplanned.insert(key.clone(), uid.into());
        } else if board.unplanned.remove(key).is_some() {
            self.waker.bell.notify_one();
        }
    }

    /// Notes that the routing has had its full effect on a parent.
    fn catch_up(&self, key: &Key, routing: &Arc<Routing>) {
        let mut board = self.board.lock();
        if Arc::ptr_eq(routing, &board.routing)
            && board.pending.remove(key)
            && board.pending.is_empty()
        {
            self.waker.bell.notify_one();
        }
    }

    /// Shows the supervisor how a parent's pass went.
    fn post(&self, key: &Key, revision: &str, problem: Option<Event>, impact: Option<Impact>) {
        let mut board = self.board.lock();
        let before = board.troubles.remove(key);
        let troubled = before.is_some() || problem.is_some();
        if let Some(problem) = problem {
            let streak = before.filter(|it| it.revision == revision).map_or(0, |it| it.streak) + 1;
            board
                .troubles
                .insert(key.clone(), Trouble { revision: revision.into(), problem, streak });
        }
        let previous = match impact.clone() {
            Some(impact) => board.impacts.insert(key.clone(), impact),
            None => board.impacts.remove(key),
        };
        if troubled || previous != impact {
            self.waker.bell.notify_one();
        }
    }
}

fn log_guest(decision: &Decision) {
    for (level, message) in &decision.logs {
        let message = text::line(message, 4096);
        match level {
            Level::Debug => tracing::debug!(target: "guest", "{message}"),
            Level::Info => tracing::info!(target: "guest", "{message}"),
            Level::Warn => tracing::warn!(target: "guest", "{message}"),
            Level::Error => tracing::error!(target: "guest", "{message}"),
        }
    }
}

fn log(report: &Report) {
    log_guest(&report.decision);
    let line = |text: String| text::line(&text, 2000);
    for id in &report.adopted {
        tracing::info!("{}", line(format!("adopted {id}")));
    }
    for step in &report.written {
        match step.verb() {
            "status" | "finalizer" => tracing::debug!("wrote the {}", step.verb()),
            verb => tracing::info!("{}", line(format!("{verb} {}: {}", step.id, step.reason()))),
        }
    }
    if let Some(Event { reason, message, .. }) = &report.problem {
        tracing::warn!("{}", line(format!("{reason}: {message}")));
    }
    match &report.decision.ending {
        Ending::Returned(Outcome::Waiting(why)) => {
            tracing::debug!("{}", line(format!("waiting: {why}")))
        }
        ending => tracing::debug!("{}", ending.name()),
    }
}
