//! The objects of one watch. It never goes back in time, and holds our own writes at once.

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
    /// How far the watch has come.
    pub(super) version: Option<u64>,
    objects: BTreeMap<Key, Arc<Object>>,
    /// Keys by a hash of the parent's UID, and by one of the parent's name.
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

    pub(super) fn within(&self, namespace: Option<&str>) -> impl Iterator<Item = &Arc<Object>> {
        let from = self.objects.range(Key::new(namespace.unwrap_or_default(), "")..);
        from.take_while(move |(key, _)| namespace.is_none_or(|it| *it == *key.namespace))
            .map(|it| it.1)
    }

    pub(super) fn pointing_to(&self, parent: &Object) -> Vec<Arc<Object>> {
        let keys = [hash(&*parent.meta.uid), hash(&parent.id.key)].into_iter().flat_map(|hash| {
            self.by_parent.range((hash, Key::default())..).take_while(move |it| it.0 == hash)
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
        for hash in old.iter().flat_map(|old| parent_hashes(old)) {
            self.by_parent.remove(&(hash, key.clone()));
        }
        let hashes = new.iter().flat_map(|new| parent_hashes(new));
        self.by_parent.extend(hashes.map(|hash| (hash, key.clone())));
        (old, new)
    }

    /// Takes in a version of an object, unless a later one or its removal is already known.
    pub(super) fn upsert(&mut self, object: Arc<Object>) -> Option<Change> {
        let key = object.id.key.clone();
        let buried = self.tombstones.get(&key).is_some_and(|grave| {
            (grave.uid == object.meta.uid && !grave.may_return)
                || !is_after(object.version(), grave.version)
        });
        let known =
            self.objects.get(&key).is_some_and(|it| !is_after(object.version(), it.version()));
        (!buried && !known).then(|| {
            self.tombstones.remove(&key);
            self.set(&key, Some(object))
        })
    }

    /// Takes in the watch's word that an object is gone.
    pub(super) fn deleted(&mut self, last: &Object) -> Option<Change> {
        let key = &last.id.key;
        if self.tombstones.get(key).is_some_and(|grave| grave.uid == last.meta.uid) {
            self.tombstones.remove(key);
        }
        let ours_is_later = self.objects.get(key)?.version() > last.version();
        (!ours_is_later).then(|| self.set(key, None))
    }

    /// Takes in the API server's direct answer about an object: `None` if it is gone, and otherwise
    /// the object and whether this watch selects it.
    pub(super) fn learn(&mut self, key: &Key, now: Option<(Arc<Object>, bool)>) -> Option<Change> {
        if let Some(written) = &mut self.written {
            written.insert(key.clone());
        }
        let later = match now {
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
        let grave = Tombstone {
            uid: old.meta.uid.clone(),
            version: later.as_ref().unwrap_or(old).version(),
            may_return: later.is_some(),
            since: Instant::now(),
        };
        self.tombstones.insert(key.clone(), grave);
        Some(self.set(key, None))
    }

    /// Whether the watch has failed for this long to confirm a removal, which may have been a lie.
    pub(super) fn is_in_doubt(&self, patience: Duration) -> bool {
        self.tombstones.values().any(|grave| grave.since.elapsed() > patience)
    }

    pub(super) fn begin_list(&mut self) {
        self.written = Some(HashSet::new());
    }

    /// Replaces the contents with a list's, and reports the differences, deletions too.
    pub(super) fn relist(&mut self, listed: Vec<Arc<Object>>, version: Option<u64>) -> Vec<Change> {
        let written = self.written.take().unwrap_or_default();
        let mut listed: BTreeMap<_, _> =
            listed.into_iter().map(|it| (it.id.key.clone(), it)).collect();
        self.tombstones.retain(|key, grave| {
            written.contains(key) && listed.get(key).is_some_and(|it| it.meta.uid == grave.uid)
        });
        listed.retain(|key, _| !self.tombstones.contains_key(key));
        for ours in written.iter().filter_map(|key| self.objects.get(key)) {
            if is_after(ours.version(), version) {
                listed.insert(ours.id.key.clone(), ours.clone());
            }
        }
        self.version = version;
        let vanished: Vec<Key> =
            self.objects.keys().filter(|it| !listed.contains_key(it)).cloned().collect();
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
        store.learn(&key(), Some((object("first", 5), true)));
        assert!(store.upsert(object("first", 4)).is_none());
        store.learn(&key(), None);
        assert!(store.upsert(object("first", 6)).is_none());
        assert_eq!(held(&store), None);
        store.learn(&key(), Some((object("second", 8), true)));
        assert!(store.deleted(&object("first", 7)).is_none());
        assert_eq!(held(&store), Some(8));
    }

    #[test]
    fn a_late_reply_does_not_bring_an_object_back() {
        let mut store = Store { version: Some(9), ..Store::default() };
        assert!(store.learn(&key(), Some((object("first", 5), true))).is_none());
        assert_eq!(held(&store), None);
    }

    #[test]
    fn a_relist_reports_what_vanished_and_keeps_what_we_wrote_meanwhile() {
        let mut store = Store::default();
        store.begin_list();
        store.learn(&key(), Some((object("first", 12), true)));
        assert!(store.relist(vec![], Some(10)).is_empty());
        assert_eq!(held(&store), Some(12));
        store.begin_list();
        assert!(matches!(store.relist(vec![], Some(20))[..], [(Some(_), None)]));
    }

    #[test]
    fn a_relist_corrects_a_false_not_found() {
        let mut store = Store::default();
        store.upsert(object("first", 5));
        store.learn(&key(), None);
        assert!(store.is_in_doubt(Duration::ZERO));
        store.begin_list();
        store.relist(vec![object("first", 5)], Some(10));
        assert_eq!(held(&store), Some(5));
    }
}
