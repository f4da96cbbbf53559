//! Previews a candidate on every live parent, against the revision in service.

use anyhow::{Result, bail};
use futures::StreamExt;
use kubegraft_api::{Grants, PolicyModule, Preview};
use kubegraft_cluster::Client;
use kubegraft_core::model::{Guest, Redactor};
use kubegraft_core::pass::PassResult;
use kubegraft_operator::{CanarySet, Impact, ParentPreview, Previewer};

use crate::cluster::access;
use crate::module::code::Code;
use crate::output;
use crate::preview::live::ReadOnlyCluster;
use crate::preview::report::{ParentDiff, Report};

/// Previews the revision in `module`'s spec against the one in its status. `stored` is the
/// PolicyModule as the cluster has it.
pub async fn compare(
    client: &Client,
    stored: Option<&PolicyModule>,
    module: &PolicyModule,
    code: &Code,
) -> Result<Report> {
    let (name, manifest) = (module.name(), code.module.manifest());
    let needed = Grants::needed(manifest, &module.spec.namespaces);
    let held = async { access::in_force(client, name, &access::held(client, name).await?).await };
    let held = held.await.unwrap_or_else(|why| {
        output::note(format!("warning: every right counts as new, as you {why:#}"));
        Grants::default()
    });
    let held = held.union(&Grants::stored_in(&module.spec.calls));
    let new_rights = needed.beyond(&held).describe(&manifest.calls);
    // It plans as it would once `load` had granted its calls.
    let module = &mut module.clone();
    held.union(&needed).store_in(&mut module.spec.calls);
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

    let mut live = ReadOnlyCluster::new(client, name, stored);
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
    while let Some(ParentPreview { decision, objections }) = parents.next().await {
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
