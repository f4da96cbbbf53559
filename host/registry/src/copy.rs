//! The host's own copy of code that others may delete: in a registry, or in ConfigMaps
//! that a GitOps tool prunes. A copy is ordinary chunks and a record. The record is written last, and
//! is verified on each read, just as a registry's answer is.

use base64::prelude::{BASE64_STANDARD, Engine};
use kubegraft_api::Source;
use kubegraft_cluster::Client;
use kubegraft_core::model::json::sha256;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::error::FetchError;
use crate::reference::Reference;
use crate::signature::Signed;
use crate::storage;

const KEY: &str = "record";

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Record {
    pub(super) config_maps: Vec<String>,
    /// The OCI manifest, if it came from a registry.
    pub(super) manifest: String,
    pub(super) signatures: Vec<Signed>,
}

/// Named after its origin too, so that a copy from one repository never stands in for another's.
fn name(source: &Source) -> String {
    let reference = source.reference.as_ref().and_then(|written| written.parse::<Reference>().ok());
    let origin = match reference {
        Some(reference) => {
            format!("{}@{}", reference.repository(), reference.digest().unwrap_or_default())
        }
        None => source.config_maps.join(","),
    };
    format!("{}-copy-{}", storage::stem(&source.sha256), &sha256(origin.as_bytes())[..32])
}

pub(super) async fn read(
    client: &Client,
    source: &Source,
) -> Result<(Vec<u8>, Record), FetchError> {
    let name = name(source);
    let record = serde_json::from_slice::<Record>(&storage::get(client, &name, KEY).await?);
    let record = record.map_err(|why| FetchError::Missing(format!("{name} is damaged: {why}")))?;
    Ok((storage::read(client, &record.config_maps, &source.sha256).await?, record))
}

pub(super) async fn write(
    client: &Client,
    source: &Source,
    wasm: &[u8],
    record: Record,
) -> Result<(), FetchError> {
    let failed = |why: &dyn std::error::Error| {
        FetchError::Unavailable(format!("cannot store a copy of the module: {why}"))
    };
    let wasm = wasm.to_vec();
    let packed = tokio::task::spawn_blocking(move || storage::pack(&wasm)).await;
    let (Source { config_maps, .. }, mut maps) = packed.map_err(|why| failed(&why))?;
    let record = BASE64_STANDARD.encode(json!(Record { config_maps, ..record }).to_string());
    maps.push(storage::config_map(&name(source), KEY, &record));
    storage::put(client, &maps).await.map_err(|why| failed(&why))
}
