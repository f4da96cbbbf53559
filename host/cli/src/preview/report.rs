//! What a revision would do to the live parents, as `diff` prints it.

use std::fmt;

use kubegraft_api::Preview;
use kubegraft_core::model::{Context, Field, Redactor, text};
use kubegraft_core::pass::Decision;
use kubegraft_core::planner::{self, Change, CheckedAction, Step};
use kubegraft_operator::Impact;
use serde::Serialize;
use serde_json::Value;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub module: String,
    pub revision: String,
    pub summary: Preview,
    /// Only those with a change, an action or a failure, and those that were not previewed.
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
    /// Why a query had no answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_previewed: Option<String>,
    pub children: Vec<ChildDiff>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<PlannedAction>,
}

#[derive(Serialize)]
pub struct PlannedAction {
    pub name: String,
    pub targets: Vec<String>,
    pub arguments: Value,
    pub destructive: bool,
}

impl PlannedAction {
    fn of(CheckedAction { call, destructive, .. }: &CheckedAction, redactor: &Redactor) -> Self {
        let mut arguments = serde_json::from_str(&call.arguments).unwrap_or_default();
        redactor.value(Field::default(), &mut arguments);
        let targets =
            call.targets.iter().map(|target| redactor.field(Field::Name, &target.to_string()));
        Self {
            name: call.name.clone(),
            targets: targets.collect(),
            arguments,
            destructive: *destructive,
        }
    }
}

impl fmt::Display for PlannedAction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "run {} on {}", self.name, self.targets.join(", "))?;
        if !self.arguments.is_null() {
            write!(f, " with {}", text::line(&self.arguments.to_string(), 300))?;
        }
        f.write_str(if self.destructive { " (destructive)" } else { "" })
    }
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
        self.failure.is_none()
            && self.not_previewed.is_none()
            && self.children.is_empty()
            && self.actions.is_empty()
    }

    /// Each write with its cause, and each action.
    pub fn reasons(&self) -> Vec<String> {
        let each = self.children.iter();
        let reasons: Vec<_> = each
            .map(|child| {
                format!("{} {} {}, as {}", child.action, child.kind, child.name, child.reason)
            })
            .chain(self.actions.iter().map(ToString::to_string))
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
        let (parent, actions) =
            (&decision.inputs.parent.id, decision.steps.iter().filter_map(Step::action));
        let Impact { problem, not_previewed, .. } = Impact::risks(decision);
        Self {
            kind: parent.kind.kind.clone(),
            name: parent.key.to_string(),
            failure: problem.map(|problem| format!("{}: {}", problem.reason, problem.message)),
            not_previewed,
            children: children.collect(),
            actions: actions.map(|action| PlannedAction::of(action, redactor)).collect(),
        }
    }
}
