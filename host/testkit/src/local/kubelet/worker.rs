//! A pod's life, from its volumes to its deletion.

use anyhow::{Result, ensure};
use futures::future::join_all;
use kubegraft_core::model::ApiError;
use kubegraft_core::model::json::{items, text};
use serde_json::{Value, json};

use super::follow::RETRY;
use super::state::{Pod, containers, is_deleted};
use super::status::status;
use super::volumes::Volumes;
use super::{container, unsupported};
use crate::local::pod_client;

/// Returns when the pod has been deleted and nothing of it runs. Dropping it kills the containers.
pub async fn run(pod: &Pod) {
    let stored = pod.neighbour("pods", &pod.name);
    let follow = stored.follow(|latest| {
        pod.object.send_modify(|object| match latest["metadata"]["uid"] == pod.uid {
            true => object.clone_from(latest),
            false => object["metadata"]["deletionGracePeriodSeconds"] = json!(0),
        });
    });
    let live = async {
        run_containers(pod).await;
        pod.progress.send_modify(|progress| progress.ended = true);
    };
    tokio::select! {
        never = follow => match never {},
        _ = async { tokio::join!(live, report(pod)) } => {}
    }
    _ = tokio::fs::remove_dir_all(&pod.dir).await;
}

async fn run_containers(pod: &Pod) {
    let volumes = tokio::select! {
        volumes = prepare(pod) => volumes,
        () = pod.deleted() => return,
    };
    for spec in items(&pod.spec["initContainers"]) {
        if !container::run(pod, &volumes, spec, true).await {
            return;
        }
    }
    let specs = items(&pod.spec["containers"]).iter();
    join_all(specs.map(|spec| container::run(pod, &volumes, spec, false))).await;
}

/// Waits until the pod can start, and says meanwhile why it cannot.
async fn prepare(pod: &Pod) -> Volumes {
    loop {
        let (reason, event, error) = match check(&pod.spec) {
            Err(error) => ("CreateContainerConfigError", "Failed", error),
            Ok(()) => match Volumes::set_up(pod).await {
                Err(error) => ("ContainerCreating", "FailedMount", error),
                Ok(volumes) => {
                    pod.progress.send_modify(|progress| progress.containers.clear());
                    return volumes;
                }
            },
        };
        let (message, mut is_news) = (format!("{error:#}"), false);
        for spec in containers(&pod.spec) {
            is_news |= pod.set_waiting(text(&spec["name"]), reason, &message);
        }
        if is_news {
            pod.warn(event, &message).await;
        }
        tokio::time::sleep(RETRY).await;
    }
}

fn check(spec: &Value) -> Result<()> {
    let fields = unsupported::fields(spec);
    ensure!(fields.is_empty(), "the local control plane does not support {}", fields.join(", "));
    Ok(())
}

/// Keeps the stored status up to date, and completes the deletion of a pod that has ended.
async fn report(pod: &Pod) {
    let (mut objects, mut progress) = (pod.object.subscribe(), pod.progress.subscribe());
    loop {
        let mut object = objects.borrow_and_update().clone();
        let (status, ended) = {
            let progress = progress.borrow_and_update();
            (status(pod, &object, &progress), progress.ended)
        };
        let mut result = Ok(());
        if status != object["status"] {
            object["status"] = status;
            result = pod_client::update_status(&pod.node.api, &object).await;
        }
        if ended && is_deleted(&object) {
            if object["metadata"]["deletionGracePeriodSeconds"] == 0 {
                return;
            }
            if result.is_ok() {
                result = pod_client::remove(&pod.node.api, &object).await;
            }
        }
        match result {
            // After a conflict, the event for the newer state is on its way.
            Ok(()) | Err(ApiError { code: 404 | 409, .. }) => tokio::select! {
                _ = objects.changed() => {}
                _ = progress.changed() => {}
            },
            Err(error) => {
                tracing::debug!(%error, "the kubelet cannot report on a pod");
                tokio::time::sleep(RETRY).await;
            }
        }
    }
}
