//! Waits for the cluster or the host, and shows the progress.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use kubegraft_api::{Condition, Mode, Phase, PolicyModule, RETRY_ANNOTATION};
use kubegraft_cluster::{Client, Lease};
use kubegraft_core::model::{Kind, text};

use crate::cluster::modules;
use crate::output;

/// How long a class may be without a host, as during a restart, before a wait for it ends.
const NO_HOST_TIMEOUT: Duration = Duration::from_secs(10);
/// A wait that says nothing for this long says that it is still waiting.
const HEARTBEAT: Duration = Duration::from_secs(15);
/// Every load syncs for a moment, which is worth a line only if it lasts longer than this.
const QUIET_SYNC: Duration = Duration::from_secs(5);
/// A host looks at a refused source again within this time.
const SOURCE_RECHECK: Duration = Duration::from_secs(35);
/// A write that fails once is repeated several times within this time.
const FIRST_RETRIES: Duration = Duration::from_secs(5);

/// The host will not put the revision into service unless someone acts.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refused(String);

/// The revision is in service, and some parents fail on it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ParentsFail(String);

/// Asks often at first, and less often as the wait grows.
async fn pause(started: Instant) {
    let delay = (started.elapsed() / 10).clamp(Duration::from_millis(25), Duration::from_secs(1));
    tokio::time::sleep(delay).await;
}

/// Waits until the API server serves a kind whose CRD has just been written.
pub async fn served(client: &Client, kind: &Kind) -> Result<()> {
    let started = Instant::now();
    while !matches!(client.discover(kind).await, Ok(Some(_))) {
        ensure!(
            started.elapsed() < Duration::from_secs(60),
            "the API server does not serve {kind}; see `kubectl describe crd {}.{}`",
            kind.plural,
            kind.group()
        );
        pause(started).await;
    }
    Ok(())
}

/// Shows each new message of the host's, and gives up when there has been none for too long.
struct Progress {
    started: Instant,
    last_change: Instant,
    timeout: Duration,
    last_message: Option<String>,
    shown: bool,
    last_printed: Instant,
    last_lease_check: Instant,
    /// The Lease, if no host seems to hold it, and since when it has been just so.
    unheld_lease: Option<(Lease, Instant)>,
}

impl Progress {
    fn new(seconds: u64) -> Self {
        let (now, timeout) = (Instant::now(), Duration::from_secs(seconds));
        Self {
            started: now,
            last_change: now,
            timeout,
            last_message: None,
            shown: false,
            last_printed: now,
            last_lease_check: now,
            unheld_lease: None,
        }
    }

    /// Fails once the class has had no host for a while. A Lease that keeps changing has one,
    /// whatever this machine's clock makes of it, and one that may not be read proves nothing.
    async fn expect_host(&mut self, client: &Client, module: &PolicyModule) -> Result<()> {
        if self.last_lease_check.elapsed() < Duration::from_millis(500) {
            return Ok(());
        }
        self.last_lease_check = Instant::now();
        let lease =
            Lease::read(client, module.class()).await.ok().filter(|lease| !lease.looks_held());
        self.unheld_lease.take_if(|(seen, _)| Some(&*seen) != lease.as_ref());
        let Some(lease) = lease else { return Ok(()) };
        let (_, since) = self.unheld_lease.get_or_insert((lease, self.last_lease_check));
        ensure!(
            since.elapsed() < NO_HOST_TIMEOUT,
            "{}. The change to {} is stored, and takes effect then",
            modules::no_host(module.class()),
            module.name()
        );
        Ok(())
    }

    async fn tick(
        &mut self,
        client: &Client,
        module: &PolicyModule,
        ready: Option<&Condition>,
    ) -> Result<()> {
        let (name, message) = (module.name(), ready.map(|ready| ready.message.clone()));
        if let Some(message) = message.filter(|message| self.last_message.as_ref() != Some(message))
        {
            (self.last_message, self.shown, self.last_change) =
                (Some(message), false, Instant::now());
        }
        let is_worth_showing = |ready: &&Condition| {
            ready.reason != "Syncing" || self.last_change.elapsed() > QUIET_SYNC
        };
        if let Some(ready) = ready.filter(is_worth_showing).filter(|_| !self.shown) {
            output::note(format!("{name}: {}", ready.message));
            (self.shown, self.last_printed) = (true, Instant::now());
        } else if self.last_printed.elapsed() > HEARTBEAT {
            output::note(format!(
                "{name}: still waiting after {} s",
                self.started.elapsed().as_secs()
            ));
            self.last_printed = Instant::now();
        }
        self.expect_host(client, module).await?;
        let rolling = ready.is_some_and(|ready| ready.reason == "RollingOut");
        let soak = module.spec.rollout.soak().checked_mul(rolling.into()).unwrap_or_default();
        if self.last_change.elapsed() > self.timeout + soak {
            match &self.last_message {
                Some(message) => bail!("gave up waiting for {name}: {message}"),
                None => bail!(
                    "no host has taken up {name}; is one of class {} running (`kubegraft run`)?",
                    module.class()
                ),
            }
        }
        pause(self.started).await;
        Ok(())
    }
}

/// Waits until the module is as `written` asks, and returns a report of it.
pub async fn active(client: &Client, written: &PolicyModule, seconds: u64) -> Result<String> {
    let (name, mut progress) = (written.name(), Progress::new(seconds));
    // The spec is as it was when the host refused its source, which may have been signed since.
    let refusal = written.current_status().and_then(|status| status.holds("Stalled"));
    let refusal = refusal.filter(|stalled| stalled.reason == "BadSource");
    if refusal.is_some() {
        output::note(format!("{name}: waiting for the host to look at the source again"));
    }
    let mut failing_since = None;
    loop {
        let module = modules::get(client, name).await?;
        ensure!(
            module.revision().id == written.revision().id,
            "{name} was changed or rolled back meanwhile"
        );
        // A paused or observing module is Ready too, though the revision is not in service.
        let mode = module.spec.mode;
        ensure!(mode == written.spec.mode, "{name} was set to mode {mode:?} meanwhile");
        let retry = module.annotation(RETRY_ANNOTATION);
        let status = module.current_status().filter(|status| {
            let rollout = status.rollout.as_ref();
            rollout.is_none_or(|rollout| {
                rollout.phase != Phase::RolledBack || rollout.retry.as_deref() == retry
            })
        });
        if let Some(stalled) = status.and_then(|status| status.holds("Stalled")) {
            if refusal == Some(stalled) && progress.started.elapsed() < SOURCE_RECHECK {
                pause(progress.started).await;
                continue;
            }
            bail!(Refused(format!("{name}: {}", stalled.message)));
        }
        if let Some((status, ready)) =
            status.and_then(|status| Some((status, status.holds("Ready")?)))
        {
            let failing = status.failing.unwrap_or(0) as usize;
            if failing == 0 {
                return Ok(format!("{name}: {}", ready.message));
            }
            let report = format!(
                "{name}: {}, with {}; see `kubegraft status {name}`",
                ready.message,
                text::count(failing, "failing parent")
            );
            if mode != Mode::Active {
                return Ok(report);
            }
            let since = *failing_since.get_or_insert_with(Instant::now);
            ensure!(since.elapsed() < FIRST_RETRIES, ParentsFail(report));
            pause(since).await;
            continue;
        }
        progress.tick(client, &module, status.and_then(|status| status.condition("Ready"))).await?;
    }
}

/// Waits until a module that is being deleted has gone.
pub async fn gone(client: &Client, name: &str, seconds: u64) -> Result<()> {
    let mut progress = Progress::new(seconds);
    while let Some(module) = modules::find(client, name).await? {
        let ready = module.current_status().and_then(|status| status.condition("Ready"));
        let waited = progress.tick(client, &module, ready).await;
        waited.context("a host must take the module's finalizers off its parents")?;
    }
    Ok(())
}
