//! Reads, asks for, grants and revokes a module's rights, with the caller's credentials.

use std::collections::HashSet;
use std::io::{BufRead, IsTerminal};

use anyhow::{Context, Result, bail, ensure};
use k8s_openapi::api::rbac::v1::PolicyRule;
use kubegraft_api::{Grants, RIGHTS_LABEL, binding_kinds, role_kinds};
use kubegraft_cluster::{Client, Query};
use kubegraft_core::model::{Manifest, ObjectId, Selector};
use serde_json::json;

use crate::cluster::objects::{apply, id_of};
use crate::cluster::{rbac, wait};
use crate::output;

/// The rights that earlier loads have given a module.
pub async fn held(client: &Client, module: &str) -> Result<Grants> {
    let mut rights = Grants::default();
    let query = Query { labels: Selector::equals(RIGHTS_LABEL, module), ..Query::default() };
    for kind in role_kinds() {
        for role in client.list(&kind, &query).await.context("cannot read the module's rights")? {
            let rules: Option<Vec<PolicyRule>> = serde_json::from_value(role.field("rules")?)
                .with_context(|| format!("cannot read {}", role.id))?;
            rights.add_rules(role.id.key.namespace(), &rules.unwrap_or_default());
        }
    }
    Ok(rights)
}

/// Those of `held` that are still bound. Deleting a binding is how rights are revoked.
pub async fn in_force(client: &Client, module: &str, held: &Grants) -> Result<Grants> {
    let mut rights = held.clone();
    for namespace in held.rules().into_keys() {
        let [_, binding] = rbac::role_and_binding(module, namespace, vec![]);
        let id = id_of(&binding);
        let binding = client.get(&id).await.with_context(|| format!("cannot read {id}"))?;
        if binding.is_none_or(|binding| binding.meta.deleting) {
            rights.remove_rules(namespace);
        }
    }
    Ok(rights)
}

/// The rights that earlier loads have given a module, and that are still in force.
pub async fn bound(client: &Client, module: &str) -> Result<Grants> {
    in_force(client, module, &held(client, module).await?).await
}

/// The namespaces that the manifest names and that these rights need, but that do not exist.
pub async fn missing_namespaces(
    client: &Client,
    manifest: &Manifest,
    rights: &Grants,
) -> Result<Vec<String>> {
    let (declared, mut missing) = (Grants::needed(manifest, &[]), vec![]);
    for name in &declared.namespaces() & &rights.namespaces() {
        let id = id_of(&rbac::namespace("", name));
        if client.get(&id).await.with_context(|| format!("cannot read {id}"))?.is_none() {
            missing.push(name.to_owned());
        }
    }
    Ok(missing)
}

/// A Role needs its namespace, so not even a module that owns the Namespace can be the first to
/// make it. No command ever deletes it.
pub async fn create_namespace(client: &Client, module: &str, name: &str) -> Result<()> {
    let object = rbac::namespace(module, name);
    let created = client.create(&id_of(&object), &object).await;
    created.map(drop).with_context(|| format!("cannot create the namespace {name}"))
}

/// Shows what a module asks for, and gets consent for whatever of it is new.
pub fn ask(
    module: &str,
    manifest: &Manifest,
    needed: &Grants,
    held: &Grants,
    new_hooks: &[String],
    yes: bool,
) -> Result<()> {
    let new = needed.beyond(held);
    if new.is_empty() && new_hooks.is_empty() {
        output::result(format!("{module} asks for no new rights."));
        return Ok(());
    }
    let more = if held.is_empty() { "" } else { " new" };
    let new = describe(manifest, &new, new_hooks);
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

/// The lines that list some rights, and then what the module's webhooks may do.
pub fn describe(manifest: &Manifest, rights: &Grants, hooks: &[String]) -> String {
    let hooks: String = hooks.iter().map(|hook| format!("  {hook}\n")).collect();
    rights.describe(Some(manifest)) + &hooks
}

/// Gives a module exactly these rights.
pub async fn set(client: &Client, module: &str, rights: &Grants) -> Result<()> {
    let objects = if rights.is_empty() { vec![] } else { rbac::objects(module, rights) };
    let query = Query {
        labels: Selector::equals(RIGHTS_LABEL, module),
        metadata_only: true,
        ..Query::default()
    };
    let mut existing = vec![];
    for kind in binding_kinds().into_iter().chain(role_kinds()) {
        existing
            .extend(client.list(&kind, &query).await.context("cannot read the module's rights")?);
    }
    let wanted: HashSet<ObjectId> = objects.iter().map(id_of).collect();
    // An apply would not bring back an object that is being deleted.
    for going in
        existing.iter().filter(|object| object.meta.deleting && wanted.contains(&object.id))
    {
        wait::removed(client, &going.id).await?;
    }
    for object in &objects {
        apply(client, object).await?;
    }
    let mut dropped: Vec<_> =
        existing.iter().map(|object| object.id.clone()).filter(|id| !wanted.contains(id)).collect();
    // An account with no rights of ours may be the administrator's own.
    if objects.is_empty() && !existing.is_empty() {
        dropped.extend(rbac::objects(module, rights).iter().map(id_of));
    }
    let mut held = vec![];
    for id in &dropped {
        held.extend(
            client.delete(id, &json!({})).await.with_context(|| format!("cannot delete {id}"))?,
        );
    }
    for object in held {
        wait::removed(client, &object.id).await?;
    }
    Ok(())
}
