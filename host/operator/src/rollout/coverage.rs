//! Sees to it that each kind of change is tried on a canary before the other parents get it.
//!
//! A canary no longer shows its changes in a preview once it has switched. So they are noted in
//! the status at the moment at which it becomes one.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use kubegraft_api::{Rollout, TriedChange};
use kubegraft_core::model::Object;

use crate::canary_set::{CanarySet, rank};
use crate::preview::changes::{ChangeKind, ChangesByParent};

/// Once the status lists this many kinds of change, fields are no longer told apart.
const MAX_TRIED: usize = 500;
/// More than one, since a canary may be deleted.
const CANARIES_PER_CHANGE: usize = 3;

/// The parents, and what the last preview found that the revision would do to each.
pub struct Coverage<'a> {
    changes: &'a ChangesByParent,
    /// Those that are not being deleted, by rank.
    parents: BTreeMap<String, &'a Object>,
    /// The ranks of the parents on which a regression would show.
    healthy: HashSet<String>,
}

impl<'a> Coverage<'a> {
    pub fn new(
        changes: &'a ChangesByParent,
        parents: &'a [Arc<Object>],
        healthy: &[Arc<Object>],
    ) -> Self {
        let parents = parents.iter().filter(|parent| !parent.meta.deleting);
        Self {
            changes,
            parents: parents.map(|parent| (rank(parent), &**parent)).collect(),
            healthy: healthy.iter().map(|parent| rank(parent)).collect(),
        }
    }

    /// Notes the changes of the previewed parents that have become canaries since.
    pub fn note_tried(&self, rollout: &mut Rollout) {
        let canaries = CanarySet::of(rollout, &rollout.steps);
        for (change, ranks) in self.by_change(|parent| canaries.includes(parent)) {
            note(rollout, change, &ranks);
        }
    }

    /// Adds a canary for each kind of change that none has tried. Returns whether there was any.
    pub fn add_canaries(&self, rollout: &mut Rollout) -> bool {
        let canaries = CanarySet::of(rollout, &rollout.steps);
        let mut untried = self.by_change(|parent| !canaries.includes(parent));
        untried.retain(|(change, ranks)| !self.is_tried(rollout, &canaries, change, ranks[0]));
        // A change that only one parent gets waits until those that it has in common are tried.
        if untried.iter().any(|(_, ranks)| ranks.len() > 1) {
            untried.retain(|(_, ranks)| ranks.len() > 1);
        }
        let mut added: Vec<&String> = vec![];
        for (change, ranks) in &untried {
            let chosen = ranks.iter().find(|rank| added.contains(rank)).unwrap_or(&ranks[0]);
            if note(rollout, change, &[*chosen]) && !added.contains(chosen) {
                added.push(chosen);
            }
        }
        rollout.added.extend(added.iter().map(|rank| (*rank).clone()));
        self.note_tried(rollout);
        !added.is_empty()
    }

    /// An unhealthy canary counts only if the parent that is next in line is no better.
    fn is_tried(
        &self,
        rollout: &Rollout,
        canaries: &CanarySet,
        change: &ChangeKind,
        next_in_line: &str,
    ) -> bool {
        let hash = change.hash();
        let tried = rollout.tried.iter().filter(|tried| tried.change == hash);
        tried.flat_map(|tried| &tried.parents).any(|rank| {
            self.parents.get(rank).is_some_and(|parent| canaries.includes(parent))
                && (self.healthy.contains(rank) || !self.healthy.contains(next_in_line))
        })
    }

    /// The changes of some parents, the most common first. Each has its parents, the healthy first.
    fn by_change(
        &self,
        wanted: impl Fn(&Object) -> bool,
    ) -> Vec<(&'a ChangeKind, Vec<&'a String>)> {
        let mut by_change: BTreeMap<&ChangeKind, Vec<&String>> = BTreeMap::new();
        for (rank, changes) in self.changes {
            if self.parents.get(rank).is_some_and(|parent| wanted(parent)) {
                changes.iter().for_each(|change| by_change.entry(change).or_default().push(rank));
            }
        }
        let mut sorted = Vec::from_iter(by_change);
        sorted.sort_by_key(|(_, ranks)| Reverse(ranks.len()));
        for (_, ranks) in &mut sorted {
            ranks.sort_by_key(|rank| !self.healthy.contains(*rank));
        }
        sorted
    }
}

/// Stores that these canaries get a change. Returns false if there is no room for it.
fn note(rollout: &mut Rollout, change: &ChangeKind, ranks: &[&String]) -> bool {
    let (hash, tried) = (change.hash(), &mut rollout.tried);
    let mut parents: Vec<String> = ranks.iter().map(|rank| (*rank).clone()).collect();
    match tried.iter().position(|earlier| earlier.change == hash) {
        Some(index) => {
            parents.extend(
                tried.remove(index).parents.into_iter().filter(|rank| !ranks.contains(&rank)),
            );
        }
        None if change.field.is_some() && tried.len() >= MAX_TRIED => return false,
        None => {}
    }
    parents.truncate(CANARIES_PER_CHANGE);
    tried.push(TriedChange { change: hash, parents });
    true
}
