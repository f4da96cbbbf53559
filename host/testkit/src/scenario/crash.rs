//! The crash check: restarts the host after each write of a step, and compares how the runs end.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow, bail};
use kubegraft_core::fake::store::ClusterState;
use kubegraft_core::model::Object;

use super::checks::{no_trap_or_refusal, settles};
use super::difference::{Versions, content};
use super::pattern::display_name;
use super::trace::Trace;
use super::world::World;

/// A host that dies after any one write leads, once restarted, to the same objects.
///
/// `trace` led from `before` to the world's present state, on the fake API server.
pub(super) fn survives_crashes(world: &World, before: &ClusterState, trace: &Trace) -> Result<()> {
    let finish = |state: &ClusterState, name: &str| {
        let mut fork = world.fork(state.clone(), name);
        let trace = fork.settle()?;
        no_trap_or_refusal(&trace)
            .and_then(|()| settles(&fork, &trace))
            .map(|()| fork.store.state())
    };
    let writes: Vec<_> = trace.writes.iter().filter(|write| write.changed()).collect();
    let (expected, mut reseeded) = (world.store.state(), None);
    // A crash after the last write is the restart that `quiet` tries.
    for (at, write) in writes.iter().enumerate().take(writes.len().saturating_sub(1)) {
        let explain = |what: anyhow::Error| {
            let (nth, all) = (at + 1, writes.len());
            anyhow!("after a crash at write {nth} of {all}, which {}, {what:#}", write.describe())
        };
        let found = finish(&write.state, &format!("crash {at}")).map_err(explain)?;
        let compare = |reseeded: &ClusterState| {
            EndStates { expected: &expected, found: &found, reseeded, stored: &write.state }
                .compare()
        };
        // The run with other seeds shows which values are generated. Only a difference needs it.
        if reseeded.is_none() && compare(&expected).is_err() {
            reseeded = Some(finish(before, "reseeded")?);
        }
        if let Some(reseeded) = &reseeded {
            compare(reseeded).map_err(explain)?;
        }
    }
    Ok(())
}

/// The states of the cluster from which the [`Versions`] of each object come.
struct EndStates<'a> {
    expected: &'a ClusterState,
    found: &'a ClusterState,
    reseeded: &'a ClusterState,
    stored: &'a ClusterState,
}

impl EndStates<'_> {
    fn compare(&self) -> Result<()> {
        const LOST: &str = "\nA generated value was lost. Checkpoint it before the first write that \
                            uses it, or read it back from that object.";
        let hint = |generated: bool| if generated { LOST } else { "" };
        let uid = |object: Option<&Object>| object.map(|object| object.meta.uid.clone());
        for (id, expected) in &self.expected.objects {
            let [found, reseeded, stored] = [self.found, self.reseeded, self.stored]
                .map(|state| state.objects.get(id).map(|object| &**object));
            if found.is_some_and(|found| found.json() == expected.json()) {
                continue;
            }
            let (name, generated) = (display_name(id), reseeded.is_none());
            if uid(stored) == uid(Some(expected)) && uid(found) != uid(stored) {
                bail!("the restarted module deletes {name}.{}", hint(generated));
            }
            if found.is_none() && !generated {
                bail!("{name} is never made.");
            }
            let [expected, found, reseeded, stored] =
                [Some(&**expected), found, reseeded, stored].map(content);
            let versions = Versions {
                expected: &expected,
                found: &found,
                reseeded: &reseeded,
                stored: &stored,
            };
            if let Some(difference) = versions.compare(id, "").filter(|_| !found.is_null()) {
                let (path, hint) = (difference.path, hint(difference.generated));
                bail!(
                    "{path} of {name} ends as {}, and without it as {}.{hint}",
                    difference.found,
                    difference.expected
                );
            }
        }
        let kinds =
            self.expected.objects.keys().chain(self.found.objects.keys()).map(|id| &id.kind);
        for kind in kinds.collect::<BTreeSet<_>>() {
            let names = |state: &ClusterState| {
                state.of(kind).map(|object| display_name(&object.id)).collect::<Vec<_>>()
            };
            let (expected, found) = (names(self.expected), names(self.found));
            if expected.len() != found.len() {
                let hint = hint(names(self.reseeded) != expected);
                let (found, expected) = (found.join(", "), expected.join(", "));
                bail!("there are [{found}], and without it [{expected}].{hint}");
            }
        }
        Ok(())
    }
}
