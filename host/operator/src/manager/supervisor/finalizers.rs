//! The parts of a round that keep finalizers from being stranded.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use kubegraft_api::{Mode, PolicyModuleStatus, RELEASE_FINALIZER};
use kubegraft_core::model::{Context, Guest, Object, grouping};

use super::Supervisor;
use crate::canary_set::CanarySet;
use crate::manager::parents::HeldParents;
use crate::manager::previews::Previews;
use crate::manager::{finalizer, release, rights, task};
use crate::rollout::situation;
use crate::rollout::state::{Category, Reason};
use crate::rollout::step::{Assignment, Step};

impl Supervisor {
    /// Holds the module's rights while parents may have its finalizer, and releases the parents that
    /// it is about to lose.
    pub(super) async fn tend_finalizers(&mut self, step: &mut Step) {
        match self.try_to_tend(step).await {
            Ok(false) => {}
            Ok(true) => step.requeue_by(release::POLL),
            Err(why) if step.state.category() == Category::Ready => {
                step.state = Reason::CannotRelease.because(format!(
                    "cannot release the parents that the module no longer serves: {why}"
                ));
            }
            Err(why) => {
                tracing::warn!(
                    "cannot release the parents that the module no longer serves: {why}"
                );
                step.requeue_by(task::BACKOFF.delay(u32::MAX));
            }
        }
    }

    /// Returns whether a release waits for clean-ups.
    async fn try_to_tend(&mut self, step: &mut Step) -> Result<bool> {
        let (module, controller) = (self.module.clone(), self.controller.clone());
        let all = self.informers.rights_of(|name| name == module.name());
        if let Some(controller) = controller.as_ref().filter(|_| module.spec.mode == Mode::Active) {
            let versions =
                all.iter().map(|object| object.meta.resource_version.as_str().into()).collect();
            if std::mem::replace(&mut self.rights_seen, versions) != self.rights_seen {
                controller.retry_failing();
            }
            if self.revisions.any_finalizes() || controller.has_held_a_parent() {
                let living = all.iter().filter(|object| !object.meta.deleting);
                rights::set_held(&self.host.client, living.collect::<Vec<_>>(), true).await?;
            }
            if step.assignment == self.assignment && controller.passes().caught_up {
                self.releaser.release_stopped(&module, &mut step.status, controller).await?;
                self.releaser.release_unseen(&module, &mut step.status, controller).await?;
            }
        }
        if !all.iter().any(|object| object.meta.deleting && rights::is_held(object)) {
            return Ok(false);
        }
        let parents = self.held_parents(&all).await?;
        self.releaser.let_rights_go(&all, &parents, controller.as_deref()).await
    }

    /// Takes the module's finalizers off its parents, and then lets the PolicyModule go.
    pub(super) async fn unload(&mut self) -> Step {
        let status = self.status.stored().clone();
        self.previews = Previews::default();
        self.revisions.keep_fetches_of(&situation::revisions_that_ran(&status));
        if let Some(step) = self.await_clean_ups(&status).await {
            return step;
        }
        let state = match self.release_all().await {
            Ok(()) => Reason::Unloaded.because(""),
            Err(why) => Reason::CannotRelease.because(format!(
                "cannot take the module's finalizer off its parents: {why}; to leave them as they \
                 are, remove the finalizer {RELEASE_FINALIZER} from this PolicyModule"
            )),
        };
        Step::report(status, state)
    }

    /// Returns a step for as long as an unload waits for the parents that are being deleted.
    async fn await_clean_ups(&mut self, status: &PolicyModuleStatus) -> Option<Step> {
        let module = self.module.clone();
        let stable = status.revisions.first().filter(|_| module.spec.mode == Mode::Active)?;
        let rights = self.informers.rights_of(|name| name == module.name());
        let parents = self.held_parents(&rights).await.ok()?;
        let awaited = self.releaser.awaited_clean_ups(&module, status, &parents).await;
        if awaited.is_empty() {
            return None;
        }
        let names = Vec::from_iter(awaited.iter().take(3).map(|parent| parent.id.to_string()));
        let state = Reason::Unloading.because(format!(
            "waiting for the clean-up of {}. One that has not ended within {} s is cut short, and \
             its parent is deleted",
            grouping::list(&names, awaited.len()),
            release::CLEAN_UP_GRACE.as_secs(),
        ));
        let mut step = Step::report(status.clone(), state);
        step.requeue_by(release::POLL);
        // A host that has started since the deletion runs no passes yet.
        if self.assignment.is_none() {
            let controller = self.start_controller().await;
            let observed = self.observe(&controller).await;
            let canary = status.rollout.as_ref().filter(|rollout| {
                status.is_progressing() && rollout.revision.is_same_as(&module.revision())
            });
            let is_ready = observed.stable.ready().is_ok()
                && (canary.is_none() || observed.candidate.ready().is_ok());
            step.assignment = is_ready.then(|| Assignment {
                stable: stable.clone(),
                canary: canary.map(|of| (of.revision.clone(), CanarySet::of(of, &of.steps))),
                prune: !status.is_progressing(),
                unavailable_namespaces: Default::default(),
            });
        }
        Some(step)
    }

    async fn release_all(&mut self) -> Result<()> {
        let module = self.module.clone();
        let parents =
            self.held_parents(&self.informers.rights_of(|name| name == module.name())).await?;
        self.stop_controller().await;
        self.releaser.release_all(&module, self.status.stored(), &parents).await?;
        // Its own status writes have made this round's copy of the PolicyModule an old one.
        let latest = self.versions.borrow().clone();
        match finalizer::set(&self.host.client, &latest, false).await {
            Err(why) if why.is_stale() => {}
            removed => removed.map(|()| tracing::info!("unloaded"))?,
        }
        Ok(())
    }

    /// The parents that may have a finalizer, for each controller that has run. Only the code says what
    /// kind those of the first are.
    async fn held_parents(&self, rights: &[Arc<Object>]) -> Result<Vec<HeldParents>> {
        let (status, wanted) = (self.status.stored(), self.module.revision());
        let mut ran = situation::revisions_that_ran(status);
        // Rights that are held show that it has run, even if the status was lost.
        if ran.is_empty() && rights.iter().any(|object| rights::is_held(object)) {
            ran.push(&wanted);
        }
        let (mut contexts, mut failure) = (BTreeMap::<_, Vec<_>>::new(), None);
        for revision in ran {
            match self.revisions.code(revision).await {
                Ok(code) => {
                    let module = self.module.name().into();
                    let whole = Context { module, ..Context::new(code.manifest().clone()) };
                    for context in whole.controllers() {
                        contexts
                            .entry(context.controller.clone())
                            .or_default()
                            .push(context.into());
                    }
                }
                Err(state) => _ = failure.get_or_insert(state.message),
            }
        }
        if let Some(why) = failure.filter(|_| contexts.is_empty()) {
            return Err(anyhow!(why));
        }
        for further in &status.controllers {
            let context = further.context(self.module.name())?;
            contexts.entry(context.controller.clone()).or_default().push(context.into());
        }
        let client = self.host.client.acting_as(self.module.account());
        Ok(contexts
            .into_values()
            .map(|contexts| HeldParents { client: client.clone(), contexts })
            .collect())
    }
}
