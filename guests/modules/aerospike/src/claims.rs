//! Which claims the user asked to have deleted.

use k8s::api::core::v1::PersistentVolumeClaim;
use kubegraft_sdk::prelude::*;

use crate::cluster::{Cluster, rack_of};
use crate::record::Record;
use crate::storage::{Storage, Volume};
use crate::workload::VOLUME_ANNOTATION;

/// Whether a claim goes with its pod. It stays unless everything known about its rack agrees.
pub fn cascades(claim: &PersistentVolumeClaim, cluster: &Cluster, record: Option<&Record>) -> bool {
    let says = |storage| cascades_under(storage, claim, &cluster.name);
    match (rack_of(claim).and_then(|id| cluster.rack(id)), record) {
        (Some(rack), _) => says(&rack.storage),
        // The spec no longer has the rack, but can still spare the claims of one that inherited.
        (None, Some(record)) => {
            says(&record.storage) && (!record.inherits_storage || says(&cluster.spec.storage))
        }
        (None, None) => false,
    }
}

pub fn cascades_under(storage: &Storage, claim: &PersistentVolumeClaim, cluster: &str) -> bool {
    let Some(tie) = claim.annotation(VOLUME_ANNOTATION).or(claim.annotation("storage-path")) else {
        return false;
    };
    // The original let users overwrite the annotation, so the claim's own name counts first.
    let owner = claim.name().rsplitn(3, '-').nth(2);
    let own = owner.and_then(|owner| owner.strip_suffix(cluster)?.strip_suffix('-'));
    let find = |name: &str| {
        let at =
            |volume: &&Volume| volume.aerospike.as_ref().is_some_and(|mount| mount.path == name);
        storage.volumes.iter().find(|volume| volume.name == name || at(volume))
    };
    let mode = claim.spec.as_ref().and_then(|spec| spec.volume_mode.as_deref());
    match own.and_then(find).or_else(|| find(tie)) {
        Some(volume) => storage.policy(volume).cascade,
        None => storage.mode_policy(mode == Some("Block")).cascade,
    }
}
