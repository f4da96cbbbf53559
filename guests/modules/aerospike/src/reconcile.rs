//! One pass: the next step, the children, and the status that says so.

use kubegraft_sdk::prelude::*;

use crate::approval::{self, APPROVE, BLOCKED};
use crate::cluster::Cluster;
use crate::exposure::Exposure;
use crate::live::{Live, LiveRack};
use crate::parent::AerospikeCluster;
use crate::settings::Settings;
use crate::status::{COMPLETED, HELD, PUBLICATION_HELD, State, Status};
use crate::step::{Chooser, Step};
use crate::{check, children, effective, failures, inherit, manual};

pub fn reconcile(parent: &AerospikeCluster, pass: &Pass, plan: &mut Plan) -> Result<Outcome> {
    let result = run(parent, pass, plan);
    if let Err(Error::Invalid(why)) = &result {
        plan.status(Status::of(parent).showing(&State::error("Invalid", why), None));
    }
    result
}

fn run(parent: &AerospikeCluster, pass: &Pass, plan: &mut Plan) -> Result<Outcome> {
    if parent.spec["paused"] == true {
        let state = State::progress("Paused", "spec.paused is true, so nothing is changed");
        plan.status(Status::of(parent).showing(&state, None));
        return Ok(Outcome::Waiting(state.message));
    }
    let settings: Settings = pass.settings()?;
    let mut cluster = Cluster::wanted(parent, pass)?;
    check::spec(&cluster)?;
    if inherit::adopt(parent, pass, plan)? {
        if let Some(failed) = failures::report(pass, plan, &[]) {
            plan.status(Status::of(parent).showing(&failed, None));
        }
        return Ok(Outcome::Waiting("adopting the cluster's StatefulSets".into()));
    }
    let mut completed = Cluster::completed(parent);
    let exposure = Exposure::decide(parent, &cluster, completed.as_ref(), pass)?;
    for cluster in completed.iter_mut().chain([&mut cluster]) {
        exposure.restrict(cluster);
    }
    let live = Live::read(parent, &cluster, completed.as_ref(), &settings, pass)?;
    check::edit(&live)?;

    let defaults = effective::missing(&cluster, &parent.spec).filter(|_| settings.store_defaults);
    let chooser = Chooser::new(parent, &live);
    let step = match defaults {
        Some(_) => Step::Wait("the defaults that pods start with are being stored".into()),
        None => chooser.next(),
    };
    let state = state(parent, &step, &cluster);
    amend_parent(parent, defaults, &chooser, plan);

    // The first checkpoint precedes the work. The last is written only if all of it succeeded.
    let mut status = Status::of(parent);
    let failed = failures::report(pass, plan, &live.racks);
    status.warn_of_unread(&state, &cluster, plan);
    let complete = matches!(step, Step::Complete);
    if let Some(opening) = failed.as_ref().or((!complete).then_some(&state)) {
        plan.checkpoint(status.showing(opening, Some(&cluster)));
    }
    children::plan(parent, &live, &chooser, &step, pass, plan)?;
    show_blocked(parent, &step, &state, plan);
    if complete || failed.is_some() {
        let mut closing = status.showing(&state, Some(&cluster));
        if complete {
            status.complete(&mut closing, &live, plan);
        }
        plan.checkpoint(closing);
    }
    Ok(if state.phase == COMPLETED { Outcome::Done } else { Outcome::Waiting(state.message) })
}

fn state(parent: &AerospikeCluster, step: &Step, cluster: &Cluster) -> State {
    let busy = |verb: &str, rack: &LiveRack| {
        State::progress("Progressing", format!("{verb} statefulSet {}", rack.name))
    };
    match step {
        Step::Complete => {
            let withheld = || Some((PUBLICATION_HELD, cluster.withheld.clone()?));
            if let Some((reason, message)) = manual::outstanding(parent, cluster).or_else(withheld)
            {
                return State::progress(reason, message);
            }
            let message = format!("{} pods run the wanted spec", cluster.size);
            State { phase: COMPLETED, reason: COMPLETED, message }
        }
        Step::Hold(message) => State::progress(HELD, message),
        Step::HoldPublication(message) => State::progress(PUBLICATION_HELD, message),
        Step::Halt(message) => State::error("PodFailed", message),
        Step::Wait(message) => State::progress("Progressing", message),
        Step::Grow(_) => State::progress("Progressing", "adding pods"),
        Step::Restart(rack, _) => busy("restarting pods of", rack),
        Step::Start(rack, _) => busy("starting a pod of", rack),
        Step::DeleteRack(rack) => busy("deleting", rack),
        Step::Shrink(rack, _) | Step::CleanUp(rack, ..) | Step::Forget(rack) => {
            busy("scaling", rack)
        }
    }
}

/// Comes after the children: a conflict there reruns the pass, which must still send the event.
fn show_blocked(parent: &AerospikeCluster, step: &Step, state: &State, plan: &mut Plan) {
    let needs_user = match step {
        Step::Hold(_) | Step::HoldPublication(_) | Step::Halt(_) => true,
        Step::Complete => state.phase != COMPLETED,
        _ => false,
    };
    let blocked = needs_user.then_some(state.message.as_str());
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
        given.iter().copied().filter(|name| pending.iter().any(|due| due == name)).collect();
    if useful != given {
        let rest = (!useful.is_empty()).then(|| useful.join(","));
        patch["metadata"]["annotations"][APPROVE] = json!(rest);
    }
    if !patch.is_null() {
        plan.patch(parent.target(), patch).independent();
    }
}
