//! What a pass knows: the objects that exist, and what their servers say.

use std::collections::BTreeSet;

use k8s::api::core::v1::{ContainerStatus, PersistentVolumeClaim, Pod};
use kubegraft_sdk::database::{Progress, Wait};
use kubegraft_sdk::prelude::*;
use kubegraft_sdk::{Json, PlannedAction};

use crate::api::ValkeyCluster;
use crate::calls::{Order, VIEW};
use crate::password;
use crate::view::{Node, View};

pub const CONTAINER: &str = "valkey";

pub struct Cluster<'a> {
    pub parent: &'a ValkeyCluster,
    /// Each that the spec wants or that still exists, in order.
    pub instances: Vec<Instance>,
    /// Those that have answered.
    pub servers: Vec<Server>,
    /// Why the others have not.
    pub silences: Vec<Wait>,
}

/// A claim and the Pod that uses it. Both are named `PARENT-SHARD-INDEX`.
pub struct Instance {
    pub name: String,
    pub shard: u16,
    /// The spec no longer wants it.
    pub is_surplus: bool,
    pub claim: Option<PersistentVolumeClaim>,
    pub pod: Option<Pod>,
}

/// An instance that has answered. Its role comes from that answer, and never from its name.
pub struct Server {
    pub name: String,
    pub shard: u16,
    pub is_surplus: bool,
    pub pod: Pod,
    pub view: View,
}

impl<'a> Cluster<'a> {
    pub fn observe(parent: &'a ValkeyCluster, pass: &Pass) -> Result<Self> {
        let instances = find_instances(parent, pass)?;
        let secret = password::operator_secret(parent);
        let ask = |instance: &Instance| -> Progress<Server> {
            let pod = instance.running_pod()?;
            let view = pass.query(&VIEW, pod, &secret)?;
            let Instance { shard, is_surplus, .. } = *instance;
            Ok(Server { name: instance.name.clone(), shard, is_surplus, pod: pod.clone(), view })
        };
        // This asks them all before it looks at an answer, so the host runs the queries together.
        let (mut servers, mut silences) = (vec![], vec![]);
        for instance in &instances {
            match ask(instance) {
                Ok(server) => servers.push(server),
                Err(why) => {
                    silences.push(Wait::new(format!("waiting for {}: {why}", instance.name)))
                }
            }
        }
        Ok(Self { parent, instances, servers, silences })
    }

    /// The shards that have an instance, which includes those that are being removed.
    pub fn shards(&self) -> BTreeSet<u16> {
        self.instances.iter().map(|instance| instance.shard).collect()
    }

    pub fn instance(&self, name: &str) -> Option<&Instance> {
        self.instances.iter().find(|instance| instance.name == name)
    }

    pub fn servers_of(&self, shard: u16) -> impl Iterator<Item = &Server> {
        self.servers.iter().filter(move |server| server.shard == shard)
    }

    pub fn server_with_id(&self, id: &str) -> Option<&Server> {
        self.servers.iter().find(|server| server.node().id == id)
    }

    /// Every new server calls itself a primary, so the one with slots counts, or else one with replicas.
    pub fn primary_of(&self, shard: u16) -> Option<&Server> {
        let primaries = self.servers_of(shard).filter(|server| server.is_primary());
        primaries.min_by_key(|server| {
            (server.node().slots.is_empty(), self.replicas_of(server).next().is_none())
        })
    }

    pub fn replicas_of(&self, primary: &Server) -> impl Iterator<Item = &Server> {
        self.servers_of(primary.shard).filter(|server| server.follows(primary))
    }

    /// Plans an action for one server.
    pub fn order<'p, T: Json>(
        &self,
        server: &Server,
        action: &Action<Order<T>>,
        with: T,
        plan: &'p mut Plan,
    ) -> &'p mut PlannedAction {
        let (secret, node) = (password::operator_secret(self.parent), server.node().id.clone());
        plan.act(action, &server.pod, &Order { secret, node, with })
    }
}

fn find_instances(parent: &ValkeyCluster, pass: &Pass) -> Result<Vec<Instance>> {
    let (claims, pods) = (pass.children::<PersistentVolumeClaim>()?, pass.children::<Pod>()?);
    let (shards, replicas) = (parent.spec.shards.get(), parent.spec.replicas_per_shard);
    let wanted = (0..shards).flat_map(|shard| (0..=replicas).map(move |index| (shard, index)));
    let names = claims.iter().map(Object::name).chain(pods.iter().map(Object::name));
    let existing = names.filter_map(|name| {
        let mut numbers = name.rsplit('-').map(str::parse::<u16>);
        let (index, shard) = (numbers.next()?.ok()?, numbers.next()?.ok()?);
        Some((shard, index))
    });
    let places: BTreeSet<_> = wanted.chain(existing).collect();
    let instances = places.into_iter().map(|(shard, index)| {
        let name = format!("{}-{shard}-{index}", parent.name());
        Instance {
            claim: claims.iter().find(|claim| claim.name() == name).cloned(),
            pod: pods.iter().find(|pod| pod.name() == name).cloned(),
            is_surplus: shard >= shards || index > replicas,
            shard,
            name,
        }
    });
    Ok(instances.collect())
}

impl Instance {
    pub fn claim_is_going(&self) -> bool {
        self.claim.as_ref().is_some_and(Object::is_deleting)
    }

    /// The Pod if its server runs, or else why it does not.
    pub fn running_pod(&self) -> Progress<&Pod> {
        let pod = self.pod.as_ref().ok_or_else(|| Wait::new("it has no Pod"))?;
        let state = container_status(pod).and_then(|status| status.state.clone());
        let state = state.unwrap_or_default();
        match (state.running, state.waiting.and_then(|waiting| waiting.reason)) {
            _ if pod.is_deleting() => Err(Wait::new("its Pod is terminating")),
            (Some(_), _) => Ok(pod),
            (None, Some(reason)) => Err(Wait::new(format!("its Pod is in {reason}"))),
            (None, None) => Err(Wait::new("its Pod is not running")),
        }
    }
}

pub fn container_status(pod: &Pod) -> Option<&ContainerStatus> {
    let statuses = pod.status.as_ref()?.container_statuses.as_ref()?;
    statuses.iter().find(|status| status.name == CONTAINER)
}

impl Server {
    /// What it says of itself.
    pub fn node(&self) -> &Node {
        &self.view.me
    }

    pub fn is_primary(&self) -> bool {
        self.node().replica_of.is_none()
    }

    pub fn follows(&self, primary: &Self) -> bool {
        self.node().replica_of.as_ref() == Some(&primary.node().id)
    }

    pub fn is_empty(&self) -> bool {
        self.node().slots.is_empty() && !self.view.has_keys
    }
}
