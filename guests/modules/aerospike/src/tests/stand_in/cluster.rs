//! The servers, their disks, and where each record is.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

use super::admin::Accounts;
use super::conf::Conf;

type Records = BTreeSet<u32>;

pub struct Node {
    pub uid: String,
    pub id: String,
    pub conf: Conf,
    /// The UID of its claim.
    disk: String,
    /// By namespace.
    pub records: BTreeMap<String, Records>,
    pub pending_quiesce: bool,
    pub quiesced: bool,
    pub fill_delay: u64,
    pub alumni: BTreeSet<String>,
    /// Clients can reach it. One that they cannot is still in the cluster.
    pub answers: bool,
    /// It is a cluster of its own until it gets a tip.
    pub apart: bool,
    /// It has hit its limit, and refuses writes.
    pub full: bool,
}

#[derive(Default)]
pub struct Roster {
    pub active: Vec<String>,
    pub pending: Vec<String>,
}

#[derive(Default)]
pub struct Database {
    /// By pod name.
    pub nodes: BTreeMap<String, Node>,
    /// What stopped servers left, by claim UID and file.
    disks: BTreeMap<(String, String), Records>,
    /// Changes with each recluster.
    pub key: u64,
    pub rosters: BTreeMap<String, Roster>,
    pub accounts: Accounts,
    /// Every record that was written, by namespace.
    written: BTreeMap<String, Records>,
    /// How many records migrate each time that statistics are read. Time plays no part, so a test
    /// does not depend on the machine's speed.
    pub pace: usize,
    /// New servers do not find the others by themselves.
    pub lacks_seeds: bool,
    /// A part of an answer, and what to say in its place.
    pub garbled: Option<(&'static str, &'static str)>,
    /// Each command that changed something, as `POD COMMAND`.
    pub orders: Vec<String>,
    /// The pods that stopped with a running peer and no quiesce.
    pub unquiesced_stops: Vec<String>,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Database {
    pub fn new() -> Self {
        Self { pace: 5, ..Self::default() }
    }

    /// Starts a server for each pod that runs, and stops the others. `objects` are the pods, claims
    /// and ConfigMaps. A server in a pod that is not ready has crashed.
    pub fn observe<'a>(&mut self, objects: impl IntoIterator<Item = &'a Value>) {
        let objects: Vec<_> = objects.into_iter().collect();
        let of = |kind: &'static str| objects.iter().filter(move |object| object["kind"] == kind);
        let runs = |pod: &Value| {
            pod["status"]["containerStatuses"][0]["ready"] == true
                && pod["metadata"]["deletionTimestamp"].is_null()
        };
        let pods: Vec<_> = of("Pod").filter(|pod| runs(pod)).collect();
        let is_gone = |_: &String, node: &mut Node| {
            pods.iter().all(|pod| pod["metadata"]["uid"] != *node.uid)
        };
        let stopped: Vec<_> = self.nodes.extract_if(.., is_gone).collect();
        let mut changed = !stopped.is_empty();
        for (pod, mut node) in stopped {
            if !node.quiesced && !self.nodes.is_empty() {
                self.unquiesced_stops.push(pod);
            }
            for (name, namespace) in &node.conf.namespaces {
                if let Some(store) = &namespace.store {
                    let records = node.records.remove(name).unwrap_or_default();
                    self.disks.insert((node.disk.clone(), store.clone()), records);
                }
            }
        }
        for pod in pods {
            let name = text(&pod["metadata"]["name"]);
            let (set, ordinal) = name.rsplit_once('-').unwrap();
            let config_map = of("ConfigMap").find(|each| each["metadata"]["name"] == set);
            let Some(config_map) = config_map.filter(|_| !self.nodes.contains_key(name)) else {
                continue;
            };
            let conf = Conf::parse(text(&config_map["data"]["aerospike.template.conf"]));
            let mut claims = of("PersistentVolumeClaim").map(|claim| &claim["metadata"]);
            let claim = claims.find(|claim| text(&claim["name"]).ends_with(&format!("-{name}")));
            let uid = text(&pod["metadata"]["uid"]);
            let disk = claim.map_or(uid, |claim| text(&claim["uid"]));
            let id = format!("{}A{ordinal}", set.rsplit('-').next().unwrap());
            self.start(name, uid, id.trim_start_matches('0'), disk, conf);
            changed = true;
        }
        if changed {
            self.recluster();
        }
    }

    fn start(&mut self, pod: &str, uid: &str, id: &str, disk: &str, conf: Conf) {
        let records = conf.namespaces.iter().map(|(name, namespace)| {
            let place = namespace.store.clone().map(|store| (disk.to_owned(), store));
            (name.clone(), place.and_then(|place| self.disks.remove(&place)).unwrap_or_default())
        });
        let node = Node {
            uid: uid.into(),
            id: id.into(),
            disk: disk.into(),
            records: records.collect(),
            pending_quiesce: false,
            quiesced: false,
            fill_delay: conf.fill_delay,
            alumni: BTreeSet::new(),
            answers: true,
            apart: self.lacks_seeds,
            full: false,
            conf,
        };
        self.nodes.insert(pod.into(), node);
    }

    pub fn members(&self) -> impl Iterator<Item = &Node> {
        self.nodes.values().filter(|node| !node.apart)
    }

    /// Quiesces and rosters take effect only here.
    pub fn recluster(&mut self) {
        self.key += 1;
        let ids: Vec<_> = self.members().map(|node| node.id.clone()).collect();
        let all_quiesce = self.members().all(|node| node.pending_quiesce);
        for node in self.nodes.values_mut().filter(|node| !node.apart) {
            node.quiesced = node.pending_quiesce && !all_quiesce;
            node.alumni.extend(ids.iter().filter(|id| **id != node.id).cloned());
        }
        self.rosters.values_mut().for_each(|roster| roster.active.clone_from(&roster.pending));
    }

    /// The ids of the servers that should hold a record.
    fn owners(&self, namespace: &str, record: u32) -> Vec<String> {
        let serves = |node: &&Node| {
            let listed = |roster: &Roster| roster.active.contains(&node.id);
            let own = node.conf.namespaces.get(namespace);
            own.is_some_and(|own| !own.strong || self.rosters.get(namespace).is_some_and(listed))
        };
        let mut nodes: Vec<_> = self.members().filter(serves).collect();
        if nodes.iter().any(|node| !node.quiesced) {
            nodes.retain(|node| !node.quiesced);
        }
        nodes.sort_by_cached_key(|node| {
            let mut hasher = DefaultHasher::new();
            (&node.id, record).hash(&mut hasher);
            hasher.finish()
        });
        nodes.truncate(nodes.first().map_or(0, |node| node.conf.namespaces[namespace].factor));
        nodes.iter().map(|node| node.id.clone()).collect()
    }

    /// Gives a record to its owners. The others drop it, unless they are quiesced.
    fn place(&mut self, namespace: &str, record: u32) {
        let owners = self.owners(namespace, record);
        for node in self.nodes.values_mut().filter(|node| !node.apart) {
            match node.records.get_mut(namespace) {
                Some(records) if owners.contains(&node.id) => _ = records.insert(record),
                Some(records) if !node.quiesced => _ = records.remove(&record),
                _ => {}
            }
        }
    }

    /// Writes so many new records, if the namespace can take any.
    pub fn write(&mut self, namespace: &str, count: u32) {
        for _ in 0..count {
            let record = self.written.get(namespace).map_or(0, Records::len) as u32;
            if !self.owners(namespace, record).is_empty() {
                self.written.entry(namespace.into()).or_default().insert(record);
                self.place(namespace, record);
            }
        }
    }

    fn holds(node: &Node, namespace: &str, record: u32) -> bool {
        node.records.get(namespace).is_some_and(|records| records.contains(&record))
    }

    /// The records that some server has and an owner lacks.
    pub fn migrations(&self) -> Vec<(String, u32)> {
        let all = self.written.iter().flat_map(|(name, all)| all.iter().map(move |n| (name, *n)));
        let due = all.filter(|(name, record)| {
            let holders = self.members().filter(|node| Self::holds(node, name, *record));
            let holders: Vec<_> = holders.map(|node| &node.id).collect();
            !holders.is_empty()
                && self.owners(name, *record).iter().any(|id| !holders.contains(&id))
        });
        due.map(|(name, record)| (name.clone(), record)).collect()
    }

    /// Whether a quiesced server's records wait for the fill delay, which never ends here.
    pub fn fills_are_delayed(&self) -> bool {
        self.members().any(|node| node.quiesced) && self.members().any(|node| node.fill_delay > 0)
    }

    pub fn migrate(&mut self) {
        let pace = if self.fills_are_delayed() { 0 } else { self.pace };
        for (namespace, record) in self.migrations().into_iter().take(pace) {
            self.place(&namespace, record);
        }
    }

    /// The records that were written, and that no running server has.
    pub fn lost(&self) -> Vec<u32> {
        let all = self.written.iter().flat_map(|(name, all)| all.iter().map(move |n| (name, *n)));
        let lost =
            all.filter(|(name, n)| !self.nodes.values().any(|node| Self::holds(node, name, *n)));
        lost.map(|(_, record)| record).collect()
    }

    pub fn written(&self) -> usize {
        self.written.values().map(Records::len).sum()
    }

    /// Under strong consistency, as many missing nodes as there are copies take partitions along.
    pub fn unavailable_partitions(&self, node: &Node, namespace: &str) -> usize {
        let own = &node.conf.namespaces[namespace];
        let roster = self.rosters.get(namespace).map_or(&[][..], |roster| &roster.active);
        let missing = roster.iter().filter(|id| self.members().all(|node| node.id != **id)).count();
        if own.strong && (roster.is_empty() || missing >= own.factor) { 4096 } else { 0 }
    }
}
