//! `kubegraft diff`.

mod print;

use std::process::ExitCode;

use anyhow::{Result, bail};
use futures::StreamExt;
use serde::Serialize;

pub(super) use print::parent as print_changes;

use super::access;
use super::candidate::{self, Code};
use super::connect::{self, Target};
use super::live::Live;
use super::output::{self, Format};
use kubegraft_api::rights::Rights;
use kubegraft_api::{PolicyModule, Preview};
use kubegraft_cluster::Client;
use kubegraft_core::model::{Context, Field, Guest, Redactor};
use kubegraft_core::pass::{Decision, PassResult};
use kubegraft_core::planner::{self, Change};
use kubegraft_operator::{CanarySet, Impact, Judged, Previewer};

/// Show what a module would do to every live parent, and write nothing
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  kubegraft diff canary.wasm --set image=example.com/canary:2\n\n\
    The exit code is 0 if no child would change, 1 if one would or a parent would newly fail, and 2 \
    on an error."
)]
pub(super) struct Args {
    #[command(flatten)]
    candidate: candidate::Args,
    /// Print the whole result as data
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Report {
    module: String,
    revision: String,
    summary: Preview,
    /// Only those with a change or a failure.
    parents: Vec<ParentDiff>,
    /// Why the host would block this revision until it is approved.
    objections: Vec<String>,
    new_rights: Vec<String>,
    /// Kinds that the revision in service owns, and this one does not.
    dropped_kinds: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ParentDiff {
    kind: String,
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<String>,
    children: Vec<ChildDiff>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ChildDiff {
    action: &'static str,
    api_version: String,
    kind: String,
    name: String,
    reason: String,
    restarts_pods: bool,
    changes: Vec<Change>,
}

impl ParentDiff {
    fn is_empty(&self) -> bool {
        self.failure.is_none() && self.children.is_empty()
    }

    /// Each write, with its cause.
    pub(super) fn reasons(&self) -> Vec<String> {
        let each = self.children.iter();
        let reasons: Vec<_> = each
            .map(|it| format!("{} {} {}, as {}", it.action, it.kind, it.name, it.reason))
            .collect();
        if reasons.is_empty() { vec!["none".into()] } else { reasons }
    }

    pub(super) fn of(context: &Context, decision: &Decision, redactor: &Redactor) -> Self {
        let children = decision.steps.iter().filter_map(|step| {
            let mut changes = planner::changes(context, step);
            let restarts_pods = planner::restarts_pods(step, &changes);
            changes.iter_mut().for_each(|change| change.redact(step, redactor));
            let creates = matches!(step.action, planner::Action::Create { .. });
            (creates || step.destroys() || !changes.is_empty()).then(|| ChildDiff {
                action: step.verb(),
                api_version: step.id.kind.api_version.clone(),
                kind: step.id.kind.kind.clone(),
                name: redactor.field(Field::Name, &step.id.key.to_string()),
                reason: redactor.field(Field::Name, &step.reason()),
                restarts_pods,
                changes,
            })
        });
        let (parent, problem) = (&decision.inputs.parent.id, Impact::risks(decision).problem);
        Self {
            kind: parent.kind.kind.clone(),
            name: parent.key.to_string(),
            failure: problem.map(|problem| format!("{}: {}", problem.reason, problem.message)),
            children: children.collect(),
        }
    }
}

/// The exit codes of `kubectl diff`.
pub(super) fn exit_code(differs: Result<bool>) -> ExitCode {
    ExitCode::from(differs.inspect_err(output::error).map_or(2, u8::from))
}

/// Returns whether anything would change.
pub(super) async fn run(target: &Target, args: Args) -> Result<bool> {
    let (code, source) = args.candidate.code().await?;
    let (client, _) = target.reach().await?;
    let current = connect::find_module(&client, args.candidate.name(&code)).await?;
    let module = args.candidate.configure(&code, source, current.as_ref())?;
    let report = compare(&client, &module, &code).await?;
    match args.output {
        Some(format) => output::document(format, &report)?,
        None => report.print(),
    }
    Ok(report.summary.changed > 0 || !report.objections.is_empty())
}

/// Previews the revision in `module`'s spec against the one in its status.
pub(super) async fn compare(client: &Client, module: &PolicyModule, code: &Code) -> Result<Report> {
    let (name, manifest) = (module.name(), code.module.manifest());
    let needed = Rights::needed(manifest, &module.spec.namespaces);
    let held = async { access::in_force(client, name, &access::held(client, name).await?).await };
    let held = held.await.unwrap_or_else(|why| {
        output::note(format!("warning: every right counts as new, as you {why:#}"));
        Rights::default()
    });
    let new_rights = needed.beyond(&held).to_string();
    let mut report = Report {
        module: name.into(),
        revision: module.revision().id,
        summary: Preview::default(),
        parents: vec![],
        objections: vec![],
        new_rights: new_rights.lines().map(|line| line.trim().into()).collect(),
        dropped_kinds: vec![],
    };
    if client.discover(&manifest.parent.kind).await?.is_none() {
        output::note(format!(
            "{} is not installed, so there are no parents.",
            manifest.parent.kind
        ));
        return Ok(report);
    }

    let mut live = Live::new(client, name);
    let candidate = live.open(module, module.revision(), code).await?;
    let mut stable = None;
    if let Some(active) = module.status.as_ref().and_then(|status| status.revisions.first()) {
        match live.open_stored(module, active).await {
            Ok(loaded) => stable = Some(loaded),
            Err(why) => {
                output::note(format!("warning: not comparing with the active revision: {why:#}"))
            }
        }
    }
    let owned = stable.iter().flat_map(|stable| &stable.pass.context.manifest.owns);
    let dropped = owned.filter(|old| manifest.owns.iter().all(|new| new.kind != old.kind));
    report.dropped_kinds = dropped.map(|old| old.kind.qualified()).collect();

    let previewer =
        Previewer { writer: &live.writer, stale_keys: &|parent| live.stale_keys(parent) };
    let (nobody, context) = (CanarySet::default(), &candidate.pass.context);
    let mut parents = previewer.all(stable.as_ref(), &candidate, &nobody);
    while let Some(Judged { decision, objections }) = parents.next().await {
        if let PassResult::Blocked(why) = &decision.result {
            bail!("cannot preview {}: {why}", decision.inputs.parent.id);
        }
        Impact::of(context, &decision).add_to(&mut report.summary);
        report.objections.extend(objections);
        let mut redactor = Redactor::default();
        if !decision.steps.is_empty() {
            redactor = decision.object_redactor(context);
            // The live children are the work of the revision in service, which may read other Secrets.
            if let Some(stable) = &stable {
                redactor.add_manifest(&stable.pass.context.manifest);
                if redactor.expects_old_values()
                    && let Some(today) = previewer.one(stable, &decision.inputs.parent).await
                {
                    redactor.extend(today.object_redactor(&stable.pass.context));
                }
            }
        }
        let diff = ParentDiff::of(context, &decision, &redactor);
        if !diff.is_empty() {
            report.parents.push(diff);
        }
    }
    Ok(report)
}
