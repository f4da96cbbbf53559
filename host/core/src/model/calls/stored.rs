//! Calls and their answers as recordings and Events hold them.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::{ActionResult, Call, CallAnswer, CallError, CallTarget, Failure};

/// A call with its answer, or with its error.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredCall {
    pub name: String,
    pub targets: Vec<CallTarget>,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub arguments: Value,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub answer: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<CallError>,
}

impl StoredCall {
    pub fn new(call: &Call, answer: &CallAnswer) -> Self {
        // The host has checked that both texts are JSON.
        let parse = |json: &str| serde_json::from_str(json).unwrap_or_default();
        Self {
            name: call.name.clone(),
            targets: call.targets.clone(),
            arguments: parse(&call.arguments),
            answer: answer.as_deref().map(parse).unwrap_or_default(),
            error: answer.clone().err(),
        }
    }

    pub fn call(&self) -> Call {
        let (name, targets) = (self.name.clone(), self.targets.clone());
        Call { name, targets, arguments: self.arguments.to_string() }
    }

    pub fn answer(&self) -> CallAnswer {
        self.error.clone().map_or_else(|| Ok(self.answer.to_string()), Err)
    }
}

/// What a pass leaves for the next one to read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LastPass {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<Failure>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub action_results: Vec<StoredCall>,
}

impl LastPass {
    /// The annotation of a failure's Event that holds this as JSON. Only the host's memory has it
    /// otherwise, and `explain` and `record` need it to run the pass that the host would.
    pub const ANNOTATION: &str = "kubegraft.dev/last-pass";

    pub fn new(failures: &[Failure], action_results: &[ActionResult]) -> Self {
        let stored = |result: &ActionResult| StoredCall::new(&result.call, &result.answer);
        Self {
            failures: failures.to_vec(),
            action_results: action_results.iter().map(stored).collect(),
        }
    }

    pub fn action_results(&self) -> Vec<ActionResult> {
        let result =
            |stored: &StoredCall| ActionResult { call: stored.call(), answer: stored.answer() };
        self.action_results.iter().map(result).collect()
    }
}
