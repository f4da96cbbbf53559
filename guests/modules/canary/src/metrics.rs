//! The original's four metrics. A module has no histograms, so that one is three counters.

use kubegraft_sdk::prelude::*;

use crate::probe::{Finding, Probe};

const REACHABLE: &str = "ingress_canary_route_reachable";
const WRONG_PORT: &str = "ingress_canary_endpoint_wrong_port_echo";
const DNS_ERROR: &str = "ingress_canary_route_DNS_error";
const DURATION_BUCKET: &str = "ingress_canary_check_duration_bucket";
const DURATION_SUM: &str = "ingress_canary_check_duration_sum";
const DURATION_COUNT: &str = "ingress_canary_check_duration_count";
const BUCKET_MILLIS: [u64; 7] = [25, 50, 100, 200, 400, 800, 1600];

pub fn declare(module: Module) -> Module {
    module
        .gauge(REACHABLE, "1 if the last check passed, and 0 if it failed", &["host"])
        .counter(WRONG_PORT, "Checks that another port than the Route's answered", &[])
        .counter(DNS_ERROR, "Checks that could not look the host up", &["host"])
        .counter(DURATION_BUCKET, "Passed checks, by their time in milliseconds", &["host", "le"])
        .counter(DURATION_SUM, "Milliseconds that passed checks took", &["host"])
        .counter(DURATION_COUNT, "Passed checks", &["host"])
}

/// A gauge lasts only until the next pass, so each pass gives it.
pub fn set_reachable(host: &str, reachable: bool, plan: &mut Plan) {
    plan.metric(REACHABLE, &[("host", host)], f64::from(u8::from(reachable)));
}

pub fn count(host: &str, probe: &Probe, plan: &mut Plan) {
    let labels = [("host", host)];
    match probe.finding {
        Finding::Passed => {
            for bound in BUCKET_MILLIS {
                let within = f64::from(u8::from(probe.millis <= bound));
                plan.metric(DURATION_BUCKET, &[labels[0], ("le", &bound.to_string())], within);
            }
            plan.metric(DURATION_BUCKET, &[labels[0], ("le", "+Inf")], 1.0);
            plan.metric(DURATION_SUM, &labels, probe.millis as f64);
            plan.metric(DURATION_COUNT, &labels, 1.0);
        }
        Finding::WrongPort(_) => plan.metric(WRONG_PORT, &[], 1.0),
        Finding::LookupFailed(_) => plan.metric(DNS_ERROR, &labels, 1.0),
        Finding::Failed(_) | Finding::Refused(_) => {}
    }
}
