//! Keeps one module as its PolicyModule asks.
//!
//! Each step works out the whole state afresh from the spec and the stored status, so a restart is
//! just another step. What a step decides is stored before the controller acts on it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::controller::{Controller, Identity, Running};
use super::http::Starting;
use super::report::{self, Standing, State};
use super::routing::Routing;
use super::{Host, Loaded, release, revision};
use crate::api::{Mode, Phase, PolicyModule, PolicyModuleStatus, Preview, Revision, Source};
use crate::cluster::EventLog;
use crate::model::{Event, Guest, Object, text};
use crate::sandbox::Module;
use crate::source::Mirror;

const DEFAULT_WORKERS: u32 = 16;
const MAX_PINS: usize = 20;
/// Gathers a burst of news into one step.
const DEBOUNCE: Duration = Duration::from_millis(20);
/// The least time between steps that only bring the lists in the status up to date.
const REPORT_EVERY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
/// How often a refused source is looked at again: it may have been repaired, or signed.
const RECONSIDER: Duration = Duration::from_secs(15);
/// The least time between two requests for code that was missing, however busy the module is.
const ASK_AGAIN: Duration = Duration::from_secs(3);

/// A loaded revision, or why and when it was refused.
type Attempt = Result<Arc<Loaded>, (State, Instant)>;

pub(super) struct Supervisor {
    pub(super) host: Arc<Host>,
    versions: watch::Receiver<Arc<PolicyModule>>,
    pub(super) module: Arc<PolicyModule>,
    /// Only this supervisor writes the status, so its own copy is never behind the watch's.
    pub(super) status: PolicyModuleStatus,
    stored: PolicyModuleStatus,
    /// The last write failed, and may have been carried out all the same.
    unsure: bool,
    running: Option<Running>,
    /// By revision id and source, each with the generation of the spec that it was configured for.
    loaded: HashMap<(String, Source), (Option<i64>, Attempt)>,
    /// The rollout step being watched, and since when.
    pub(super) soak: Option<(String, usize, Instant)>,
    /// The generation at which a revision was last found to be blocked, and when.
    pub(super) reviewed: Option<(Option<i64>, Instant)>,
    /// When the next step is due, if nothing happens before.
    pub(super) alarm: Option<Instant>,
    bell: Arc<Notify>,
    events: EventLog,
    starting: Option<Starting>,
}

impl Supervisor {
    pub(super) fn new(host: Arc<Host>, versions: watch::Receiver<Arc<PolicyModule>>) -> Self {
        let module = versions.borrow().clone();
        let status = module.status.clone().unwrap_or_default();
        Self {
            starting: Some(host.readiness.starting()),
            host,
            versions,
            module,
            stored: status.clone(),
            unsure: false,
            status,
            running: None,
            loaded: HashMap::new(),
            soak: None,
            reviewed: None,
            alarm: None,
            bell: Arc::default(),
            events: EventLog::default(),
        }
    }

    pub(super) async fn run(mut self, stop: CancellationToken) {
        stop.run_until_cancelled(self.supervise()).await;
        self.stop_controller().await;
    }

    async fn supervise(&mut self) {
        let mut failures = 0;
        loop {
            (self.module, self.alarm) = (self.versions.borrow_and_update().clone(), None);
            let state = self.step().await.unwrap_or_else(|state| state);
            let reported = self.report(&state).await;
            if state.reason != "Syncing" {
                self.starting = None;
            }
            failures =
                if state.standing == Standing::Retrying || !reported { failures + 1 } else { 0 };
            if failures > 0 {
                self.set_alarm((DEBOUNCE * (4 << failures.min(10))).min(LONGEST_RETRY));
            }
            let quiet = if state.standing == Standing::Ready { REPORT_EVERY } else { DEBOUNCE };
            let alarm = self.alarm.unwrap_or_else(|| Instant::now() + Duration::from_secs(3600));
            tokio::select! {
                changed = self.versions.changed() => if changed.is_err() { return },
                () = async { tokio::time::sleep(quiet).await; self.bell.notified().await } => {}
                () = tokio::time::sleep_until(alarm) => {}
            }
        }
    }

    pub(super) fn set_alarm(&mut self, after: Duration) {
        let at = Instant::now() + after;
        self.alarm = Some(self.alarm.map_or(at, |other| other.min(at)));
    }

    /// Both sides of the result are the module's state. `Err` is one at which the step ended early.
    async fn step(&mut self) -> Result<State, State> {
        let module = self.module.clone();
        if module.metadata.deletion_timestamp.is_some() {
            return self.unload().await;
        }
        release::hold(&self.host.client, &module, true).await.map_err(|why| {
            self.set_alarm(REPORT_EVERY * 4);
            State::new(Standing::Settling, "Syncing", format!("cannot add the finalizer: {why}"))
        })?;
        if module.spec.mode == Mode::Paused {
            self.stop_controller().await;
            return Ok(State::new(
                Standing::Ready,
                "Paused",
                "no passes run while the mode is Paused",
            ));
        }
        let controller = self.controller().await;
        let wanted = module.revision_with(&self.status.pins);
        let state = match module.spec.mode {
            Mode::Observe => self.observe(&controller, &wanted).await,
            _ => self.converge(&controller, &wanted).await,
        };
        let PolicyModuleStatus { revisions, pins, .. } = &mut self.status;
        let in_use = || revisions.first().into_iter().chain([&wanted]);
        self.loaded.retain(|(id, from), _| in_use().any(|it| it.id == *id && it.source == *from));
        pins.retain(|pin| {
            module.spec.source.reference.as_ref() == Some(&pin.reference)
                || revisions.iter().any(|it| it.source.sha256 == pin.sha256)
        });
        state
    }

    async fn controller(&mut self) -> Arc<Controller> {
        let identity = Identity {
            module: self.module.name().into(),
            account: self.module.account().into(),
            observing: self.module.spec.mode == Mode::Observe,
        };
        if self.running.as_ref().is_some_and(|it| it.controller.identity != identity) {
            self.stop_controller().await;
        }
        let start = || Running::start(&self.host, identity, self.bell.clone());
        self.running.get_or_insert_with(start).controller.clone()
    }

    async fn stop_controller(&mut self) {
        if let Some(running) = &self.running {
            running.drain().await;
        }
        (self.running, self.soak) = (None, None);
        self.loaded.clear();
    }

    /// The revision, configured as the spec now says. Its watches may not have synced yet.
    pub(super) async fn load(
        &mut self,
        controller: &Controller,
        revision: &Revision,
    ) -> Result<Arc<Loaded>, State> {
        let generation = self.module.metadata.generation;
        let key = (revision.id.clone(), revision.source.clone());
        match self.loaded.get(&key).filter(|(of, _)| *of == generation) {
            Some((_, Ok(loaded))) => return Ok(loaded.clone()),
            Some((_, Err((state, at))))
                if match state.reason {
                    revision::BAD_SOURCE => at.elapsed() < RECONSIDER,
                    revision::SOURCE_MISSING => at.elapsed() < ASK_AGAIN,
                    _ => true,
                } =>
            {
                let state = state.clone();
                self.set_alarm(RECONSIDER);
                return Err(state);
            }
            _ => {}
        }
        let code = match revision.source.needs_pin() {
            true => Err(self.pin(&revision.source).await),
            false => self.code(revision).await,
        };
        let loaded =
            code.and_then(|it| Loaded::configure(&self.module, revision, it, &controller.cache));
        let lasts =
            |it: &State| it.standing == Standing::Stalled || it.reason == revision::SOURCE_MISSING;
        if loaded.as_ref().err().is_none_or(lasts) {
            let kept = loaded.clone().map_err(|state| (state, Instant::now()));
            self.loaded.insert(key, (generation, kept));
            self.set_alarm(RECONSIDER);
        }
        loaded
    }

    /// Looks a reference up and stores the answer. The next step sees the revision that it names.
    async fn pin(&mut self, source: &Source) -> State {
        let pin = match self.host.options.fetcher.resolve(&self.host.client, source).await {
            Ok(pin) => pin,
            Err(why) => return why.into(),
        };
        let message = format!("{} is {}", pin.reference, pin.digest);
        let state = State::new(Standing::Settling, "Syncing", message);
        self.status.pins.retain(|earlier| earlier.reference != pin.reference);
        self.status.pins.insert(0, pin);
        self.status.pins.truncate(MAX_PINS);
        self.set_alarm(Duration::ZERO);
        self.commit(&state).await.err().unwrap_or(state)
    }

    /// The same code from another source is verified afresh, since a restart will depend on that one.
    async fn code(&self, revision: &Revision) -> Result<Arc<Module>, State> {
        let known = self.loaded.values().filter_map(|(_, loaded)| loaded.as_ref().ok());
        let same = known.filter(|loaded| loaded.code.digest == revision.source.sha256);
        match same.max_by_key(|loaded| loaded.revision.source == revision.source) {
            Some(loaded) if loaded.revision.source == revision.source => Ok(loaded.code.clone()),
            other => {
                let warm = self.host.warm.take(&revision.source);
                let known = other.map(|it| it.code.clone()).or(warm);
                revision::compile(&self.host, revision, known, Mirror::Keep).await
            }
        }
    }

    /// Succeeds once a revision's caches can serve passes.
    pub(super) async fn sync(controller: &Controller, loaded: &Loaded) -> Result<(), State> {
        loaded.sources.all_ready().map_err(|why| match loaded.sources.is_syncing() {
            true => State::new(Standing::Settling, "Syncing", why),
            false => State::new(Standing::Progressing, "KindUnavailable", why),
        })?;
        let swept = controller.sweep(loaded).await;
        swept.map_err(|why| State::retrying("KindUnavailable", format!("cannot list {why}")))
    }

    /// Gives every parent to one revision. Where only some namespaces cannot be watched, this fails
    /// and serves the others. `rolling` keeps it from pruning.
    pub(super) async fn serve(
        &self,
        controller: &Controller,
        loaded: &Arc<Loaded>,
        rolling: bool,
    ) -> Result<(), State> {
        let routing = Routing { rolling, ..Routing::only(loaded) };
        let Err(mut state) = Self::sync(controller, loaded).await else {
            self.route(controller, routing);
            return Ok(());
        };
        if state.standing == Standing::Progressing
            && let Some(cut_off) = loaded.sources.cut_off()
            && controller.sweep(loaded).await.is_ok()
        {
            let names = Vec::from_iter(cut_off.iter().map(String::as_str)).join(", ");
            state.message += &format!(
                "; every namespace is served but {names}. Restore the rights there with \
                 `kubegraft load`, or leave it out of --namespaces"
            );
            self.route(controller, Routing { cut_off, ..routing });
        }
        Err(state)
    }

    /// Fails if the spec has changed since this step began. A compile or a preview takes a while,
    /// and a revision that was withdrawn meanwhile must not run.
    pub(super) fn still_current(&self) -> Result<(), State> {
        let (then, now) = (&self.module.metadata, &self.versions.borrow().metadata);
        match then.generation == now.generation {
            true => Ok(()),
            false => Err(State::new(Standing::Settling, "Syncing", "the spec has changed")),
        }
    }

    pub(super) fn route(&self, controller: &Controller, routing: Routing) {
        let spec = &self.module.spec;
        let routing = Routing { approved: spec.rollout.approved.clone(), ..routing };
        let workers = spec.limits.workers.unwrap_or(DEFAULT_WORKERS) as usize;
        controller.route(routing, self.status.awaited_parents(), workers);
    }

    /// The state of a module whose one revision has every parent.
    pub(super) fn serving(controller: &Controller, loaded: &Loaded) -> State {
        let id = loaded.id();
        if controller.pending() > 0 {
            return State::new(
                Standing::Settling,
                "Switching",
                format!("revision {id} is on its first passes"),
            );
        }
        let (reason, doing) = match controller.identity.observing {
            true => ("Observing", "is observing, and writes nothing"),
            false => ("Active", "is active"),
        };
        let missing = loaded.sources.missing().into_iter().map(|why| format!("; optional: {why}"));
        State::new(
            Standing::Ready,
            reason,
            format!("revision {id} {doing}{}", missing.collect::<String>()),
        )
    }

    async fn observe(
        &mut self,
        controller: &Controller,
        wanted: &Revision,
    ) -> Result<State, State> {
        let loaded = self.load(controller, wanted).await?;
        Self::sync(controller, &loaded).await?;
        self.route(controller, Routing::only(&loaded));
        if controller.pending() == 0 {
            let total = self.status.preview.insert(Preview::default());
            controller.impacts().iter().for_each(|impact| impact.add_to(total));
        }
        Ok(Self::serving(controller, &loaded))
    }

    async fn unload(&mut self) -> Result<State, State> {
        let module = self.module.clone();
        // A blocked revision has run no pass, and one that was rolled back may have run some.
        let tried = self.status.rollout.iter().filter(|rollout| rollout.phase != Phase::Blocked);
        let served = self.status.revisions.first().into_iter().chain(tried.map(|it| &it.revision));
        let mut contexts = vec![];
        for revision in served {
            let code = self.code(revision).await.map_err(|state| stuck(&state.message))?;
            contexts.extend(module.context(code.manifest(), &revision.settings));
        }
        self.stop_controller().await;
        for context in contexts {
            let client = self.host.client.acting_as(module.account());
            release::release_parents(&client, &context).await.map_err(|why| stuck(&why.message))?;
        }
        release::hold(&self.host.client, &module, false)
            .await
            .map_err(|why| stuck(&why.message))?;
        tracing::info!("unloaded");
        Ok(State::new(Standing::Settling, "Unloaded", ""))
    }

    /// Stores the status now. Nothing may act on a decision that a restart would forget.
    pub(super) async fn commit(&mut self, state: &State) -> Result<(), State> {
        state.write_to(&mut self.status, self.module.metadata.generation);
        if self.unsure || self.status != self.stored {
            let stored = report::store(&self.host.client, &self.module, &self.status).await;
            self.unsure = stored.is_err();
            if let Err(why) = stored {
                tracing::warn!("cannot write the status: {why}");
                self.status = self.stored.clone();
                return Err(State::retrying("StatusNotStored", why.message));
            }
            let before = std::mem::replace(&mut self.stored, self.status.clone());
            if before.condition("Ready").is_none_or(|it| it.message != state.message) {
                self.announce(state).await;
            }
        }
        Ok(())
    }

    async fn announce(&mut self, state: &State) {
        let warning = matches!(state.standing, Standing::Stalled | Standing::Retrying);
        let line = text::line(&format!("{}: {}", state.reason, state.message), 3000);
        if warning {
            tracing::warn!("{line}")
        } else {
            tracing::info!("{line}")
        }
        let about = serde_json::json!({ "metadata": self.module.metadata });
        if state.standing == Standing::Stalled
            && let Ok(about) = Object::from_value(&crate::api::kind(), &about)
        {
            let events = [Event::warning(state.reason, &state.message)];
            self.events.publish(&self.host.client, "kubegraft", &about, &events).await;
        }
    }

    /// Returns whether the stored status is up to date.
    async fn report(&mut self, state: &State) -> bool {
        let current = self.stored.observed_generation == self.module.metadata.generation;
        // Until the finalizer is on, a status write would only make that patch conflict.
        let held = self.module.metadata.finalizers.as_ref().is_some_and(|all| !all.is_empty());
        if state.standing == Standing::Settling && (current || !held || state.reason == "Unloaded")
        {
            return true;
        }
        match self.running.as_ref().map(|running| &running.controller) {
            Some(controller)
                if controller.pending() > 0 || controller.routing().stable.is_none() => {}
            controller => {
                let troubles = controller.map(|it| it.troubles()).unwrap_or_default();
                report::list_troubles(&mut self.status, &troubles);
            }
        }
        self.host.metrics.set_state(self.module.name(), state, &self.status);
        self.commit(state).await.is_ok()
    }
}

fn stuck(why: &str) -> State {
    State::retrying(
        "CannotRelease",
        format!(
            "cannot take the module's finalizer off its parents: {why}; to leave them as they are, \
             remove the finalizer {} from this PolicyModule",
            crate::api::RELEASE_FINALIZER
        ),
    )
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.host.metrics.forget(self.module.name());
    }
}
