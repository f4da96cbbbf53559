//! Makes the labels and annotations of claims follow the spec.
//!
//! A StatefulSet's claim templates cannot change. So a rack keeps the metadata that it began with,
//! which also keeps its pods from restarting, and each claim is patched with the difference.

use k8s::api::core::v1::PersistentVolumeClaim;
use kubegraft_sdk::prelude::*;
use serde_json::Map;

use crate::cluster::Cluster;
use crate::live::Live;
use crate::record::Record;
use crate::storage::Metadata;
use crate::workload::VOLUME_ANNOTATION;

/// On a claim, the keys that it got from the spec, if those are not its template's.
const KEYS: &str = "kubegraft.dev/aerospike-metadata";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Keys {
    labels: Vec<String>,
    annotations: Vec<String>,
}

impl Keys {
    fn of(metadata: &Metadata) -> Self {
        let keys = |map: &BTreeMap<String, String>| map.keys().cloned().collect();
        Self { labels: keys(&metadata.labels), annotations: keys(&metadata.annotations) }
    }
}

/// Moves the wanted metadata aside, and gives each rack's volumes that of its StatefulSet.
pub fn freeze(
    cluster: &mut Cluster,
    mut completed: Option<&mut Cluster>,
    sets: &BTreeMap<i32, Value>,
) {
    for (id, set) in sets {
        let Some(record) = Record::find(Some(set), completed.as_deref(), *id) else { continue };
        let clusters = [Some(&mut *cluster), completed.as_deref_mut()].into_iter().flatten();
        for rack in clusters.flat_map(|cluster| &mut cluster.racks).filter(|rack| rack.id == *id) {
            for volume in &mut rack.storage.volumes {
                let first = record.storage.persistent().find(|(old, _)| old.name == volume.name);
                if let Some((source, (_, first))) =
                    volume.source.persistent_volume.as_mut().zip(first)
                {
                    let wanted = std::mem::replace(&mut source.metadata, first.metadata.clone());
                    rack.claim_metadata.insert(volume.name.clone(), wanted);
                }
            }
        }
    }
}

pub fn follow(live: &Live, plan: &mut Plan) {
    for rack in &live.racks {
        let Some(workload) = &rack.workload else { continue };
        let selector = live.cluster.rack_labels(rack.id);
        for (volume, source) in workload.rack.storage.persistent() {
            let Some(wanted) = workload.rack.claim_metadata.get(&volume.name) else { continue };
            for ordinal in 0..rack.size {
                let name = format!("{}-{}", volume.name, rack.pod_name(ordinal));
                let claim = rack.claims.iter().find(|claim| claim.name() == name);
                if let Some(claim) = claim.filter(|claim| !claim.is_deleting())
                    && let Some(patch) = patch(claim, &source.metadata, wanted, &selector)
                {
                    plan.patch(claim.target(), patch).independent();
                }
            }
        }
    }
}

fn patch(
    claim: &PersistentVolumeClaim,
    template: &Metadata,
    wanted: &Metadata,
    selector: &BTreeMap<String, String>,
) -> Option<Value> {
    let (first, now) = (Keys::of(template), Keys::of(wanted));
    let had = claim.annotation(KEYS).and_then(|json| serde_json::from_str(json).ok());
    let had: Keys = had.unwrap_or_else(|| first.clone());
    let mut labels = changes(&had.labels, &wanted.labels, |key| claim.label(key));
    labels.retain(|key, _| !selector.contains_key(key));
    let mut annotations =
        changes(&had.annotations, &wanted.annotations, |key| claim.annotation(key));
    annotations.retain(|key, _| key != VOLUME_ANNOTATION && !key.starts_with("kubegraft.dev/"));
    if had != now {
        annotations.insert(KEYS.into(), json!((now != first).then(|| json!(now).to_string())));
    }
    let differs = !labels.is_empty() || !annotations.is_empty();
    differs.then(|| json!({ "metadata": { "labels": labels, "annotations": annotations } }))
}

fn changes<'a>(
    had: &[String],
    wanted: &BTreeMap<String, String>,
    live: impl Fn(&str) -> Option<&'a str>,
) -> Map<String, Value> {
    let keys = had.iter().chain(wanted.keys());
    let differing = keys.filter(|key| live(key) != wanted.get(*key).map(String::as_str));
    differing.map(|key| (key.clone(), json!(wanted.get(key)))).collect()
}
