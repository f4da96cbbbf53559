//! The spec as users write it. Core Kubernetes types stay JSON, and are passed on as they are.

use std::path::{Component, Path};

use kubegraft_sdk::prelude::*;
use serde_json::Map;

resource!(
    /// An Aerospike database cluster.
    AerospikeCluster, "asdb.aerospike.com", "v1", "aerospikeclusters", Namespaced,
    spec: Spec, status: Status,
);

pub fn crd() -> Crd {
    Crd::of::<AerospikeCluster>()
        .preserve_unknown_fields()
        .column("Size", "integer", ".spec.size")
        .column("Image", "string", ".spec.image")
        .column("Phase", "string", ".status.phase")
}

/// The phase, and the last spec that was fully rolled out.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Status {
    /// `InProgress`, `Completed` or `Error`.
    phase: Option<String>,
    #[serde(default)]
    conditions: Vec<Condition>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    /// The number of pods, over all racks.
    pub size: i32,
    /// The server image: an enterprise edition with a version in its tag.
    pub image: String,
    /// The server's configuration.
    pub aerospike_config: Map<String, Value>,
    /// How many pods may be evicted at once. Default: 1.
    pub max_unavailable: Option<Amount>,
    /// While this is true, the module changes no child and deletes no pod.
    pub paused: Option<bool>,
    #[serde(default)]
    pub storage: Storage,
    #[serde(default)]
    pub pod_spec: PodSpec,
    #[serde(default)]
    pub rack_config: RackConfig,
    #[serde(default)]
    pub aerospike_network_policy: NetworkPolicy,
    #[serde(default)]
    pub seeds_finder_services: SeedsFinderServices,
    #[serde(default)]
    pub validation_policy: ValidationPolicy,
    /// Hostnames of nodes that pods must leave and avoid.
    #[serde(default)]
    pub k8s_node_block_list: Vec<String>,
    /// Required with security. The module does not create these users and roles.
    pub aerospike_access_control: Option<Map<String, Value>>,
    #[serde(alias = "operatorClientCertSpec")]
    pub operator_client_cert: Option<ClientCert>,
}

/// A count, or a percentage such as `50%`.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a number or a percentage")]
pub enum Amount {
    Count(i32),
    Percent(String),
}

impl Amount {
    /// Its share of `total` in hundredths, or `None` if it is negative, malformed or above 100%.
    pub fn hundredths_of(&self, total: u32) -> Option<u64> {
        match self {
            Self::Count(count) => Some(u64::try_from(*count).ok()? * 100),
            Self::Percent(text) => {
                let percent: u64 = text.strip_suffix('%')?.parse().ok()?;
                (percent <= 100).then(|| percent * u64::from(total))
            }
        }
    }

    /// Its share of `total`, rounded down.
    pub fn of(&self, total: u32) -> usize {
        usize::try_from(self.hundredths_of(total).unwrap_or(0) / 100).unwrap_or(usize::MAX)
    }
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ClientCert {
    pub tls_client_name: String,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ValidationPolicy {
    pub skip_work_dir_validate: bool,
    pub skip_xdr_dlog_file_validate: bool,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct RackConfig {
    /// The namespaces that are rack-aware.
    pub namespaces: Vec<String>,
    /// Earlier racks get the pods that do not divide evenly.
    pub racks: Vec<RackSpec>,
    /// How many pods of one rack restart together. Default: 1.
    pub rolling_update_batch_size: Option<Amount>,
    /// How many broken pods of each rack do not stop other work. Default: 0.
    pub max_ignorable_pods: Option<Amount>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RackSpec {
    pub id: i32,
    pub zone: Option<String>,
    pub region: Option<String>,
    pub rack_label: Option<String>,
    pub node_name: Option<String>,
    /// Merged over the cluster's.
    pub aerospike_config: Option<Map<String, Value>>,
    /// Replaces the cluster's.
    pub storage: Option<Storage>,
    pub pod_spec: Option<Scheduling>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Scheduling {
    pub affinity: Option<Map<String, Value>>,
    pub tolerations: Vec<Map<String, Value>>,
    pub node_selector: BTreeMap<String, String>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct PodSpec {
    pub aerospike_container: BuiltIn,
    pub aerospike_init_container: BuiltIn,
    pub metadata: Metadata,
    pub sidecars: Vec<Map<String, Value>>,
    pub init_containers: Vec<Map<String, Value>>,
    pub affinity: Option<Map<String, Value>>,
    pub tolerations: Vec<Map<String, Value>>,
    pub node_selector: BTreeMap<String, String>,
    /// Lets several pods share a node.
    pub multi_pod_per_host: bool,
    pub host_network: bool,
    pub dns_policy: Option<String>,
    pub dns_config: Option<Map<String, Value>>,
    pub security_context: Map<String, Value>,
    pub image_pull_secrets: Vec<Map<String, Value>>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct BuiltIn {
    /// For the init container only.
    pub image_registry: Option<String>,
    pub resources: Option<Map<String, Value>>,
    pub security_context: Option<Map<String, Value>>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Metadata {
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Storage {
    pub filesystem_volume_policy: Policy,
    pub block_volume_policy: Policy,
    pub cleanup_threads: Option<u16>,
    /// Claims of these classes are deleted when their pod leaves a blocked node.
    pub local_storage_classes: Vec<String>,
    pub volumes: Vec<Volume>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Policy {
    pub init_method: Option<Method>,
    pub wipe_method: Option<Method>,
    /// Delete the claim when its pod, its rack or the cluster is removed.
    pub cascade_delete: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Method {
    None,
    Dd,
    Blkdiscard,
    DeleteFiles,
}

/// A policy with every default filled in.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Effective {
    #[serde(rename = "effectiveInitMethod")]
    pub init: Method,
    #[serde(rename = "effectiveWipeMethod")]
    pub wipe: Method,
    #[serde(rename = "effectiveCascadeDelete")]
    pub cascade: bool,
}

impl Storage {
    /// The policy of volumes of one mode that set nothing themselves.
    pub fn mode_policy(&self, block: bool) -> Effective {
        let (policy, wipe) = match block {
            true => (self.block_volume_policy, Method::Dd),
            false => (self.filesystem_volume_policy, Method::DeleteFiles),
        };
        policy.over(Effective { init: Method::None, wipe, cascade: false })
    }

    pub fn policy(&self, volume: &Volume) -> Effective {
        volume.policy.over(self.mode_policy(volume.is_block()))
    }

    /// The filesystem volume that the server finds at a path, with the rest of that path.
    pub fn volume_at<'a>(&self, path: &'a str) -> Option<(&Volume, &'a Path)> {
        let path = Path::new(path);
        if path.components().any(|part| part == Component::ParentDir) {
            return None;
        }
        let mounts = self.volumes.iter().filter(|volume| !volume.is_block());
        let above = mounts.filter_map(|volume| {
            Some((volume, path.strip_prefix(&volume.aerospike.as_ref()?.path).ok()?))
        });
        above.min_by_key(|(_, rest)| rest.components().count())
    }

    pub fn is_persistent(&self, path: &str) -> bool {
        self.volume_at(path).is_some_and(|(volume, _)| volume.source.persistent_volume.is_some())
    }

    /// The block volume that the server finds at a path.
    pub fn device_at(&self, path: &str) -> Option<&Volume> {
        let mut devices = self.volumes.iter().filter(|volume| volume.is_block());
        devices.find(|volume| volume.aerospike.as_ref().is_some_and(|device| device.path == path))
    }

    /// Names what the server finds at a path, in words that do not depend on where it is mounted.
    pub fn place(&self, path: &str) -> String {
        match (self.device_at(path), self.volume_at(path)) {
            (Some(volume), _) => format!("volume {}", volume.name),
            (_, Some((volume, rest))) => format!("/{} of volume {}", rest.display(), volume.name),
            (None, None) => path.to_owned(),
        }
    }

    pub fn persistent(&self) -> impl Iterator<Item = (&Volume, &PersistentVolume)> {
        self.volumes
            .iter()
            .filter_map(|volume| Some((volume, volume.source.persistent_volume.as_ref()?)))
    }
}

impl Policy {
    fn over(self, base: Effective) -> Effective {
        Effective {
            init: self.init_method.unwrap_or(base.init),
            wipe: self.wipe_method.unwrap_or(base.wipe),
            cascade: self.cascade_delete.unwrap_or(base.cascade),
        }
    }
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Volume {
    pub name: String,
    #[serde(default)]
    pub source: Source,
    /// Where the server sees the volume.
    pub aerospike: Option<Attachment>,
    #[serde(default)]
    pub sidecars: Vec<Attachment>,
    #[serde(default)]
    pub init_containers: Vec<Attachment>,
    #[serde(flatten)]
    pub policy: Policy,
}

impl Volume {
    pub fn is_block(&self) -> bool {
        self.source
            .persistent_volume
            .as_ref()
            .is_some_and(|source| source.volume_mode == Mode::Block)
    }
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Source {
    pub persistent_volume: Option<PersistentVolume>,
    pub empty_dir: Option<Map<String, Value>>,
    pub secret: Option<Map<String, Value>>,
    pub config_map: Option<Map<String, Value>>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PersistentVolume {
    pub size: Value,
    pub storage_class: String,
    pub volume_mode: Mode,
    #[serde(default)]
    pub access_modes: Vec<AccessMode>,
    pub selector: Option<Map<String, Value>>,
    #[serde(default)]
    pub metadata: Metadata,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Mode {
    Block,
    Filesystem,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[allow(clippy::enum_variant_names, reason = "Kubernetes chose the names")]
pub enum AccessMode {
    ReadWriteOnce,
    ReadWriteMany,
    ReadOnlyMany,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attachment {
    pub container_name: Option<String>,
    pub path: String,
    pub mount_options: Option<MountOptions>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct MountOptions {
    pub read_only: Option<bool>,
    pub sub_path: Option<String>,
    pub sub_path_expr: Option<String>,
    pub mount_propagation: Option<String>,
}

/// The addresses that the servers advertise.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct NetworkPolicy {
    pub access: Option<Access>,
    pub custom_access_network_names: Vec<String>,
    pub alternate_access: Option<Access>,
    pub custom_alternate_access_network_names: Vec<String>,
    pub tls_access: Option<Access>,
    #[serde(rename = "customTLSAccessNetworkNames")]
    pub custom_tls_access_network_names: Vec<String>,
    pub tls_alternate_access: Option<Access>,
    #[serde(rename = "customTLSAlternateAccessNetworkNames")]
    pub custom_tls_alternate_access_network_names: Vec<String>,
    pub fabric: Option<Access>,
    pub custom_fabric_network_names: Vec<String>,
    pub tls_fabric: Option<Access>,
    #[serde(rename = "customTLSFabricNetworkNames")]
    pub custom_tls_fabric_network_names: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Access {
    Pod,
    HostInternal,
    HostExternal,
    #[serde(rename = "configuredIP")]
    ConfiguredIp,
    CustomInterface,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct SeedsFinderServices {
    pub load_balancer: Option<LoadBalancer>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct LoadBalancer {
    pub annotations: BTreeMap<String, String>,
    pub external_traffic_policy: Option<TrafficPolicy>,
    pub load_balancer_source_ranges: Vec<String>,
    #[schemars(range(min = 1024))]
    pub port: Option<u16>,
    pub port_name: Option<String>,
    #[schemars(range(min = 1024))]
    pub target_port: Option<u16>,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub enum TrafficPolicy {
    Local,
    Cluster,
}
