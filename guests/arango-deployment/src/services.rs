//! ArangoMembers, Services and disruption budgets.

use std::time::Duration;

use k8s::api::core::v1::Service;
use k8s::api::policy::v1::PodDisruptionBudget;
use kubegraft_sdk::prelude::*;

use crate::deployment::Deployment;
use crate::group::Group;
use crate::members::Member;
use crate::spec::{Mode, given};
use crate::template::{EXPORTER, EXPORTER_PORT, PORT, SERVER};
use crate::{ArangoMember, defaults, observed};

/// How long `Auto` waits for a load balancer.
const PATIENCE: Duration = Duration::from_secs(60);
/// On the external Service: it has had an address, so losing it later is an outage, not a verdict.
const HAD_ADDRESS: &str = "kubegraft.dev/had-address";

pub fn exporter_name(deployment: &Deployment) -> String {
    format!("{}-exporter", deployment.name())
}

fn service(deployment: &Deployment, group: Option<Group>) -> Value {
    json!({
        "metadata": deployment.metadata(group),
        "spec": {
            "type": "ClusterIP",
            "selector": deployment.selector(group),
            "ports": [{ "name": SERVER, "protocol": "TCP", "port": PORT, "targetPort": SERVER }],
        },
    })
}

pub fn plan(
    deployment: &Deployment,
    members: &[Member],
    pass: &Pass,
    plan: &mut Plan,
) -> Result<()> {
    let spec = &deployment.spec;
    let children = pass.children::<Service>()?;
    let child = |name: &str| children.iter().find(|service| service.name() == name);

    let mut headless = service(deployment, None);
    headless["spec"]["clusterIP"] = "None".into();
    headless["spec"]["publishNotReadyAddresses"] = true.into();
    plan.child::<Service>(&deployment.headless_name(), headless).independent();
    let clients = service(deployment, Some(spec.serving_group()));
    plan.child::<Service>(deployment.name(), clients).independent();
    let external = format!("{}-ea", deployment.name());
    external_access(deployment, &external, child(&external), pass, plan)?;
    if spec.metrics.enabled {
        let mut exporter = service(deployment, None);
        let target = if spec.exporter_image().is_some() { EXPORTER } else { SERVER };
        exporter["spec"]["clusterIP"] = "None".into();
        exporter["spec"]["ports"] = json!([{ "name": EXPORTER, "protocol": "TCP", "port": EXPORTER_PORT, "targetPort": target }]);
        plan.child::<Service>(&exporter_name(deployment), exporter).independent();
    }

    for member in members {
        let name = deployment.member_name(member);
        let object = json!({
            "metadata": deployment.metadata(Some(member.group)),
            "spec": { "group": member.group.number(), "id": member.id, "deploymentUID": deployment.parent.uid() },
        });
        plan.child::<ArangoMember>(&name, object).independent();
        // One that kube-arangodb made for this member serves as it is.
        if child(&name).is_none()
            && pass.get::<Service>(&name)?.is_some_and(|it| belongs_to_member(&it))
        {
            continue;
        }
        let mut own = service(deployment, Some(member.group));
        own["spec"]["selector"] = json!(deployment.member_selector(member));
        own["spec"]["publishNotReadyAddresses"] = true.into();
        plan.child::<Service>(&name, own).owned_by(Target::of::<ArangoMember>(&name)).independent();
    }

    if spec.is_production() && spec.mode() == Mode::Cluster {
        spec.groups().for_each(|group| budget(deployment, group, plan));
    }
    Ok(())
}

fn belongs_to_member(service: &Service) -> bool {
    let mut owners = service.metadata.owner_references.iter().flatten();
    owners.any(|owner| owner.kind == "ArangoMember" && owner.name == service.name())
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

fn external_access(
    deployment: &Deployment,
    name: &str,
    live: Option<&Service>,
    pass: &Pass,
    plan: &mut Plan,
) -> Result<()> {
    let access = &deployment.spec.external_access;
    let mut wanted = service(deployment, Some(deployment.spec.serving_group()));
    let type_ = match access.type_.as_deref().unwrap_or("Auto") {
        "None" => {
            if let Some(live) = live.filter(|live| !live.is_deleting()) {
                plan.delete(live.target()).independent();
            }
            return Ok(());
        }
        "Managed" => {
            live.inspect(|live| plan.keep(live.target()));
            let others = access.managed_service_names.iter().filter(|other| *other != name);
            for name in others.map(String::as_str).chain([name]) {
                let Some(service) = pass.get::<Service>(name)? else { continue };
                let (from, to) = (&json!(service)["spec"]["selector"], &wanted["spec"]["selector"]);
                if from != to {
                    let patch = json!({ "spec": { "selector": defaults::merge_patch(from, to) } });
                    plan.patch(service.target(), patch).independent();
                }
            }
            return Ok(());
        }
        "Auto" => live.map_or("LoadBalancer", |live| automatic_type(live, &mut wanted, pass, plan)),
        chosen => chosen,
    };
    let spec = &mut wanted["spec"];
    spec["type"] = type_.into();
    spec["ports"][0]["nodePort"] = json!(access.node_port.filter(|port| *port != 0));
    if type_ == "LoadBalancer" {
        let ranges = &access.load_balancer_source_ranges;
        spec["loadBalancerIP"] = json!(access.load_balancer_ip.as_deref().and_then(given));
        spec["loadBalancerSourceRanges"] = json!(Some(ranges).filter(|it| !it.is_empty()));
    }
    plan.child::<Service>(name, wanted).independent();
    Ok(())
}

fn automatic_type(
    live: &Service,
    wanted: &mut Value,
    pass: &Pass,
    plan: &mut Plan,
) -> &'static str {
    let seen = json!(live);
    if seen["spec"]["type"] == "NodePort" {
        return "NodePort";
    }
    if !seen["status"]["loadBalancer"]["ingress"][0].is_null()
        || live.annotation(HAD_ADDRESS).is_some()
    {
        wanted["metadata"]["annotations"][HAD_ADDRESS] = "true".into();
        return "LoadBalancer";
    }
    if observed::has_lived(live, PATIENCE, pass, plan) { "NodePort" } else { "LoadBalancer" }
}
