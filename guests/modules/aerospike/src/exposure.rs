//! Decides what may be reached from outside the Kubernetes cluster.
//!
//! A database that anyone could log in to gets no new node port, host port, host network or load
//! balancer. What it already has stays, because clients depend on it.

use k8s::api::core::v1::{Pod, Service};
use kubegraft_sdk::prelude::*;

use crate::cluster::Cluster;
use crate::json::items;
use crate::parent::AerospikeCluster;
use crate::record::{RECORD, Record, load};
use crate::workload::{SERVER, container};
use crate::{approval, config, inherit, live, password, services};

pub const WITHOUT_PASSWORD: &str = "kubegraft.dev/publish-without-password";

/// The ways in that the cluster may have.
pub struct Exposure {
    /// Clients may be told the addresses of nodes.
    node_addresses: bool,
    host_ports: bool,
    host_network: bool,
    load_balancer: bool,
    /// Why nothing new may be published, and how to change that.
    obstacle: Option<String>,
}

impl Exposure {
    pub fn decide(
        parent: &AerospikeCluster,
        cluster: &Cluster,
        completed: Option<&Cluster>,
        pass: &Pass,
    ) -> Result<Self> {
        let sets = live::sets(parent, pass)?;
        let pods: Vec<Pod> = pass.list(&Selector::from(&cluster.labels()))?;
        let templates = sets.values().map(|set| set["spec"]["template"]["spec"].clone());
        let pod_specs: Vec<Value> =
            templates.chain(pods.iter().map(|pod| json!(pod.spec))).collect();
        let mut servers = pod_specs.iter().filter_map(|spec| container(spec, SERVER));
        let has_host_ports = servers
            .any(|server| items(&server["ports"]).iter().any(|port| port["hostPort"].is_number()));

        let mut existing = pass.children::<Service>()?;
        existing.extend(inherit::owned::<Service>(parent, pass)?);
        let has_service = |is_wanted: &dyn Fn(&str) -> bool| {
            existing.iter().any(|service| is_wanted(service.name()))
        };
        // The original's Services for pods have no labels, so they are not seen before adoption.
        let was_given_node_ports = |set: &Value| match load::<Record>(set, RECORD) {
            Some(record) => {
                record.node_ports.unwrap_or(completed.is_some_and(Cluster::needs_pod_services))
            }
            None => completed.unwrap_or(cluster).needs_pod_services(),
        };
        let has_node_ports = has_service(&|name| services::is_for_pod(name, cluster))
            || sets.values().any(was_given_node_ports);

        let obstacle = obstacle(parent, cluster);
        let (allowed, pod) = (obstacle.is_none(), &cluster.spec.pod_spec);
        let needs_host_ports = cluster.asks_for_node_addresses() || pod.host_network;
        Ok(Self {
            node_addresses: allowed
                || if pod.multi_pod_per_host { has_node_ports } else { has_host_ports },
            host_ports: has_host_ports || (allowed && needs_host_ports),
            host_network: allowed || pod_specs.iter().any(|spec| spec["hostNetwork"] == true),
            load_balancer: allowed || has_service(&|name| name == services::balancer_name(cluster)),
            obstacle,
        })
    }

    /// Takes out of a cluster what it may not have, and notes that in the cluster.
    pub fn restrict(&self, cluster: &mut Cluster) {
        cluster.hides_node_addresses = cluster.asks_for_node_addresses() && !self.node_addresses;
        cluster.host_ports &= self.host_ports;
        let spec = &mut cluster.spec;
        let balancer = spec.seeds_finder_services.load_balancer.take_if(|_| !self.load_balancer);
        let withheld = [
            cluster.hides_node_addresses.then_some(
                "node addresses (or set the four kinds of access in aerospikeNetworkPolicy to pod)",
            ),
            (spec.pod_spec.host_network && !self.host_network).then_some("podSpec.hostNetwork"),
            balancer.map(|_| "seedsFinderServices.loadBalancer"),
        ];
        spec.pod_spec.host_network &= self.host_network;

        let Some(obstacle) = &self.obstacle else { return };
        let withheld: Vec<_> = withheld.into_iter().flatten().collect();
        cluster.withheld = (!withheld.is_empty()).then(|| {
            format!(
                "these are not published: {}. The cause is that {obstacle}",
                withheld.join(", ")
            )
        });
        let is_on_nodes = cluster.needs_pod_services()
            || cluster.host_ports
            || cluster.spec.pod_spec.host_network;
        cluster.no_new_ports = is_on_nodes.then(|| obstacle.clone());
    }
}

fn obstacle(parent: &AerospikeCluster, cluster: &Cluster) -> Option<String> {
    if cluster.is_secure() && !password::was_changed(parent) {
        return Some("the admin password has not been set yet".into());
    }
    let keeps_users = cluster
        .racks
        .iter()
        .all(|rack| rack.storage.is_persistent(config::work_directory(&rack.config)));
    let cause = match (cluster.is_secure(), keeps_users) {
        _ if parent.annotation(WITHOUT_PASSWORD) == Some("true") => return None,
        (true, true) => return None,
        (true, false) => {
            "a restart can bring back the default admin password. Put the work directory on a \
             persistent volume"
        }
        (false, _) => "the database asks for no password. Turn on aerospikeConfig.security",
    };
    let command = approval::annotate(parent, WITHOUT_PASSWORD, "true");
    Some(format!("{cause}, or let in everyone who can reach it with: {command}"))
}
