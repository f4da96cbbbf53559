//! A module's ServiceAccount and RBAC, which the commands write with the caller's credentials.

use std::io::{BufRead, IsTerminal};

use anyhow::{Context, Result, bail, ensure};
use kubegraft_api::rights::Rights;
use kubegraft_cluster::{Client, Query};
use kubegraft_core::model::{Kind, MODULES_NAMESPACE, Manifest, Selector};
use serde_json::{Value, json};

use crate::cluster::objects::{apply, id_of};
use crate::output;

const RBAC: &str = "rbac.authorization.k8s.io";
/// Labels a module's RBAC. It is not the label of children, because a module that owns Roles would
/// then take its own for children.
const LABEL: &str = "kubegraft.dev/rights-of";
/// Marks a namespace that was made to hold a module's Role.
const CREATED_FOR: &str = "kubegraft.dev/created-for";

fn metadata(module: &str, name: &str, namespace: Option<&str>) -> Value {
    let mut metadata = json!({ "name": name, "namespace": namespace, "labels": { LABEL: module } });
    kubegraft_core::model::json::drop_nulls(&mut metadata);
    metadata
}

fn account(module: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "ServiceAccount",
        "metadata": metadata(module, module, Some(MODULES_NAMESPACE)),
        "automountServiceAccountToken": false,
    })
}

fn role_and_binding(module: &str, namespace: Option<&str>, rules: &[Value]) -> [Value; 2] {
    let (name, api_version) = (format!("kubegraft:module:{module}"), format!("{RBAC}/v1"));
    let kind = if namespace.is_some() { "Role" } else { "ClusterRole" };
    let metadata = metadata(module, &name, namespace);
    [
        json!({ "apiVersion": api_version, "kind": kind, "metadata": metadata, "rules": rules }),
        json!({
            "apiVersion": api_version,
            "kind": format!("{kind}Binding"),
            "metadata": metadata,
            "roleRef": { "apiGroup": RBAC, "kind": kind, "name": name },
            "subjects": [{ "kind": "ServiceAccount", "name": module, "namespace": MODULES_NAMESPACE }],
        }),
    ]
}

/// The objects that give a module exactly these rights.
pub fn objects(module: &str, rights: &Rights) -> Vec<Value> {
    let rules = rights.rules().into_iter();
    let rbac = rules.flat_map(|(namespace, rules)| role_and_binding(module, namespace, &rules));
    [account(module)].into_iter().chain(rbac).collect()
}

/// The rights that earlier loads have given a module.
pub async fn held(client: &Client, module: &str) -> Result<Rights> {
    let (api_version, mut rights) = (format!("{RBAC}/v1"), Rights::default());
    let query = Query { labels: Selector::equals(LABEL, module), ..Query::default() };
    for kind in [
        Kind::cluster(&api_version, "ClusterRole", "clusterroles"),
        Kind::namespaced(&api_version, "Role", "roles"),
    ] {
        for role in client.list(&kind, &query).await.context("cannot read the module's rights")? {
            rights.add_rules(role.id.key.namespace(), &role.field("rules").unwrap_or_default());
        }
    }
    Ok(rights)
}

/// Those of `held` that are still bound. Deleting a binding is how rights are revoked.
pub async fn in_force(client: &Client, module: &str, held: &Rights) -> Result<Rights> {
    let mut rights = held.clone();
    for namespace in held.rules().into_keys() {
        let [_, binding] = role_and_binding(module, namespace, &[]);
        let id = id_of(&binding);
        if client.get(&id).await.with_context(|| format!("cannot read {id}"))?.is_none() {
            rights.0.retain(|right| right.namespace.as_deref() != namespace);
        }
    }
    Ok(rights)
}

/// The namespaces that the manifest names and that these rights need, but that do not exist.
pub async fn missing_namespaces(
    client: &Client,
    manifest: &Manifest,
    rights: &Rights,
) -> Result<Vec<String>> {
    let (declared, mut missing) = (Rights::needed(manifest, &[]), vec![]);
    for name in &declared.namespaces() & &rights.namespaces() {
        let id = id_of(&namespace("", name));
        if client.get(&id).await.with_context(|| format!("cannot read {id}"))?.is_none() {
            missing.push(name.to_owned());
        }
    }
    Ok(missing)
}

fn namespace(module: &str, name: &str) -> Value {
    let metadata = json!({ "name": name, "annotations": { CREATED_FOR: module } });
    json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": metadata })
}

/// A Role needs its namespace, so not even a module that owns the Namespace can be the first to
/// make it. No command ever deletes it.
pub async fn create_namespace(client: &Client, module: &str, name: &str) -> Result<()> {
    let object = namespace(module, name);
    let created = client.create(&id_of(&object), &object).await;
    created.map(drop).with_context(|| format!("cannot create the namespace {name}"))
}

/// Shows what a module asks for, and gets consent for whatever of it is new.
pub fn ask(module: &str, needed: &Rights, held: &Rights, yes: bool) -> Result<()> {
    let new = needed.beyond(held);
    if new.0.is_empty() {
        output::result(format!("{module} asks for no new rights."));
        return Ok(());
    }
    let more = if held.0.is_empty() { "" } else { " new" };
    format!("{module} asks for these{more} rights:\n{new}").lines().for_each(output::result);
    if yes {
        return Ok(());
    }
    if !std::io::stdin().is_terminal() {
        bail!("new rights need your consent; run the command again with --yes to grant them");
    }
    eprint!("Grant them? [y/N] ");
    let answer = std::io::stdin().lock().lines().next().transpose()?.unwrap_or_default();
    ensure!(matches!(answer.trim(), "y" | "Y" | "yes"), "not granted, so nothing was changed");
    Ok(())
}

/// Changes a module's rights from `held` to `rights`.
pub async fn set(client: &Client, module: &str, held: &Rights, rights: &Rights) -> Result<()> {
    if rights.0.is_empty() {
        return remove(client, objects(module, held)).await;
    }
    for object in objects(module, rights) {
        apply(client, &object).await?;
    }
    let (before, after) = (held.rules(), rights.rules());
    let dropped = before.keys().filter(|namespace| !after.contains_key(*namespace));
    remove(
        client,
        dropped.flat_map(|namespace| role_and_binding(module, *namespace, &[])).collect(),
    )
    .await
}

/// Removes a module's rights and its ServiceAccount.
pub async fn revoke(client: &Client, module: &str) -> Result<()> {
    let held = held(client, module).await?;
    if held.0.is_empty() { Ok(()) } else { remove(client, objects(module, &held)).await }
}

async fn remove(client: &Client, objects: Vec<Value>) -> Result<()> {
    for id in objects.iter().rev().map(id_of) {
        client.delete(&id, &json!({})).await.with_context(|| format!("cannot delete {id}"))?;
    }
    Ok(())
}
