//! `status.pods`, where each pod's init container notes what it has done.

use kubegraft_sdk::prelude::*;
use serde_json::Map;

use crate::json::{items, text};
use crate::live::Live;
use crate::{config, health};

/// `status.pods`, with every claim of a running pod listed in that pod's entry.
///
/// The init container applies `initMethod` to each volume that its entry does not list. After the
/// status was lost, as in a restore, a restart or an eviction would thus erase the pod's data.
pub fn protected(live: &Live) -> Map<String, Value> {
    let mut entries = live.entries.clone();
    for rack in &live.racks {
        for (ordinal, unlisted) in &rack.unlisted {
            let Some(pod) = rack.pod(*ordinal).filter(|pod| health::is_running(pod)) else {
                continue;
            };
            let address = pod.status.as_ref().and_then(|status| status.pod_ip.as_deref());
            let entry = entries.entry(pod.name()).or_insert(Value::Null);
            if !entry.is_object() {
                *entry = json!({
                    "image": health::server_image(pod).unwrap_or_default(),
                    "podIP": address.unwrap_or_default(),
                    "podPort": config::probe_port(&live.cluster.config),
                    "isSecurityEnabled": live.completed.unwrap_or(live.cluster).is_secure(),
                    "aerospikeConfigHash": "",
                    "networkPolicyHash": "",
                    "podSpecHash": "",
                });
            }
            // The init container goes by the first item for a volume, so an older one must go.
            let volume = |item: &str| item.split('@').next().map(str::to_owned);
            let listed = items(&entry["initializedVolumes"]).iter().map(text);
            let others = listed.filter(|old| unlisted.iter().all(|new| volume(new) != volume(old)));
            let all: Value = others.chain(unlisted.iter().map(String::as_str)).collect();
            entry["initializedVolumes"] = all;
        }
    }
    entries
}
