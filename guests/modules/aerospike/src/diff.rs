//! Judges a live StatefulSet.
//!
//! The host's apply is right for most changes, and leaves what others added in place. It cannot
//! sort their mounts among ours, take out an item that they also touched, or insist on the version
//! that was read. For those cases this hook writes the whole object.

use std::collections::BTreeSet;

use kubegraft_sdk::prelude::*;

use crate::cluster::{Cluster, RACK_LABEL};
use crate::config::PORTS;
use crate::json::{items, named, some, text, without_nulls};
use crate::parent::AerospikeCluster;
use crate::record::{RECORD, Record, load};
use crate::workload::{ATTACHMENTS, CONTAINERS, RESTARTED_AT, SERVER, sort_attachments};

pub fn stateful_set(mut live: Value, desired: Value, pass: &Pass) -> Result<Verdict> {
    let old = match load::<Record>(&live, RECORD) {
        Some(record) => record,
        None => {
            let completed = Cluster::completed(&pass.parent::<AerospikeCluster>()?);
            let id = text(&desired["metadata"]["labels"][RACK_LABEL]).parse()?;
            Record::find(None, completed.as_ref(), id).unwrap_or_default()
        }
    };
    let wanted = &desired["spec"]["template"];
    let ours = Ours::new(&live, wanted, &old);
    if ours.is_tidy() && live["spec"]["replicas"] == desired["spec"]["replicas"] {
        return Ok(Verdict::Host);
    }
    let mut template = ours.merged(old.template == digest(wanted));
    live["spec"]["template"] = template.take();
    for key in ["replicas", "persistentVolumeClaimRetentionPolicy", "updateStrategy"] {
        live["spec"][key] = desired["spec"][key].clone();
    }
    for (key, value) in desired["metadata"]["annotations"].as_object().into_iter().flatten() {
        live["metadata"]["annotations"][key] = value.clone();
    }
    Ok(Verdict::Update(live))
}

/// Tells this module's parts of a live pod template from those that others added.
pub struct Ours<'a> {
    live: &'a Value,
    wanted: &'a Value,
    /// Volumes that the spec has.
    volumes: BTreeSet<&'a str>,
    /// Volumes and containers that the spec had, and that the user has removed.
    retired_volumes: BTreeSet<&'a str>,
    retired_containers: BTreeSet<&'a str>,
}

impl<'a> Ours<'a> {
    pub fn new(set: &'a Value, wanted: &'a Value, old: &'a Record) -> Self {
        let claims =
            items(&set["spec"]["volumeClaimTemplates"]).iter().map(|claim| &claim["metadata"]);
        let volumes = items(&wanted["spec"]["volumes"]).iter().chain(claims);
        let volumes: BTreeSet<_> = volumes.map(|volume| text(&volume["name"])).collect();
        let had = old.storage.volumes.iter().map(|volume| volume.name.as_str());
        Self {
            live: &set["spec"]["template"],
            wanted,
            retired_volumes: had.filter(|name| !volumes.contains(name)).collect(),
            retired_containers: old.containers.iter().map(String::as_str).collect(),
            volumes,
        }
    }

    /// Whether the live template has nothing that an apply could leave behind or out of order.
    pub fn is_tidy(&self) -> bool {
        let spec = &self.live["spec"];
        let tidy = |list: &str, container: &Value| {
            let wanted = named(&self.wanted["spec"][list], &container["name"]);
            let attachments = ATTACHMENTS.iter().all(|(list, path)| {
                let all = items(&container[list]);
                let listed = |attachment: &Value| {
                    let same = |own: &Value| {
                        own["name"] == attachment["name"] && own[path] == attachment[path]
                    };
                    wanted.is_some_and(|wanted| items(&wanted[list]).iter().any(same))
                };
                all.iter().all(|attachment| {
                    listed(attachment) || self.is_foreign(attachment, wanted.is_some())
                }) && (wanted.is_none()
                    || all.is_sorted_by_key(|attachment| text(&attachment[path])))
            });
            let ports = items(&container["ports"]).iter().all(|port| {
                let own = wanted.and_then(|wanted| named(&wanted["ports"], &port["name"]));
                !is_server_port(container, port)
                    || own.is_some_and(|own| own["containerPort"] == port["containerPort"])
            });
            attachments && ports && (wanted.is_some() || !self.is_retired(container))
        };
        CONTAINERS
            .iter()
            .all(|list| items(&spec[list]).iter().all(|container| tidy(list, container)))
            && items(&spec["volumes"]).iter().all(|volume| self.is_foreign(volume, false))
    }

    fn is_retired(&self, container: &Value) -> bool {
        self.retired_containers.contains(text(&container["name"]))
    }

    /// Someone else's container may mount our volumes, for as long as they exist.
    fn is_foreign(&self, item: &Value, in_ours: bool) -> bool {
        let name = text(&item["name"]);
        !(self.retired_volumes.contains(name) || in_ours && self.volumes.contains(name))
    }

    /// The wanted template with the foreign containers, attachments and volumes. If the wanted
    /// template is the one that was last written, every other foreign field stays too.
    fn merged(&self, current: bool) -> Value {
        let (live, wanted) = (&self.live["spec"], &self.wanted["spec"]);
        let mut template = if current { self.live } else { self.wanted }.clone();
        template["metadata"]["annotations"][RESTARTED_AT] =
            self.live["metadata"]["annotations"][RESTARTED_AT].clone();
        for list in CONTAINERS {
            let own = items(&wanted[list]).iter().map(|wanted| {
                let live = named(&live[list], &wanted["name"]);
                let base = live.filter(|_| current).unwrap_or(wanted);
                self.container(base, live.unwrap_or(wanted), Some(wanted))
            });
            let mut all: Vec<Value> = own.collect();
            for (index, other) in items(&live[list]).iter().enumerate() {
                if named(&wanted[list], &other["name"]).is_none() && !self.is_retired(other) {
                    all.insert(index.min(all.len()), self.container(other, other, None));
                }
            }
            template["spec"][list] = all.into();
        }
        let foreign = items(&live["volumes"]).iter().filter(|volume| self.is_foreign(volume, true));
        template["spec"]["volumes"] =
            items(&wanted["volumes"]).iter().chain(foreign).cloned().collect();
        without_nulls(&template)
    }

    fn container(&self, base: &Value, live: &Value, wanted: Option<&Value>) -> Value {
        let mut container = base.clone();
        for (list, path) in ATTACHMENTS {
            let own = wanted.map_or(&[][..], |wanted| items(&wanted[list]));
            let foreign = items(&live[list]).iter().filter(|attachment| {
                self.is_foreign(attachment, wanted.is_some())
                    && own.iter().all(|own| own[path] != attachment[path])
            });
            container[list] = some(&own.iter().chain(foreign).collect::<Vec<_>>());
        }
        let Some(wanted) = wanted else { return container };
        sort_attachments(&mut container);
        if wanted["name"] == SERVER {
            let foreign = items(&live["ports"]).iter().filter(|port| !is_server_port(live, port));
            container["ports"] = items(&wanted["ports"]).iter().chain(foreign).cloned().collect();
        }
        container
    }
}

fn is_server_port(container: &Value, port: &Value) -> bool {
    container["name"] == SERVER && PORTS.iter().any(|(name, ..)| port["name"] == *name)
}
