//! What a rollout asks the supervisor to do next.

use std::collections::BTreeSet;
use std::time::Duration;

use kubegraft_api::{PolicyModuleStatus, Revision};

use super::state::ModuleState;
use crate::canary_set::CanarySet;

/// The assignment never rests on the new status, only on the stored one. So a decision takes effect
/// one step after it was stored, and nothing is done that a restart would forget.
#[derive(Debug)]
pub struct Step {
    /// Give this to the controller. With `None`, it goes on as it is.
    pub assignment: Option<Assignment>,
    /// Have this preview running, and cancel any other.
    pub preview: Option<PreviewRequest>,
    /// Store this, with the conditions of `state`.
    pub status: PolicyModuleStatus,
    pub state: ModuleState,
    /// Take the next step by then, even if nothing changes.
    pub requeue_after: Option<Duration>,
}

impl Step {
    /// A step that only reports a state.
    pub fn report(status: PolicyModuleStatus, state: ModuleState) -> Self {
        Self { assignment: None, preview: None, status, state, requeue_after: None }
    }
}

/// Which revision handles which parent.
#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    /// The revision for every parent but the canaries.
    pub stable: Revision,
    pub canary: Option<(Revision, CanarySet)>,
    pub prune: bool,
    /// Namespaces that cannot be watched. Their parents wait.
    pub cut_off: BTreeSet<String>,
}

/// A run of the candidate, with no writes, on the parents that have yet to switch.
#[derive(Clone, Debug, PartialEq)]
pub struct PreviewRequest {
    pub stable: Option<Revision>,
    pub candidate: Revision,
    pub canaries: CanarySet,
    /// Objections will be overruled.
    pub approved: bool,
    /// The rollout has steps, so it must know the kinds of change that each parent would get.
    pub staged: bool,
    /// The rollout has yet to begin, and may only once the candidate has the rights that it needs.
    pub check_rights: bool,
}
