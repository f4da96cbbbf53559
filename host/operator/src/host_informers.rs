//! The objects besides PolicyModules that the host depends on, watched with its own rights.

use std::sync::Arc;
use std::time::Duration;

use kubegraft_api::{RIGHTS_LABEL, binding_kinds, role_kinds};
use kubegraft_cluster::{
    Client, Health, Origin, Query, ResourceEventHandler, Role, Watch, WatchSpec,
};
use kubegraft_core::model::{Key, Kind, Object, SYSTEM_NAMESPACE, Selector};
use kubegraft_registry::storage;
use tokio::sync::watch;

pub struct HostInformers {
    namespaces: Watch,
    /// The ConfigMaps in the host's namespace.
    storage: Watch,
    /// The roles and bindings of all modules.
    rights: Vec<Watch>,
    changes: Arc<Changes>,
}

#[derive(Default)]
struct Changes(watch::Sender<()>);

impl ResourceEventHandler for Changes {
    fn changed(&self, _: Role, _: Option<&Arc<Object>>, _: Option<&Arc<Object>>, _: Origin) {
        self.0.send_replace(());
    }

    fn health_changed(&self) {
        self.0.send_replace(());
    }
}

pub fn namespace_kind() -> Arc<Kind> {
    Kind::cluster("v1", "Namespace", "namespaces")
}

impl HostInformers {
    pub fn start(client: &Client, timeout: Duration) -> Self {
        let changes = Arc::new(Changes::default());
        let start = |kind, query| {
            let spec = WatchSpec { kind, query, role: Role::Reads };
            Watch::start(client.clone(), spec, timeout, changes.clone())
        };
        let metadata = Query { metadata_only: true, ..Query::default() };
        let labelled = Query { labels: Selector::has(RIGHTS_LABEL), ..Query::default() };
        let rights = role_kinds().into_iter().chain(binding_kinds());
        Self {
            namespaces: start(namespace_kind(), metadata.clone()),
            storage: start(
                storage::kind(),
                Query { namespace: Some(SYSTEM_NAMESPACE.into()), ..metadata },
            ),
            rights: rights.map(|kind| start(kind, labelled.clone())).collect(),
            changes,
        }
    }

    /// Tells of any change at all.
    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.changes.0.subscribe()
    }

    /// Whether a first list is still under way.
    pub fn is_syncing(&self) -> bool {
        let mut all = self.rights.iter().chain([&self.namespaces, &self.storage]);
        all.any(|watch| watch.health() == Health::Syncing)
    }

    pub fn is_absent(&self, namespace: &str) -> bool {
        self.namespaces.health() == Health::Ready
            && self.namespaces.get(&Key::new("", namespace)).is_none()
    }

    pub fn is_terminating(&self, namespace: &str) -> bool {
        self.namespaces.get(&Key::new("", namespace)).is_some_and(|found| found.meta.deleting)
    }

    /// The roles and bindings of the modules that `wanted` accepts by name.
    pub fn rights_of(&self, wanted: impl Fn(&str) -> bool) -> Vec<Arc<Object>> {
        let is_wanted = |object: &Object| object.meta.labels.get(RIGHTS_LABEL).is_some_and(&wanted);
        self.rights.iter().flat_map(|watch| watch.select(None, is_wanted)).collect()
    }

    /// The ConfigMaps that `wanted` accepts by name.
    pub fn config_maps(&self, wanted: impl Fn(&str) -> bool) -> Vec<Arc<Object>> {
        self.storage.select(None, |map| wanted(&map.id.key.name))
    }
}
