//! What it takes for the cluster, and for each server, to be healthy.

use std::collections::BTreeSet;

use kubegraft_sdk::database::{Member, Progress, require};

use crate::cluster::{Cluster, Server};
use crate::view::SLOT_COUNT;

pub fn wait_for_every_answer(cluster: &Cluster) -> Progress {
    cluster.silences.first().cloned().map_or(Ok(()), Err)
}

/// The module never gives such slots to an empty server, which would hide that their keys are lost.
pub fn wait_until_every_slot_is_served(cluster: &Cluster) -> Progress {
    // For a moment, two servers can claim one slot, so a sum would not do.
    let served = cluster.servers.iter().flat_map(|server| server.node().slots.iter());
    let unserved = SLOT_COUNT.saturating_sub(BTreeSet::from_iter(served).len());
    require(unserved == 0, format!("{unserved} slots have no primary that answers"))
}

/// Each server with its health. The replicas come first, and so are restarted first.
pub fn members<'a>(cluster: &'a Cluster) -> Vec<Member<&'a Server>> {
    let member = |server: &'a Server| {
        Member::new(&server.name, server)
            .with_health(require(!server.view.syncing, "it is not in sync with its primary"))
            .with_health(agrees_with_the_others(server, cluster))
            .with_health(require(!server.view.down, "it takes the cluster to be down"))
    };
    let mut members: Vec<_> = cluster.servers.iter().map(member).collect();
    members.sort_by_key(|member| member.value.is_primary());
    members
}

/// News spreads by gossip. A change that begins before the last one is known to all can undo it.
fn agrees_with_the_others(server: &Server, cluster: &Cluster) -> Progress {
    cluster.servers.iter().try_for_each(|other| {
        let (name, seen) = (&other.name, server.view.node(&other.node().id));
        require(seen.is_some_and(|seen| !seen.unreachable), format!("it cannot reach {name}"))?;
        require(seen == Some(other.node()), format!("it has old news of {name}"))
    })
}
