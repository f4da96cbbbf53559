//! Spreads the slots evenly over the shards that the spec wants, which drains the others.

use kubegraft_sdk::database::{Progress, Wait, require};
use kubegraft_sdk::prelude::*;

use crate::calls::{MOVE_SLOTS, Move};
use crate::cluster::{Cluster, Server};
use crate::view::SLOT_COUNT;

/// The host need not be there for a migration to finish, so this is all it takes to resume.
pub fn wait_for_migrations(cluster: &Cluster) -> Progress {
    let busy = cluster.servers.iter().filter(|server| server.is_primary() && server.view.migrating);
    let names: Vec<_> = busy.map(|server| server.name.as_str()).collect();
    require(names.is_empty(), format!("slots are moving on {}", names.join(" and ")))
}

/// Starts one migration, from a shard that has more than its share to one that has less.
pub fn rebalance(cluster: &Cluster, plan: &mut Plan) -> Progress {
    let primaries = || cluster.shards().into_iter().filter_map(|shard| cluster.primary_of(shard));
    let has = |primary: &Server| primary.node().slots.len();
    let share = |primary: &Server| share(primary.shard, cluster.parent.spec.shards.get());
    let from = primaries().find(|primary| has(primary) > share(primary));
    let to = primaries().find(|primary| has(primary) < share(primary));
    let (Some(from), Some(to)) = (from, to) else { return Ok(()) };

    let count = (has(from) - share(from)).min(share(to) - has(to));
    let slots = from.node().slots.iter().skip(has(from) - count).collect();
    cluster.order(from, &MOVE_SLOTS, Move { slots, to: to.node().id.clone() }, plan);

    let mut news = format!("moving {count} slots from shard {} to shard {}", from.shard, to.shard);
    // The receiver knows the cause, and the sender often only that the connection has closed.
    match to.view.migration_error.as_ref().or(from.view.migration_error.as_ref()) {
        Some(cause) => {
            news += &format!("; the last migration failed: {cause}");
            plan.warn("MigrationFailed", &news);
        }
        None => plan.event("MovingSlots", &news),
    }
    Err(Wait::new(news))
}

/// The last check before a shard's volumes are deleted. It does not take `rebalance` on trust.
pub fn wait_until_drained(cluster: &Cluster, shard: u16) -> Progress {
    cluster.servers_of(shard).try_for_each(|server| {
        require(server.is_empty(), format!("{} still holds slots or keys", server.name))
    })
}

/// How many slots a shard should have.
fn share(shard: u16, shards: u16) -> usize {
    let (shard, shards) = (usize::from(shard), usize::from(shards));
    if shard < shards { SLOT_COUNT / shards + usize::from(shard < SLOT_COUNT % shards) } else { 0 }
}
