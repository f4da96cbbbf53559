//! Plans every child of a cluster, together with the writes of one step.

use std::collections::BTreeSet;

use k8s::api::apps::v1::StatefulSet;
use k8s::api::core::v1::{ConfigMap, Service};
use k8s::api::policy::v1::PodDisruptionBudget;
use kubegraft_sdk::prelude::*;
use serde::de::DeserializeOwned;

use crate::approval::{self, BLOCKED};
use crate::live::{Live, LiveRack, Stale};
use crate::parent::AerospikeCluster;
use crate::record::{SCALE, Scale, store};
use crate::spec::Amount;
use crate::step::{Chooser, Step};
use crate::{by_hand, claim_metadata, entries, gate, inherit, loss, retired, services};

/// On a pod that is about to lose its local claims with the database's consent. A host that dies
/// between the two deletions can no longer ask that server.
const DRAINED: &str = "kubegraft.dev/aerospike-drained";

/// A rack's replicas and scale record once the step is taken.
fn scaled(rack: &LiveRack, step: &Step) -> (u32, Scale) {
    let (replicas, leaving) = match step {
        Step::Grow(ids) if ids.contains(&rack.id) => (rack.size, None),
        Step::Shrink(chosen, leaving) if chosen.id == rack.id => {
            (leaving.ordinal, Some(leaving.clone()))
        }
        Step::CleanUp(chosen, ..) | Step::Forget(chosen) if chosen.id == rack.id => {
            (rack.replicas, None)
        }
        _ => (rack.replicas, rack.scale.leaving.clone()),
    };
    (replicas, Scale { members: replicas.max(rack.scale.members.min(rack.size)), leaving })
}

pub fn plan(
    parent: &AerospikeCluster,
    live: &Live,
    chooser: &Chooser,
    step: &Step,
    pass: &Pass,
    plan: &mut Plan,
) -> Result<()> {
    let cluster = live.cluster;
    plan.child::<Service>(&cluster.name, services::headless(cluster));
    let mut entries = entries::protected(live);
    let mut deleted = [].as_slice();
    if let Step::CleanUp(rack, ordinal, claims) = step {
        deleted = claims;
        // Before the StatefulSet forgets the pod, so that a crash here loses no work.
        for claim in claims {
            plan.delete(claim.target());
        }
        entries.remove(&rack.pod_name(*ordinal));
    }
    retired::mark(live, deleted, plan);
    if entries != live.entries {
        plan.checkpoint(json!({ "pods": entries }));
    }
    // Ahead of the StatefulSets, so that they get a template only once evictions are barred.
    let eviction_loss = loss::of_eviction(live);
    if let Some(why) = &eviction_loss {
        let mut budget = services::budget(cluster, &Amount::Count(0));
        budget["metadata"]["annotations"][BLOCKED] = json!(format!("no pod may be evicted: {why}"));
        plan.child::<PodDisruptionBudget>(&cluster.name, budget);
    }
    let pod_services = pod_services(live, step, plan);
    for rack in live.racks.iter().filter(|rack| !rack.is_deleting()) {
        let (replicas, scale) = scaled(rack, step);
        if let Some(workload) = rack.workload.as_ref().filter(|_| !chooser.keeps_template(rack)) {
            let restarting = match step {
                Step::Restart(restarted, ordinals) if restarted.id == rack.id => {
                    ordinals.as_slice()
                }
                _ => &[],
            };
            let history = loss::history(rack, restarting);
            let ignored = rack.record.as_ref().and_then(|record| record.ignored_restart.as_deref());
            let ignored = ignored.unwrap_or(by_hand::restart_request(rack.set.as_ref()));
            let set = workload.stateful_set(rack.set.as_ref(), replicas, &scale, history, ignored);
            let config_map = workload.config_map(&live.peers);
            // A configuration that loses data must not be there before the gate is.
            if rack.at_risk().next().is_some() {
                plan.child::<StatefulSet>(&rack.name, set);
                plan.child::<ConfigMap>(&rack.name, config_map);
            } else {
                plan.child::<ConfigMap>(&rack.name, config_map);
                plan.child::<StatefulSet>(&rack.name, set);
            }
        } else if replicas != rack.replicas
            || scale.leaving.is_some() != rack.scale.leaving.is_some()
        {
            // The rack keeps its template, so only its scale changes.
            let metadata = json!({ "annotations": { SCALE: store(&scale) } });
            let patch = json!({ "metadata": metadata, "spec": { "replicas": replicas } });
            plan.patch(Target::of::<StatefulSet>(&rack.name), patch);
        }
        if rack.set.is_none() {
            plan.event("RackCreated", format!("[rack-{}] Created {}", rack.id, rack.name));
        }
    }
    for rack in &live.racks {
        for ordinal in loss::moving(rack).filter(|ordinal| may_move(parent, rack, *ordinal)) {
            delete_local_claims(rack, ordinal, plan);
        }
        for (ordinal, member) in &rack.members {
            let is_next = matches!(step, Step::Restart(chosen, ordinals)
                if chosen.id == rack.id && ordinals.contains(ordinal));
            if member.pod.annotation(DRAINED).is_some() && !is_next && !member.pod.is_deleting() {
                plan.patch(member.pod.target(), drained(None));
            }
        }
    }
    take(parent, &live.racks, step, pass, plan)?;

    claim_metadata::follow(live, plan);

    if eviction_loss.is_none() {
        usual_budget(live, pass, plan)?;
    }
    let balancer = services::balancer_name(cluster);
    match services::load_balancer(cluster) {
        Some(service) => _ = plan.child::<Service>(&balancer, service),
        None => delete_owned::<Service>(parent, &balancer, pass, plan)?,
    }
    for service in pass.children::<Service>()?.iter().filter(|service| !service.is_deleting()) {
        if services::is_for_pod(service.name(), cluster) && !pod_services.contains(service.name()) {
            plan.delete(service.target());
        }
    }
    Ok(())
}

/// A budget means little while a pod is ready without a probe, but a bar on evictions must end.
fn usual_budget(live: &Live, pass: &Pass, plan: &mut Plan) -> Result<()> {
    let cluster = live.cluster;
    let bars = |budget: &PodDisruptionBudget| json!(budget.spec)["maxUnavailable"] == 0;
    if live.all_have_probes || pass.children()?.iter().any(bars) {
        let budget = services::budget(cluster, &services::max_unavailable(cluster));
        plan.child::<PodDisruptionBudget>(&cluster.name, budget);
    } else {
        plan.keep(Target::of::<PodDisruptionBudget>(&cluster.name));
    }
    Ok(())
}

/// Deletes a child, or the like of one that the original operator left and pruning would miss.
fn delete_owned<K: Object + DeserializeOwned>(
    parent: &AerospikeCluster,
    name: &str,
    pass: &Pass,
    plan: &mut Plan,
) -> Result<()> {
    let mut all = pass.children::<K>()?.into_iter().chain(inherit::owned::<K>(parent, pass)?);
    if let Some(object) = all.find(|object| object.name() == name) {
        plan.delete(object.target());
    }
    Ok(())
}

/// Plans a Service for each pod, ahead of the pod, and returns the names of those that must stay.
fn pod_services(live: &Live, step: &Step, plan: &mut Plan) -> BTreeSet<String> {
    let pods = live.racks.iter().flat_map(|rack| {
        let ordinals = (0..rack.size.max(rack.replicas)).chain(rack.members.keys().copied());
        ordinals.map(|ordinal| rack.pod_name(ordinal))
    });
    let mut pods: BTreeSet<String> = pods.collect();
    if live.cluster.needs_pod_services() {
        let is_capped = live.cluster.no_new_ports.is_some();
        let held = live.racks.iter().filter(|_| is_capped).flat_map(|rack| {
            (live.established(rack)..rack.size).map(|ordinal| rack.pod_name(ordinal))
        });
        for pod in pods.difference(&held.collect()) {
            plan.child::<Service>(pod, services::for_pod(live.cluster, pod));
        }
    } else if matches!(step, Step::Complete) {
        // Until now, pods from before the change still advertised their node ports.
        pods.clear();
    }
    pods
}

fn drained(value: Option<&str>) -> Value {
    json!({ "metadata": { "annotations": { DRAINED: value } } })
}

fn may_move(parent: &AerospikeCluster, rack: &LiveRack, ordinal: u32) -> bool {
    approval::covers(parent, rack, ordinal)
        || rack.pod(ordinal).is_some_and(|pod| pod.annotation(DRAINED).is_some())
}

fn delete_local_claims(rack: &LiveRack, ordinal: u32, plan: &mut Plan) {
    for claim in loss::local_claims(rack, ordinal).iter().filter(|claim| !claim.is_deleting()) {
        plan.delete(claim.target());
    }
}

/// Plans the deletions and events of a step. Its scaling is part of the StatefulSet.
fn take(
    parent: &AerospikeCluster,
    racks: &[LiveRack],
    step: &Step,
    pass: &Pass,
    plan: &mut Plan,
) -> Result<()> {
    let event = |plan: &mut Plan, rack: &LiveRack, reason, text: String| {
        plan.event(reason, format!("[rack-{}] {text}", rack.id));
    };
    match step {
        Step::Grow(ids) => {
            for rack in racks.iter().filter(|rack| ids.contains(&rack.id)) {
                let text = format!("Scaling from {} to {} pods", rack.replicas, rack.size);
                event(plan, rack, "RackScaleUp", text);
            }
        }
        Step::Shrink(rack, leaving) => {
            let text = format!("Removing pod {}", rack.pod_name(leaving.ordinal));
            event(plan, rack, "RackScaleDown", text);
        }
        Step::CleanUp(rack, ordinal, claims) => {
            let text =
                format!("Deleted pod {} and {} claims", rack.pod_name(*ordinal), claims.len());
            event(plan, rack, "PodDeleted", text);
            event(plan, rack, "RackScaledDown", format!("Scaled down to {} pods", rack.replicas));
        }
        Step::DeleteRack(rack) => {
            // The ConfigMap goes first, because only the StatefulSet shows that the rack exists.
            delete_owned::<ConfigMap>(parent, &rack.name, pass, plan)?;
            plan.delete(Target::of::<StatefulSet>(&rack.name));
            event(plan, rack, "RackDeleted", format!("Deleted {}", rack.name));
        }
        Step::Restart(rack, ordinals) => {
            for ordinal in ordinals {
                let member = &rack.members[ordinal];
                if !loss::local_claims(rack, *ordinal).is_empty()
                    && !may_move(parent, rack, *ordinal)
                {
                    plan.patch(member.pod.target(), drained(Some("true")));
                    continue;
                }
                // The pod goes first, so that its claims stay if its successor would be refused.
                plan.delete(member.pod.target()).replaced_by(rack.successor(*ordinal));
                delete_local_claims(rack, *ordinal, plan);
                let reason = match member.stale {
                    Some(Stale::Image) => "PodImageUpdate",
                    _ => "RackRollingRestart",
                };
                event(plan, rack, reason, format!("Restarting pod {}", member.pod.name()));
            }
        }
        Step::Start(rack, ordinal) => {
            let pod = &rack.members[ordinal].pod;
            plan.patch(pod.target(), gate::removal(pod));
        }
        Step::Forget(_)
        | Step::Ask(..)
        | Step::Hold(_)
        | Step::HoldPublication(_)
        | Step::Halt(_)
        | Step::Wait(_)
        | Step::Complete => {}
    }
    Ok(())
}
