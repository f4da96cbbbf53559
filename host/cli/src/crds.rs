//! Installs a module's CRDs without ever erasing a stored field.

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use super::install::{apply, id_of};
use super::{output, wait};
use kubegraft_cluster::Client;
use kubegraft_core::model::json::{items, text};
use kubegraft_core::model::{Kind, Manifest};

/// Marks a CRD that `load` installed. Its value is the name in the module's manifest.
const INSTALLED_FOR: &str = "kubegraft.dev/installed-for";
const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";

/// The module's CRDs, marked so that no GitOps tool prunes one, and every resource with it.
pub(super) fn objects(manifest: &Manifest) -> Vec<Value> {
    let marked = manifest.crds.iter().map(|crd| {
        let mut annotations = json!({
            INSTALLED_FOR: manifest.name,
            "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
            "helm.sh/resource-policy": "keep",
            "kustomize.toolkit.fluxcd.io/prune": "disabled",
        });
        let approval = "api-approved.kubernetes.io";
        json_patch::merge(
            &mut annotations,
            &json!({ approval: crd["metadata"]["annotations"][approval] }),
        );
        // Other metadata is dropped: an owner reference could get the CRD collected.
        json!({
            "apiVersion": crd["apiVersion"],
            "kind": crd["kind"],
            "metadata": { "name": crd["metadata"]["name"], "annotations": annotations },
            "spec": crd["spec"],
        })
    });
    marked.collect()
}

/// Whether a CRD may only stand in for another operator's: the module succeeds one, or the schema
/// leaves the kind's fields undescribed.
pub(super) fn is_stand_in(manifest: &Manifest, crd: &Value) -> bool {
    let mut versions = items(&crd["spec"]["versions"]).iter();
    !manifest.replaces.managers.is_empty()
        || !manifest.replaces.finalizers.is_empty()
        || versions.any(|version| version["schema"]["openAPIV3Schema"][PRESERVE] == true)
}

/// The CRDs to write: those that are missing, and those that an earlier load installed.
pub(super) async fn needed(client: &Client, manifest: &Manifest) -> Result<Vec<Value>> {
    let mut needed = vec![];
    for crd in objects(manifest) {
        let id = id_of(&crd);
        let Some(live) = client.get(&id).await.with_context(|| format!("cannot read {id}"))? else {
            output::result(format!("{} installs the CRD {}.", manifest.name, id.key));
            needed.push(crd);
            continue;
        };
        let live = live.to_value().map_err(anyhow::Error::msg)?;
        if live["metadata"]["annotations"][INSTALLED_FOR] != manifest.name {
            output::result(format!(
                "The CRD {} was installed by someone else, and stays as it is.",
                id.key
            ));
        } else if let Some(loss) = narrowing(&live["spec"], &crd["spec"]) {
            bail!(
                "the module's CRD {} is narrower than the installed one: {loss}, which would erase \
                 stored data; pass --keep-crds to load the module and leave its CRDs as they are",
                id.key
            );
        } else {
            needed.push(crd);
        }
    }
    Ok(needed)
}

pub(super) async fn install(client: &Client, crds: &[Value]) -> Result<()> {
    for crd in crds {
        apply(client, crd).await?;
    }
    for spec in crds.iter().map(|crd| &crd["spec"]) {
        for version in items(&spec["versions"]).iter().filter(|version| version["served"] == true) {
            let api_version = format!("{}/{}", text(&spec["group"]), text(&version["name"]));
            let (kind, plural) = (text(&spec["names"]["kind"]), text(&spec["names"]["plural"]));
            wait::served(client, &Kind::namespaced(&api_version, kind, plural)).await?;
        }
    }
    Ok(())
}

/// What the new spec of a CRD would lose of what the old one stores.
fn narrowing(old: &Value, new: &Value) -> Option<String> {
    let schema = |version: &Value| version["schema"]["openAPIV3Schema"].clone();
    let storage = items(&new["versions"]).iter().find(|version| version["storage"] == true);
    items(&old["versions"]).iter().find_map(|before| {
        let name = text(&before["name"]);
        let Some(after) = items(&new["versions"]).iter().find(|it| it["name"] == name) else {
            return Some(format!("it drops version {name}"));
        };
        // Whatever is written next passes through the new storage version's schema too.
        let stored = storage.filter(|_| before["storage"] == true);
        [after]
            .into_iter()
            .chain(stored)
            .find_map(|after| lost(name, &schema(before), &schema(after)))
    })
}

fn lost(path: &str, old: &Value, new: &Value) -> Option<String> {
    let open = |schema: &Value| schema[PRESERVE] == true;
    if new["type"].is_string()
        && old["type"] != new["type"]
        && (&old["type"], &new["type"]) != (&json!("integer"), &json!("number"))
    {
        return Some(format!("it changes the type of {path}"));
    }
    let names = |schema: &'_ Value| {
        schema["properties"].as_object().map(|it| it.keys().cloned().collect::<Vec<_>>())
    };
    let in_map = (old["additionalProperties"].is_object()).then(|| "*".to_owned());
    let unnamed = open(old) || in_map.is_some();
    // The schema of a field, which for one that is stored unexamined is "anything".
    let field = |schema: &Value, name: &str| {
        let described = schema["properties"].get(name).or(schema.get("additionalProperties"));
        described.cloned().or(open(schema).then(|| json!({ PRESERVE: true })))
    };
    if open(old) && !open(new) && new["type"].as_str().is_none_or(|it| it == "object") {
        return Some(format!("it stops keeping unknown fields in {path}"));
    }
    let described = names(new).filter(|_| unnamed).into_iter().chain(names(old)).flatten();
    let in_fields =
        described.chain(in_map).find_map(|name| match (field(old, &name)?, field(new, &name)) {
            (old, Some(new)) => lost(&format!("{path}.{name}"), &old, &new),
            (_, None) => Some(format!("it drops {path}.{name}")),
        });
    in_fields.or_else(|| lost(&format!("{path}[]"), old.get("items")?, new.get("items")?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spec(field: Value) -> Value {
        let schema = json!({ "type": "object", "properties": { "spec": field } });
        json!({ "versions": [{ "name": "v1", "storage": true, "schema": { "openAPIV3Schema": schema } }] })
    }

    fn with(properties: Value) -> Value {
        spec(json!({ "type": "object", "properties": properties }))
    }

    #[test]
    fn widening_is_allowed() {
        let old = with(json!({ "a": { "type": "string" } }));
        let wider = with(json!({ "a": { "type": "string" }, "b": { "type": "integer" } }));
        let open = spec(json!({ "type": "object", PRESERVE: true }));
        for new in [&old, &wider, &open] {
            assert_eq!(narrowing(&old, new), None);
        }
        assert_eq!(narrowing(&open, &open), None);
    }

    #[test]
    fn each_kind_of_loss_is_named() {
        let list = |item| json!({ "a": { "type": "array", "items": { "type": "object", "properties": item } } });
        let old = with(list(json!({ "b": { "type": "string" } })));
        assert_eq!(narrowing(&old, &with(list(json!({})))).unwrap(), "it drops v1.spec.a[].b");
        assert!(
            narrowing(&old, &with(json!({ "a": { "type": "string" } }))).unwrap().contains("type")
        );
        assert_eq!(narrowing(&old, &json!({ "versions": [] })).unwrap(), "it drops version v1");
        let open = spec(json!({ "type": "object", PRESERVE: true }));
        assert!(narrowing(&open, &old).unwrap().contains("unknown fields in v1.spec"));
    }
}
