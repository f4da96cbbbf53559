//! Deletes stored code that no PolicyModule has mentioned for a while.
//!
//! The clock is in memory, so watching costs no write. `load` touches what it is about to name, which
//! restarts the clock and makes a deletion under way fail.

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
        if let Err(why) = sweep(&client, grace, &mut unused).await {
            tracing::warn!("cannot collect unused modules: {why}");
            unused.clear();
        }
    }
}

/// The PolicyModules of every class.
struct Users(Vec<Arc<Object>>);

impl Users {
    async fn list(client: &Client) -> Result<Self, ApiError> {
        client.list(&kubegraft_api::kind(), &Query::default()).await.map(Self)
    }

    /// Looks at the text, so that a field which only a newer host knows counts too.
    fn need(&self, map: &Object) -> bool {
        let digest = storage::digest_in(&map.id.key.name);
        digest.is_none_or(|digest| self.0.iter().any(|module| module.json().contains(digest)))
    }
}

/// `unused` says, by resource version, since when each ConfigMap has been so.
async fn sweep(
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
    let (users, now) = (Users::list(client).await?, Instant::now());
    maps.retain(|map| !users.need(map));
    let versions = maps.iter().map(|map| &map.meta.resource_version);
    *unused = versions.map(|it| (it.clone(), *unused.get(it).unwrap_or(&now))).collect();
    maps.retain(|map| now - unused[&map.meta.resource_version] >= grace);

    for batch in maps.chunks(BATCH) {
        let mut deleted = vec![];
        let outcome = delete(client, batch, &mut deleted).await;
        // A PolicyModule may have come to name one since the list, and its host have found it there.
        let users = Users::list(client).await;
        deleted.retain(|map| users.as_ref().ok().is_none_or(|users| users.need(map)));
        storage::put(client, &deleted.iter().map(|map| storage::remake(map)).collect::<Vec<_>>())
            .await?;
        if users.and(outcome).map(|()| !deleted.is_empty())? {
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
        let seen = json!({ "uid": map.meta.uid, "resourceVersion": map.meta.resource_version });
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
