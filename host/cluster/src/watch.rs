//! Keeps one store in step with the API server.
//!
//! kube's own watcher parses every object whole, reports no deletion that a relist finds, and gives
//! no sign of health, so this one works on the raw stream.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::{Method, header};
use http_body_util::BodyExt;
use kubegraft_core::model::{ApiError, Key, Kind, Object, Outline};
use parking_lot::{Mutex, RwLock};
use serde::Deserialize;
use tokio::task::AbortHandle;
use tracing::Instrument;

use crate::backoff::Backoff;
use crate::client::Client;
use crate::request::Query;
use crate::response;
use crate::store::{Change, Health, Store};

/// How long past its own timeout a watch may stay silent before it counts as stalled.
const STALL_GRACE: Duration = Duration::from_secs(5);
/// How long the watch gets to confirm a removal that a response has reported.
const CONFIRM_REMOVAL_WITHIN: Duration = Duration::from_secs(10);
const MAX_BACKOFF: Duration = Duration::from_secs(8);
const BACKOFF: Backoff = Backoff::new(Duration::from_millis(50), MAX_BACKOFF).with_jitter(0.5);

/// What a watch is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Parents,
    Children,
    Reads,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct WatchSpec {
    pub kind: Arc<Kind>,
    pub query: Query,
    pub role: Role,
}

/// How a store learnt of a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Its first list, in which every object is new, however old it is.
    InitialList,
    /// The watch, or a later list.
    Watch,
    /// The response to one of our own requests.
    Response,
}

/// Is called for each change, after the store has it.
pub trait ResourceEventHandler: Send + Sync {
    fn changed(
        &self,
        role: Role,
        old: Option<&Arc<Object>>,
        new: Option<&Arc<Object>>,
        origin: Origin,
    );

    fn health_changed(&self);

    /// Whether this namespace is known not to exist. A module's rights in a namespace go with it, so
    /// a watch there is refused, though its answer is plain: there is nothing.
    fn is_absent(&self, _namespace: &str) -> bool {
        false
    }
}

/// A running watch. Dropping it closes the connection.
pub struct Watch {
    reflector: Arc<Reflector>,
    task: AbortHandle,
}

/// Lists and watches one kind into a store, as a reflector does in client-go.
struct Reflector {
    spec: WatchSpec,
    client: Client,
    handler: Arc<dyn ResourceEventHandler>,
    store: RwLock<Store>,
    /// The API server authorises a watch only when it starts, so each is restarted this often.
    timeout: Duration,
    last_response: Mutex<Instant>,
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Watch {
    pub fn start(
        client: Client,
        spec: WatchSpec,
        timeout: Duration,
        handler: Arc<dyn ResourceEventHandler>,
    ) -> Self {
        let (store, last_response) = (RwLock::default(), Mutex::new(Instant::now()));
        let reflector =
            Arc::new(Reflector { spec, client, handler, store, timeout, last_response });
        Self {
            task: tokio::spawn(reflector.clone().run().in_current_span()).abort_handle(),
            reflector,
        }
    }

    pub fn spec(&self) -> &WatchSpec {
        &self.reflector.spec
    }

    pub fn health(&self) -> Health {
        self.reflector.store.read().health.clone()
    }

    /// Whether it watches in a namespace that does not exist.
    pub(super) fn namespace_is_absent(&self) -> bool {
        self.reflector.namespace_is_absent()
    }

    pub fn has_status_subresource(&self) -> bool {
        self.reflector.store.read().status_subresource
    }

    /// The time since the API server last answered this watch.
    pub fn time_since_last_response(&self) -> Duration {
        self.reflector.last_response.lock().elapsed()
    }

    pub fn size(&self) -> usize {
        self.reflector.store.read().len()
    }

    pub fn get(&self, key: &Key) -> Option<Arc<Object>> {
        self.reflector.store.read().get(key).cloned()
    }

    pub fn select(
        &self,
        namespace: Option<&str>,
        keep: impl Fn(&Object) -> bool,
    ) -> Vec<Arc<Object>> {
        self.reflector
            .store
            .read()
            .in_namespace(namespace)
            .filter(|object| keep(object))
            .cloned()
            .collect()
    }

    pub(super) fn children_of(&self, parent: &Object) -> Vec<Arc<Object>> {
        self.reflector.store.read().children_of(parent)
    }

    /// Stores the response to one of our own requests, without waiting for the watch to bring it.
    pub(super) fn record_response(&self, key: &Key, object: Option<&Arc<Object>>) {
        let query = &self.reflector.spec.query;
        let response = object.map(|object| match query.matches(object) {
            true if query.metadata_only => (object.metadata_only(), true),
            selected => (object.clone(), selected),
        });
        let mut store = self.reflector.store.write();
        // Only the watch says that a parent's deletion has begun. A later version would hide the
        // one that shows whether the user asked to orphan.
        if self.reflector.spec.role == Role::Parents
            && let Some((parent, true)) = &response
            && parent.meta.deleting
            && !store
                .get(key)
                .is_some_and(|held| held.meta.deleting && held.meta.uid == parent.meta.uid)
        {
            return;
        }
        let change = store.record_response(key, response);
        drop(store);
        self.reflector.notify(change, Origin::Response);
    }
}

/// Why a watch's connection ended without an error.
enum Disconnect {
    TimedOut,
    /// Closed early, as when a CRD changes.
    Closed,
    /// The store cannot be brought up to date from where it is.
    Expired,
}

impl Reflector {
    fn notify(&self, changes: impl IntoIterator<Item = Change>, origin: Origin) {
        for (old, new) in changes {
            self.handler.changed(self.spec.role, old.as_ref(), new.as_ref(), origin);
        }
    }

    fn namespace_is_absent(&self) -> bool {
        self.spec.query.namespace.as_ref().is_some_and(|name| self.handler.is_absent(name))
    }

    fn set_health(&self, health: Health) {
        let before = std::mem::replace(&mut self.store.write().health, health.clone());
        if before != health {
            if let Health::Unavailable(why) = &health {
                tracing::warn!("{why}");
            }
            self.handler.health_changed();
        }
    }

    async fn run(self: Arc<Self>) {
        let (mut version, mut discovered, mut failures) = (None, false, 0);
        loop {
            let started = Instant::now();
            let round = async {
                if !discovered {
                    self.discover().await?;
                    discovered = true;
                }
                let unavailable = |error: ApiError| {
                    let (kind, code) = (&self.spec.kind, error.code);
                    let status = if code == 0 { String::new() } else { format!(" (HTTP {code})") };
                    Health::Unavailable(format!("cannot watch {kind}{status}: {error}"))
                };
                let from = match &mut version {
                    Some(version) => version,
                    None => version.insert(self.list().await.map_err(unavailable)?),
                };
                self.watch(from).await.map_err(unavailable)
            };
            match round.await {
                Ok(Disconnect::TimedOut) => {
                    failures = 0;
                    continue;
                }
                Ok(Disconnect::Closed) => discovered = false,
                Ok(Disconnect::Expired) => version = None,
                Err(Health::Unavailable(_)) if self.namespace_is_absent() => {
                    (version, discovered) = (None, false);
                    let removed = self.store.write().relist(vec![], None);
                    *self.last_response.lock() = Instant::now();
                    self.set_health(Health::Ready);
                    self.notify(removed, Origin::Watch);
                }
                Err(health) => {
                    // Relist, because catching up by watch would serve old objects for a moment.
                    (version, discovered) = (None, false);
                    if matches!(health, Health::NotInstalled(_)) {
                        let removed = self.store.write().relist(vec![], None);
                        self.set_health(health);
                        self.notify(removed, Origin::Watch);
                    } else {
                        self.set_health(health);
                    }
                }
            }
            // A connection that lasted was no failure, so the backoff starts over.
            failures = if started.elapsed() > MAX_BACKOFF { 0 } else { failures + 1 };
            tokio::time::sleep(BACKOFF.delay(failures + 1)).await;
        }
    }

    async fn discover(&self) -> Result<(), Health> {
        let kind = &self.spec.kind;
        let served = self.client.discover(kind).await;
        let scope = |cluster| if cluster { "cluster-scoped" } else { "namespaced" };
        match served.map_err(|why| Health::Unavailable(format!("cannot discover {kind}: {why}")))? {
            None => Err(Health::NotInstalled(format!("{kind} is not installed"))),
            Some(served) if served.cluster_scoped != kind.cluster_scoped => {
                Err(Health::NotInstalled(format!(
                    "{kind} is {} here, and the module needs it {}",
                    scope(served.cluster_scoped),
                    scope(kind.cluster_scoped)
                )))
            }
            Some(served) => {
                self.store.write().status_subresource =
                    served.subresources.iter().any(|name| name == "status");
                Ok(())
            }
        }
    }

    async fn list(&self) -> Result<String, ApiError> {
        self.store.write().begin_list();
        let mut listed = vec![];
        let take = |object: Arc<Object>| {
            // Keep the copy that we have, or a relist would double the memory in use.
            let same =
                |held: &&Arc<Object>| held.meta.resource_version == object.meta.resource_version;
            let held = self.store.read().get(&object.id.key).filter(same).cloned();
            listed.push(held.unwrap_or(object));
        };
        let version = self.client.for_each(&self.spec.kind, &self.spec.query, take).await?;
        let is_initial = self.store.read().version.is_none();
        let origin = if is_initial { Origin::InitialList } else { Origin::Watch };
        let changes = self.store.write().relist(listed, version.parse().ok());
        self.notify(changes, origin);
        Ok(version)
    }

    /// Watches from `version`, and advances it with each event.
    async fn watch(&self, version: &mut String) -> Result<Disconnect, ApiError> {
        let WatchSpec { kind, query, .. } = &self.spec;
        let seconds = self.timeout.as_secs().to_string();
        let options = [
            ("watch", "true"),
            ("allowWatchBookmarks", "true"),
            ("resourceVersion", version),
            ("timeoutSeconds", &seconds),
        ];
        let (url, accept) = (query.url(kind, &options), query.accept("PartialObjectMetadata"));
        let started = Instant::now();
        let opened = self.client.open(Method::GET, &url, (header::ACCEPT, &accept), Bytes::new());
        let mut body = match opened.await {
            Err(error) if error.code == 410 => return Ok(Disconnect::Expired),
            opened => opened?.into_body(),
        };
        *self.last_response.lock() = Instant::now();
        self.set_health(Health::Ready);

        let (mut pending, mut checks) = (Vec::new(), tokio::time::interval(STALL_GRACE / 2));
        loop {
            let frame = tokio::select! {
                frame = body.frame() => frame,
                _ = checks.tick() => {
                    if self.last_response.lock().elapsed() > self.timeout + STALL_GRACE {
                        tracing::warn!("the watch of {kind} has stalled; starting it again");
                    } else if !self.store.read().has_unconfirmed_removal(CONFIRM_REMOVAL_WITHIN) {
                        continue;
                    }
                    return Ok(Disconnect::Expired);
                }
            };
            let Some(Ok(frame)) = frame else {
                let on_time = started.elapsed() >= self.timeout.mul_f64(0.9);
                return Ok(if on_time { Disconnect::TimedOut } else { Disconnect::Closed });
            };
            *self.last_response.lock() = Instant::now();
            let data = frame.into_data().unwrap_or_default();
            let mut rest = &data[..];
            while let Some(end) = memchr::memchr(b'\n', rest) {
                pending.extend_from_slice(&rest[..end]);
                rest = &rest[end + 1..];
                if !self.handle_event(&std::mem::take(&mut pending), version)? {
                    return Ok(Disconnect::Expired);
                }
            }
            pending.extend_from_slice(rest);
        }
    }

    /// Handles one line of the stream. Returns false if the resource version has expired.
    fn handle_event(&self, line: &[u8], version: &mut String) -> Result<bool, ApiError> {
        #[derive(Deserialize)]
        struct Event<'a> {
            #[serde(rename = "type")]
            type_: &'a str,
            #[serde(borrow)]
            object: Outline<'a>,
        }
        let line = str::from_utf8(line).map_err(|why| response::no_answer(&why))?;
        let event: Event = response::decode(line)?;
        if event.type_ == "ERROR" {
            let event: serde_json::Value = serde_json::from_str(line).unwrap_or_default();
            let status = &event["object"];
            let code = status["code"].as_u64().and_then(|code| code.try_into().ok()).unwrap_or(500);
            let error = response::status_error(code, status.to_string().as_bytes());
            return if code == 410 { Ok(false) } else { Err(error) };
        }
        // The event for our own write need not be parsed, because the store has that version.
        let held = event.object.key().ok().and_then(|key| self.store.read().get(&key).cloned());
        let object = match held.filter(|held| event.object.is_version_of(held)) {
            Some(held) => held,
            None => (event.object.into_object(&self.spec.kind))
                .map_err(|why| response::no_answer(&why))?,
        };
        let mut store = self.store.write();
        // A replayed event is older than what has been seen, and could bring a deleted object back.
        if object.version().is_some() && object.version() < store.version {
            return Ok(true);
        }
        (store.version, *version) = (object.version(), object.meta.resource_version.to_string());
        let change = match event.type_ {
            "BOOKMARK" => None,
            "DELETED" => store.deleted(&object),
            _ => store.upsert(object),
        };
        drop(store);
        self.notify(change, Origin::Watch);
        Ok(true)
    }
}
