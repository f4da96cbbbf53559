//! Elects the one host of a class that may write, on a Kubernetes Lease.
//!
//! No host compares its clock with another's. A standby takes over when it has seen the Lease stay
//! unchanged for its whole duration, and the leader counts from before it sent its last renewal.

use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use kubegraft_core::model::{ApiError, Kind, ObjectId, SYSTEM_NAMESPACE, text};
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::client::Client;
use crate::fence::{Fence, uptime};

/// Tells apart processes that have the same identity.
const PROCESS_ANNOTATION: &str = "kubegraft.dev/process";
/// A leader renews at least this often.
pub const LONGEST_RENEWAL: Duration = Duration::from_secs(2);
/// How often a standby looks at the Lease, and a failed call is tried again.
const POLL: Duration = Duration::from_millis(500);

fn id(class: &str) -> ObjectId {
    let kind = Kind::namespaced("coordination.k8s.io/v1", "Lease", "leases");
    ObjectId::new(&kind, SYSTEM_NAMESPACE, &format!("kubegraft-{class}"))
}

/// A class's Lease as it was read. It is null if there is none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lease(Value);

impl Lease {
    pub async fn read(client: &Client, class: &str) -> Result<Self, ApiError> {
        let object = client.get(&id(class)).await?;
        Ok(Self(object.and_then(|it| serde_json::from_str(it.json()).ok()).unwrap_or_default()))
    }

    pub fn holder(&self) -> Option<&str> {
        self.0["spec"]["holderIdentity"].as_str().filter(|holder| !holder.is_empty())
    }

    /// Whether a host seems to hold it. This trusts the clocks, so it is only for messages.
    pub fn looks_held(&self) -> bool {
        let renewed = self.0["spec"]["renewTime"].as_str().and_then(|at| at.parse().ok());
        let duration = SignedDuration::try_from(self.duration()).unwrap_or_default();
        self.holder().is_some()
            && renewed.is_some_and(|at| Timestamp::now().duration_since(at) < duration)
    }

    fn duration(&self) -> Duration {
        Duration::from_secs(self.0["spec"]["leaseDurationSeconds"].as_u64().unwrap_or(0))
    }

    fn is_held_by(&self, identity: &str, process: &str) -> bool {
        self.holder() == Some(identity)
            && self.0["metadata"]["annotations"][PROCESS_ANNOTATION] == process
    }
}

/// What the election has made of this host.
#[derive(Clone, Default)]
pub enum Leadership {
    /// It has not yet been able to tell.
    #[default]
    Undecided,
    Standby,
    /// Each term has its own fence.
    Leader(Arc<Fence>),
}

pub struct Elector {
    client: Client,
    class: String,
    identity: String,
    process: String,
    duration: Duration,
    leadership: watch::Sender<Leadership>,
    /// The Lease when it was last seen in another's hands, and since when it has been like that.
    rival: Option<(Lease, Duration)>,
    /// When the last renewal that succeeded was sent.
    renewed: Option<Duration>,
}

impl Elector {
    /// Without an `identity`, the host gets one that no other process has.
    pub fn new(client: &Client, class: &str, identity: Option<&str>, duration: Duration) -> Self {
        let process = format!("{:016x}", fastrand::u64(..));
        let unique = || {
            let machine = std::env::var("HOSTNAME").unwrap_or_else(|_| "host".into());
            format!("{machine}_{process}")
        };
        Self {
            client: client.with_deadline((duration / 3).min(Duration::from_secs(20))),
            class: class.into(),
            identity: identity.map_or_else(unique, String::from),
            process,
            duration,
            leadership: watch::Sender::default(),
            rival: None,
            renewed: None,
        }
    }

    pub fn leadership(&self) -> watch::Receiver<Leadership> {
        self.leadership.subscribe()
    }

    /// Campaigns and renews for as long as it is polled.
    pub async fn run(&mut self) -> std::convert::Infallible {
        let mut complaint = None;
        loop {
            let result = self.round().await;
            let pause = match (&result, self.fence()) {
                (Ok(()), Some(_)) => (self.duration / 6).min(LONGEST_RENEWAL),
                _ => POLL,
            };
            // A conflict only means that another host was quicker.
            let failure = result.err().filter(|why| why.code != 409);
            if let Some(why) = failure.as_ref().filter(|why| complaint != Some(why.code)) {
                let hint =
                    if matches!(why.code, 403 | 404) { "; run `kubegraft install`" } else { "" };
                tracing::warn!("cannot use the Lease of class {}: {why}{hint}", self.class);
            }
            complaint = failure.map(|why| why.code);
            self.end_stale_term();
            tokio::time::sleep(pause).await;
        }
    }

    fn fence(&self) -> Option<Arc<Fence>> {
        match &*self.leadership.borrow() {
            Leadership::Leader(fence) => Some(fence.clone()),
            _ => None,
        }
    }

    fn end_term(&self, why: &str) {
        if let Some(fence) = self.fence() {
            fence.shut();
            self.leadership.send_replace(Leadership::Undecided);
            tracing::warn!("no longer the leader: {why}");
        }
    }

    /// Writes wait at a lapsed fence, and their plans must not grow old there.
    fn end_stale_term(&self) {
        if self.renewed.is_some_and(|at| uptime() > at + self.duration * 2) {
            self.end_term("the Lease was not renewed in time");
        }
    }

    async fn round(&mut self) -> Result<(), ApiError> {
        let lease = Lease::read(&self.client, &self.class).await?;
        let ours = lease.is_held_by(&self.identity, &self.process);
        if !ours {
            self.end_term("the Lease was taken or deleted");
            if !self.may_take(&lease) {
                self.stand_by(&lease);
                return Ok(());
            }
        }
        let sent = uptime();
        self.claim(lease, ours).await?;
        self.end_stale_term();
        (self.renewed, self.rival) = (Some(sent), None);
        match self.fence() {
            Some(fence) => fence.extend(sent, self.duration),
            None => {
                tracing::info!(class = self.class, identity = self.identity, "leading");
                self.leadership
                    .send_replace(Leadership::Leader(Arc::new(Fence::new(sent, self.duration))));
            }
        }
        Ok(())
    }

    fn may_take(&mut self, lease: &Lease) -> bool {
        let first_look = self.rival.is_none() && self.renewed.is_none();
        match lease.holder() {
            Some(holder) if holder == self.identity && first_look => return true,
            Some(_) if self.rival.as_ref().is_none_or(|(seen, _)| seen != lease) => {
                self.rival = Some((lease.clone(), uptime()));
            }
            // The holder of a Lease that was deleted may still be writing.
            None if !lease.0.is_null() => return true,
            _ => {}
        }
        self.rival.as_ref().is_none_or(|(seen, since)| uptime() > *since + seen.duration())
    }

    fn stand_by(&self, lease: &Lease) {
        if !matches!(*self.leadership.borrow(), Leadership::Standby) {
            let leader = text::line(lease.holder().unwrap_or_default(), 300);
            if leader == self.identity {
                tracing::error!(
                    "another running host has the identity {leader}; give each its own"
                );
            }
            tracing::info!(class = self.class, leader, "standing by");
            self.leadership.send_replace(Leadership::Standby);
        }
    }

    /// Writes against the version that was read, so only one of two rivals succeeds.
    async fn claim(&self, Lease(mut lease): Lease, ours: bool) -> Result<(), ApiError> {
        let (id, exists) = (id(&self.class), !lease.is_null());
        let now = json!(format!("{:.6}", Timestamp::now()));
        lease["metadata"]["name"] = json!(*id.key.name);
        lease["metadata"]["annotations"][PROCESS_ANNOTATION] = json!(self.process);
        let spec = &mut lease["spec"];
        if !ours {
            let transitions = spec["leaseTransitions"].as_u64().map_or(0, |count| count + 1);
            (spec["leaseTransitions"], spec["acquireTime"]) = (json!(transitions), now.clone());
        }
        spec["holderIdentity"] = json!(self.identity);
        spec["leaseDurationSeconds"] = json!(self.duration.as_secs());
        spec["renewTime"] = now;
        match exists {
            true => self.client.replace(&id, "kubegraft", &lease).await.map(drop),
            false => self.client.create(&id, &lease).await.map(drop),
        }
    }

    /// Gives the Lease up, so that a standby need not wait. No write may be under way.
    pub async fn release(self) -> Result<(), ApiError> {
        loop {
            let mut lease = Lease::read(&self.client, &self.class).await?;
            if !lease.is_held_by(&self.identity, &self.process) {
                return Ok(());
            }
            lease.0["spec"]["holderIdentity"] = "".into();
            match self.client.replace(&id(&self.class), "kubegraft", &lease.0).await {
                // Our own last renewal has only just arrived.
                Err(why) if why.code == 409 => {}
                result => return result.map(|_| tracing::info!("released the Lease")),
            }
        }
    }
}
