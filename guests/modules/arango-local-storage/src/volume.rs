//! The PersistentVolumes, in the original's form.

use std::path::Path;

use k8s::api::core::v1::{PersistentVolume, PersistentVolumeClaim};
use kubegraft_sdk::prelude::*;
use sha1::{Digest, Sha1};

use crate::api::Layout;
use crate::claim;
use crate::class::PROVISIONER;
use crate::folder::Folder;

pub const NODE: &str = "storage.arangodb.com/node-name";

pub fn name(storage: &str, folder: &Folder) -> String {
    let hash = Sha1::digest(&folder.node);
    format!("{storage}-{:02x}{:02x}{:02x}-{}", hash[0], hash[1], hash[2], folder.name)
}

/// The volume is reserved for the claim, so Kubernetes binds the two.
pub fn desired(class: &str, folder: &Folder, claim: &PersistentVolumeClaim, bytes: i64) -> Value {
    json!({
        "metadata": metadata(folder, Some(claim)),
        "spec": {
            "storageClassName": class,
            "capacity": { "storage": binary_quantity(bytes) },
            "accessModes": ["ReadWriteOnce"],
            "volumeMode": "Filesystem",
            "persistentVolumeReclaimPolicy": "Retain",
            "local": { "path": folder.path() },
            "nodeAffinity": affinity(&folder.node),
            "claimRef": {
                "apiVersion": "v1",
                "kind": "PersistentVolumeClaim",
                "namespace": claim.namespace(),
                "name": claim.name(),
                "uid": claim.uid(),
            },
        },
    })
}

/// Without a claim, the labels stay as they are.
pub fn metadata(folder: &Folder, claim: Option<&PersistentVolumeClaim>) -> Value {
    let annotations = json!({ "pv.kubernetes.io/provisioned-by": PROVISIONER, NODE: folder.node });
    let mut metadata = json!({ "annotations": annotations });
    if let Some([deployment, role]) = claim.map(claim::group) {
        metadata["labels"] = json!({ claim::DEPLOYMENT: deployment, claim::ROLE: role });
    }
    metadata
}

fn affinity(node: &str) -> Value {
    let on_node = json!({ "key": "kubernetes.io/hostname", "operator": "In", "values": [node] });
    json!({ "required": { "nodeSelectorTerms": [{ "matchExpressions": [on_node] }] } })
}

fn binary_quantity(bytes: i64) -> String {
    let power = (bytes.trailing_zeros() / 10).min(4);
    format!("{}{}", bytes >> (10 * power), ["", "Ki", "Mi", "Gi", "Ti"][power as usize])
}

/// The folder of a volume that this resource made, under this module or the original. It rests only
/// on the volume's name, path and node, which must agree with each other and cannot be edited.
pub fn folder(volume: &PersistentVolume, storage: &str, layout: &Layout) -> Option<Folder> {
    let spec = volume.spec.as_ref()?;
    let path = Path::new(&spec.local.as_ref()?.path);
    let term = spec.node_affinity.as_ref()?.required.as_ref()?.node_selector_terms.first()?;
    let folder = Folder {
        node: term.match_expressions.as_ref()?.first()?.values.as_ref()?.first()?.clone(),
        root: layout.local_path.iter().find(|root| path.parent() == Some(Path::new(root)))?.clone(),
        name: path.file_name()?.to_str()?.into(),
    };
    let is_ours = folder.is_well_formed()
        && volume.name() == name(storage, &folder)
        && json!(spec.node_affinity) == affinity(&folder.node);
    is_ours.then_some(folder)
}

pub fn is_in_phase(volume: &PersistentVolume, phase: &str) -> bool {
    volume.status.as_ref().and_then(|status| status.phase.as_deref()) == Some(phase)
}

pub fn is_reserved_for(volume: &PersistentVolume, claim: &PersistentVolumeClaim) -> bool {
    let reference = volume.spec.as_ref().and_then(|spec| spec.claim_ref.as_ref());
    reference.is_some_and(|reference| {
        reference.namespace.as_deref() == Some(claim.namespace())
            && reference.name.as_deref() == Some(claim.name())
            && reference.uid.as_deref().is_none_or(|uid| uid.is_empty() || uid == claim.uid())
    })
}

/// Whether the volume's data is in this folder, or below it. The node does not count: folders have
/// random names, so the same one on another node is a copy that someone cares about.
pub fn uses(volume: &PersistentVolume, folder: &Path) -> bool {
    let Some(spec) = &volume.spec else { return false };
    let local = spec.local.as_ref().map(|source| &source.path);
    let host = spec.host_path.as_ref().map(|source| &source.path);
    local.or(host).is_some_and(|path| Path::new(path).starts_with(folder))
}
