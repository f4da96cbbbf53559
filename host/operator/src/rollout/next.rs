//! Every decision of a rollout.

use std::collections::BTreeSet;
use std::time::Duration;

use super::canary_set::CanarySet;
use super::changes::ChangesByParent;
use super::coverage::Coverage;
use super::health::Health;
use super::observed::{Kinds, Observed, Preparation};
use super::situation::{self, Situation};
use super::state::{ModuleState, Outlook, Reason};
use super::step::{Assignment, PreviewRequest, Step};
use super::{handover, steps, transitions};
use kubegraft_api::{Mode, Phase, PolicyModule, PolicyModuleStatus, Revision, Rollout};
use kubegraft_core::model::text;

/// How often a blocked revision is previewed again, since the objection may have gone.
const PREVIEW_AGAIN: Duration = Duration::from_secs(60);
/// How often steps that select no parent are tried again, since one may have been labelled.
const SELECT_AGAIN: Duration = Duration::from_secs(3);

/// The next step for a module that is neither paused nor being deleted. `status` is the stored one.
pub fn next(module: &PolicyModule, status: &PolicyModuleStatus, observed: &Observed) -> Step {
    let mut draft = Draft::new(module, status, observed);
    let state = match Situation::of(module, status, observed, &draft.candidate) {
        Situation::Observing => draft.observe(),
        Situation::InService => draft.keep_in_service(),
        Situation::StableNotReady(state) => state,
        Situation::RolledBack(rollout) => draft.hold(Reason::RolledBack.because(&rollout.message)),
        Situation::CandidateNotReady(state) => draft.hold(state),
        Situation::BadSteps(why) => draft.suspend(Reason::BadRollout.because(why)),
        Situation::AtGate { steps, kinds } => draft.begin(steps, kinds),
        Situation::Soaking { stable, rollout, steps, kinds } => {
            draft.soak(stable, rollout, steps, kinds)
        }
    };
    draft.finish(state)
}

/// A step that is being put together, and its inputs.
struct Draft<'a> {
    module: &'a PolicyModule,
    observed: &'a Observed,
    stable: Option<&'a Revision>,
    candidate: Revision,
    /// The stored status says that parents may be on a candidate.
    in_mid_rollout: bool,

    status: PolicyModuleStatus,
    assignment: Option<Assignment>,
    preview: Option<PreviewRequest>,
    requeue_after: Option<Duration>,
}

enum Gate<'a> {
    /// With what the candidate would change for each parent that has yet to switch.
    Open(&'a ChangesByParent),
    Previewing,
    Closed(ModuleState),
}

impl<'a> Draft<'a> {
    fn new(
        module: &'a PolicyModule,
        stored: &'a PolicyModuleStatus,
        observed: &'a Observed,
    ) -> Self {
        let (candidate, mut status) = (module.revision_with(&stored.pins), stored.clone());
        if let Preparation::Resolved(pin) = &observed.candidate {
            transitions::add_pin(&mut status, pin);
        }
        let phase =
            |status: &PolicyModuleStatus| status.rollout.as_ref().map(|rollout| rollout.phase);
        if module.spec.mode != Mode::Observe {
            // Until its reference has been looked up, the revision may turn out to be the same one.
            if !candidate.source.needs_pin() {
                status.rollout = situation::rollout_of(module, stored, &candidate).cloned();
            }
            if phase(&status) != Some(Phase::Blocked) {
                status.preview = None;
            }
        }
        Self {
            module,
            observed,
            stable: situation::stable_revision(stored, observed),
            candidate,
            in_mid_rollout: phase(&status) == Some(Phase::Progressing),
            status,
            assignment: None,
            preview: None,
            requeue_after: None,
        }
    }

    fn finish(mut self, state: ModuleState) -> Step {
        if self.observed.passes.caught_up && (self.assignment.is_none() || self.is_settled()) {
            transitions::list_failing(&mut self.status, &self.observed.passes.errors);
        }
        transitions::drop_unused_pins(&mut self.status, self.module);
        let Self { assignment, preview, status, requeue_after, .. } = self;
        Step { assignment, preview, status, state, requeue_after }
    }

    /// Whether this step's assignment has already had its full effect on every parent.
    fn is_settled(&self) -> bool {
        let Observed { assignment, assignment_is_current, passes, .. } = self.observed;
        self.assignment == *assignment && *assignment_is_current && passes.caught_up
    }

    fn observe(&mut self) -> ModuleState {
        let (observed, candidate) = (self.observed, self.candidate.clone());
        if let Err(state) = observed.candidate.ready() {
            return state;
        }
        let state = self.serve(&candidate, &observed.candidate);
        if self.is_settled() {
            self.status.preview = Some(observed.passes.impact.clone());
        }
        state
    }

    fn keep_in_service(&mut self) -> ModuleState {
        let observed = self.observed;
        // The spec may name another source for the same code, and that one may be no good.
        let bad_source =
            observed.candidate.ready().err().filter(|_| !observed.candidate.is_loaded());
        let preparation = match &bad_source {
            None => {
                self.status.revisions[0] = self.candidate.clone();
                &observed.candidate
            }
            Some(_) if !matches!(observed.stable, Preparation::Failed(_)) => &observed.stable,
            Some(state) => return state.clone(),
        };
        let revision = self.status.revisions[0].clone();
        let state = self.serve(&revision, preparation);
        if preparation.ready().is_err() {
            return state;
        }
        if self.is_settled() {
            let awaited = self.status.handover.take();
            self.status.handover =
                awaited.and_then(|awaited| handover::narrow(awaited, &observed.passes.unplanned));
        }
        bad_source.map_or(state, |state| keeps_serving(state, &revision))
    }

    /// Gives every parent to one revision. Where only some namespaces cannot be watched, it gets
    /// the parents of the others.
    fn serve(&mut self, revision: &Revision, preparation: &Preparation) -> ModuleState {
        let kinds = match preparation.ready() {
            Ok(kinds) => kinds,
            Err(mut state) => {
                if let Preparation::Unavailable { cut_off: Some(cut_off), .. } = preparation {
                    let names = Vec::from_iter(cut_off.iter().map(String::as_str)).join(", ");
                    state.message += &format!(
                        "; every namespace is served but {names}. Restore the rights there with \
                         `kubegraft load`, or leave it out of --namespaces"
                    );
                    self.assignment =
                        Some(Assignment { cut_off: cut_off.clone(), ..self.all_to(revision) });
                }
                return state;
            }
        };
        self.assignment = Some(self.all_to(revision));
        if !self.is_settled() {
            return switching(revision);
        }
        let (reason, doing) = match self.module.spec.mode {
            Mode::Observe => (Reason::Observing, "is observing, and writes nothing"),
            _ => (Reason::Active, "is active"),
        };
        let missing: String =
            kinds.missing.iter().map(|why| format!("; optional: {why}")).collect();
        reason.because(format!("revision {} {doing}{missing}", revision.id))
    }

    fn all_to(&self, revision: &Revision) -> Assignment {
        let prune = !self.in_mid_rollout || self.module.spec.mode == Mode::Observe;
        Assignment { stable: revision.clone(), canary: None, prune, cut_off: BTreeSet::new() }
    }

    /// Keeps the stable revision serving while the candidate is in this state.
    fn hold(&mut self, state: ModuleState) -> ModuleState {
        let (Some(stable), observed) = (self.stable, self.observed) else { return state };
        let is_obstacle =
            state.outlook() != Outlook::Settling && state.reason != Reason::RollingOut;
        // Canaries stay on the candidate over a restart, so they wait for it unless it cannot run.
        let all_served = observed.assignment.as_ref().is_some_and(|last| last.cut_off.is_empty());
        if self.assignment.is_none() && (!self.in_mid_rollout || (is_obstacle && !all_served)) {
            self.serve(stable, &observed.stable);
        }
        if is_obstacle { keeps_serving(state, stable) } else { state }
    }

    /// Takes the canaries back, since nothing judges them while the steps are at fault. The steps
    /// begin anew as soon as the spec or a parent's labels allow it.
    fn suspend(&mut self, state: ModuleState) -> ModuleState {
        if let Some(stable) = self.stable.filter(|_| self.in_mid_rollout)
            && let Some(rollout) = &mut self.status.rollout
        {
            steps::truncate(rollout, 0);
            rollout.switched = 0;
            self.assignment = Some(self.all_to(stable));
        }
        self.requeue_after = Some(SELECT_AGAIN);
        self.hold(state)
    }

    /// Once the gate opens, begins the first step or, with no steps to take, promotes at once.
    fn begin(&mut self, steps: &[kubegraft_api::Step], kinds: &Kinds) -> ModuleState {
        let Observed { parents, passes, .. } = self.observed;
        let under_way = self.status.rollout.clone().filter(|_| self.in_mid_rollout);
        let staged = self.stable.is_some() && !steps.is_empty();
        let state = match self.gate(under_way.as_ref(), staged) {
            Gate::Previewing => Reason::WaitingForTask.because("previewing the new revision"),
            Gate::Closed(state) => state,
            Gate::Open(_) if !staged || parents.is_empty() => self.promote(kinds),
            Gate::Open(changes) => {
                let mut rollout = under_way.unwrap_or_else(|| {
                    transitions::begin_rollout(self.module, &self.candidate, self.observed)
                });
                let healthy = Health::new(&rollout, &passes.errors).healthy(parents);
                steps::begin_anew(&mut rollout, steps, parents);
                Coverage::new(changes, parents, &healthy).note_tried(&mut rollout);
                self.roll_out(rollout, steps)
            }
        };
        self.hold(state)
    }

    /// Runs the canaries on the candidate, and moves on once they have stayed healthy for the soak
    /// time and the gate has opened again.
    fn soak(
        &mut self,
        stable: &Revision,
        rollout: &Rollout,
        steps: &[kubegraft_api::Step],
        kinds: &Kinds,
    ) -> ModuleState {
        let (spec, observed) = (&self.module.spec.rollout, self.observed);
        let canaries = CanarySet::of(rollout, steps);
        let canary = Some((self.candidate.clone(), canaries.clone()));
        self.assignment = Some(Assignment { canary, ..self.all_to(stable) });

        let left = observed.soaked_for.map(|soaked| spec.soak().saturating_sub(soaked));
        self.requeue_after = left.filter(|left| !left.is_zero());
        // Parents have come and changed since the last preview.
        let gate = (left == Some(Duration::ZERO)).then(|| self.gate(Some(rollout), true));
        let soaked = matches!(gate, Some(Gate::Open(_) | Gate::Closed(_)));

        let health = Health::new(rollout, &observed.passes.errors);
        let regressions: Vec<String> = (observed.parents.iter())
            .filter(|parent| canaries.includes(parent))
            .filter_map(|canary| health.regression(canary, soaked))
            .collect();
        let state = match gate {
            _ if regressions.len() > spec.max_failures as usize => {
                self.roll_back(rollout, &some_of(&regressions))
            }
            None | Some(Gate::Previewing) => self.roll_out(rollout.clone(), steps),
            Some(Gate::Closed(state)) => state,
            Some(Gate::Open(changes)) => self.end_step(rollout.clone(), steps, changes, kinds),
        };
        self.hold(state)
    }

    /// Begins the next step. After the last, it promotes a candidate that has been tried enough.
    fn end_step(
        &mut self,
        mut rollout: Rollout,
        steps: &[kubegraft_api::Step],
        changes: &ChangesByParent,
        kinds: &Kinds,
    ) -> ModuleState {
        let Observed { parents, passes, .. } = self.observed;
        let healthy = Health::new(&rollout, &passes.errors).healthy(parents);
        let (canaries, coverage) =
            (CanarySet::of(&rollout, steps), Coverage::new(changes, parents, &healthy));
        if let Some(step) = steps.get(rollout.steps.len()) {
            steps::begin(&mut rollout, step, parents);
        } else if healthy.is_empty() || healthy.iter().any(|parent| canaries.includes(parent)) {
            if !coverage.add_canaries(&mut rollout) {
                return self.promote(kinds);
            }
        } else if !steps::widen(&mut rollout, &healthy) {
            let why = "every parent that the steps select was unwell before and still is, so \
                       nothing shows that it works. Mend one, or add a step that takes others";
            return self.roll_back(&rollout, why);
        }
        coverage.note_tried(&mut rollout);
        self.roll_out(rollout, steps)
    }

    /// Opens for a candidate that is approved, or whose preview is clean on the parents that have
    /// yet to switch.
    fn gate(&mut self, under_way: Option<&Rollout>, staged: bool) -> Gate<'a> {
        let (id, observed) = (&self.candidate.id, self.observed);
        let approved = self.module.spec.rollout.approved.as_ref() == Some(id);
        let blocked =
            self.status.rollout.as_ref().filter(|rollout| rollout.phase == Phase::Blocked);
        if let Some((blocked, age)) = blocked.zip(observed.since_last_preview)
            && age < PREVIEW_AGAIN
            && !approved
        {
            self.requeue_after = Some(PREVIEW_AGAIN - age);
            return Gate::Closed(Reason::Blocked.because(&blocked.message));
        }

        let request = PreviewRequest {
            stable: self.stable.cloned(),
            candidate: self.candidate.clone(),
            canaries: under_way
                .map(|rollout| CanarySet::of(rollout, &rollout.steps))
                .unwrap_or_default(),
            approved,
            staged,
            check_rights: under_way.is_none(),
        };
        match observed.preview.as_ref().filter(|(of, _)| *of == request).map(|(_, result)| result) {
            None => {
                self.preview = Some(request);
                Gate::Previewing
            }
            Some(Err(state)) => {
                // Rights are checked last, so any earlier objection has gone.
                if state.reason == Reason::RightsMissing {
                    (self.status.rollout, self.status.preview) = (None, None);
                }
                self.preview = Some(request);
                Gate::Closed(state.clone())
            }
            Some(Ok(findings)) if approved || findings.objections.is_empty() => {
                Gate::Open(&findings.changes)
            }
            Some(Ok(findings)) => {
                let message = format!(
                    "revision {id} is blocked: {}. To go ahead all the same, set \
                     spec.rollout.approved to {id}, as `--approve` does",
                    some_of(&findings.objections)
                );
                let started =
                    self.status.rollout.as_ref().map_or(&observed.now, |earlier| &earlier.started);
                let rollout =
                    transitions::new_rollout(self.module, &self.candidate, Phase::Blocked, started);
                self.status.rollout = Some(Rollout { message: message.clone(), ..rollout });
                self.status.preview = Some(findings.totals.clone());
                self.requeue_after = Some(PREVIEW_AGAIN);
                Gate::Closed(Reason::Blocked.because(message))
            }
        }
    }

    /// Stores how far the rollout has come.
    fn roll_out(&mut self, mut rollout: Rollout, steps: &[kubegraft_api::Step]) -> ModuleState {
        let (parents, canaries) = (&self.observed.parents, CanarySet::of(&rollout, steps));
        let switched = parents.iter().filter(|parent| canaries.includes(parent)).count();
        let added = match rollout.added.len() {
            0 => String::new(),
            count => format!(", {count} of them added to try changes that no step had"),
        };
        let message = format!(
            "revision {}, step {} of {}: {switched} of {}{added}",
            self.candidate.id,
            rollout.steps.len(),
            steps.len(),
            text::count(parents.len(), "parent")
        );
        rollout.switched = u32::try_from(switched).unwrap_or(u32::MAX);
        (self.status.rollout, self.status.preview) = (Some(rollout), None);
        Reason::RollingOut.because(message)
    }

    fn roll_back(&mut self, rollout: &Rollout, why: &str) -> ModuleState {
        let (candidate, step) = (&self.candidate, rollout.steps.len());
        let message = format!("revision {} was rolled back at step {step}: {why}", candidate.id);
        let latch =
            transitions::new_rollout(self.module, candidate, Phase::RolledBack, &self.observed.now);
        self.status.rollout = Some(Rollout { message: message.clone(), ..latch });
        (self.status.preview, self.preview) = (None, None);
        Reason::RolledBack.because(message)
    }

    fn promote(&mut self, kinds: &Kinds) -> ModuleState {
        transitions::promote(&mut self.status, &self.candidate, kinds, &self.observed.abandoned);
        switching(&self.candidate)
    }
}

/// The step of a module whose controller has been stopped because its mode is Paused.
pub fn paused(status: &PolicyModuleStatus) -> Step {
    let mut status = status.clone();
    transitions::list_failing(&mut status, &Default::default());
    Step::report(status, Reason::Paused.because("no passes run while the mode is Paused"))
}

fn switching(revision: &Revision) -> ModuleState {
    Reason::Switching.because(format!("revision {} is on its first passes", revision.id))
}

fn keeps_serving(mut state: ModuleState, stable: &Revision) -> ModuleState {
    state.message += &format!("; revision {} keeps serving", stable.id);
    state
}

/// The first few of some findings, and how many more there are.
fn some_of(findings: &[String]) -> String {
    let (shown, rest) = findings.split_at(findings.len().min(3));
    let more = if rest.is_empty() { String::new() } else { format!("; and {} more", rest.len()) };
    format!("{}{more}", shown.join("; "))
}
