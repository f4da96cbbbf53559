//! The parts of a spec that the user applies with `asadm`, and the user's word that they are applied.
//!
//! The module cannot ask the database. So each part has an annotation, whose value names this one
//! resource and what its spec asked for. A copy of the manifest therefore confirms nothing.

use std::collections::BTreeSet;

use kubegraft_sdk::prelude::*;

use crate::cluster::Cluster;
use crate::json::text;
use crate::parent::AerospikeCluster;
use crate::revision::canonical;
use crate::{approval, config};

pub const ACCESS: &str = "kubegraft.dev/access-applied";
pub const ROSTER: &str = "kubegraft.dev/roster-applied";

/// One part that the spec asks for.
pub struct Task {
    pub reason: &'static str,
    pub annotation: &'static str,
    /// The value of the annotation that confirms it.
    pub value: String,
    instruction: &'static str,
}

fn resource_id(parent: &AerospikeCluster) -> String {
    digest(&parent.uid())[..8].to_owned()
}

/// `spec` is the JSON that `cluster` was resolved from.
pub fn tasks(parent: &AerospikeCluster, cluster: &Cluster, spec: &Value) -> Vec<Task> {
    // The server keeps users and rosters in its work directory.
    let directories =
        cluster.racks.iter().map(|rack| rack.storage.place(config::work_directory(&rack.config)));
    let directories: BTreeSet<_> = directories.collect();
    let value = |asked: Value| {
        format!("{}-{}", resource_id(parent), &digest(&(&directories, canonical(&asked)))[..8])
    };
    let access = cluster.is_secure().then(|| Task {
        reason: "AccessControlNotApplied",
        annotation: ACCESS,
        value: value(json!(cluster.spec.aerospike_access_control)),
        instruction: "aerospikeAccessControl is not known to be in force, and a new server has the \
                      default admin password. Set that password, the users and the roles with asadm",
    });
    let namespaces = cluster.racks.iter().flat_map(|rack| config::namespaces(&rack.config));
    let strong = namespaces.filter(|namespace| config::is_strong(namespace));
    let strong: BTreeSet<_> = strong.map(|namespace| text(&namespace["name"])).collect();
    let sizes: BTreeSet<_> = cluster.racks.iter().map(|rack| (rack.id, rack.size)).collect();
    let roster = (!strong.is_empty()).then(|| Task {
        reason: "RosterNotApplied",
        annotation: ROSTER,
        value: value(json!([strong, sizes, spec["rosterNodeBlockList"]])),
        instruction: "the strong-consistency roster is not known to list these pods. Set it with asadm",
    });
    access.into_iter().chain(roster).collect()
}

/// The reason and message of the first part that the user has not confirmed.
pub fn outstanding(parent: &AerospikeCluster, cluster: &Cluster) -> Option<(&'static str, String)> {
    let mut tasks = tasks(parent, cluster, &parent.spec).into_iter();
    let task = tasks.find(|task| parent.annotation(task.annotation) != Some(&task.value))?;
    let command = approval::annotate(parent, task.annotation, &task.value);
    Some((task.reason, format!("{}, then confirm it with: {command}", task.instruction)))
}

/// Whether the user has confirmed this resource's access control, as it is or as it once was.
pub fn password_was_changed(parent: &AerospikeCluster) -> bool {
    parent.annotation(ACCESS).is_some_and(|value| value.starts_with(&resource_id(parent)))
}

/// Confirms what the original operator applied: it copied a spec into the status only after that.
pub fn confirm_inherited(parent: &AerospikeCluster, plan: &mut Plan) {
    let Some((completed, status)) = Cluster::completed(parent).zip(parent.status.as_ref()) else {
        return;
    };
    let tasks = tasks(parent, &completed, status).into_iter();
    let new = tasks.filter(|task| parent.annotation(task.annotation).is_none());
    let annotations: BTreeMap<_, _> = new.map(|task| (task.annotation, task.value)).collect();
    if !annotations.is_empty() {
        plan.patch(parent.target(), json!({ "metadata": { "annotations": annotations } }));
    }
}
