//! The finalizer on a PolicyModule, and what must happen before it goes.

use std::sync::Arc;

use kubegraft_api::{PolicyModule, RELEASE_FINALIZER};
use kubegraft_cluster::{Client, Patch, Query};
use kubegraft_core::model::{ApiError, Context, Object};
use kubegraft_core::planner;
use serde_json::json;

/// Adds or removes the PolicyModule's own finalizer.
pub async fn set(client: &Client, module: &PolicyModule, held: bool) -> Result<(), ApiError> {
    let mut finalizers = module.metadata.finalizers.clone().unwrap_or_default();
    if finalizers.iter().any(|name| name == RELEASE_FINALIZER) == held {
        return Ok(());
    }
    finalizers.retain(|name| name != RELEASE_FINALIZER);
    finalizers.extend(held.then(|| RELEASE_FINALIZER.into()));
    let version = &module.metadata.resource_version;
    let patch = json!({ "metadata": { "finalizers": finalizers, "resourceVersion": version } });
    client
        .patch(&kubegraft_api::id(module.name()), "", Patch::Merge, "kubegraft", &patch)
        .await
        .map(drop)
}

/// Takes the module's finalizer off every parent, so that they can be deleted with no one to
/// finalize them. Children stay as they are. `client` acts as the module.
pub async fn release_parents(client: &Client, context: &Context) -> Result<(), ApiError> {
    let kind = &context.manifest.parent.kind;
    let patch = |parent: &Object| {
        planner::finalizer_patch(context, parent, false, |name| context.is_our_finalizer(name))
    };
    for namespace in context.watched(kind, &[]) {
        let query = Query { namespace, metadata_only: true, ..Query::default() };
        let mut held = vec![];
        let take = |parent: Arc<Object>| held.extend(patch(&parent).map(|patch| (parent, patch)));
        match client.for_each(kind, &query, take).await {
            Err(error) if error.code == 404 && client.discover(kind).await?.is_none() => {}
            listed => _ = listed?,
        }
        for (parent, mut patch) in held {
            patch["metadata"]["resourceVersion"] = (*parent.meta.resource_version).into();
            let manager = format!("{}/patch", context.manager());
            client.patch(&parent.id, "", Patch::Merge, &manager, &patch).await?;
        }
    }
    Ok(())
}
