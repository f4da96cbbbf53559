//! What a claim asks for.

use k8s::api::core::v1::PersistentVolumeClaim;
use kubegraft_sdk::prelude::*;
use kubegraft_sdk::quantity::Quantity;

use crate::api::is_true;

pub const DEPLOYMENT: &str = "arango_deployment";
pub const ROLE: &str = "role";
const ENFORCE_ANTI_AFFINITY: &str = "database.arangodb.com/enforce-anti-affinity";
const DEFAULT_BYTES: i64 = 8 << 30;

/// The deployment and role of a claim or a volume. One group's volumes are spread over the nodes.
pub fn group(object: &impl Object) -> [&str; 2] {
    [DEPLOYMENT, ROLE].map(|key| object.label(key).unwrap_or_default())
}

pub fn enforces_anti_affinity(claim: &PersistentVolumeClaim) -> bool {
    claim.annotation(ENFORCE_ANTI_AFFINITY).is_some_and(is_true)
}

pub fn volume_name(claim: &PersistentVolumeClaim) -> Option<&str> {
    claim.spec.as_ref()?.volume_name.as_deref().filter(|name| !name.is_empty())
}

/// Whether the claim waits for any volume of this class. The class `""` is no class at all.
pub fn waits_for(claim: &PersistentVolumeClaim, class: &str, is_default: bool) -> bool {
    let named = claim.spec.as_ref().and_then(|spec| spec.storage_class_name.as_deref());
    let named = claim.annotation("volume.beta.kubernetes.io/storage-class").or(named);
    named.map_or(is_default, |named| named == class)
        && volume_name(claim).is_none()
        && !claim.is_deleting()
}

/// The size of the claim's volume, or why an empty folder would not do.
pub fn bytes(claim: &PersistentVolumeClaim) -> Result<i64, &'static str> {
    let spec = json!(claim.spec);
    let modes = spec["accessModes"].as_array().map(Vec::as_slice).unwrap_or_default();
    if modes.iter().any(|mode| mode != "ReadWriteOnce") {
        return Err("the only access mode is ReadWriteOnce");
    }
    if spec["volumeMode"] == "Block" {
        return Err("the only volume mode is Filesystem");
    }
    if ["selector", "dataSource", "dataSourceRef"].iter().any(|field| !spec[field].is_null()) {
        return Err("a claim with a selector or a data source gets no new volume");
    }
    let asked = Quantity::from_json(&spec["resources"]["requests"]["storage"]);
    let Some(asked) = asked.filter(|asked| *asked > Quantity::ZERO) else {
        return Ok(DEFAULT_BYTES);
    };
    let bytes = asked.nanos().unsigned_abs().div_ceil(1_000_000_000);
    bytes.try_into().map_err(|_| "it asks for more than a disk can hold")
}
