//! Counts what a pass would do.

use kubegraft_api::Preview;
use kubegraft_core::model::{Call, Context, Event, Failure, ObjectId};
use kubegraft_core::pass::Decision;
use kubegraft_core::planner::{self, Operation, Step};

/// What a pass would do for one parent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Impact {
    creates: u32,
    updates: u32,
    restarts: u32,
    actions: u32,
    /// The objects that would be deleted or recreated.
    pub destroyed: Vec<ObjectId>,
    pub destructive_actions: Vec<Call>,
    pub problem: Option<Event>,
    /// Why a query had no answer. The plan may then lack what the module would do with one.
    pub not_previewed: Option<String>,
}

impl Impact {
    pub fn of(context: &Context, decision: &Decision) -> Self {
        let mut impact = Self::risks(decision);
        for step in &decision.steps {
            if matches!(step.operation, Operation::Create { .. }) {
                impact.creates += 1;
                continue;
            }
            impact.actions += u32::from(step.action().is_some());
            let changes = planner::changes(context, step);
            impact.updates += u32::from(!changes.is_empty() && !step.destroys());
            impact.restarts += u32::from(planner::restarts_pods(step, &changes));
        }
        impact
    }

    /// Only what may do harm, which is quick to find.
    pub fn risks(decision: &Decision) -> Self {
        let conflict = decision.steps.iter().find_map(|step| match &step.operation {
            Operation::Fail(_, error) => {
                Some(Failure::new(&step.id, step.verb(), error).to_string())
            }
            _ => None,
        });
        let destroyed = decision.steps.iter().filter(|step| step.destroys());
        let actions = decision.steps.iter().filter_map(Step::action);
        let destructive = actions.filter(|action| action.destructive);
        Self {
            destroyed: destroyed.map(|step| step.id.clone()).collect(),
            destructive_actions: destructive.map(|action| action.call.clone()).collect(),
            problem: decision.problem().or(conflict.map(|why| Event::warning("Conflict", why))),
            not_previewed: decision.query_warnings().next().map(|warning| warning.message),
            ..Self::default()
        }
    }

    pub fn add_to(&self, total: &mut Preview) {
        let deletes = u32::try_from(self.destroyed.len()).unwrap_or(u32::MAX);
        total.parents += 1;
        total.changed += u32::from(self.creates + self.updates + deletes + self.actions > 0);
        total.creates += self.creates;
        total.updates += self.updates;
        total.deletes += deletes;
        total.restarts += self.restarts;
        total.actions += self.actions;
        total.not_previewed += u32::from(self.not_previewed.is_some());
        total.failures += u32::from(self.problem.is_some());
    }
}
