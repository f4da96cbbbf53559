//! Notices when the ConfigMaps that hold a revision's code come or go.

use std::collections::{BTreeSet, HashMap};

use kubegraft_api::Source;
use kubegraft_registry::storage;

use crate::host_informers::HostInformers;

/// The UIDs of each source's ConfigMaps, as they were last seen.
#[derive(Default)]
pub struct StorageChanges(HashMap<Source, BTreeSet<Box<str>>>);

#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    None,
    Added,
    /// At least one has gone, and others may have come.
    Removed,
}

impl StorageChanges {
    /// What has happened to a source's ConfigMaps since the last call.
    pub fn take(&mut self, informers: &HostInformers, source: &Source) -> Change {
        let maps = informers.config_maps(|name| storage::may_hold(name, source));
        let now: BTreeSet<_> = maps.iter().map(|map| map.meta.uid.as_str().into()).collect();
        match self.0.insert(source.clone(), now.clone()) {
            Some(before) if !before.is_subset(&now) => Change::Removed,
            Some(before) if before != now => Change::Added,
            _ => Change::None,
        }
    }

    pub fn retain(&mut self, keep: impl Fn(&Source) -> bool) {
        self.0.retain(|source, _| keep(source));
    }
}
