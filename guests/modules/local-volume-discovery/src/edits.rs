//! Says when someone's edit of a child is undone.

use k8s::api::apps::v1::DaemonSet;
use k8s::api::core::v1::Service;
use kubegraft_sdk::prelude::*;

use crate::children::{self, DAEMONS, METRICS};

const OF_DAEMON_SET: [&str; 9] = [
    "/metadata/labels/app",
    "/spec/updateStrategy",
    "/spec/template/spec/containers",
    "/spec/template/spec/volumes",
    "/spec/template/spec/tolerations",
    "/spec/template/spec/affinity",
    "/spec/template/spec/priorityClassName",
    "/spec/template/spec/hostPID",
    "/spec/template/spec/serviceAccountName",
];
const OF_SERVICE: [&str; 5] = [
    "/metadata/labels/app",
    "/metadata/annotations/service.beta.openshift.io~1serving-cert-secret-name",
    "/spec/type",
    "/spec/ports",
    "/spec/selector/app",
];

pub fn explain(daemons: &Value, pass: &Pass, plan: &mut Plan) -> Result<()> {
    // A DaemonSet that has yet to get a new spec differs without anyone's edit.
    let live = pass.child::<DaemonSet>(DAEMONS)?.filter(|live| children::is_current(live, daemons));
    name_differences(live, daemons, &OF_DAEMON_SET, plan);
    name_differences(pass.child::<Service>(METRICS)?, &children::service(), &OF_SERVICE, plan);
    Ok(())
}

fn name_differences<K: Object + Serialize>(
    live: Option<K>,
    desired: &Value,
    pointers: &[&str],
    plan: &mut Plan,
) {
    let Some(live) = live.filter(|live| !live.is_deleting()) else { return };
    let stored = json!(live);
    let differs = |pointer: &&&str| {
        let [a, b] = [&stored, desired].map(|side| side.pointer(pointer).unwrap_or(&Value::Null));
        !equivalent(a, b)
    };
    let fields = pointers.iter().filter(differs);
    let fields: Vec<_> = fields.map(|field| field.replace('/', ".").replace("~1", "/")).collect();
    if !fields.is_empty() {
        let (kind, name, fields) = (K::KIND, live.name(), fields.join(", "));
        let why = "that follows this resource and the module's settings, so an edit does not last";
        plan.event("Reset", format!("reset {fields} of {kind} {name}: {why}"));
    }
}
