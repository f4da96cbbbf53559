//! Several hosts: hand-over, fencing and classes.

use std::time::Instant;

use rustix::process::Signal;

use crate::rig::*;

/// A host that competes with others. Only a short Lease can run out within a test.
fn rival(t: &Rig, proxy: Option<&Proxy>, identity: &str, lease: &str) -> Host {
    t.host_with(proxy, &["--identity", identity, "--lease-duration", lease])
}

fn lease_name(t: &Rig) -> String {
    format!("kubegraft-{}", t.class().unwrap())
}

fn holder(t: &Rig) -> Value {
    let lease = t.api().get("Lease", "kubegraft-system", &lease_name(t)).unwrap();
    lease.unwrap_or_default()["spec"]["holderIdentity"].clone()
}

fn serve_an_app(t: &Rig) {
    t.load("app", &[]).ok();
    t.apply(example("app"));
    t.wait_condition("App", "hello", "Ready", "True");
}

fn scale(t: &Rig, replicas: u32) {
    t.patch("App", "hello", json!({ "spec": { "replicas": replicas } }));
}

fn wait_scaled(t: &Rig, replicas: u32) {
    t.wait_until("Deployment", "hello", |deployment| deployment["spec"]["replicas"] == replicas);
}

/// Every write of `old` was answered before the first write of `new` arrived.
#[track_caller]
fn assert_took_turns(old: &Host, new: &Host) {
    let writes = new.writes_since(Mark::default());
    let first = writes.iter().map(|call| &call.received).min().expect("the new leader has written");
    let mut late = old.writes_since(Mark::default());
    assert!(!late.is_empty());
    late.retain(|call| call.answered >= *first);
    assert_eq!(late, [], "the new leader began at {first}");
}

#[test]
fn a_clean_stop_finishes_its_pass_and_hands_over_to_a_warm_standby() {
    let t = Rig::shared();
    let proxy = t.proxy();
    // This Lease outlasts any wait, so only its release can let the standby in.
    let first = rival(&t, Some(&proxy), "first", "600");
    serve_an_app(&t);
    let second = rival(&t, None, "second", "600");
    assert!(second.log().contains("ready to take over"), "{}", second.log());
    assert_eq!(second.writes_since(Mark::default()), []);

    let held = proxy.on(Match::write().path("/deployments/"), Fault::Hold);
    scale(&t, 3);
    held.wait_hits(1);
    first.signal(Signal::TERM);
    first.wait_log("stopping");
    assert_eq!(holder(&t), "first");
    let mark = t.mark();
    let stopped = Instant::now();
    held.lift();
    assert!(first.wait_exit().success());
    let finished = first.writes_since(mark);
    assert!(
        finished.iter().any(|call| call.resource == "deployments" && call.code == 200),
        "{finished:?}"
    );

    scale(&t, 4);
    wait_scaled(&t, 4);
    println!("from a clean stop to the standby's first write: {:.1?}", stopped.elapsed());
    assert_eq!(holder(&t), "second");
    assert_took_turns(&first, &second);
}

#[test]
fn a_standby_takes_over_from_a_killed_leader() {
    let t = Rig::shared();
    let first = rival(&t, None, "first", "15");
    serve_an_app(&t);
    let second = rival(&t, None, "second", "600");
    let killed = Instant::now();
    first.kill();
    scale(&t, 3);
    wait_scaled(&t, 3);
    println!("from kill -9 to the standby's first write: {:.1?}", killed.elapsed());
    assert!(second.log().contains("standing by"));
    assert_took_turns(&first, &second);
}

#[test]
fn a_host_restarted_with_its_identity_leads_at_once() {
    let t = Rig::shared();
    let host = rival(&t, None, "only", "600");
    serve_an_app(&t);
    host.kill();
    host.start();
    scale(&t, 3);
    wait_scaled(&t, 3);
    assert!(!host.log().contains("standing by"));
}

#[test]
fn of_two_hosts_with_one_identity_the_older_yields() {
    let t = Rig::shared();
    let older = rival(&t, None, "twin", "600");
    let newer = rival(&t, None, "twin", "600");
    older.wait_log("another running host has the identity twin");
    serve_an_app(&t);
    assert_eq!(older.writes_since(Mark::default()), []);
    assert!(!newer.log().contains("no longer the leader"));
}

#[test]
fn a_leader_cut_off_from_its_lease_stops_writing_and_can_lead_again() {
    let t = Rig::shared();
    let proxy = t.proxy();
    let first = rival(&t, Some(&proxy), "first", "4");
    serve_an_app(&t);
    let cut = proxy.on(Match::all().path("/leases"), Fault::Drop);
    let second = rival(&t, None, "second", "600");

    // It still hears of every edit, and the API server would still take its writes.
    let mut edits = (3..6).cycle();
    wait_for("the standby to take over", || {
        scale(&t, edits.next().unwrap());
        holder(&t) == "second"
    });
    scale(&t, 1);
    wait_scaled(&t, 1);
    first.wait_log("no longer the leader");
    cut.lift();
    first.wait_log("standing by");
    assert_took_turns(&first, &second);
    for write in first.writes_since(Mark::default()) {
        let millis =
            write.uri.split_once("timeout=").and_then(|(_, millis)| millis.strip_suffix("ms"));
        assert!(millis.unwrap().parse::<u32>().unwrap() < 4000, "{write:?}");
    }

    second.stop();
    scale(&t, 2);
    wait_scaled(&t, 2);
    assert_eq!(holder(&t), "first");
}

#[test]
fn a_leader_suspended_past_its_lease_writes_nothing_when_it_resumes() {
    let t = Rig::shared();
    let proxy = t.proxy();
    let first = rival(&t, Some(&proxy), "first", "4");
    serve_an_app(&t);

    // It is suspended in mid-pass, with the parent's status still to write.
    let answer = proxy.on(Match::write().path("/deployments/"), Fault::HoldReply);
    scale(&t, 3);
    wait_scaled(&t, 3);
    first.signal(Signal::STOP);
    answer.lift();
    let second = rival(&t, None, "second", "600");
    scale(&t, 4);
    wait_scaled(&t, 4);

    // Only its own clock can tell it that it no longer leads.
    let cut = proxy.on(Match::all().path("/leases"), Fault::Drop);
    first.signal(Signal::CONT);
    scale(&t, 1);
    wait_scaled(&t, 1);
    first.wait_log("no longer the leader");
    cut.lift();
    first.wait_log("standing by");
    assert_took_turns(&first, &second);
}

#[test]
fn a_deleted_lease_does_not_let_the_standby_in() {
    let t = Rig::shared();
    let first = rival(&t, None, "first", "600");
    let second = rival(&t, None, "second", "600");
    t.in_namespace("kubegraft-system").delete("Lease", &lease_name(&t));
    wait_for("a new Lease", || holder(&t) == "first");
    serve_an_app(&t);
    assert!(!second.log().contains("leading") && first.is_running());
}

#[test]
fn two_classes_each_touch_only_their_own_modules() {
    let rigs = [Rig::shared(), Rig::shared()];
    let hosts = rigs.each_ref().map(Rig::host);
    rigs.iter().for_each(serve_an_app);
    for (t, host) in rigs.iter().zip(&hosts) {
        let writes = host.writes_since(Mark::default());
        assert!(writes.iter().any(|call| call.resource == "deployments"));
        let own = |call: &Call| call.namespace == t.namespace() || call.name == t.name("app");
        assert!(writes.iter().all(own), "{writes:#?}");
    }
}

#[test]
fn a_module_whose_class_has_no_host_says_so() {
    let t = Rig::shared();
    let (name, class) = (t.name("app"), t.class().unwrap());
    let advice =
        format!("no host of class {class} is running; start one with `kubegraft run --class");
    t.load("app", &["--timeout", "3600"]).fails(&[&advice, "is stored"]);
    assert!(t.kubectl(&["get", "policymodules", &name]).ok().contains("WaitingForHost"));
    assert!(t.kubegraft(&["status", &name]).ok().contains(&advice));

    let host = t.host();
    t.wait_condition("PolicyModule", &name, "Ready", "True");
    assert!(!t.kubegraft(&["status", &name]).ok().contains("NoHost"));
    host.stop();
    assert!(t.kubegraft(&["status", &name]).ok().contains("Unknown (NoHost)"));

    host.start();
    t.patch("PolicyModule", &name, json!({ "spec": { "className": t.name("vacant") } }));
    t.wait_until("PolicyModule", &name, |module| {
        condition(module, "Ready")["reason"] == "WaitingForHost"
    });
    t.patch("PolicyModule", &name, json!({ "spec": { "className": class } }));
    t.wait_condition("PolicyModule", &name, "Ready", "True");
}
