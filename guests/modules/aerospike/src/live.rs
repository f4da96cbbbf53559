//! What runs now, rack by rack, beside what should.

use std::collections::BTreeSet;

use k8s::api::apps::v1::StatefulSet;
use k8s::api::core::v1::{PersistentVolumeClaim, Pod};
use kubegraft_sdk::prelude::*;
use serde_json::Map;

use crate::cluster::{Cluster, rack_of};
use crate::diff::Ours;
use crate::json::{items, text};
use crate::layout::Layout;
use crate::record::{Record, SCALE, Scale, load};
use crate::revision::{REVISION, Revision};
use crate::spec::Method;
use crate::workload::{INIT, SERVER, Workload, container};
use crate::{AerospikeCluster, Settings, config, gate, health, image};

pub struct Live<'a> {
    pub cluster: &'a Cluster,
    pub completed: Option<&'a Cluster>,
    /// `status.pods`, which the pods' init containers write.
    pub entries: Map<String, Value>,
    /// Steady and growing racks, then shrinking ones, then removed ones.
    pub racks: Vec<LiveRack<'a>>,
    /// The DNS names of every existing and every planned pod.
    pub peers: BTreeSet<String>,
    pub all_have_probes: bool,
}

pub struct LiveRack<'a> {
    pub id: i32,
    pub name: String,
    /// The pods that it should have.
    pub size: u32,
    /// `None` for a rack that is being removed.
    pub workload: Option<Workload<'a>>,
    pub set: Option<Value>,
    pub record: Option<Record>,
    pub scale: Scale,
    pub replicas: u32,
    /// By ordinal.
    pub members: BTreeMap<u32, Member>,
    pub claims: Vec<PersistentVolumeClaim>,
    /// The layout of the live template.
    pub given: Option<Layout>,
    /// The layout of the spec. `None` for a rack that is being removed.
    pub wanted: Option<Layout>,
    /// By ordinal, the layout of each member that may have data.
    pub stored: BTreeMap<u32, Layout>,
    /// By ordinal, each bound claim that has an `initMethod` and that the pod's entry in
    /// `status.pods` does not list, as `volume@UID`. The init container erases those.
    pub unlisted: BTreeMap<u32, Vec<String>>,
}

pub struct Member {
    pub pod: Pod,
    pub stale: Option<Stale>,
}

/// Why a pod must be replaced.
#[derive(Clone, Copy, PartialEq)]
pub enum Stale {
    BlockedNode,
    Image,
    Other,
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
            let members = own.into_iter().map(|(ordinal, pod)| {
                let stale = workload.as_ref().and_then(|workload| {
                    staleness(
                        pod,
                        workload,
                        set.as_ref(),
                        entries.get(pod.name()),
                        previous.as_ref(),
                    )
                });
                (ordinal, Member { pod: pod.clone(), stale })
            });
            let mut rack = LiveRack {
                id,
                name,
                size: rack.map_or(0, |rack| rack.size),
                members: members.collect(),
                workload,
                record: Record::find(set.as_ref(), completed, id),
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
        Ok(Self { cluster, completed, entries, peers: peers.collect(), racks, all_have_probes })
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

fn is_bound(claim: &PersistentVolumeClaim) -> bool {
    claim.spec.as_ref().is_some_and(|spec| spec.volume_name.is_some())
}

impl LiveRack<'_> {
    /// Works out where each member's data is, and gates the template if it would lose any.
    fn find_layouts(
        &mut self,
        cluster: &Cluster,
        completed: Option<&Cluster>,
        entries: &Map<String, Value>,
    ) {
        let layout_in = |cluster: &Cluster| {
            Some(Record::of(cluster, cluster.rack(self.id)?).layout(cluster.version[0] < 6))
        };
        let template = self.set.as_ref().map_or(&Value::Null, |set| &set["spec"]["template"]);
        let image = container(&template["spec"], SERVER).map(|server| text(&server["image"]));
        let image = image.unwrap_or(&completed.unwrap_or(cluster).spec.image);
        let old_format = image::has_old_format(image).unwrap_or(cluster.version[0] < 6);
        let given = match &self.record {
            Some(record) => record.layout(old_format),
            None => Layout { old_format, ..layout_in(cluster).unwrap_or_default() },
        };
        let history = self.record.as_ref().and_then(|record| record.history.as_ref());
        let revision = template["metadata"]["annotations"][REVISION].as_str();

        let members = (0..self.replicas).filter(|ordinal| !self.never_had_data(*ordinal));
        let stored = members.map(|ordinal| {
            let started = self.pod(ordinal).filter(|pod| !gate::holds(pod));
            let runs_template = revision.is_some()
                && started.is_some_and(|pod| pod.annotation(REVISION) == revision);
            let earlier = match history {
                _ if runs_template => None,
                Some(history) => {
                    let mut earlier = history.earlier.iter();
                    let own = earlier.find(|(_, ordinals)| ordinals.contains(&ordinal));
                    own.map(|(layout, _)| layout.clone())
                }
                None => completed.and_then(layout_in),
            };
            let mut layout = earlier.unwrap_or_else(|| given.clone());
            // Until its init container has run, a pod's data is in the format that its entry notes.
            let running = started.filter(|pod| health::is_running(pod));
            let noted = entries.get(&self.pod_name(ordinal)).map(|entry| text(&entry["image"]));
            let images = [
                running.and_then(health::server_image),
                noted,
                started.and_then(health::server_image),
            ];
            let known = images.into_iter().flatten().find_map(image::has_old_format);
            layout.old_format = known.unwrap_or(layout.old_format);
            (ordinal, layout)
        });
        let stored = stored.collect();
        let wanted = self.workload.as_ref().and(layout_in(cluster));
        self.wanted = wanted.map(|wanted| wanted.after(&given));
        self.given = self.set.is_some().then_some(given);
        self.stored = stored;
        if self.at_risk().next().is_some()
            && let Some(workload) = &mut self.workload
        {
            gate::add(&mut workload.template);
        }
    }

    fn find_unlisted_claims(&mut self, entries: &Map<String, Value>, pass: &Pass) -> Result<()> {
        let Some(workload) = &self.workload else { return Ok(()) };
        let storage = &workload.rack.storage;
        let volumes = storage.persistent().map(|(volume, _)| volume);
        for volume in volumes.filter(|volume| storage.policy(volume).init != Method::None) {
            for ordinal in 0..self.size.max(self.replicas) {
                let pod = self.pod_name(ordinal);
                let claim = pass.get::<PersistentVolumeClaim>(&format!("{}-{pod}", volume.name))?;
                let Some(claim) = claim.filter(is_bound) else { continue };
                let item = format!("{}@{}", volume.name, claim.uid());
                let listed = entries.get(&pod).map(|entry| items(&entry["initializedVolumes"]));
                if !listed.unwrap_or_default().contains(&json!(item)) {
                    self.unlisted.entry(ordinal).or_default().push(item);
                }
            }
        }
        Ok(())
    }

    /// What a member loses from its volumes by starting on the wanted spec.
    pub fn loss_at_start(&self, ordinal: u32) -> Option<String> {
        self.stored.get(&ordinal)?.loss(self.wanted.as_ref()?)
    }

    /// The members that lose data by starting on the wanted spec, highest ordinal first.
    pub fn at_risk(&self) -> impl Iterator<Item = u32> {
        self.stored.keys().rev().copied().filter(|ordinal| self.loss_at_start(*ordinal).is_some())
    }

    /// Whether some member would lose data by starting on the live template.
    pub fn template_loses_data(&self) -> bool {
        let loses = |given: &Layout| self.stored.values().any(|own| own.loss(given).is_some());
        self.given.as_ref().is_some_and(loses)
    }

    /// Whether this member was restarted for the wanted revision with the user's approval.
    pub fn was_approved(&self, ordinal: u32) -> bool {
        let history = self.record.as_ref().and_then(|record| record.history.as_ref());
        let approved = history.and_then(|history| history.approved.get(&ordinal));
        approved.zip(self.workload.as_ref()).is_some_and(|(id, wanted)| *id == wanted.revision.id)
    }

    /// A pod that never got a node or a volume, as after growth beyond the cluster's room.
    pub fn never_had_data(&self, ordinal: u32) -> bool {
        let mut claims = self.claims_of(ordinal);
        match self.pod(ordinal) {
            Some(pod) => health::is_unplaced(pod) && !claims.any(is_bound),
            None => claims.next().is_none(),
        }
    }

    pub fn pod_name(&self, ordinal: u32) -> String {
        format!("{}-{ordinal}", self.name)
    }

    pub fn pod(&self, ordinal: u32) -> Option<&Pod> {
        self.members.get(&ordinal).map(|member| &member.pod)
    }

    pub fn claims_of(&self, ordinal: u32) -> impl Iterator<Item = &PersistentVolumeClaim> {
        let suffix = format!("-{}", self.pod_name(ordinal));
        self.claims.iter().filter(move |claim| claim.name().ends_with(&suffix))
    }

    /// The pod that the StatefulSet controller makes for this ordinal from the live template.
    pub fn successor(&self, ordinal: u32) -> Value {
        let set = self.set.as_ref().map_or(&Value::Null, |set| &set["spec"]);
        let (name, mut pod) = (self.pod_name(ordinal), set["template"].clone());
        let claims = items(&set["volumeClaimTemplates"]).iter().map(|claim| {
            let volume = text(&claim["metadata"]["name"]);
            let source = json!({ "claimName": format!("{volume}-{name}") });
            json!({ "name": volume, "persistentVolumeClaim": source })
        });
        let volumes = claims.chain(items(&pod["spec"]["volumes"]).iter().cloned()).collect();
        pod["spec"]["volumes"] = volumes;
        pod["spec"]["hostname"] = json!(name);
        pod["spec"]["subdomain"] = set["serviceName"].clone();
        pod["metadata"]["name"] = json!(name);
        pod["metadata"]["labels"]["statefulset.kubernetes.io/pod-name"] = json!(name);
        pod["metadata"]["labels"]["apps.kubernetes.io/pod-index"] = json!(ordinal.to_string());
        pod
    }

    /// The pods to replace, highest ordinal first.
    pub fn stale(&self) -> impl Iterator<Item = (u32, &Member)> {
        let members = self.members.range(..self.replicas).rev().map(|(n, member)| (*n, member));
        members.filter(|(_, member)| member.stale.is_some() && !member.pod.is_deleting())
    }

    /// Whether someone else scaled away pods that should be there.
    pub fn lacks_members(&self) -> bool {
        self.replicas < self.scale.members.min(self.size)
    }

    pub fn is_deleting(&self) -> bool {
        self.set.as_ref().is_some_and(|set| !set["metadata"]["deletionTimestamp"].is_null())
    }

    /// Whether a pod that is made now will be the wanted one.
    pub fn is_synced(&self) -> bool {
        let Some(set) = self.set.as_ref().filter(|_| !self.is_deleting()) else { return false };
        let observed = set["status"]["observedGeneration"].as_i64();
        let seen = observed
            .is_none_or(|observed| Some(observed) >= set["metadata"]["generation"].as_i64());
        let Some(workload) = &self.workload else { return seen };
        seen && set["spec"]["template"]["metadata"]["annotations"][REVISION] == workload.revision.id
            && self.record.as_ref().is_some_and(|record| {
                record.template == digest(&workload.template)
                    && Ours::new(set, &workload.template, record).is_tidy()
            })
    }
}

fn staleness(
    pod: &Pod,
    workload: &Workload,
    set: Option<&Value>,
    entry: Option<&Value>,
    completed: Option<&Revision>,
) -> Option<Stale> {
    let (cluster, wanted) = (workload.cluster, &workload.revision);
    let outdated = match pod.annotation(REVISION) {
        Some(revision) => revision != wanted.id,
        // The original operator started this pod. Its init container noted two hashes that can be
        // recomputed; for the rest, the pod runs what the status says was rolled out.
        None => {
            let noted =
                |key: &str| entry.map(|entry| text(&entry[key])).filter(|hash| !hash.is_empty());
            let was = completed.unwrap_or(wanted);
            noted("aerospikeConfigHash").unwrap_or(&was.conf_hash) != wanted.conf_hash
                || noted("networkPolicyHash").unwrap_or(&was.network_hash) != wanted.network_hash
                || was.pod_hash != wanted.pod_hash
                || was.storage_hash != wanted.storage_hash
        }
    };

    // A pod from the latest template would come back the same, whatever a webhook made of it.
    let latest = set.and_then(|set| set["status"]["updateRevision"].as_str());
    let from_latest =
        pod.label("controller-revision-hash").zip(latest).map(|(own, latest)| own == latest);
    if !outdated && from_latest == Some(true) {
        return None;
    }
    let spec = json!(pod.spec);
    let other_image = |name: &str| {
        let image =
            |spec| container(spec, name).map(|found| image::canonical(text(&found["image"])));
        image(&spec).zip(image(&workload.template["spec"])).is_some_and(|(is, should)| is != should)
    };
    let containers = pod
        .spec
        .iter()
        .flat_map(|spec| spec.containers.iter().chain(spec.init_containers.iter().flatten()));
    let probe =
        container(&spec, SERVER).map(|server| &server["readinessProbe"]["tcpSocket"]["port"]);
    let other_probe = probe
        .is_some_and(|port| !port.is_null() && *port != json!(config::probe_port(&cluster.config)));
    let blocked = &cluster.spec.k8s_node_block_list;

    if blocked.iter().any(|node| Some(node.as_str()) == health::node(pod)) {
        Some(Stale::BlockedNode)
    } else if containers
        .filter(|container| container.name != INIT)
        .any(|container| other_image(&container.name))
    {
        Some(Stale::Image)
    } else {
        // A change that restarts no healthy pod, such as another init image, may mend a failed one.
        let mendable = from_latest == Some(false) && health::failure(pod).is_some();
        (outdated || other_probe || mendable).then_some(Stale::Other)
    }
}
