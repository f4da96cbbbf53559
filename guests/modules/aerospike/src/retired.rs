//! The claims that outlived their pod, and whose records the cluster has since moved on from.
//!
//! A server that starts on such a claim offers its records to the others, so those that were deleted
//! meanwhile come back. The mark is on the claim, because that outlives the rack and the resource.

use k8s::api::core::v1::PersistentVolumeClaim;
use kubegraft_sdk::prelude::*;

use crate::cluster::rack_of;
use crate::live::{Live, LiveRack, is_bound};
use crate::storage::Method;

pub const RETIRED: &str = "kubegraft.dev/retired";

/// Marks each claim that no pod has or is to get, and unmarks those that are in use again. `deleted`
/// are the claims that this pass deletes.
pub fn mark(live: &Live, deleted: &[&PersistentVolumeClaim], plan: &mut Plan) {
    let is_going = |claim: &PersistentVolumeClaim| {
        claim.is_deleting() || deleted.iter().any(|other| other.name() == claim.name())
    };
    for claim in live.claims.iter().filter(|claim| is_bound(claim) && !is_going(claim)) {
        let ordinal = claim.name().rsplit('-').next().and_then(|digits| digits.parse().ok());
        let Some((id, ordinal)) = rack_of(claim).zip(ordinal) else { continue };
        let rack = live.racks.iter().find(|rack| rack.id == id);
        let in_use =
            rack.is_some_and(|rack| ordinal < rack.replicas || rack.pod(ordinal).is_some());
        let wanted = rack.is_some_and(|rack| ordinal < rack.size);
        let value = match claim.annotation(RETIRED) {
            None if !in_use && !wanted => Some("true"),
            Some(_) if in_use => None,
            _ => continue,
        };
        let patch = json!({ "metadata": { "annotations": { RETIRED: value } } });
        plan.patch(claim.target(), patch).independent();
    }
}

/// The retired claims whose records a new pod with this ordinal would bring back.
pub fn with_old_records<'a>(rack: &'a LiveRack, ordinal: u32) -> Vec<&'a PersistentVolumeClaim> {
    let Some((layout, workload)) = rack.wanted.as_ref().zip(rack.workload.as_ref()) else {
        return vec![];
    };
    let storage = &workload.rack.storage;
    let volumes = storage.persistent().map(|(volume, _)| volume).filter(|volume| {
        layout.has_records_in(&volume.name) && storage.policy(volume).init == Method::None
    });
    let names: Vec<_> =
        volumes.map(|volume| format!("{}-{}", volume.name, rack.pod_name(ordinal))).collect();
    let retired = rack.claims_of(ordinal).filter(|claim| claim.annotation(RETIRED).is_some());
    retired.filter(|claim| names.iter().any(|name| name == claim.name())).collect()
}
