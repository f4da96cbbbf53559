//! The Services and the disruption budget.

use kubegraft_sdk::prelude::*;

use crate::cluster::Cluster;
use crate::config;
use crate::json::{some, some_map};
use crate::spec::Amount;

fn ports(cluster: &Cluster) -> Value {
    let ports = config::service_ports(&cluster.config);
    ports.map(|(name, port)| json!({ "name": name, "port": port, "protocol": "TCP" })).collect()
}

/// Gives each pod its DNS name, before it is ready, so that the servers find each other.
pub fn headless(cluster: &Cluster) -> Value {
    json!({
        "metadata": {
            "labels": cluster.labels(),
            "annotations": { "service.alpha.kubernetes.io/tolerate-unready-endpoints": "true" },
        },
        "spec": {
            "clusterIP": "None",
            "publishNotReadyAddresses": true,
            "selector": cluster.labels(),
            "ports": ports(cluster),
        },
    })
}

pub fn for_pod(cluster: &Cluster, pod: &str) -> Value {
    json!({ "spec": {
        "type": "NodePort",
        "externalTrafficPolicy": "Local",
        "selector": { "statefulset.kubernetes.io/pod-name": pod },
        "ports": ports(cluster),
    } })
}

/// Whether a Service has the name of one of the cluster's pods.
pub fn is_for_pod(name: &str, cluster: &Cluster) -> bool {
    let rest = name.strip_prefix(&cluster.name).and_then(|rest| rest.strip_prefix('-'));
    let numbers = rest.and_then(|rest| rest.split_once('-'));
    numbers.is_some_and(|(rack, ordinal)| {
        [rack, ordinal].iter().all(|number| number.parse::<u32>().is_ok())
    })
}

pub fn balancer_name(cluster: &Cluster) -> String {
    format!("{}-lb", cluster.name)
}

pub fn load_balancer(cluster: &Cluster) -> Option<Value> {
    let balancer = cluster.spec.seeds_finder_services.load_balancer.as_ref()?;
    let target = balancer.target_port.or(config::probe_port(&cluster.config));
    Some(json!({
        "metadata": { "labels": cluster.labels(), "annotations": some_map(&balancer.annotations) },
        "spec": {
            "type": "LoadBalancer",
            "selector": cluster.labels(),
            "loadBalancerSourceRanges": some(&balancer.load_balancer_source_ranges),
            "externalTrafficPolicy": balancer.external_traffic_policy,
            "ports": [{
                "name": balancer.port_name, "port": balancer.port.or(target), "targetPort": target,
                "protocol": "TCP",
            }],
        },
    }))
}

pub fn max_unavailable(cluster: &Cluster) -> Amount {
    cluster.spec.max_unavailable.clone().unwrap_or(Amount::Count(1))
}

pub fn budget(cluster: &Cluster, max_unavailable: &Amount) -> Value {
    json!({
        "metadata": { "labels": cluster.labels() },
        "spec": {
            "maxUnavailable": max_unavailable,
            "selector": { "matchLabels": cluster.labels() },
        },
    })
}
