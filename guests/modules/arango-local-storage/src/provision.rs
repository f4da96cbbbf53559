//! Gives each pending claim a folder on some node, and a volume for it.

use std::time::Duration;

use k8s::api::core::v1::{PersistentVolume, PersistentVolumeClaim};
use kubegraft_sdk::prelude::*;

use crate::calls::{self, PREPARE};
use crate::daemons::Daemon;
use crate::folder::Folder;
use crate::inventory::{BATCH, Inventory};
use crate::{claim, volume};

/// How long a claim may wait for Kubernetes to bind it to a volume that is there already.
const GRACE: Duration = Duration::from_secs(30);

/// Plans the new volumes. Gives a sentence for each claim that cannot have one.
pub fn run(inventory: &Inventory, is_default: bool, pass: &Pass, plan: &mut Plan) -> Vec<String> {
    let mut claims = due_claims(inventory, is_default, pass, plan);
    // A failed write ends the plan, so in a fixed order one claim or daemon could hold up the rest.
    claims.sort_by_cached_key(|claim| pass.random(claim.uid()));
    let mut daemons: Vec<_> = inventory.daemons.iter().collect();
    daemons.sort_by_cached_key(|daemon| pass.random(&daemon.node));

    let failures = calls::failures(&PREPARE, pass);
    let unmade = failures.iter().filter(|_| !claims.is_empty()).map(|(folder, why)| {
        // The name is new in each pass, and would change the status each time.
        let why = why.to_string().replace(&folder.name, "*");
        format!("no folder could be made in {} on node {}: {why}", folder.root, folder.node)
    });
    let mut problems: Vec<_> = unmade.collect();

    let mut placer = Placer { inventory, pass, daemons, failures, placed: vec![] };
    for claim in claims {
        if placer.placed.len() < BATCH
            && let Err(why) = placer.provide(claim, plan)
        {
            let (namespace, name) = (claim.namespace(), claim.name());
            problems.push(format!("claim {namespace}/{name} gets no volume: {why}"));
        }
    }
    problems
}

fn due_claims<'a>(
    inventory: &'a Inventory,
    is_default: bool,
    pass: &Pass,
    plan: &mut Plan,
) -> Vec<&'a PersistentVolumeClaim> {
    let class = inventory.layout.storage_class_name.as_str();
    let pending = inventory.claims.iter().filter(|claim| {
        claim::waits_for(claim, class, is_default)
            && !inventory.volumes().any(|volume| volume::is_reserved_for(volume, claim))
    });
    let mut pending: Vec<_> = pending.collect();
    let available = inventory.volumes().filter(|volume| {
        volume.spec.as_ref().and_then(|spec| spec.storage_class_name.as_deref()) == Some(class)
            && volume::is_in_phase(volume, "Available")
    });
    if pending.len() <= available.count() {
        pending.retain(|claim| {
            let wait = GRACE.saturating_sub(age(claim, pass));
            if !wait.is_zero() {
                plan.requeue_after(wait);
            }
            wait.is_zero()
        });
    }
    pending
}

fn age(claim: &PersistentVolumeClaim, pass: &Pass) -> Duration {
    let created = claim.metadata.creation_timestamp.as_ref();
    let created = created.map_or(0, |time| time.0.as_millisecond().unsigned_abs());
    Duration::from_millis(pass.now_unix_ms().saturating_sub(created))
}

struct Placer<'a> {
    inventory: &'a Inventory<'a>,
    pass: &'a Pass<'a>,
    /// In the order in which they are tried.
    daemons: Vec<&'a Daemon>,
    /// The folders that the last pass could not make.
    failures: Vec<(Folder, CallError)>,
    /// The group and the node of each volume in the plan.
    placed: Vec<([&'a str; 2], &'a str)>,
}

impl<'a> Placer<'a> {
    fn provide(&mut self, claim: &'a PersistentVolumeClaim, plan: &mut Plan) -> Result<(), String> {
        let bytes = claim::bytes(claim)?;
        let (daemon, root) = self.place(claim, bytes)?;
        let random = self.pass.random(&format!("folder of {}", claim.uid()));
        let folder = Folder::random(&daemon.node, root, random);
        let name = volume::name(self.inventory.storage, &folder);
        let class = &self.inventory.layout.storage_class_name;
        plan.act(&PREPARE, &daemon.pod, &folder);
        plan.child::<PersistentVolume>(&name, volume::desired(class, &folder, claim, bytes))
            .create_only()
            .retain()
            .independent();
        let claim_name = format!("{}/{}", claim.namespace(), claim.name());
        plan.event("Provisioned", format!("made volume {name} in {folder} for claim {claim_name}"));
        self.placed.push((claim::group(claim), &daemon.node));
        self.daemons.rotate_left(1);
        Ok(())
    }

    /// The first node and local path with room. Nodes without a volume of the claim's group are the
    /// only ones tried, unless there is none and the claim can share.
    fn place(
        &self,
        claim: &PersistentVolumeClaim,
        bytes: i64,
    ) -> Result<(&'a Daemon, &'a str), String> {
        let (mut disks, mut errors) = (vec![], vec![]);
        for &daemon in &self.daemons {
            for root in &self.inventory.layout.local_path {
                match daemon.room(root, self.pass) {
                    Ok(room) => disks.push((daemon, root.as_str(), room)),
                    Err(why) => errors.push(format!("; on node {}: {why}", daemon.node)),
                }
            }
        }
        let refuse = |why: &str| format!("{why}{}", errors.iter().min().map_or("", String::as_str));
        if disks.is_empty() {
            return Err(refuse("no daemon is ready and answers"));
        }
        let taken = self.nodes_of(claim::group(claim));
        let is_free = |daemon: &Daemon| !taken.contains(&daemon.node.as_str());
        if disks.iter().any(|(daemon, ..)| is_free(daemon)) {
            disks.retain(|(daemon, ..)| is_free(daemon));
        } else if claim::enforces_anti_affinity(claim) {
            return Err(refuse(
                "it enforces anti-affinity, and each node has a volume of its deployment and role",
            ));
        }
        // A disk may have room and still take no folder, as when it has become read-only.
        if !self.failures.is_empty() {
            disks.sort_by_cached_key(|&(daemon, root, _)| {
                let mut unmade = self.failures.iter().map(|(folder, _)| folder);
                let has_failed = unmade.any(|each| each.node == daemon.node && each.root == root);
                (has_failed, self.pass.random(&format!("{root} on {}", daemon.node)))
            });
        }
        let found = disks.into_iter().find(|(.., room)| *room >= bytes);
        found
            .map(|(daemon, root, _)| (daemon, root))
            .ok_or_else(|| refuse(&format!("no node that it may use has {bytes} bytes free")))
    }

    /// The nodes that have a volume of this group. A claim of no deployment is in no group.
    fn nodes_of(&self, group: [&str; 2]) -> Vec<&'a str> {
        let ours = self.inventory.ours.iter();
        let ours = ours.map(|(volume, folder)| (claim::group(volume), folder.node.as_str()));
        let others = self.inventory.others.iter();
        let others = others
            .filter_map(|volume| Some((claim::group(volume), volume.annotation(volume::NODE)?)));
        let all = ours.chain(others).chain(self.placed.iter().copied());
        let members = all.filter(|(other, _)| *other == group && !group[0].is_empty());
        members.map(|(_, node)| node).collect()
    }
}
