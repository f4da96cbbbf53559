//! Steps whose parents do not get every change that the revision makes.

use super::helpers::{FAULTS, widgets, writes_here};
use crate::rig::*;

const SMALL_FIRST: [&str; 4] = ["--step", "size=1", "--soak", "1"];

#[test]
fn a_change_that_no_step_tries_reaches_one_more_parent_and_is_rolled_back_there() {
    let t = Rig::shared();
    let host = t.host();
    widgets(&t, &host, &[1, 2, 2, 2], &SMALL_FIRST);
    let active = || t.get("PolicyModule", &t.name(FAULTS))["status"]["activeRevision"].take();
    let (mark, before) = (t.mark(), active());

    // The first leaves the step's parent as it is. The second changes it, but in another way.
    for fault in ["fault=breaks-large", "fault=marks-all-and-breaks-large"] {
        t.load(FAULTS, &["--set", fault]).fails(&["rolled back at step 1", "WriteFailed"]);
        assert_eq!(active(), before);
    }
    host.settle();
    let written = writes_here(&t, &host, mark);
    let reached = |widget: &&&str| written.iter().any(|call| call.name.starts_with(**widget));
    assert_eq!(["w1-", "w2-", "w3-"].iter().filter(reached).count(), 1, "{written:?}");

    let loaded = t.load(FAULTS, &["--set", "fault=marks-large"]);
    assert!(loaded.success && loaded.stderr.contains("2 of 4 parents, 1 of them"), "{loaded:?}");
    let children = t.select("ConfigMap", "kubegraft.dev/module");
    assert_eq!(children.iter().filter(|child| child["data"]["large"] == "yes").count(), 3);
}
