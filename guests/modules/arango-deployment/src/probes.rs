//! The probes of the server's container.

use kubegraft_sdk::prelude::*;

use crate::container::SERVER;
use crate::group::Group;
use crate::jwt;
use crate::spec::{Spec, Timing};

pub fn add(server: &mut Value, spec: &Spec, group: Group, jwt: Option<&[u8]>) {
    let probe = |path: &str, timing: &Timing, [delay, period, failures]: [u32; 3]| {
        let token = jwt.map(|jwt| format!("bearer {}", jwt::token(jwt, "kube-arangodb", &[path])));
        json!({
            "httpGet": {
                "path": path,
                "port": SERVER,
                "scheme": if spec.ca_secret().is_some() { "HTTPS" } else { "HTTP" },
                "httpHeaders": token.map(|token| json!([{ "name": "Authorization", "value": token }])),
            },
            "initialDelaySeconds": timing.initial_delay_seconds.unwrap_or(delay),
            "periodSeconds": timing.period_seconds.unwrap_or(period),
            "timeoutSeconds": timing.timeout_seconds.unwrap_or(2),
            "successThreshold": timing.success_threshold.unwrap_or(1),
            "failureThreshold": timing.failure_threshold.unwrap_or(failures),
        })
    };
    let probes = &spec.servers(group).probes;
    if probes.liveness_probe_disabled != Some(true) {
        server["livenessProbe"] =
            probe("/_api/version", &probes.liveness_probe_spec, [900, 60, 10]);
    }
    if probes.readiness_probe_disabled != Some(true) {
        server["readinessProbe"] =
            probe("/_admin/server/availability", &probes.readiness_probe_spec, [2, 2, 10]);
    }
    if !probes.startup_probe_disabled.unwrap_or(group.is_fixed(spec.mode())) {
        let hours = if group.has_volume() { 6 } else { 1 };
        server["startupProbe"] =
            probe("/_api/version", &probes.startup_probe_spec, [1, 5, hours * 720]);
    }
}
