//! Which claims the user asked to have deleted, and the end of a cluster.

use k8s::api::apps::v1::StatefulSet;
use k8s::api::core::v1::PersistentVolumeClaim;
use kubegraft_sdk::prelude::*;

use crate::cluster::{self, Cluster, rack_of};
use crate::live::Live;
use crate::record::Record;
use crate::spec::{Storage, Volume};
use crate::workload::VOLUME_ANNOTATION;
use crate::{AerospikeCluster, check, live, status};

/// Whether a claim goes with its pod. It stays unless everything known about its rack agrees.
pub fn cascades(claim: &PersistentVolumeClaim, cluster: &Cluster, record: Option<&Record>) -> bool {
    let says = |storage| under(storage, claim, &cluster.name);
    match (rack_of(claim).and_then(|id| cluster.rack(id)), record) {
        (Some(rack), _) => says(&rack.storage),
        // The spec no longer has the rack, but can still spare the claims of one that inherited.
        (None, Some(record)) => {
            says(&record.storage) && (!record.inherits_storage || says(&cluster.spec.storage))
        }
        (None, None) => false,
    }
}

fn under(storage: &Storage, claim: &PersistentVolumeClaim, cluster: &str) -> bool {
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

pub fn finalize(parent: &AerospikeCluster, pass: &Pass, plan: &mut Plan) -> Result<Outcome> {
    status::report_failures(pass, plan, &[]);
    // With a spec that cannot be read, nothing says that a claim should go.
    let Ok(cluster) = Cluster::wanted(parent, pass) else { return Ok(Outcome::Done) };
    if parent.name().len() > 63 {
        return Ok(Outcome::Done);
    }
    let completed = Cluster::completed(parent);
    // A refused edit is not the user's word on a claim: the last accepted spec must agree with it.
    let valid = check::spec(&cluster).is_ok() && {
        let live = Live::read(
            parent,
            &cluster,
            completed.as_ref(),
            &pass.settings::<crate::Settings>()?,
            pass,
        )?;
        check::edit(&live).is_ok()
    };
    let sets = live::sets(parent, pass)?;

    let claims: Vec<PersistentVolumeClaim> =
        pass.list(&Selector::from(&cluster::labels(parent.name())))?;
    let doomed = claims.iter().filter(|claim| {
        let Some(id) = rack_of(*claim).filter(|_| !claim.is_deleting()) else { return false };
        let record = Record::find(sets.get(&id), completed.as_ref(), id);
        let accepted =
            record.as_ref().is_some_and(|record| under(&record.storage, claim, &cluster.name));
        cascades(claim, &cluster, record.as_ref()) && (valid || accepted)
    });
    let doomed: Vec<_> = doomed.collect();
    for claim in &doomed {
        plan.delete(claim.target());
    }
    // Claims first, since the StatefulSets hold the records. They go next so that they make no more.
    for (id, set) in &sets {
        if !doomed.is_empty() && set["metadata"]["deletionTimestamp"].is_null() {
            plan.delete(Target::of::<StatefulSet>(format!("{}-{id}", cluster.name)));
        }
    }
    let kept = claims.iter().filter(|claim| !claim.is_deleting()).count() - doomed.len();
    plan.event("Deleted", format!("Deleted the cluster; {kept} claims are kept"));
    Ok(Outcome::Done)
}
