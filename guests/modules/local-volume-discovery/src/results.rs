//! The clean-up of results. The daemons create them, so they are read here and never owned.

use k8s::api::core::v1::Node;
use kubegraft_sdk::node_matches;
use kubegraft_sdk::prelude::*;

use crate::api::{LocalVolumeDiscovery, LocalVolumeDiscoveryResult};

/// Deletes each result whose node is gone or is no longer selected.
pub fn delete_orphans(
    discovery: &LocalVolumeDiscovery,
    pass: &Pass,
    plan: &mut Plan,
) -> Result<()> {
    let selector = discovery.spec.node_selector.as_ref();
    let Some(selector) = selector.filter(|selector| !selector.node_selector_terms.is_empty())
    else {
        return Ok(());
    };
    let results = pass.list::<LocalVolumeDiscoveryResult>(&Selector::all()).map_err(|why| {
        let what = "failed to list LocalVolumeDiscoveryResult instances";
        retry(format!("{what} in namespace {:?}: {why}", discovery.namespace()))
    })?;
    let refused = pass.failure::<LocalVolumeDiscoveryResult>();

    for result in results.iter().filter(|result| !result.is_deleting()) {
        let Some(name) = result.spec.node_name.as_deref().filter(|name| !name.is_empty()) else {
            continue;
        };
        // A node that cannot be read is an error. Only one that is known to be absent is `None`.
        let node = pass
            .get::<Node>(name)
            .map_err(|why| retry(format!("failed to get instance of node {name:?}: {why}")))?;
        if node.map_or(Ok(false), |node| node_matches(selector, &node.metadata))? {
            continue;
        }
        plan.delete(result.target());
        if let Some(failure) = refused.as_ref().filter(|failure| failure.name == result.name()) {
            let what = format!("failed to delete orphan discovery result {:?}", result.name());
            plan.warn("CleanUpFailed", format!("{what} in node {name:?}: {}", failure.message));
        }
    }
    Ok(())
}
