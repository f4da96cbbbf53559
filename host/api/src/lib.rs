//! The PolicyModule, `kubegraft.dev/v1alpha1`. The doc comments here are what `kubectl explain` shows.

pub mod rights;
mod source;
mod spec;
mod status;

use std::sync::Arc;

pub use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
pub use source::{Pin, Source};
pub use spec::{Mode, PolicyModule, PolicyModuleSpec, Step};
pub use status::{
    AwaitedParents, FailingParent, Phase, PolicyModuleStatus, Preview, Revision, Rollout,
    TriedChange, waiting_for_host,
};

use kubegraft_core::model::{Kind, Object, ObjectId};

/// Holds a PolicyModule until the host has taken the module's finalizers off its parents.
pub const RELEASE_FINALIZER: &str = "kubegraft.dev/release-parents";
/// An annotation. A new value makes the host try a revision again that it had rolled back.
pub const RETRY_ANNOTATION: &str = "kubegraft.dev/retry";
/// An annotation that names a revision. If that one has served before, it skips the rollout's steps.
pub const ROLLBACK_ANNOTATION: &str = "kubegraft.dev/rollback-to";
/// The class of a PolicyModule that names none, and of a host started without `--class`.
pub const DEFAULT_CLASS: &str = "default";

pub fn kind() -> Arc<Kind> {
    Kind::cluster("kubegraft.dev/v1alpha1", "PolicyModule", "policymodules")
}

pub fn id(name: &str) -> ObjectId {
    ObjectId::new(&kind(), "", name)
}

impl PolicyModule {
    pub fn read(object: &Object) -> Result<Self, String> {
        let mut json = serde_json::Deserializer::from_str(object.json());
        serde_path_to_error::deserialize(&mut json).map_err(|why| why.to_string())
    }

    pub fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata.annotations.as_ref()?.get(key).map(String::as_str)
    }

    /// The ServiceAccount that the module acts as.
    pub fn account(&self) -> &str {
        self.spec.service_account_name.as_deref().unwrap_or(self.name())
    }

    pub fn class(&self) -> &str {
        self.spec.class_name.as_deref().unwrap_or(DEFAULT_CLASS)
    }

    /// The status, if it describes the current spec.
    pub fn current_status(&self) -> Option<&PolicyModuleStatus> {
        self.status.as_ref().filter(|status| status.observed_generation == self.metadata.generation)
    }
}
