//! Sends a decision's steps in order, each against the version of the object that the pass saw.

mod act;
mod apply;
mod executor;

use serde_json::Value;

pub(super) use self::executor::Executed;
use self::executor::Executor;
use super::{Clock, Decision, Memory, Pass};
use crate::model::{Failure, Hook, Writer};
use crate::planner::{self, Operation, Step};

/// Carries out a decision. On the `last` attempt, the status is written even after a conflict.
pub(super) fn execute(
    pass: &Pass,
    writer: &dyn Writer,
    clock: &dyn Clock,
    decision: &Decision,
    memory: &mut Memory,
    last: bool,
) -> Executed {
    let mut executor = Executor::new(pass, writer, clock, decision, memory);
    let is_release = |step: &&Step| {
        decision.hook == Hook::Finalize && matches!(step.operation, Operation::Finalizer { .. })
    };
    let finished =
        send_in_order(&mut executor, decision.steps.iter().filter(|step| !is_release(step)));
    executor.result.complete = finished && executor.result.failures.is_empty();
    if last || !executor.result.stale {
        write_status(&mut executor);
    }
    if let Some(release) = decision.steps.iter().find(is_release)
        && executor.result.complete
        && executor.result.failures.is_empty()
    {
        executor.attempt(release, |executor| executor.perform(release));
    }
    executor.result.parent_spec_hash = executor.parent().map_or(0, |parent| parent.meta.spec_hash);
    if decision.result.writes() {
        executor.memory.calls.action_results = executor.action_results;
    }
    executor.result
}

/// Returns false if the plan ended early.
fn send_in_order<'a>(executor: &mut Executor, steps: impl Iterator<Item = &'a Step>) -> bool {
    let parent = &executor.decision.inputs.parent.id;
    for step in steps {
        let awaited_before = executor.awaits_child;
        let is_recreation = matches!(step.operation, Operation::Recreate { .. });
        if awaited_before && step.is_destructive() && !is_recreation {
            return false;
        }
        let passed =
            !executor.holds_back(step) && executor.attempt(step, |executor| executor.perform(step));
        executor.awaits_child &= !step.independent || awaited_before;
        // The rest of a plan for an outdated parent is outdated too.
        if !passed && (!step.independent || executor.memory.stale_keys.contains_key(parent)) {
            return false;
        }
    }
    true
}

fn write_status(executor: &mut Executor) {
    let decision = executor.decision;
    let mut statuses = decision.plan.statuses.clone();
    statuses.extend(not_ready(decision, &executor.result.failures));
    let (parent, removed) = (&decision.inputs.parent, &decision.plan.removed_conditions);
    if !(statuses.is_empty() && removed.is_empty()) {
        let (id, live) = (parent.id.clone(), Some(parent.clone()));
        let operation = Operation::Checkpoint(Value::Null);
        let step = Step { id, live, operation, independent: false, confirm: false };
        executor.attempt(&step, |executor| executor.status(&statuses, removed));
    }
}

/// The status that keeps a parent with a failed write from being Ready.
fn not_ready(decision: &Decision, failures: &[Failure]) -> Option<Value> {
    // After `retry` or `invalid`, the last pass's failed writes have not been tried again.
    let untried = decision.inputs.failures.first().filter(|_| !decision.result.writes());
    planner::status::not_ready(decision.statuses(), failures.first().or(untried)?)
}
