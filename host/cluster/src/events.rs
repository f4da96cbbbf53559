//! Writes Events, and only those that say something new.

use std::collections::HashSet;
use std::time::Instant;

use kubegraft_core::model::{ApiError, Event, Kind, Object, ObjectId, json as values, text};
use serde_json::json;

use crate::client::{Client, Patch};

const BURST: f64 = 25.0;
const SECONDS_PER_EVENT: f64 = 5.0;

/// The events of one object.
#[derive(Default)]
pub struct EventLog {
    /// The names of the events in the last batch. `None` until this process has seen a batch.
    last: Option<HashSet<String>>,
    /// How much of the burst is used up, as of when.
    used: Option<(f64, Instant)>,
}

impl EventLog {
    /// Writes the events that the last batch did not have. A failure is logged, and the next batch
    /// tries again.
    pub async fn publish(
        &mut self,
        client: &Client,
        source: &str,
        about: &Object,
        events: &[Event],
    ) {
        let (last, mut now) = (self.last.take(), HashSet::new());
        for event in events {
            let name = name(about, source, event);
            if now.contains(&name) || last.as_ref().is_some_and(|last| last.contains(&name)) {
                now.insert(name);
            } else if self.take_token() {
                match write(client, source, about, event, &name, last.is_some()).await {
                    Ok(()) => _ = now.insert(name),
                    Err(why) => tracing::debug!("cannot write an event for {}: {why}", about.id),
                }
            }
        }
        self.last = Some(now);
    }

    fn take_token(&mut self) -> bool {
        let drained =
            |(used, at): (f64, Instant)| used - at.elapsed().as_secs_f64() / SECONDS_PER_EVENT;
        let used = self.used.map_or(0.0, drained).max(0.0);
        let allowed = used + 1.0 <= BURST;
        self.used = Some((used + f64::from(u8::from(allowed)), Instant::now()));
        allowed
    }
}

/// The same event always has the same name, so a restarted host finds it and does not repeat it.
fn name(about: &Object, source: &str, event: &Event) -> String {
    let content = json!([*about.meta.uid, source, event]).to_string();
    let stem = about.id.key.name.chars().filter(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
    format!(
        "{}-{}",
        stem.chain(['e']).take(40).collect::<String>(),
        &values::sha256(content.as_bytes())[..20]
    )
}

async fn write(
    client: &Client,
    source: &str,
    about: &Object,
    event: &Event,
    name: &str,
    recurred: bool,
) -> Result<(), ApiError> {
    let ObjectId { kind, key } = &about.id;
    let namespace = key.namespace().unwrap_or("default");
    let id = ObjectId::new(&Kind::namespaced("v1", "Event", "events"), namespace, name);
    let now = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    if let Some(earlier) = client.get(&id).await? {
        if recurred {
            let count = earlier.field("count").ok().and_then(|count| count.as_u64()).unwrap_or(1);
            let again = json!({ "count": count + 1, "lastTimestamp": now });
            client.patch(&id, "", Patch::Merge, "kubegraft", &again).await?;
        }
        return Ok(());
    }
    let lines: Vec<String> = event.message.lines().map(|line| text::line(line, 1000)).collect();
    let object = json!({
        "metadata": { "name": name },
        "involvedObject": {
            "apiVersion": kind.api_version,
            "kind": kind.kind,
            "namespace": key.namespace(),
            "name": *key.name,
            "uid": *about.meta.uid,
        },
        "type": if event.warning { "Warning" } else { "Normal" },
        "reason": text::line(&event.reason, 120),
        "message": lines.join(" "),
        "source": { "component": source },
        "reportingComponent": source,
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    });
    client.create(&id, &object).await.map(drop)
}
