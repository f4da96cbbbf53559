//! The objects of one watch.
//!
//! Unlike an informer's store in client-go, this one also takes the responses to our own requests, so
//! a pass reads its own writes. It never replaces an object with an older version.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use kubegraft_core::model::{Key, Object, tracking};

/// Whether a watch can answer reads.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Health {
    /// The first list has neither succeeded nor failed.
    #[default]
    Syncing,
    Ready,
    NotInstalled(String),
    Unavailable(String),
}

/// An object's version before and after. `None` is absent.
pub(super) type Change = (Option<Arc<Object>>, Option<Arc<Object>>);

/// An object that we know to be gone, though the watch has yet to say so.
struct Tombstone {
    uid: Box<str>,
    /// Events up to this version are older than the removal.
    version: Option<u64>,
    /// It left the selector, and may come back under the same UID.
    may_return: bool,
    since: Instant,
}

#[derive(Default)]
pub(super) struct Store {
    pub(super) health: Health,
    pub(super) status_subresource: bool,
    /// The resource version that the watch has reached.
    pub(super) version: Option<u64>,
    objects: BTreeMap<Key, Arc<Object>>,
    /// An index of children: by a hash of the parent's UID, and by a hash of the parent's key.
    by_parent: BTreeSet<(u64, Key)>,
    tombstones: HashMap<Key, Tombstone>,
    /// While a list is under way, the keys that we have written since it began.
    written: Option<HashSet<Key>>,
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn parent_hashes(child: &Object) -> impl Iterator<Item = u64> {
    let by_uid = child.meta.labels.get(tracking::PARENT_UID).map(hash);
    by_uid.into_iter().chain(child.meta.tracking.parent.as_ref().map(hash))
}

/// Versions that are not numbers cannot be ordered, and then the later arrival wins.
fn is_after(version: Option<u64>, other: Option<u64>) -> bool {
    version.zip(other).is_none_or(|(version, other)| version > other)
}

impl Store {
    pub(super) fn get(&self, key: &Key) -> Option<&Arc<Object>> {
        self.objects.get(key)
    }

    pub(super) fn len(&self) -> usize {
        self.objects.len()
    }

    pub(super) fn in_namespace(
        &self,
        namespace: Option<&str>,
    ) -> impl Iterator<Item = &Arc<Object>> {
        let from = self.objects.range(Key::new(namespace.unwrap_or_default(), "")..);
        from.take_while(move |(key, _)| namespace.is_none_or(|wanted| *wanted == *key.namespace))
            .map(|(_, object)| object)
    }

    pub(super) fn children_of(&self, parent: &Object) -> Vec<Arc<Object>> {
        let keys = [hash(&*parent.meta.uid), hash(&parent.id.key)].into_iter().flat_map(|hash| {
            self.by_parent
                .range((hash, Key::default())..)
                .take_while(move |(other, _)| *other == hash)
        });
        let keys: BTreeSet<&Key> = keys.map(|(_, key)| key).collect();
        let objects = keys.into_iter().filter_map(|key| self.objects.get(key));
        objects.filter(|object| tracking::points_to(object, parent)).cloned().collect()
    }

    fn set(&mut self, key: &Key, new: Option<Arc<Object>>) -> Change {
        let old = match &new {
            Some(new) => self.objects.insert(key.clone(), new.clone()),
            None => self.objects.remove(key),
        };
        if old.iter().zip(&new).any(|(old, new)| parent_hashes(old).eq(parent_hashes(new))) {
            return (old, new);
        }
        for hash in old.iter().flat_map(|old| parent_hashes(old)) {
            self.by_parent.remove(&(hash, key.clone()));
        }
        let hashes = new.iter().flat_map(|new| parent_hashes(new));
        self.by_parent.extend(hashes.map(|hash| (hash, key.clone())));
        (old, new)
    }

    /// Stores a version of an object, unless a later one or its removal is already known.
    pub(super) fn upsert(&mut self, object: Arc<Object>) -> Option<Change> {
        let key = object.id.key.clone();
        let removed = self.tombstones.get(&key).is_some_and(|tombstone| {
            (tombstone.uid == object.meta.uid && !tombstone.may_return)
                || !is_after(object.version(), tombstone.version)
        });
        let known =
            self.objects.get(&key).is_some_and(|held| !is_after(object.version(), held.version()));
        (!removed && !known).then(|| {
            self.tombstones.remove(&key);
            self.set(&key, Some(object))
        })
    }

    /// Handles the watch's DELETED event.
    pub(super) fn deleted(&mut self, last: &Object) -> Option<Change> {
        let key = &last.id.key;
        if self.tombstones.get(key).is_some_and(|tombstone| tombstone.uid == last.meta.uid) {
            self.tombstones.remove(key);
        }
        let ours_is_later = self.objects.get(key)?.version() > last.version();
        (!ours_is_later).then(|| self.set(key, None))
    }

    /// Handles the response to one of our own requests. It is `None` if the object is gone, and
    /// otherwise the object and whether this watch selects it.
    pub(super) fn record_response(
        &mut self,
        key: &Key,
        response: Option<(Arc<Object>, bool)>,
    ) -> Option<Change> {
        if let Some(written) = &mut self.written {
            written.insert(key.clone());
        }
        let later = match response {
            // The watch has passed this version, and knows what came after it.
            Some((object, _)) if !is_after(object.version(), self.version) => return None,
            Some((object, true)) => return self.upsert(object),
            Some((object, false)) => Some(object),
            None => None,
        };
        let old = self.objects.get(key)?;
        if later.as_ref().is_some_and(|later| !is_after(later.version(), old.version())) {
            return None;
        }
        let tombstone = Tombstone {
            uid: old.meta.uid.as_str().into(),
            version: later.as_ref().unwrap_or(old).version(),
            may_return: later.is_some(),
            since: Instant::now(),
        };
        self.tombstones.insert(key.clone(), tombstone);
        Some(self.set(key, None))
    }

    /// Whether the watch has failed for this long to confirm a removal. The 404 behind it may have
    /// come from a proxy, and only a relist can tell.
    pub(super) fn has_unconfirmed_removal(&self, timeout: Duration) -> bool {
        self.tombstones.values().any(|tombstone| tombstone.since.elapsed() > timeout)
    }

    pub(super) fn begin_list(&mut self) {
        self.written = Some(HashSet::new());
    }

    /// Replaces the contents with a list's, and reports the differences, deletions too.
    pub(super) fn relist(&mut self, listed: Vec<Arc<Object>>, version: Option<u64>) -> Vec<Change> {
        let written = self.written.take().unwrap_or_default();
        let mut listed: BTreeMap<_, _> =
            listed.into_iter().map(|object| (object.id.key.clone(), object)).collect();
        self.tombstones.retain(|key, tombstone| {
            written.contains(key)
                && listed.get(key).is_some_and(|object| object.meta.uid == tombstone.uid)
        });
        listed.retain(|key, _| !self.tombstones.contains_key(key));
        for ours in written.iter().filter_map(|key| self.objects.get(key)) {
            if is_after(ours.version(), version) {
                listed.insert(ours.id.key.clone(), ours.clone());
            }
        }
        self.version = version;
        let vanished: Vec<Key> =
            self.objects.keys().filter(|key| !listed.contains_key(key)).cloned().collect();
        let mut changes: Vec<Change> = vanished.iter().map(|key| self.set(key, None)).collect();
        for (key, object) in listed {
            let version = |object: &Arc<Object>| object.meta.resource_version.clone();
            if self.objects.get(&key).map(version) != Some(version(&object)) {
                changes.push(self.set(&key, Some(object)));
            }
        }
        changes
    }
}

#[cfg(test)]
mod tests {
    use kubegraft_core::model::Kind;
    use serde_json::json;

    use super::*;

    fn object(uid: &str, version: u64) -> Arc<Object> {
        let metadata = json!({ "name": "a", "uid": uid, "resourceVersion": version.to_string() });
        let kind = Kind::cluster("v1", "Node", "nodes");
        Object::from_value(&kind, &json!({ "metadata": metadata })).unwrap()
    }

    fn key() -> Key {
        Key::new("", "a")
    }

    fn held(store: &Store) -> Option<u64> {
        store.get(&key())?.version()
    }

    #[test]
    fn a_lagging_watch_undoes_none_of_our_writes() {
        let mut store = Store::default();
        store.record_response(&key(), Some((object("first", 5), true)));
        assert!(store.upsert(object("first", 4)).is_none());
        store.record_response(&key(), None);
        assert!(store.upsert(object("first", 6)).is_none());
        assert_eq!(held(&store), None);
        store.record_response(&key(), Some((object("second", 8), true)));
        assert!(store.deleted(&object("first", 7)).is_none());
        assert_eq!(held(&store), Some(8));
    }

    #[test]
    fn a_late_reply_does_not_bring_an_object_back() {
        let mut store = Store { version: Some(9), ..Store::default() };
        assert!(store.record_response(&key(), Some((object("first", 5), true))).is_none());
        assert_eq!(held(&store), None);
    }

    #[test]
    fn a_relist_reports_what_vanished_and_keeps_what_we_wrote_meanwhile() {
        let mut store = Store::default();
        store.begin_list();
        store.record_response(&key(), Some((object("first", 12), true)));
        assert!(store.relist(vec![], Some(10)).is_empty());
        assert_eq!(held(&store), Some(12));
        store.begin_list();
        assert!(matches!(store.relist(vec![], Some(20))[..], [(Some(_), None)]));
    }

    #[test]
    fn a_relist_corrects_a_false_not_found() {
        let mut store = Store::default();
        store.upsert(object("first", 5));
        store.record_response(&key(), None);
        assert!(store.has_unconfirmed_removal(Duration::ZERO));
        store.begin_list();
        store.relist(vec![object("first", 5)], Some(10));
        assert_eq!(held(&store), Some(5));
    }
}
