//! Waiting on conditions.

use std::time::{Duration, Instant};

/// One look at a condition: `true`, `Some(value)` or `Ok(value)` ends the wait. An `Err` says what
/// was seen instead, and is printed if the wait fails.
pub trait Look {
    type Found;
    fn found(self) -> Result<Self::Found, String>;
}

impl Look for bool {
    type Found = ();
    fn found(self) -> Result<(), String> {
        self.then_some(()).found()
    }
}

impl<T> Look for Option<T> {
    type Found = T;
    fn found(self) -> Result<T, String> {
        self.ok_or_else(String::new)
    }
}

impl<T, E: std::fmt::Display> Look for Result<T, E> {
    type Found = T;
    fn found(self) -> Result<T, String> {
        self.map_err(|seen| format!("; last seen: {seen:#}"))
    }
}

/// How long any wait may take. `KUBEGRAFT_TEST_DEADLINE=20` makes a failing test fail sooner.
pub fn deadline() -> Duration {
    let seconds = std::env::var("KUBEGRAFT_TEST_DEADLINE").map_or(180, |s| s.parse().unwrap());
    Duration::from_secs(seconds)
}

/// Looks until the condition holds, and returns what it found.
#[track_caller]
pub fn wait_for<L: Look>(what: &str, mut look: impl FnMut() -> L) -> L::Found {
    let start = Instant::now();
    loop {
        match look().found() {
            Ok(found) => return found,
            Err(seen) if start.elapsed() > deadline() => {
                panic!("gave up after {:?} of waiting for {what}{seen}", deadline())
            }
            // Short waits end promptly, and long ones cost little.
            Err(_) => std::thread::sleep(
                (start.elapsed() / 4).clamp(Duration::from_millis(20), Duration::from_millis(400)),
            ),
        }
    }
}
