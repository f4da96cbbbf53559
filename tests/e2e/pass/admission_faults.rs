//! Hooks that misbehave, reviews that are no reviews, and floods.

use std::net::TcpStream;
use std::sync::atomic::{AtomicBool, Ordering};

use super::admission::{StopOnDrop, failing_closed, kubectl_apply, probe, reviewing, start};
use super::*;
use crate::support::revisions::assert_says;
use crate::support::webhooks::Server;

/// Sends a body to the module's validating webhook under any Content-Length, and returns the answer.
fn post(t: &ProbeRig, length: usize, body: &str) -> String {
    let endpoint = t.module()["status"]["webhooks"].take();
    let address = text(&endpoint["url"]).trim_start_matches("https://");
    let (socket, authority) = (TcpStream::connect(address).unwrap(), text(&endpoint["authority"]));
    let server = Server { socket, name: address.split(':').next().unwrap(), authority };
    server.post(&format!("/validate/{}", t.name("probe")), length, body)
}

fn review(t: &ProbeRig, script: Value) -> String {
    let object = with(probe("a", script), json!({ "metadata": { "namespace": t.namespace() } }));
    let kind = json!({ "group": "test.example.com", "version": "v1", "kind": "Probe" });
    let body = json!({ "request": { "uid": "1", "kind": kind, "object": object } }).to_string();
    post(t, body.len(), &body)
}

fn limit_passes(t: &ProbeRig, limits: Value) {
    t.patch("PolicyModule", &t.name("probe"), json!({ "spec": { "limits": limits } }));
    crate::support::revisions::wait_reason(t, "Active");
}

#[test]
fn a_hook_that_traps_or_spins_gives_a_clear_answer_under_either_failure_policy() {
    let t = start(failing_closed, &[]);
    // So little memory that a hook which allocates runs out of it long before it runs out of time.
    limit_passes(&t, json!({ "passMillis": 1000, "memoryMiB": 8 }));
    let cases = [("panic", "validate"), ("loop", "time"), ("allocate", "memory")];
    let apply = |how: &str| kubectl_apply(&t, &probe(how, json!({ "misbehaveInReview": how })));
    for (how, cause) in cases {
        apply(how).fails(&["could not review it", cause]);
    }
    t.swap(reviewing, &[]);
    for (how, cause) in cases {
        let applied = apply(how);
        assert_says(&applied.stderr, &["Warning", "could not review it", cause]);
        applied.ok();
    }
}

#[test]
fn an_oversized_or_malformed_review_is_refused_and_the_next_one_is_answered() {
    let t = start(reviewing, &[]);
    assert_says(&post(&t, 100 << 20, ""), &["HTTP/1.1 413", "at most 7 MiB"]);
    for body in ["", "{", "[]", r#"{"request":{"uid":"1"}}"#, &"[".repeat(10_000)] {
        assert_says(&post(&t, body.len(), body), &["HTTP/1.1 400", "no AdmissionReview"]);
    }
    assert_says(&review(&t, json!({})), &["HTTP/1.1 200", r#""allowed":true"#]);
}

#[test]
fn a_flood_of_reviews_starves_no_pass_and_a_flood_of_passes_no_review() {
    let t = start(reviewing, &[]);
    limit_passes(&t, json!({ "passMillis": 300, "workers": 2 }));
    t.want("a", &[map("c")]);
    let stop = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let _stop = StopOnDrop(&stop);
        for _ in 0..8 {
            scope.spawn(|| {
                while !stop.load(Ordering::SeqCst) {
                    review(&t, json!({ "misbehaveInReview": "loop" }));
                }
            });
        }
        t.host.wait_log("cannot review");
        t.delete("ConfigMap", "c");
        t.wait("ConfigMap", "c");
    });

    for index in 0..12 {
        t.set_probe(&format!("spins-{index}"), json!({ "misbehave": "loop" }));
    }
    wait_for("passes that wait", || t.host.metrics().sum("workqueue_depth", &[]) > 0.0);
    let bad = probe("b", json!({ "refuse": { "spec.size": "it must be odd" } }));
    kubectl_apply(&t, &bad).fails(&["spec.size: it must be odd"]);
}
