//! What becomes of others' edits to the children.

use k8s::api::core::v1::Service;
use k8s::api::policy::v1::PodDisruptionBudget;
use kubegraft_sdk::prelude::*;

use crate::api::{PORT, ValkeyCluster};
use crate::cluster::Cluster;
use crate::template::{self, CLUSTER_LABEL};

/// Pods and claims are never applied again, and the Service and the budgets select by these labels.
pub fn restore_labels(cluster: &Cluster, plan: &mut Plan) {
    for instance in &cluster.instances {
        let labels = template::labels(cluster.parent, instance.shard);
        restore(instance.claim.as_ref(), &labels, plan);
        restore(instance.pod.as_ref(), &labels, plan);
    }
}

fn restore<K: Object>(live: Option<&K>, labels: &Value, plan: &mut Plan) {
    let Some(live) = live.filter(|live| !live.is_deleting()) else { return };
    let mut wanted = labels.as_object().into_iter().flatten();
    if wanted.any(|(key, value)| live.label(key) != value.as_str()) {
        plan.patch(live.target(), json!({ "metadata": { "labels": labels } })).independent();
        explain("the module's labels", live, plan);
    }
}

/// The host repairs these, and says nothing.
pub fn explain_service_and_budgets(
    parent: &ValkeyCluster,
    pass: &Pass,
    plan: &mut Plan,
) -> Result<()> {
    if let Some(service) = pass.child::<Service>(parent.name())? {
        let spec = json!(service.spec);
        let mut ports = spec["ports"].as_array().into_iter().flatten();
        if spec["selector"][CLUSTER_LABEL] != parent.name() || !ports.any(|p| p["port"] == PORT) {
            explain("the selector and port", &service, plan);
        }
    }
    // A budget that has yet to get a new spec differs without anyone's edit.
    let observed = parent.status.as_ref().map(|status| status.observed_generation);
    if observed != Some(parent.metadata.generation) {
        return Ok(());
    }
    let budgets = pass.children::<PodDisruptionBudget>()?;
    for shard in 0..parent.spec.shards.get() {
        let name = format!("{}-{shard}", parent.name());
        if let Some(budget) = budgets.iter().find(|budget| budget.name() == name)
            && json!(budget.spec)["minAvailable"] != parent.spec.replicas_per_shard
        {
            explain("minAvailable", budget, plan);
        }
    }
    Ok(())
}

fn explain<K: Object>(what: &str, live: &K, plan: &mut Plan) {
    let why = "that follows the ValkeyCluster, so an edit does not last";
    plan.event("Reset", format!("reset {what} of {} {}: {why}", K::KIND, live.name()));
}
