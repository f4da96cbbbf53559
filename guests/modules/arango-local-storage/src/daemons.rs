//! The daemons that can be called.

use k8s::api::apps::v1::DaemonSet;
use k8s::api::core::v1::Pod;
use kubegraft_sdk::prelude::*;

use crate::calls::INFO;

pub struct Daemon {
    pub node: String,
    pub pod: Pod,
}

/// The labels of every resource's daemons.
pub fn selector() -> Selector {
    Selector::all().with("app", "arangodb").with("role", "provisioner")
}

/// The ready pods of this resource's DaemonSet. A pod that only has its labels is not among them.
pub fn ready(storage: &str, pass: &Pass) -> Result<Vec<Daemon>> {
    let Some(set) = pass.child::<DaemonSet>(storage)? else { return Ok(vec![]) };
    let pods = pass.list_in::<Pod>(set.namespace(), &selector())?;
    let serves = |pod: &Pod| {
        let mut owners = pod.metadata.owner_references.iter().flatten();
        let mut conditions = pod.status.iter().flat_map(|status| &status.conditions).flatten();
        owners.any(|owner| owner.uid == set.uid())
            && conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
            && !pod.is_deleting()
    };
    let daemon = |pod: Pod| Some(Daemon { node: pod.spec.as_ref()?.node_name.clone()?, pod });
    Ok(pods.into_iter().filter(serves).filter_map(daemon).collect())
}

impl Daemon {
    /// The free bytes of a local path.
    pub fn room(&self, root: &str, pass: &Pass) -> Result<i64, CallError> {
        let info = pass.query(&INFO, &self.pod, &root.to_owned())?;
        match info.node_name == self.node {
            true => Ok(info.available),
            false => Err(failed(format!("it says that it serves node {}", info.node_name))),
        }
    }
}
