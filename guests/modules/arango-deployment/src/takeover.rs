//! Keeps the pods that kube-arangodb made. Their names and specs are not ours, so each is stamped
//! once with the name that our own pod would have, and is replaced when that name changes.

use k8s::api::core::v1::Pod;
use kubegraft_sdk::prelude::*;

use crate::api::ArangoMember;
use crate::deployment::Deployment;
use crate::member::Member;
use crate::observed::Observed;
use crate::{image, pod_status, report, template};

/// On a pod: a digest of what members must agree on to talk to each other.
pub const LINK: &str = "kubegraft.dev/link";
/// On a pod of kube-arangodb's: the name of the pod that it is as good as.
const STANDS_FOR: &str = "kubegraft.dev/stands-for";

pub fn needs_stamp(pod: &Pod) -> bool {
    pod.annotation(LINK).is_none() && pod.annotation(STANDS_FOR).is_none() && !pod.is_deleting()
}

/// Whether a pod has yet to be stamped with this spec, which must stay in force until then.
pub fn is_under_way(deployment: &Deployment, recorded: &[Member], observed: &Observed) -> bool {
    let members = recorded.iter().filter(|member| member.group.is_used(deployment.spec.mode()));
    members.flat_map(|member| observed.pods_of(member)).any(needs_stamp)
}

/// The name by which a pod is judged to be up to date.
pub fn name_of(pod: &Pod) -> &str {
    pod.annotation(STANDS_FOR).unwrap_or(pod.name())
}

/// Stamps a pod that was made with the image `given`. One that kube-arangodb would have restarted
/// stands only for itself, and so is replaced in its turn.
pub fn stamp(
    deployment: &Deployment,
    member: &Member,
    members: &[Member],
    (pod, given): (&Pod, &str),
    pass: &Pass,
    plan: &mut Plan,
) -> Result<()> {
    let name = deployment.member_name(member);
    let record = json!(pass.child::<ArangoMember>(&name)?);
    let [wanted, applied] = ["spec", "status"].map(|part| &record[part]["template"]["checksum"]);
    let uid = member.stored("/pod/uid").or(member.stored("/podUID"));
    let is_current = (wanted == applied || wanted.is_null() || applied.is_null())
        && uid.is_none_or(|uid| uid == pod.uid())
        && !pod.name().starts_with(&name);
    let is_wanted = image::is_build_of(given, deployment.image());
    let named = if is_wanted { deployment.image() } else { image::unpinned(given) };
    let ours = template::pod_name(deployment, member, members, named);
    let stands_for = if is_current { &ours } else { pod.name() };
    let annotations = json!({ STANDS_FOR: stands_for, image::RECORD: given });
    plan.patch(pod.target(), json!({ "metadata": { "annotations": annotations } })).independent();
    Ok(())
}

/// The image that a pod with no note of ours was made with. kube-arangodb gives its pods a digest,
/// and keeps the tag in the status.
pub fn image_of(deployment: &Deployment, member: &Member, pod: &Pod) -> String {
    let in_pod = pod_status::server_spec(pod).and_then(|server| server.image.as_deref());
    let in_pod = in_pod.unwrap_or_default();
    let Some(digest) = image::bare_digest(in_pod) else { return in_pod.into() };
    let current = report::status(deployment.parent)["current-image"]["image"].as_str();
    let named = member.stored("/image/image").or(current).unwrap_or(deployment.image());
    if image::is_floating(named) { format!("{named}@{digest}") } else { named.into() }
}
