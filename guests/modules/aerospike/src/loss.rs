//! What data a pod would lose by stopping, by starting, or by being evicted.

use std::collections::BTreeSet;

use k8s::api::core::v1::PersistentVolumeClaim;
use kubegraft_sdk::prelude::*;

use crate::layout::{History, Layout};
use crate::live::{Live, LiveRack, Stale, deleted_claims};
use crate::record::Leaving;
use crate::{gate, health, image, retired};

/// What deleting a pod would destroy, given that it comes back on the wanted spec.
pub fn of_restart(rack: &LiveRack, ordinal: u32) -> Option<String> {
    // A pod behind the gate has not started, and its successor will be judged in its turn.
    let pod = rack.pod(ordinal).filter(|pod| !gate::holds(pod))?;
    let local = local_claims(rack, ordinal);
    let in_memory = rack.stored.get(&ordinal).and_then(Layout::in_memory);
    let deleted = deleted_claims(pod, &rack.claims);
    let losses = [
        (!deleted.is_empty()).then(|| format!("completes the deletion of {}", listed(&deleted))),
        (!local.is_empty()).then(|| format!("on another node deletes {}", listed(&local))),
        rack.loss_at_start(ordinal),
        in_memory
            .filter(|_| health::is_running(pod))
            .map(|name| format!("empties namespace {name}, which it keeps only in memory")),
    ];
    let losses: Vec<_> = losses.into_iter().flatten().collect();
    (!losses.is_empty()).then(|| format!("restarting pod {} {}", pod.name(), losses.join(" and ")))
}

/// Whether the database's word is enough for a restart. It is not for a loss that every pod would
/// share in its turn, or for claims that someone may have deleted by mistake.
pub fn is_drainable(rack: &LiveRack, ordinal: u32) -> bool {
    let is_whole = |pod| health::is_ready(pod) && deleted_claims(pod, &rack.claims).is_empty();
    rack.pod(ordinal).is_some_and(is_whole) && rack.loss_at_start(ordinal).is_none()
}

pub fn of_removal(rack: &LiveRack, leaving: &Leaving) -> String {
    let pod = rack.pod_name(leaving.ordinal);
    let claims = rack.claims_of(leaving.ordinal);
    let doomed: Vec<_> =
        claims.filter(|claim| leaving.claims.iter().any(|uid| uid == claim.uid())).collect();
    let deletes = (!doomed.is_empty()).then(|| format!(" and deletes {}", listed(&doomed)));
    format!("removing pod {pod} drops its copy of the data{}", deletes.unwrap_or_default())
}

/// The ordinals of the pods that growth would start over claims that the init container erases.
pub fn of_growth(live: &Live, rack: &LiveRack) -> Vec<u32> {
    let crosses = |ordinal: u32| {
        let entry = live.entries.get(&rack.pod_name(ordinal));
        let noted = entry.and_then(|entry| entry["image"].as_str());
        noted.is_some_and(|from| image::change_wipes(from, &live.cluster.spec.image))
            && !rack.never_had_data(ordinal)
    };
    let new = rack.replicas..rack.size;
    new.filter(|ordinal| rack.unlisted.contains_key(ordinal) || crosses(*ordinal)).collect()
}

/// The ordinals of the pods that growth would start on the old records of a removed pod.
pub fn of_regrowth(rack: &LiveRack) -> Vec<u32> {
    let new = rack.replicas..rack.size;
    new.filter(|ordinal| !retired::with_old_records(rack, *ordinal).is_empty()).collect()
}

/// Why no pod may be evicted.
pub fn of_eviction(live: &Live) -> Option<String> {
    live.racks.iter().find_map(|rack| {
        let mut layouts = rack.stored.values().chain(&rack.wanted);
        if let Some(name) = layouts.find_map(Layout::in_memory) {
            Some(format!(
                "namespace {name} is kept only in memory. To empty a node, add it to \
                 k8sNodeBlockList"
            ))
        } else if let Some(member) = (rack.members.values())
            .find(|member| !deleted_claims(&member.pod, &rack.claims).is_empty())
        {
            Some(format!("a claim of pod {} has been deleted", member.pod.name()))
        } else if live.cluster.rack(rack.id).is_none() && rack.replicas > 0 {
            Some(format!("the pods of the removed rack {} cannot start again", rack.id))
        } else {
            // A rack that still has a harmless template may get the wanted one in this pass.
            let at_risk = rack.template_loses_data() || rack.at_risk().next().is_some();
            at_risk.then(|| format!("pods of rack {} lose data when they restart", rack.id))
        }
    })
}

/// What to remember with the wanted template, once these pods have been told to restart.
pub fn history(rack: &LiveRack, restarting: &[u32]) -> History {
    let Some((wanted, workload)) = rack.wanted.as_ref().zip(rack.workload.as_ref()) else {
        return History::default();
    };
    let mut earlier: Vec<(Layout, BTreeSet<u32>)> = vec![];
    for (ordinal, layout) in rack.stored.iter().filter(|(_, layout)| *layout != wanted) {
        match earlier.iter_mut().find(|(known, _)| known == layout) {
            Some((_, ordinals)) => _ = ordinals.insert(*ordinal),
            None => earlier.push((layout.clone(), [*ordinal].into())),
        }
    }
    let approved = rack.at_risk().filter(|ordinal| {
        let has_started = rack.pod(*ordinal).is_some_and(|pod| !gate::holds(pod));
        rack.was_approved(*ordinal) || (restarting.contains(ordinal) && has_started)
    });
    History {
        retired: wanted.retired.clone(),
        earlier,
        approved: approved.map(|ordinal| (ordinal, workload.revision.id.clone())).collect(),
    }
}

/// The claims that would tie a pod to the blocked node that it must leave.
pub fn local_claims<'a>(rack: &'a LiveRack, ordinal: u32) -> Vec<&'a PersistentVolumeClaim> {
    let stale = rack.members.get(&ordinal).and_then(|member| member.stale);
    let Some(workload) = rack.workload.as_ref().filter(|_| stale == Some(Stale::BlockedNode))
    else {
        return vec![];
    };
    let local = rack.claims_of(ordinal).filter(|claim| {
        let class = claim.spec.as_ref().and_then(|spec| spec.storage_class_name.as_ref());
        class.is_some_and(|class| workload.rack.storage.local_storage_classes.contains(class))
    });
    local.collect()
}

/// The pods that are stopping on a blocked node, and whose local claims have yet to be deleted.
pub fn moving(rack: &LiveRack) -> impl Iterator<Item = u32> {
    let stopping = rack.members.iter().filter(|(_, member)| member.pod.is_deleting());
    let ordinals = stopping.map(|(ordinal, _)| *ordinal);
    ordinals.filter(|ordinal| local_claims(rack, *ordinal).iter().any(|claim| !claim.is_deleting()))
}

pub fn listed(claims: &[&PersistentVolumeClaim]) -> String {
    let names: Vec<_> = claims.iter().map(|claim| claim.name()).collect();
    format!("its claims ({})", names.join(", "))
}
