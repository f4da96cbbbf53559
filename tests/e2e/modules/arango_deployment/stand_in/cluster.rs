//! The stand-in's state: servers with numbered records on their disks, and the agency's plan.
//!
//! A record lives only on the disks that it was written or copied to. So the records of a shard with
//! one copy are gone once its server is, unless a clean-out has moved them.

use std::collections::{BTreeMap, BTreeSet};

use crate::rig::{Value, json};

/// Each collection with its replication factor.
pub const COLLECTIONS: [(&str, usize); 2] = [("records", 2), ("scratch", 1)];

#[derive(Default)]
pub struct Cluster {
    pub servers: BTreeMap<String, Server>,
    pub password: String,
    /// What a careful operator never lets happen.
    pub faults: Vec<String>,
    /// The requests that changed something, as `NAME ID`.
    pub actions: Vec<String>,
    /// The numbers of the records that were acknowledged.
    pub written: BTreeSet<u64>,
    shards: Vec<Shard>,
    /// By type and server.
    jobs: Vec<(String, String)>,
    cleaned: Vec<String>,
}

#[derive(Default)]
pub struct Server {
    /// The UID of the pod in which it runs, if it does.
    pub pod: Option<String>,
    /// The version of its program, and so of its data.
    pub version: String,
    /// It runs, and no connection reaches it.
    pub is_cut_off: bool,
    disk: BTreeMap<String, BTreeSet<u64>>,
}

struct Shard {
    name: String,
    collection: &'static str,
    /// The leader comes first in both.
    planned: Vec<String>,
    in_sync: Vec<String>,
}

impl Cluster {
    pub fn is_up(&self, id: &str) -> bool {
        self.servers.get(id).is_some_and(|server| server.pod.is_some() && !server.is_cut_off)
    }

    /// The DB-Servers that can take a shard.
    fn usable(&self) -> Vec<String> {
        let usable = |id: &&String| id.starts_with("PRMR") && !self.cleaned.contains(id);
        self.servers.keys().filter(usable).filter(|id| self.is_up(id)).cloned().collect()
    }

    /// Returns whether the server starts. Data of another minor version must be upgraded first.
    pub fn start(&mut self, id: &str, pod: &str, version: &str, upgrades: bool) -> bool {
        self.stop(id);
        let series = |version: &str| version.rsplit_once('.').map(|(series, _)| series.to_owned());
        let old_agent = (self.servers.iter()).any(|(other, server)| {
            other.starts_with("AGNT") && series(&server.version) < series(version)
        });
        if old_agent && (id.starts_with("PRMR") || id.starts_with("CRDN")) {
            self.faults.push(format!("{id} got {version} before the agents"));
        }
        let server = self.servers.entry(id.into()).or_default();
        let has_data = !server.version.is_empty() && !id.starts_with("CRDN");
        let (had, has) = (series(&server.version), series(version));
        if has_data && (has < had || (has > had && !upgrades)) {
            self.faults.push(format!("{id} cannot open data of {} with {version}", server.version));
            return false;
        }
        (server.pod, server.version) = (Some(pod.into()), version.into());
        true
    }

    pub fn stop(&mut self, id: &str) {
        if self.servers.get_mut(id).and_then(|server| server.pod.take()).is_none() {
            return;
        }
        for shard in self.shards.iter_mut().filter(|shard| shard.planned.len() > 1) {
            if shard.in_sync == [id] {
                self.faults.push(format!("{id} stopped with the only copy of {}", shard.name));
                continue;
            }
            shard.in_sync.retain(|other| other != id);
            if shard.planned[0] == id {
                self.faults.push(format!("{id} stopped while it led {}", shard.name));
                shard.lead_by_first_in_sync();
            }
        }
    }

    /// Gives each DB-Server a new shard of each collection to lead, and writes to all shards.
    pub fn fill(&mut self) {
        let servers = self.usable();
        for (collection, copies) in COLLECTIONS {
            for first in 0..servers.len() {
                let planned =
                    Vec::from_iter(servers.iter().cycle().skip(first).take(copies).cloned());
                let name = format!("s{}", self.shards.len() + 1);
                self.shards.push(Shard { name, collection, in_sync: planned.clone(), planned });
            }
        }
        self.write_everywhere();
    }

    fn write_everywhere(&mut self) {
        for index in 0..self.shards.len() {
            self.write_to(index);
        }
    }

    pub fn write(&mut self, collection: &str) -> Option<u64> {
        self.write_to(self.shards.iter().position(|shard| shard.collection == collection)?)
    }

    fn write_to(&mut self, index: usize) -> Option<u64> {
        let (shard, number) = (&self.shards[index], self.written.len() as u64 + 1);
        self.is_up(&shard.in_sync[0]).then_some(())?;
        for id in &shard.in_sync {
            self.servers.get_mut(id)?.disk.entry(shard.name.clone()).or_default().insert(number);
        }
        self.written.insert(number);
        Some(number)
    }

    /// The records that the leaders can serve now.
    pub fn read(&self, collection: &str) -> BTreeSet<u64> {
        let shards = self.shards.iter().filter(|shard| shard.collection == collection);
        let served = shards.filter(|shard| self.is_up(&shard.in_sync[0]));
        let records = served.filter_map(|it| self.servers[&it.in_sync[0]].disk.get(&it.name));
        records.flatten().copied().collect()
    }

    pub fn add_job(&mut self, type_: &str, id: &str) {
        self.jobs.push((type_.into(), id.into()));
    }

    /// One beat of the supervision, while clients go on writing. A follower that is added in one
    /// beat catches up in the next.
    pub fn beat(&mut self) {
        self.write_everywhere();
        for index in 0..self.shards.len() {
            let Shard { name, planned, in_sync, .. } = &self.shards[index];
            let behind = planned.iter().filter(|id| !in_sync.contains(id) && self.is_up(id));
            let behind = Vec::from_iter(behind.filter(|_| self.is_up(&in_sync[0])).cloned());
            for id in &behind {
                let records = self.servers[&in_sync[0]].disk.get(name).cloned().unwrap_or_default();
                self.servers.get_mut(id).unwrap().disk.insert(name.clone(), records);
            }
            self.shards[index].in_sync.extend(behind);
        }
        for (type_, id) in std::mem::take(&mut self.jobs) {
            let is_done = self.is_up(&id)
                && if type_ == "cleanOutServer" { self.clean_out(&id) } else { self.resign(&id) };
            if !is_done {
                self.jobs.push((type_, id));
            }
        }
    }

    fn resign(&mut self, id: &str) -> bool {
        for shard in self.shards.iter_mut().filter(|shard| shard.in_sync[0] == id) {
            shard.in_sync.rotate_left(1);
            shard.lead_by_first_in_sync();
        }
        true
    }

    fn clean_out(&mut self, id: &str) -> bool {
        let (usable, mut is_done) = (self.usable(), true);
        for shard in self.shards.iter_mut().filter(|it| it.planned.iter().any(|has| has == id)) {
            let copies = COLLECTIONS.iter().find(|(name, _)| *name == shard.collection).unwrap().1;
            if shard.in_sync.len() > copies {
                shard.planned.retain(|other| other != id);
                shard.in_sync.retain(|other| other != id);
                shard.lead_by_first_in_sync();
                self.servers.get_mut(id).unwrap().disk.remove(&shard.name);
                continue;
            }
            is_done = false;
            if shard.planned.len() == copies {
                let spare = usable.iter().find(|other| !shard.planned.contains(other));
                shard.planned.extend(spare.cloned());
            }
        }
        self.cleaned.extend(is_done.then(|| id.into()));
        is_done
    }

    pub fn can_be_deleted(&self, id: &str) -> bool {
        !self.is_up(id) && !self.shards.iter().flat_map(|shard| &shard.planned).any(|it| it == id)
    }

    /// The agency's whole tree.
    pub fn tree(&self) -> Value {
        let jobs = self.jobs.iter().enumerate().map(|(number, (type_, server))| {
            (number.to_string(), json!({ "type": type_, "server": server }))
        });
        let mut tree = json!({
            "Plan": {
                "Databases": { "_system": { "id": "1", "name": "_system" } },
                "Collections": { "_system": { "1": { "name": "_empty", "shards": {} } } },
            },
            "Target": { "CleanedServers": self.cleaned, "ToDo": {}, "Pending": Value::from_iter(jobs), "Failed": {} },
        });
        for (number, (name, copies)) in COLLECTIONS.into_iter().enumerate() {
            let id = format!("10{number}");
            let mut collection = json!({ "name": name, "replicationFactor": copies, "shards": {} });
            for shard in self.shards.iter().filter(|shard| shard.collection == name) {
                collection["shards"][&shard.name] = json!(shard.planned);
                tree["Current"]["Collections"]["_system"][&id][&shard.name] =
                    json!({ "servers": shard.in_sync });
            }
            tree["Plan"]["Collections"]["_system"][&id] = collection;
        }
        json!({ "arango": tree })
    }
}

impl Shard {
    fn lead_by_first_in_sync(&mut self) {
        self.planned.sort_by_key(|id| *id != self.in_sync[0]);
    }
}
