//! The log lines of a pass.

use kubegraft_core::model::{Event, Level, Outcome, text};
use kubegraft_core::pass::{Decision, PassResult, Report};

/// Users filter on this, and see it in JSON logs, so it does not follow this file's path.
const TARGET: &str = "kubegraft::operator::controller";

pub fn guest_lines(decision: &Decision) {
    for (level, message) in &decision.logs {
        let message = text::line(message, 4096);
        match level {
            Level::Debug => tracing::debug!(target: "guest", "{message}"),
            Level::Info => tracing::info!(target: "guest", "{message}"),
            Level::Warn => tracing::warn!(target: "guest", "{message}"),
            Level::Error => tracing::error!(target: "guest", "{message}"),
        }
    }
}

pub fn pass(report: &Report) {
    guest_lines(&report.decision);
    let line = |text: String| text::line(&text, 2000);
    for id in &report.adopted {
        tracing::info!(target: TARGET, "{}", line(format!("adopted {id}")));
    }
    for step in &report.written {
        match step.verb() {
            "status" | "finalizer" => tracing::debug!(target: TARGET, "wrote the {}", step.verb()),
            "act" => tracing::info!(target: TARGET, "{}", line(step.reason())),
            verb => {
                tracing::info!(target: TARGET, "{}", line(format!("{verb} {}: {}", step.id, step.reason())))
            }
        }
    }
    if let Some(Event { reason, message, .. }) = &report.problem {
        tracing::warn!(target: TARGET, "{}", line(format!("{reason}: {message}")));
    }
    match &report.decision.result {
        PassResult::Returned(Outcome::Waiting(why)) => {
            tracing::debug!(target: TARGET, "{}", line(format!("waiting: {why}")))
        }
        result => tracing::debug!(target: TARGET, "{}", result.name()),
    }
}
