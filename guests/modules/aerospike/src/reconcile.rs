//! One pass: every child, and the next step.

use std::collections::BTreeSet;

use k8s::api::apps::v1::StatefulSet;
use k8s::api::core::v1::{ConfigMap, Service};
use k8s::api::policy::v1::PodDisruptionBudget;
use kubegraft_sdk::prelude::*;
use serde::de::DeserializeOwned;

use crate::approval::{self, APPROVE};
use crate::cluster::Cluster;
use crate::live::{Live, LiveRack, Stale};
use crate::record::{SCALE, Scale, store};
use crate::spec::Amount;
use crate::status::{self, COMPLETED, HELD, State, Status};
use crate::step::{self, Chooser, Step};
use crate::{AerospikeCluster, Settings, check, effective, inherit, services};

/// Says on the parent what the user must act on. Events expire, and the original CRD has no
/// conditions.
pub const BLOCKED: &str = "kubegraft.dev/blocked";

pub fn reconcile(parent: &AerospikeCluster, pass: &Pass, plan: &mut Plan) -> Result<Outcome> {
    let result = run(parent, pass, plan);
    if let Err(Error::Invalid(why)) = &result {
        plan.status(Status::of(parent).showing(&State::error("Invalid", why), None));
    }
    result
}

fn run(parent: &AerospikeCluster, pass: &Pass, plan: &mut Plan) -> Result<Outcome> {
    let settings: Settings = pass.settings()?;
    let cluster = Cluster::wanted(parent, pass)?;
    check::spec(&cluster)?;
    if inherit::adopt(parent, pass, plan)? {
        if let Some(failed) = status::report_failures(pass, plan, &[]) {
            plan.status(Status::of(parent).showing(&failed, None));
        }
        return Ok(Outcome::Waiting("adopting the cluster's StatefulSets".into()));
    }
    let completed = Cluster::completed(parent);
    let live = Live::read(parent, &cluster, completed.as_ref(), &settings, pass)?;
    check::edit(&live)?;

    let defaults = effective::missing(&cluster, &parent.spec).filter(|_| settings.store_defaults);
    let chooser = Chooser::new(parent, &live);
    let held = chooser.hold_wiping_image();
    let frozen = held.is_some();
    let step = held.unwrap_or_else(|| match defaults {
        Some(_) => Step::Wait("the defaults that pods start with are being stored".into()),
        None => chooser.next(),
    });
    let state = state(&step, &cluster);
    amend_parent(parent, defaults, &chooser, plan);

    // The first checkpoint precedes the work. The last is written only if all of it succeeded.
    let mut status = Status::of(parent);
    let failed = status::report_failures(pass, plan, &live.racks);
    status.warn_of_unread(&state, &cluster, plan);
    let complete = matches!(step, Step::Complete);
    if let Some(opening) = failed.as_ref().or((!complete).then_some(&state)) {
        plan.checkpoint(status.showing(opening, Some(&cluster)));
    }
    if !frozen {
        children(parent, &live, &step, pass, plan)?;
    }
    show_blocked(parent, &step, &state, plan);
    if complete || failed.is_some() {
        let mut closing = status.showing(&state, Some(&cluster));
        if complete {
            status.complete(&mut closing, &live, plan);
        }
        plan.checkpoint(closing);
    }
    Ok(if complete { Outcome::Done } else { Outcome::Waiting(state.message) })
}

fn state(step: &Step, cluster: &Cluster) -> State {
    let busy = |verb: &str, rack: &LiveRack| {
        State::progress("Progressing", format!("{verb} statefulSet {}", rack.name))
    };
    match step {
        Step::Complete => {
            let message = format!("{} pods run the wanted spec", cluster.size);
            State { phase: COMPLETED, reason: COMPLETED, message }
        }
        Step::Hold(message) => State::progress(HELD, message),
        Step::Halt(message) => State::error("PodFailed", message),
        Step::Wait(message) => State::progress("Progressing", message),
        Step::Grow(_) => State::progress("Progressing", "adding pods"),
        Step::Restart(rack, _) => busy("restarting pods of", rack),
        Step::DeleteRack(rack) => busy("deleting", rack),
        Step::Shrink(rack, _) | Step::CleanUp(rack, ..) | Step::Forget(rack) => {
            busy("scaling", rack)
        }
    }
}

/// Comes after the children: a conflict there reruns the pass, which must still send the event.
fn show_blocked(parent: &AerospikeCluster, step: &Step, state: &State, plan: &mut Plan) {
    let blocked = matches!(step, Step::Hold(_) | Step::Halt(_)).then_some(state.message.as_str());
    if parent.annotation(BLOCKED) != blocked {
        plan.patch(parent.target(), json!({ "metadata": { "annotations": { BLOCKED: blocked } } }));
        if let Some(message) = blocked {
            plan.warn(state.reason, message);
        }
    }
}

/// Stores the defaults, and drops the approvals that no pending step could use.
fn amend_parent(
    parent: &AerospikeCluster,
    defaults: Option<Value>,
    chooser: &Chooser,
    plan: &mut Plan,
) {
    let mut patch = defaults.map_or(Value::Null, |defaults| json!({ "spec": defaults }));
    let (given, pending) = (approval::given(parent), chooser.approvable());
    let useful: Vec<_> =
        given.iter().copied().filter(|it| pending.iter().any(|p| p == it)).collect();
    if useful != given {
        let rest = (!useful.is_empty()).then(|| useful.join(","));
        patch["metadata"]["annotations"][APPROVE] = json!(rest);
    }
    if !patch.is_null() {
        plan.patch(parent.target(), patch).independent();
    }
}

/// A rack's replicas and scale record once the step is taken.
fn scaled(rack: &LiveRack, step: &Step) -> (u32, Scale) {
    let (replicas, leaving) = match step {
        Step::Grow(ids) if ids.contains(&rack.id) => (rack.size, None),
        Step::Shrink(it, leaving) if it.id == rack.id => (leaving.ordinal, Some(leaving.clone())),
        Step::CleanUp(it, ..) | Step::Forget(it) if it.id == rack.id => (rack.replicas, None),
        _ => (rack.replicas, rack.scale.leaving.clone()),
    };
    (replicas, Scale { members: replicas.max(rack.scale.members.min(rack.size)), leaving })
}

fn children(
    parent: &AerospikeCluster,
    live: &Live,
    step: &Step,
    pass: &Pass,
    plan: &mut Plan,
) -> Result<()> {
    let cluster = live.cluster;
    plan.child::<Service>(&cluster.name, services::headless(cluster));
    if let Step::CleanUp(rack, ordinal, claims) = step {
        // Before the StatefulSet forgets the pod, so that a crash here loses no work.
        for claim in claims {
            plan.delete(claim.target());
        }
        let mut entries = live.entries.clone();
        if entries.remove(&rack.pod_name(*ordinal)).is_some() {
            plan.checkpoint(json!({ "pods": entries }));
        }
    }
    // Ahead of the StatefulSets, so that they get the image only once evictions are barred.
    let bars_evictions = step::an_eviction_wipes(live);
    if bars_evictions {
        let budget = services::budget(cluster, &Amount::Count(0));
        plan.child::<PodDisruptionBudget>(&cluster.name, budget);
    }
    let pod_services = pod_services(live, step, plan);
    for rack in live.racks.iter().filter(|rack| !rack.is_deleting()) {
        let (replicas, scale) = scaled(rack, step);
        if let Some(workload) = &rack.workload {
            plan.child::<ConfigMap>(&rack.name, workload.config_map(&live.peers));
            let set = workload.stateful_set(rack.set.as_ref(), replicas, &scale);
            plan.child::<StatefulSet>(&rack.name, set);
        } else if replicas != rack.replicas
            || scale.leaving.is_some() != rack.scale.leaving.is_some()
        {
            // The spec no longer describes this rack, so only its scale changes.
            let metadata = json!({ "annotations": { SCALE: store(&scale) } });
            let patch = json!({ "metadata": metadata, "spec": { "replicas": replicas } });
            plan.patch(Target::of::<StatefulSet>(&rack.name), patch);
        }
        if rack.set.is_none() {
            plan.event("RackCreated", format!("[rack-{}] Created {}", rack.id, rack.name));
        }
    }
    take(parent, live, step, pass, plan)?;

    if !bars_evictions {
        usual_budget(live, pass, plan)?;
    }
    let balancer = format!("{}-lb", cluster.name);
    match services::load_balancer(cluster) {
        Some(service) => _ = plan.child::<Service>(&balancer, service),
        None => delete_owned::<Service>(parent, &balancer, pass, plan)?,
    }
    for service in pass.children::<Service>()?.iter().filter(|it| !it.is_deleting()) {
        if is_pod_name(service.name(), cluster) && !pod_services.contains(service.name()) {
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
    if let Some(object) = all.find(|it| it.name() == name) {
        plan.delete(object.target());
    }
    Ok(())
}

fn is_pod_name(name: &str, cluster: &Cluster) -> bool {
    let numbers =
        name.strip_prefix(&cluster.name).and_then(|it| it.strip_prefix('-')?.split_once('-'));
    numbers
        .is_some_and(|(rack, ordinal)| [rack, ordinal].iter().all(|it| it.parse::<u32>().is_ok()))
}

/// Plans a Service for each pod, ahead of the pod, and returns the names of those that must stay.
fn pod_services(live: &Live, step: &Step, plan: &mut Plan) -> BTreeSet<String> {
    let pods = live.racks.iter().flat_map(|rack| {
        let ordinals = (0..rack.size.max(rack.replicas)).chain(rack.members.keys().copied());
        ordinals.map(|ordinal| rack.pod_name(ordinal))
    });
    let mut pods: BTreeSet<String> = pods.collect();
    if live.cluster.needs_pod_services() {
        for pod in &pods {
            plan.child::<Service>(pod, services::for_pod(live.cluster, pod));
        }
    } else if matches!(step, Step::Complete) {
        // Until now, pods from before the change still advertised their node ports.
        pods.clear();
    }
    pods
}

/// Plans the deletions and events of a step. Its scaling is part of the StatefulSet.
fn take(
    parent: &AerospikeCluster,
    live: &Live,
    step: &Step,
    pass: &Pass,
    plan: &mut Plan,
) -> Result<()> {
    let event = |plan: &mut Plan, rack: &LiveRack, reason, text: String| {
        plan.event(reason, format!("[rack-{}] {text}", rack.id));
    };
    match step {
        Step::Grow(ids) => {
            for rack in live.racks.iter().filter(|rack| ids.contains(&rack.id)) {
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
            if let Some(entries) = status::protected(live, rack, ordinals) {
                plan.checkpoint(json!({ "pods": entries }));
            }
            for ordinal in ordinals {
                let member = &rack.members[ordinal];
                for claim in
                    step::local_claims(rack, *ordinal).iter().filter(|it| !it.is_deleting())
                {
                    plan.delete(claim.target());
                }
                plan.delete(member.pod.target());
                let reason = match member.stale {
                    Some(Stale::Image) => "PodImageUpdate",
                    _ => "RackRollingRestart",
                };
                event(plan, rack, reason, format!("Restarting pod {}", member.pod.name()));
            }
        }
        Step::Forget(_) | Step::Hold(_) | Step::Halt(_) | Step::Wait(_) | Step::Complete => {}
    }
    Ok(())
}
