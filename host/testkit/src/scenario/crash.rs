//! The crash check: restarts the host after each write and action, and compares how the runs end.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use kubegraft_core::fake::store::{ClusterState, Objects, Store};
use kubegraft_core::model::ObjectId;

use super::application::describe_call;
use super::checks::{no_trap_or_refusal, settles};
use super::ending::EndStates;
use super::groups::Groups;
use super::trace::{Moment, Trace};
use super::world::World;

/// A host that dies after any one write or action leads, once restarted, to the same objects. It
/// may repeat an action, and may neither leave one out nor send another.
///
/// `trace` led from `before` to the world's present state, on the fake API server.
pub(super) fn survives_crashes(world: &World, before: &ClusterState, trace: &Trace) -> Result<()> {
    let crashes = crashes(trace);
    if crashes.is_empty() {
        return Ok(());
    }
    let expected = world.store.state.lock().objects().clone();
    let mut check = CrashCheck { world, before, trace, expected, reseeded: None };
    // The groups can only show that all is well. A run of every parent decides any doubt.
    let Some(doubtful) = check.first_doubt(&crashes) else { return Ok(()) };
    [doubtful].into_iter().chain(&crashes).try_for_each(|crash| check.restart_all(crash))
}

struct CrashCheck<'a> {
    world: &'a World,
    before: &'a ClusterState,
    trace: &'a Trace,
    expected: Objects,
    /// How the step ends with other seeds, which shows the values that are generated.
    reseeded: Option<Objects>,
}

impl CrashCheck<'_> {
    /// Restarts, for each crash, only the group of parents that it interrupts. Any other group is
    /// then as one of its own crashes leaves it, or has not begun. Returns a crash after which a group
    /// ends badly, or turns out to depend on another.
    fn first_doubt<'a, 'b>(&mut self, crashes: &'a [Crash<'b>]) -> Option<&'a Crash<'b>> {
        let mut groups = Groups::of(self.trace);
        let earliest = crashes.iter().min_by_key(|crash| crash.moment.changes)?;
        // The expected actions are one sequence, which ties all parents together.
        if groups.all.len() > 1 && !self.world.application.script.lock().expected().is_empty() {
            return Some(earliest);
        }
        let group_of = |crash: &Crash| groups.of_turn(self.trace, crash.moment.turn);
        let own = crashes.iter().filter_map(|crash| Some((group_of(crash)?, crash)));
        let not_begun = (0..groups.all.len()).filter(|group| Some(*group) != group_of(earliest));
        let runs: Vec<_> = own.chain(not_begun.map(|group| (group, earliest))).collect();

        let mut start = self.state_after(self.trace.turns[0].changes.end);
        start.mark_collected();
        let store = Store::new(start, self.world.fake.clone());
        let mut runs = runs.into_iter();
        let doubt =
            runs.find(|(group, crash)| !self.restart_group(&store, &mut groups, *group, crash));
        doubt.map(|(_, crash)| crash)
    }

    /// Whether a group, restarted alone, ends well and stays apart. `store` is as the first pass found
    /// it, and is so again after a success.
    fn restart_group(
        &mut self,
        store: &Arc<Store>,
        groups: &mut Groups,
        at: usize,
        crash: &Crash,
    ) -> bool {
        let group = &groups.all[at];
        let made = group.changes_within(self.trace, crash.moment.changes);
        made.iter().for_each(|change| store.state.lock().apply(change));
        // Groups with the same seeds would generate the same names, and so seem to be tied.
        let mut fork = self.world.fork_on(store.clone(), &format!("{} in group {at}", crash.name));
        fork.application.script.lock().received = crash.actions_received;
        let changed = group.changes.iter().map(|at| &self.trace.changes[*at].id);
        fork.only = Some(changed.clone().chain(&group.parents).cloned().collect());
        let Ok(run) = fork.settle() else { return false };
        if !run.settled || ends_well(&fork, &run).is_err() || !groups.usage.stays_apart(at, &run) {
            return false;
        }

        let ids: BTreeSet<_> = changed.chain(run.changes.iter().map(|change| &change.id)).collect();
        let mut state = store.state.lock();
        let found = among(state.objects(), &ids);
        state.undo(&run.changes);
        let stored = among(state.objects(), &ids);
        state.undo(&made);
        let compared = self.compare(Some(&among(&self.expected, &ids)), &found, &stored);
        matches!(compared, Ok(Ok(())))
    }

    fn restart_all(&mut self, crash: &Crash) -> Result<()> {
        let explain = |what: anyhow::Error| anyhow!("after a crash {}, {what:#}", (crash.when)());
        let state = self.state_after(crash.moment.changes);
        let stored = state.objects().clone();
        let found = self.finish(state, crash.actions_received, &crash.name).map_err(explain)?;
        self.compare(None, &found, &stored)?.map_err(explain)
    }

    /// The cluster after the trace's first so many changes.
    fn state_after(&self, changes: usize) -> ClusterState {
        let mut state = self.before.clone();
        self.trace.changes[..changes].iter().for_each(|change| state.apply(change));
        state
    }

    fn finish(&self, state: ClusterState, actions_received: usize, name: &str) -> Result<Objects> {
        let mut fork = self.world.fork_at(state, actions_received, name);
        let trace = fork.settle()?;
        ends_well(&fork, &trace)?;
        Ok(fork.store.state.lock().objects().clone())
    }

    /// Compares `found` with a `part` of what is expected, or with all of it. The outer error is that
    /// of the run with other seeds, which only a difference needs.
    fn compare(
        &mut self,
        part: Option<&Objects>,
        found: &Objects,
        stored: &Objects,
    ) -> Result<Result<()>> {
        let expected = part.unwrap_or(&self.expected);
        let compare =
            |reseeded: &Objects| EndStates { expected, found, reseeded, stored }.compare();
        if self.reseeded.is_none() && compare(expected).is_err() {
            self.reseeded = Some(self.finish(self.before.clone(), 0, "reseeded")?);
        }
        Ok(self.reseeded.as_ref().map_or(Ok(()), compare))
    }
}

fn ends_well(fork: &World, trace: &Trace) -> Result<()> {
    no_trap_or_refusal(trace)?;
    settles(fork, trace)?;
    fork.application.script.lock().check(&trace.actions, true)
}

fn among(objects: &Objects, ids: &BTreeSet<&ObjectId>) -> Objects {
    ids.iter().filter_map(|id| Some(((*id).clone(), objects.get(*id)?.clone()))).collect()
}

/// A moment at which the host may die.
struct Crash<'a> {
    /// Decides the seeds of the restarted host.
    name: String,
    moment: Moment,
    actions_received: usize,
    when: Box<dyn Fn() -> String + 'a>,
}

fn crashes(trace: &Trace) -> Vec<Crash<'_>> {
    let writes: Vec<_> = trace.writes.iter().filter(|write| write.changed()).collect();
    let all = writes.len();
    // With no action, a crash after the last write is the restart that `quiet` tries.
    let tried = all.saturating_sub(usize::from(trace.actions.is_empty()));
    let at_writes = writes.into_iter().zip(1..).take(tried).map(|(write, nth)| Crash {
        name: format!("crash {}", nth - 1),
        moment: write.moment,
        actions_received: write.actions_received,
        when: Box::new(move || format!("at write {nth} of {all}, which {}", write.describe())),
    });
    let at_actions = trace.actions.iter().zip(tried..).map(|(action, at)| Crash {
        name: format!("crash {at}"),
        moment: action.moment,
        actions_received: action.received,
        when: Box::new(|| format!("at the action {}", describe_call(&action.call))),
    });
    at_writes.chain(at_actions).collect()
}
