//! The API server's own record of who wrote and watched what.

use std::io::{Read, Seek, SeekFrom};

use kubegraft_testkit::local::ControlPlane;
use serde_json::Value;

/// A place in the audit log. `Mark::default()` is its start.
#[derive(Clone, Copy, Default)]
pub struct Mark(u64);

/// A write that was answered, whether or not it succeeded, or the start of a watch.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// `create`, `update`, `patch` (which includes apply), `delete` or `watch`.
    pub verb: String,
    /// The plural, with any subresource: `deployments`, `apps/status`.
    pub resource: String,
    pub namespace: String,
    pub name: String,
    pub code: u16,
    /// Whose rights were used: the impersonated user if there is one.
    pub user: String,
    /// The path with its query.
    pub uri: String,
    /// When the API server received it and when it had answered, in RFC 3339.
    pub received: String,
    pub answered: String,
    pub(super) credential: String,
}

pub fn mark(plane: &ControlPlane) -> Mark {
    Mark(plane.audit_log().metadata().map_or(0, |file| file.len()))
}

pub fn since(plane: &ControlPlane, mark: Mark) -> Vec<Call> {
    let mut file = std::fs::File::open(plane.audit_log()).unwrap();
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(mark.0)).and_then(|_| file.read_to_end(&mut bytes)).unwrap();
    // The first and the last line may be cut.
    let lines = bytes.split(|byte| *byte == b'\n');
    let entries = lines.filter_map(|line| serde_json::from_slice::<Value>(line).ok());
    entries
        .filter(|entry| entry["verb"] != "watch" || entry["stage"] == "ResponseStarted")
        .map(|entry| call(&entry))
        .collect()
}

fn call(entry: &Value) -> Call {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let object = &entry["objectRef"];
    let resource = format!("{}/{}", text(&object["resource"]), text(&object["subresource"]));
    Call {
        verb: text(&entry["verb"]),
        resource: resource.trim_end_matches('/').to_owned(),
        namespace: text(&object["namespace"]),
        name: text(&object["name"]),
        code: entry["responseStatus"]["code"].as_u64().unwrap_or_default() as u16,
        user: text(&entry.get("impersonatedUser").unwrap_or(&entry["user"])["username"]),
        uri: text(&entry["requestURI"]),
        received: text(&entry["requestReceivedTimestamp"]),
        answered: text(&entry["stageTimestamp"]),
        credential: text(&entry["user"]["extra"]["authentication.kubernetes.io/credential-id"][0]),
    }
}
