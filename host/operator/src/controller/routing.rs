//! Which revision handles which parent.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use kubegraft_core::model::{Key, Object, Reader};

use crate::canary_set::CanarySet;
use crate::revision::Loaded;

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

    /// The revision that handles this parent, and the parent.
    pub fn pick(&self, key: &Key) -> Option<(&Arc<Loaded>, Arc<Object>)> {
        let canary = self.canary.as_ref().and_then(|(loaded, canaries)| {
            Some((loaded, loaded.informers.parent(key).filter(|parent| canaries.includes(parent))?))
        });
        canary.or_else(|| {
            let stable = self.stable.as_ref()?;
            Some((stable, stable.informers.parent(key)?))
        })
    }

    pub fn is_canary(&self, loaded: &Arc<Loaded>) -> bool {
        self.canary.as_ref().is_some_and(|(canary, _)| Arc::ptr_eq(canary, loaded))
    }

    pub fn parents(&self) -> Vec<Arc<Object>> {
        let all = self.revisions().flat_map(|loaded| loaded.informers.parents());
        let distinct: BTreeMap<_, _> = all.map(|parent| (parent.id.key.clone(), parent)).collect();
        distinct.into_values().collect()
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
