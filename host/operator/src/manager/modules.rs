//! An informer of the PolicyModules of this host's class.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use kubegraft_api::PolicyModule;
use kubegraft_cluster::{Health, Origin, Query, ResourceEventHandler, Role, Watch, WatchSpec};
use kubegraft_core::model::Object;
use tokio::sync::Notify;

use super::host::Host;

/// Tells of any change at all.
#[derive(Default)]
struct AnyChange(Notify);

impl ResourceEventHandler for AnyChange {
    fn changed(&self, _: Role, _: Option<&Arc<Object>>, _: Option<&Arc<Object>>, _: Origin) {
        self.0.notify_one();
    }

    fn health_changed(&self) {
        self.0.notify_one();
    }
}

/// A watch that starts with a consistent list, so a new leader sees all that the last one stored.
pub struct Modules {
    watch: Watch,
    changes: Arc<AnyChange>,
    class: String,
}

impl Modules {
    pub fn watch(host: &Host) -> Self {
        let (changes, options) = (Arc::new(AnyChange::default()), &host.options);
        let spec =
            WatchSpec { kind: kubegraft_api::kind(), query: Query::default(), role: Role::Reads };
        let watch = Watch::start(host.client.clone(), spec, options.watch_timeout, changes.clone());
        Self { watch, changes, class: options.class.clone() }
    }

    /// Whether a module of any class has this name, or may have.
    pub fn may_have(&self, name: &str) -> bool {
        self.watch.health() != Health::Ready
            || self.watch.get(&kubegraft_api::id(name).key).is_some()
    }

    /// The names of the modules of every class.
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.watch.select(None, |_| true).into_iter().map(|module| module.id.key.name.to_string())
    }

    /// Waits for a change, or a few seconds. Returns the modules, and whether that is all of them.
    pub async fn next(&self) -> (HashMap<String, Arc<PolicyModule>>, bool) {
        _ = tokio::time::timeout(Duration::from_secs(10), self.changes.0.notified()).await;
        let health = self.watch.health();
        if let Health::NotInstalled(why) = &health {
            tracing::warn!("{why}; run `kubegraft install`");
        }
        let read = self.watch.select(None, |_| true).into_iter().filter_map(|object| {
            let module = PolicyModule::read(&object);
            module.inspect_err(|why| tracing::error!("cannot read {}: {why}", object.id)).ok()
        });
        // One that has moved to another class stays ours until its supervisor has let it go.
        let ours = read.filter(|module| {
            let runs_it = module.status.as_ref().and_then(|status| status.class_name.as_ref());
            module.class() == self.class || runs_it == Some(&self.class)
        });
        (
            ours.map(|module| (module.name().to_owned(), Arc::new(module))).collect(),
            health == Health::Ready,
        )
    }
}
