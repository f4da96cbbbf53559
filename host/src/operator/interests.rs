//! What each parent's last pass read, so that a change wakes exactly the parents that it affects.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::model::{Key, Kind, Object, ObjectId, OwnedKind, ReadError, ReadKind, Reader, Selector};

#[derive(Clone, PartialEq, Eq, Hash)]
enum Topic {
    Object(ObjectId),
    /// A kind within one namespace, or within all.
    Kind(Arc<Kind>, Option<Arc<str>>),
}

#[derive(Default)]
struct Index {
    readers: HashMap<Topic, HashMap<Key, HashSet<Selector>>>,
    topics: HashMap<Key, HashSet<Topic>>,
}

#[derive(Default)]
pub(super) struct Interests(Mutex<Index>);

impl Interests {
    fn add(&self, parent: &Key, topic: Topic, selector: Selector) {
        let mut index = self.0.lock();
        index.topics.entry(parent.clone()).or_default().insert(topic.clone());
        index.readers.entry(topic).or_default().entry(parent.clone()).or_default().insert(selector);
    }

    pub(super) fn forget(&self, parent: &Key) {
        let mut index = self.0.lock();
        for topic in index.topics.remove(parent).into_iter().flatten() {
            let readers = index.readers.entry(topic.clone()).or_default();
            readers.remove(parent);
            if readers.is_empty() {
                index.readers.remove(&topic);
            }
        }
    }

    /// The parents that read this object, or would have if it had existed.
    pub(super) fn affected_by(&self, object: &Object) -> Vec<Key> {
        let (index, ObjectId { kind, key }) = (self.0.lock(), &object.id);
        let topics = [
            Topic::Object(object.id.clone()),
            Topic::Kind(kind.clone(), Some(key.namespace.clone())),
            Topic::Kind(kind.clone(), None),
        ];
        let readers = topics.iter().filter_map(|topic| index.readers.get(topic)).flatten();
        let affected =
            readers.filter(|(_, any)| any.iter().any(|it| it.matches(&object.meta.labels)));
        affected.map(|(parent, _)| parent.clone()).collect()
    }
}

/// Registers each read before serving it, so no change can fall between the two. Children need no
/// registering: each names its parent.
pub(super) struct Tracked {
    pub(super) reader: Arc<dyn Reader>,
    pub(super) interests: Arc<Interests>,
    pub(super) parent: Key,
}

impl Reader for Tracked {
    fn ready(&self, parent: &Key) -> Result<(), String> {
        self.reader.ready(parent)
    }

    fn parent(&self, key: &Key) -> Option<Arc<Object>> {
        self.reader.parent(key)
    }

    fn children(&self, of: &OwnedKind, parent: &Object) -> Result<Vec<Arc<Object>>, ReadError> {
        self.reader.children(of, parent)
    }

    fn get(&self, of: &ReadKind, key: &Key) -> Result<Option<Arc<Object>>, ReadError> {
        let id = ObjectId { kind: of.kind.clone(), key: key.clone() };
        self.interests.add(&self.parent, Topic::Object(id), Selector::default());
        self.reader.get(of, key)
    }

    fn list(
        &self,
        of: &ReadKind,
        namespace: Option<&str>,
        selector: &Selector,
    ) -> Result<Vec<Arc<Object>>, ReadError> {
        let topic = Topic::Kind(of.kind.clone(), namespace.map(Arc::from));
        self.interests.add(&self.parent, topic, selector.clone());
        self.reader.list(of, namespace, selector)
    }
}
