//! Deletes stored code that no PolicyModule has mentioned for a while.
//!
//! How long a ConfigMap has been unused is kept in memory, so waiting costs no write. `load` annotates
//! the ConfigMaps that it is about to name. That restarts the wait, and fails a deletion under way.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use kubegraft_cluster::{Client, Query};
use kubegraft_core::model::{ApiError, Object, SYSTEM_NAMESPACE, Selector};
use serde_json::json;

use crate::storage;

/// How many deleted ConfigMaps are held in memory, in case they must be put back.
const BATCH: usize = 16;

/// Collects for ever. `grace` is how long a ConfigMap must stay unused and unchanged.
pub async fn run(client: Client, grace: Duration) {
    let mut unused = HashMap::new();
    loop {
        tokio::time::sleep(grace / 4).await;
        if let Err(why) = collect_once(&client, grace, &mut unused).await {
            tracing::warn!("cannot collect unused modules: {why}");
            unused.clear();
        }
    }
}

/// The PolicyModules of every class.
struct PolicyModules(Vec<Arc<Object>>);

impl PolicyModules {
    async fn list(client: &Client) -> Result<Self, ApiError> {
        client.list(&kubegraft_api::kind(), &Query::default()).await.map(Self)
    }

    /// Whether any module mentions this ConfigMap's digest. This searches the JSON as text, so that
    /// a field which only a newer host knows counts too.
    fn need(&self, map: &Object) -> bool {
        let digest = storage::digest_in(&map.id.key.name);
        digest.is_none_or(|digest| self.0.iter().any(|module| module.json().contains(digest)))
    }
}

/// `unused` holds, by resource version, the time since which each ConfigMap has been unused.
async fn collect_once(
    client: &Client,
    grace: Duration,
    unused: &mut HashMap<Box<str>, Instant>,
) -> Result<(), ApiError> {
    let query = Query {
        namespace: Some(SYSTEM_NAMESPACE.into()),
        labels: Selector::equals(storage::LABEL, storage::FORMAT),
        metadata_only: true,
        name: None,
    };
    let mut maps = client.list(&storage::kind(), &query).await?;
    let (modules, now) = (PolicyModules::list(client).await?, Instant::now());
    maps.retain(|map| !modules.need(map));
    let versions = maps.iter().map(|map| &*map.meta.resource_version);
    *unused =
        versions.map(|version| (version.into(), *unused.get(version).unwrap_or(&now))).collect();
    maps.retain(|map| now - unused[&*map.meta.resource_version] >= grace);

    for batch in maps.chunks(BATCH) {
        let mut deleted = vec![];
        let outcome = delete(client, batch, &mut deleted).await;
        // A PolicyModule may have begun to use one of these since the first list. Put those back.
        let modules = PolicyModules::list(client).await;
        deleted.retain(|map| modules.as_ref().ok().is_none_or(|modules| modules.need(map)));
        let restored: Vec<_> = deleted.iter().map(|map| storage::remake(map)).collect();
        storage::put(client, &restored).await?;
        modules.and(outcome)?;
        if !restored.is_empty() {
            break;
        }
    }
    Ok(())
}

async fn delete(
    client: &Client,
    maps: &[Arc<Object>],
    deleted: &mut Vec<Arc<Object>>,
) -> Result<(), ApiError> {
    for map in maps {
        let Some(whole) = client.get(&map.id).await? else { continue };
        let seen = json!({ "uid": *map.meta.uid, "resourceVersion": *map.meta.resource_version });
        match client.delete(&map.id, &json!({ "preconditions": seen })).await {
            Err(why) if why.code == 409 => {}
            outcome => {
                deleted.push(whole);
                outcome?;
                tracing::info!("deleted the unused {}", map.id);
            }
        }
    }
    Ok(())
}
