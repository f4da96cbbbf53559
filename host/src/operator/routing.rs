//! Which revision handles which parent.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Loaded;
use crate::api::{Rollout, Step};
use crate::model::{Key, Object, Reader, Selector, json};

#[derive(Clone, Default)]
pub(super) struct Routing {
    pub(super) stable: Option<Arc<Loaded>>,
    /// A revision on trial, and the parents that it has reached.
    pub(super) trial: Option<(Arc<Loaded>, Reach)>,
    /// A rollout is under way, so nothing may be pruned.
    pub(super) rolling: bool,
    /// The revision that may prune the children that only an earlier one planned.
    pub(super) approved: Option<String>,
    /// Namespaces that cannot be watched. Their parents wait, also for the search for strays.
    pub(super) cut_off: BTreeSet<String>,
}

/// The parents that a rollout has reached.
#[derive(Clone, Default, PartialEq)]
pub struct Reach {
    /// For each step begun, its selector and the greatest rank that it takes.
    steps: Vec<(Selector, String)>,
    /// The ranks of the parents that were added to try a change.
    added: BTreeSet<String>,
}

/// A parent's place in line. It is the same in every rollout, so the same parents always go first.
pub(super) fn rank(parent: &Object) -> String {
    json::sha256(parent.meta.uid.as_bytes())[..12].into()
}

/// The parents that a step chooses from. One that is being deleted would show no harm.
pub(super) fn selected<'a>(
    step: &Step,
    parents: &'a [Arc<Object>],
) -> impl Iterator<Item = &'a Arc<Object>> {
    let labels = step.labels().unwrap_or_default();
    parents
        .iter()
        .filter(move |parent| !parent.meta.deleting && labels.matches(&parent.meta.labels))
}

/// The greatest rank that a step takes among these parents.
pub(super) fn cutoff(step: &Step, parents: &[Arc<Object>]) -> String {
    let mut ranks: Vec<String> = selected(step, parents).map(|parent| rank(parent)).collect();
    ranks.sort();
    let share = step.percent.filter(|percent| *percent < 100);
    let count = share.map(|percent| (ranks.len() * percent as usize).div_ceil(100));
    match count {
        Some(count) => ranks[..count].last().cloned().unwrap_or_default(),
        None => "f".repeat(12),
    }
}

impl Reach {
    /// The parents that a rollout has reached so far.
    pub fn of(rollout: &Rollout, steps: &[Step]) -> Self {
        let begun = steps.iter().zip(&rollout.cutoffs);
        let steps = begun.filter_map(|(step, cutoff)| Some((step.labels().ok()?, cutoff.clone())));
        Self { steps: steps.collect(), added: rollout.added.iter().cloned().collect() }
    }

    pub fn includes(&self, parent: &Object) -> bool {
        let (rank, mut steps) = (rank(parent), self.steps.iter());
        self.added.contains(&rank)
            || steps.any(|(labels, cutoff)| labels.matches(&parent.meta.labels) && rank <= *cutoff)
    }
}

impl Routing {
    pub(super) fn only(stable: &Arc<Loaded>) -> Self {
        Self { stable: Some(stable.clone()), ..Self::default() }
    }

    pub(super) fn revisions(&self) -> impl Iterator<Item = &Arc<Loaded>> {
        self.stable.iter().chain(self.trial.iter().map(|(loaded, _)| loaded))
    }

    /// The revision that handles this parent, and the parent.
    pub(super) fn pick(&self, key: &Key) -> Option<(&Arc<Loaded>, Arc<Object>)> {
        let on_trial = self.trial.as_ref().and_then(|(loaded, reach)| {
            Some((loaded, loaded.sources.parent(key).filter(|parent| reach.includes(parent))?))
        });
        on_trial.or_else(|| self.stable.as_ref().and_then(|it| Some((it, it.sources.parent(key)?))))
    }

    pub(super) fn parents(&self) -> Vec<Arc<Object>> {
        let all = self.revisions().flat_map(|loaded| loaded.sources.parents());
        let distinct: BTreeMap<_, _> = all.map(|parent| (parent.id.key.clone(), parent)).collect();
        distinct.into_values().collect()
    }
}

impl PartialEq for Routing {
    fn eq(&self, other: &Self) -> bool {
        let reach = |routing: &Self| routing.trial.as_ref().map(|(_, reach)| reach.clone());
        self.revisions().map(Arc::as_ptr).eq(other.revisions().map(Arc::as_ptr))
            && (reach(self), self.rolling) == (reach(other), other.rolling)
            && (&self.cut_off, &self.approved) == (&other.cut_off, &other.approved)
    }
}
