//! What a pass needs in order to reach the application, real or scripted.

use std::sync::Arc;

use crate::model::{Call, CallAnswer, CallError, CallKind, Context, Level};

/// Carries out queries and actions.
pub trait Caller: Send + Sync {
    /// Runs the calls at the same time, and blocks until each has ended. The results are in order.
    fn run(&self, calls: &[Call], scope: &CallScope) -> Vec<CallEnd>;
}

/// What the calls of one round have in common.
#[derive(Clone)]
pub struct CallScope {
    pub context: Arc<Context>,
    pub kind: CallKind,
    pub secrets: Arc<dyn Secrets>,
}

/// The Secrets that a parent's drivers may read.
pub trait Secrets: Send + Sync {
    /// One value. Without a namespace, the Secret is in the parent's.
    fn value(
        &self,
        namespace: Option<&str>,
        name: &str,
        key: &str,
    ) -> Result<Option<Vec<u8>>, CallError>;
}

/// How a call ended. None of it holds a value that the driver read from a Secret.
pub struct CallEnd {
    pub answer: CallAnswer,
    pub logs: Vec<(Level, String)>,
    /// The error is the driver's panic, or a limit that it exceeded.
    pub trapped: bool,
}

impl From<CallAnswer> for CallEnd {
    fn from(answer: CallAnswer) -> Self {
        Self { answer, logs: vec![], trapped: false }
    }
}

impl From<CallError> for CallEnd {
    fn from(error: CallError) -> Self {
        Err(error).into()
    }
}

/// Opens no connection, and finds every target unreachable for this reason.
pub struct NoCaller(pub &'static str);

impl Caller for NoCaller {
    fn run(&self, calls: &[Call], _: &CallScope) -> Vec<CallEnd> {
        calls.iter().map(|_| CallError::Unreachable(self.0.into()).into()).collect()
    }
}
