//! Runs a revision on every live parent without writing, and judges what it would do.

use std::sync::Arc;

use futures::{Stream, StreamExt};

use super::controller::Controller;
use super::{Loaded, Reach};
use crate::api::Preview;
use crate::cluster::ClusterWriter;
use crate::model::{Context, Event, Failure, Object, ObjectId, text};
use crate::pass::{Decision, Ending, Memory, SystemClock};
use crate::planner::{self, Action};

const AT_ONCE: usize = 8;
/// Each trap may take the whole time limit, and this many settle the matter.
const ENOUGH_TRAPS: usize = 20;

/// What a pass would do for one parent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Impact {
    creates: u32,
    updates: u32,
    restarts: u32,
    /// The objects that would be deleted or recreated.
    destroyed: Vec<ObjectId>,
    pub problem: Option<Event>,
}

impl Impact {
    pub fn of(context: &Context, decision: &Decision) -> Self {
        let mut impact = Self::risks(decision);
        for step in &decision.steps {
            if matches!(step.action, Action::Create { .. }) {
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
        let conflict = decision.steps.iter().find_map(|step| match &step.action {
            Action::Fail(_, error) => Some(Failure::new(&step.id, step.verb(), error).to_string()),
            _ => None,
        });
        let destroyed = decision.steps.iter().filter(|step| step.destroys());
        Self {
            destroyed: destroyed.map(|step| step.id.clone()).collect(),
            problem: decision
                .ending
                .problem()
                .or(conflict.map(|it| Event::warning("Conflict", it))),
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

/// Previews revisions against one cache. The host's gate and `kubegraft diff` both use it.
pub struct Previewer<'a> {
    pub writer: &'a Arc<ClusterWriter>,
    /// The objects that a pass for a parent would look into first.
    pub doubts: &'a (dyn Fn(&Object) -> Memory + Sync),
}

/// A candidate's decision for one parent.
pub struct Judged {
    pub decision: Decision,
    /// What it does wrong that the revision in service does not.
    pub objections: Vec<String>,
}

impl Previewer<'_> {
    pub async fn one(&self, loaded: &Loaded, parent: &Object) -> Option<Decision> {
        let (pass, writer, key) = (loaded.pass.clone(), self.writer.clone(), parent.id.key.clone());
        let doubts = (self.doubts)(parent);
        let preview = move || pass.preview(&key, &*writer, &SystemClock, doubts);
        let previewed = tokio::task::spawn_blocking(preview).await;
        previewed.unwrap_or_else(|panic| std::panic::resume_unwind(panic.into_panic()))
    }

    /// Judges the candidate on each parent that has not switched and is not being deleted, in order.
    pub fn all<'a>(
        &'a self,
        stable: Option<&'a Loaded>,
        candidate: &'a Loaded,
        switched: &'a Reach,
    ) -> impl Stream<Item = Judged> + Send + Unpin + 'a {
        let mut parents = candidate.sources.parents();
        parents.retain(|parent| !parent.meta.deleting && !switched.includes(parent));
        let judged =
            futures::stream::iter(parents).map(move |it| self.judge(stable, candidate, it));
        judged.buffered(AT_ONCE).filter_map(std::future::ready).boxed()
    }

    /// With nothing in service, a failure harms no one, so only deletions count.
    async fn judge(
        &self,
        stable: Option<&Loaded>,
        candidate: &Loaded,
        parent: Arc<Object>,
    ) -> Option<Judged> {
        let mut decision = self.one(candidate, &parent).await?;
        let mut risks = Impact::risks(&decision);
        let mut today = Impact::default();
        if let Some(stable) = stable.filter(|_| risks != Impact::default()) {
            today = self.one(stable, &parent).await.as_ref().map(Impact::risks).unwrap_or_default();
            // The revision in service is at work, and may just have made that very deletion.
            if !risks.destroyed.is_empty() {
                decision = self.one(candidate, &parent).await?;
                risks = Impact::risks(&decision);
            }
        }
        let destroyed = risks.destroyed.iter().filter(|id| !today.destroyed.contains(id));
        let mut objections: Vec<_> = destroyed.map(|id| format!("it would delete {id}")).collect();
        let is_new =
            |new: &Event| today.problem.as_ref().is_none_or(|old| old.reason != new.reason);
        if let Some(problem) = risks.problem.filter(|it| stable.is_some() && is_new(it)) {
            let why = text::sentence(&problem.message, 300);
            objections.push(format!("it would fail on {} ({}: {why})", parent.id, problem.reason));
        }
        Some(Judged { decision, objections })
    }
}

/// The objections to a candidate and, if there are any, all that it would do.
pub(super) async fn objections(
    controller: &Controller,
    stable: Option<&Loaded>,
    candidate: &Loaded,
    switched: &Reach,
) -> Result<(Vec<String>, Preview), String> {
    let previewer = Previewer { writer: &controller.writer, doubts: &|it| controller.doubts(it) };
    let (mut preview, mut all, mut traps) = (Preview::default(), vec![], 0);
    let mut parents = previewer.all(stable, candidate, switched);
    while let Some(Judged { decision, objections }) = parents.next().await {
        if let Ending::Blocked(why) = decision.ending {
            return Err(why);
        }
        Impact::of(&candidate.pass.context, &decision).add_to(&mut preview);
        all.extend(objections);
        traps += usize::from(matches!(decision.ending, Ending::Trapped(_)));
        if traps >= ENOUGH_TRAPS && !all.is_empty() {
            break;
        }
    }
    Ok((all, preview))
}
