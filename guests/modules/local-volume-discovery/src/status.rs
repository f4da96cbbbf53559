//! How discovery is going, in the original's words.

use k8s::api::apps::v1::DaemonSet;
use k8s::api::core::v1::Service;
use kubegraft_sdk::prelude::*;

use crate::api::{LocalVolumeDiscovery, ServiceMonitor, Status};
use crate::children::{self, DAEMONS};

pub enum State {
    /// A child could not be written, or may not be.
    Failed(String),
    /// No node is selected.
    Unscheduled,
    Starting {
        ready: i32,
        wanted: i32,
    },
    Available(i32),
}

impl State {
    /// `None` while there is nothing new to say, which leaves the status as it is.
    pub fn observe(pass: &Pass, desired: &Value) -> Result<Option<Self>> {
        let of_metrics = pass.failure::<Service>().or(pass.failure::<ServiceMonitor>());
        if let Some(failure) = of_metrics.or(pass.failure::<DaemonSet>()) {
            return Ok(Some(Self::Failed(failure.to_string())));
        }
        let live = pass.child::<DaemonSet>(DAEMONS)?;
        Ok(live.filter(|live| children::is_current(live, desired)).map(Self::of))
    }

    fn of(daemons: DaemonSet) -> Self {
        let status = daemons.status.unwrap_or_default();
        let counted = status.observed_generation >= daemons.metadata.generation;
        match (status.number_ready, status.desired_number_scheduled) {
            (_, 0) if counted => Self::Unscheduled,
            (ready, wanted) if counted && ready == wanted => Self::Available(ready),
            (ready, wanted) => Self::Starting { ready, wanted },
        }
    }

    pub fn message(&self) -> String {
        match self {
            Self::Failed(cause) => format!("failed to create discovery daemonset. Error {cause}"),
            Self::Unscheduled => "no discovery daemons are scheduled for running".into(),
            Self::Starting { ready, wanted } => {
                format!("running {ready} out of {wanted} discovery daemons")
            }
            Self::Available(all) => {
                format!("successfully running {all} out of {all} discovery daemons")
            }
        }
    }

    /// Makes this the status's only condition. `Degraded` and `Progressing` are `False` when they
    /// apply: that is backwards, but it is what the original's clients expect.
    pub fn report(&self, discovery: &LocalVolumeDiscovery, plan: &mut Plan) {
        let (type_, holds, phase) = match self {
            Self::Failed(_) | Self::Unscheduled => ("Degraded", false, "DiscoveryFailed"),
            Self::Starting { .. } => ("Progressing", false, "Discovering"),
            Self::Available(_) => ("Available", true, "Discovering"),
        };
        let stored = discovery.status.iter().flat_map(|status| &status.conditions);
        for other in stored.filter(|condition| condition.type_ != type_) {
            plan.remove_condition(&other.type_);
        }
        plan.status(Status {
            phase: Some(phase.into()),
            conditions: vec![Condition::new(type_, holds).message(self.message())],
            observed_generation: discovery.metadata.generation,
        });
    }
}
