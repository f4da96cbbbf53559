//! The disruption budgets of a cluster in production.

use k8s::api::policy::v1::PodDisruptionBudget;
use kubegraft_sdk::prelude::*;

use crate::deployment::Deployment;
use crate::group::Group;
use crate::mode::Mode;

pub fn plan(deployment: &Deployment, plan: &mut Plan) {
    let spec = &deployment.spec;
    if spec.is_production() && spec.mode() == Mode::Cluster {
        spec.groups().for_each(|group| budget(deployment, group, plan));
    }
}

fn budget(deployment: &Deployment, group: Group, plan: &mut Plan) {
    let most = if group == Group::Coordinators { 2 } else { usize::MAX };
    let budget = json!({
        "metadata": deployment.metadata(Some(group)),
        "spec": {
            "minAvailable": deployment.spec.count(group).saturating_sub(1).min(most),
            "selector": { "matchLabels": deployment.selector(Some(group)) },
        },
    });
    let name = format!("{}-{}-pdb", deployment.name(), group.role());
    plan.child::<PodDisruptionBudget>(&name, budget).independent();
}
