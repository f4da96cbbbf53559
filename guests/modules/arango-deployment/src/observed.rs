//! The pods and claims that carry a deployment's labels, whoever made them.
//!
//! A restored or recreated deployment has claims that are not its children yet, and pods of its
//! predecessor that still have those claims mounted.

use std::time::Duration;

use k8s::api::core::v1::{PersistentVolumeClaim, Pod};
use kubegraft_sdk::prelude::*;
use serde::de::DeserializeOwned;

use crate::api::{ArangoDeployment, DEPLOYMENT_LABEL, MEMBER_LABEL, REPLACE, arangodb};
use crate::group::Group;
use crate::member::Member;

/// On a claim: the cluster has been told to move all shards off its member.
pub const LEAVING: &str = "kubegraft.dev/leaving";

pub struct Observed {
    pub pods: Vec<Pod>,
    pub claims: Vec<PersistentVolumeClaim>,
    child_pods: Vec<String>,
}

impl Observed {
    pub fn read(parent: &ArangoDeployment, pass: &Pass) -> Result<Self> {
        let children = pass.children::<Pod>()?;
        Ok(Self {
            child_pods: children.iter().map(|pod| pod.name().to_owned()).collect(),
            pods: with_labelled(children, parent, pass)?,
            claims: with_labelled(pass.children()?, parent, pass)?,
        })
    }

    pub fn is_child(&self, pod: &Pod) -> bool {
        self.child_pods.iter().any(|name| name == pod.name())
    }

    /// A member has one pod, unless something else made another.
    pub fn pods_of<'a>(&'a self, member: &Member) -> Vec<&'a Pod> {
        self.pods.iter().filter(|pod| belongs_to(pod, member)).collect()
    }

    pub fn claim_of(&self, member: &Member) -> Option<&PersistentVolumeClaim> {
        self.claims.iter().find(|claim| Some(claim.name()) == member.claim.as_deref())
    }

    /// The claim, if a pod can mount it.
    pub fn usable_claim(&self, member: &Member) -> Option<&PersistentVolumeClaim> {
        self.claim_of(member).filter(|claim| !claim.is_deleting())
    }

    /// Whether it is a DB-Server that goes whatever the count says.
    pub fn is_leaving(&self, member: &Member) -> bool {
        member.group == Group::DbServers
            && (self.claim_of(member).is_some_and(|claim| claim.annotation(LEAVING).is_some())
                || self.pods_of(member).iter().any(|pod| pod.annotation(REPLACE).is_some()))
    }

    /// Whether the member has held data, and its claim is gone or going.
    pub fn has_lost_claim(&self, member: &Member) -> bool {
        member.claim.is_some() && member.initialized && self.usable_claim(member).is_none()
    }
}

/// The two lists come from different watches, so where both have an object the newer one counts.
fn with_labelled<K: Object + DeserializeOwned>(
    mut objects: Vec<K>,
    parent: &ArangoDeployment,
    pass: &Pass,
) -> Result<Vec<K>> {
    // A longer name is no label value, and so is on no object.
    if parent.name().len() <= 63 {
        objects.extend(pass.list::<K>(&arangodb().with(DEPLOYMENT_LABEL, parent.name()))?);
    }
    let version = |object: &K| object.metadata().resource_version.as_ref()?.parse::<u128>().ok();
    objects.sort_by(|a, b| a.name().cmp(b.name()).then(version(b).cmp(&version(a))));
    objects.dedup_by(|later, earlier| later.name() == earlier.name());
    Ok(objects)
}

/// The host name counts too: a label can be edited away while the pod keeps its volume.
pub fn belongs_to(pod: &Pod, member: &Member) -> bool {
    let suffix = format!("-{}-{}", member.group.role(), member.short_id());
    let host = pod.spec.as_ref().and_then(|spec| spec.hostname.as_deref());
    pod.label(MEMBER_LABEL) == Some(&member.id) || host.is_some_and(|host| host.ends_with(&suffix))
}

pub fn group_of(object: &impl Object) -> Option<Group> {
    Group::of_role(object.label("role")?)
}

/// Whether the object is at least this old. If not, it asks for a pass at the moment when it is.
pub fn has_lived(object: &impl Object, age: Duration, pass: &Pass, plan: &mut Plan) -> bool {
    let created = object.metadata().creation_timestamp.as_ref();
    let created = created.map_or(0, |at| at.0.as_millisecond().unsigned_abs());
    let left = (Duration::from_millis(created) + age)
        .saturating_sub(Duration::from_millis(pass.now_unix_ms()));
    if !left.is_zero() {
        plan.requeue_after(left);
    }
    left.is_zero()
}
