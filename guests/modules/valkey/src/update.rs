//! Brings running servers up to date: in place where Valkey allows it, and else by a restart.

use kubegraft_sdk::database::{self, Member, Progress, Wait, require};
use kubegraft_sdk::prelude::*;

use crate::calls::{CONFIGURE, Configuration, FAIL_OVER};
use crate::cluster::{Cluster, Instance, Server};
use crate::password;
use crate::template::Template;

/// A failed action ends the plan. So a Pod records only what its server has accepted, and settings
/// that one server refuses reach no other.
pub fn configure(cluster: &Cluster, template: &Template, plan: &mut Plan) -> Progress {
    let mut progress = Ok(());
    for server @ Server { pod, .. } in &cluster.servers {
        if !template.is_configured(pod) && !template.needs_restart(pod) {
            let settings = template.config.live_settings();
            let password_secret = password::client_secret(cluster.parent);
            cluster.order(server, &CONFIGURE, Configuration { settings, password_secret }, plan);
            let annotations = template.configured_annotations(Some(pod));
            plan.patch(pod.target(), json!({ "metadata": { "annotations": annotations } }));
            progress = Err(Wait::new("changing the configuration"));
        }
    }
    progress
}

/// Restarts the next outdated server. A primary first hands over, and restarts as a replica.
pub fn restart(
    cluster: &Cluster,
    members: &[Member<&Server>],
    template: &Template,
    plan: &mut Plan,
) -> Progress {
    // A claim that someone has deleted goes once its Pod does.
    let loses_claim =
        |server: &Server| cluster.instance(&server.name).is_some_and(Instance::claim_is_going);
    let is_due = |server: &&Server| {
        !server.is_surplus && (template.needs_restart(&server.pod) || loses_claim(server))
    };
    let Some(server) = database::one_at_a_time(members, is_due)? else { return Ok(()) };
    hand_over(server, cluster, plan)?;
    let name = &server.name;
    require(
        !loses_claim(server) || server.node().slots.is_empty(),
        format!("the claim of {name} is being deleted, and has the only copy; add a replica"),
    )?;
    plan.delete(server.pod.target()).replaced_by(template.pod(name, server.shard));
    let news = format!("restarting {name}");
    plan.event("Restarting", &news);
    Err(Wait::new(news))
}

/// Waits until this server takes no writes, if it has a replica that could take them.
pub fn hand_over(server: &Server, cluster: &Cluster, plan: &mut Plan) -> Progress {
    let successor = cluster.replicas_of(server).min_by_key(|replica| replica.is_surplus);
    let Some(successor) = successor.filter(|_| !server.node().slots.is_empty()) else {
        return Ok(());
    };
    cluster.order(successor, &FAIL_OVER, (), plan);
    let news = format!("failing over from {} to {}", server.name, successor.name);
    plan.event("FailingOver", &news);
    Err(Wait::new(news))
}
