//! A scenario's actions have the effect that they have on a running host.

use std::path::Path;
use std::sync::Arc;

use kubegraft_core::model::{Child, Deletion, Entry, Guest, Hook, Outcome, Plan};
use serde_json::json;

use super::runner::Runner;
use crate::files;
use crate::native_guest::{config_map, guest};

/// Runs these steps on the Db `a`, with every check.
#[track_caller]
fn run(guest: &Arc<dyn Guest>, steps: &str) {
    let given = "{ apiVersion: example.com/v1, kind: Db, metadata: { name: a } }";
    let scenario = format!("version: 1\nname: test\ngiven: {given}\nsteps: {steps}");
    let load = |_: &Path| anyhow::bail!("there is no other module");
    let runner = Runner {
        guest: guest.clone(),
        load: &load,
        server: None,
        update: false,
        dir: Path::new("."),
    };
    runner.run(&files::parse("scenario", scenario.as_bytes()).unwrap()[0]).unwrap();
}

fn apply(name: &str) -> Child {
    let object = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": name } });
    Child { object, ..Child::default() }
}

#[test]
fn the_parent_alone_shows_that_it_was_orphaned() {
    // A retained child never has an owner, so it does not show how the parent was deleted.
    let guest = guest(&json!({ "parent": { "finalize": true } }), |_, hook| {
        let entry = match hook {
            Hook::Reconcile => Entry::Apply(Child { retain: true, ..apply("data") }),
            Hook::Finalize => Entry::Delete(config_map("data"), Deletion::default()),
        };
        (Outcome::Done, Plan { entries: vec![entry], ..Plan::default() })
    });
    run(&guest, "[{ delete: Db/a, expect: { Db/a: absent, ConfigMap/data: absent } }]");
    run(&guest, "[{ orphan: Db/a, expect: { Db/a: absent, ConfigMap/data: present } }]");
}

#[test]
fn a_swap_is_approved_to_prune_what_only_an_earlier_revision_planned() {
    let guest = guest(&json!({}), |world, _| {
        let is_new = world.inputs().parent.field("spec").unwrap().is_null();
        let entries = Vec::from_iter(is_new.then(|| Entry::Apply(apply("old"))));
        (Outcome::Done, Plan { entries, ..Plan::default() })
    });
    let steps = "
      - edit:
          Db/a: { spec: { size: 1 } }
          ConfigMap/old: { metadata: { annotations: { kubegraft.dev/unplanned: earlier } } }
        events: [PruneNeedsApproval]
      - { swap: {}, writes: [delete ConfigMap/old] }";
    run(&guest, steps);
}

#[test]
fn a_swap_that_changes_nothing_keeps_the_failed_writes() {
    let guest = guest(&json!({}), |world, _| match world.inputs().failures.is_empty() {
        true => {
            (Outcome::Done, Plan { entries: vec![Entry::Apply(apply("data"))], ..Plan::default() })
        }
        false => (Outcome::Invalid("the quota is used up".into()), Plan::default()),
    });
    let steps = "
      - { fail: { ConfigMap/data: 403 }, outcome: invalid }
      - { swap: {}, outcome: invalid, writes: [] }";
    run(&guest, steps);
}
