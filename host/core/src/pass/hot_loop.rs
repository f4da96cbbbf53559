//! Slows down a parent whose writes never settle, and says why.

use std::collections::HashMap;
use std::hash::{BuildHasher, DefaultHasher, Hash, Hasher};
use std::time::Duration;

use super::Decision;
use crate::model::{Event, text};
use crate::planner::{Drift, Operation, Step};

/// Repairs of one field, each soon after the last, that make a fight.
const FIGHT: u32 = 5;
/// Passes in a row that write the same objects with nothing else changed.
const UNSTABLE: u32 = 10;
/// Passes in a row that write anything at all.
const RESTLESS: u32 = 100;
const LONGEST_DELAY: Duration = Duration::from_secs(60);
const FORGET_AFTER_MS: u64 = 30_000;

/// How often a status is written that only follows what the application reports.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

/// How long a parent is held back.
pub(super) struct Cooldown {
    pub(super) delay: Duration,
    /// `None` if nothing is wrong.
    pub(super) warning: Option<Event>,
}

#[derive(Default)]
pub(super) struct HotLoopDetector {
    /// The parent as the last pass left it. A user's edit starts every count again.
    spec_hash: u64,
    /// By a hash of each repaired object and field: how often, and when the count lapses.
    repairs: HashMap<u64, (u32, u64)>,
    situation: u64,
    same: u32,
    busy: u32,
    /// A hash of the last pass's answers, if it wrote only the status.
    reported_answers: Option<u64>,
}

fn delay(excess: u32) -> Duration {
    Duration::from_secs(1 << excess.min(6)).min(LONGEST_DELAY)
}

impl HotLoopDetector {
    /// Takes note of a pass that wrote `written`. Returns how long to hold the parent back.
    pub(super) fn observe(
        &mut self,
        decision: &Decision,
        written: &[Step],
        spec_hash_after: u64,
    ) -> Option<Cooldown> {
        if self.spec_hash != decision.inputs.parent.meta.spec_hash {
            *self = Self::default();
        }
        self.spec_hash = spec_hash_after;
        let fight = self.fight(written, decision.inputs.now_unix_ms);
        // An action is progress, and what is written beside it follows from that.
        if written.iter().any(|step| step.action().is_some()) {
            (self.same, self.busy) = (0, 0);
        }
        if self.reports_progress(decision, written) {
            return Some(Cooldown { delay: PROGRESS_INTERVAL, warning: None });
        }
        let (delay, warning) = fight.or(self.instability(decision, written))?;
        Some(Cooldown { delay, warning: Some(warning) })
    }

    /// Whether this pass and the last both wrote only the status, and had different answers. A count
    /// of migrated records changes all the time, and the module is not at fault for reporting it.
    fn reports_progress(&mut self, decision: &Decision, written: &[Step]) -> bool {
        let is_status = |step: &Step| matches!(step.operation, Operation::Checkpoint(_));
        let answers = (!written.is_empty() && written.iter().all(is_status)).then(|| {
            let mut hasher = DefaultHasher::new();
            decision.queries.answers.hash(&mut hasher);
            hasher.finish()
        });
        let last = std::mem::replace(&mut self.reported_answers, answers);
        last.zip(answers).is_some_and(|(last, answers)| last != answers)
    }

    fn fight(&mut self, written: &[Step], now_ms: u64) -> Option<(Duration, Event)> {
        self.repairs.retain(|_, (_, lapses)| *lapses > now_ms);
        let mut worst = None;
        for step in written {
            let Some(Drift { field, manager }) = repair(step) else { continue };
            let place = self.repairs.hasher().hash_one((&step.id, &field));
            let (count, lapses) = self.repairs.entry(place).or_default();
            *count += 1;
            let delay = count.checked_sub(FIGHT).map(delay);
            *lapses = now_ms + FORGET_AFTER_MS + delay.map_or(0, |delay| delay.as_secs() * 1000);
            let who =
                manager.map_or("another writer".into(), |name| format!("field manager {name:?}"));
            let message = format!(
                "{who} keeps changing {field} of {}, so repairs are slowed; stop that writer, or \
                 stop the module from setting the field",
                step.id
            );
            worst = worst
                .or(delay.map(|delay| (delay, Event::warning("Fight", text::line(&message, 900)))));
        }
        worst
    }

    fn instability(&mut self, decision: &Decision, written: &[Step]) -> Option<(Duration, Event)> {
        let Some(first) = written.first() else {
            (self.same, self.busy) = (0, 0);
            return None;
        };
        let ids: std::collections::BTreeSet<_> = written.iter().map(|step| &step.id).collect();
        let read = decision.reads.values().flatten().flatten();
        let mut hasher = DefaultHasher::new();
        ids.hash(&mut hasher);
        for other in read.filter(|object| !ids.contains(&object.id)) {
            other.meta.resource_version.hash(&mut hasher);
        }
        let repeated = std::mem::replace(&mut self.situation, hasher.finish()) == hasher.finish();
        self.same = if repeated { self.same + 1 } else { 1 };
        self.busy += 1;
        let excess = self.same.checked_sub(UNSTABLE).or(self.busy.checked_sub(RESTLESS))?;
        let what = match first.operation {
            Operation::Checkpoint(_) => "the status".into(),
            _ if self.same >= UNSTABLE => first.id.to_string(),
            _ => format!("its {} objects", first.id.kind.kind),
        };
        let message = format!(
            "the module's output for {what} changes on every pass, so passes are slowed; it \
             probably depends on the clock, the seed or the order of a hash map"
        );
        Some((delay(excess), Event::warning("Unstable", message)))
    }
}

/// What this step put back, if it undid someone else's change.
fn repair(step: &Step) -> Option<Drift> {
    match &step.operation {
        Operation::Apply { drift, .. } => drift.clone(),
        Operation::Update { drift, .. } => {
            Some(drift.clone()).filter(|drift| drift.manager.is_some())
        }
        Operation::Create { .. } => Some(Drift { field: "the existence".into(), manager: None }),
        _ => None,
    }
}
