//! Hashes of what a pod starts with. A pod restarts when one of them changes, so their inputs must
//! stay the same from one version of this module to the next.

use kubegraft_sdk::prelude::*;
use kubegraft_sdk::quantity::Quantity;
use ripemd::{Digest, Ripemd160};

use crate::cluster::{Cluster, Rack};
use crate::image;
use crate::json::text;
use crate::render::render;

/// The annotation that tells which revision a pod was made from.
pub const REVISION: &str = "kubegraft.dev/aerospike-revision";

pub struct Revision {
    /// The text of `aerospike.conf`, with placeholders.
    pub conf: String,
    pub conf_hash: String,
    pub network_hash: String,
    pub pod_hash: String,
    pub storage_hash: String,
    /// Covers the four hashes and the server's image.
    pub id: String,
}

impl Revision {
    pub fn of(cluster: &Cluster, rack: &Rack) -> Result<Self> {
        let conf = render(&cluster.served_config(rack))?;
        // In the original's field order, so that the pods it started still match.
        let fields =
            cluster.policy_fields().into_iter().map(|(key, value)| format!("\"{key}\":{value}"));
        let policy = format!("{{{}}}", fields.collect::<Vec<_>>().join(","));

        let mut pod = cluster.spec.pod_spec.clone();
        pod.affinity.clone_from(&rack.scheduling.affinity);
        pod.tolerations.clone_from(&rack.scheduling.tolerations);
        pod.node_selector.clone_from(&rack.scheduling.node_selector);
        pod.aerospike_init_container.image_registry = None;

        let volumes = rack.storage.volumes.iter().map(|volume| {
            let shape = json!({
                "source": volume.source, "aerospike": volume.aerospike,
                "sidecars": volume.sidecars, "initContainers": volume.init_containers,
            });
            (&volume.name, shape)
        });
        let volumes: BTreeMap<_, _> = volumes.collect();

        let (conf_hash, network_hash) = (hash(&conf), hash(&policy));
        let pod_hash = hash(&canonical(&json!(pod)).to_string());
        let storage_hash = hash(&canonical(&json!(volumes)).to_string());
        let image = image::canonical(&cluster.spec.image);
        let id = digest(&[&conf_hash, &network_hash, &pod_hash, &storage_hash, &image]);
        Ok(Self { conf, conf_hash, network_hash, pod_hash, storage_hash, id })
    }
}

pub fn hash(text: &str) -> String {
    Ripemd160::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// One spelling of a part of a spec: the original's webhook and CRD respell what users write.
pub fn canonical(value: &Value) -> Value {
    field("", value)
}

fn field(key: &str, value: &Value) -> Value {
    let amount = |amount: &Value| {
        Quantity::from_json(amount)
            .map_or_else(|| amount.clone(), |quantity| json!(quantity.nanos().to_string()))
    };
    match (key, value) {
        ("labels" | "annotations" | "nodeSelector" | "matchLabels", Value::Object(map)) => {
            if map.is_empty() { Value::Null } else { value.clone() }
        }
        ("limits" | "requests", Value::Object(map)) if !map.is_empty() => {
            Value::Object(map.iter().map(|(name, value)| (name.clone(), amount(value))).collect())
        }
        (_, Value::Object(map)) => {
            let fields = map.iter().map(|(key, value)| (key.clone(), field(key, value)));
            let fields: BTreeMap<_, _> = fields.filter(|(_, value)| !value.is_null()).collect();
            let means_something = matches!(key, "emptyDir" | "labelSelector" | "namespaceSelector");
            if fields.is_empty() && !means_something { Value::Null } else { json!(fields) }
        }
        (_, Value::Array(list)) if list.is_empty() => Value::Null,
        (_, Value::Array(list)) => list.iter().map(canonical).collect(),
        ("size" | "sizeLimit", _) => amount(value),
        ("image", Value::String(image)) => json!(image::canonical(image)),
        ("protocol", _) if text(value) == "TCP" => Value::Null,
        ("readOnly", Value::Bool(false)) => Value::Null,
        (_, Value::String(text)) if text.is_empty() && !key.is_empty() => Value::Null,
        _ => value.clone(),
    }
}
