//! Removes the instances that the spec no longer wants. This is the step that deletes data.

use kubegraft_sdk::database::{Progress, Wait};
use kubegraft_sdk::prelude::*;

use crate::cluster::{Cluster, Server};
use crate::{instances, slots, update};

/// By now every server has answered in this pass, all agree, and each replica is in sync.
pub fn remove_surplus(cluster: &Cluster, plan: &mut Plan) -> Progress {
    let mut surplus: Vec<_> = cluster.servers.iter().filter(|server| server.is_surplus).collect();
    if surplus.is_empty() {
        return Ok(());
    }
    surplus.iter().try_for_each(|server| make_dispensable(server, cluster, plan))?;

    // The replicas go first, so that a crash in between leaves none without its primary.
    surplus.sort_by_key(|server| server.is_primary());
    let names: Vec<_> = surplus.iter().map(|server| server.name.as_str()).collect();
    for instance in names.iter().filter_map(|name| cluster.instance(name)) {
        instances::delete(instance, plan);
    }
    let news = format!("removing {}", names.join(", "));
    plan.event("Removing", &news);
    Err(Wait::new(news))
}

/// Waits until all that this server holds is also on servers that stay.
fn make_dispensable(server: &Server, cluster: &Cluster, plan: &mut Plan) -> Progress {
    if server.shard < cluster.parent.spec.shards.get() {
        update::hand_over(server, cluster, plan)
    } else {
        slots::wait_until_drained(cluster, server.shard)
    }
}
