//! Takes back the rights and calls that a module no longer needs, after a swap or a failed one.

use anyhow::{Context, Result};
use kubegraft_api::{Grants, PolicyModule};
use kubegraft_core::model::Guest;
use serde_json::json;

use super::Swap;
use crate::cluster::{access, lock, modules, spec, wait};
use crate::output;
use crate::preview::live::stored_code;

impl Swap<'_> {
    /// Takes back the rights that a `load` left for the old revision, when it ended at a pause.
    pub async fn revoke_unneeded(&self, written: &PolicyModule) -> Result<()> {
        let (client, name) = (self.client, written.name());
        let needed = written.spec.options().needs(self.code.module.manifest())?;
        if written.account() != name {
            let calls = needed.within(&Grants::stored_in(&written.spec.calls));
            return self.keep_calls_once_in_service(written, &calls).await;
        }
        let held = access::bound(client, name).await?;
        let held = held.union(&Grants::stored_in(&written.spec.calls));
        if held.beyond(&needed).is_empty() {
            return Ok(());
        }
        self.trim(written, &held, &held, &needed.within(&held)).await
    }

    /// At a pause, the old revision still serves parents, and needs its own calls.
    pub(super) async fn keep_calls_once_in_service(
        &self,
        written: &PolicyModule,
        kept: &Grants,
    ) -> Result<()> {
        let status = modules::get(self.client, written.name()).await?.status.unwrap_or_default();
        if status.rollout.is_some() { Ok(()) } else { self.keep_calls(written, kept).await }
    }

    /// Takes from the spec the grants of calls that are not among `kept`.
    async fn keep_calls(&self, written: &PolicyModule, kept: &Grants) -> Result<()> {
        let mut module = written.clone();
        kept.store_in(&mut module.spec.calls);
        if module.spec == written.spec {
            return Ok(());
        }
        let patched = spec::write(self.client, &module, &json!({})).await;
        patched.map(drop).context("cannot take back the calls that the module does not need")
    }

    /// Takes back the rights of a revision that did not reach the spec.
    pub(super) async fn undo(
        &self,
        module: &PolicyModule,
        before: &Grants,
        granted: &Grants,
    ) -> Result<()> {
        let (client, name) = (self.client, module.name());
        // The write may have lost only its answer.
        let now = modules::find(client, name).await?;
        let arrived = now.is_some_and(|now| {
            now.metadata.generation != module.metadata.generation
                && now.spec.source.sha256 == module.spec.source.sha256
                && now.spec.namespaces == module.spec.namespaces
        });
        if arrived || granted == before {
            return Ok(());
        }
        // Only what this command added goes, and only as much of it as was written.
        let held = access::held(client, name).await?;
        let added = granted.difference(before);
        let kept = access::in_force(client, name, &held).await?.difference(&added);
        if kept == held { Ok(()) } else { access::set(client, name, &kept).await }
    }

    /// Leaves the module with `wanted`, and with what the revision in service needs of `granted`.
    pub(super) async fn trim(
        &self,
        written: &PolicyModule,
        before: &Grants,
        granted: &Grants,
        wanted: &Grants,
    ) -> Result<()> {
        let (client, name) = (self.client, written.name());
        if granted == wanted {
            return Ok(());
        }
        let module = wait::released(client, name).await?;
        let status = module.status.clone().unwrap_or_default();
        let options = module.options_of(status.revisions.first());
        let serving = match status.revisions.first() {
            None => Grants::default(),
            Some(revision) if revision.source.sha256 == self.code.module.digest => {
                options.needs(self.code.module.manifest())?
            }
            // Without its code, what it needs is known only from what it had.
            Some(revision) => (stored_code(client, revision).await)
                .and_then(|code| options.needs(code.module.manifest()))
                .unwrap_or_else(|_| before.clone()),
        };
        let mut kept = serving.within(granted).union(wanted);
        if status.may_hold_others() {
            let further = status.controllers.iter().map(|controller| controller.parent.kind());
            let first = self.code.module.manifest().parent.kind.clone();
            kept = kept.union(&granted.to_release(&Vec::from_iter(further.chain([first]))));
        }
        let take_back = async {
            // After another change of the spec, the rights are for its author to settle.
            let generation = modules::get(client, name).await?.metadata.generation;
            if generation != written.metadata.generation {
                return Ok(false);
            }
            access::set(client, name, &kept).await?;
            self.keep_calls(written, &kept).await.map(|()| true)
        };
        if kept == *granted || !lock::hold(client, name, take_back).await? {
            return Ok(());
        }
        if wanted.is_empty() && !granted.beyond(before).beyond(&kept).is_empty() {
            output::note("The new rights were taken back. Repeat the command to grant them again.");
        }
        Ok(())
    }
}

/// Only warns, so that the command ends with the error that made it take the rights back.
pub(super) fn warn_if_kept(taken_back: Result<()>) {
    if let Err(why) = taken_back {
        output::note(format!("warning: the new rights could not be taken back: {why:#}"));
    }
}
