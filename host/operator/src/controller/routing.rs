//! Which revision handles which parent.

use std::collections::BTreeSet;
use std::sync::Arc;

use kubegraft_core::model::{Key, Object, Reader};

use crate::canary_set::CanarySet;
use crate::revision::{Loaded, LoadedController};

#[derive(Clone, Default)]
pub struct Routing {
    /// The revision for every parent but the canaries. `None` until one is ready.
    pub stable: Option<Arc<Loaded>>,
    pub canary: Option<(Arc<Loaded>, CanarySet)>,
    pub prune: bool,
    /// The revision that may prune the children that only an earlier one planned.
    pub approved: Option<String>,
    /// Namespaces that cannot be watched. Their parents wait, also for the adoption scan.
    pub unavailable_namespaces: BTreeSet<String>,
}

impl Routing {
    pub fn revisions(&self) -> impl Iterator<Item = &Arc<Loaded>> {
        self.stable.iter().chain(self.canary.iter().map(|(loaded, _)| loaded))
    }

    /// The controller with this name in each revision that has it.
    pub fn controllers(&self, name: Option<&str>) -> impl Iterator<Item = &LoadedController> {
        self.revisions().filter_map(move |loaded| loaded.controller(name))
    }

    pub fn stable_of(&self, controller: Option<&str>) -> Option<&LoadedController> {
        self.stable.as_ref()?.controller(controller)
    }

    /// The controller, of one revision or the other, that handles this parent, and the parent.
    pub fn pick(
        &self,
        controller: Option<&str>,
        key: &Key,
    ) -> Option<(&LoadedController, Arc<Object>)> {
        let canary = self.canary.as_ref().and_then(|(loaded, canaries)| {
            let candidate = loaded.controller(controller)?;
            let parent = candidate.informers.parent(key)?;
            canaries.includes(&loaded.root_of(&parent)).then_some((candidate, parent))
        });
        canary.or_else(|| {
            let stable = self.stable_of(controller)?;
            Some((stable, stable.informers.parent(key)?))
        })
    }

    pub fn is_canary(&self, picked: &LoadedController) -> bool {
        let canary = self.canary.as_ref().and_then(|(loaded, _)| loaded.controller(picked.name()));
        canary.is_some_and(|canary| std::ptr::eq(canary, picked))
    }

    /// Whether this parent is a canary, or was one under `before` and must now go back.
    pub fn tries_or_reverts(&self, before: &Self, controller: Option<&str>, key: &Key) -> bool {
        let tried = |routing: &Self| {
            routing.canary.as_ref()?;
            let (picked, _) = routing.pick(controller, key)?;
            routing.is_canary(picked).then(|| picked.id().to_owned())
        };
        let serving = self.stable_of(controller).map(LoadedController::id);
        tried(self).is_some() || tried(before).is_some_and(|tried| Some(&*tried) != serving)
    }

    /// The keys of one controller's parents.
    pub fn keys(&self, controller: Option<&str>) -> BTreeSet<Key> {
        let all = self.controllers(controller).flat_map(|loaded| loaded.informers.parents());
        all.map(|parent| parent.id.key.clone()).collect()
    }
}

impl PartialEq for Routing {
    fn eq(&self, other: &Self) -> bool {
        let canaries = |routing: &Self| routing.canary.as_ref().map(|(_, set)| set.clone());
        self.revisions().map(Arc::as_ptr).eq(other.revisions().map(Arc::as_ptr))
            && (canaries(self), self.prune) == (canaries(other), other.prune)
            && (&self.unavailable_namespaces, &self.approved)
                == (&other.unavailable_namespaces, &other.approved)
    }
}
