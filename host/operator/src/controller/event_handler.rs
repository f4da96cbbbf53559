//! Turns what the watches see into work for the queue.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use kubegraft_cluster::{Origin, ResourceEventHandler, Role};
use kubegraft_core::model::{Key, Object, ObjectId, tracking};
use kubegraft_core::pass::{Memory, StaleReason};
use parking_lot::Mutex;

use super::dependencies::DependencyTracker;
use super::queue::{Cause, Priority, Queue};
use crate::host_informers::HostInformers;
use crate::wakeup::Wakeup;

/// What the watches have noticed of one parent since its last pass.
#[derive(Clone, Default)]
pub struct Invalidations {
    stale_keys: HashMap<ObjectId, StaleReason>,
    /// The UID that the parent had when it was seen with the `orphan` finalizer.
    orphaning: Option<Box<str>>,
}

impl Invalidations {
    /// Returns whether it could change a decision.
    pub fn add_to(self, memory: &mut Memory, parent_uid: &str) -> bool {
        let orphaning = !memory.orphaning && self.orphaning.as_deref() == Some(parent_uid);
        let matters = orphaning || !self.stale_keys.is_empty();
        memory.orphaning |= orphaning;
        self.stale_keys.into_iter().for_each(|(id, reason)| memory.mark_stale(id, reason));
        matters
    }
}

#[derive(Default)]
pub struct EventHandler {
    pub queue: Queue,
    pub dependencies: Arc<DependencyTracker>,
    pub invalidations: Mutex<HashMap<Key, Invalidations>>,
    /// A watch has changed health, so that any parent may now have another answer.
    pub needs_resync: AtomicBool,
    /// Notified when the supervisor has something to look at.
    pub notify: Arc<Wakeup>,
    pub host_informers: Option<Arc<HostInformers>>,
}

fn priority_of(origin: Origin) -> Priority {
    if origin == Origin::InitialList { Priority::Low } else { Priority::Normal }
}

impl EventHandler {
    pub fn invalidate(&self, parent: &Key, id: &ObjectId, reason: StaleReason) {
        self.invalidations
            .lock()
            .entry(parent.clone())
            .or_default()
            .stale_keys
            .insert(id.clone(), reason);
    }

    /// What a preview of this parent must fetch again first. The next pass still has to as well.
    pub fn peek_invalidations(&self, parent: &Object) -> Memory {
        let mut memory = Memory::default();
        let pending = self.invalidations.lock().get(&parent.id.key).cloned();
        pending.unwrap_or_default().add_to(&mut memory, &parent.meta.uid);
        memory
    }

    /// Moves a parent's invalidations into its memory. Returns whether they could change a decision.
    pub fn drain_invalidations(&self, parent: &Object, memory: &mut Memory) -> bool {
        let pending = self.invalidations.lock().remove(&parent.id.key);
        pending.is_some_and(|pending| pending.add_to(memory, &parent.meta.uid))
    }

    fn parent_changed(&self, old: Option<&Arc<Object>>, new: Option<&Arc<Object>>, origin: Origin) {
        let Some(parent) = new.or(old) else { return };
        // The garbage collector may remove this finalizer again before the pass begins.
        if parent.meta.deleting && parent.has_finalizer("orphan") {
            let mut invalidations = self.invalidations.lock();
            invalidations.entry(parent.id.key.clone()).or_default().orphaning =
                Some(parent.meta.uid.as_str().into());
        }
        let cause = match old.zip(new) {
            Some((old, new)) if old.meta.spec_hash == new.meta.spec_hash => Cause::Status,
            _ if origin == Origin::Response => Cause::Related,
            _ => Cause::Edit,
        };
        // What happened to a parent while no host watched shows in its deletion or its status.
        let priority = match priority_of(origin) {
            Priority::Low if parent.meta.deleting || parent.is_status_behind() => Priority::Normal,
            priority => priority,
        };
        self.queue.wake_with(&parent.id.key, cause, priority);
    }

    fn child_changed(&self, old: Option<&Arc<Object>>, new: Option<&Arc<Object>>, origin: Origin) {
        let ours = origin == Origin::Response;
        // To the watch, a child that lost its label looks just like one that was deleted.
        if let Some(old) = old.filter(|old| old.meta.tracking.proven && !old.meta.deleting && !ours)
            && let Some(parent) = &old.meta.tracking.parent
            && new.is_none_or(|new| {
                let label = new.meta.labels.get(tracking::PARENT_UID);
                !new.meta.tracking.proven || label != old.meta.labels.get(tracking::PARENT_UID)
            })
        {
            self.invalidate(parent, &old.id, StaleReason::LeftWatch(old.meta.uid.as_str().into()));
        }
        for parent in
            old.into_iter().chain(new).filter_map(|child| child.meta.tracking.parent.as_ref())
        {
            self.queue.wake_with(parent, Cause::Related, priority_of(origin));
        }
    }
}

impl ResourceEventHandler for EventHandler {
    fn changed(
        &self,
        role: Role,
        old: Option<&Arc<Object>>,
        new: Option<&Arc<Object>>,
        origin: Origin,
    ) {
        match role {
            Role::Parents => self.parent_changed(old, new, origin),
            Role::Children => self.child_changed(old, new, origin),
            Role::Reads => {
                for parent in old
                    .into_iter()
                    .chain(new)
                    .flat_map(|object| self.dependencies.affected_by(object))
                {
                    self.queue.wake_with(&parent, Cause::Related, priority_of(origin));
                }
            }
        }
    }

    fn health_changed(&self) {
        self.needs_resync.store(true, Ordering::SeqCst);
        self.notify.notify_one();
    }

    fn is_absent(&self, namespace: &str) -> bool {
        self.host_informers.as_ref().is_some_and(|informers| informers.is_absent(namespace))
    }
}
