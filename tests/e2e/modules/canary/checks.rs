//! The steps in which the Route is really probed.

use super::router::Router;
use super::{CHECKS, Canary, KIND};
use crate::rig::*;

const ROTATE: &str = "ingress.operator.openshift.io/rotate-canary-route";

impl Canary {
    pub(super) fn the_condition_follows_a_real_router(&self) {
        let router = Router::start();
        router.route_to(Some(8080));
        let host = router.address.to_string();
        let metric = |name: &str| {
            self.host.metrics().sum(&format!("ingress_canary_{name}"), &[("host", &host)])
        };
        self.ns.patch("Route", "canary", json!({ "spec": { "host": host } }));
        self.admit("True");
        let ungranted = self.wait_reason("CanaryChecksNotRun");
        let message = condition(&ungranted, CHECKS)["message"].to_string();
        assert!(message.contains("--allow-host 127.0.0.1"), "{message}");
        assert_eq!(condition(&ungranted, CHECKS)["status"], "Unknown");
        self.host.settle();
        assert_eq!(self.host.metrics().sum("kubegraft_failing_parents", &[]), 0.0);
        assert_eq!(router.requests(), 0);

        self.load(&["--set", "checkIntervalSeconds=1", "--allow-host", "127.0.0.1"]);
        self.t.wait_condition(KIND, "default", CHECKS, "True");
        wait_for("the metrics of a success", || {
            metric("route_reachable") == 1.0 && metric("check_duration_count") >= 1.0
        });

        router.route_to(None);
        self.wait_reason("CanaryChecksRepetitiveFailures");
        assert_eq!(self.failures_before_false(), 5);
        assert_eq!(metric("route_reachable"), 0.0);
        self.t.wait_event(KIND, "default", "with status 503");
        router.route_to(Some(8080));
        self.t.wait_condition(KIND, "default", CHECKS, "True");

        self.rotation_shows_a_router_that_does_not_reload(&router);
        self.admit("False");
        self.wait_reason("CanaryRouteNotAdmitted");
    }

    fn rotation_shows_a_router_that_does_not_reload(&self, router: &Router) {
        let rotate = |value: Value| {
            self.t.patch(
                KIND,
                "default",
                json!({ "metadata": { "annotations": { ROTATE: value } } }),
            )
        };
        let before = router.requests();
        rotate("true".into());
        self.ns.wait_until("Route", "canary", |route| route["spec"]["port"]["targetPort"] == 8888);
        assert!(router.requests() >= before + 6);
        rotate(Value::Null);
        wait_for("the wrong port to be counted", || {
            self.host.metrics().sum("ingress_canary_endpoint_wrong_port_echo", &[]) >= 1.0
        });
        router.route_to(Some(8888));
        self.ns.wait_until("ConfigMap", "canary-checks", |map| history(map)["failures"] == 0);
    }

    /// The count that the host had stored when it first wrote `False`.
    fn failures_before_false(&self) -> u64 {
        let writes = self.proxy.requests(Match::write());
        let earlier = writes.iter().take_while(|write| {
            !String::from_utf8_lossy(&write.body).contains("CanaryChecksRepetitiveFailures")
        });
        let stored = earlier.filter(|write| write.uri.contains("/canary-checks")).last();
        let map = serde_json::from_slice(&stored.unwrap().body).unwrap();
        history(&map)["failures"].as_u64().unwrap()
    }

    fn admit(&self, status: &str) {
        let conditions = json!([{ "type": "Admitted", "status": status }]);
        let routers = json!([{ "routerName": "default", "conditions": conditions }]);
        self.ns.patch_status("Route", "canary", json!({ "ingress": routers }));
    }

    fn load(&self, args: &[&str]) {
        let usual = ["--namespaces", "*", "--set", "image=canary:1"];
        self.t.load("canary", &[&usual, args].concat()).ok();
    }
}

fn history(map: &Value) -> Value {
    serde_json::from_str(map["data"]["history.json"].as_str().unwrap()).unwrap()
}
