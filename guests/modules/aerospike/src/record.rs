//! What the module remembers about a rack, in annotations on its StatefulSet.
//!
//! The original CRD has no room for it in the status, and the status describes only finished
//! rollouts. These annotations are written together with the change that they describe.

use std::collections::BTreeSet;

use kubegraft_sdk::prelude::*;
use serde::de::DeserializeOwned;

use crate::cluster::{Cluster, Rack};
use crate::config::{self, SECTIONS};
use crate::json::{text, without_nulls};
use crate::layout::{History, Layout, Stores};
use crate::spec::Access;
use crate::storage::Storage;

pub const RECORD: &str = "kubegraft.dev/aerospike-rack";
pub const SCALE: &str = "kubegraft.dev/aerospike-scale";
const VERSION: u32 = 1;

/// The part of the spec that a rack was last given, and that later passes must know.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Record {
    /// A digest of the pod template as the module wrote it.
    pub template: String,
    pub containers: Vec<String>,
    pub storage: Storage,
    /// The storage is the cluster's, and not the rack's own.
    pub inherits_storage: bool,
    pub placement: BTreeMap<String, String>,
    pub multi_pod_per_host: bool,
    pub secure: bool,
    pub fabric: BTreeMap<String, Vec<String>>,
    pub ports: BTreeMap<String, u16>,
    pub tls_names: BTreeMap<String, String>,
    pub namespaces: BTreeMap<String, Namespace>,
    pub work_directory: Option<String>,
    /// Whether each pod was given a node port. A record may be too old to tell.
    pub node_ports: Option<bool>,
    pub history: Option<History>,
    /// The request of `kubectl rollout restart` that the rack had when it was taken over, or the
    /// empty text. Only a later one restarts pods.
    pub ignored_restart: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Namespace {
    pub factor: i64,
    pub strong: bool,
    pub stores: BTreeSet<String>,
    pub engine: Option<String>,
    #[serde(default)]
    pub filesize: Value,
}

/// How far a rack has been scaled.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Scale {
    /// The pods that have joined and were not removed. Fewer replicas means that some are missing.
    pub members: u32,
    pub leaving: Option<Leaving>,
}

/// A pod that was scaled away, and has not been cleaned up after.
#[derive(Clone, Serialize, Deserialize)]
pub struct Leaving {
    pub ordinal: u32,
    /// The UIDs of the claims that go with it. A shrink deletes no others.
    pub claims: Vec<String>,
    /// Its server's node id, if that answered.
    pub node: Option<String>,
}

impl Record {
    pub fn of(cluster: &Cluster, rack: &Rack) -> Self {
        let custom = cluster.networks[4..].iter();
        let custom = custom.filter(|network| network.access == Some(Access::CustomInterface));
        let tls_names = SECTIONS.iter().filter_map(|section| {
            let name = rack.config["network"][section]["tls-name"].as_str()?;
            Some((section.to_string(), name.to_owned()))
        });
        let namespaces = config::namespaces(&rack.config).iter().map(|namespace| {
            let stores =
                config::stores(namespace, "devices").chain(config::stores(namespace, "files"));
            let recorded = Namespace {
                factor: config::replication_factor(namespace),
                strong: config::is_strong(namespace),
                stores: stores.map(Into::into).collect(),
                engine: namespace["storage-engine"]["type"].as_str().map(Into::into),
                filesize: namespace["storage-engine"]["filesize"].clone(),
            };
            (text(&namespace["name"]).to_owned(), recorded)
        });
        Self {
            template: String::new(),
            containers: cluster
                .extra_containers()
                .map(|container| text(&container["name"]).into())
                .collect(),
            storage: rack.storage.clone(),
            inherits_storage: rack.spec.storage.is_none(),
            placement: rack
                .placement()
                .map(|(field, _, value)| (field.into(), value.into()))
                .collect(),
            multi_pod_per_host: cluster.spec.pod_spec.multi_pod_per_host,
            secure: cluster.is_secure(),
            fabric: custom.map(|network| (network.key.into(), network.names.clone())).collect(),
            ports: config::ports(&rack.config).map(|(name, port)| (name.into(), port)).collect(),
            tls_names: tls_names.collect(),
            namespaces: namespaces.collect(),
            work_directory: Some(config::work_directory(&rack.config).into()),
            node_ports: None,
            history: None,
            ignored_restart: None,
        }
    }

    pub fn layout(&self, old_format: bool) -> Layout {
        let namespaces = self.namespaces.iter().map(|(name, namespace)| {
            let stores = Stores {
                engine: namespace.engine.clone(),
                file_size: namespace.filesize.clone(),
                places: namespace.stores.iter().map(|path| self.storage.place(path)).collect(),
            };
            (name.clone(), stores)
        });
        Layout {
            old_format,
            work_directory: self.work_directory.as_ref().map(|path| self.storage.place(path)),
            namespaces: namespaces.collect(),
            retired: self
                .history
                .as_ref()
                .map(|history| history.retired.clone())
                .unwrap_or_default(),
        }
    }

    /// From the StatefulSet, or else from the last completed spec.
    pub fn find(set: Option<&Value>, completed: Option<&Cluster>, id: i32) -> Option<Self> {
        let from_status = || Some(Self::of(completed?, completed?.rack(id)?));
        set.and_then(|set| load(set, RECORD)).or_else(from_status)
    }
}

/// Reads an annotation. One of an unknown version counts as absent.
pub fn load<T: DeserializeOwned>(set: &Value, key: &str) -> Option<T> {
    let stored: Value = serde_json::from_str(set["metadata"]["annotations"][key].as_str()?).ok()?;
    if stored["version"] == VERSION { serde_json::from_value(stored).ok() } else { None }
}

pub fn store(value: &impl Serialize) -> String {
    let mut stored = without_nulls(&json!(value));
    stored["version"] = VERSION.into();
    stored.to_string()
}
