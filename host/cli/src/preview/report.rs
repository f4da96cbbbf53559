//! What a revision would do to the live parents, as `diff` prints it.

use kubegraft_api::Preview;
use kubegraft_core::model::{Context, Field, Redactor};
use kubegraft_core::pass::Decision;
use kubegraft_core::planner::{self, Change};
use kubegraft_operator::Impact;
use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub module: String,
    pub revision: String,
    pub summary: Preview,
    /// Only those with a change or a failure.
    pub parents: Vec<ParentDiff>,
    /// Why the host would block this revision until it is approved.
    pub objections: Vec<String>,
    pub new_rights: Vec<String>,
    /// Kinds that the revision in service owns, and this one does not.
    pub dropped_kinds: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ParentDiff {
    pub kind: String,
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    pub children: Vec<ChildDiff>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ChildDiff {
    pub action: &'static str,
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub reason: String,
    pub restarts_pods: bool,
    pub changes: Vec<Change>,
}

impl ParentDiff {
    pub fn is_empty(&self) -> bool {
        self.failure.is_none() && self.children.is_empty()
    }

    /// Each write, with its cause.
    pub fn reasons(&self) -> Vec<String> {
        let each = self.children.iter();
        let reasons: Vec<_> = each
            .map(|child| {
                format!("{} {} {}, as {}", child.action, child.kind, child.name, child.reason)
            })
            .collect();
        if reasons.is_empty() { vec!["none".into()] } else { reasons }
    }

    pub fn of(context: &Context, decision: &Decision, redactor: &Redactor) -> Self {
        let children = decision.steps.iter().filter_map(|step| {
            let mut changes = planner::changes(context, step);
            let restarts_pods = planner::restarts_pods(step, &changes);
            changes.iter_mut().for_each(|change| change.redact(step, redactor));
            let creates = matches!(step.operation, planner::Operation::Create { .. });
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
