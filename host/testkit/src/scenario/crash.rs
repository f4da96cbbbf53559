//! The crash check: restarts the host after each write and action, and compares how the runs end.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow, bail};
use kubegraft_core::fake::store::ClusterState;
use kubegraft_core::model::Object;

use super::application::describe_call;
use super::checks::{no_trap_or_refusal, settles};
use super::difference::{Versions, content};
use super::pattern::display_name;
use super::trace::Trace;
use super::world::World;

/// A host that dies after any one write or action leads, once restarted, to the same objects. It
/// may repeat an action, and may neither leave one out nor send another.
///
/// `trace` led from `before` to the world's present state, on the fake API server.
pub(super) fn survives_crashes(world: &World, before: &ClusterState, trace: &Trace) -> Result<()> {
    let finish = |state: &ClusterState, actions_received: usize, name: &str| {
        let mut fork = world.fork_at(state.clone(), actions_received, name);
        let trace = fork.settle()?;
        no_trap_or_refusal(&trace)
            .and_then(|()| settles(&fork, &trace))
            .and_then(|()| fork.application.script.lock().check(&trace.actions, true))
            .map(|()| fork.store.state())
    };
    let (expected, mut reseeded) = (world.store.state(), None);
    for (at, crash) in crashes(trace).iter().enumerate() {
        let explain = |what: anyhow::Error| anyhow!("after a crash {}, {what:#}", (crash.when)());
        let found =
            finish(crash.state, crash.actions_received, &format!("crash {at}")).map_err(explain)?;
        let compare = |reseeded: &ClusterState| {
            EndStates { expected: &expected, found: &found, reseeded, stored: crash.state }
                .compare()
        };
        // The run with other seeds shows which values are generated. Only a difference needs it.
        if reseeded.is_none() && compare(&expected).is_err() {
            reseeded = Some(finish(before, 0, "reseeded")?);
        }
        if let Some(reseeded) = &reseeded {
            compare(reseeded).map_err(explain)?;
        }
    }
    Ok(())
}

/// A moment at which the host may die.
struct Crash<'a> {
    state: &'a ClusterState,
    actions_received: usize,
    when: Box<dyn Fn() -> String + 'a>,
}

fn crashes(trace: &Trace) -> Vec<Crash<'_>> {
    let writes: Vec<_> = trace.writes.iter().filter(|write| write.changed()).collect();
    let all = writes.len();
    // With no action, a crash after the last write is the restart that `quiet` tries.
    let tried = all.saturating_sub(usize::from(trace.actions.is_empty()));
    let at_writes = writes.into_iter().zip(1..).take(tried).map(|(write, nth)| Crash {
        state: &write.state,
        actions_received: write.actions_received,
        when: Box::new(move || format!("at write {nth} of {all}, which {}", write.describe())),
    });
    let at_actions = trace.actions.iter().map(|action| Crash {
        state: &action.state,
        actions_received: action.received,
        when: Box::new(|| format!("at the action {}", describe_call(&action.call))),
    });
    at_writes.chain(at_actions).collect()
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
