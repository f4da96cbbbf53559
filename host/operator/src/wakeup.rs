//! How a controller tells its supervisor that there is something to look at.

use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::Notify;

/// A [`Notify`] that also knows whether every notification has been dealt with.
#[derive(Default)]
pub struct Wakeup {
    notify: Notify,
    sent: AtomicU64,
    acknowledged: AtomicU64,
}

impl Wakeup {
    pub fn notify_one(&self) {
        self.sent.fetch_add(1, Ordering::SeqCst);
        self.notify.notify_one();
    }

    pub async fn notified(&self) {
        self.notify.notified().await;
    }

    /// The number of notifications so far.
    pub fn count(&self) -> u64 {
        self.sent.load(Ordering::SeqCst)
    }

    /// Notes that the status reflects this many notifications.
    pub fn acknowledge(&self, count: u64) {
        self.acknowledged.store(count, Ordering::SeqCst);
    }

    pub fn is_pending(&self) -> bool {
        self.acknowledged.load(Ordering::SeqCst) != self.count()
    }
}
