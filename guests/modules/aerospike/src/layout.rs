//! Where a pod keeps its data, and what it loses by starting with another layout.

use std::collections::BTreeSet;

use kubegraft_sdk::prelude::*;

use crate::config::integer;

/// Places are named by their volume, so that moving a mount is judged by where the data really is.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Layout {
    /// The data is in the format of servers before 6.0.
    pub old_format: bool,
    pub work_directory: Option<String>,
    pub namespaces: BTreeMap<String, Stores>,
    /// Devices and files that were taken out of a namespace. They still hold its old records.
    pub retired: BTreeSet<String>,
}

/// The devices or files of one namespace. An older record may not know the engine or the size.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Stores {
    pub engine: Option<String>,
    pub file_size: Value,
    pub places: BTreeSet<String>,
}

/// What a rack's pod template does not say about the data of its pods.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    /// [`Layout::retired`] for the pods that run the template.
    pub retired: BTreeSet<String>,
    /// The layouts that pods still have from earlier templates, each with those pods' ordinals.
    pub earlier: Vec<(Layout, BTreeSet<u32>)>,
    /// By ordinal, the revision that the user let a pod lose its data for.
    pub approved: BTreeMap<u32, String>,
}

impl Layout {
    fn places(&self) -> impl Iterator<Item = &String> {
        self.namespaces.values().flat_map(|stores| &stores.places)
    }

    /// Whether a namespace has a device or a file on this volume.
    pub fn has_records_in(&self, volume: &str) -> bool {
        let suffix = format!("volume {volume}");
        self.places().any(|place| place.ends_with(&suffix))
    }

    /// This layout as the successor of another, whose unused places it retires.
    pub fn after(mut self, earlier: &Self) -> Self {
        let used: BTreeSet<_> = self.places().cloned().collect();
        let known = earlier.retired.iter().chain(earlier.places());
        self.retired = known.filter(|place| !used.contains(*place)).cloned().collect();
        self
    }

    /// A namespace that has no device or file, and so does not outlive its pod.
    pub fn in_memory(&self) -> Option<&str> {
        let mut namespaces = self.namespaces.iter();
        namespaces.find(|(_, stores)| stores.places.is_empty()).map(|(name, _)| name.as_str())
    }

    /// What a pod with this layout loses by starting with the next, as the end of a sentence.
    pub fn loss(&self, next: &Self) -> Option<String> {
        if self.old_format != next.old_format {
            return Some("takes it across server version 6.0, which wipes its data".into());
        }
        let stored = self.namespaces.iter().filter(|(_, stores)| !stores.places.is_empty());
        let mut losses: Vec<String> = stored
            .filter_map(|(name, stores)| match next.namespaces.get(name) {
                Some(next) => stores.loss(name, next),
                None => Some(format!("drops namespace {name}")),
            })
            .collect();
        losses.extend(next.places().filter(|place| self.retired.contains(*place)).map(|place| {
            format!("reuses {place}, whose old records come back unless you wipe it first")
        }));
        if let Some((from, to)) = self.work_directory.as_ref().zip(next.work_directory.as_ref())
            && from != to
        {
            losses.push(format!("leaves its users, roster and UDFs behind in {from}"));
        }
        (!losses.is_empty()).then(|| losses.join(" and "))
    }
}

impl Stores {
    fn loss(&self, namespace: &str, next: &Self) -> Option<String> {
        let grows =
            integer(&self.file_size).is_some_and(|size| integer(&next.file_size) >= Some(size));
        if let Some(place) = self.places.difference(&next.places).next() {
            Some(format!("drops the records that namespace {namespace} has in {place}"))
        } else if self.engine.is_some() && self.engine != next.engine {
            Some(format!("changes the storage engine under the records of namespace {namespace}"))
        } else if !self.file_size.is_null() && self.file_size != next.file_size && !grows {
            Some(format!("may cut short the files of namespace {namespace}"))
        } else {
            None
        }
    }
}
