//! A contender's process, and what Linux says that it has used.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use kubegraft_testkit::local::{self, tail};

pub const DEADLINE: Duration = Duration::from_secs(600);
/// The unit of times in /proc, in seconds.
const TICK: f64 = 0.01;

/// It is killed when dropped.
pub struct Process {
    child: local::Process,
    pub started: Instant,
}

impl Process {
    pub fn start(command: Command, log: PathBuf) -> Result<Self> {
        let (program, started) = (command.get_program().to_owned(), Instant::now());
        let child = local::Process::start("the contender", command, log)
            .with_context(|| format!("`make bench` builds {}", program.display()))?;
        Ok(Self { child, started })
    }

    pub fn log(&self) -> &Path {
        self.child.log()
    }

    pub fn await_end(mut self) {
        let since = Instant::now();
        while self.check(since).is_ok() {
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    /// Fails if the process has ended, or a wait that began at `since` has lasted too long.
    pub fn check(&mut self, since: Instant) -> Result<()> {
        self.child.check()?;
        ensure!(
            since.elapsed() < DEADLINE,
            "gave up after {DEADLINE:?}:\n{}",
            tail(self.log(), 20)
        );
        Ok(())
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn cpu(&self) -> Result<f64> {
        cpu_of(self.id())
    }

    /// The CPU of the child processes that have ended.
    pub fn children_cpu(&self) -> Result<f64> {
        seconds(self.id(), 16)
    }

    /// A field of /proc/PID/status, in MB.
    pub fn memory(&self, field: &str) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let value = status.lines().find_map(|line| line.strip_prefix(field)?.strip_suffix("kB"));
        let value = value.with_context(|| format!("the process has no {field}"))?;
        Ok(value.trim_start_matches(':').trim().parse::<f64>()? * 1024.0 / 1e6)
    }

    pub fn peak_memory(&self) -> Result<f64> {
        self.memory("VmHWM")
    }

    /// Waits for a second in which the process does next to nothing, and returns when that began.
    pub fn settle(&mut self) -> Result<Instant> {
        const LOOKS_PER_SECOND: u32 = 50;
        let since = Instant::now();
        let mut history = vec![];
        loop {
            self.check(since)?;
            // One that is waiting for a core or the disk is not idle.
            if !fs::read_to_string(format!("/proc/{}/stat", self.child.id()))?.contains(") S ") {
                history.clear();
            }
            let cpu = self.cpu()?;
            history.push((Instant::now(), cpu));
            if let Some((began, before)) = history.iter().nth_back(LOOKS_PER_SECOND as usize)
                && cpu - before < 2.5 * TICK
            {
                return Ok(*began);
            }
            std::thread::sleep(Duration::from_secs(1) / LOOKS_PER_SECOND);
        }
    }
}

/// Seconds of user and system time, without those of child processes.
pub fn cpu_of(pid: u32) -> Result<f64> {
    seconds(pid, 14)
}

/// The sum of a field of /proc/PID/stat and the next, numbered as in proc(5).
fn seconds(pid: u32, field: usize) -> Result<f64> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).context("this needs Linux")?;
    let after_name = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
    after_name.skip(field - 3).take(2).map(|ticks| Ok(ticks.parse::<f64>()? * TICK)).sum()
}
