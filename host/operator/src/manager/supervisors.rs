//! Starts and stops the supervisors as PolicyModules come and go.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use kubegraft_api::PolicyModule;
use kubegraft_cluster::{Lease, Patch};
use kubegraft_core::model::ApiError;
use serde_json::json;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::Instrument;

use super::host::Host;
use super::modules::Modules;
use super::supervisor::Supervisor;

/// A supervisor's task, and the channel that gives it each version of its PolicyModule.
struct Supervised {
    module: watch::Sender<Arc<PolicyModule>>,
    task: tokio::task::JoinHandle<()>,
}

/// Keeps one supervisor running for each PolicyModule of this host's class, also after a panic.
pub async fn run(host: &Arc<Host>, stop: &CancellationToken, tasks: &TaskTracker) {
    let modules = Modules::watch(host);
    let mut running: HashMap<String, Supervised> = HashMap::new();
    let mut leaving: HashMap<String, tokio::task::JoinHandle<()>> = HashMap::new();
    loop {
        let (ours, listed) = modules.next().await;
        let ended = running.extract_if(|name, supervised| {
            let uid = supervised.module.borrow().metadata.uid.clone();
            supervised.task.is_finished()
                || ours.get(name).is_none_or(|now| now.metadata.uid != uid)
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
                if let Some(Err(why)) =
                    stop.run_until_cancelled(report_no_host(&host, &module)).await
                {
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
async fn report_no_host(host: &Host, name: &str) -> Result<(), ApiError> {
    let (client, id) = (&host.client, kubegraft_api::id(name));
    let module = client.get(&id).await?.and_then(|object| PolicyModule::read(&object).ok());
    let unseen = |module: &PolicyModule| {
        module.class() != host.options.class && module.current_status().is_none()
    };
    let Some(module) = module.filter(unseen) else { return Ok(()) };
    if Lease::read(client, module.class()).await?.looks_held() {
        return Ok(());
    }
    let patch = json!({
        "metadata": { "resourceVersion": module.metadata.resource_version },
        "status": { "conditions": [kubegraft_api::waiting_for_host(Timestamp::now())] },
    });
    client.patch(&id, "/status", Patch::Merge, "kubegraft", &patch).await.map(drop)
}
