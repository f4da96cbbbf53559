//! The ValkeyCluster kind.

use std::num::NonZeroU16;

use k8s::api::core::v1::ResourceRequirements;
use k8s::apimachinery::pkg::api::resource::Quantity;
use kubegraft_sdk::prelude::*;

/// Where each server listens for clients. The servers talk to each other 10000 higher.
pub const PORT: u16 = 6379;
/// Each server reports on every other, so the work of a pass grows faster than their number.
const MAX_SERVERS: u32 = 100;

resource!(
    /// A sharded Valkey cluster with replicas.
    ValkeyCluster, "valkey.kubegraft.dev", "v1alpha1", "valkeyclusters", Namespaced,
    spec: Spec, status: Status,
);

pub fn crd() -> Crd {
    Crd::of::<ValkeyCluster>().column("Shards", "integer", ".spec.shards").ready_column().column(
        "Message",
        "string",
        r#".status.conditions[?(@.type=="Ready")].message"#,
    )
}

/// What the CRD's schema cannot say.
pub fn check(parent: &ValkeyCluster) -> Result<()> {
    let (name, spec) = (parent.name(), &parent.spec);
    // The name is also a Service's, and the start of each Pod's host name.
    if name.len() > 57 || name.contains('.') || !name.starts_with(char::is_alphabetic) {
        return Err(invalid(
            "metadata.name must start with a letter, and have no dot and at most 57 characters",
        ));
    }
    let servers = u32::from(spec.shards.get()) * (1 + u32::from(spec.replicas_per_shard));
    if servers > MAX_SERVERS {
        return Err(invalid(format!(
            "the spec makes {servers} servers, and the limit is {MAX_SERVERS}; lower shards or \
             replicasPerShard"
        )));
    }
    Ok(())
}

/// The cluster that should exist.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    /// An image with valkey-server and valkey-cli, 9.0 or later.
    #[schemars(length(min = 1))]
    pub image: String,
    /// The number of primaries that share the keys. Failover without an operator needs three.
    #[schemars(range(min = 1, max = 50))]
    pub shards: NonZeroU16,
    /// The number of replicas of each primary. Default: 1.
    #[serde(default = "one")]
    #[schemars(range(max = 5))]
    pub replicas_per_shard: u16,
    /// Settings of valkey.conf. A change is made in the running servers where Valkey allows it.
    #[serde(default)]
    pub config: BTreeMap<String, String>,
    /// A Secret with the key `password`. Without this, the Secret NAME-password is generated.
    pub password_secret_name: Option<String>,
    /// Each server's volume.
    #[serde(default)]
    pub storage: Storage,
    /// Each server's requests and limits.
    pub resources: Option<ResourceRequirements>,
}

fn one() -> u16 {
    1
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Storage {
    /// Default: 1Gi. Existing claims grow to this size, and never shrink.
    pub size: Option<Quantity>,
    /// The class of new claims. Default: the cluster's.
    pub storage_class_name: Option<String>,
}

/// What the servers last said.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Status {
    /// The generation that this describes.
    pub observed_generation: Option<i64>,
    /// Each shard, including those that are being removed.
    pub shards: Vec<ShardStatus>,
    /// Available: every slot is served. Ready: the cluster is also healthy, and as the spec says.
    pub conditions: Vec<Condition>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ShardStatus {
    /// The shard's number, which is in the names of its Pods.
    pub index: u16,
    /// The Pod that takes writes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub primary: Option<String>,
    /// The Pods that are in sync with it.
    pub replicas: Vec<String>,
    /// How many of the 16384 hash slots it serves.
    pub slots: usize,
    /// Which those are.
    pub slot_ranges: String,
}
