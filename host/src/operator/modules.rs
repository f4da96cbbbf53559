//! The PolicyModules of this host's class, and the supervisors that a leader runs for them.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::Instrument;

use super::supervisor::Supervisor;
use super::{Host, report};
use crate::api::{self, Condition, PolicyModule};
use crate::cluster::{Health, Lease, Listener, Patch, Query, Role, Watch, WatchSpec};
use crate::model::{ApiError, Object};

/// Tells of any change at all.
#[derive(Default)]
struct Bell(Notify);

impl Listener for Bell {
    fn changed(&self, _: Role, _: Option<&Arc<Object>>, _: Option<&Arc<Object>>, _: bool) {
        self.0.notify_one();
    }

    fn health_changed(&self) {
        self.0.notify_one();
    }
}

/// A watch that starts with a consistent list, so a new leader sees all that the last one stored.
pub(super) struct Modules {
    watch: Watch,
    bell: Arc<Bell>,
    class: String,
}

impl Modules {
    pub(super) fn watch(host: &Host) -> Self {
        let (bell, options) = (Arc::new(Bell::default()), &host.options);
        let spec = WatchSpec { kind: api::kind(), query: Query::default(), role: Role::Reads };
        let watch = Watch::start(host.client.clone(), spec, options.watch_timeout, bell.clone());
        Self { watch, bell, class: options.class.clone() }
    }

    /// Waits for a change, or a few seconds. Returns the modules, and whether that is all of them.
    pub(super) async fn next(&self) -> (HashMap<String, Arc<PolicyModule>>, bool) {
        _ = tokio::time::timeout(Duration::from_secs(10), self.bell.0.notified()).await;
        let health = self.watch.health();
        if let Health::NotInstalled(why) = &health {
            tracing::warn!("{why}; run `kubegraft install`");
        }
        let read = self.watch.select(None, |_| true).into_iter().filter_map(|object| {
            let module = PolicyModule::read(&object);
            module.inspect_err(|why| tracing::error!("cannot read {}: {why}", object.id)).ok()
        });
        let ours = read.filter(|module| module.class() == self.class);
        (ours.map(|it| (it.name().to_owned(), Arc::new(it))).collect(), health == Health::Ready)
    }
}

/// A supervisor's task, and the channel that gives it each version of its PolicyModule.
struct Supervised {
    module: watch::Sender<Arc<PolicyModule>>,
    task: tokio::task::JoinHandle<()>,
}

/// Keeps one supervisor running for each PolicyModule of this host's class, also after a panic.
pub(super) async fn supervise_all(host: &Arc<Host>, stop: &CancellationToken, tasks: &TaskTracker) {
    let modules = Modules::watch(host);
    let mut running: HashMap<String, Supervised> = HashMap::new();
    let mut leaving: HashMap<String, tokio::task::JoinHandle<()>> = HashMap::new();
    loop {
        let (ours, listed) = modules.next().await;
        let ended = running.extract_if(|name, it| {
            let uid = it.module.borrow().metadata.uid.clone();
            it.task.is_finished() || ours.get(name).is_none_or(|now| now.metadata.uid != uid)
        });
        leaving.extend(ended.map(|(name, supervised)| (name, supervised.task)));
        leaving.retain(|_, task| !task.is_finished());
        if listed || !ours.is_empty() {
            host.metrics.cover(ours.keys());
        }
        for (name, module) in ours {
            if let Some(supervised) = running.get(&name) {
                supervised.module.send_if_modified(|known| {
                    let differs =
                        known.metadata.resource_version != module.metadata.resource_version;
                    *known = module;
                    differs
                });
                continue;
            }
            let (sender, receiver) = watch::channel(module);
            let span = tracing::info_span!("module", module = name);
            let supervisor = Supervisor::new(host.clone(), receiver);
            let (predecessor, stop) = (leaving.remove(&name), stop.clone());
            let (host, module) = (host.clone(), name.clone());
            let supervise = async move {
                // Two controllers must never work on one parent at once.
                if let Some(predecessor) = predecessor {
                    _ = predecessor.await;
                }
                supervisor.run(stop.clone()).await;
                if let Some(Err(why)) = stop.run_until_cancelled(see_off(&host, &module)).await {
                    tracing::debug!("cannot report that the module has no host: {why}");
                }
            };
            let task = tasks.spawn(supervise.instrument(span));
            running.insert(name, Supervised { module: sender, task });
        }
        if listed {
            host.readiness.modules_listed();
        }
    }
}

/// A module that has moved to a class with no host would otherwise go on saying that it is ready.
async fn see_off(host: &Host, name: &str) -> Result<(), ApiError> {
    let (client, id) = (&host.client, api::id(name));
    let module = client.get(&id).await?.and_then(|object| PolicyModule::read(&object).ok());
    let unseen =
        |it: &PolicyModule| it.class() != host.options.class && it.current_status().is_none();
    let Some(module) = module.filter(unseen) else { return Ok(()) };
    if Lease::read(client, module.class()).await?.looks_held() {
        return Ok(());
    }
    let patch = json!({
        "metadata": { "resourceVersion": module.metadata.resource_version },
        "status": { "conditions": [Condition::waiting_for_host(report::now())] },
    });
    client.patch(&id, "/status", Patch::Merge, "kubegraft", &patch).await.map(drop)
}
