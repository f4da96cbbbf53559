//! The queries of one pass, and their answers.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Answers, Call, CallAnswer, CallError, Event};

/// The most distinct queries that one pass may ask.
const MAX_QUERIES: usize = 5000;

#[derive(Default)]
pub struct Queries {
    /// Each query that the hook asked, with its answer.
    pub answers: BTreeMap<Call, CallAnswer>,
    /// Answers from earlier passes that are young enough to be used again.
    kept: Answers,
    pending: BTreeSet<Call>,
    /// Why a query was refused before it had a target, or why a driver trapped.
    fault: Option<Event>,
}

impl Queries {
    pub(super) fn new(kept: Answers) -> Self {
        Self { kept, ..Self::default() }
    }

    /// The answer, or `Pending` if the query has yet to run.
    pub(super) fn ask(&mut self, call: Call) -> CallAnswer {
        if let Some(answer) = self.answers.get(&call) {
            return answer.clone();
        }
        if let Some(answer) = self.kept.get(&call) {
            return self.answers.entry(call).or_insert(Ok(answer.clone())).clone();
        }
        if self.answers.len() + self.pending.len() >= MAX_QUERIES && !self.pending.contains(&call) {
            return Err(self.refuse(format!("a pass may ask at most {MAX_QUERIES} queries")));
        }
        self.pending.insert(call);
        Err(CallError::Pending)
    }

    pub(super) fn refuse(&mut self, why: String) -> CallError {
        self.fault.get_or_insert_with(|| Event::warning("QueryRefused", &why));
        CallError::Refused(why)
    }

    pub(super) fn note_trap(&mut self, call: &Call, why: &str) {
        self.fault.get_or_insert_with(|| Event::warning("DriverTrapped", format!("{call}: {why}")));
    }

    pub(super) fn has_pending(&self) -> bool {
        !self.pending.is_empty()
    }

    pub(super) fn take_pending(&mut self) -> Vec<Call> {
        Vec::from_iter(std::mem::take(&mut self.pending))
    }

    /// Whether an answer came from an earlier pass.
    pub(super) fn reused_an_answer(&self) -> bool {
        self.answers.keys().any(|call| self.kept.contains_key(call))
    }

    /// The answers that the application gave in this pass.
    pub(super) fn fresh_answers(&self) -> impl Iterator<Item = (&Call, &String)> {
        let fresh = self.answers.iter().filter(|(call, _)| !self.kept.contains_key(call));
        fresh.filter_map(|(call, answer)| Some((call, answer.as_ref().ok()?)))
    }

    /// Whether every query has an answer that is no error.
    pub fn all_answered(&self) -> bool {
        self.fault.is_none() && self.answers.values().all(Result::is_ok)
    }

    fn errors(&self) -> impl Iterator<Item = (&Call, &CallError)> {
        self.answers.iter().filter_map(|(call, answer)| Some((call, answer.as_ref().err()?)))
    }

    /// A failure that lies with the module or its grants, and not with the application.
    pub(super) fn fault(&self) -> Option<Event> {
        let refused = self.errors().find(|(_, error)| matches!(error, CallError::Refused(_)));
        let refused = refused.map(|(call, why)| format!("{call}: {why}"));
        self.fault.clone().or(refused.map(|why| Event::warning("QueryRefused", why)))
    }

    pub(super) fn warnings(&self) -> impl Iterator<Item = Event> {
        let failed = self.errors().filter(|(_, error)| !matches!(error, CallError::Refused(_)));
        failed.map(|(call, why)| Event::warning("QueryFailed", format!("{call}: {why}")))
    }
}
