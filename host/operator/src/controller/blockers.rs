//! Watches the objects that stand in the way of a parent's writes, for as long as those fail. They
//! are no children and the pass did not read them, so no other watch would wake the parent.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use kubegraft_cluster::{Client, Origin, Query, ResourceEventHandler, Role, Watch, WatchSpec};
use kubegraft_core::model::{Failure, Key, Kind, Manifest, Object};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;

use super::event_handler::EventHandler;
use super::queue::Cause;
use crate::host_informers::namespace_kind;

/// How many of a pass's failures are looked at.
const MAX_FAILURES: usize = 10;
/// A quota changes with every pod, and must not make its parents spin.
const MIN_WAKE_INTERVAL: Duration = Duration::from_secs(1);

pub struct Blockers {
    /// The host's own, for the kinds that admission consults.
    host: Client,
    /// The module's, for the kinds that it owns.
    module: Client,
    watch_timeout: Duration,
    handler: Arc<EventHandler>,
    index: Mutex<Index>,
}

#[derive(Default)]
struct Index {
    by_parent: HashMap<Key, HashSet<WatchSpec>>,
    watched: HashMap<WatchSpec, Blocker>,
}

struct Blocker {
    waiting: Arc<Waiting>,
    _watch: Watch,
    _waker: AbortOnDropHandle<()>,
}

/// The parents that wait for one watch.
#[derive(Default)]
struct Waiting {
    parents: Mutex<HashSet<Key>>,
    /// The first list shows only what the failed write has met already.
    listed: AtomicBool,
    changed: Notify,
}

impl ResourceEventHandler for Waiting {
    fn changed(&self, _: Role, _: Option<&Arc<Object>>, _: Option<&Arc<Object>>, _: Origin) {
        if self.listed.load(Ordering::SeqCst) {
            self.changed.notify_one();
        }
    }

    fn health_changed(&self) {
        self.listed.store(true, Ordering::SeqCst);
    }
}

impl Blockers {
    pub fn new(
        host: Client,
        module: Client,
        watch_timeout: Duration,
        handler: Arc<EventHandler>,
    ) -> Self {
        Self { host, module, watch_timeout, handler, index: Mutex::default() }
    }

    /// Makes the parent wait for what may be behind these failures, and for nothing else.
    pub fn set(&self, parent: &Key, manifest: &Manifest, failures: &[Failure]) {
        let failures = failures.iter().take(MAX_FAILURES);
        self.replace(parent, failures.flat_map(|failure| behind(manifest, failure)).collect());
    }

    pub fn forget(&self, parent: &Key) {
        self.replace(parent, HashSet::new());
    }

    fn replace(&self, parent: &Key, specs: HashSet<WatchSpec>) {
        let mut index = self.index.lock();
        for spec in index.by_parent.remove(parent).unwrap_or_default().difference(&specs) {
            let is_unused = index.watched.get(spec).is_some_and(|blocker| {
                let mut parents = blocker.waiting.parents.lock();
                parents.remove(parent);
                parents.is_empty()
            });
            if is_unused {
                index.watched.remove(spec);
            }
        }
        for spec in &specs {
            let blocker = index.watched.entry(spec.clone()).or_insert_with(|| self.watch(spec));
            blocker.waiting.parents.lock().insert(parent.clone());
        }
        if !specs.is_empty() {
            index.by_parent.insert(parent.clone(), specs);
        }
    }

    fn watch(&self, spec: &WatchSpec) -> Blocker {
        let client = if spec.role == Role::Children { &self.module } else { &self.host };
        let waiting = Arc::new(Waiting::default());
        let waker = tokio::spawn(wake(waiting.clone(), self.handler.clone()));
        Blocker {
            _watch: Watch::start(client.clone(), spec.clone(), self.watch_timeout, waiting.clone()),
            _waker: AbortOnDropHandle::new(waker),
            waiting,
        }
    }
}

async fn wake(waiting: Arc<Waiting>, handler: Arc<EventHandler>) {
    loop {
        waiting.changed.notified().await;
        let parents = waiting.parents.lock().clone();
        parents.iter().for_each(|parent| handler.queue.wake(parent, Cause::Related));
        tokio::time::sleep(MIN_WAKE_INTERVAL).await;
    }
}

/// The objects whose change may let a failed write through.
fn behind(manifest: &Manifest, failure: &Failure) -> Vec<WatchSpec> {
    let spec = |kind, namespace: Option<&String>, name: Option<&String>, role| {
        let (namespace, name) = (namespace.cloned(), name.cloned());
        WatchSpec {
            kind,
            query: Query { namespace, name, metadata_only: true, ..Query::default() },
            role,
        }
    };
    let namespace = failure.namespace.as_ref();
    if failure.reason == "NotOurs" || failure.verb == "adopt" {
        let owned = manifest.owned(&failure.api_version, &failure.kind);
        let holder = owned
            .map(|owned| spec(owned.kind.clone(), namespace, Some(&failure.name), Role::Children));
        return holder.into_iter().collect();
    }
    if namespace.is_none() {
        return vec![];
    }
    let all = |api_version, kind, plural| {
        spec(Kind::namespaced(api_version, kind, plural), namespace, None, Role::Reads)
    };
    let is_pod = (&*failure.api_version, &*failure.kind) == ("v1", "Pod");
    let mut specs = vec![];
    if matches!(failure.code, 403 | 404) {
        specs.push(spec(namespace_kind(), None, namespace, Role::Reads));
    }
    if failure.code == 403 {
        specs.push(all("v1", "ResourceQuota", "resourcequotas"));
        specs.push(all("v1", "LimitRange", "limitranges"));
        specs.extend(is_pod.then(|| all("v1", "ServiceAccount", "serviceaccounts")));
    }
    if failure.code == 429 && is_pod {
        specs.push(all("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets"));
    }
    specs
}
