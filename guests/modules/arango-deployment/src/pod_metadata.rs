//! Keeps the user's labels and annotations on running pods up to date.

use k8s::api::core::v1::Pod;
use kubegraft_sdk::prelude::*;

use crate::deployment::Deployment;
use crate::member::Member;
use crate::spec::Strings;

/// On a pod: the keys of its labels and annotations that came from the spec.
pub const USER_KEYS: &str = "kubegraft.dev/user-keys";

pub fn user_keys(metadata: &[Strings; 2]) -> Option<String> {
    let keys = metadata.each_ref().map(|pairs| pairs.keys().collect::<Vec<_>>());
    keys.iter().any(|keys| !keys.is_empty()).then(|| json!(keys).to_string())
}

/// Brings labels and annotations up to date, which needs no restart.
pub fn update(deployment: &Deployment, member: &Member, pod: &Pod, plan: &mut Plan) {
    let wanted = deployment.user_metadata(Some(member.group));
    let earlier = pod.annotation(USER_KEYS).and_then(|keys| serde_json::from_str(keys).ok());
    let earlier: [Vec<String>; 2] = earlier.unwrap_or_default();
    let live = json!(pod.metadata);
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
    for (key, value) in deployment.member_selector(member) {
        set("labels", &key, value.into());
    }
    set("annotations", USER_KEYS, json!(user_keys(&wanted)));
    if !patch.is_null() && !pod.is_deleting() {
        plan.patch(pod.target(), patch).independent();
    }
}
