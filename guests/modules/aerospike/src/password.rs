//! The record that a cluster's admin password is no longer the default one.
//!
//! It names this one resource, so a copy of the manifest publishes nothing.

use kubegraft_sdk::prelude::*;

use crate::cluster::Cluster;
use crate::parent::AerospikeCluster;

pub const APPLIED: &str = "kubegraft.dev/access-applied";

/// The value of the annotation for one version of the passwords.
pub fn stamp(parent: &AerospikeCluster, version: &str) -> String {
    format!("{}-{version}", &digest(&parent.uid())[..8])
}

/// Whether this resource's access control has been in force, as it is or as it once was.
pub fn was_changed(parent: &AerospikeCluster) -> bool {
    parent.annotation(APPLIED).is_some_and(|value| value.starts_with(&stamp(parent, "")))
}

/// Records what the original operator applied: it copied a spec into the status only after that.
pub fn note_inherited(parent: &AerospikeCluster, plan: &mut Plan) {
    let was_secure = Cluster::completed(parent).is_some_and(|completed| completed.is_secure());
    if was_secure && parent.annotation(APPLIED).is_none() {
        let annotations = json!({ APPLIED: stamp(parent, "inherited") });
        plan.patch(parent.target(), json!({ "metadata": { "annotations": annotations } }));
    }
}
