//! `kubegraft load`.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::candidate::{self, Code};
use super::connect::{self, Target, dns_label};
use super::install::MANAGER;
use super::output::{self, Format};
use super::{access, crds, wait};
use crate::api::rights::Rights;
use crate::api::{self, Mode, Phase, PolicyModule, RETRY_ANNOTATION, ROLLBACK_ANNOTATION, Step};
use crate::cluster::{Client, Patch};
use crate::model::{Guest, Selector};
use crate::source::storage;

/// Install or swap a module, and wait until it is active
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  kubegraft load app.wasm --yes\n  \
    kubegraft load ghcr.io/acme/app:1.2.0 -o yaml\n  \
    kubegraft load canary.wasm --set image=example.com/canary:2 --step 10% --step 50% --soak 300")]
pub(super) struct Args {
    #[command(flatten)]
    candidate: candidate::Args,
    #[command(flatten)]
    consent: Consent,
    /// Active writes; Observe only reports what it would write; Paused does nothing
    #[arg(long, value_parser = mode)]
    mode: Option<Mode>,
    /// The class of hosts that runs the module
    #[arg(long, value_name = "NAME", value_parser = dns_label)]
    class: Option<String>,
    /// A step of this and later rollouts: a share such as 10%, or a label selector. 'none' clears them
    #[arg(long, value_parser = step)]
    step: Vec<Step>,
    /// How long each step is watched [default: as before, or 60]
    #[arg(long, value_name = "SECONDS")]
    soak: Option<u32>,
    /// Leave the module's CRDs as they are in the cluster
    #[arg(long)]
    keep_crds: bool,
    /// Print what `kubectl apply` needs, and touch no cluster
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

/// The flags of each command that changes the revision.
#[derive(clap::Args)]
pub(super) struct Consent {
    /// Grant the new rights that the module asks for
    #[arg(short, long)]
    pub(super) yes: bool,
    /// Let this revision go ahead even if its preview fails or deletes something
    #[arg(long)]
    pub(super) approve: bool,
    /// How long to wait while nothing moves
    #[arg(long, default_value_t = 300, value_name = "SECONDS")]
    pub(super) timeout: u64,
}

fn mode(text: &str) -> Result<Mode, String> {
    let modes = [Mode::Active, Mode::Observe, Mode::Paused].into_iter();
    let mut named = modes.filter(|mode| format!("{mode:?}").eq_ignore_ascii_case(text));
    named.next().ok_or_else(|| "the modes are Active, Observe and Paused".into())
}

fn step(text: &str) -> Result<Step, String> {
    let bad_share = || "a share is from 1% to 100%".to_owned();
    match text.strip_suffix('%').or(text.parse::<u32>().ok().map(|_| text)) {
        _ if text == "none" => Ok(Step::default()),
        Some(number) => {
            let percent = number.parse().ok().filter(|percent| (1..=100).contains(percent));
            Ok(Step { percent: Some(percent.ok_or_else(bad_share)?), selector: None })
        }
        None => {
            text.parse::<Selector>().map(|_| Step { percent: None, selector: Some(text.into()) })
        }
    }
}

pub(super) async fn run(target: &Target, args: Args) -> Result<()> {
    let (code, source) = args.candidate.code().await?;
    let manifest = code.module.manifest();
    if let Some(format) = args.output {
        let module = args.configure(args.candidate.configure(&code, source, None)?);
        return output::objects(format, &args.to_apply(&code, module));
    }
    let client = target.installed().await?;
    let current = connect::find_module(&client, args.candidate.name(&code)).await?;
    let module = args.configure(args.candidate.configure(&code, source, current.as_ref())?);
    let crds = if args.keep_crds { vec![] } else { crds::needed(&client, manifest).await? };
    Swap { client: &client, code: &code, crds, consent: &args.consent, returning: false }
        .run(module)
        .await
}

impl Args {
    /// All that a module needs in a cluster, for another tool to apply.
    fn to_apply(&self, code: &Code, mut module: PolicyModule) -> Vec<Value> {
        let manifest = code.module.manifest();
        let rights = Rights::needed(manifest, &module.spec.namespaces);
        output::note(format!("{} asks for these rights:\n{rights}", module.name()));
        let mut objects = if self.keep_crds { vec![] } else { crds::objects(manifest) };
        objects.extend(access::objects(module.name(), &rights));
        if module.spec.source.reference.is_none() {
            let (stored, chunks) = storage::pack_to_apply(&code.wasm, module.name());
            module.spec.source.config_maps = stored.config_maps;
            objects.extend(chunks);
        }
        // Argo CD then removes it before the rights with which the host releases its parents.
        let wave = ("argocd.argoproj.io/sync-wave".into(), "1".into());
        module.metadata.annotations = Some([wave].into());
        objects.push(json!(module));
        objects
    }

    fn configure(&self, mut module: PolicyModule) -> PolicyModule {
        let approved = self.consent.approve.then(|| module.revision().id);
        let spec = &mut module.spec;
        spec.mode = self.mode.unwrap_or(spec.mode);
        spec.class_name = self.class.clone().or(spec.class_name.take());
        spec.rollout.soak_seconds = self.soak.or(spec.rollout.soak_seconds);
        spec.rollout.approved = approved.or(spec.rollout.approved.take());
        if !self.step.is_empty() {
            spec.rollout.steps =
                self.step.iter().filter(|it| **it != Step::default()).cloned().collect();
        }
        module
    }
}

/// Puts a revision into a PolicyModule's spec, with all that it needs, and waits for the result.
pub(super) struct Swap<'a> {
    pub(super) client: &'a Client,
    pub(super) code: &'a Code,
    pub(super) crds: Vec<Value>,
    pub(super) consent: &'a Consent,
    /// This is a rollback, so the code is stored already and the rollout's steps are skipped.
    pub(super) returning: bool,
}

impl Swap<'_> {
    pub(super) async fn run(self, module: PolicyModule) -> Result<()> {
        let (client, name) = (self.client, module.name());
        ensure!(
            module.metadata.deletion_timestamp.is_none(),
            "{name} is being unloaded; wait for that"
        );
        let needed = Rights::needed(self.code.module.manifest(), &module.spec.namespaces);
        let manages_rights = module.account() == name;
        let mut granted = Rights::default();
        if manages_rights {
            let held = access::held(client, name).await?;
            let in_force = access::in_force(client, name, &held).await?;
            access::ask(name, &needed, &in_force, self.consent.yes)?;
            // The revision in service needs its own rights until the new one has taken over.
            granted = Rights(in_force.0.union(&needed.0).cloned().collect());
            access::set(client, name, &held, &granted).await?;
        } else {
            output::result(format!(
                "ServiceAccount {} needs these rights:\n{needed}",
                module.account()
            ));
        }
        crds::install(client, &self.crds).await?;
        self.store(&module).await?;
        let written = self.write(&module).await.context("cannot write the PolicyModule")?;
        let active = wait::active(client, &written, self.consent.timeout).await?;
        if manages_rights && granted != needed && module.spec.mode == Mode::Active {
            access::set(client, name, &granted, &needed).await?;
        }
        output::result(active);
        Ok(())
    }

    async fn store(&self, module: &PolicyModule) -> Result<()> {
        if !self.returning && module.spec.source.reference.is_none() {
            storage::write(self.client, &self.code.wasm)
                .await
                .context("cannot store the module")?;
        }
        Ok(())
    }

    async fn write(&self, module: &PolicyModule) -> Result<PolicyModule> {
        let (id, revision, mut spec) =
            (api::id(module.name()), module.revision(), module.spec.clone());
        // An approval that outlived its revision would let that revision back in unexamined.
        spec.rollout.approved.take_if(|approved| *approved != revision.id);
        let written = if module.metadata.uid.is_none() {
            self.client.create(&id, &json!(PolicyModule { spec, ..module.clone() })).await?
        } else {
            let mut annotations = module.metadata.annotations.clone().unwrap_or_default();
            annotations.remove(ROLLBACK_ANNOTATION);
            annotations
                .extend(self.returning.then(|| (ROLLBACK_ANNOTATION.into(), revision.id.clone())));
            let rollout = module.status.as_ref().and_then(|status| status.rollout.as_ref());
            if rollout
                .is_some_and(|it| it.phase == Phase::RolledBack && it.revision.id == revision.id)
            {
                annotations.insert(RETRY_ANNOTATION.into(), jiff::Timestamp::now().to_string());
            }
            let operations = json!([
                { "op": "test", "path": "/metadata/generation", "value": module.metadata.generation },
                { "op": "add", "path": "/metadata/annotations", "value": annotations },
                { "op": "add", "path": "/spec", "value": spec },
            ]);
            let patched = self.client.patch(&id, "", Patch::Json, MANAGER, &operations).await;
            let raced = patched.as_ref().is_err_and(|it| it.code == 422 && it.causes.is_empty());
            ensure!(!raced, "someone else has just changed it; run the command again");
            patched?
        };
        PolicyModule::read(&written).map_err(anyhow::Error::msg)
    }
}
