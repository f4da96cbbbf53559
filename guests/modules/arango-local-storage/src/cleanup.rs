//! Wipes and deletes the volumes that are released.
//!
//! A wipe cannot be undone, and an administrator may bind a released volume again at any moment. So
//! the volume is deleted first, which fails if it has changed, and after which nothing can bind it.
//! A finalizer keeps it in sight until its folder has gone.

use k8s::api::core::v1::PersistentVolume;
use kubegraft_sdk::prelude::*;

use crate::api::is_true;
use crate::calls::{self, REMOVE};
use crate::daemons::Daemon;
use crate::folder::Folder;
use crate::inventory::{BATCH, Inventory};
use crate::volume;

pub const FINALIZER: &str = "storage.arangodb.com/wipe";
pub const KEEP: &str = "storage.arangodb.com/keep";

/// What is to become of a volume's folder.
enum Fate {
    /// It is in use, or an administrator wants it.
    Stays,
    /// It stays, for a reason that users may not expect.
    Spared(String),
    Wiped,
}

/// Plans the next step for each volume. Gives a sentence for each one whose folder is left behind.
pub fn run(inventory: &Inventory, pass: &Pass, plan: &mut Plan) -> Vec<String> {
    let (mut problems, mut under_way) = (vec![], 0);
    let failures = calls::failures(&REMOVE, pass);
    for (volume, folder) in &inventory.ours {
        let mut explain = |why: String| {
            problems.push(format!("{folder}, of volume {}, is not wiped: {why}", volume.name()));
        };
        match fate(volume, folder, inventory) {
            Fate::Stays => remove_finalizer(volume, plan),
            Fate::Spared(why) => {
                remove_finalizer(volume, plan);
                explain(why);
            }
            Fate::Wiped if was_wiped(volume, folder, pass) => {
                remove_finalizer(volume, plan);
                plan.event("Wiped", format!("wiped {folder}, of volume {}", volume.name()));
            }
            Fate::Wiped if under_way == BATCH => {}
            Fate::Wiped => match daemon_of(folder, inventory, pass) {
                Ok(daemon) => {
                    under_way += 1;
                    if volume.is_deleting() {
                        plan.act(&REMOVE, &daemon.pod, folder).independent();
                        if let Some((_, why)) = failures.iter().find(|(other, _)| other == folder) {
                            explain(why.to_string());
                        }
                    } else {
                        delete(volume, plan);
                    }
                }
                Err(why) => explain(why),
            },
        }
    }
    problems
}

fn fate(volume: &PersistentVolume, folder: &Folder, inventory: &Inventory) -> Fate {
    if volume.annotation(KEEP).is_some_and(is_true) {
        return Fate::Stays;
    }
    if volume.is_deleting() && !has_finalizer(volume) {
        return Fate::Spared("someone else has deleted the volume, so remove it by hand".into());
    }
    // The phase lags behind an edit that frees the volume for another claim.
    let claim_uid = volume.spec.as_ref().and_then(|spec| spec.claim_ref.as_ref()?.uid.as_deref());
    if !volume::is_in_phase(volume, "Released") || claim_uid.is_none_or(str::is_empty) {
        return Fate::Stays;
    }
    let reserved = inventory.claims.iter().find(|claim| volume::is_reserved_for(volume, claim));
    if let Some(claim) = inventory.claim_of(volume).or(reserved) {
        return Fate::Spared(format!("claim {}/{} wants it", claim.namespace(), claim.name()));
    }
    let path = folder.path();
    let mut others = inventory.volumes().filter(|other| other.name() != volume.name());
    match others.find(|other| volume::uses(other, &path)) {
        Some(other) => Fate::Spared(format!("volume {} uses it too", other.name())),
        None => Fate::Wiped,
    }
}

/// A restart of the host loses this, and the folder is then removed once more.
fn was_wiped(volume: &PersistentVolume, folder: &Folder, pass: &Pass) -> bool {
    let mut results = pass.results(&REMOVE).into_iter();
    volume.is_deleting()
        && results.any(|result| result.arguments == json!(folder) && result.answer.is_ok())
}

fn daemon_of<'a>(
    folder: &Folder,
    inventory: &'a Inventory,
    pass: &Pass,
) -> Result<&'a Daemon, String> {
    let daemon = inventory.daemons.iter().find(|daemon| daemon.node == folder.node);
    let daemon = daemon.ok_or("the node has no ready daemon")?;
    daemon.room(&folder.root, pass).map_err(|why| format!("its daemon gives no answer: {why}"))?;
    Ok(daemon)
}

fn delete(volume: &PersistentVolume, plan: &mut Plan) {
    if !has_finalizer(volume) {
        let finalizers: Vec<_> = finalizers(volume).chain([FINALIZER]).collect();
        plan.patch(volume.target(), json!({ "metadata": { "finalizers": finalizers } }));
    }
    plan.delete(volume.target()).independent();
}

fn remove_finalizer(volume: &PersistentVolume, plan: &mut Plan) {
    if has_finalizer(volume) {
        let rest: Vec<_> = finalizers(volume).filter(|name| *name != FINALIZER).collect();
        plan.patch(volume.target(), json!({ "metadata": { "finalizers": rest } })).independent();
    }
}

fn has_finalizer(volume: &PersistentVolume) -> bool {
    finalizers(volume).any(|name| name == FINALIZER)
}

fn finalizers(volume: &PersistentVolume) -> impl Iterator<Item = &str> {
    volume.metadata.finalizers.iter().flatten().map(String::as_str)
}
