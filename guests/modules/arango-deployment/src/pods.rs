//! Gives each member a pod, and tells how each one is doing.

use std::time::Duration;

use k8s::api::core::v1::Pod;
use kubegraft_sdk::prelude::*;

use crate::api::{MEMBER_LABEL, ROTATE};
use crate::container::DATA_VOLUME;
use crate::deployment::Deployment;
use crate::group::Group;
use crate::image::{self, Images};
use crate::json::without_nulls;
use crate::keyfiles::Keyfile;
use crate::member::Member;
use crate::mode::Mode;
use crate::observed::{self, Observed};
use crate::password::{self, PasswordState};
use crate::secrets::Secrets;
use crate::takeover::{self, LINK};
use crate::template::{self, Additions};
use crate::upgrade::{self, Upgrade};
use crate::{claims, metadata, pod_status, report};

/// A pod that fails as soon as it is made is made again no more often than this.
const MIN_POD_AGE: Duration = Duration::from_secs(10);

/// A member with the state of its pod.
pub struct Server<'a> {
    pub member: Member,
    pub name: String,
    pub pod: Option<&'a Pod>,
    pub is_up: bool,
    /// What is to take its pod's place, if that is outdated.
    pub replacement: Option<Replacement>,
    /// All that a new pod needs is there, or can be made.
    pub can_restart: bool,
    /// A new pod could not talk to this one.
    pub has_old_credentials: bool,
}

impl Server<'_> {
    /// Whether stopping it takes nothing away.
    pub fn serves_nobody(&self) -> bool {
        self.pod.is_none_or(pod_status::is_idle) || (!self.member.initialized && !self.is_up)
    }

    /// A sentence to append that names the members that are down, or nothing.
    pub fn not_ready(servers: &[Self]) -> String {
        let down = servers.iter().filter(|server| !server.is_up).map(|server| &server.name);
        report::listed(down).map_or(String::new(), |names| format!(". Not ready: {names}"))
    }
}

pub struct Replacement {
    pub pod: Value,
    pub cause: &'static str,
}

/// What new pods are made from, besides the spec.
pub struct Inputs<'a> {
    pub secrets: &'a Secrets,
    pub password: PasswordState,
    pub images: &'a Images<'a>,
    pub upgrade: &'a Upgrade,
}

pub fn plan<'a>(
    deployment: &Deployment,
    members: &[Member],
    observed: &'a Observed,
    Inputs { secrets, password, images, upgrade }: Inputs,
    pass: &Pass,
    plan: &mut Plan,
) -> Result<Vec<Server<'a>>> {
    let spec = &deployment.spec;
    let link = digest(&(&secrets.jwt, spec.ca_secret().is_some()));
    let has_leader = (observed.pods.iter())
        .any(|pod| observed::group_of(pod) == Some(Group::Single) && pod_status::is_ready(pod));

    let mut most_new_pods = if password.holds_pods() { 0 } else { images.most_new_pods() };
    let mut servers = vec![];
    for member in members {
        let name = deployment.member_name(member);
        let next = upgrade.next(member);
        let pod_name = template::pod_name(deployment, member, members, &next.named);
        let has_volume = member.claim.is_none() || observed.usable_claim(member).is_some();
        let keyfile = secrets.keyfile(member);
        let can_restart = secrets.complete && has_volume && keyfile != Keyfile::Missing;
        let new_pod = || {
            let mut metadata = metadata::tracked(deployment, Some(member.group));
            metadata["name"] = json!(pod_name);
            metadata["labels"][MEMBER_LABEL] = json!(member.id);
            metadata["annotations"][LINK] = json!(link);
            metadata["annotations"][image::RECORD] = json!(next.pinned);
            let additions = Additions {
                jwt: secrets.jwt.as_deref(),
                upgrades_data: next.upgrades_data,
                password_secret: (password == PasswordState::Set)
                    .then(|| password::record_name(deployment)),
            };
            let spec =
                template::pod_spec(deployment, member, members, &next.pinned, Some(&additions));
            without_nulls(&json!({ "metadata": metadata, "spec": spec }))
        };

        // Two servers on one volume would ruin it, so even a terminating pod keeps a new one away.
        let pods = observed.pods_of(member);
        if pods.is_empty() && can_restart && keyfile == Keyfile::Usable && most_new_pods > 0 {
            most_new_pods -= 1;
            plan.child::<Pod>(&pod_name, new_pod()).create_only().independent();
        }
        for &pod in &pods {
            // The user deleted a claim that held no data, and it goes only once no pod has it.
            let blocks_claim =
                !member.initialized && observed.claim_of(member).is_some_and(Object::is_deleting);
            let is_finished = pod_status::has_ended(pod)
                && (pod.name() != pod_name || observed::has_lived(pod, MIN_POD_AGE, pass, plan));
            if is_finished || blocks_claim {
                delete(pod, plan);
            } else if takeover::needs_stamp(pod) {
                let given = upgrade::given(deployment, member, members, pod);
                takeover::stamp(deployment, member, members, (pod, &given), pass, plan)?;
            } else if pod.annotation(LINK).is_none() && secrets.complete && !pod.is_deleting() {
                let patch = json!({ "metadata": { "annotations": { LINK: link } } });
                plan.patch(pod.target(), patch).independent();
            }
        }

        let pod = pods.first().copied();
        // In active failover only the leader is ever ready, which is how the Service finds it.
        let follows =
            spec.mode() == Mode::ActiveFailover && member.group == Group::Single && has_leader;
        let is_up = pod.is_some_and(|pod| {
            pod_status::is_ready(pod) || (follows && pod_status::has_started(pod))
        });
        let has_old_credentials = secrets.complete
            && pod.and_then(|pod| pod.annotation(LINK)).is_some_and(|old| old != link);
        let cause = pod.filter(|pod| !takeover::needs_stamp(pod)).and_then(|pod| {
            let is_edited = takeover::name_of(pod) == pod.name()
                && image::was_edited(pod, pod.annotation(image::RECORD).unwrap_or(&next.named));
            let causes = [
                (takeover::name_of(pod) != pod_name, "the spec has changed"),
                (keyfile == Keyfile::Stale, "its key file is due for renewal"),
                (has_old_credentials, "the JWT secret or TLS has changed"),
                (images.has_drifted(member), "it restarted with another build of its tag"),
                (is_edited, "its image was changed by hand. Change spec.image instead"),
                (pod.annotation(ROTATE).is_some(), "an annotation asks for its restart"),
            ];
            causes.into_iter().find_map(|(holds, cause)| holds.then_some(cause))
        });
        let replacement = cause.map(|cause| Replacement { pod: new_pod(), cause });
        let mut member = member.clone();
        member.initialized |= is_up && has_volume;
        member.pod = pod.map(|pod| pod.name().into());
        servers.push(Server {
            replacement,
            member,
            name,
            pod,
            is_up,
            can_restart,
            has_old_credentials,
        });
    }

    for pod in &observed.pods {
        // No pod is ever pruned: only an explicit deletion stops a server.
        if observed.is_child(pod) {
            plan.keep(pod.target());
        }
        if pod.is_deleting() {
            release(pod, plan);
        }
    }
    Ok(servers)
}

/// Whether the pod is this deployment's, and its member has been removed. Being left out of the
/// status is not enough for one with data: a removal retires the claim.
pub fn is_of_removed_member<'a>(
    deployment: &Deployment,
    mut members: impl Iterator<Item = &'a Member>,
    observed: &Observed,
    pod: &Pod,
) -> bool {
    let mut owners = pod.metadata.owner_references.iter().flatten();
    let volumes = pod.spec.iter().flat_map(|spec| spec.volumes.iter().flatten());
    let data = volumes
        .filter(|volume| volume.name == DATA_VOLUME)
        .find_map(|volume| volume.persistent_volume_claim.as_ref());
    let claim =
        data.and_then(|data| observed.claims.iter().find(|claim| claim.name() == data.claim_name));
    (observed.is_child(pod) || owners.any(|owner| owner.uid == deployment.parent.uid()))
        && observed::group_of(pod).is_some()
        && pod.label(MEMBER_LABEL).is_some()
        && !claim.is_some_and(claims::is_live)
        && !members.any(|member| observed::belongs_to(pod, member))
}

fn delete(pod: &Pod, plan: &mut Plan) {
    if !pod.is_deleting() {
        plan.delete(pod.target()).independent();
    }
}

/// Removes the finalizers that kube-arangodb puts on pods, which nothing else would remove now.
pub fn release(pod: &Pod, plan: &mut Plan) {
    let all = pod.metadata.finalizers.as_deref().unwrap_or_default();
    let is_theirs = |name: &str| {
        name.split('/').next().is_some_and(|domain| domain.ends_with("database.arangodb.com"))
    };
    let others: Vec<_> = all.iter().filter(|name| !is_theirs(name)).collect();
    if others.len() < all.len() {
        plan.patch(pod.target(), json!({ "metadata": { "finalizers": others } }));
    }
}
