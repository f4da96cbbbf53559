//! Runs the calls of one round at the same time, each in a driver instance of its own.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use kubegraft_core::model::{Call, CallAnswer, CallEnd, CallError, CallScope, Caller, Driver};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;

use crate::pods::Pods;
use crate::session::Session;

/// How many of one round's calls run at once.
const MAX_THREADS_PER_ROUND: usize = 128;
const MAX_ROUND_BYTES: usize = 64 << 20;

/// Is told of each call that has ended, and how long it took.
pub type CallObserver = Arc<dyn Fn(&Call, &CallAnswer, Duration) + Send + Sync>;

/// One revision's way to the application that it manages.
pub struct DriverCaller {
    driver: Arc<dyn Driver>,
    pods: Arc<Pods>,
    observer: CallObserver,
    runtime: Handle,
    /// Half of the module's instances are for the first thread of each round. So parents with many
    /// targets that hang can make another parent's calls run in turn, but cannot hold them up.
    first_threads: Semaphore,
    further_threads: Arc<Semaphore>,
}

/// The calls that some threads work through together.
struct Round {
    calls: Vec<Call>,
    scope: CallScope,
    driver: Arc<dyn Driver>,
    pods: Arc<Pods>,
    observer: CallObserver,
    runtime: Handle,
    next: AtomicUsize,
    answered_bytes: AtomicUsize,
}

impl DriverCaller {
    /// This needs a Tokio runtime, and its calls must be run off that runtime's own threads.
    pub fn new(driver: Arc<dyn Driver>, pods: Pods, observer: CallObserver) -> Self {
        let half = || Semaphore::new(driver.max_instances().div_ceil(2));
        Self {
            first_threads: half(),
            further_threads: Arc::new(half()),
            driver,
            pods: Arc::new(pods),
            observer,
            runtime: Handle::current(),
        }
    }
}

impl Caller for DriverCaller {
    fn run(&self, calls: &[Call], scope: &CallScope) -> Vec<CallEnd> {
        let round = Arc::new(Round {
            calls: calls.to_vec(),
            scope: scope.clone(),
            driver: self.driver.clone(),
            pods: self.pods.clone(),
            observer: self.observer.clone(),
            runtime: self.runtime.clone(),
            next: AtomicUsize::new(0),
            answered_bytes: AtomicUsize::new(0),
        });
        let (results, ended) = mpsc::channel();
        for _ in 1..calls.len().min(MAX_THREADS_PER_ROUND) {
            let Ok(permit) = self.further_threads.clone().try_acquire_owned() else { break };
            let (round, results) = (round.clone(), results.clone());
            self.runtime.spawn_blocking(move || {
                round.work(&results);
                drop(permit);
            });
        }
        let permit = self.runtime.block_on(self.first_threads.acquire());
        round.work(&results);
        drop((permit, results));

        let lost = || CallEnd::from(CallError::Failed("the host failed; see its log".into()));
        let mut ends: Vec<CallEnd> = calls.iter().map(|_| lost()).collect();
        for (index, end) in ended.iter().take(calls.len()) {
            ends[index] = end;
        }
        ends
    }
}

impl Round {
    fn work(&self, results: &mpsc::Sender<(usize, CallEnd)>) {
        loop {
            let index = self.next.fetch_add(1, Ordering::Relaxed);
            let Some(call) = self.calls.get(index) else { return };
            let started = Instant::now();
            let mut end = self.run(call);
            let bytes = end.answer.as_ref().map_or(0, String::len);
            if self.answered_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes > MAX_ROUND_BYTES {
                end.answer = end.answer.and(Err(CallError::Failed(format!(
                    "the answers of one round are larger than the limit of {} MiB",
                    MAX_ROUND_BYTES >> 20
                ))));
            }
            (self.observer)(call, &end.answer, started.elapsed());
            _ = results.send((index, end));
        }
    }

    fn run(&self, call: &Call) -> CallEnd {
        match Session::begin(call, &self.scope, &self.pods, &self.runtime) {
            Ok(session) => {
                session.end(self.driver.drive(session.clone(), self.scope.context.limits))
            }
            Err(error) => error.into(),
        }
    }
}
