//! Brings the revision that the spec asks for into service: gate, steps, and rollback.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::changes::ChangesByParent;
use super::controller::Controller;
use super::coverage::Coverage;
use super::health::Health;
use super::report::{self, Standing, State};
use super::revision::SOURCE_MISSING;
use super::routing::{self, Reach, Routing};
use super::supervisor::Supervisor;
use super::{Loaded, access, gate, handover};
use crate::api::{Phase, RETRY_ANNOTATION, ROLLBACK_ANNOTATION, Revision, Rollout, Step};
use crate::model::{Kind, Object, ReadError, Reader, text};

const KEPT_REVISIONS: usize = 5;
/// Parents beyond these are not excused, which errs on the side of rolling back.
const MAX_EXCUSED: usize = 5000;
/// How often a blocked revision is previewed again, since the objection may have gone.
const REVIEW: Duration = Duration::from_secs(60);
/// How often steps that select no parent are tried again, since one may have been labelled.
const RESELECT: Duration = Duration::from_secs(3);

impl Supervisor {
    pub(super) async fn converge(
        &mut self,
        controller: &Controller,
        wanted: &Revision,
    ) -> Result<State, State> {
        let active = self.status.revisions.first().cloned();
        let retry = self.module.annotation(RETRY_ANNOTATION).map(String::from);
        let superseded = |it: &mut Rollout| {
            it.revision.id != wanted.id || (it.phase == Phase::RolledBack && it.retry != retry)
        };
        // Until its reference has been looked up, the revision may turn out to be the same one.
        if !wanted.source.needs_pin() {
            self.status.rollout.take_if(superseded);
        }
        let phase = self.status.rollout.as_ref().map(|rollout| rollout.phase);
        if phase != Some(Phase::Blocked) {
            self.status.preview = None;
        }
        if let Some(active) = active.as_ref().filter(|active| active.id == wanted.id) {
            // The spec may name another source for the same code, and that one may be no good.
            let (loaded, unmoved) = match self.load(controller, wanted).await {
                Ok(loaded) => (loaded, None),
                Err(state) if active.source == wanted.source => return Err(state),
                Err(state) => {
                    (self.load(controller, active).await.or(Err(state.clone()))?, Some(state))
                }
            };
            self.status.revisions[0] = loaded.revision.clone();
            self.serve(controller, &loaded, false).await?;
            let serving = Self::serving(controller, &loaded);
            if let Some(unplanned) = controller.unplanned() {
                let awaited = self.status.handover.take();
                self.status.handover = awaited.and_then(|some| handover::narrow(some, &unplanned));
            }
            let Some(mut state) = unmoved else { return Ok(serving) };
            state.message += &format!("; revision {} keeps serving", loaded.id());
            return Err(state);
        }

        // Code that can no longer be had or run must not bar its own replacement.
        let stable = match &active {
            Some(active) => self.load(controller, active).await.map(Some).or_else(|state| {
                let lost = state.standing == Standing::Stalled || state.reason == SOURCE_MISSING;
                if lost { Ok(None) } else { Err(state) }
            })?,
            None => None,
        };
        if let Some(stable) = &stable {
            let served = match phase {
                // Parents on trial stay there over a restart, so they wait for their own revision.
                Some(Phase::Progressing) => Self::sync(controller, stable).await,
                _ => self.serve(controller, stable, false).await,
            };
            served
                .or_else(|it| if it.standing == Standing::Settling { Err(it) } else { Ok(()) })?;
        }
        let mut state = self.advance(controller, stable.as_ref(), wanted).await;
        if let Some((state, stable)) = state.as_mut().err().zip(stable)
            && state.standing != Standing::Settling
        {
            state.message += &format!("; revision {} keeps serving", stable.id());
            let routing = controller.routing();
            let unserved = routing.stable.is_none() || !routing.cut_off.is_empty();
            if phase == Some(Phase::Progressing) && unserved {
                _ = self.serve(controller, &stable, true).await;
            }
        }
        state
    }

    async fn advance(
        &mut self,
        controller: &Controller,
        stable: Option<&Arc<Loaded>>,
        wanted: &Revision,
    ) -> Result<State, State> {
        let rollout = self.status.rollout.clone().filter(|it| it.revision.id == wanted.id);
        if let Some(latched) = rollout.as_ref().filter(|it| it.phase == Phase::RolledBack) {
            return Err(State::stalled("RolledBack", &latched.message));
        }
        let candidate = self.load(controller, wanted).await?;
        let same_kind = self.module.check_parent_kind(&candidate.pass.context.manifest);
        same_kind.map_err(|why| State::stalled("ParentKindChanged", why))?;
        let steps = self.steps(wanted).inspect_err(|_| self.suspend(controller, stable))?;
        Self::sync(controller, &candidate).await?;
        if stable.is_some() {
            tries_a_parent(&steps, &candidate.sources.parents())
                .inspect_err(|_| self.suspend(controller, stable))?;
        }

        let under_way = rollout.filter(|rollout| rollout.phase == Phase::Progressing);
        let (staged, mut changes) = (stable.is_some() && !steps.is_empty(), ChangesByParent::new());
        // Edited steps take other parents at once.
        if under_way.as_ref().is_none_or(|it| it.steps.is_empty() || !steps.starts_with(&it.steps))
        {
            let switched =
                under_way.as_ref().map(|it| Reach::of(it, &it.steps)).unwrap_or_default();
            changes = self.gate(controller, stable, &candidate, &switched, staged).await?;
        }
        (self.status.rollout, self.status.preview) = (under_way.clone(), None);
        if let Some(stable) = stable.filter(|_| under_way.is_none()) {
            access::check(&self.host.client, &self.module, stable, &candidate).await?;
        }
        self.still_current()?;
        let parents = candidate.sources.parents();
        let Some(stable) = stable.filter(|_| !steps.is_empty() && !parents.is_empty()) else {
            return self.promote(controller, stable, &candidate).await;
        };
        let rollout = under_way.unwrap_or_else(|| {
            let troubles = controller.troubles();
            let ranks = |which: &dyn Fn(&Object) -> bool| -> Vec<String> {
                let chosen = parents.iter().filter(|parent| which(parent));
                chosen.take(MAX_EXCUSED).map(|parent| routing::rank(parent)).collect()
            };
            let any_ready = parents.iter().any(|parent| parent.is_ready());
            Rollout {
                failing_before: ranks(&|parent| troubles.contains_key(&parent.id.key)),
                unready_before: any_ready.then(|| ranks(&|parent| !parent.is_ready())),
                ..self.new_rollout(&candidate, Phase::Progressing)
            }
        });
        self.stage(controller, stable, &candidate, rollout, &steps, &changes).await
    }

    /// Takes back the parents on trial, which nothing watches while the steps are at fault. The
    /// steps then begin anew, as soon as the spec or a parent's labels allow it.
    fn suspend(&mut self, controller: &Controller, stable: Option<&Arc<Loaded>>) {
        let under_way = self.status.rollout.as_mut().filter(|it| it.phase == Phase::Progressing);
        if let Some((rollout, stable)) = under_way.zip(stable) {
            (rollout.steps, rollout.cutoffs, rollout.switched) = (vec![], vec![], 0);
            rollout.added.clear();
            self.route(controller, Routing { rolling: true, ..Routing::only(stable) });
        }
        self.soak = None;
        self.set_alarm(RESELECT);
    }

    fn new_rollout(&self, candidate: &Loaded, phase: Phase) -> Rollout {
        Rollout {
            revision: candidate.revision.clone(),
            phase,
            message: String::new(),
            steps: vec![],
            cutoffs: vec![],
            added: vec![],
            tried: vec![],
            switched: 0,
            failing_before: vec![],
            unready_before: None,
            started: report::now(),
            retry: self.module.annotation(RETRY_ANNOTATION).map(String::from),
        }
    }

    fn steps(&self, wanted: &Revision) -> Result<Vec<Step>, State> {
        let steps = self.module.spec.rollout.steps.clone();
        for (index, step) in steps.iter().enumerate() {
            let bad =
                |why| State::stalled("BadRollout", format!("spec.rollout.steps[{index}]: {why}"));
            step.labels().map_err(bad)?;
            if *step == Step::default() {
                return Err(bad("give a percent or a selector".into()));
            }
        }
        let returning = self.module.annotation(ROLLBACK_ANNOTATION) == Some(&wanted.id)
            && self.status.revisions.iter().any(|earlier| earlier.id == wanted.id);
        Ok(if returning { vec![] } else { steps })
    }

    /// Lets a revision through if it has been approved, or its preview is clean on the parents that
    /// have yet to switch. With `staged`, it returns what would change for each of them.
    async fn gate(
        &mut self,
        controller: &Controller,
        stable: Option<&Arc<Loaded>>,
        candidate: &Loaded,
        switched: &Reach,
        staged: bool,
    ) -> Result<ChangesByParent, State> {
        let (id, generation) = (candidate.id(), self.module.metadata.generation);
        let approved = self.module.spec.rollout.approved.as_deref() == Some(id);
        if approved && !staged {
            return Ok(ChangesByParent::new());
        }
        let fresh = self.reviewed.is_some_and(|(of, at)| of == generation && at.elapsed() < REVIEW);
        if let Some(blocked) =
            self.status.rollout.clone().filter(|it| fresh && it.phase == Phase::Blocked)
        {
            self.set_alarm(REVIEW);
            return Err(State::stalled("Blocked", blocked.message));
        }
        let stable = stable.map(Arc::as_ref);
        let findings = gate::preview(controller, stable, candidate, switched, staged).await;
        let findings = findings.map_err(|why| State::retrying("CannotPreview", why))?;
        if approved || findings.objections.is_empty() {
            return Ok(findings.changes);
        }
        let message = format!(
            "revision {id} is blocked: {}. To go ahead all the same, set spec.rollout.approved to \
             {id}, as `--approve` does",
            report::some_of(&findings.objections)
        );
        let started = self.status.rollout.take().map(|earlier| earlier.started);
        let rollout = self.new_rollout(candidate, Phase::Blocked);
        let started = started.unwrap_or(rollout.started.clone());
        self.status.rollout = Some(Rollout { message: message.clone(), started, ..rollout });
        self.status.preview = Some(findings.totals);
        (self.reviewed, self.soak) = (Some((generation, Instant::now())), None);
        self.set_alarm(REVIEW);
        Err(State::stalled("Blocked", message))
    }

    /// Runs the current step, and moves on once it has stayed healthy for its soak time.
    async fn stage(
        &mut self,
        controller: &Controller,
        stable: &Arc<Loaded>,
        candidate: &Arc<Loaded>,
        mut rollout: Rollout,
        steps: &[Step],
        changes: &ChangesByParent,
    ) -> Result<State, State> {
        let (id, spec) = (candidate.id(), self.module.spec.rollout.clone());
        let soak = spec.soak();
        // A cutoff means nothing under another step, so an edited step begins anew.
        let unchanged = rollout.steps.iter().zip(steps).take_while(|(a, b)| a == b).count();
        if unchanged == 0 || unchanged < rollout.steps.len() {
            rollout.steps.truncate(unchanged);
            rollout.cutoffs.truncate(unchanged);
            rollout.added.clear();
            if let Some(step) = steps.get(unchanged) {
                let (parents, troubles) = (candidate.sources.parents(), controller.troubles());
                let health = Health::new(&rollout, &troubles);
                let telling: Vec<_> =
                    parents.iter().filter(|it| health.tells(it)).cloned().collect();
                begin(&mut rollout, step, &parents);
                Coverage::new(changes, &parents, &telling).note_tried(&mut rollout);
            }
            self.soak = None;
        }
        loop {
            let parents = candidate.sources.parents();
            let (step, reach) = (rollout.cutoffs.len(), Reach::of(&rollout, steps));
            let reached: Vec<_> = parents.iter().filter(|parent| reach.includes(parent)).collect();
            rollout.switched = u32::try_from(reached.len()).unwrap_or(u32::MAX);
            let added = match rollout.added.len() {
                0 => String::new(),
                count => format!(", {count} of them added to try changes that no step had"),
            };
            let message = format!(
                "revision {id}, step {step} of {}: {} of {}{added}",
                steps.len().max(step),
                reached.len(),
                text::count(parents.len(), "parent")
            );
            let state = State::new(Standing::Progressing, "RollingOut", message);
            self.status.rollout = Some(rollout.clone());
            self.commit(&state).await?;
            let trial = Some((candidate.clone(), reach.clone()));
            self.route(controller, Routing { trial, rolling: true, ..Routing::only(stable) });

            self.soak.take_if(|(of, at, _)| (of.as_str(), *at) != (id, step));
            if controller.pending() == 0 {
                self.soak.get_or_insert_with(|| (id.into(), step, Instant::now()));
            }
            let left = self.soak.as_ref().map(|(.., since)| soak.saturating_sub(since.elapsed()));
            let soaked = left == Some(Duration::ZERO);
            let troubles = controller.troubles();
            let health = Health::new(&rollout, &troubles);
            let harmed: Vec<_> = reached.iter().filter_map(|it| health.harm(it, soaked)).collect();
            if harmed.len() > spec.max_failures as usize {
                let message = format!(
                    "revision {id} was rolled back at step {step}: {}",
                    report::some_of(&harmed)
                );
                return self.roll_back(controller, stable, candidate, message).await;
            }
            if !soaked {
                left.inspect(|left| self.set_alarm(*left));
                return Ok(state);
            }
            // Parents have come and changed since the last preview.
            let changes = self.gate(controller, Some(stable), candidate, &reach, true).await?;
            self.still_current()?;
            let telling: Vec<_> = parents.iter().filter(|it| health.tells(it)).cloned().collect();
            let coverage = Coverage::new(&changes, &parents, &telling);
            if let Some(next) = steps.get(step) {
                begin(&mut rollout, next, &parents);
            } else if telling.is_empty() || telling.iter().any(|parent| reach.includes(parent)) {
                if !coverage.add_canaries(&mut rollout) {
                    return self.promote(controller, Some(stable), candidate).await;
                }
            } else if !widen(&mut rollout, &telling) {
                let message = format!(
                    "revision {id} was rolled back at step {step}: every parent that the steps \
                     select was unwell before and still is, so nothing shows that it works. Mend \
                     one, or add a step that takes others"
                );
                return self.roll_back(controller, stable, candidate, message).await;
            }
            coverage.note_tried(&mut rollout);
            self.soak = None;
        }
    }

    async fn roll_back(
        &mut self,
        controller: &Controller,
        stable: &Arc<Loaded>,
        candidate: &Loaded,
        message: String,
    ) -> Result<State, State> {
        let state = State::stalled(
            "RolledBack",
            format!("{message}; revision {} keeps serving", stable.id()),
        );
        self.status.rollout =
            Some(Rollout { message, ..self.new_rollout(candidate, Phase::RolledBack) });
        self.soak = None;
        self.commit(&state).await?;
        self.route(controller, Routing::only(stable));
        Ok(state)
    }

    async fn promote(
        &mut self,
        controller: &Controller,
        stable: Option<&Arc<Loaded>>,
        candidate: &Arc<Loaded>,
    ) -> Result<State, State> {
        let (status, revision) = (&mut self.status, &candidate.revision);
        let manifest = &candidate.pass.context.manifest;
        let owned: Vec<_> =
            manifest.owns.iter().map(|it| format!("{}:", it.kind.qualified())).collect();
        status.abandoned.retain(|note| !owned.iter().any(|kind| note.starts_with(kind)));
        status.abandoned.extend(stable.iter().flat_map(|stable| abandoned(stable, candidate)));
        status.revisions.retain(|earlier| earlier.id != revision.id);
        status.revisions.insert(0, revision.clone());
        status.revisions.truncate(KEPT_REVISIONS);
        status.handover = Some(handover::all());
        status.active_digest = Some(revision.source.sha256.clone());
        status.active_revision = Some(revision.id.clone());
        status.parent_kind = Some(manifest.parent.kind.qualified());
        (status.rollout, self.soak) = (None, None);
        let message = format!("revision {} is on its first passes", revision.id);
        self.commit(&State::new(Standing::Progressing, "Switching", message)).await?;
        self.route(controller, Routing::only(candidate));
        Ok(Self::serving(controller, candidate))
    }
}

/// Steps that select no parent, as after a slip in a selector, would pass with nothing tried.
fn tries_a_parent(steps: &[Step], parents: &[Arc<Object>]) -> Result<(), State> {
    let selects = |step: &Step| routing::selected(step, parents).next().is_some();
    if steps.is_empty() || parents.iter().all(|it| it.meta.deleting) || steps.iter().any(selects) {
        return Ok(());
    }
    Err(State::stalled(
        "BadRollout",
        "no step of spec.rollout.steps selects a parent, so every parent would switch untried. \
         Correct the selectors, label a parent, or add a step with only a percent",
    ))
}

fn begin(rollout: &mut Rollout, step: &Step, parents: &[Arc<Object>]) {
    rollout.steps.push(step.clone());
    rollout.cutoffs.push(routing::cutoff(step, parents));
}

/// Extends each step to its share of these parents. Returns whether that reaches any.
fn widen(rollout: &mut Rollout, parents: &[Arc<Object>]) -> bool {
    for (step, cutoff) in rollout.steps.iter().zip(&mut rollout.cutoffs) {
        *cutoff = routing::cutoff(step, parents).max(cutoff.clone());
    }
    let reach = Reach::of(rollout, &rollout.steps);
    parents.iter().any(|parent| reach.includes(parent))
}

/// A note for each kind that has children under `old` and is not owned by `new`.
fn abandoned(old: &Loaded, new: &Loaded) -> Vec<String> {
    let (old_context, parents) = (&old.pass.context, old.sources.parents());
    let kept = |kind: &Arc<Kind>| new.pass.context.manifest.owns.iter().any(|it| it.kind == *kind);
    let notes =
        old_context.manifest.owns.iter().filter(|it| !kept(&it.kind)).filter_map(|dropped| {
            let children = parents.iter().map(|parent| old.sources.children(dropped, parent));
            let left = match children.map(|found| Ok(found?.len())).sum() {
                Ok(0) | Err(ReadError::NotInstalled) => None,
                Ok(count) => Some(text::count(count, "object")),
                // The rights to the kind may have gone with it.
                Err(_) => Some("any objects".into()),
            };
            left.map(|left| {
                format!(
                    "{}: {left} left by revision {}, labelled kubegraft.dev/module={}",
                    dropped.kind.qualified(),
                    old.id(),
                    old_context.module
                )
            })
        });
    notes.collect()
}
