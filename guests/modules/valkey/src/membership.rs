//! Makes one cluster of the servers: all know each other, and each shard has one primary.

use kubegraft_sdk::database::{Approvals, Progress, Wait, require};
use kubegraft_sdk::prelude::*;

use crate::calls::{FORGET, MEET, REPLICATE, TAKE_ALL_SLOTS, TAKE_OVER};
use crate::cluster::{Cluster, Server};

/// Tells each server of those that it does not know, or knows at an old address. So the same step
/// serves a new server, and a cluster in which every Pod has moved and none can find another.
pub fn introduce(cluster: &Cluster, plan: &mut Plan) -> Progress {
    let mut progress = Ok(());
    for server in &cluster.servers {
        let is_unknown = |other: &&Server| {
            server
                .view
                .node(&other.node().id)
                .is_none_or(|seen| seen.address != other.node().address)
        };
        let unknown: Vec<_> = cluster.servers.iter().filter(is_unknown).collect();
        if let Some(first) = unknown.first() {
            let addresses = unknown.iter().map(|other| other.node().address.clone());
            cluster.order(server, &MEET, addresses.collect(), plan).independent();
            progress = Err(Wait::new(format!("introducing {} to {}", server.name, first.name)));
        }
    }
    progress
}

/// Gives a new cluster's first server every slot. From then on it is a cluster that has to grow.
pub fn form(cluster: &Cluster, plan: &mut Plan) -> Progress {
    let knows_no_owner = |server: &Server| server.view.nodes().all(|node| node.slots.is_empty());
    let is_new = cluster.servers.iter().all(|server| server.is_empty() && knows_no_owner(server));
    let Some(first) = cluster.primary_of(0).filter(|_| is_new) else { return Ok(()) };
    cluster.order(first, &TAKE_ALL_SLOTS, (), plan);
    Err(Wait::new("forming the cluster"))
}

/// Valkey itself promotes a replica of a primary that has gone with its volume, if most primaries are
/// left to vote. Otherwise a person decides, since the old volume may yet be found, with more on it.
pub fn replace_lost_primary(cluster: &Cluster, plan: &mut Plan) -> Progress {
    let orphans = cluster.servers.iter().filter_map(|server| {
        let primary = server.view.node(server.node().replica_of.as_ref()?)?;
        let is_lost = !primary.slots.is_empty() && cluster.server_with_id(&primary.id).is_none();
        is_lost.then_some((server, primary))
    });
    let Some((heir, lost)) = orphans.max_by_key(|(server, _)| server.view.stalled_at) else {
        return Ok(());
    };
    let (name, shard) = (&heir.name, heir.shard);
    let risk = format!("shard {shard} has lost its primary, and {name} may lack the last writes");
    Approvals::of(cluster.parent).hold(&format!("primary@{:.8}", lost.id), Err(Wait::new(risk)))?;
    cluster.order(heir, &TAKE_OVER, lost.id.clone(), plan);
    Err(Wait::new(format!("making {name} the primary of shard {shard}")))
}

/// Makes each empty server a replica of its shard's primary. One that holds data is never told to.
pub fn attach_replicas(cluster: &Cluster, plan: &mut Plan) -> Progress {
    let mut progress = Ok(());
    for server in &cluster.servers {
        let (name, shard) = (&server.name, server.shard);
        let primary = cluster.primary_of(shard);
        let primary = primary.ok_or_else(|| Wait::new(format!("shard {shard} has no primary")))?;
        if *name != primary.name && !server.follows(primary) {
            let role = format!("a replica of {}", primary.name);
            require(server.is_empty(), format!("{name} should be {role}, but holds other data"))?;
            cluster.order(server, &REPLICATE, primary.node().id.clone(), plan).independent();
            progress = Err(Wait::new(format!("making {name} {role}")));
        }
    }
    progress
}

/// Every instance has answered, so a node that is none of them has gone with its volume.
pub fn forget_the_departed(cluster: &Cluster, plan: &mut Plan) -> Progress {
    let mut progress = Ok(());
    for server in &cluster.servers {
        let ids = server.view.peers.iter().map(|node| node.id.clone());
        let departed: Vec<_> = ids.filter(|id| cluster.server_with_id(id).is_none()).collect();
        if !departed.is_empty() {
            cluster.order(server, &FORGET, departed, plan).independent();
            progress = Err(Wait::new("forgetting the servers that are gone"));
        }
    }
    progress
}
