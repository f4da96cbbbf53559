//! The change of revision that `load`, `rollback` and `dev` share.

use anyhow::{Context, Result, ensure};
use kubegraft_api::{Grants, Mode, Phase, PolicyModule, RETRY_ANNOTATION, ROLLBACK_ANNOTATION};
use kubegraft_cluster::{Client, Lease, Patch};
use kubegraft_core::model::Guest;
use kubegraft_registry::storage;
use serde_json::{Value, json};

use crate::cluster::objects::MANAGER;
use crate::cluster::{access, crds, modules, wait};
use crate::module::code::Code;
use crate::output;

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
    pub crds: Vec<Value>,
    pub flags: &'a SwapFlags,
    /// In a rollback the code is stored already, and the rollout's steps are skipped.
    pub is_rollback: bool,
}

impl Swap<'_> {
    pub async fn run(self, mut module: PolicyModule) -> Result<()> {
        let (client, manifest) = (self.client, self.code.module.manifest());
        let name = &module.name().to_owned();
        ensure!(
            module.metadata.deletion_timestamp.is_none(),
            "{name} is being unloaded; wait for that"
        );
        let needed = Grants::needed(manifest, &module.spec.namespaces);
        if module.account() != name {
            return self.run_with_own_account(module, &needed).await;
        }

        let held = access::held(client, name).await?;
        let before = access::in_force(client, name, &held).await?;
        let before = before.union(&Grants::stored_in(&module.spec.calls));
        let unwritten = needed.difference(&before);
        let missing = access::missing_namespaces(client, manifest, &unwritten).await?;
        for namespace in &missing {
            output::result(format!(
                "{name} works in the namespace {namespace}, which will be created."
            ));
        }
        access::ask(name, &manifest.calls, &needed, &before, self.flags.yes)?;
        // The revision in service needs its own rights until the new one has taken over.
        let granted = before.union(&needed);
        granted.store_in(&mut module.spec.calls);
        let submitted = async {
            for namespace in &missing {
                access::create_namespace(client, name, namespace).await?;
            }
            access::set(client, name, &held, &granted).await?;
            self.submit(&module).await
        };
        let written = match submitted.await {
            Ok(written) => written,
            Err(error) => {
                warn_if_kept(self.undo(&module, &before, &granted).await);
                return Err(error);
            }
        };

        match wait::active(client, &written, self.flags.timeout).await {
            Ok(report) => {
                self.trim(&written, &before, &granted, &needed).await?;
                output::result(report);
                Ok(())
            }
            Err(error) if error.is::<wait::ParentsFail>() => {
                self.trim(&written, &before, &granted, &needed).await?;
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
        let (declared, calls) = (&self.code.module.manifest().calls, needed.only_calls());
        let rights = needed.difference(&calls).describe(declared);
        let request = format!("ServiceAccount {} needs these rights:\n{rights}", module.account());
        request.lines().for_each(output::result);
        let before = Grants::stored_in(&module.spec.calls);
        if !calls.is_empty() {
            access::ask(module.name(), declared, &calls, &before, self.flags.yes)?;
        }
        before.union(&calls).store_in(&mut module.spec.calls);
        let written = self.submit(&module).await?;
        let report = wait::active(self.client, &written, self.flags.timeout).await?;
        self.keep_calls(&written, &calls).await?;
        output::result(report);
        Ok(())
    }

    /// Takes from the spec the grants of calls that are not among `kept`.
    async fn keep_calls(&self, written: &PolicyModule, kept: &Grants) -> Result<()> {
        let mut calls = written.spec.calls.clone();
        kept.store_in(&mut calls);
        if calls == written.spec.calls {
            return Ok(());
        }
        let operations = json!([
            { "op": "test", "path": "/metadata/generation", "value": written.metadata.generation },
            { "op": "add", "path": "/spec/calls", "value": calls },
        ]);
        let id = kubegraft_api::id(written.name());
        let patched = self.client.patch(&id, "", Patch::Json, MANAGER, &operations).await;
        patched.map(drop).context("cannot take back the calls that the module does not need")
    }

    /// Takes back the rights of a revision that did not reach the spec.
    async fn undo(&self, module: &PolicyModule, before: &Grants, granted: &Grants) -> Result<()> {
        let (client, name) = (self.client, module.name());
        // The write may have lost only its answer, or have lost a race with another load of this code.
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
        if kept == held { Ok(()) } else { access::set(client, name, &held, &kept).await }
    }

    /// Leaves the module with `wanted`, and with what the revision in service needs of `granted`.
    async fn trim(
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
        let module = modules::get(client, name).await?;
        let (status, namespaces) = (module.status.unwrap_or_default(), &module.spec.namespaces);
        let serving = match status.revisions.first().map(|revision| &revision.source) {
            None => Grants::default(),
            Some(source) if source.sha256 == self.code.module.digest => {
                Grants::needed(self.code.module.manifest(), namespaces)
            }
            Some(source) => {
                let wasm =
                    kubegraft_registry::stored(client, source).await.map_err(anyhow::Error::from);
                // Without its code, what it needs is known only from what it had.
                wasm.and_then(Code::new).map_or_else(
                    |_| before.clone(),
                    |code| Grants::needed(code.module.manifest(), namespaces),
                )
            }
        };
        let kept = serving.within(granted).union(wanted);
        // After another change of the spec, the rights are for its author to settle.
        let generation = modules::get(client, name).await?.metadata.generation;
        if kept == *granted || generation != written.metadata.generation {
            return Ok(());
        }
        access::set(client, name, granted, &kept).await?;
        self.keep_calls(written, &kept).await?;
        if wanted.is_empty() && !granted.beyond(before).beyond(&kept).is_empty() {
            output::note("The new rights were taken back. Repeat the command to grant them again.");
        }
        Ok(())
    }

    async fn submit(&self, module: &PolicyModule) -> Result<PolicyModule> {
        crds::install(self.client, &self.crds).await?;
        self.store(module).await?;
        self.write(module).await.context("cannot write the PolicyModule")
    }

    /// Each class has its own Lease, so a module that moves must have stopped in the old class first.
    /// Returns the generation that the PolicyModule then has.
    async fn pause_to_move(&self, mut current: PolicyModule, class: &str) -> Result<Option<i64>> {
        let (client, id) = (self.client, kubegraft_api::id(current.name()));
        if current.class() != class
            && current.spec.mode == Mode::Active
            && Lease::read(client, current.class()).await?.looks_held()
        {
            output::note(format!("Pausing {} to move it to class {class}.", current.name()));
            let pause = json!([
                { "op": "test", "path": "/metadata/generation", "value": current.metadata.generation },
                { "op": "add", "path": "/spec/mode", "value": Mode::Paused },
            ]);
            let paused = client.patch(&id, "", Patch::Json, MANAGER, &pause).await?;
            current = PolicyModule::read(&paused)?;
            let stopped = wait::active(client, &current, self.flags.timeout).await;
            stopped.context("it stays paused; repeat the command with --mode Active")?;
        }
        Ok(current.metadata.generation)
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
        let (id, revision, mut spec) =
            (kubegraft_api::id(module.name()), module.revision(), module.spec.clone());
        // An approval that outlived its revision would let that revision back in unexamined.
        spec.rollout.approved.take_if(|approved| *approved != revision.id);
        let written = if module.metadata.uid.is_none() {
            self.client.create(&id, &json!(PolicyModule { spec, ..module.clone() })).await?
        } else {
            let mut annotations = module.metadata.annotations.clone().unwrap_or_default();
            annotations.remove(ROLLBACK_ANNOTATION);
            annotations.extend(
                self.is_rollback.then(|| (ROLLBACK_ANNOTATION.into(), revision.id.clone())),
            );
            let rollout = module.status.as_ref().and_then(|status| status.rollout.as_ref());
            if rollout.is_some_and(|rollout| {
                rollout.phase == Phase::RolledBack && rollout.revision.id == revision.id
            }) {
                annotations.insert(RETRY_ANNOTATION.into(), jiff::Timestamp::now().to_string());
            }
            let raced = "someone else has just changed it; run the command again";
            let current = modules::get(self.client, module.name()).await?;
            ensure!(current.metadata.generation == module.metadata.generation, raced);
            let clears_steps =
                spec.rollout.steps.is_empty() && !current.spec.rollout.steps.is_empty();
            let mut spec = json!(spec);
            if clears_steps {
                spec["rollout"]["steps"] = json!([]);
            }
            let generation = self.pause_to_move(current, module.class()).await?;
            let operations = json!([
                { "op": "test", "path": "/metadata/generation", "value": generation },
                { "op": "add", "path": "/metadata/annotations", "value": annotations },
                { "op": "add", "path": "/spec", "value": spec },
            ]);
            let patched = self.client.patch(&id, "", Patch::Json, MANAGER, &operations).await;
            ensure!(
                !patched.as_ref().is_err_and(|why| why.code == 422 && why.causes.is_empty()),
                raced
            );
            patched?
        };
        PolicyModule::read(&written)
    }
}

/// Only warns, so that the command ends with the error that made it take the rights back.
fn warn_if_kept(taken_back: Result<()>) {
    if let Err(why) = taken_back {
        output::note(format!("warning: the new rights could not be taken back: {why:#}"));
    }
}
