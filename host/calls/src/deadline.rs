//! Ends a call's waiting when its time is over, and an action's also when the Lease lapses.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use kubegraft_cluster::Fence;
use kubegraft_core::model::CallError;
use tokio::runtime::Handle;
use tokio::time::Instant;

pub(super) struct Deadline {
    runtime: Handle,
    timeout: Duration,
    at: Instant,
    fence: Option<Arc<Fence>>,
    /// A Lease that is renewed late does not bring the call back.
    passed: OnceLock<CallError>,
}

impl Deadline {
    pub(super) fn new(runtime: &Handle, timeout: Duration, fence: Option<Arc<Fence>>) -> Self {
        let at = Instant::now() + timeout;
        Self { runtime: runtime.clone(), timeout, at, fence, passed: OnceLock::new() }
    }

    pub(super) fn check(&self) -> Result<(), CallError> {
        if self.fence.as_ref().is_some_and(|fence| !fence.is_open()) {
            self.lapse();
        } else if Instant::now() >= self.at {
            self.time_out();
        }
        self.passed.get().cloned().map_or(Ok(()), Err)
    }

    /// Blocks until the work has ended, or the deadline has passed.
    pub(super) fn wait<T>(
        &self,
        work: impl Future<Output = Result<T, CallError>>,
    ) -> Result<T, CallError> {
        self.check()?;
        let lapsed = async {
            match &self.fence {
                Some(fence) => fence.until_lapsed().await,
                None => std::future::pending().await,
            }
        };
        self.runtime.block_on(async {
            tokio::select! {
                biased;
                () = lapsed => Err(self.lapse()),
                result = work => result,
                () = tokio::time::sleep_until(self.at) => Err(self.time_out()),
            }
        })
    }

    fn lapse(&self) -> CallError {
        let error = || CallError::Unreachable("this host is no longer sure that it leads".into());
        self.passed.get_or_init(error).clone()
    }

    fn time_out(&self) -> CallError {
        let seconds = self.timeout.as_secs();
        let error = || CallError::TimedOut(format!("there was no answer within {seconds} s"));
        self.passed.get_or_init(error).clone()
    }
}
