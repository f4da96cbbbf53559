//! The Service that leads to the database from outside the cluster.
//!
//! While the root password may be empty, what is published stays, and nothing more is published.

use std::time::Duration;

use k8s::api::core::v1::Service;
use kubegraft_sdk::prelude::*;

use crate::api::DEPLOYMENT_LABEL;
use crate::deployment::Deployment;
use crate::json::merge_patch;
use crate::password::PasswordState;
use crate::report::{self, EXTERNAL_ACCESS_HELD};
use crate::spec::given;
use crate::{metadata, observed, services};

/// How long `Auto` waits for a load balancer.
const LOAD_BALANCER_TIMEOUT: Duration = Duration::from_secs(60);
/// On the external Service: it has had an address, so losing it later is an outage, not a verdict.
const HAD_ADDRESS: &str = "kubegraft.dev/had-address";

/// Returns why the spec's `externalAccess.type` is not carried out, if it names one.
pub fn plan(
    deployment: &Deployment,
    password: PasswordState,
    pass: &Pass,
    plan: &mut Plan,
) -> Result<Option<String>> {
    let name = format!("{}-ea", deployment.name());
    let child = pass.children::<Service>()?.into_iter().find(|service| service.name() == name);
    let type_ = deployment.spec.external_access.type_.as_deref();
    let may_publish = password == PasswordState::Set;
    // The Service is not applied while it is held, so its metadata follows as a claim's does.
    let group = Some(deployment.spec.serving_group());
    let is_patched = child.as_ref().filter(|_| type_ != Some("None")).is_some_and(|child| {
        metadata::follow(deployment, group, BTreeMap::new(), child, plan).is_some()
    });
    let is_held = match type_.unwrap_or("Auto") {
        "None" => {
            if let Some(child) = child.filter(|child| !child.is_deleting()) {
                plan.delete(child.target()).independent();
            }
            false
        }
        "Managed" => {
            child.inspect(|child| plan.keep(child.target()));
            select_servers(deployment, &name, may_publish, pass, plan)?
        }
        type_ => {
            let wanted = wanted(deployment, type_, child.as_ref(), pass, plan);
            let is_held = !may_publish && {
                let live = if child.is_some() { child.clone() } else { pass.get(&name)? };
                live.is_none_or(|live| publishes_more(deployment, &wanted, &live))
            };
            if !is_held && !is_patched {
                plan.child::<Service>(&name, wanted).independent();
            } else if let Some(child) = child {
                plan.keep(child.target());
            }
            is_held
        }
    };
    let message = (is_held && password == PasswordState::Unknown).then(|| explain(deployment));
    let parent = deployment.parent;
    report::notice(parent, plan, EXTERNAL_ACCESS_HELD, "NoRootPassword", message.clone());
    Ok(message.filter(|_| type_.is_some()))
}

fn explain(deployment: &Deployment) -> String {
    let spec = &deployment.spec;
    let cause = if spec.jwt_secret().is_none() {
        "authentication is off. To publish it anyway, create a Service yourself"
    } else if spec.root_password_secret().is_none() {
        "the root password may be empty. Set spec.bootstrap.passwordSecretNames.root to Auto or \
         to the name of a Secret, then follow the Ready condition"
    } else {
        "the root password may be empty. The Ready condition says how to set it"
    };
    format!("Nothing new is published outside the cluster, because {cause}")
}

/// Points the user's Services at the servers. Returns whether one was held back.
fn select_servers(
    deployment: &Deployment,
    usual_name: &str,
    may_publish: bool,
    pass: &Pass,
    plan: &mut Plan,
) -> Result<bool> {
    let wanted = json!(deployment.selector(Some(deployment.spec.serving_group())));
    let names = deployment.spec.external_access.managed_service_names.iter().map(String::as_str);
    let mut is_held = false;
    for name in names.filter(|name| *name != usual_name).chain([usual_name]) {
        let Some(service) = pass.get::<Service>(name)? else { continue };
        let live = json!(service.spec);
        if !may_publish && is_external(&live) && !selects(deployment, &live) {
            is_held = true;
        } else if live["selector"] != wanted {
            let selector = merge_patch(&live["selector"], &wanted);
            plan.patch(service.target(), json!({ "spec": { "selector": selector } })).independent();
        }
    }
    Ok(is_held)
}

fn is_external(spec: &Value) -> bool {
    spec["type"] == "LoadBalancer"
        || spec["type"] == "NodePort"
        || spec["externalIPs"][0].is_string()
}

fn selects(deployment: &Deployment, spec: &Value) -> bool {
    spec["selector"][DEPLOYMENT_LABEL] == deployment.name()
}

/// Whether the wanted Service can be reached from somewhere that the live one cannot.
fn publishes_more(deployment: &Deployment, wanted: &Value, live: &Service) -> bool {
    let (wanted, current) = (&wanted["spec"], json!(live.spec));
    if live.is_deleting() || !is_external(&current) || !selects(deployment, &current) {
        return true;
    }
    let ranges =
        |spec: &Value| spec["loadBalancerSourceRanges"].as_array().cloned().unwrap_or_default();
    let (from, to) = (ranges(&current), ranges(wanted));
    let admits_more =
        !from.is_empty() && (to.is_empty() || to.iter().any(|range| !from.contains(range)));
    let moves = current["loadBalancerIP"] != wanted["loadBalancerIP"];
    wanted["type"] == "LoadBalancer" && (current["type"] != "LoadBalancer" || admits_more || moves)
}

fn wanted(
    deployment: &Deployment,
    type_: &str,
    live: Option<&Service>,
    pass: &Pass,
    plan: &mut Plan,
) -> Value {
    let access = &deployment.spec.external_access;
    let group = Some(deployment.spec.serving_group());
    let mut wanted = services::service(deployment, group);
    wanted["metadata"] = metadata::tracked(deployment, group);
    let type_ = match type_ {
        "Auto" => live.map_or("LoadBalancer", |live| automatic_type(live, &mut wanted, pass, plan)),
        chosen => chosen,
    };
    let spec = &mut wanted["spec"];
    spec["type"] = type_.into();
    spec["ports"][0]["nodePort"] = json!(access.node_port.filter(|port| *port != 0));
    if type_ == "LoadBalancer" {
        let ranges = &access.load_balancer_source_ranges;
        spec["loadBalancerIP"] = json!(access.load_balancer_ip.as_deref().and_then(given));
        spec["loadBalancerSourceRanges"] = json!((!ranges.is_empty()).then_some(ranges));
    }
    wanted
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
    if observed::has_lived(live, LOAD_BALANCER_TIMEOUT, pass, plan) {
        "NodePort"
    } else {
        "LoadBalancer"
    }
}
