//! A scenario's steps have the effect that they have on a running host.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use kubegraft_core::model::{CallRequest, TargetRef, World};
use kubegraft_core::model::{Child, Deletion, Entry, Guest, Hook, Outcome, Plan};
use serde_json::json;

use super::runner::Runner;
use crate::files;
use crate::native_guest::{config_map, guest};

/// Runs these steps on the Db `a`, with every check.
#[track_caller]
fn run(guest: &Arc<dyn Guest>, steps: &str) {
    try_run(guest, steps).unwrap();
}

fn try_run(guest: &Arc<dyn Guest>, steps: &str) -> anyhow::Result<()> {
    try_run_on(guest, &["a".into()], steps)
}

fn try_run_on(guest: &Arc<dyn Guest>, parents: &[String], steps: &str) -> anyhow::Result<()> {
    let parent = |name| json!({ "apiVersion": "example.com/v1", "kind": "Db", "metadata": { "name": name } });
    let given: serde_json::Value = parents.iter().map(parent).collect();
    let scenario = format!("version: 1\nname: test\ngiven: {given}\nsteps: {steps}");
    let load = |_: &Path| anyhow::bail!("there is no other module");
    let runner = Runner {
        guest: guest.clone(),
        load: &load,
        server: None,
        update: false,
        dir: Path::new("."),
    };
    runner.run(&files::parse("scenario", scenario.as_bytes()).unwrap()[0])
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

fn call(name: &str) -> CallRequest {
    let targets = vec![TargetRef::Url("http://db".into())];
    CallRequest { name: name.into(), targets, arguments: json!({ "shard": 1, "force": false }) }
}

fn with_calls(hooks: fn(&dyn World, Hook) -> (Outcome, Plan)) -> Arc<dyn Guest> {
    let actions = json!([{ "name": "drain", "safe": true }, { "name": "forget" }]);
    guest(&json!({ "calls": { "queries": [{ "name": "state" }], "actions": actions } }), hooks)
}

fn acting(name: &str) -> (Outcome, Plan) {
    let entries = vec![Entry::Act { request: call(name), independent: false }];
    (Outcome::Waiting(name.into()), Plan { entries, ..Plan::default() })
}

/// Drains a shard that is full, and forgets one that is empty.
fn remove_shard(world: &dyn World, _: Hook) -> (Outcome, Plan) {
    match world.query(call("state")).as_deref() {
        Ok(r#""full""#) => acting("drain"),
        Ok(r#""empty""#) => acting("forget"),
        Ok(_) => (Outcome::Done, Plan::default()),
        Err(why) => (Outcome::Waiting(why.to_string()), Plan::default()),
    }
}

const REMOVAL: &str = "
  - answers: [{ query: state, answer: full }]
    actions:
      - { action: drain, arguments: { shard: 1 }, then: [{ query: state, answer: empty }] }
      - { action: forget, targets: 'http://*', then: [{ query: state, answer: gone }] }
    outcome: done";

#[test]
fn queries_get_the_scripted_answers_and_actions_change_them() {
    let guest = with_calls(remove_shard);
    run(&guest, REMOVAL);
    let steps = "
      - outcome: 'waiting: nothing answers state on http://db'
      - { answers: [{ query: state, error: 'timedOut: slow' }], events: ['QueryFailed: slow'] }
      - answers: [{ query: state, answer: full }]
        actions: [{ action: drain, error: 'failed: no room' }]
        events: ['ActionFailed: no room']
      - { advance: 10s, actions: [{ action: drain }] }
      - { advance: 9s, actions: [] }";
    run(&guest, steps);
}

#[test]
fn an_action_that_is_missing_out_of_order_or_destructive_and_unlisted_fails_the_scenario() {
    for (step, cause) in [
        ("answers: [{ query: state, answer: empty }]", "destructive action forget on http://db"),
        ("answers: [{ query: state, answer: full }], actions: []", "expects no more"),
        (
            "answers: [{ query: state, answer: full }], actions: [{ action: forget }]",
            "expects forget",
        ),
        ("actions: [{ action: drain }]", "never sends the action drain"),
        ("answers: [{ query: stat }]", "it has [state]"),
        ("answers: [{ query: state, error: slow }]", "unreachable, timedOut"),
    ] {
        let error = try_run(&with_calls(remove_shard), &format!("[{{ {step} }}]")).unwrap_err();
        assert!(format!("{error:#}").contains(cause), "{step}: {error:#}");
    }
}

#[test]
fn the_crash_check_finds_a_module_that_relies_on_the_result_of_an_action() {
    let forgetful = with_calls(|world, _| match world.query(call("state")).as_deref() {
        Ok(r#""full""#) => acting("drain"),
        Ok(r#""empty""#) if !world.inputs().action_results.is_empty() => acting("forget"),
        _ => (Outcome::Done, Plan::default()),
    });
    let error = format!("{:#}", try_run(&forgetful, REMOVAL).unwrap_err());
    assert!(
        error.contains("crash at the action drain") && error.contains("never sends"),
        "{error}"
    );
}

fn names(count: usize) -> Vec<String> {
    (0..count).map(|at| format!("db{at}")).collect()
}

fn reading_config_maps(hooks: fn(&dyn World, Hook) -> (Outcome, Plan)) -> Arc<dyn Guest> {
    let reads = json!([{ "apiVersion": "v1", "kind": "ConfigMap", "plural": "configmaps" }]);
    guest(&json!({ "reads": reads }), hooks)
}

/// Plans two ConfigMaps, and a third that stays for ever if `slips` says so while only the first
/// exists. Only a crash lets a pass see that.
fn pair(world: &dyn World, slips: impl Fn(&str) -> bool) -> (Outcome, Plan) {
    let name = &*world.inputs().parent.id.key.name;
    let count = match world.children("v1", "ConfigMap").unwrap().len() {
        1 if slips(name) => 3,
        existing => existing.max(2),
    };
    let entries = (1..=count).map(|nth| {
        let mut child = apply(&format!("{name}-{nth}"));
        child.object["metadata"]["labels"] = json!({ "app": "db", "instance": name });
        Entry::Apply(child)
    });
    (Outcome::Done, Plan { entries: entries.collect(), ..Plan::default() })
}

#[test]
fn the_passes_of_a_scenario_grow_no_faster_than_its_parents() {
    static PASSES: AtomicUsize = AtomicUsize::new(0);
    let guest = reading_config_maps(|world, _| {
        PASSES.fetch_add(1, Ordering::Relaxed);
        let own = format!("app=db,instance={}", world.inputs().parent.id.key.name);
        _ = world.list("v1", "ConfigMap", None, &own);
        pair(world, |_| false)
    });
    let passes = |parents| {
        let steps = "[{ delete: ConfigMap/*-1 }, { delete: Db/*, expect: { ConfigMap/*: 0 } }]";
        try_run_on(&guest, &names(parents), steps).unwrap();
        PASSES.swap(0, Ordering::Relaxed)
    };
    let (few, more, many) = (passes(2), passes(4), passes(20));
    assert_eq!(many - more, 8 * (more - few));
}

#[test]
fn generated_names_do_not_tie_parents_together() {
    static PASSES: AtomicUsize = AtomicUsize::new(0);
    let guest = guest(&json!({}), |world, _| {
        PASSES.fetch_add(1, Ordering::Relaxed);
        let name = match world.children("v1", "ConfigMap").unwrap().first() {
            Some(child) => child.id.key.name.to_string(),
            None => kubegraft_core::model::json::sha256(&world.inputs().seed)[..16].to_owned(),
        };
        (Outcome::Done, Plan { entries: vec![Entry::Apply(apply(&name))], ..Plan::default() })
    });
    let passes = |parents| {
        try_run_on(&guest, &names(parents), "[]").unwrap();
        PASSES.swap(0, Ordering::Relaxed)
    };
    let (few, more, many) = (passes(2), passes(4), passes(20));
    assert_eq!(many - more, 8 * (more - few));
}

#[test]
fn the_crash_check_finds_the_one_parent_in_many_that_slips() {
    let guest = reading_config_maps(|world, _| pair(world, |name| name == "db3"));
    let error = format!("{:#}", try_run_on(&guest, &names(5), "[]").unwrap_err());
    assert!(error.contains("write 7 of 10") && error.contains("ConfigMap/db3-3"), "{error}");
}

#[test]
fn the_crash_check_finds_a_slip_that_needs_what_another_parent_wrote() {
    let only_after_the_crash = reading_config_maps(|world, _| {
        let sees = || matches!(world.get(&config_map("db0-2")), Ok(Some(_)));
        pair(world, |name| name == "db1" && sees())
    });
    let on_every_pass = reading_config_maps(|world, _| {
        let others = world.list("v1", "ConfigMap", None, "app=db,instance=db0");
        pair(world, |name| name == "db1" && others.as_ref().is_ok_and(|all| all.len() == 2))
    });
    for guest in [only_after_the_crash, on_every_pass] {
        let error = format!("{:#}", try_run_on(&guest, &names(3), "[]").unwrap_err());
        assert!(error.contains("write 3 of 6") && error.contains("ConfigMap/db1-3"), "{error}");
    }
}

#[test]
fn too_many_parents_are_refused_before_any_pass() {
    let guest = guest(&json!({}), |_, _| unreachable!());
    let error = format!("{:#}", try_run_on(&guest, &names(10_001), "[]").unwrap_err());
    assert!(error.contains("more than 10000 parents, which is the limit"), "{error}");
}
