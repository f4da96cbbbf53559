//! Times the soak of a rollout's current step.

use std::time::{Duration, Instant};

use kubegraft_api::{Phase, PolicyModuleStatus, Step as CanaryStep};

use super::step::Assignment;
use crate::canary_set::CanarySet;

#[derive(Default)]
pub struct SoakTimer {
    /// The candidate's id, its steps and its canaries. When any of them changes, the soak begins anew.
    started: Option<((String, Vec<CanaryStep>, CanarySet), Instant)>,
}

impl SoakTimer {
    /// The time since the stored canaries were first seen on the candidate. `settled` is the
    /// assignment that the controller has caught up with.
    pub fn elapsed(
        &mut self,
        status: &PolicyModuleStatus,
        settled: Option<&Assignment>,
        now: Instant,
    ) -> Option<Duration> {
        let rollout = status.rollout.as_ref().filter(|rollout| rollout.phase == Phase::Progressing);
        let subject = rollout.map(|rollout| {
            let canaries = CanarySet::of(rollout, &rollout.steps);
            (rollout.revision.id.clone(), rollout.steps.clone(), canaries)
        });
        self.started.take_if(|(timed, _)| subject.as_ref() != Some(&*timed));
        let subject = subject?;
        let canary = settled.and_then(|assignment| assignment.canary.as_ref());
        if canary.is_some_and(|(revision, set)| revision.id == subject.0 && *set == subject.2) {
            self.started.get_or_insert((subject, now));
        }
        self.started.as_ref().map(|(_, since)| now - *since)
    }
}
