//! Steps that the registry tests share.

use crate::rig::*;
use crate::support::revisions::wait_reason;

pub const POLICY_MODULE: &str = "PolicyModule";

/// Sets `spec.source` as a GitOps tool would, and waits for this reason in the Ready condition.
#[track_caller]
pub fn set_source(t: &Rig, source: Value, reason: &str) -> String {
    let patch = json!([{ "op": "replace", "path": "/spec/source", "value": source }]);
    t.patch(POLICY_MODULE, &t.name("probe"), patch);
    wait_reason(t, reason)
}
