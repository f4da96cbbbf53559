//! What runs now, rack by rack, beside what should.

use std::collections::BTreeSet;

use k8s::api::apps::v1::StatefulSet;
use k8s::api::core::v1::{PersistentVolumeClaim, Pod};
use kubegraft_sdk::prelude::*;
use serde_json::Map;

use crate::by_hand;
use crate::cluster::{Cluster, rack_of};
use crate::parent::AerospikeCluster;
use crate::record::{Record, SCALE, Scale, load};
use crate::revision::Revision;
use crate::settings::Settings;
use crate::workload::{RESTARTED_AT, SERVER, Workload};

mod data;
mod rack;
mod staleness;

pub use data::{deleted_claims, is_bound};
pub use rack::{LiveRack, Member};
pub use staleness::Stale;
use staleness::staleness;

pub struct Live<'a> {
    pub cluster: &'a Cluster,
    pub completed: Option<&'a Cluster>,
    /// `status.pods`, which the pods' init containers write.
    pub entries: Map<String, Value>,
    /// Steady and growing racks, then shrinking ones, then removed ones.
    pub racks: Vec<LiveRack<'a>>,
    /// The cluster's claims, also those of racks that have gone.
    pub claims: Vec<PersistentVolumeClaim>,
    /// The DNS names of every existing and every planned pod.
    pub peers: BTreeSet<String>,
    pub all_have_probes: bool,
}

impl<'a> Live<'a> {
    pub fn read(
        parent: &AerospikeCluster,
        cluster: &'a Cluster,
        completed: Option<&'a Cluster>,
        settings: &Settings,
        pass: &Pass,
    ) -> Result<Self> {
        let selector = Selector::from(&cluster.labels());
        let pods: Vec<Pod> = pass.list(&selector)?;
        let claims: Vec<PersistentVolumeClaim> = pass.list(&selector)?;
        let sets = sets(parent, pass)?;
        let entries = parent.status.as_ref().and_then(|status| status["pods"].as_object());
        let entries = entries.cloned().unwrap_or_default();

        let wanted = cluster.racks.iter().filter(|rack| rack.size > 0).map(|rack| rack.id);
        let mut ids: Vec<i32> = wanted.collect();
        ids.extend(sets.keys().filter(|id| cluster.rack(**id).is_none_or(|rack| rack.size == 0)));

        let mut racks = vec![];
        for id in ids {
            let name = format!("{}-{id}", cluster.name);
            let rack = cluster.rack(id).filter(|rack| rack.size > 0);
            let set = sets.get(&id).cloned();
            let own: BTreeMap<u32, &Pod> =
                pods.iter().filter_map(|pod| Some((ordinal(pod.name(), &name)?, pod))).collect();
            // A StatefulSet that is made again must not drop the pods that the last one left.
            let orphans = own.iter().filter(|(_, pod)| !pod.is_deleting()).map(|(n, _)| n + 1);
            let replicas = match &set {
                Some(set) => u32::try_from(set["spec"]["replicas"].as_u64().unwrap_or(1))?,
                None => orphans.max().unwrap_or(0),
            };
            let scale = set.as_ref().and_then(|set| load(set, SCALE));
            let workload = rack.map(|rack| Workload::new(cluster, rack, settings)).transpose()?;
            let previous =
                completed.and_then(|completed| Revision::of(completed, completed.rack(id)?).ok());
            let record = Record::find(set.as_ref(), completed, id);
            let request = by_hand::restart_request(set.as_ref());
            let ignored = record.as_ref().and_then(|record| record.ignored_restart.as_deref());
            let is_requested = !request.is_empty() && ignored.is_some_and(|old| old != request);
            let members = own.into_iter().map(|(ordinal, pod)| {
                let stale = workload.as_ref().and_then(|workload| {
                    staleness(
                        pod,
                        workload,
                        set.as_ref(),
                        entries.get(pod.name()),
                        previous.as_ref(),
                    )
                    .or_else(|| {
                        let is_due = (is_requested
                            && pod.annotation(RESTARTED_AT) != Some(request))
                            || !deleted_claims(pod, &claims).is_empty();
                        is_due.then_some(Stale::Other)
                    })
                });
                (ordinal, Member { pod: pod.clone(), stale })
            });
            let mut rack = LiveRack {
                id,
                name,
                size: rack.map_or(0, |rack| rack.size),
                members: members.collect(),
                workload,
                record,
                scale: scale.unwrap_or(Scale { members: replicas, leaving: None }),
                set,
                replicas,
                claims: claims
                    .iter()
                    .filter(|claim| rack_of(*claim) == Some(id))
                    .cloned()
                    .collect(),
                given: None,
                wanted: None,
                stored: BTreeMap::new(),
                unlisted: BTreeMap::new(),
            };
            rack.find_layouts(cluster, completed, &entries);
            rack.find_unlisted_claims(&entries, pass)?;
            racks.push(rack);
        }
        racks.sort_by_key(|rack| (rack.size == 0, rack.replicas > rack.size));

        let planned =
            racks.iter().flat_map(|rack| (0..rack.size).map(|ordinal| rack.pod_name(ordinal)));
        let names = planned.chain(pods.iter().map(|pod| pod.name().to_owned()));
        let peers = names.map(|pod| format!("{pod}.{}.{}", cluster.name, cluster.namespace));
        let servers = pods.iter().flat_map(|pod| &pod.spec).flat_map(|spec| &spec.containers);
        let all_have_probes = servers
            .filter(|container| container.name == SERVER)
            .all(|container| container.readiness_probe.is_some());
        let peers = peers.collect();
        Ok(Self { cluster, completed, entries, racks, claims, peers, all_have_probes })
    }

    /// How many pods a rack has had, so that making them again publishes nothing new.
    pub fn established(&self, rack: &LiveRack) -> u32 {
        let completed = self.completed.and_then(|cluster| cluster.rack(rack.id));
        rack.replicas.max(rack.scale.members).max(completed.map_or(0, |rack| rack.size))
    }
}

/// The cluster's StatefulSets by rack.
pub fn sets(parent: &AerospikeCluster, pass: &Pass) -> Result<BTreeMap<i32, Value>> {
    let all = pass.children::<StatefulSet>()?.into_iter();
    let racks = all.filter_map(|set| {
        let id = set.name().strip_prefix(parent.name())?.strip_prefix('-')?.parse().ok()?;
        Some((id, json!(set)))
    });
    Ok(racks.collect())
}

/// The number at the end of a name that is `prefix-NUMBER`.
pub fn ordinal(name: &str, prefix: &str) -> Option<u32> {
    name.strip_prefix(prefix)?.strip_prefix('-')?.parse::<u16>().ok().map(Into::into)
}
