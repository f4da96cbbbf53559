//! A revision is not blamed for an outage or a conflict, and the commands wait through one.

use std::net::TcpStream;

use rustix::process::{Pid, Signal, kill_process};

use super::helpers::{STAGES, edit_spec, message, policy, tagged, tenants};
use crate::rig::*;

#[test]
fn an_api_server_that_is_restarted_in_a_soak_rolls_nothing_back_and_load_waits_for_it() {
    let t = Rig::bare();
    let host = t.host_with(None, &["--lease-duration", "600"]);
    tenants(&t, &host, 6, &["--step", "100%", "--soak", "3600"]);
    std::thread::scope(|scope| {
        let load = scope.spawn(|| t.load(STAGES, &["--set", "noise=1"]));
        t.wait_until("PolicyModule", STAGES, |module| {
            module["status"]["rollout"]["soakStarted"].is_string()
        });

        // The host learns of these edits from its open watches, when it can no longer write.
        host.signal(Signal::STOP);
        (0..6).for_each(|index| {
            drop(t.patch("Tenant", &format!("t{index}"), json!({ "spec": { "value": 1 } })))
        });
        let pid =
            Pid::from_raw(t.plane().process_id("kube-apiserver").unwrap().try_into().unwrap())
                .unwrap();
        kill_process(pid, Signal::TERM).unwrap();
        wait_for("the port to close", || {
            TcpStream::connect(("127.0.0.1", t.plane().port())).is_err()
        });
        host.signal(Signal::CONT);
        wait_for("many failed passes", || host.log().matches("Connection refused").count() > 30);
        t.restart_api_server();

        edit_spec(&t, json!({ "rollout": { "soakSeconds": 0 } }));
        let load = load.join().unwrap();
        assert!(load.stderr.contains("waiting for the API server"), "{load:?}");
        load.ok();
    });
    assert_eq!(policy(&t)["status"]["revisions"][0]["settings"]["noise"], 1);
    assert_eq!(t.get("ConfigMap", "t5")["data"]["value"], "1");
}

#[test]
fn conflicts_and_server_errors_hold_the_soak_and_are_no_regression() {
    let t = Rig::shared();
    let proxy = t.proxy();
    let host = t.host_via(&proxy);
    tenants(&t, &host, 2, &["--step", "ring=0", "--soak", "0"]);
    for (tag, code) in [(2, 409), (3, 503)] {
        let fault = proxy.on(Match::write().path("/configmaps/t0"), Fault::Status(code));
        edit_spec(&t, json!({ "settings": { "tag": tag } }));
        // A pass tries a write that conflicts 40 times.
        fault.wait_hits(if code == 409 { 200 } else { 5 });
        t.wait_until("PolicyModule", &t.name(STAGES), |module| {
            message(module).contains("the soak waits")
        });
        assert_eq!(tagged(&t, tag), [""; 0]);
        fault.lift();
        wait_for("the revision to reach every parent", || tagged(&t, tag).len() == 2);
        t.wait_condition("PolicyModule", &t.name(STAGES), "Ready", "True");
    }
}
