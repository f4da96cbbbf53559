//! What the host counts of each module. `exposition` gives it to Prometheus.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};

use super::controller::Controller;
use super::report::{Standing, State};
use crate::api::PolicyModuleStatus;
use crate::cluster::WriteObserver;
use crate::pass::{Decision, Next};

/// One module's figures. They outlast its controllers and the host's terms as leader.
#[derive(Clone)]
pub(super) struct Tally {
    pub(super) results: BTreeMap<&'static str, u64>,
    pub(super) outcomes: BTreeMap<&'static str, u64>,
    pub(super) writes: BTreeMap<(&'static str, u16), u64>,
    pub(super) pass_time: Histogram,
    pub(super) guest_time: Histogram,
    pub(super) queue_time: Histogram,
    pub(super) controller: Weak<Controller>,
    /// Whether it is ready, and its status, while this host supervises it.
    pub(super) state: Option<(bool, Arc<PolicyModuleStatus>)>,
}

impl Default for Tally {
    fn default() -> Self {
        let times = || Histogram::new(exponential_buckets(1e-4, 4.0, 10));
        Self {
            // A series that began at 1 would hide its first increase from rate().
            results: ["success", "error", "requeue_after"].map(|result| (result, 0)).into(),
            outcomes: BTreeMap::new(),
            writes: BTreeMap::new(),
            pass_time: times(),
            guest_time: times(),
            queue_time: times(),
            controller: Weak::new(),
            state: None,
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Metrics(Arc<Mutex<BTreeMap<String, Tally>>>);

impl Metrics {
    /// Keeps figures for exactly these modules.
    pub(super) fn cover<'a>(&self, modules: impl Iterator<Item = &'a String>) {
        let mut tallies = self.0.lock();
        let kept = modules.map(|name| (name.clone(), tallies.remove(name).unwrap_or_default()));
        *tallies = kept.collect();
    }

    pub(super) fn tallies(&self) -> BTreeMap<String, Tally> {
        self.0.lock().clone()
    }

    /// The last pass of a module that has gone does not bring its series back.
    fn update(&self, module: &str, change: impl FnOnce(&mut Tally)) {
        self.0.lock().get_mut(module).map(change);
    }

    pub(super) fn watch(&self, controller: &Arc<Controller>) {
        self.update(&controller.identity.module, |it| it.controller = Arc::downgrade(controller));
    }

    pub(super) fn write_observer(&self, module: &str) -> WriteObserver {
        let (this, module) = (self.clone(), module.to_owned());
        Box::new(move |verb, code| {
            this.update(&module, |it| *it.writes.entry((verb, code)).or_default() += 1);
        })
    }

    pub(super) fn waited(&self, module: &str, time: Duration) {
        self.update(module, |it| it.queue_time.observe(time.as_secs_f64()));
    }

    pub(super) fn passed(&self, module: &str, decision: &Decision, next: Next, time: Duration) {
        let result = match next {
            Next::Backoff => "error",
            _ if decision.ending.problem().is_some() => "error",
            Next::OnChange | Next::After(Duration::ZERO) => "success",
            Next::After(_) | Next::Cooldown(_) => "requeue_after",
        };
        self.update(module, |it| {
            *it.results.entry(result).or_default() += 1;
            *it.outcomes.entry(decision.ending.name()).or_default() += 1;
            it.pass_time.observe(time.as_secs_f64());
            it.guest_time.observe(decision.guest_time.as_secs_f64());
        });
    }

    pub(super) fn set_state(&self, module: &str, state: &State, status: &PolicyModuleStatus) {
        let state = (state.standing == Standing::Ready, Arc::new(status.clone()));
        self.update(module, |it| it.state = Some(state));
    }

    pub(super) fn forget(&self, module: &str) {
        self.update(module, |it| it.state = None);
    }
}
