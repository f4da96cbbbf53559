//! What all the servers say, and whether they are one cluster.

use kubegraft_sdk::database::{self, Member, Wait};
use kubegraft_sdk::prelude::*;

use super::login::{Logins, seeds};
use super::orders::Orders;
use super::pause::Pause;
use crate::cluster::Cluster;
use crate::health;
use crate::live::{Live, LiveRack};
use crate::parent::AerospikeCluster;
use crate::server::calls::{RECLUSTER, STATUS, TIP};
use crate::server::login::Login;
use crate::server::node::{Node, id_of};

/// A pod whose server has answered.
pub struct Server<'a> {
    pub rack: &'a LiveRack<'a>,
    pub ordinal: u32,
    pub name: String,
    pub login: Login,
    pub node: Node,
}

impl Server<'_> {
    pub fn is_leaving(&self) -> bool {
        self.ordinal >= self.rack.size
    }

    /// Whether it has a namespace, and is on its roster if there is one.
    pub fn serves(&self, namespace: &str) -> bool {
        self.node.namespaces.get(namespace).is_some_and(|namespace| {
            let mut rosters = namespace.roster.iter();
            rosters.all(|roster| roster.active.iter().any(|entry| id_of(entry) == self.node.id))
        })
    }

    /// Whether it is quiesced, or will be at the next recluster.
    pub fn is_quiescing(&self) -> bool {
        self.node.namespaces.values().any(|each| each.pending_quiesce || each.quiesced)
    }
}

pub struct Survey<'a> {
    pub cluster: &'a Cluster,
    pub servers: Vec<Server<'a>>,
    /// Some pod that may have data is down or missing.
    pub lacks_members: bool,
    /// The pods that are ready, and so must answer.
    ready: Vec<Member<()>>,
}

impl<'a> Survey<'a> {
    pub fn take(parent: &AerospikeCluster, live: &'a Live<'a>, pass: &Pass) -> Result<Self, Pause> {
        let logins = Logins::of(parent, live, pass)?;
        let (mut servers, mut ready) = (vec![], vec![]);
        let mut lacks_members = live.racks.iter().any(LiveRack::lacks_members);
        for rack in &live.racks {
            for ordinal in (0..rack.replicas).filter(|ordinal| !rack.never_had_data(*ordinal)) {
                let pod =
                    rack.pod(ordinal).filter(|pod| health::is_running(pod) && !pod.is_deleting());
                let Some(pod) = pod else {
                    lacks_members = true;
                    continue;
                };
                let login = logins.to(pod).ok_or_else(|| failed("it has no service port"));
                let answer = login.and_then(|login| Ok((pass.query(&STATUS, pod, &login)?, login)));
                if health::is_ready(pod) {
                    ready.push(Member::new(pod.name(), ()).check(&answer, |_| Ok(())));
                }
                match answer {
                    Ok((node, login)) => {
                        servers.push(Server {
                            rack,
                            ordinal,
                            name: pod.name().into(),
                            login,
                            node,
                        });
                    }
                    // That it is down must be known, and not merely be likely.
                    Err(CallError::Pending) => {
                        ready.push(Member::new(pod.name(), ()));
                    }
                    Err(_) => lacks_members = true,
                }
            }
        }
        Ok(Self { cluster: live.cluster, servers, lacks_members, ready })
    }

    pub fn all_answer(&self) -> Result<(), Pause> {
        let some = || database::require(!self.servers.is_empty(), "no server runs");
        let answered = database::wait_until_healthy(&self.ready).and_then(|()| some());
        answered.map_err(|why| Pause::stuck(format!("the database cannot be asked, {why}")))
    }

    /// Waits until the servers that answer are one cluster with no other node in it, and tells those
    /// that are apart where the largest group is.
    pub fn form(&self, orders: &mut Orders) -> Result<(), Pause> {
        let count = self.servers.len();
        let Some(anchor) = self.servers.iter().rev().max_by_key(|server| server.node.cluster_size)
        else {
            return Err(Pause::stuck("no server runs"));
        };
        let is_apart = |server: &&Server| {
            server.name != anchor.name
                && (server.node.cluster_key != anchor.node.cluster_key
                    || server.node.cluster_size < 2)
        };
        let apart: Vec<_> = self.servers.iter().filter(is_apart).collect();
        if let Some(first) = apart.first() {
            if let Some(seed) = seeds(self.cluster, &anchor.name).pop() {
                apart.iter().for_each(|server| orders.try_to(TIP, server, seed.clone()));
            }
            return Err(Pause::busy(format!(
                "{} is not in the cluster of {}",
                first.name, anchor.name
            )));
        }
        self.require_of_all(|server| {
            let size = server.node.cluster_size;
            database::require(
                size == count,
                format!("it counts {size} nodes, and {count} answer"),
            )?;
            database::require(server.node.formed, "its cluster is still forming")
        })
    }

    /// Waits for the first server of which this does not hold.
    pub fn require_of_all(&self, judge: impl Fn(&Server) -> Result<(), Wait>) -> Result<(), Pause> {
        let members =
            self.servers.iter().map(|each| Member::new(&each.name, ()).with_health(judge(each)));
        Ok(database::wait_until_healthy(&Vec::from_iter(members))?)
    }

    pub fn recluster(&self, orders: &mut Orders, why: String) -> Pause {
        match self.servers.iter().find(|server| server.node.id == server.node.principal) {
            Some(principal) => {
                orders.give(RECLUSTER, principal, ());
                Pause::busy(why)
            }
            None => Pause::stuck("no server says that it is the cluster's principal"),
        }
    }
}
