//! Sums up the previews of all parents, for the rollout's gate.

use anyhow::bail;
use futures::StreamExt;
use kubegraft_api::Preview;
use kubegraft_core::pass::PassResult;

use super::changes::ChangesByParent;
use super::impact::Impact;
use super::previewer::{ParentPreview, Previewer};
use crate::canary_set::{CanarySet, rank};
use crate::revision::Loaded;

/// Each trap may take the whole time limit, so a preview that will block anyway stops at this many.
const MAX_TRAPS: usize = 20;

/// What a preview of a candidate found.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    pub objections: Vec<String>,
    pub totals: Preview,
    /// Empty unless the rollout has steps.
    pub changes: ChangesByParent,
}

/// Previews a candidate on the parents that have yet to switch.
pub async fn preview(
    previewer: &Previewer<'_>,
    stable: Option<&Loaded>,
    candidate: &Loaded,
    switched: &CanarySet,
    staged: bool,
) -> anyhow::Result<Findings> {
    let (mut findings, mut traps) = (Findings::default(), 0);
    let mut parents = previewer.compare_all(stable, candidate, switched, staged);
    while let Some((ParentPreview { decision, objections }, kinds)) = parents.next().await {
        if let PassResult::Blocked(why) = &decision.result {
            bail!("{why}");
        }
        Impact::of(&candidate.pass.context, &decision).add_to(&mut findings.totals);
        findings.objections.extend(objections);
        if !kinds.is_empty() {
            findings.changes.insert(rank(&decision.inputs.parent), kinds);
        }
        traps += usize::from(matches!(decision.result, PassResult::Trapped(_)));
        if traps >= MAX_TRAPS && !findings.objections.is_empty() {
            break;
        }
    }
    Ok(findings)
}
