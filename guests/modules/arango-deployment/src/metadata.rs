//! Keeps the spec's labels and annotations up to date on the children that are never applied again:
//! pods, claims and Secrets.

use k8s::api::core::v1::Secret;
use kubegraft_sdk::prelude::*;

use crate::deployment::Deployment;
use crate::group::Group;
use crate::member::Member;
use crate::observed::{Observed, group_of};
use crate::report;
use crate::spec::Strings;

/// On a child: the keys of its labels and annotations that came from the spec.
const USER_KEYS: &str = "kubegraft.dev/user-keys";
/// On a child: a digest of those with their values, which tells a hand edit from a changed spec.
const USER_DIGEST: &str = "kubegraft.dev/user-digest";

fn notes(wanted: &[Strings; 2]) -> [(&'static str, Option<String>); 2] {
    let keys = wanted.each_ref().map(|pairs| pairs.keys().collect::<Vec<_>>());
    let has_any = keys.iter().any(|keys| !keys.is_empty());
    [
        (USER_KEYS, has_any.then(|| json!(keys).to_string())),
        (USER_DIGEST, has_any.then(|| digest(wanted))),
    ]
}

/// The metadata of a new child that [`follow`] keeps up to date.
pub fn tracked(deployment: &Deployment, group: Option<Group>) -> Value {
    let mut metadata = deployment.metadata(group);
    for (key, note) in notes(&deployment.user_metadata(group)) {
        if let Some(note) = note {
            metadata["annotations"][key] = note.into();
        }
    }
    metadata
}

/// The metadata with which to apply an object of the whole deployment that [`follow`] keeps up to
/// date. It has the notes that the object has now.
pub fn as_it_is(deployment: &Deployment, live: &impl Object) -> Value {
    let mut metadata = deployment.metadata(None);
    for key in [USER_KEYS, USER_DIGEST] {
        metadata["annotations"][key] = json!(live.annotation(key));
    }
    metadata
}

/// Why a child's metadata had to change.
#[derive(PartialEq)]
pub enum Change {
    Spec,
    HandEdit,
}

/// Gives the object the spec's metadata and the labels `ours`. Keys that others added stay.
pub fn follow(
    deployment: &Deployment,
    group: Option<Group>,
    ours: Strings,
    object: &impl Object,
    plan: &mut Plan,
) -> Option<Change> {
    let wanted = deployment.user_metadata(group);
    let earlier = object.annotation(USER_KEYS).and_then(|keys| serde_json::from_str(keys).ok());
    let earlier: [Vec<String>; 2] = earlier.unwrap_or_default();
    let live = json!(object.metadata());
    let mut patch = Value::Null;
    let mut set = |field: &str, key: &str, value: Value| {
        if live[field][key] != value {
            patch["metadata"][field][key] = value;
        }
    };
    for ((field, wanted), earlier) in
        ["labels", "annotations"].into_iter().zip(&wanted).zip(&earlier)
    {
        for key in earlier.iter().chain(wanted.keys()) {
            set(field, key, json!(wanted.get(key)));
        }
    }
    for (key, value) in ours {
        set("labels", &key, value.into());
    }
    let notes = notes(&wanted);
    for (key, note) in &notes {
        set("annotations", key, json!(note));
    }
    if patch.is_null() || object.is_deleting() {
        return None;
    }
    plan.patch(object.target(), patch).independent();
    let is_noted = notes.iter().all(|(key, note)| object.annotation(key) == note.as_deref());
    Some(if is_noted { Change::HandEdit } else { Change::Spec })
}

/// Brings the members' pods, all claims and these Secrets up to date, which restarts nothing.
pub fn plan(
    deployment: &Deployment,
    members: &[Member],
    observed: &Observed,
    secrets: &[Secret],
    plan: &mut Plan,
) {
    let mut changes = vec![];
    for member in members {
        for pod in observed.pods_of(member) {
            let ours = deployment.member_selector(member);
            changes.push((pod.target(), follow(deployment, Some(member.group), ours, pod, plan)));
        }
    }
    for claim in &observed.claims {
        let member = members.iter().find(|it| it.claim.as_deref() == Some(claim.name()));
        // Others' claims may have the deployment's labels too.
        let Some(group) = member.map(|member| member.group).or(group_of(claim)) else { continue };
        let ours = deployment.selector(Some(group));
        changes.push((claim.target(), follow(deployment, Some(group), ours, claim, plan)));
    }
    for secret in secrets {
        let group = group_of(secret);
        changes.push((secret.target(), follow(deployment, group, Strings::new(), secret, plan)));
    }

    let edited = changes.iter().filter(|(_, change)| *change == Some(Change::HandEdit));
    let edited = edited.take(5).map(|(target, _)| format!("{} {}", target.kind, target.name));
    if let Some(names) = report::listed(edited) {
        let message = format!(
            "Labels or annotations that the deployment sets were put back on {names}. To change \
             them, edit spec.labels or spec.annotations"
        );
        plan.warn("MetadataRestored", message);
    }
}
