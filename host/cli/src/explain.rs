//! `kubegraft explain`.

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use super::connect::Target;
use super::diff::{self, ParentDiff};
use super::output::{self, Format};
use super::subject::{self, Subject};
use kubegraft_cluster::Query;
use kubegraft_core::model::{Context, Field, Kind, text};
use kubegraft_core::pass::{Answer, Decision, Read};

/// Say which revision handles a parent, what it reads, what it would write, and its last failure
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubegraft explain app/hello -n shop")]
pub(super) struct Args {
    #[command(flatten)]
    subject: subject::Args,
    /// Print it as data
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Explanation {
    module: String,
    revision: String,
    #[serde(rename = "onTrial")]
    canary: bool,
    #[serde(flatten)]
    pass: Account,
    last_failure: Option<String>,
}

/// What a pass read and decided.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Account {
    outcome: String,
    reads: Vec<String>,
    logs: Vec<String>,
    events: Vec<String>,
    /// The status that the parent would get, if it would change.
    status: Option<Value>,
    parent: ParentDiff,
}

pub(super) async fn run(target: &Target, args: Args) -> Result<()> {
    let subject = args.subject.find(target).await?;
    let explanation = Explanation {
        module: subject.module.name().into(),
        revision: subject.loaded.revision.id.clone(),
        canary: subject.canary,
        pass: Account::of(&subject.loaded.pass.context, &subject.decision),
        // An earlier release may have written it.
        last_failure: last_failure(&subject)
            .await
            .map(|said| subject.decision.redactor().text(&said)),
    };
    if let Some(format) = args.output {
        return output::document(format, &explanation);
    }
    let Explanation { module, revision, canary, pass, last_failure } = explanation;
    let trial = if canary { ", on trial in a rollout" } else { "" };
    section(
        "Module:",
        &[format!("{module}, revision {revision}{trial} ({:?})", subject.module.spec.mode)],
    );
    section("Last failure:", &[last_failure.unwrap_or("none".into())]);
    pass.print();
    Ok(())
}

fn section(label: &str, entries: &[String]) {
    // An entry's later lines are indented, so that a module's message cannot pass for several.
    let lines = entries.iter().flat_map(|entry| entry.lines().enumerate());
    for (index, (within, line)) in lines.enumerate() {
        let (label, indent) =
            (if index == 0 { label } else { "" }, if within == 0 { "" } else { "| " });
        output::result(format!("{label:14}{indent}{line}"));
    }
}

impl Account {
    pub(super) fn of(context: &Context, decision: &Decision) -> Self {
        let events = decision.plan.events.iter().map(|it| format!("{}: {}", it.reason, it.message));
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

    pub(super) fn print(&self) {
        section("Outcome:", std::slice::from_ref(&self.outcome));
        section("Reads:", &self.reads);
        section("Logs:", &self.logs);
        section("Events:", &self.events);
        let status = self.status.as_ref().map(kubegraft_testkit::files::to_yaml);
        let status = status.unwrap_or("stays as it is".into());
        section("Status:", &Vec::from_iter(status.lines().map(String::from)));
        section("Writes:", &self.parent.reasons());
        diff::print_changes(&self.parent);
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

/// The module's latest warning on the parent. The cluster keeps events for about an hour.
async fn last_failure(
    Subject { client, module, loaded, decision, .. }: &Subject,
) -> Option<String> {
    let (parent, source) = (&decision.inputs.parent, loaded.pass.context.manager());
    let namespace = Some(parent.id.key.namespace().unwrap_or("default").into());
    let (kind, query) =
        (Kind::namespaced("v1", "Event", "events"), Query { namespace, ..Query::default() });
    let events = client.list(&kind, &query).await;
    let events =
        events.inspect_err(|why| output::note(format!("warning: cannot read events: {why}")));
    let events = events
        .unwrap_or_default()
        .into_iter()
        .filter_map(|it| Some((it.version(), it.to_value().ok()?)));
    let warnings = events.filter(|(_, event)| {
        event["type"] == "Warning"
            && event["involvedObject"]["uid"] == *parent.meta.uid
            && event["source"]["component"] == source
    });
    let latest = warnings.max_by_key(|(version, _)| *version).map(|(_, event)| {
        let [reason, message, time] =
            ["reason", "message", "lastTimestamp"].map(|key| event[key].as_str());
        format!("{}: {} ({})", reason.unwrap_or("-"), message.unwrap_or("-"), time.unwrap_or("-"))
    });
    let mut failing = module.status.iter().flat_map(|status| &status.failing_parents);
    let listed = failing.find(|failing| failing.name == parent.id.key.to_string());
    latest.or(listed.map(|failing| format!("{}: {}", failing.reason, failing.message)))
}
