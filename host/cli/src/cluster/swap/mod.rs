//! The change of revision that `load`, `rollback` and `dev` share.

mod revoke;

use anyhow::{Context, Result, bail};
use kubegraft_api::{
    CRDS_ANNOTATION, Grants, Mode, Phase, PolicyModule, RETRY_ANNOTATION, ROLLBACK_ANNOTATION,
};
use kubegraft_cluster::{Client, Patch};
use kubegraft_core::model::Guest;
use kubegraft_registry::storage;
use serde_json::json;

use self::revoke::warn_if_kept;
use crate::cluster::objects::MANAGER;
use crate::cluster::{access, crds, lock, spec, wait, webhooks};
use crate::module::code::Code;
use crate::output;
use crate::preview::live::stored_code;

/// The flags of each command that changes the revision.
#[derive(clap::Args)]
pub struct SwapFlags {
    /// Grant the new rights that the module asks for
    #[arg(short, long)]
    pub yes: bool,
    /// Let this revision go ahead even if its preview fails or deletes something, and prune what only an
    /// earlier revision planned
    #[arg(long)]
    pub approve: bool,
    /// How long to wait while nothing moves
    #[arg(long, default_value_t = 300, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(..=31_536_000))]
    pub timeout: u64,
}

/// Puts a revision into a PolicyModule's spec, with all that it needs, and waits for the result.
pub struct Swap<'a> {
    pub client: &'a Client,
    pub code: &'a Code,
    pub crds: crds::Changes,
    pub flags: &'a SwapFlags,
    /// In a rollback the code is stored already, and the rollout's steps are skipped.
    pub is_rollback: bool,
}

impl Swap<'_> {
    pub async fn run(self, mut module: PolicyModule) -> Result<()> {
        let (client, manifest) = (self.client, self.code.module.manifest());
        let name = &module.name().to_owned();
        if module.metadata.deletion_timestamp.is_some() {
            return self.help_to_unload(&module).await;
        }
        let needed = module.spec.options().needs(manifest)?;
        if module.account() != name {
            return self.run_with_own_account(module, &needed).await;
        }

        let before = access::bound(client, name).await?;
        let before = before.union(&Grants::stored_in(&module.spec.calls));
        let unwritten = needed.difference(&before);
        let missing = access::missing_namespaces(client, manifest, &unwritten).await?;
        for namespace in &missing {
            output::result(format!(
                "{name} works in the namespace {namespace}, which will be created."
            ));
        }
        let hooks = self.new_hooks(&module).await;
        access::ask(name, manifest, &needed, &before, &hooks, self.flags.yes)?;
        // The revision in service needs its own rights until the new one has taken over.
        let granted = before.union(&needed);
        granted.store_in(&mut module.spec.calls);
        let submitted = async {
            for namespace in &missing {
                access::create_namespace(client, name, namespace).await?;
            }
            access::set(client, name, &granted).await?;
            self.submit(&module).await
        };
        let submitted = async {
            spec::ensure_unchanged(client, &module).await?;
            let written = submitted.await;
            if written.is_err() {
                warn_if_kept(self.undo(&module, &before, &granted).await);
            }
            written
        };
        let written = lock::hold(client, name, submitted).await?;

        match self.wait(&written).await {
            Ok(report) => {
                self.trim(&written, &before, &granted, &needed).await?;
                webhooks::register(client, &written, manifest).await?;
                output::result(report);
                Ok(())
            }
            Err(error) if error.is::<wait::ParentsFail>() => {
                self.trim(&written, &before, &granted, &needed).await?;
                webhooks::register(client, &written, manifest).await?;
                Err(error)
            }
            Err(error) if error.is::<wait::Refused>() => {
                warn_if_kept(self.trim(&written, &before, &granted, &Grants::default()).await);
                Err(error)
            }
            Err(error) => {
                if granted != before {
                    output::note(format!(
                        "The new rights stay, since the host may yet start the revision. \
                         `kubegraft rollback {name}` or `kubegraft unload {name}` takes them back."
                    ));
                }
                Err(error)
            }
        }
    }

    /// The administrator sees to the RBAC of such an account, so only the calls are granted here.
    async fn run_with_own_account(self, mut module: PolicyModule, needed: &Grants) -> Result<()> {
        let (declared, calls) = (self.code.module.manifest(), needed.only_calls());
        let rights = needed.difference(&calls).describe(Some(declared));
        let request = format!("ServiceAccount {} needs these rights:\n{rights}", module.account());
        request.lines().for_each(output::result);
        let before = Grants::stored_in(&module.spec.calls);
        let hooks = self.new_hooks(&module).await;
        if !calls.is_empty() || !hooks.is_empty() {
            access::ask(module.name(), declared, &calls, &before, &hooks, self.flags.yes)?;
        }
        before.union(&calls).store_in(&mut module.spec.calls);
        let written = self.submit(&module).await?;
        let report = self.wait(&written).await?;
        self.keep_calls_once_in_service(&written, &calls).await?;
        webhooks::register(self.client, &written, declared).await?;
        output::result(report);
        Ok(())
    }

    /// What the code's webhooks may do, and those of the revision in service may not.
    async fn new_hooks(&self, module: &PolicyModule) -> Vec<String> {
        let manifest = self.code.module.manifest();
        let all = webhooks::new_powers(manifest, None);
        let serving = module.status.as_ref().and_then(|status| status.revisions.first());
        match serving.filter(|_| !all.is_empty()) {
            None => all,
            Some(serving) if serving.source.sha256 == self.code.module.digest => vec![],
            Some(serving) => (stored_code(self.client, serving).await)
                .map_or(all, |old| webhooks::new_powers(manifest, Some(old.module.manifest()))),
        }
    }

    /// The host needs the code in service to unload a module, so this stores it again if it is that.
    async fn help_to_unload(&self, module: &PolicyModule) -> Result<()> {
        let (name, serving) =
            (module.name(), module.status.as_ref().and_then(|status| status.revisions.first()));
        let lost = serving.filter(|serving| serving.source.sha256 == self.code.module.digest);
        match lost {
            Some(lost) if kubegraft_registry::stored(self.client, &lost.source).await.is_err() => {
                self.store(module).await?;
                output::result(format!(
                    "{name} is being unloaded, and the code for that is stored again."
                ));
                wait::gone(self.client, name, self.flags.timeout).await
            }
            _ => bail!("{name} is being unloaded; wait for that"),
        }
    }

    /// Waits for the result, and updates the CRDs once the revision has passed the gate.
    async fn wait(&self, written: &PolicyModule) -> Result<String> {
        let (client, timeout) = (self.client, self.flags.timeout);
        let outcome = wait::active(client, written, timeout).await;
        // Left there, it would let a later apply of this revision skip the steps too.
        if self.is_rollback
            && outcome.as_ref().err().is_none_or(|why| why.is::<wait::ParentsFail>())
        {
            self.remove_annotation(written, ROLLBACK_ANNOTATION).await?;
        }
        let has_passed = match &outcome {
            Ok(_) => written.spec.mode == Mode::Active,
            Err(error) => error.is::<wait::AwaitsCrds>() || error.is::<wait::ParentsFail>(),
        };
        if self.crds.after_gate.is_empty() || !has_passed {
            return outcome;
        }
        crds::install(client, &self.crds.after_gate).await?;
        self.remove_annotation(written, CRDS_ANNOTATION).await?;
        wait::active(client, written, timeout).await
    }

    async fn remove_annotation(&self, module: &PolicyModule, key: &str) -> Result<()> {
        let (id, patch) = (
            kubegraft_api::id(module.name()),
            json!({ "metadata": { "annotations": { key: null } } }),
        );
        let patched = self.client.patch(&id, "", Patch::Merge, MANAGER, &patch).await;
        patched.map(drop).with_context(|| format!("cannot remove the annotation {key}"))
    }

    async fn submit(&self, module: &PolicyModule) -> Result<PolicyModule> {
        crds::install(self.client, &self.crds.at_once).await?;
        self.store(module).await?;
        self.write(module).await.context("cannot write the PolicyModule")
    }

    async fn store(&self, module: &PolicyModule) -> Result<()> {
        if !self.is_rollback && module.spec.source.reference.is_none() {
            storage::write(self.client, &self.code.wasm)
                .await
                .context("cannot store the module")?;
        }
        Ok(())
    }

    async fn write(&self, module: &PolicyModule) -> Result<PolicyModule> {
        let (revision, mut module) = (module.revision(), module.clone());
        // An approval that outlived its revision would let that revision back in unexamined.
        module.spec.rollout.approved.take_if(|approved| *approved != revision.id);
        module.spec.rollout.promoted.take_if(|promoted| promoted.revision != revision.id);
        let mut annotations = json!({
            ROLLBACK_ANNOTATION: self.is_rollback.then_some(&revision.id),
            CRDS_ANNOTATION: (!self.crds.after_gate.is_empty()).then_some(&self.code.module.digest),
        });
        let rollout = module.status.as_ref().and_then(|status| status.rollout.as_ref());
        let was_stopped = rollout.is_some_and(|rollout| {
            rollout.phase != Phase::Progressing && rollout.revision.id == revision.id
        });
        let ready = module.status.as_ref().and_then(|status| status.condition("Ready"));
        let lacks_source =
            ready.is_some_and(|ready| matches!(&*ready.reason, "BadSource" | "SourceMissing"));
        if was_stopped || lacks_source {
            annotations[RETRY_ANNOTATION] = jiff::Timestamp::now().to_string().into();
        }
        spec::write(self.client, &module, &annotations).await
    }
}
