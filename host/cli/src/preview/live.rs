//! Runs a revision against a live cluster from the command line, with the caller's own credentials.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use kubegraft_api::{PolicyModule, Revision};
use kubegraft_cluster::{
    Cache, Client, ClusterWriter, Fence, Informers, Origin, ResourceEventHandler, Role,
};
use kubegraft_core::model::{Guest, Kind, Object, ObjectId};
use kubegraft_core::pass::{Memory, StaleReason};
use kubegraft_operator::{Loaded, LoadedController};
use tokio::sync::Notify;

use crate::module::code::Code;
use crate::preview::queries;

/// Caches of the cluster as one module sees it. No write can pass through it.
pub struct ReadOnlyCluster {
    client: Client,
    /// The PolicyModule as the cluster has it, which says what calls are granted.
    stored: Option<PolicyModule>,
    health: Arc<HealthNotifier>,
    /// By the controller's name in labels.
    writers: HashMap<String, Arc<ClusterWriter>>,
    /// The parent kinds of further controllers that the cluster lacks.
    pub not_installed: Vec<Arc<Kind>>,
    adoption_candidates: HashMap<ObjectId, Vec<(ObjectId, StaleReason)>>,
}

#[derive(Default)]
struct HealthNotifier(Notify);

impl ResourceEventHandler for HealthNotifier {
    fn changed(&self, _: Role, _: Option<&Arc<Object>>, _: Option<&Arc<Object>>, _: Origin) {}

    fn health_changed(&self) {
        self.0.notify_one();
    }
}

impl ReadOnlyCluster {
    pub fn new(client: &Client, stored: Option<&PolicyModule>) -> Self {
        let (client, stored) = (client.clone(), stored.cloned());
        let (health, writers, not_installed, adoption_candidates) = Default::default();
        Self { client, stored, health, writers, not_installed, adoption_candidates }
    }

    fn writer(&mut self, controller: &str) -> Arc<ClusterWriter> {
        let new = || {
            let client = self.client.fenced(Arc::new(Fence::never_open()));
            let cache = Cache::new(client, Duration::from_secs(300), self.health.clone());
            Arc::new(ClusterWriter::new(cache, controller, Box::new(|_, _| {})))
        };
        self.writers.entry(controller.into()).or_insert_with(new).clone()
    }

    /// Lists all that a revision needs.
    pub async fn open(
        &mut self,
        module: &PolicyModule,
        revision: Revision,
        code: &Code,
    ) -> Result<Loaded> {
        let context = module.context(code.module.manifest(), &revision);
        let context = context.map_err(|why| anyhow!("bad settings: {why}"))?;
        let caller = queries::caller(&self.client, self.stored.as_ref(), &context, code).await;
        let mut loaded = Loaded::new(
            revision,
            code.module.clone(),
            context,
            |of| self.writer(&of.module),
            caller,
        );
        while loaded.informers().any(Informers::is_syncing) {
            self.health.0.notified().await;
        }
        // `load` installs the CRD of a controller that is new.
        for further in loaded.controllers.split_off(1) {
            let kind = &further.manifest().parent.kind;
            match further.informers.all_ready().is_err()
                && self.client.discover(kind).await?.is_none()
            {
                true => self.not_installed.push(kind.clone()),
                false => loaded.controllers.push(further),
            }
        }
        for controller in &loaded.controllers {
            self.scan(controller).await?;
        }
        Ok(loaded)
    }

    async fn scan(&mut self, controller: &LoadedController) -> Result<()> {
        controller.informers.all_ready()?;
        for spec in controller.informers.child_watches() {
            let found = controller.informers.adoption_candidates(spec).await;
            for (key, object) in found.with_context(|| format!("cannot list {}", spec.kind))? {
                let parent = ObjectId { kind: controller.manifest().parent.kind.clone(), key };
                let candidate = (object.id.clone(), StaleReason::of_unlabelled(&object));
                self.adoption_candidates.entry(parent).or_default().push(candidate);
            }
        }
        Ok(())
    }

    /// Like [`ReadOnlyCluster::open`], for a revision whose code the cluster has.
    pub async fn open_stored(
        &mut self,
        module: &PolicyModule,
        revision: &Revision,
    ) -> Result<Loaded> {
        self.open(module, revision.clone(), &stored_code(&self.client, revision).await?).await
    }

    /// The objects that a pass for this parent would adopt first.
    pub fn stale_keys(&self, parent: &Object) -> Memory {
        let mut memory = Memory::default();
        for (id, reason) in self.adoption_candidates.get(&parent.id).into_iter().flatten() {
            memory.mark_stale(id.clone(), reason.clone());
        }
        memory
    }
}

pub async fn stored_code(client: &Client, revision: &Revision) -> Result<Code> {
    let wasm = kubegraft_registry::stored(client, &revision.source).await;
    Code::new(wasm.with_context(|| format!("cannot get the code of revision {}", revision.id))?)
}
