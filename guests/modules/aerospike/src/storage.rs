//! The volumes of a spec, their policies, and where a path leads.

use std::path::{Component, Path};

use kubegraft_sdk::prelude::*;
use serde_json::Map;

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
