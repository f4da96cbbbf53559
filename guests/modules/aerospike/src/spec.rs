//! The spec as users write it. Core Kubernetes types stay JSON, and are passed on as they are.
//!
//! Some fields have no type in the CRD. Installed CRDs keep whatever users wrote there, and a type
//! could make the API server erase some of it. The module checks those fields when it reads them.

use kubegraft_sdk::prelude::*;
use serde_json::Map;

use crate::storage::{Metadata, Storage};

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
    #[schemars(with = "Option<Value>")]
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
    /// The users and roles. Required with security.
    #[schemars(with = "Option<Map<String, Value>>")]
    pub aerospike_access_control: Option<AccessControl>,
    /// Ids of nodes to keep off the rosters of namespaces with strong consistency.
    #[serde(default)]
    #[schemars(with = "Option<Value>")]
    pub roster_node_block_list: Vec<String>,
    /// How the module connects to the servers over TLS.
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
    #[schemars(with = "Option<Value>")]
    pub secret_cert_source: Option<CertSource>,
}

/// A Secret in the cluster's namespace, and its keys.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct CertSource {
    pub secret_name: String,
    pub secret_namespace: String,
    pub ca_certs_filename: String,
    pub ca_certs_source: Option<CaSource>,
    pub client_cert_filename: String,
    pub client_key_filename: String,
}

/// A Secret in which each key holds an authority.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct CaSource {
    pub secret_name: String,
    pub secret_namespace: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AccessControl {
    pub users: Vec<User>,
    pub roles: Vec<Role>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct User {
    pub name: String,
    /// A Secret with the key `password`.
    pub secret_name: String,
    pub roles: Vec<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Role {
    pub name: String,
    /// Each is `NAME`, `NAME.NAMESPACE` or `NAME.NAMESPACE.SET`.
    pub privileges: Vec<String>,
    pub whitelist: Vec<String>,
    pub read_quota: u32,
    pub write_quota: u32,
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
