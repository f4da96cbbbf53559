//! Probes, the condition, the metrics and rotation.

use super::*;
use crate::probe::{Finding, PROBE, Probe, judge};

const CHECKS: &str = "CanaryChecksSucceeding";
const HOST: &str = "canary.example";

/// What one pass leaves for the next.
struct World {
    parent: Value,
    ports: Vec<u16>,
    route: Value,
    history: Option<Value>,
    now_seconds: u64,
}

impl World {
    fn new() -> Self {
        let route = with(routed("default", "True"), "/spec/host", json!(HOST));
        Self { parent: json!({}), ports: PORTS.into(), route, history: None, now_seconds: 1 << 30 }
    }

    fn rotating(value: &str) -> Self {
        let annotations = json!({ "ingress.operator.openshift.io/rotate-canary-route": value });
        Self { parent: json!({ "metadata": { "annotations": annotations } }), ..Self::new() }
    }

    fn test(&self, answer: Result<Finding, CallError>) -> Test {
        let test = ingress(self.parent.clone())
            .now_unix_ms(self.now_seconds * 1000)
            .child(live_service(&self.ports))
            .child(&self.route)
            .answer(&PROBE, move |url, _| {
                assert_eq!(url, "https://canary.example");
                answer.clone().map(|finding| Probe { millis: 0, finding })
            });
        self.history.iter().fold(test, Test::child)
    }

    fn pass_after(&mut self, seconds: u64, answer: Result<Finding, CallError>) -> Run {
        self.now_seconds += seconds;
        let run = self.test(answer).reconcile();
        self.parent["status"] = run.status.clone();
        self.route["spec"]["port"] = run.applied::<Route>("canary")["spec"]["port"].clone();
        let history = run.child::<ConfigMap>(history::NAME).map(|child| child.object.clone());
        self.history = history.or(self.history.take());
        run
    }

    /// The first letter of the condition's status after each check, of which `+` passes.
    fn statuses(&mut self, checks: &str) -> String {
        let status = |check| {
            let finding = if check == '+' { Finding::Passed } else { Finding::Failed("no".into()) };
            self.pass_after(60, Ok(finding)).condition(CHECKS).unwrap().status.remove(0)
        };
        checks.chars().map(status).collect()
    }

    fn port(&self) -> &Value {
        &self.route["spec"]["port"]["targetPort"]
    }
}

fn sample(run: &Run, name: &str) -> Vec<f64> {
    let name = format!("ingress_canary_{name}");
    run.samples.iter().filter(|sample| sample.name == name).map(|sample| sample.value).collect()
}

#[test]
fn five_failures_in_a_row_give_false_and_one_success_gives_true() {
    assert_eq!(World::new().statuses("+----+------+"), "TTTTTTTTTTFFT");
    assert_eq!(World::new().statuses("-----+"), "UUUUFT");
}

#[test]
fn a_pass_between_two_checks_counts_nothing_and_keeps_the_gauge() {
    let mut world = World::new();
    world.statuses("+");
    let before = world.history.clone();
    let run = world.pass_after(45, Ok(Finding::Failed("no".into())));
    assert_eq!((&world.history, run.requeue_after), (&before, Some(Duration::from_secs(15))));
    assert_eq!((sample(&run, "route_reachable"), run.samples.len()), (vec![1.0], 1));
}

#[test]
fn a_host_that_is_not_granted_is_no_failure_and_the_grant_is_named() {
    let why = "allow it with `kubegraft load --allow-host canary.example`";
    for answer in [Ok(Finding::Refused(why.into())), Err(CallError::Refused(why.into()))] {
        let mut world = World::new();
        for _ in 0..6 {
            let run = world.pass_after(60, answer.clone());
            assert!(run.condition(CHECKS).unwrap().message.unwrap().contains(why));
            assert_eq!(run.samples, []);
            assert_eq!(reason(run), "CanaryChecksNotRun");
        }
        assert_eq!(world.statuses("-+"), "UT");
    }
}

#[test]
fn a_route_with_no_host_fails() {
    let mut world = World::new();
    world.route["spec"]["host"] = Value::Null;
    assert_eq!(world.statuses("+++++"), "UUUUF");
}

#[test]
fn the_body_the_port_and_the_status_are_judged_in_that_order() {
    let good = "Healthcheck requested\n";
    assert_eq!(judge(200, good, Some("8080"), "8080"), Finding::Passed);
    assert!(matches!(judge(503, good, Some("8888"), "8080"), Finding::WrongPort(_)));
    for (status, body, port, cause) in [
        (200, "", Some("8888"), "lacks"),
        (200, good, None, "no header"),
        (302, good, Some("8080"), "status 302"),
    ] {
        let finding = judge(status, body, port, "8080");
        assert!(matches!(&finding, Finding::Failed(why) if why.contains(cause)), "{finding:?}");
    }
}

#[test]
fn each_finding_reaches_its_metric() {
    let passed = Probe { millis: 100, finding: Finding::Passed };
    let test = World::new().test(Ok(Finding::Passed));
    let run = test.answer(&PROBE, move |_, _| Ok(passed.clone())).reconcile();
    assert_eq!(sample(&run, "check_duration_bucket"), [0.0, 0.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0]);
    assert_eq!(sample(&run, "check_duration_sum"), [100.0]);
    assert_eq!(sample(&run, "check_duration_count"), [1.0]);
    for (answer, counter) in [
        (Ok(Finding::WrongPort("no".into())), "endpoint_wrong_port_echo"),
        (Err(CallError::Unreachable(format!("cannot look up {HOST}: no"))), "route_DNS_error"),
    ] {
        let run = World::new().pass_after(0, answer);
        assert_eq!([sample(&run, counter), sample(&run, "route_reachable")], [[1.0], [0.0]]);
        assert_eq!(run.samples.len(), 2);
    }
}

#[test]
fn after_six_successes_the_port_moves_on_and_the_router_gets_an_interval() {
    let mut world = World::rotating("true");
    for (from, to) in [(8080, 8888), (8888, 8080)] {
        world.statuses("+++-+++");
        assert_eq!(world.port(), from);
        for seconds in [60, 0, 59] {
            let run = world.pass_after(seconds, Ok(Finding::WrongPort("not yet".into())));
            assert_eq!((world.port(), run.events), (&json!(to), vec![]));
        }
    }
}

#[test]
fn the_checks_go_on_where_the_port_may_not_or_cannot_move() {
    for mut world in [World::rotating("false"), World { ports: vec![8080], ..World::rotating("1") }]
    {
        assert!(world.statuses("+++++++-----").ends_with("TF"));
        assert_eq!(world.port(), 8080);
    }
    let mut world = World::rotating("true");
    world.statuses("++++++");
    world.now_seconds += 60;
    let run = world.test(Ok(Finding::Passed)).failure(json!({ "kind": "Route" })).reconcile();
    assert_eq!(sample(&run, "check_duration_count"), [1.0]);
}

#[test]
fn a_damaged_history_or_a_clock_that_was_set_back_does_not_stop_the_checks() {
    let mut world = World::new();
    world.statuses("-----");
    world.history.as_mut().unwrap()["data"]["history.json"] = "{".into();
    assert_eq!(world.statuses("+-----"), "TTTTTF");
    world.now_seconds -= 3600;
    assert_eq!(world.statuses("+"), "T");
}

#[test]
fn true_does_not_stand_while_failures_cannot_be_counted() {
    let mut world = World::new();
    world.statuses("+");
    world.now_seconds += 60;
    let run = |finding: Finding, code: u16| {
        let failure = json!({ "apiVersion": "v1", "kind": "ConfigMap", "code": code });
        world.test(Ok(finding)).failure(failure).reconcile()
    };
    assert_eq!(reason(run(Finding::Failed("no".into()), 403)), "CanaryChecksNotCounted");
    assert!(run(Finding::Failed("no".into()), 500).condition(CHECKS).unwrap().is_true());
    assert!(run(Finding::Passed, 403).condition(CHECKS).unwrap().is_true());
}
