//! What the host remembers of a parent's queries and actions.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Decision;
use crate::model::{ActionResult, Answers, Call, CallAnswer, Context};

#[derive(Clone, Default)]
pub struct CallMemory {
    /// How the actions of the last plan went.
    pub action_results: Vec<ActionResult>,
    /// The answers to queries that set `maxAgeSeconds`, each with the time at which it expires.
    answers: BTreeMap<Call, (u64, String)>,
    /// The actions that were sent, each with the time from which it may be sent again.
    sent: BTreeMap<Call, (u64, CallAnswer)>,
}

impl CallMemory {
    pub(super) fn answers_at(&self, now_unix_ms: u64) -> Answers {
        let young = self.answers.iter().filter(|(_, (expires, _))| now_unix_ms < *expires);
        young.map(|(call, (_, answer))| (call.clone(), answer.clone())).collect()
    }

    pub(super) fn keep_answers(&mut self, context: &Context, decision: &Decision) {
        let now = decision.inputs.now_unix_ms;
        // A query that ran again, or failed, outdates its earlier answer.
        self.answers.retain(|call, (expires, kept)| {
            now < *expires
                && decision.queries.answers.get(call).is_none_or(|new| new.as_ref() == Ok(&*kept))
        });
        for (call, answer) in decision.queries.fresh_answers() {
            let declared = context.manifest.calls.query(&call.name);
            let max_age = declared.map_or(0, |query| u64::from(query.max_age_seconds) * 1000);
            if max_age > 0 {
                self.answers.insert(call.clone(), (now + max_age, answer.clone()));
            }
        }
    }

    pub fn forget_answers(&mut self) {
        self.answers.clear();
    }

    /// If the action may not be sent again yet: how long that lasts, and how it went last time.
    pub(super) fn recent(&self, call: &Call, now_unix_ms: u64) -> Option<(Duration, &CallAnswer)> {
        let (from, answer) = self.sent.get(call).filter(|(from, _)| now_unix_ms < *from)?;
        Some((Duration::from_millis(from - now_unix_ms), answer))
    }

    /// Even an action that failed may have changed what a query would say.
    pub(super) fn note_sent(
        &mut self,
        result: &ActionResult,
        now_unix_ms: u64,
        interval: Duration,
    ) {
        self.forget_answers();
        self.sent.retain(|_, (from, _)| now_unix_ms < *from);
        let from = now_unix_ms + interval.as_secs() * 1000;
        self.sent.insert(result.call.clone(), (from, result.answer.clone()));
    }
}
