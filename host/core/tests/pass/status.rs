//! The parent's status.

use kubegraft_core::model::{Outcome, Plan};
use serde_json::{Value, json};

use crate::harness::Harness;
use crate::plans::plan_with_status;

/// Runs a module that stamps its condition with the time of each pass. Returns the stored stamp.
fn report_ready(host: &mut Harness, status: &'static str, message: &'static str) -> Value {
    host.run("a", move |world, _| {
        let inputs = world.inputs();
        let generation = inputs.parent.field("metadata").unwrap()["generation"].take();
        let ready = json!({
            "type": "Ready", "status": status, "message": message, "observedGeneration": generation,
            "lastTransitionTime": inputs.now_unix_ms.to_string(),
        });
        let status = json!({ "conditions": [ready], "observedGeneration": generation });
        (Outcome::Done, plan_with_status(&[], status))
    });
    host.cluster.get("Probe", "a")["status"]["conditions"][0]["lastTransitionTime"].take()
}

#[test]
fn status_is_written_only_for_news_and_leaves_other_writers_alone() {
    const LONG_AGO: &str = "2020-01-01T00:00:00Z";
    let mut host = Harness::new();
    report_ready(&mut host, "False", "one");
    let mut ready = host.cluster.get("Probe", "a")["status"]["conditions"][0].take();
    ready["lastTransitionTime"] = LONG_AGO.into();
    let theirs = json!({ "type": "Theirs", "status": "True" });
    host.cluster.patch_status("a", json!({ "conditions": [ready, theirs], "theirs": 1 }));
    let writes = host.cluster.writes();
    host.assert_quiet("a");
    assert_eq!(host.cluster.writes(), writes);

    assert_eq!(report_ready(&mut host, "False", "two"), LONG_AGO);
    assert_ne!(report_ready(&mut host, "True", "two"), LONG_AGO);
    host.run("a", |_, _| {
        (Outcome::Done, Plan { removed_conditions: vec!["Ready".into()], ..Plan::default() })
    });
    let status = &host.cluster.get("Probe", "a")["status"];
    assert_eq!((&status["conditions"], &status["theirs"]), (&json!([theirs]), &json!(1)));
}
