//! Objects that the original operator made for a cluster, and that are not children yet.
//!
//! The host adopts one when a plan asks for it. That would miss whatever the spec no longer has.

use k8s::api::apps::v1::StatefulSet;
use kubegraft_sdk::prelude::*;
use serde::de::DeserializeOwned;

use crate::parent::AerospikeCluster;
use crate::{cluster, password};

/// The objects that have the cluster's labels and name it as their owner, children or not.
pub fn owned<K: Object + DeserializeOwned>(
    parent: &AerospikeCluster,
    pass: &Pass,
) -> Result<Vec<K>> {
    let mut all: Vec<K> = pass.list(&Selector::from(&cluster::labels(parent.name())))?;
    all.retain(|object| {
        let mut owners = object.metadata().owner_references.iter().flatten();
        !object.is_deleting() && owners.any(|owner| owner.uid == parent.uid())
    });
    Ok(all)
}

/// Asks for each inherited StatefulSet as it is, and says whether there was one. Nothing else may be
/// decided until they are children: they are the evidence of what runs.
pub fn adopt(parent: &AerospikeCluster, pass: &Pass, plan: &mut Plan) -> Result<bool> {
    let children = pass.children::<StatefulSet>()?;
    let mut sets = owned::<StatefulSet>(parent, pass)?;
    // The two watches may lag each other, so a set that has our marks is one that was just deleted.
    sets.retain(|set| {
        set.annotation(crate::record::SCALE).is_none()
            && children.iter().all(|child| child.name() != set.name())
    });
    if !sets.is_empty() {
        password::note_inherited(parent, plan);
    }
    for set in &sets {
        let same = json!({ "metadata": { "labels": set.metadata.labels }, "spec": set.spec });
        plan.child::<StatefulSet>(set.name(), same).create_only();
    }
    Ok(!sets.is_empty())
}
