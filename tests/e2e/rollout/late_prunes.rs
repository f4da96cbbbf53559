//! Children that only an earlier revision planned, and that a later pass would prune.

use super::helpers::{FAULTS, widget_children, widgets};
use crate::rig::*;

const RENAMES: [&str; 2] = ["--set", "fault=renames"];

#[test]
fn a_revision_that_renames_a_child_and_waits_is_blocked_and_diff_counts_the_delete() {
    let t = Rig::shared();
    let host = t.host();
    widgets(&t, &host, &[1, 1], &[]);
    let old = widget_children(&t);

    let (file, name) = (module(FAULTS), t.name(FAULTS));
    let deletion = format!("delete ConfigMap {}/{}", t.namespace(), old[0]);
    t.kubegraft(&[&["diff", &file, "--name", &name][..], &RENAMES].concat()).fails(&[
        &format!("- {deletion}"),
        "2 creates, 0 updates, 2 deletes",
        "would block it",
    ]);
    t.load(FAULTS, &RENAMES).fails(&["is blocked", &deletion]);
    assert_eq!(t.get("PolicyModule", &name)["status"]["preview"]["deletes"], 2);
    assert_eq!(widget_children(&t), old);

    t.load(FAULTS, &["--approve"]).ok();
    assert_eq!(widget_children(&t), [format!("{}-v2", old[0]), format!("{}-v2", old[1])]);
    assert_eq!(t.get("PolicyModule", &name)["status"]["handover"], Value::Null);
}

#[test]
fn a_child_that_no_preview_saw_go_stays_until_approval_also_over_a_restart() {
    let t = Rig::shared();
    let host = t.host();
    widgets(&t, &host, &[1], &[]);
    let (old, name) = (widget_children(&t).remove(0), t.name(FAULTS));

    // Neither revision plans for an invalid parent, so the gate has nothing to object to.
    host.settle_after(|| t.patch("Widget", "w0", json!({ "spec": { "size": 0 } })));
    t.patch("PolicyModule", &name, json!({ "spec": { "settings": { "fault": "renames" } } }));
    let awaited = json!({ "uids": [uid_of(&t.get("Widget", "w0"))] });
    t.wait_until("PolicyModule", &name, |module| {
        let status = &module["status"];
        status["revisions"][0]["settings"]["fault"] == "renames" && status["handover"] == awaited
    });

    host.stop();
    t.patch("Widget", "w0", json!({ "spec": { "size": 1 } }));
    host.start();
    t.wait_event("Widget", "w0", "an earlier revision planned");
    t.wait_until("PolicyModule", &name, |module| module["status"]["handover"].is_null());
    host.restart();
    host.settle();
    assert_eq!(widget_children(&t), [old.clone(), format!("{old}-v2")]);
    let explain = ["explain", "widget/w0", "-n", t.namespace(), "--name", &name, "-o", "json"];
    let said = t.kubegraft(&explain).json().to_string();
    assert!(!said.contains("delete"), "{said}");

    t.load(FAULTS, &["--approve"]).ok();
    assert_eq!(widget_children(&t), [format!("{old}-v2")]);
}
