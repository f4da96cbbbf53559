//! Names the fields of a spec that have no effect.

use std::collections::BTreeSet;

use kubegraft_sdk::prelude::*;

use crate::group::SYNC_GROUPS;
use crate::spec::Spec;

/// `unread` is what `Spec::parse` found in `json`.
pub fn fields(spec: &Spec, json: &Value, unread: &[Vec<String>]) -> BTreeSet<String> {
    let is_sync = |path: &[String]| path[0] == "sync" || SYNC_GROUPS.contains(&path[0].as_str());
    let mut found: BTreeSet<String> = unread
        .iter()
        .filter(|path| !is_sync(path) && !is_empty(follow(json, path)))
        .map(|path| path.join("."))
        .collect();

    let metrics = &spec.metrics;
    let wants_sidecar = metrics.mode.as_deref().is_some_and(|mode| mode != "internal");
    let no_sidecar = metrics.enabled && spec.exporter_image().is_none();
    let method = spec.communication_method.as_deref().unwrap_or("headless");
    for (path, set) in [
        ("sync", spec.sync.enabled),
        ("chaos", spec.chaos.enabled),
        ("license", !spec.license.secret_name.is_empty()),
        (
            "communicationMethod",
            !["headless", "dns", "short-dns", "headless-dns"].contains(&method),
        ),
        ("communicationMethod (headless-dns is taken as dns)", method == "headless-dns"),
        ("metrics.mode (needs metrics.image)", no_sidecar && wants_sidecar),
        ("metrics.port (needs metrics.image)", no_sidecar && metrics.port.is_some()),
        ("metrics.tls (needs metrics.image)", no_sidecar && metrics.tls == Some(false)),
    ] {
        found.extend(set.then(|| path.to_owned()));
    }
    for group in spec.groups() {
        let (key, servers) = (group.key(), spec.servers(group));
        if servers.volume_claim_template.is_some()
            && servers.resources.requests.contains_key("storage")
        {
            found.insert(format!("{key}.resources.requests.storage (volumeClaimTemplate is used)"));
        }
    }
    found.iter().map(|path| format!("spec.{path}")).collect()
}

fn follow<'a>(json: &'a Value, path: &[String]) -> &'a Value {
    path.iter().fold(json, |value, step| match step.parse::<usize>() {
        Ok(index) if value.is_array() => &value[index],
        _ => &value[step],
    })
}

/// Go clients write out empty structs, which ask for nothing.
fn is_empty(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.values().all(is_empty),
        Value::Array(items) => items.is_empty(),
        other => other.is_null(),
    }
}
