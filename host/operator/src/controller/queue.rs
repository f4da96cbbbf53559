//! The parents that are due for a pass. No parent is ever handed out twice at once.
//!
//! As in controller-runtime's priority queue, a parent that has changed goes before those that are
//! only being resynced.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::time::Duration;

use kubegraft_cluster::Backoff;
use kubegraft_core::model::Key;
use kubegraft_core::pass::Next;
use parking_lot::{Condvar, Mutex};
use tokio::sync::Notify;
use tokio::time::Instant;

/// How many workers may be on parents whose last pass trapped. Such a pass can take the whole time
/// limit, and a module has more instances than this, so its sound parents are never kept waiting.
const SLOW_LANE_WORKERS: usize = 2;
/// A resync gets at least one in this many passes, so busy parents cannot keep a rollout from ending.
const RESYNC_EVERY: u32 = 4;
/// How many passes may wait for calls without holding a worker. Each still has a thread.
const MAX_WAITING: usize = 512;
const BACKOFF: Backoff =
    Backoff::new(Duration::from_millis(250), Duration::from_secs(120)).with_jitter(0.25);

/// What woke a parent. A greater cause cuts more kinds of delay short.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// Only the parent's status changed, most likely by our own write.
    #[default]
    Status,
    /// A child, or something that the last pass read.
    Related,
    /// The parent itself, or the module.
    Edit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    /// Nothing is known to have changed for this parent, as after a restart or a swap.
    Low,
    Normal,
}

/// A parent whose pass has begun, and how long it waited.
pub type WorkItem = (Key, Duration);

#[derive(Default)]
struct Slot {
    state: SlotState,
    failures: u32,
    /// Its last pass trapped, and neither it nor the module has been edited since.
    trapped: bool,
}

#[derive(Default)]
enum SlotState {
    #[default]
    Idle,
    /// Due at this time, or sooner for a cause at least this great.
    Delayed(Instant, Cause),
    /// Due with low priority. If it was delayed, it gets normal priority when that delay ends.
    Resync {
        since: Instant,
        timer: Option<Instant>,
    },
    Due,
    /// With the greatest cause that has arrived since the pass began.
    Running(Option<Cause>),
}

impl SlotState {
    fn timer(&self) -> Option<Instant> {
        match *self {
            Self::Delayed(at, _) => Some(at),
            Self::Resync { timer, .. } => timer,
            Self::Idle | Self::Due | Self::Running(_) => None,
        }
    }
}

#[derive(Default)]
struct Inner {
    slots: HashMap<Key, Slot>,
    due: VecDeque<(Key, Instant)>,
    resyncs: BTreeSet<(Instant, Key)>,
    /// How many passes have gone before the first of `resyncs`.
    overtaken: u32,
    /// Due too, in a lane of their own: the parents that trapped.
    slow_lane: VecDeque<(Key, Instant)>,
    slow_lane_running: HashSet<Key>,
    timers: BTreeSet<(Instant, Key)>,
    running: usize,
    /// The passes that have given up their worker to wait for calls.
    waiting: usize,
    /// Those of them whose calls have ended. They get a worker before any new pass does.
    returning: usize,
    /// How many may run at once. Nothing runs until this is set.
    workers: usize,
}

#[derive(Default)]
pub struct Queue {
    inner: Mutex<Inner>,
    changed: Notify,
    finished: Notify,
    worker_freed: Condvar,
}

impl Inner {
    fn set(&mut self, key: &Key, state: SlotState) {
        let slot = self.slots.entry(key.clone()).or_default();
        let old = std::mem::replace(&mut slot.state, state);
        if let SlotState::Resync { since, .. } = old {
            self.resyncs.remove(&(since, key.clone()));
        }
        if let Some(at) = old.timer() {
            self.timers.remove(&(at, key.clone()));
        }
        self.timers.extend(slot.state.timer().map(|at| (at, key.clone())));
        match slot.state {
            SlotState::Due if slot.trapped => {
                self.slow_lane.push_back((key.clone(), Instant::now()))
            }
            SlotState::Due => self.due.push_back((key.clone(), Instant::now())),
            SlotState::Resync { since, .. } => _ = self.resyncs.insert((since, key.clone())),
            SlotState::Idle | SlotState::Delayed(..) | SlotState::Running(_) => {}
        }
        if matches!(slot.state, SlotState::Idle) && slot.failures == 0 {
            self.slots.remove(key);
        }
    }

    /// Begins a pass, if a parent is due and a worker is free.
    fn take(&mut self) -> Option<WorkItem> {
        while let Some((_, key)) = self.timers.first().filter(|(at, _)| *at <= Instant::now()) {
            let key = key.clone();
            self.set(&key, SlotState::Due);
        }
        let (key, since) = if self.has_free_worker() { self.pop()? } else { return None };
        self.running += 1;
        self.set(&key, SlotState::Running(None));
        Some((key, since.elapsed()))
    }

    fn has_free_worker(&self) -> bool {
        self.running + self.returning < self.workers
    }

    fn depth(&self) -> usize {
        self.due.len() + self.resyncs.len() + self.slow_lane.len()
    }

    /// Whether a parent is due, and a worker is free.
    fn has_work(&self) -> bool {
        self.has_free_worker() && self.depth() > 0
    }

    fn pop(&mut self) -> Option<(Key, Instant)> {
        let has_room = self.slow_lane_running.len() < SLOW_LANE_WORKERS.min(self.workers - 1);
        let is_idle = self.running == 0 && self.due.is_empty() && self.resyncs.is_empty();
        if (has_room || is_idle)
            && let Some((key, since)) = self.slow_lane.pop_front()
        {
            self.slow_lane_running.insert(key.clone());
            return Some((key, since));
        }
        if self.resyncs.is_empty() {
            self.overtaken = 0;
            return self.due.pop_front();
        }
        if self.due.is_empty() || self.overtaken + 1 >= RESYNC_EVERY {
            self.overtaken = 0;
            return self.resyncs.pop_first().map(|(since, key)| (key, since));
        }
        self.overtaken += 1;
        self.due.pop_front()
    }

    fn wake(&mut self, key: &Key, cause: Cause, priority: Priority) {
        if let Some(slot) = self.slots.get_mut(key).filter(|_| cause == Cause::Edit) {
            slot.trapped = false;
        }
        let is_low =
            priority == Priority::Low && !self.slots.get(key).is_some_and(|slot| slot.trapped);
        match self.slots.get_mut(key).map(|slot| &mut slot.state) {
            Some(SlotState::Due) => {}
            Some(SlotState::Resync { .. }) if is_low => {}
            Some(SlotState::Running(greatest)) => *greatest = (*greatest).max(Some(cause)),
            Some(SlotState::Delayed(_, least)) if cause < *least => {}
            state if is_low => {
                let timer = state.and_then(|state| state.timer());
                self.set(key, SlotState::Resync { since: Instant::now(), timer });
            }
            _ => self.set(key, SlotState::Due),
        }
    }
}

impl Queue {
    pub fn set_workers(&self, workers: usize) {
        self.inner.lock().workers = workers;
        self.worker_freed.notify_all();
        self.changed.notify_one();
    }

    pub fn workers(&self) -> usize {
        self.inner.lock().workers
    }

    pub fn wake(&self, key: &Key, cause: Cause) {
        self.wake_with(key, cause, Priority::Normal);
    }

    pub fn wake_with(&self, key: &Key, cause: Cause, priority: Priority) {
        let mut inner = self.inner.lock();
        inner.wake(key, cause, priority);
        if inner.has_work() {
            self.changed.notify_one();
        }
    }

    /// The parents that are due, and those being worked on.
    pub fn load(&self) -> (usize, usize) {
        let inner = self.inner.lock();
        (inner.depth(), inner.running + inner.waiting)
    }

    /// Waits for a parent that is due and a free worker.
    pub async fn next(&self) -> WorkItem {
        loop {
            let timer = {
                let mut inner = self.inner.lock();
                if let Some(item) = inner.take() {
                    return item;
                }
                inner.timers.first().map(|(at, _)| *at)
            };
            match timer {
                Some(at) => _ = tokio::time::timeout_at(at, self.changed.notified()).await,
                None => self.changed.notified().await,
            }
        }
    }

    /// Ends a pass, and begins the worker's next if one is due. That spares waking two threads.
    #[must_use]
    pub fn finish(&self, key: &Key, next: Next, trapped: bool) -> Option<WorkItem> {
        let mut inner = self.inner.lock();
        inner.slow_lane_running.remove(key);
        let slot = inner.slots.entry(key.clone()).or_default();
        slot.trapped = trapped;
        let woken = if let SlotState::Running(cause) = slot.state { cause } else { None };
        slot.failures = if next == Next::Backoff { slot.failures + 1 } else { 0 };
        let after = |delay, least| SlotState::Delayed(Instant::now() + delay, least);
        let state = match next {
            Next::OnChange => SlotState::Idle,
            Next::After(Duration::ZERO) => SlotState::Due,
            Next::After(delay) => after(delay, Cause::Status),
            Next::Backoff => after(BACKOFF.delay(slot.failures), Cause::Related),
            Next::Cooldown(delay) => after(delay, Cause::Edit),
        };
        let delayed = matches!(state, SlotState::Delayed(..));
        inner.set(key, state);
        if let Some(cause) = woken {
            inner.wake(key, cause, Priority::Normal);
        }
        inner.running -= 1;
        self.worker_freed.notify_one();
        let item = inner.take();
        if delayed || inner.has_work() {
            self.changed.notify_one();
        }
        self.finished.notify_one();
        item
    }

    /// Lets another parent have this pass's worker while `wait` blocks.
    pub fn without_worker<T>(&self, wait: impl FnOnce() -> T) -> T {
        /// Takes a worker again, even after a panic, since `finish` gives one back.
        struct Waiting<'a>(&'a Queue);

        impl Drop for Waiting<'_> {
            fn drop(&mut self) {
                let mut inner = self.0.inner.lock();
                inner.returning += 1;
                // A queue that is being drained has no workers, and its passes must still end.
                while inner.running >= inner.workers && inner.workers > 0 {
                    self.0.worker_freed.wait(&mut inner);
                }
                (inner.returning, inner.waiting) = (inner.returning - 1, inner.waiting - 1);
                inner.running += 1;
            }
        }

        let mut inner = self.inner.lock();
        let _waiting = (inner.waiting < MAX_WAITING).then(|| {
            (inner.running, inner.waiting) = (inner.running - 1, inner.waiting + 1);
            self.worker_freed.notify_one();
            if inner.has_work() || inner.running + 1 >= inner.workers {
                self.changed.notify_one();
            }
            Waiting(self)
        });
        drop(inner);
        wait()
    }

    /// Hands out nothing more, and waits for the passes that are under way.
    pub async fn drain(&self) {
        self.set_workers(0);
        while self.load().1 > 0 {
            self.finished.notified().await;
        }
    }
}

#[cfg(test)]
mod tests;
