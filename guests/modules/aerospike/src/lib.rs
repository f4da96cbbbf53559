//! Runs Aerospike clusters.
//!
//! A pass resolves the spec (`cluster`), checks it (`check`), looks at what runs (`live`), chooses
//! at most one step (`step`), and plans every child together with that step (`reconcile`).

use k8s::api::apps::v1::StatefulSet;
use k8s::api::core::v1::{ConfigMap, PersistentVolumeClaim, Pod, Service};
use k8s::api::policy::v1::PodDisruptionBudget;
use kubegraft_sdk::prelude::*;

mod approval;
mod check;
mod claims;
mod cluster;
mod config;
mod diff;
mod effective;
mod exposure;
mod gate;
mod health;
mod image;
mod inherit;
mod json;
mod layout;
mod live;
mod loss;
mod manual;
mod quantity;
mod reconcile;
mod record;
mod render;
mod revision;
mod services;
mod spec;
mod status;
mod step;
mod unread;
mod workload;

resource!(
    /// The parent, read leniently so that a malformed spec can still be reported in its status.
    AerospikeCluster, "asdb.aerospike.com", "v1", "aerospikeclusters", Namespaced,
    spec: Value, status: Value,
);

/// The module's settings.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
struct Settings {
    /// The registry of the init image, unless a cluster names its own.
    init_registry: String,
    /// The init image's name and tag within that registry.
    init_image: String,
    /// Store the defaults that the init image reads in each cluster's spec.
    store_defaults: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            init_registry: "docker.io".into(),
            init_image: "aerospike/aerospike-kubernetes-init:2.2.0-dev2".into(),
            store_defaults: true,
        }
    }
}

fn labelled(reads: Reads) -> Reads {
    reads.matching(Selector::all().with(cluster::APP_LABEL, cluster::APP))
}

fn controller() -> Module {
    Module::new(reconcile::reconcile)
        .finalize(claims::finalize)
        .finalizer_name("asdb.aerospike.com/storage-finalizer")
        .patches_parent()
        .replaces(&["manager"], &[])
        .settings::<Settings>()
        .owns::<ConfigMap>()
        .owns::<Service>()
        .owns::<PodDisruptionBudget>()
        .owns_with::<StatefulSet>(|owns| owns.diff(diff::stateful_set))
        .reads_with::<Pod>(|reads| labelled(reads).delete().patch().replace())
        // A StatefulSet takes any claim that has the right name, whatever its labels.
        .reads_with::<PersistentVolumeClaim>(|reads| reads.delete())
        .reads_with::<StatefulSet>(labelled)
        .reads_with::<ConfigMap>(|reads| labelled(reads).metadata_only().delete())
        .reads_with::<Service>(|reads| labelled(reads).metadata_only().delete())
}

export!(controller().crd(spec::crd()));

#[cfg(test)]
mod tests;
