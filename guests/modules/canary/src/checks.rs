//! When the Route is probed and its port rotated, and the condition that follows from that.

use std::time::Duration;

use k8s::api::core::v1::ConfigMap;
use kubegraft_sdk::Failure;
use kubegraft_sdk::prelude::*;

use crate::api::{IngressController, Route};
use crate::history::History;
use crate::probe::{self, Finding, Probe};
use crate::{metrics, route};

const CHECKS: &str = "CanaryChecksSucceeding";
const ROTATE: &str = "ingress.operator.openshift.io/rotate-canary-route";
const FAILURES_UNTIL_FALSE: u32 = 5;
const SUCCESSES_UNTIL_ROTATION: u32 = 6;

pub struct Checks<'a> {
    pub ingress: &'a IngressController,
    pub interval: Duration,
    /// The target ports of the Service.
    pub ports: &'a [Value],
}

impl Checks<'_> {
    /// Runs a check if one is due, and sets the condition. Gives the port to rotate to, if any.
    pub fn run(
        &self,
        route: Option<&Route>,
        pass: &Pass,
        plan: &mut Plan,
    ) -> Result<Option<Value>> {
        let Some(route) = route else {
            plan.condition(unknown("CanaryRouteDoesNotExist", "Canary route does not exist"));
            return Ok(None);
        };
        if !route::is_admitted(route) {
            let why = "Canary route is not admitted by the default ingress controller";
            plan.condition(unknown("CanaryRouteNotAdmitted", why));
            return Ok(None);
        }
        let (host, port) = (route::host(route), route::port_text(route));
        let (now, stored) = (pass.now_unix_ms(), History::of(host, pass)?);
        let mut history = match stored {
            Some(history) if history.port == port => history,
            // The router gets one interval to learn of a new port.
            Some(history) => History { port, since_unix_ms: now, successes: 0, ..history },
            None => History { host: host.into(), port, ..History::default() },
        };
        // A time far in the future, from a clock that has been set back, does not stop the checks.
        let is_due = Duration::from_millis(now.abs_diff(history.since_unix_ms)) >= self.interval;
        let rotation = self.rotation(route, &history, pass).filter(|_| is_due);
        if is_due && rotation.is_none() {
            let probe = probe::run(host, &history.port, pass)?;
            if let Finding::Refused(why) = &probe.finding {
                let why = format!("Canary route is not probed: {why}");
                plan.warn("CanaryChecksNotRun", &why);
                plan.condition(unknown("CanaryChecksNotRun", &why));
                plan.requeue_after(self.interval);
                return Ok(None);
            }
            metrics::count(host, &probe, plan);
            self.record(probe, now, &mut history);
        }
        history.store(plan);
        self.report(&history, pass, plan);
        let due = Duration::from_millis(history.since_unix_ms).saturating_add(self.interval);
        let wait = due.saturating_sub(Duration::from_millis(now));
        plan.requeue_after(if wait.is_zero() { self.interval } else { wait.min(self.interval) });
        Ok(rotation)
    }

    fn rotates(&self) -> bool {
        matches!(self.ingress.annotation(ROTATE), Some("1" | "t" | "T" | "true" | "True" | "TRUE"))
    }

    /// A rotation takes the place of a check, so one that cannot happen must not be tried for ever.
    fn rotation(&self, route: &Route, history: &History, pass: &Pass) -> Option<Value> {
        let is_earned = self.rotates() && history.successes >= SUCCESSES_UNTIL_ROTATION;
        route::next_port(self.ports, route).filter(|_| is_earned && pass.failures().is_empty())
    }

    fn record(&self, probe: Probe, now_unix_ms: u64, history: &mut History) {
        history.since_unix_ms = now_unix_ms + probe.millis;
        match probe.finding {
            Finding::Passed => {
                (history.failures, history.error) = (0, None);
                history.successes = history.successes.saturating_add(self.rotates().into());
            }
            Finding::WrongPort(why)
            | Finding::LookupFailed(why)
            | Finding::Failed(why)
            | Finding::Refused(why) => {
                (history.failures, history.error) = (history.failures.saturating_add(1), Some(why));
            }
        }
    }

    fn report(&self, history: &History, pass: &Pass, plan: &mut Plan) {
        metrics::set_reachable(&history.host, history.failures == 0, plan);
        if let Some(why) = &history.error {
            plan.warn("CanaryCheckFailed", why);
        }
        let subject = "Canary route checks for the default ingress controller are";
        // A count that is never stored never reaches the limit, and `True` would stand for ever.
        let unstored = pass.failure::<ConfigMap>();
        let unstored = unstored.filter(|write| write.code == 403 || write.reason == "NotOurs");
        let condition = match (history.failures, unstored) {
            (0, _) => Condition::new(CHECKS, true)
                .reason("CanaryChecksSucceeding")
                .message(format!("{subject} successful")),
            (FAILURES_UNTIL_FALSE.., _) => Condition::new(CHECKS, false)
                .reason("CanaryChecksRepetitiveFailures")
                .message(format!("{subject} failing")),
            (_, Some(write)) => {
                let why = format!("A check has failed, and cannot be counted: {write}");
                unknown("CanaryChecksNotCounted", &why)
            }
            _ if self.has_verdict() => return,
            _ => unknown("CanaryChecksPending", "No check of the canary route has passed yet"),
        };
        plan.condition(condition);
    }

    fn has_verdict(&self) -> bool {
        let stored = self.ingress.status.as_ref().and_then(|status| status.conditions.as_deref());
        Condition::find(stored.unwrap_or_default(), CHECKS)
            .is_some_and(|condition| condition.status != "Unknown")
    }
}

/// The condition while the canary is someone else's. Its Route may well exist, and cannot be seen.
pub fn unmanaged(taken: &Failure) -> Condition {
    unknown("CanaryNotManaged", &taken.to_string())
}

fn unknown(reason: &str, message: &str) -> Condition {
    Condition::unknown(CHECKS).reason(reason).message(message)
}
