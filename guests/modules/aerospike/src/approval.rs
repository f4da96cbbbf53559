//! The user's word that a pod's data may go.

use k8s::api::core::v1::Pod;
use kubegraft_sdk::database::Approvals;
use kubegraft_sdk::prelude::*;

use crate::live::LiveRack;
use crate::parent::AerospikeCluster;

/// Says on the parent what the user must act on. Events expire, and the original CRD has no
/// conditions.
pub const BLOCKED: &str = "kubegraft.dev/blocked";

/// Names one incarnation of a member, so that an approval never covers a later one.
pub fn name(rack: &LiveRack, ordinal: u32) -> String {
    let identity = rack.pod(ordinal).map(Pod::uid).map(str::to_owned).unwrap_or_else(|| {
        let claims: Vec<_> = rack.claims_of(ordinal).map(Object::uid).collect();
        rack.unlisted.get(&ordinal).map_or_else(|| digest(&claims), digest)
    });
    format!("{}@{}", rack.pod_name(ordinal), identity.chars().take(8).collect::<String>())
}

/// Forces a restart that loses nothing. It differs from [`name`], so that it cannot approve the loss
/// that a later edit adds to that restart.
pub fn restart_name(rack: &LiveRack, ordinal: u32) -> String {
    format!("{}/restart", name(rack, ordinal))
}

pub fn covers(parent: &AerospikeCluster, rack: &LiveRack, ordinal: u32) -> bool {
    Approvals::of(parent).covers(&name(rack, ordinal))
}

/// The command that sets an annotation of the parent.
pub fn annotate(parent: &AerospikeCluster, key: &str, value: &str) -> String {
    format!(
        "kubectl annotate aerospikecluster {} -n {} --overwrite {key}={value}",
        parent.name(),
        parent.namespace()
    )
}
