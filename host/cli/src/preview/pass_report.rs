//! What one pass read and decided, as `explain` and `replay` print it.

use kubegraft_core::model::{Context, Field, text};
use kubegraft_core::pass::{Answer, Decision, Read};
use serde::Serialize;
use serde_json::Value;

use crate::output;
use crate::preview::print;
use crate::preview::report::ParentDiff;

/// What a pass read and decided.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PassReport {
    outcome: String,
    reads: Vec<String>,
    logs: Vec<String>,
    events: Vec<String>,
    /// The status that the parent would get, if it would change.
    status: Option<Value>,
    parent: ParentDiff,
}

impl PassReport {
    pub fn of(context: &Context, decision: &Decision) -> Self {
        let events =
            decision.plan.events.iter().map(|event| format!("{}: {}", event.reason, event.message));
        let redactor = decision.object_redactor(context);
        let reads = decision.reads.iter().map(|(read, answer)| describe(read, answer));
        let mut status = decision.status().ok().flatten();
        status.iter_mut().for_each(|status| redactor.value(Field::default(), status));
        Self {
            outcome: decision.result.to_string(),
            reads: reads.map(|read| redactor.field(Field::Name, &read)).collect(),
            logs: decision.logs.iter().map(|(_, line)| line.clone()).collect(),
            events: events.collect(),
            status,
            parent: ParentDiff::of(context, decision, &redactor),
        }
    }

    pub fn print(&self) {
        section("Outcome:", std::slice::from_ref(&self.outcome));
        section("Reads:", &self.reads);
        section("Logs:", &self.logs);
        section("Events:", &self.events);
        let status = self.status.as_ref().map(kubegraft_testkit::files::to_yaml);
        let status = status.unwrap_or("stays as it is".into());
        section("Status:", &Vec::from_iter(status.lines().map(String::from)));
        section("Writes:", &self.parent.reasons());
        print::parent(&self.parent);
    }
}

pub fn section(label: &str, entries: &[String]) {
    // An entry's later lines are indented, so that a module's message cannot pass for several.
    let lines = entries.iter().flat_map(|entry| entry.lines().enumerate());
    for (index, (within, line)) in lines.enumerate() {
        let (label, indent) =
            (if index == 0 { label } else { "" }, if within == 0 { "" } else { "| " });
        output::result(format!("{label:14}{indent}{line}"));
    }
}

fn describe(read: &Read, answer: &Answer) -> String {
    let question = match read {
        Read::Children(kind) => format!("{} children", kind.kind),
        Read::Get(id) => id.to_string(),
        Read::List { kind, namespace, selector } => {
            let within = namespace.iter().map(|namespace| format!(" in {namespace}"));
            let matching = (!selector.is_empty()).then(|| format!(" with {selector}"));
            format!("every {}{}", kind.kind, within.chain(matching).collect::<String>())
        }
    };
    let found = match (read, answer.as_deref()) {
        (_, Err(why)) => why.to_string(),
        (Read::Get(_), Ok([])) => "absent".into(),
        (Read::Get(_), Ok(_)) => "found".into(),
        (_, Ok([])) => "none".into(),
        (_, Ok(objects)) => {
            let names: Vec<_> = objects.iter().map(|object| &*object.id.key.name).collect();
            text::line(&names.join(", "), 300)
        }
    };
    format!("{question}: {found}")
}
