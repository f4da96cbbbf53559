//! Times the soak of a rollout's current step.

use std::time::{Duration, Instant};

use kubegraft_api::{Phase, PolicyModuleStatus, Step as CanaryStep};

use super::step::Assignment;
use crate::canary_set::CanarySet;

#[derive(Default)]
pub struct SoakTimer {
    started: Option<(Soak, Instant)>,
}

/// What is being timed. When any of it changes, the soak begins anew.
#[derive(PartialEq)]
struct Soak {
    candidate: String,
    steps: Vec<CanaryStep>,
    canaries: CanarySet,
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
        let soak = rollout.map(|rollout| Soak {
            candidate: rollout.revision.id.clone(),
            steps: rollout.steps.clone(),
            canaries: CanarySet::of(rollout, &rollout.steps),
        });
        self.started.take_if(|(timed, _)| soak.as_ref() != Some(&*timed));
        let soak = soak?;
        let canary = settled.and_then(|assignment| assignment.canary.as_ref());
        if canary
            .is_some_and(|(revision, set)| revision.id == soak.candidate && *set == soak.canaries)
        {
            self.started.get_or_insert((soak, now));
        }
        self.started.as_ref().map(|(_, since)| now - *since)
    }
}
