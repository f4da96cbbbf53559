//! The application that the module manages, in the place of drivers and the network.

use std::collections::BTreeMap;

use kubegraft_core::model::{Call, CallAnswer, CallEnd, CallError, CallScope, Caller};
use parking_lot::Mutex;
use serde_json::Value;

/// Gives `null` to a call whose answer has not been set.
#[derive(Default)]
pub struct Application {
    answers: Mutex<BTreeMap<String, CallAnswer>>,
    rounds: Mutex<Vec<Vec<Call>>>,
}

impl Application {
    pub fn answer(&self, name: &str, answer: Value) {
        self.answers.lock().insert(name.into(), Ok(answer.to_string()));
    }

    pub fn fail(&self, name: &str, error: CallError) {
        self.answers.lock().insert(name.into(), Err(error));
    }

    /// The calls so far, grouped as they ran together.
    pub fn rounds(&self) -> Vec<Vec<Call>> {
        self.rounds.lock().clone()
    }

    /// How often this call has run.
    pub fn count(&self, name: &str) -> usize {
        self.rounds().iter().flatten().filter(|call| call.name == name).count()
    }
}

impl Caller for Application {
    fn run(&self, calls: &[Call], _: &CallScope) -> Vec<CallEnd> {
        self.rounds.lock().push(calls.to_vec());
        let answer = |call: &Call| self.answers.lock().get(&call.name).cloned();
        calls.iter().map(|call| answer(call).unwrap_or(Ok("null".into())).into()).collect()
    }
}
