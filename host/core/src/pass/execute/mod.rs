//! Sends a decision's steps in order, each against the version of the object that the pass saw.

mod act;
mod apply;
mod executor;

use serde_json::Value;

pub(super) use self::executor::Executed;
use self::executor::Executor;
use super::{Clock, Decision, Memory, Pass, PassResult};
use crate::model::json::items;
use crate::model::{Failure, Hook, Outcome, Writer};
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

/// Ends a pass in which a write failed before the hook could run.
pub(super) fn end_with_failure(
    pass: &Pass,
    writer: &dyn Writer,
    clock: &dyn Clock,
    decision: &Decision,
    memory: &mut Memory,
    failure: Failure,
) -> Executed {
    let mut executor = Executor::new(pass, writer, clock, decision, memory);
    executor.result.stale = failure.code == 409;
    executor.result.failures.push(failure);
    if !executor.result.stale {
        write_status(&mut executor);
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
    statuses.extend(not_ready(executor));
    let (parent, removed) = (&decision.inputs.parent, &decision.plan.removed_conditions);
    if !(statuses.is_empty() && removed.is_empty()) {
        let (id, live) = (parent.id.clone(), Some(parent.clone()));
        let operation = Operation::Checkpoint(Value::Null);
        let step = Step { id, live, operation, independent: false, confirm: false };
        executor.attempt(&step, |executor| executor.status(&statuses, removed));
    }
}

/// The status that keeps a parent with a failed write from being Ready.
fn not_ready(executor: &mut Executor) -> Option<Value> {
    let decision = executor.decision;
    let given = planner::status::readiness(decision.statuses());
    if let Some(condition) = given {
        let type_ = if condition["type"] == "Ready" { "Ready" } else { "Available" };
        executor.memory.readiness_type = Some(type_);
    }
    // After `retry` or `invalid`, the last pass's failed writes have not been tried again.
    let is_untried =
        matches!(&decision.result, PassResult::Returned(Outcome::Retry(_) | Outcome::Invalid(_)));
    let untried = decision.inputs.failures.first().filter(|_| is_untried);
    let failure = executor.result.failures.first().or(untried)?;
    if let Some(condition) = given {
        return planner::status::not_ready(condition, failure);
    }
    // What an earlier pass said still stands in the status.
    let (type_, stored) =
        (executor.memory.readiness_type?, executor.parent()?.field("status").ok()?);
    let condition =
        items(&stored["conditions"]).iter().find(|condition| condition["type"] == type_)?;
    planner::status::not_ready(condition, failure)
}
