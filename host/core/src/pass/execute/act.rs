//! Sends an action, unless the same one has just been sent.

use std::time::Duration;

use super::executor::Executor;
use crate::model::{ActionResult, ApiError, Call, CallError, CallKind};
use crate::pass::view::View;
use crate::planner::Step;

impl Executor<'_> {
    /// Whether the step is an action that succeeded a moment ago, and whose effect has yet to show.
    pub(super) fn holds_back(&mut self, step: &Step) -> bool {
        let Some(call) = step.action().map(|action| &action.call) else { return false };
        let recent = self.memory.calls.recent(call, self.clock.now_unix_ms());
        let Some((wait, answer @ Ok(_))) = recent else { return false };
        self.action_results.push(ActionResult { call: call.clone(), answer: answer.clone() });
        self.result.repeat_in = Some(self.result.repeat_in.map_or(wait, |other| other.min(wait)));
        true
    }

    /// An action that failed a moment ago fails again in the same way, without being sent.
    pub(super) fn act(&mut self, call: &Call) -> Result<(), ApiError> {
        let result = match self.memory.calls.recent(call, self.clock.now_unix_ms()) {
            Some((_, answer)) => ActionResult { call: call.clone(), answer: answer.clone() },
            None => self.send_action(call),
        };
        let failure = result
            .answer
            .as_ref()
            .err()
            .map(|error| ApiError::new(0, error.reason(), format!("{}: {error}", call.name)));
        self.action_results.push(result);
        failure.map_or(Ok(()), Err)
    }

    fn send_action(&mut self, call: &Call) -> ActionResult {
        let scope = View::call_scope(self.pass, &self.decision.inputs, CallKind::Action);
        let ended = self.pass.caller.run(std::slice::from_ref(call), &scope).pop();
        let ended = ended.unwrap_or(CallError::Failed("it was not run".into()).into());
        let result = ActionResult { call: call.clone(), answer: ended.answer };
        let declared = self.pass.context.manifest.calls.action(&call.name);
        let seconds = declared.map_or(0, |action| action.repeat_after_seconds);
        let interval = Duration::from_secs(seconds.into());
        self.memory.calls.note_sent(&result, self.clock.now_unix_ms(), interval);
        let redactor = self.decision.redactor();
        let lines = ended.logs.into_iter().map(|(level, line)| (level, redactor.text(&line)));
        self.result.logs.extend(lines);
        self.changes += usize::from(result.answer.is_ok());
        // An action can take minutes, in which the parent may have changed.
        self.confirmed_for = 0;
        result
    }
}
