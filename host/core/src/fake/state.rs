//! Everything that is stored at one moment, with an index.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::catalog::Catalog;
use super::journal::Change;
use super::topic::Topic;
use crate::model::json as values;
use crate::model::{Key, Kind, Object, ObjectId};

pub type Objects = BTreeMap<ObjectId, Arc<Object>>;

/// A copy shares the objects, and still takes time for each. To go back often, use [`Self::undo`].
#[derive(Clone, Default)]
pub struct ClusterState {
    objects: Objects,
    /// No entry has `None`, which is where a topic's range starts.
    index: BTreeSet<(Topic, Option<ObjectId>)>,
    /// The changes that the garbage collector has yet to look at.
    pub(super) uncollected: Vec<Arc<Change>>,
    /// The UIDs of deleted objects. An owner that was merely never given is not among them.
    pub gone: BTreeSet<Box<str>>,
    pub catalog: Arc<Catalog>,
    pub now_unix_ms: u64,
}

impl ClusterState {
    pub fn empty_at(now_unix_ms: u64) -> Self {
        Self { now_unix_ms, ..Self::default() }
    }

    pub fn objects(&self) -> &Objects {
        &self.objects
    }

    /// A kind's objects in one namespace, or in all.
    pub(super) fn of(&self, kind: &Arc<Kind>, namespace: Option<&str>) -> Vec<Arc<Object>> {
        let first = ObjectId { kind: kind.clone(), key: Key::new(namespace.unwrap_or(""), "") };
        let within = self.objects.range(first..).take_while(|(id, _)| {
            id.kind == *kind && namespace.is_none_or(|namespace| *namespace == *id.key.namespace)
        });
        within.map(|(_, object)| object.clone()).collect()
    }

    /// The objects of whichever indexed topic has the fewest.
    pub(super) fn smallest(&self, topics: &[Topic]) -> Vec<Arc<Object>> {
        let members = |topic: Topic| {
            let entries = self.index.range((topic, None)..);
            entries.take_while(move |entry| entry.0 == topic).filter_map(|entry| entry.1.as_ref())
        };
        // The ranges advance together, so none is read further than the shortest is long.
        let mut ranges: Vec<_> = topics.iter().map(|topic| members(*topic)).collect();
        let ended = (0..topics.len()).cycle().find(|at| ranges[*at].next().is_none());
        let ids = ended.into_iter().flat_map(|at| members(topics[at]));
        ids.filter_map(|id| self.objects.get(id).cloned()).collect()
    }

    /// A UID that depends only on the name, and on how many objects have had it.
    pub fn uid_for(&self, id: &ObjectId) -> String {
        let uids = (0..).map(|nth: u64| {
            let hex = values::sha256(format!("{} {id} {nth}", id.kind.group()).as_bytes());
            [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..32]].join("-")
        });
        uids.into_iter().find(|uid| !self.gone.contains(uid.as_str())).unwrap_or_default()
    }

    /// Makes a change to an object that is as it was before that change.
    pub fn apply(&mut self, change: &Arc<Change>) {
        let [before, after] = &change.indexed;
        self.replace(&change.id, change.after.as_ref(), before, after);
        if let (Some(removed), None) = (&change.before, &change.after) {
            self.gone.insert(removed.meta.uid.as_str().into());
        }
        self.uncollected.push(change.clone());
    }

    /// Stores or removes an object as it is, with none of the server's rules.
    pub fn set(&mut self, id: &ObjectId, object: Option<Arc<Object>>) {
        self.apply(&Change::new(id, self.objects.get(id).cloned(), object));
    }

    /// Tells the garbage collector that no change so far has left anything for it to do.
    pub fn mark_collected(&mut self) {
        self.uncollected.clear();
    }

    /// Takes back the latest changes, on the way to a state that has no garbage.
    pub fn undo(&mut self, changes: &[Arc<Change>]) {
        for change in changes.iter().rev() {
            let [before, after] = &change.indexed;
            self.replace(&change.id, change.before.as_ref(), after, before);
            if let (Some(removed), None) = (&change.before, &change.after) {
                self.gone.remove(&*removed.meta.uid);
            }
        }
        self.mark_collected();
    }

    fn replace(&mut self, id: &ObjectId, with: Option<&Arc<Object>>, old: &[Topic], new: &[Topic]) {
        match with {
            Some(object) => self.objects.insert(id.clone(), object.clone()),
            None => self.objects.remove(id),
        };
        if old != new {
            for topic in old {
                self.index.remove(&(*topic, Some(id.clone())));
            }
            self.index.extend(new.iter().map(|topic| (*topic, Some(id.clone()))));
        }
    }
}
