//! A pod's volumes, as folders.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use kubegraft_core::model::json::{items, text};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::bubblewrap::Mount;
use super::state::Pod;
use super::unsupported::is_token;

/// While this lives, the folders of ConfigMaps and Secrets follow their objects.
#[derive(Default)]
pub struct Volumes {
    /// Each volume's folder, and whether it is read-only.
    folders: BTreeMap<String, (PathBuf, bool)>,
    updates: JoinSet<()>,
}

impl Volumes {
    pub async fn set_up(pod: &Pod) -> Result<Self> {
        let mut volumes = Self::default();
        for volume in items(&pod.spec["volumes"]).iter().filter(|volume| !is_token(volume)) {
            let name = text(&volume["name"]);
            let folder = volumes.add(pod, volume).await;
            let folder = folder.with_context(|| format!("cannot set up the volume {name}"))?;
            fs::create_dir_all(&folder.0)?;
            volumes.folders.insert(name.to_owned(), folder);
        }
        Ok(volumes)
    }

    async fn add(&mut self, pod: &Pod, volume: &Value) -> Result<(PathBuf, bool)> {
        let dir = pod.dir.join("volumes").join(text(&volume["name"]));
        let (plural, source, name) = if let Some(source) = volume.get("configMap") {
            ("configmaps", source, text(&source["name"]))
        } else if let Some(source) = volume.get("secret") {
            ("secrets", source, text(&source["secretName"]))
        } else if let Some(source) = volume.get("persistentVolumeClaim") {
            let name = text(&source["claimName"]);
            let claim = pod.neighbour("persistentvolumeclaims", name).get().await?;
            ensure!(claim["status"]["phase"] == "Bound", "the claim {name:?} is not bound");
            let dir = pod.node.volume(text(&claim["spec"]["volumeName"]));
            return Ok((dir, source["readOnly"] == true));
        } else {
            return Ok((dir, false));
        };
        let object = pod.neighbour(plural, name);
        let mut projection = Projection {
            plural,
            name: name.to_owned(),
            source: source.clone(),
            dir: dir.clone(),
            written: BTreeMap::new(),
        };
        projection.write(&object.get().await?)?;
        self.updates.spawn(async move {
            // As with a kubelet, the files stay as they are while the object does not fit.
            object.follow(|object| drop(projection.write(object))).await;
        });
        Ok((dir, true))
    }

    /// A container's mounts, the outer ones first.
    pub fn mounts(&self, container: &Value) -> Result<Vec<Mount>> {
        let mut mounts = Vec::new();
        for mount in items(&container["volumeMounts"]) {
            let Some((dir, read_only)) = self.folders.get(text(&mount["name"])) else { continue };
            let source = dir.join(text(&mount["subPath"]));
            if !source.exists() {
                fs::create_dir_all(&source)?;
            }
            let target = PathBuf::from("/").join(text(&mount["mountPath"]));
            mounts.push(Mount { source, target, read_only: *read_only || mount["readOnly"] == true });
        }
        mounts.sort_by(|a, b| a.target.cmp(&b.target));
        Ok(mounts)
    }
}

/// The files of a ConfigMap or Secret.
struct Projection {
    plural: &'static str,
    name: String,
    source: Value,
    dir: PathBuf,
    written: BTreeMap<PathBuf, Vec<u8>>,
}

impl Projection {
    /// Each file changes in one step, by a rename.
    fn write(&mut self, object: &Value) -> Result<()> {
        let (plural, name, optional) = (self.plural, &self.name, self.source["optional"] == true);
        ensure!(optional || !object.is_null(), "{plural} {name:?} not found");
        let data = data(plural, object)?;
        let every_key = || data.keys().map(|key| json!({ "key": key, "path": key })).collect();
        let mut files = BTreeMap::new();
        for item in self.source["items"].as_array().cloned().unwrap_or_else(every_key) {
            let Some(bytes) = data.get(text(&item["key"])) else {
                ensure!(optional, "{plural} {name:?} has no key {}", item["key"]);
                continue;
            };
            let mode = item["mode"].as_u64().or(self.source["defaultMode"].as_u64());
            files.insert(self.dir.join(text(&item["path"])), (bytes, mode.unwrap_or(0o644) as u32));
        }
        for (path, _) in self.written.extract_if(.., |path, _| !files.contains_key(path)) {
            fs::remove_file(path)?;
        }
        for (path, (bytes, mode)) in files {
            if self.written.get(&path) != Some(bytes) {
                let next = self.dir.with_extension("next");
                fs::create_dir_all(path.parent().unwrap_or(&self.dir))?;
                fs::write(&next, bytes)?;
                fs::set_permissions(&next, Permissions::from_mode(mode))?;
                fs::rename(next, &path)?;
                self.written.insert(path, bytes.clone());
            }
        }
        Ok(())
    }
}

/// The values of one of the `configmaps` or `secrets`, by key.
pub fn data(plural: &str, object: &Value) -> Result<BTreeMap<String, Vec<u8>>> {
    let mut data = BTreeMap::new();
    for (field, encoded) in [("data", plural == "secrets"), ("binaryData", true)] {
        for (key, value) in object[field].as_object().into_iter().flatten() {
            let value = text(value);
            let bytes = if encoded { BASE64_STANDARD.decode(value)? } else { value.into() };
            data.insert(key.clone(), bytes);
        }
    }
    Ok(data)
}
