//! Lets a write through only while this host is sure that it holds the Lease.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio_util::task::TaskTracker;

/// A monotonic clock that, unlike `Instant`, keeps counting while the machine sleeps.
pub(super) fn uptime() -> Duration {
    #[cfg(target_os = "linux")]
    let now = clock_gettime(ClockId::Boottime);
    #[cfg(not(target_os = "linux"))]
    let now = clock_gettime(ClockId::Monotonic);
    now.try_into().unwrap_or_default()
}

/// The times, by [`uptime`], until which a write may start, and by which it must have ended.
#[derive(Clone, Copy)]
struct Window {
    start_by: Duration,
    end_by: Duration,
}

/// The right to write for one term as leader. It lapses unless it is extended, and once it has been
/// shut it never opens again, so nothing planned in one term is written in another.
pub struct Fence {
    window: watch::Sender<Option<Window>>,
    in_flight: TaskTracker,
}

impl Window {
    /// A Lease is safe from others for `duration` after its renewal was sent. The last tenth is for
    /// clocks that run at different rates.
    fn after(renewal_sent: Duration, duration: Duration) -> Self {
        Self { start_by: renewal_sent + duration * 2 / 3, end_by: renewal_sent + duration * 9 / 10 }
    }
}

impl Fence {
    pub(super) fn new(renewal_sent: Duration, duration: Duration) -> Self {
        let window = watch::Sender::new(Some(Window::after(renewal_sent, duration)));
        Self { window, in_flight: TaskTracker::new() }
    }

    /// A fence for a client that must write nothing.
    pub fn never_open() -> Self {
        let fence = Self::new(Duration::ZERO, Duration::ZERO);
        fence.shut();
        fence
    }

    pub(super) fn extend(&self, renewal_sent: Duration, duration: Duration) {
        let extended = Window::after(renewal_sent, duration);
        self.window.send_modify(|window| *window = window.map(|_| extended));
    }

    pub fn shut(&self) {
        self.window.send_replace(None);
        self.in_flight.close();
    }

    pub fn is_open(&self) -> bool {
        self.window.borrow().is_some_and(|window| uptime() < window.start_by)
    }

    /// Waits for the end of the term.
    pub async fn until_shut(&self) {
        _ = self.window.subscribe().wait_for(Option::is_none).await;
    }

    /// Waits until the fence is not open, whether or not a renewal then opens it again.
    pub async fn until_lapsed(&self) {
        let mut changes = self.window.subscribe();
        loop {
            let window = *changes.borrow_and_update();
            let Some(left) = window.and_then(|window| window.start_by.checked_sub(uptime())) else {
                return;
            };
            _ = tokio::time::timeout(left, changes.changed()).await;
        }
    }

    /// Waits until the fence is shut and every write that it let through has ended.
    pub async fn until_drained(&self) {
        self.in_flight.wait().await;
    }

    /// How long a write that starts now may take, or `None` if the term is over. While the fence has
    /// only lapsed, this waits: a renewal may yet prove that no one else has led.
    pub(super) async fn admit(&self) -> Option<Duration> {
        let mut changes = self.window.subscribe();
        loop {
            let (window, now) = ((*changes.borrow_and_update())?, uptime());
            if now < window.start_by {
                return Some(window.end_by - now);
            }
            changes.changed().await.ok()?;
        }
    }

    /// Runs a write to its end even if its caller stops waiting, so that the Lease is not released
    /// while the write is under way.
    pub(super) fn spawn_write<T: Send + 'static>(
        &self,
        write: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<T> {
        self.in_flight.spawn(write)
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    #[test]
    fn a_write_must_end_before_the_lease_does() {
        let allowed = Fence::new(uptime(), HOUR).admit().now_or_never().unwrap().unwrap();
        assert!(allowed > HOUR * 2 / 3 && allowed <= HOUR * 9 / 10, "{allowed:?}");
    }

    #[test]
    fn a_lapsed_fence_holds_writes_until_it_is_extended() {
        let fence = Fence::new(uptime(), Duration::ZERO);
        let mut write = Box::pin(fence.admit());
        assert!(!fence.is_open() && (&mut write).now_or_never().is_none());
        fence.extend(uptime(), HOUR);
        assert!(write.now_or_never().unwrap().is_some());
    }

    #[test]
    fn a_shut_fence_refuses_held_writes_and_never_opens_again() {
        let fence = Fence::new(uptime(), Duration::ZERO);
        let mut write = Box::pin(fence.admit());
        assert!((&mut write).now_or_never().is_none());
        fence.shut();
        fence.extend(uptime(), HOUR);
        assert_eq!(write.now_or_never(), Some(None));
        assert!(!fence.is_open());
    }
}
