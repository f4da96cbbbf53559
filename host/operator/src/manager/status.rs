//! Writes a PolicyModule's status, and announces each new state.

use jiff::Timestamp;
use kubegraft_api::{PolicyModule, PolicyModuleStatus};
use kubegraft_cluster::{Client, EventLog, Patch};
use kubegraft_core::model::{ApiError, Event, Object, text};
use serde_json::json;

use crate::rollout::state::{Category, ModuleState, Reason};

/// No one else writes the status, so this copy is never behind the informer's.
pub struct StatusWriter {
    client: Client,
    stored: PolicyModuleStatus,
    /// A write that failed may have been carried out all the same, so the next one is never skipped.
    last_write_failed: bool,
    events: EventLog,
}

impl StatusWriter {
    pub fn new(client: Client, module: &PolicyModule) -> Self {
        let stored = module.status.clone().unwrap_or_default();
        Self { client, stored, last_write_failed: false, events: EventLog::default() }
    }

    pub fn stored(&self) -> &PolicyModuleStatus {
        &self.stored
    }

    /// Whether the last write went through.
    pub fn last_write_succeeded(&self) -> bool {
        !self.last_write_failed
    }

    /// Whether a status differs from the stored one in what a restart resumes from.
    pub fn differs_in_decisions(&self, new: &PolicyModuleStatus) -> bool {
        let old = &self.stored;
        (&old.revisions, &old.rollout, &old.pins, &old.handover)
            != (&new.revisions, &new.rollout, &new.pins, &new.handover)
    }

    /// A module that is settling says so only once for each spec, so a restart writes nothing.
    pub fn is_worth_reporting(&self, module: &PolicyModule, state: &ModuleState) -> bool {
        // Until the finalizer is on, a status write would only make that patch conflict.
        let has_finalizer = module.metadata.finalizers.as_ref().is_some_and(|all| !all.is_empty());
        let is_new_spec = self.stored.observed_generation != module.metadata.generation;
        match state.reason {
            Reason::WaitingForTask | Reason::Unloaded => false,
            _ => state.category() != Category::Settling || (is_new_spec && has_finalizer),
        }
    }

    /// Stores the status with the conditions of `state`, unless it is so already.
    pub async fn write(
        &mut self,
        module: &PolicyModule,
        mut status: PolicyModuleStatus,
        state: &ModuleState,
    ) -> Result<(), ApiError> {
        state.write_to(&mut status, module.metadata.generation, Timestamp::now());
        if !self.last_write_failed && status == self.stored {
            return Ok(());
        }
        let operations = json!([
            { "op": "test", "path": "/metadata/uid", "value": module.metadata.uid },
            { "op": "add", "path": "/status", "value": status },
        ]);
        let id = kubegraft_api::id(module.name());
        let patched =
            self.client.patch(&id, "/status", Patch::Json, "kubegraft", &operations).await;
        self.last_write_failed = patched.is_err();
        patched.inspect_err(|why| tracing::warn!("cannot write the status: {why}"))?;
        let before = std::mem::replace(&mut self.stored, status);
        if before.condition("Ready").is_none_or(|ready| ready.message != state.message) {
            self.log_and_publish(module, state).await;
        }
        Ok(())
    }

    async fn log_and_publish(&mut self, module: &PolicyModule, state: &ModuleState) {
        let reason = state.reason.name();
        let line = text::line(&format!("{reason}: {}", state.message), 3000);
        match state.category() {
            Category::Stalled | Category::Retrying => tracing::warn!("{line}"),
            _ => tracing::info!("{line}"),
        }
        let about = json!({ "metadata": module.metadata });
        if state.category() == Category::Stalled
            && let Ok(about) = Object::from_value(&kubegraft_api::kind(), &about)
        {
            let events = [Event::warning(&reason, &state.message)];
            self.events.publish(&self.client, "kubegraft", &about, &events, None).await;
        }
    }
}
