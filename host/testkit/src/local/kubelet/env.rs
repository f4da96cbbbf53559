//! A container's variables.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use kubegraft_core::model::json::{items, text};
use serde_json::Value;

use super::sources;
use super::state::Pod;

type Variables = BTreeMap<String, String>;

/// The variables that a container's spec defines.
pub async fn variables(pod: &Pod, container: &Value) -> Result<Variables> {
    let mut variables = Variables::new();
    for source in items(&container["envFrom"]) {
        let values = match source.get("secretRef") {
            Some(reference) => read(pod, "secrets", reference).await?,
            None => read(pod, "configmaps", &source["configMapRef"]).await?,
        };
        let prefix = text(&source["prefix"]);
        variables.extend(values.into_iter().map(|(key, value)| (format!("{prefix}{key}"), value)));
    }
    for variable in items(&container["env"]) {
        let from = &variable["valueFrom"];
        let value = if let Some(reference) = from.get("secretKeyRef") {
            read_key(pod, "secrets", reference).await?
        } else if let Some(reference) = from.get("configMapKeyRef") {
            read_key(pod, "configmaps", reference).await?
        } else if let Some(reference) = from.get("fieldRef") {
            Some(field(pod, text(&reference["fieldPath"])))
        } else {
            Some(expand(text(&variable["value"]), &variables))
        };
        variables.extend(value.map(|value| (text(&variable["name"]).to_owned(), value)));
    }
    Ok(variables)
}

async fn read(pod: &Pod, plural: &str, reference: &Value) -> Result<Variables> {
    let object = pod.neighbour(plural, text(&reference["name"])).get().await?;
    let optional = reference["optional"] == true;
    ensure!(optional || !object.is_null(), "{plural} {} not found", reference["name"]);
    let values = sources::data(plural, &object)?.into_iter();
    Ok(values.map(|(key, bytes)| (key, String::from_utf8_lossy(&bytes).into())).collect())
}

async fn read_key(pod: &Pod, plural: &str, reference: &Value) -> Result<Option<String>> {
    let (name, key) = (&reference["name"], &reference["key"]);
    let value = read(pod, plural, reference).await?.remove(text(key));
    ensure!(value.is_some() || reference["optional"] == true, "{plural} {name} has no key {key}");
    Ok(value)
}

fn field(pod: &Pod, path: &str) -> String {
    match path {
        "status.podIP" | "status.podIPs" => pod.link.address.to_string(),
        "status.hostIP" | "status.hostIPs" => pod.host_ip.clone(),
        _ => sources::field(&pod.object.borrow(), path),
    }
}

/// Replaces each `$(NAME)` that is defined, and each `$$` by `$`.
pub fn expand(mut rest: &str, variables: &Variables) -> String {
    let mut result = String::new();
    while let Some((before, after)) = rest.split_once('$') {
        result += before;
        if let Some((name, after)) = after.strip_prefix('(').and_then(|open| open.split_once(')')) {
            result += &variables.get(name).cloned().unwrap_or_else(|| format!("$({name})"));
            rest = after;
        } else {
            result.push('$');
            rest = after.strip_prefix('$').unwrap_or(after);
        }
    }
    result + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_expand_as_in_kubernetes() {
        let variables = Variables::from([("A".into(), "$(B)".into()), ("B".into(), "b".into())]);
        for (given, expanded) in [
            ("x$(B)y$(B)", "xbyb"),
            ("$(A)", "$(B)"),
            ("$$(B) $$$(B)", "$(B) $b"),
            ("$(MISSING) $(cat $$x) $()", "$(MISSING) $(cat $$x) $()"),
            ("$B ${B} $(B é$", "$B ${B} $(B é$"),
        ] {
            assert_eq!(expand(given, &variables), expanded);
        }
    }
}
