//! Counts what a pass would do.

use kubegraft_api::Preview;
use kubegraft_core::model::{Context, Event, Failure, ObjectId};
use kubegraft_core::pass::Decision;
use kubegraft_core::planner::{self, Operation};

/// What a pass would do for one parent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Impact {
    creates: u32,
    updates: u32,
    restarts: u32,
    /// The objects that would be deleted or recreated.
    pub destroyed: Vec<ObjectId>,
    pub problem: Option<Event>,
}

impl Impact {
    pub fn of(context: &Context, decision: &Decision) -> Self {
        let mut impact = Self::risks(decision);
        for step in &decision.steps {
            if matches!(step.operation, Operation::Create { .. }) {
                impact.creates += 1;
                continue;
            }
            let changes = planner::changes(context, step);
            impact.updates += u32::from(!changes.is_empty() && !step.destroys());
            impact.restarts += u32::from(planner::restarts_pods(step, &changes));
        }
        impact
    }

    /// Only the deletions and the failure, which are quick to find.
    pub fn risks(decision: &Decision) -> Self {
        let conflict = decision.steps.iter().find_map(|step| match &step.operation {
            Operation::Fail(_, error) => {
                Some(Failure::new(&step.id, step.verb(), error).to_string())
            }
            _ => None,
        });
        let destroyed = decision.steps.iter().filter(|step| step.destroys());
        Self {
            destroyed: destroyed.map(|step| step.id.clone()).collect(),
            problem: decision
                .result
                .problem()
                .or(conflict.map(|why| Event::warning("Conflict", why))),
            ..Self::default()
        }
    }

    pub fn add_to(&self, total: &mut Preview) {
        let deletes = u32::try_from(self.destroyed.len()).unwrap_or(u32::MAX);
        total.parents += 1;
        total.changed += u32::from(self.creates + self.updates + deletes > 0);
        total.creates += self.creates;
        total.updates += self.updates;
        total.deletes += deletes;
        total.restarts += self.restarts;
        total.failures += u32::from(self.problem.is_some());
    }
}
