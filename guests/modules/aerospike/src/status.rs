//! The parent's status, and the events that go with its changes.
//!
//! The original CRD drops every status field that it does not know, `conditions` among them, and
//! writing such a field on each pass would never settle.

use kubegraft_sdk::prelude::*;

use crate::cluster::Cluster;
use crate::json::{items, text, without_nulls};
use crate::live::{Live, LiveRack};
use crate::parent::AerospikeCluster;
use crate::revision::Revision;
use crate::{effective, image, services};

/// The phase, with the reason and message of the `Ready` condition.
#[derive(Clone)]
pub struct State {
    pub phase: &'static str,
    pub reason: &'static str,
    pub message: String,
}

pub const COMPLETED: &str = "Completed";
pub const HELD: &str = "ApprovalRequired";
pub const PUBLICATION_HELD: &str = "PublicationHeld";

impl State {
    pub fn progress(reason: &'static str, message: impl Into<String>) -> Self {
        Self { phase: "InProgress", reason, message: message.into() }
    }

    pub fn error(reason: &'static str, message: impl Into<String>) -> Self {
        Self { phase: "Error", reason, message: message.into() }
    }
}

/// Follows the status through the checkpoints of one plan.
pub struct Status<'a> {
    parent: &'a AerospikeCluster,
    stored: &'a Value,
    phase: &'a str,
}

impl<'a> Status<'a> {
    pub fn of(parent: &'a AerospikeCluster) -> Self {
        let stored = parent.status.as_ref().unwrap_or(&Value::Null);
        Self { parent, stored, phase: text(&stored["phase"]) }
    }

    /// Warns of unread fields as work begins and ends, for a CRD that drops the condition.
    pub fn warn_of_unread(&self, state: &State, cluster: &Cluster, plan: &mut Plan) {
        let was_complete = self.stored["phase"] == COMPLETED;
        if let Some(message) = &cluster.unread
            && was_complete != (state.phase == COMPLETED)
        {
            plan.warn("NotImplemented", message);
        }
    }

    /// The status that shows a state. Conditions are offered when the phase changes, which needs a
    /// write anyway, and are kept up only if the CRD turned out to store them.
    pub fn showing(&mut self, state: &State, cluster: Option<&Cluster>) -> Value {
        let mut status = json!({ "phase": state.phase });
        if self.phase != state.phase || !items(&self.stored["conditions"]).is_empty() {
            let explained = |type_, holds, reason: &str, message: &str| {
                let mut condition = Condition::new(type_, holds).reason(reason).message(message);
                condition.observed_generation = self.parent.metadata.generation;
                condition
            };
            let flag = |type_, reason, message: Option<&str>| match message {
                Some(message) => explained(type_, true, reason, message),
                None => Condition::new(type_, false).reason("None"),
            };
            let held = (state.reason == HELD).then_some(state.message.as_str());
            let mut conditions = vec![
                explained("Ready", state.phase == COMPLETED, state.reason, &state.message),
                flag("RemovalHeld", HELD, held),
            ];
            if let Some(cluster) = cluster {
                conditions.push(flag(
                    "UnsupportedFields",
                    "NotImplemented",
                    cluster.unread.as_deref(),
                ));
            }
            status["conditions"] = json!(conditions);
        }
        self.phase = state.phase;
        // Each init container patches its entry into this map, which must exist by then.
        if cluster.is_some() && !self.stored["pods"].is_object() {
            status["pods"] = json!({});
        }
        status
    }

    /// Adds the spec that is now fully rolled out, and announces what that finished. The status keeps
    /// the users and roles that are in force, since it says which password to log in with.
    pub fn complete(
        &self,
        status: &mut Value,
        live: &Live,
        has_access_control: bool,
        plan: &mut Plan,
    ) {
        let (cluster, spec) = (live.cluster, &self.parent.spec);
        let mut copy = json!({
            "aerospikeConfig": cluster.config,
            "aerospikeNetworkPolicy": effective::network_policy(cluster),
            "maxUnavailable": services::max_unavailable(cluster),
            "operatorClientCertSpec": spec["operatorClientCert"],
            "storage": effective::storage(&cluster.spec.storage),
        });
        for key in [
            "image",
            "k8sNodeBlockList",
            "podSpec",
            "rackConfig",
            "rosterNodeBlockList",
            "seedsFinderServices",
            "size",
            "validationPolicy",
        ] {
            copy[key] = spec[key].clone();
        }
        if has_access_control {
            copy["aerospikeAccessControl"] = spec["aerospikeAccessControl"].clone();
        }
        copy["rackConfig"]["racks"] = effective::racks(cluster, spec);

        let mut changed = false;
        for (key, value) in copy.as_object().into_iter().flatten() {
            if without_nulls(value) != without_nulls(&self.stored[key]) {
                status[key] = value.clone();
                changed = true;
            }
        }
        if changed {
            live.racks.iter().for_each(|rack| announce(live, rack, plan));
        }
    }
}

fn announce(live: &Live, rack: &LiveRack, plan: &mut Plan) {
    let (id, size) = (rack.id, rack.size);
    let before = live.completed.and_then(|cluster| Some((cluster, cluster.rack(id)?)));
    if before.is_none_or(|(_, before)| before.size < size) {
        plan.event("RackScaledUp", format!("[rack-{id}] Scaled up to {size} pods"));
    }
    let (Some((old, before)), Some(now)) = (before, &rack.workload) else { return };
    let image = &live.cluster.spec.image;
    if image::canonical(&old.spec.image) != image::canonical(image) {
        plan.event("PodImageUpdated", format!("[rack-{id}] All pods run {image}"));
    } else if Revision::of(old, before).is_ok_and(|revision| revision.id != now.revision.id) {
        plan.event("RackRollingRestarted", format!("[rack-{id}] Restarted all pods"));
    }
}
