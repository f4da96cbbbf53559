//! Starts one controller.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use kubegraft_cluster::{Cache, Client, ClusterWriter};
use kubegraft_core::model::{Handover, Manifest, Object, tracking};
use kubegraft_core::pass::Memory;
use tokio::task::AbortHandle;

use super::blockers::Blockers;
use super::event_handler::EventHandler;
use super::queue::{Cause, Priority};
use super::reconciler::{Config, Reconciler};
use super::routing::Routing;
use super::shared_state::SharedState;
use crate::host_informers::HostInformers;
use crate::passes::Passes;
use crate::revision::LoadedController;
use crate::telemetry::guest_metrics::GuestMetrics;
use crate::telemetry::metrics::{ControllerStats, Metrics};
use crate::wakeup::Wakeup;

/// What a module's controllers have in common.
#[derive(Clone)]
pub struct Environment {
    pub config: Config,
    /// The host's own.
    pub client: Client,
    pub metrics: Metrics,
    pub host_informers: Arc<HostInformers>,
    /// Tells of each change in the passes, and in the health of an informer.
    pub notify: Arc<Wakeup>,
}

pub struct Controller {
    cache: Arc<Cache>,
    reconciler: Arc<Reconciler>,
    dispatcher: AbortHandle,
}

impl Controller {
    /// Starts the module's controller of this name, with no revision.
    pub fn start(environment: &Environment, name: Option<&str>) -> Arc<Self> {
        let Environment { config, client, metrics, host_informers, notify } = environment.clone();
        let (module, name) = (tracking::identity(&config.module, name), name.map(String::from));
        let handler = Arc::new(EventHandler {
            notify: notify.clone(),
            host_informers: Some(host_informers),
            ..EventHandler::default()
        });
        let cache =
            Cache::new(client.acting_as(&config.account), config.resync_period, handler.clone());
        let writer = ClusterWriter::new(cache.clone(), &module, metrics.write_observer(&module));
        let reconciler = Arc::new(Reconciler {
            blockers: Blockers::new(
                client.clone(),
                cache.client.clone(),
                config.resync_period,
                handler.clone(),
            ),
            has_held_a_parent: Default::default(),
            config,
            name: name.clone(),
            identity: module.clone(),
            client: client.clone(),
            writer: Arc::new(writer),
            handler,
            shared: SharedState::new(name, notify),
            scan: Default::default(),
            metrics: metrics.clone(),
            guest_metrics: Default::default(),
            parents: Default::default(),
        });
        let dispatcher = tokio::spawn(dispatch(reconciler.clone())).abort_handle();
        let controller = Arc::new(Self { cache, reconciler, dispatcher });
        let stats: Weak<Self> = Arc::downgrade(&controller);
        metrics.register(&module, stats);
        controller
    }

    pub fn writer(&self) -> &Arc<ClusterWriter> {
        &self.reconciler.writer
    }

    /// Gives each parent its revision from its next pass on. Returns whether the routing is new, in
    /// which case every parent is queued.
    pub fn route(&self, routing: Routing, handover: Handover, workers: usize) -> bool {
        let Reconciler { handler, shared, parents, name, .. } = &*self.reconciler;
        let needs_resync = handler.needs_resync.swap(false, Ordering::SeqCst);
        let before = shared.routing();
        let changed = shared.set_routing(routing, handover);
        if changed || needs_resync {
            // Those that the new routing no longer sees are queued too, to be forgotten.
            let mut keys = shared.keys();
            keys.extend(parents.lock().keys().cloned());
            let routing = shared.routing();
            keys.extend(routing.keys(name.as_deref()));
            // A canary may fail until another has had its pass, so no retry must overtake one.
            let (canaries, others): (Vec<_>, Vec<_>) = keys
                .iter()
                .partition(|key| routing.tries_or_reverts(&before, name.as_deref(), key));
            canaries.into_iter().for_each(|key| handler.queue.wake(key, Cause::Edit));
            for key in others {
                handler.queue.wake_with(key, Cause::Edit, Priority::Low);
            }
        }
        handler.queue.set_workers(workers);
        changed
    }

    pub fn add_passes(&self, passes: &mut Passes) {
        self.reconciler.shared.add_passes(passes);
    }

    /// What a preview of this parent must fetch again first.
    pub fn stale_keys(&self, parent: &Object) -> Memory {
        self.reconciler.handler.peek_invalidations(parent)
    }

    pub async fn scan_for_adoption(&self, loaded: &LoadedController) -> anyhow::Result<()> {
        self.reconciler.scan.run(loaded, &self.reconciler.handler).await
    }

    /// Whether a pass has met a parent with the module's finalizer.
    pub fn has_held_a_parent(&self) -> bool {
        self.reconciler.has_held_a_parent.load(Ordering::SeqCst)
    }

    /// Cuts the backoff of each failing parent short.
    pub fn retry_failing(&self) {
        let queue = &self.reconciler.handler.queue;
        self.reconciler.shared.failing().iter().for_each(|key| queue.wake(key, Cause::Related));
    }

    /// Starts no more passes, and waits for those under way. Returns how many workers it had.
    pub async fn drain(&self) -> usize {
        let queue = &self.reconciler.handler.queue;
        let workers = queue.workers();
        queue.drain().await;
        workers
    }

    pub fn resume(&self, workers: usize) {
        self.reconciler.handler.queue.set_workers(workers);
    }
}

impl Drop for Controller {
    fn drop(&mut self) {
        self.dispatcher.abort();
        self.reconciler.handler.queue.set_workers(0);
    }
}

/// Starts a worker thread whenever the queue has room for one. It works for as long as parents are due.
async fn dispatch(reconciler: Arc<Reconciler>) {
    loop {
        let mut item = Some(reconciler.handler.queue.next().await);
        let worker = reconciler.clone();
        tokio::task::spawn_blocking(move || {
            while let Some((key, waited)) = item {
                worker.metrics.waited(&worker.identity, waited);
                let next = worker.reconcile(&key);
                item = worker.handler.queue.finish(&key, next, worker.shared.has_trapped(&key));
            }
        });
    }
}

impl ControllerStats for Controller {
    fn queue_load(&self) -> (usize, usize) {
        self.reconciler.handler.queue.load()
    }

    fn is_status_pending(&self) -> bool {
        self.reconciler.handler.notify.is_pending()
    }

    fn cache(&self) -> &Cache {
        &self.cache
    }

    fn manifests(&self) -> Vec<Arc<Manifest>> {
        self.reconciler
            .shared
            .routing()
            .revisions()
            .map(|loaded| loaded.manifest().clone())
            .collect()
    }

    fn guest_metrics(&self) -> &GuestMetrics {
        &self.reconciler.guest_metrics
    }
}
