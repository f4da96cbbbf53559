//! The checks that follow every step, with nothing written for them.

use std::collections::BTreeSet;
use std::time::Duration;

use super::actions::spell;
use super::difference::{Versions, content};
use super::world::MAX_ROUNDS;
use super::world::{Trace, World};
use kubegraft_core::fake::store::ClusterState;
use kubegraft_core::model::{Object, ObjectId};
use kubegraft_core::pass::{Memory, Next, PassResult, Read, Report};
use kubegraft_core::planner::{Action, Removal, Step};

/// Long enough to change every field of a date and time.
const LATER: Duration = Duration::from_millis(((400 * 24 + 1) * 3600 + 61) * 1000 + 1);

type Verdict = Result<(), String>;

fn failed(why: anyhow::Error) -> String {
    format!("{why:#}")
}

/// No pass trapped or had its plan refused.
pub(super) fn returns(trace: &Trace) -> Verdict {
    trace.reports.iter().map(|report| &report.decision).try_for_each(|decision| {
        let parent = spell(&decision.inputs.parent.id);
        let logs: String = decision.logs.iter().map(|(_, line)| format!("\nlog: {line}")).collect();
        match &decision.result {
            PassResult::Trapped(why) => Err(format!("the module traps on {parent}: {why}{logs}")),
            PassResult::Refused(why) => {
                Err(format!("the host refuses the plan for {parent}: {why}{logs}"))
            }
            _ => Ok(()),
        }
    })
}

pub(super) fn settles(world: &World, trace: &Trace) -> Verdict {
    if trace.settled {
        return Ok(());
    }
    let last = trace.sent.iter().rfind(|sent| sent.changed());
    let last = last.map_or("meets another failure".into(), |sent| sent.describe());
    let mut fixed = world.fork(world.store.state(), "fixed");
    fixed.seeds.frozen = true;
    let cause = match fixed.settle().map_err(failed)?.settled {
        true => {
            "It settles when the seed stays the same, so store what is random once, with \
                 create-only or a checkpoint."
        }
        false => {
            "Each write starts another pass, so the output must not change with what the \
                  module itself last wrote."
        }
    };
    Err(format!("the module never settles: pass {MAX_ROUNDS} still {last}.\n{cause}"))
}

/// What a module may rightly go on acting upon, and a check therefore leaves it.
fn lasting(memory: &Memory) -> Memory {
    let mut kept = Memory::default();
    (kept.failures, kept.orphaning) = (memory.failures.clone(), memory.orphaning);
    kept
}

/// A restarted host sends no write.
pub(super) fn quiet(world: &mut World) -> Verdict {
    world.memory.values_mut().for_each(|memory| *memory = lasting(memory));
    let mut trace = Trace::default();
    world.round(&mut trace).map_err(failed)?;
    match trace.sent.first() {
        None => Ok(()),
        Some(sent) if sent.changed() => Err(format!(
            "a second pass is not quiet: with nothing changed, it {}.",
            sent.describe()
        )),
        Some(sent) => Err(format!(
            "a second pass is not quiet: it writes {} again, and the server stores nothing new.\n\
             The module sets a field that the schema drops, or that the server spells another way.",
            spell(&sent.id)
        )),
    }
}

/// The passes that left a parent at rest.
fn at_rest(trace: &Trace) -> impl Iterator<Item = &Report> {
    let rests = |report: &&Report| report.written.is_empty() && report.next != Next::Backoff;
    trace.last().into_values().filter(rests)
}

/// With another seed, and at any time before the pass that the module asked for, nothing changes.
pub(super) fn deterministic(world: &World, trace: &Trace) -> Verdict {
    let delays = at_rest(trace)
        .map(|report| report.decision.plan.requeue_after.map_or(LATER, |delay| delay / 2));
    let Some(delay) = delays.min().filter(|_| at_rest(trace).count() == trace.last().len()) else {
        return Ok(());
    };
    let (mut state, delay) = (world.store.state(), delay.min(LATER));
    state.now_unix_ms += delay.as_millis() as u64;
    let mut later = Trace::default();
    let mut fork = world.fork(state, "later");
    fork.memory = world.memory.iter().map(|(uid, memory)| (uid.clone(), lasting(memory))).collect();
    fork.round(&mut later).map_err(failed)?;
    let Some(sent) = later.sent.iter().find(|sent| sent.changed()) else { return returns(&later) };
    let when = match delay {
        LATER => "400 days later, having asked for no pass".into(),
        _ => format!("{delay:?} later, halfway to the pass that it asked for"),
    };
    Err(format!(
        "the output depends on the clock: {when}, the module {}.\n\
         Store a time once and keep it, or ask for a pass with requeue-after when a change is due.",
        sent.describe()
    ))
}

fn pruned(steps: &[Step]) -> impl Iterator<Item = &Step> {
    steps.iter().filter(|step| matches!(step.action, Action::Delete { why: Removal::Pruned, .. }))
}

/// No child is pruned unless the scenario says so, nor because a read had no answer.
pub(super) fn prunes(
    world: &World,
    before: &ClusterState,
    trace: &Trace,
    expected: impl Fn(&ObjectId) -> bool,
) -> Verdict {
    const ADVICE: &str = "`done` prunes every child that the plan leaves out, so an early return \
                          must be `waiting` or `retry`.";
    let names =
        |steps: Vec<&Step>| steps.iter().map(|step| spell(&step.id)).collect::<Vec<_>>().join(", ");
    for report in &trace.reports {
        let surprises = pruned(&report.written)
            .filter(|step| before.objects.contains_key(&step.id) && !expected(&step.id));
        let surprises: Vec<_> = surprises.collect();
        if surprises.is_empty() {
            continue;
        }
        let missed = report.decision.reads.iter().find_map(|read| match read {
            (Read::Get(id), Ok(found)) if found.is_empty() => {
                Some(format!(", having found no {},", spell(id)))
            }
            _ => None,
        });
        return Err(format!(
            "the module returns `done`{} and so prunes {}.\n{ADVICE} If this is meant, list each as \
             `absent` under `expect`.",
            missed.unwrap_or_default(),
            names(surprises)
        ));
    }
    for decision in at_rest(trace).map(|report| &report.decision) {
        let kinds = decision.reads.keys().filter_map(|read| match read {
            Read::Get(ObjectId { kind, .. }) | Read::List { kind, .. } => Some(kind),
            Read::Children(_) => None,
        });
        for kind in kinds.collect::<BTreeSet<_>>() {
            let blind = world
                .pass_without(Some(kind.clone()))
                .decide(decision.inputs.clone(), &Memory::default());
            let lost: Vec<_> = pruned(&blind.steps).collect();
            if !lost.is_empty() {
                return Err(format!(
                    "when a {} cannot be read, the module returns `done` and so prunes {}.\n{ADVICE}",
                    kind.kind,
                    names(lost)
                ));
            }
        }
    }
    Ok(())
}

/// A host that dies after any one write leads, once restarted, to the same objects.
///
/// `trace` led from `before` to the world's present state, on an imitated server.
pub(super) fn survives_crashes(world: &World, before: &ClusterState, trace: &Trace) -> Verdict {
    let finish = |state: &ClusterState, name: &str| {
        let mut fork = world.fork(state.clone(), name);
        let trace = fork.settle().map_err(failed)?;
        returns(&trace).and_then(|()| settles(&fork, &trace)).map(|()| fork.store.state())
    };
    let writes: Vec<_> = trace.sent.iter().filter(|sent| sent.changed()).collect();
    let (expected, mut reseeded) = (world.store.state(), None);
    // A crash after the last write is the restart that `quiet` tries.
    for (at, sent) in writes.iter().enumerate().take(writes.len().saturating_sub(1)) {
        let explain = |what: String| {
            let (nth, all) = (at + 1, writes.len());
            format!("after a crash at write {nth} of {all}, which {}, {what}", sent.describe())
        };
        let found = finish(&sent.state, &format!("crash {at}")).map_err(explain)?;
        let ends =
            |reseeded| Ends { expected: &expected, found: &found, reseeded, stored: &sent.state };
        if reseeded.is_none() && ends(&expected).compare().is_err() {
            reseeded = Some(finish(before, "reseeded")?);
        }
        if let Some(reseeded) = &reseeded {
            Ends { expected: &expected, found: &found, reseeded, stored: &sent.state }
                .compare()
                .map_err(explain)?;
        }
    }
    Ok(())
}

/// As [`Versions`], for every object.
struct Ends<'a> {
    expected: &'a ClusterState,
    found: &'a ClusterState,
    reseeded: &'a ClusterState,
    stored: &'a ClusterState,
}

impl Ends<'_> {
    fn compare(&self) -> Verdict {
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
            let (name, generated) = (spell(id), reseeded.is_none());
            if uid(stored) == uid(Some(expected)) && uid(found) != uid(stored) {
                return Err(format!("the restarted module deletes {name}.{}", hint(generated)));
            }
            if found.is_none() && !generated {
                return Err(format!("{name} is never made."));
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
                return Err(format!(
                    "{path} of {name} ends as {}, and without it as {}.{hint}",
                    difference.found, difference.expected
                ));
            }
        }
        let kinds =
            self.expected.objects.keys().chain(self.found.objects.keys()).map(|id| &id.kind);
        for kind in kinds.collect::<BTreeSet<_>>() {
            let names = |state: &ClusterState| {
                state.of(kind).map(|object| spell(&object.id)).collect::<Vec<_>>()
            };
            let (expected, found) = (names(self.expected), names(self.found));
            if expected.len() != found.len() {
                let hint = hint(names(self.reseeded) != expected);
                let (found, expected) = (found.join(", "), expected.join(", "));
                return Err(format!("there are [{found}], and without it [{expected}].{hint}"));
            }
        }
        Ok(())
    }
}
