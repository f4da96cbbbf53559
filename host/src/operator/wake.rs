//! Turns what the watches see into work for the queue.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::interests::Interests;
use super::queue::{Cause, Queue};
use crate::cluster::{Listener, Role};
use crate::model::{Key, Object, ObjectId, tracking};
use crate::pass::{Memory, Suspicion};

/// What the watches have noticed of one parent since its last pass.
#[derive(Clone, Default)]
pub(super) struct News {
    suspects: HashMap<ObjectId, Suspicion>,
    /// The UID that the parent had when it was seen with the `orphan` finalizer.
    orphaning: Option<Box<str>>,
}

impl News {
    /// Returns whether it could change a decision.
    pub(super) fn add_to(self, memory: &mut Memory, parent_uid: &str) -> bool {
        let orphaning = !memory.orphaning && self.orphaning.as_deref() == Some(parent_uid);
        let matters = orphaning || !self.suspects.is_empty();
        memory.orphaning |= orphaning;
        self.suspects.into_iter().for_each(|(id, suspicion)| memory.suspect(id, suspicion));
        matters
    }
}

#[derive(Default)]
pub(super) struct Waker {
    pub(super) queue: Queue,
    pub(super) interests: Arc<Interests>,
    pub(super) news: Mutex<HashMap<Key, News>>,
    /// A watch has changed health, so that any parent may now have another answer.
    pub(super) unsettled: AtomicBool,
    /// Rings when the supervisor has something to look at.
    pub(super) bell: Arc<Notify>,
}

impl Waker {
    pub(super) fn suspect(&self, parent: &Key, id: &ObjectId, suspicion: Suspicion) {
        self.news.lock().entry(parent.clone()).or_default().suspects.insert(id.clone(), suspicion);
    }

    fn parent_changed(&self, old: Option<&Arc<Object>>, new: Option<&Arc<Object>>, ours: bool) {
        let Some(parent) = new.or(old) else { return };
        // The garbage collector may remove this finalizer again before the pass begins.
        if parent.meta.deleting && parent.has_finalizer("orphan") {
            let mut news = self.news.lock();
            news.entry(parent.id.key.clone()).or_default().orphaning =
                Some(parent.meta.uid.clone());
        }
        let cause = match old.zip(new) {
            Some((old, new)) if old.meta.intent == new.meta.intent => Cause::Status,
            _ if ours => Cause::Related,
            _ => Cause::Edit,
        };
        self.queue.wake(&parent.id.key, cause);
    }

    fn child_changed(&self, old: Option<&Arc<Object>>, new: Option<&Arc<Object>>, ours: bool) {
        // To the watch, a child that lost its label looks just like one that was deleted.
        if let Some(old) = old.filter(|old| old.meta.tracking.proven && !old.meta.deleting && !ours)
            && let Some(parent) = &old.meta.tracking.parent
            && new.is_none_or(|new| {
                let label = new.meta.labels.get(tracking::PARENT_UID);
                !new.meta.tracking.proven || label != old.meta.labels.get(tracking::PARENT_UID)
            })
        {
            self.suspect(parent, &old.id, Suspicion::Lost(old.meta.uid.clone()));
        }
        for parent in old.into_iter().chain(new).filter_map(|it| it.meta.tracking.parent.as_ref()) {
            self.queue.wake(parent, Cause::Related);
        }
    }
}

impl Listener for Waker {
    fn changed(
        &self,
        role: Role,
        old: Option<&Arc<Object>>,
        new: Option<&Arc<Object>>,
        ours: bool,
    ) {
        match role {
            Role::Parents => self.parent_changed(old, new, ours),
            Role::Children => self.child_changed(old, new, ours),
            Role::Reads => {
                for parent in
                    old.into_iter().chain(new).flat_map(|it| self.interests.affected_by(it))
                {
                    self.queue.wake(&parent, Cause::Related);
                }
            }
        }
    }

    fn health_changed(&self) {
        self.unsettled.store(true, Ordering::SeqCst);
        self.bell.notify_one();
    }
}
