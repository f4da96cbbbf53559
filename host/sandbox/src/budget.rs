//! What one pass may use. `docs/limits.md` states these figures for users.

use std::time::Duration;

use kubegraft_core::model::Limits;
use rustix::time::{ClockId, clock_gettime};
use serde_json::Value;
use wasmtime::{ResourceLimiter, Result, bail, ensure};

/// One JSON document from a guest: a little more than the largest object.
const MAX_DOCUMENT_BYTES: usize = 4 << 20;
pub(super) const MAX_CALL_BYTES: usize = 16 << 20;
/// The core instances, tables and memories of one component. A memory reserves 4 GiB of addresses.
pub(super) const MAX_INSTANCES: u32 = 200;
pub(super) const MAX_TABLES: u32 = 32;
pub(super) const MAX_MEMORIES: u32 = 8;
pub(super) const MAX_TABLE_ELEMENTS: usize = 1 << 16;

#[derive(Clone, Copy)]
pub(super) enum Quota {
    Reads,
    BytesRead,
    Entries,
    /// An estimate of the host's memory that the parsed plan takes.
    PlanBytes,
    Events,
    Samples,
    LogLines,
}

impl Quota {
    fn limit(self) -> (usize, &'static str) {
        match self {
            Self::Reads => (50_000, "made more than 50,000 reads"),
            Self::BytesRead => (512 << 20, "read more than 512 MiB"),
            Self::Entries => (20_000, "planned more than 20,000 entries"),
            Self::PlanBytes => (256 << 20, "made a plan of more than 256 MiB once parsed"),
            Self::Events => (100, "gave more than 100 events"),
            Self::Samples => (100, "gave more than 100 metric samples"),
            Self::LogLines => (10_000, "logged more than 10,000 lines"),
        }
    }
}

pub(super) struct Budget {
    limits: Limits,
    started: Duration,
    memory: usize,
    used: [usize; 7],
}

/// Time is measured on the processor, so a busy machine does not make a sound module fail.
fn thread_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

impl Budget {
    pub(super) fn new(limits: Limits) -> Self {
        Self { limits, started: thread_time(), memory: 0, used: [0; 7] }
    }

    pub(super) fn check_time(&self) -> Result<()> {
        ensure!(
            thread_time().saturating_sub(self.started) <= self.limits.time,
            "the module exceeded its time limit of {} ms (spec.limits.passMillis)",
            self.limits.time.as_millis()
        );
        Ok(())
    }

    /// Does not count the processor time that the host has used since `since`.
    pub(super) fn refund_time_since(&mut self, since: Duration) {
        self.started += thread_time().saturating_sub(since);
    }

    pub(super) fn now() -> Duration {
        thread_time()
    }

    pub(super) fn spend(&mut self, quota: Quota, amount: usize) -> Result<()> {
        let (used, (limit, excess)) = (&mut self.used[quota as usize], quota.limit());
        *used = used.saturating_add(amount);
        ensure!(*used <= limit, "the module exceeded a limit: it {excess} in one pass");
        Ok(())
    }

    /// Parses a guest's JSON. The budget is charged first, because a few bytes of text can take a
    /// kilobyte once parsed.
    pub(super) fn parse(&mut self, what: &str, json: &str) -> Result<Value> {
        ensure!(json.len() <= MAX_DOCUMENT_BYTES, "{what} is larger than the limit of 3 MiB");
        let count = |byte: u8| memchr::memchr_iter(byte, json.as_bytes()).count();
        let estimate = json.len() + 640 * count(b'{') + 128 * count(b'[') + 64 * count(b',');
        self.spend(Quota::PlanBytes, estimate)?;
        match serde_json::from_str(json) {
            Ok(value) => Ok(value),
            Err(why) if why.to_string().starts_with("recursion limit") => {
                bail!("{what} nests more than 100 levels deep")
            }
            Err(why) => bail!("{what} is invalid JSON: {why}"),
        }
    }

    fn grow(&mut self, bytes: usize) -> Result<bool> {
        self.memory = self.memory.saturating_add(bytes);
        ensure!(
            self.memory <= self.limits.memory,
            "the module exceeded its memory limit of {} MiB (spec.limits.memoryMiB)",
            self.limits.memory >> 20
        );
        Ok(true)
    }
}

impl ResourceLimiter for Budget {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        self.grow(desired - current)
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        ensure!(
            desired <= MAX_TABLE_ELEMENTS,
            "the module exceeded the limit of {MAX_TABLE_ELEMENTS} elements in a table"
        );
        self.grow((desired - current).saturating_mul(size_of::<usize>()))
    }

    fn instances(&self) -> usize {
        MAX_INSTANCES as usize
    }

    fn tables(&self) -> usize {
        MAX_TABLES as usize
    }

    fn memories(&self) -> usize {
        MAX_MEMORIES as usize
    }
}
