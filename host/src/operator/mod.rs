//! The running host: one supervisor for each PolicyModule, and under it one controller.

mod access;
mod changes;
mod controller;
mod coverage;
mod exposition;
mod gate;
mod guest_metrics;
mod handover;
mod health;
mod http;
mod interests;
mod metrics;
mod modules;
mod queue;
mod release;
mod report;
mod revision;
mod rollout;
mod routing;
mod standby;
mod supervisor;
mod wake;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Context as _;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use gate::{Impact, Judged, Previewer};
pub use revision::Loaded;
pub use routing::Reach;

use crate::cluster::{Client, Elector, Fence, Seat};
use crate::sandbox::Sandbox;
use crate::source::{Fetcher, collect};

/// How long passes that are under way get to finish when the host is told to stop.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(20);
/// How long it then waits for writes to be answered, and again for the Lease to be released.
const RELEASE_GRACE: Duration = Duration::from_secs(4);

pub struct Options {
    pub listen: SocketAddr,
    pub class: String,
    /// The name in the Lease. A host that finds its own name there at start-up leads at once.
    pub identity: Option<String>,
    pub lease_duration: Duration,
    pub watch_timeout: Duration,
    pub fetcher: Fetcher,
    /// How long stored code that nothing names is kept.
    pub keep_unused: Duration,
}

/// What every supervisor shares. Each term as leader has its own, whose client has that term's fence.
#[derive(Clone)]
struct Host {
    options: Arc<Options>,
    client: Client,
    sandbox: Arc<Sandbox>,
    metrics: metrics::Metrics,
    readiness: Arc<http::Readiness>,
    warm: Arc<standby::Warm>,
    seat: watch::Receiver<Seat>,
    started: SystemTime,
}

/// Serves every PolicyModule of the class, whenever this host leads it, until SIGTERM or SIGINT.
pub async fn run(client: Client, sandbox: Arc<Sandbox>, options: Options) -> anyhow::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let listener = tokio::net::TcpListener::bind(options.listen).await.with_context(|| {
        format!("cannot listen on {}; choose another address with --listen", options.listen)
    })?;
    tracing::info!(address = %listener.local_addr()?, "listening");
    let Options { class, identity, lease_duration, .. } = &options;
    let mut elector = Elector::new(&client, class, identity.as_deref(), *lease_duration);
    let host = Arc::new(Host {
        metrics: metrics::Metrics::default(),
        options: Arc::new(options),
        client,
        sandbox,
        readiness: Arc::default(),
        warm: Arc::default(),
        seat: elector.seat(),
        started: SystemTime::now(),
    });
    tokio::spawn(http::serve(listener, host.clone()));

    let stop = CancellationToken::new();
    let signalled = async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        tracing::info!("stopping");
        stop.cancel();
    };
    // The Lease is renewed while the last passes finish.
    let (quiet, ()) = tokio::select! {
        never = elector.run() => match never {},
        ended = async { tokio::join!(serve(&host, &stop), signalled) } => ended,
    };
    if !quiet {
        tracing::warn!("a write is still under way, so the Lease is left to run out");
    } else if let Ok(Err(why)) = tokio::time::timeout(RELEASE_GRACE, elector.release()).await {
        tracing::warn!("cannot release the Lease, so it is left to run out: {why}");
    }
    Ok(())
}

/// Leads or stands by, as the election says. Returns whether every write has ended.
async fn serve(host: &Host, stop: &CancellationToken) -> bool {
    let (mut seat, mut quiet) = (host.seat.clone(), true);
    while !stop.is_cancelled() {
        let now = seat.borrow_and_update().clone();
        if let Seat::Leader(fence) = &now {
            quiet = lead(host, fence, stop).await;
        }
        tokio::select! {
            _ = seat.changed() => {}
            () = standby::keep_warm(host), if matches!(now, Seat::Standby) => {}
            () = stop.cancelled() => {}
        }
    }
    quiet
}

/// One term, with supervisors and caches of its own. Returns whether every write has ended.
async fn lead(host: &Host, fence: &Arc<Fence>, stop: &CancellationToken) -> bool {
    let host = Arc::new(Host { client: host.client.fenced(fence.clone()), ..host.clone() });
    let (end, tasks) = (stop.child_token(), TaskTracker::new());
    tokio::select! {
        () = modules::supervise_all(&host, &end, &tasks) => {}
        () = collect::run(host.client.clone(), host.options.keep_unused) => {}
        () = fence.until_shut() => {}
        () = stop.cancelled() => {}
    }
    end.cancel();
    tasks.close();
    _ = tokio::time::timeout(SHUTDOWN_GRACE, tasks.wait()).await;
    fence.shut();
    tokio::time::timeout(RELEASE_GRACE, fence.until_quiet()).await.is_ok()
}
