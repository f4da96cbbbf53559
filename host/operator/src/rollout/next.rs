//! The one function that decides what a rollout does next.

use kubegraft_api::{PolicyModule, PolicyModuleStatus};

use super::draft::Draft;
use super::observed::Observed;
use super::situation::Situation;
use super::state::Reason;
use super::step::Step;
use super::transitions;

/// The next step for a module that is neither paused nor being deleted. `status` is the stored one.
pub fn next(module: &PolicyModule, status: &PolicyModuleStatus, observed: &Observed) -> Step {
    let mut draft = Draft::new(module, status, observed);
    let state = match Situation::of(module, status, observed, &draft.candidate) {
        Situation::Observing => draft.observe(),
        Situation::InService => draft.keep_in_service(),
        Situation::StableNotReady(state) => state,
        Situation::RolledBack(rollout) => {
            draft.keep_stable_serving(Reason::RolledBack.because(&rollout.message))
        }
        Situation::CandidateNotReady(state) => draft.keep_stable_serving(state),
        Situation::BadSteps(why) => draft.withdraw_canaries(Reason::BadRollout.because(why)),
        Situation::AtGate { steps, kinds } => draft.begin_or_promote(steps, kinds),
        Situation::Soaking { stable, rollout, steps, kinds } => {
            draft.soak(stable, rollout, steps, kinds)
        }
    };
    draft.finish(state)
}

/// The step of a module whose controller has been stopped because its mode is Paused.
pub fn paused(status: &PolicyModuleStatus) -> Step {
    let mut status = status.clone();
    transitions::list_failing(&mut status, &Default::default());
    Step::report(status, Reason::Paused.because("no passes run while the mode is Paused"))
}
