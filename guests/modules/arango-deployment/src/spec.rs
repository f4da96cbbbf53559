//! The fields of the spec that the module reads. Parts that go into a pod as they are stay JSON:
//! the API server judges those.

use std::fmt;

use kubegraft_sdk::prelude::*;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Deserializer, MapAccess, Visitor};

use crate::group::Group;
use crate::invalid_spec::InvalidSpec;
use crate::json::Fields;
use crate::mode::Mode;

/// The secret name that turns a feature off.
pub const NONE: &str = "None";

pub type Strings = BTreeMap<String, String>;

/// Declares parts of the spec, in which every field may be left out.
macro_rules! parts {
    ($($name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(Default, Deserialize)]
        #[serde(rename_all = "camelCase", default, remote = "Self")]
        pub struct $name { $($(#[$attribute])* pub $field: $type),* }

        // The derived code would also take a list, as the fields in their order.
        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                struct OnlyObject;
                impl<'de> Visitor<'de> for OnlyObject {
                    type Value = $name;

                    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                        f.write_str("an object")
                    }

                    fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<$name, M::Error> {
                        $name::deserialize(MapAccessDeserializer::new(map))
                    }
                }
                deserializer.deserialize_map(OnlyObject)
            }
        }
    )*};
}

parts! {
    Spec {
        mode: String,
        environment: String,
        storage_engine: String,
        image: Option<String>,
        image_pull_policy: String,
        image_pull_secrets: Vec<String>,
        #[serde(rename = "disableIPv6")]
        disable_ipv6: bool,
        #[serde(rename = "ClusterDomain")]
        cluster_domain: Option<String>,
        communication_method: Option<String>,
        labels: Strings,
        annotations: Strings,
        features: Features,
        external_access: ExternalAccess,
        rocksdb: RocksDb,
        auth: Auth,
        tls: Tls,
        sync: Sync,
        single: Servers,
        agents: Servers,
        dbservers: Servers,
        coordinators: Servers,
        syncmasters: Servers,
        syncworkers: Servers,
        metrics: Metrics,
        chaos: Chaos,
        license: License,
        bootstrap: Bootstrap,
        architecture: Vec<String>,
    }
    Features {
        #[serde(rename = "foxx.queues")]
        foxx_queues: Option<bool>,
    }
    ExternalAccess {
        #[serde(rename = "type")]
        type_: Option<String>,
        node_port: Option<u16>,
        #[serde(rename = "loadBalancerIP")]
        load_balancer_ip: Option<String>,
        load_balancer_source_ranges: Vec<String>,
        advertised_endpoint: Option<String>,
        managed_service_names: Vec<String>,
    }
    RocksDb { encryption: Encryption }
    Encryption { key_secret_name: String }
    Auth { jwt_secret_name: String }
    Tls { ca_secret_name: String, alt_names: Vec<String>, ttl: String }
    Sync { enabled: bool, auth: SyncAuth, tls: Tls, monitoring: SyncMonitoring }
    SyncAuth {
        jwt_secret_name: String,
        #[serde(rename = "clientCASecretName")]
        client_ca_secret_name: String,
    }
    SyncMonitoring { token_secret_name: String }
    Metrics {
        enabled: bool,
        mode: Option<String>,
        image: Option<String>,
        port: Option<u16>,
        tls: Option<bool>,
        resources: Resources,
        authentication: MetricsAuth,
    }
    MetricsAuth { jwt_token_secret_name: String }
    Chaos {
        enabled: bool,
        interval: i64,
        #[serde(rename = "kill-pod-probability")]
        kill_pod_probability: i64,
    }
    License { secret_name: String }
    Bootstrap { password_secret_names: Strings }
    Servers {
        count: i64,
        min_count: Option<i64>,
        max_count: Option<i64>,
        args: Vec<String>,
        entrypoint: Option<String>,
        envs: Vec<Env>,
        resources: Resources,
        override_detected_total_memory: Option<bool>,
        override_detected_number_of_cores: Option<bool>,
        memory_reservation: u8,
        storage_class_name: String,
        volume_claim_template: Option<ClaimTemplate>,
        volumes: Vec<Fields>,
        volume_mounts: Vec<Fields>,
        labels: Strings,
        annotations: Strings,
        service_account_name: String,
        scheduler_name: Option<String>,
        priority_class_name: Option<String>,
        node_selector: Option<Strings>,
        tolerations: Vec<Fields>,
        affinity: Option<Fields>,
        anti_affinity: Affinity,
        node_affinity: NodeAffinity,
        security_context: Security,
        probes: Probes,
        sidecars: Vec<Fields>,
        init_containers: InitContainers,
        internal_port: Option<u16>,
        termination_grace_period_seconds: Option<u32>,
    }
    Env { name: String, value: String }
    Resources { limits: Fields, requests: Fields }
    ClaimTemplate { spec: Fields }
    InitContainers { containers: Vec<Fields> }
    Affinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        required: Vec<Value>,
        #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
        preferred: Vec<Value>,
    }
    NodeAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        required: NodeTerms,
        #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
        preferred: Option<Vec<Value>>,
    }
    NodeTerms { node_selector_terms: Vec<NodeTerm> }
    NodeTerm { match_expressions: Vec<Value>, match_fields: Option<Vec<Value>> }
    Security {
        drop_all_capabilities: Option<bool>,
        add_capabilities: Option<Vec<String>>,
        allow_privilege_escalation: Option<bool>,
        privileged: Option<bool>,
        read_only_root_filesystem: Option<bool>,
        run_as_non_root: Option<bool>,
        run_as_user: Option<i64>,
        run_as_group: Option<i64>,
        supplemental_groups: Option<Vec<i64>>,
        fs_group: Option<i64>,
        seccomp_profile: Option<Fields>,
        se_linux_options: Option<Fields>,
    }
    Probes {
        liveness_probe_disabled: Option<bool>,
        liveness_probe_spec: Timing,
        #[serde(alias = "ReadinessProbeDisabled")]
        readiness_probe_disabled: Option<bool>,
        readiness_probe_spec: Timing,
        startup_probe_disabled: Option<bool>,
        startup_probe_spec: Timing,
    }
    Timing {
        initial_delay_seconds: Option<u32>,
        period_seconds: Option<u32>,
        timeout_seconds: Option<u32>,
        success_threshold: Option<u32>,
        failure_threshold: Option<u32>,
    }
}

impl Spec {
    /// The spec, and the paths of the fields in it that no type above has.
    pub fn parse(json: &Value) -> Result<(Self, Vec<Vec<String>>), InvalidSpec> {
        let mut unread = vec![];
        let mut note = |path: serde_ignored::Path| unread.push(segments(&path));
        let spec =
            serde_path_to_error::deserialize(serde_ignored::Deserializer::new(json, &mut note))
                .map_err(|error| match error.path().to_string().as_str() {
                    "." => InvalidSpec::new(error.inner().to_string()).in_field("spec"),
                    path => {
                        InvalidSpec::new(error.inner().to_string()).in_field(format!("spec.{path}"))
                    }
                })?;
        Ok((spec, unread))
    }

    pub fn mode(&self) -> Mode {
        Mode::parse(&self.mode).unwrap_or(Mode::Cluster)
    }

    pub fn is_production(&self) -> bool {
        self.environment == "Production"
    }

    pub fn servers(&self, group: Group) -> &Servers {
        match group {
            Group::Single => &self.single,
            Group::Agents => &self.agents,
            Group::DbServers => &self.dbservers,
            Group::Coordinators => &self.coordinators,
        }
    }

    pub fn groups(&self) -> impl Iterator<Item = Group> {
        Group::ALL.into_iter().filter(|group| group.is_used(self.mode()))
    }

    pub fn count(&self, group: Group) -> usize {
        usize::try_from(self.servers(group).count).unwrap_or(0)
    }

    /// The group that clients talk to.
    pub fn serving_group(&self) -> Group {
        if self.mode() == Mode::Cluster { Group::Coordinators } else { Group::Single }
    }

    pub fn jwt_secret(&self) -> Option<&str> {
        Some(self.auth.jwt_secret_name.as_str()).filter(|name| *name != NONE)
    }

    pub fn ca_secret(&self) -> Option<&str> {
        Some(self.tls.ca_secret_name.as_str()).filter(|name| *name != NONE)
    }

    pub fn root_password_secret(&self) -> Option<&str> {
        let name = self.bootstrap.password_secret_names.get("root");
        name.map(String::as_str).filter(|name| *name != NONE)
    }

    pub fn encryption_secret(&self) -> Option<&str> {
        given(&self.rocksdb.encryption.key_secret_name)
    }

    /// The image of the metrics sidecar. Without one, `arangod` serves its metrics itself.
    pub fn exporter_image(&self) -> Option<&str> {
        let sidecar = self.metrics.enabled && self.metrics.mode.as_deref() != Some("internal");
        self.metrics.image.as_deref().and_then(given).filter(|_| sidecar)
    }
}

pub fn given(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

fn segments(path: &serde_ignored::Path) -> Vec<String> {
    use serde_ignored::Path;
    match path {
        Path::Root => vec![],
        Path::Seq { parent, index } => [segments(parent), vec![index.to_string()]].concat(),
        Path::Map { parent, key } => [segments(parent), vec![key.clone()]].concat(),
        Path::Some { parent }
        | Path::NewtypeStruct { parent }
        | Path::NewtypeVariant { parent } => segments(parent),
    }
}
