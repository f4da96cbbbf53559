//! Judges the parents of a rollout against how they were before it.

use std::collections::{BTreeMap, HashSet};

use super::controller::Trouble;
use super::routing;
use crate::api::Rollout;
use crate::model::{Key, Object, text};

pub(super) struct Health<'a> {
    rollout: &'a Rollout,
    troubles: &'a BTreeMap<Key, Trouble>,
    failing_before: HashSet<&'a String>,
    unready_before: Option<HashSet<&'a String>>,
}

impl<'a> Health<'a> {
    pub(super) fn new(rollout: &'a Rollout, troubles: &'a BTreeMap<Key, Trouble>) -> Self {
        let failing_before = rollout.failing_before.iter().collect();
        let unready_before = rollout.unready_before.as_ref().map(|it| it.iter().collect());
        Self { rollout, troubles, failing_before, unready_before }
    }

    fn was_failing(&self, parent: &Object) -> bool {
        self.failing_before.contains(&routing::rank(parent))
    }

    fn was_ready(&self, parent: &Object) -> bool {
        let metadata = parent.field("metadata").unwrap_or_default();
        metadata["creationTimestamp"].as_str() <= Some(&self.rollout.started)
            && self.unready_before.as_ref().is_some_and(|it| !it.contains(&routing::rank(parent)))
    }

    /// How a parent on trial has got worse. Pods take time to roll and a write may fail once, so
    /// readiness and single failures count only when the soak is over.
    pub(super) fn harm(&self, parent: &Object, soaked: bool) -> Option<String> {
        let trouble = self.troubles.get(&parent.id.key);
        let trouble = trouble.filter(|it| it.revision == self.rollout.revision.id);
        match trouble.filter(|_| !self.was_failing(parent)) {
            _ if parent.meta.deleting => None,
            Some(Trouble { problem, streak, .. }) if soaked || *streak >= 3 => {
                let why = text::sentence(&problem.message, 300);
                Some(format!("{} fails ({}: {why})", parent.id, problem.reason))
            }
            _ if soaked && !parent.is_ready() && self.was_ready(parent) => {
                Some(format!("{} is no longer ready", parent.id))
            }
            _ => None,
        }
    }

    /// Whether a trial on this parent says anything. One that is unwell and excused would pass any.
    pub(super) fn tells(&self, parent: &Object) -> bool {
        let still_fails = self.troubles.contains_key(&parent.id.key) && self.was_failing(parent);
        let still_unready =
            self.unready_before.is_some() && !parent.is_ready() && !self.was_ready(parent);
        !(parent.meta.deleting || still_fails || still_unready)
    }
}
