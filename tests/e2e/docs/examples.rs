//! Builds the modules that the README and the page on calls show, and runs a scenario on each.

use super::tree::read;
use crate::support::console::blocks;
use crate::support::folder::Folder;

/// Builds a page's first Rust example, between the lines that the page leaves out.
fn check(name: &str, page: &str, [before, after]: [&str; 2], scenario: &str) {
    let page = read(page);
    let (_, example) = blocks(&page).find(|(language, _)| *language == "rust").unwrap();
    let project = Folder::new().starter(name, "rust");
    project.write("src/lib.rs", &[before, example, after].concat());
    project.write("scenario.yaml", scenario);
    project.kubegraft(&["test", "scenario.yaml"]).ok();
}

#[test]
fn the_readmes_module_makes_its_config_map() {
    let imports = "use k8s::api::core::v1::ConfigMap; use kubegraft_sdk::prelude::*;";
    let scenario = "
version: 1
name: a greeting gets a ConfigMap
given:
  - { apiVersion: example.com/v1, kind: Greeting, metadata: { name: a }, spec: { text: hello } }
steps:
  - expect: { ConfigMap/a: { data: { text: hello } } }
";
    check("readme-example", "README.md", [imports, ""], scenario);
}

#[test]
fn the_example_of_calls_drains_a_pod_before_it_goes() {
    let reconcile = r#"
use k8s::api::core::v1::Pod;

resource!(Store, "example.com", "v1", "stores", Namespaced, spec: Value, status: Value);

fn reconcile(store: &Store, pass: &Pass, plan: &mut Plan) -> Result<Outcome> {
    if store.spec["members"] == 1 {
        plan.child::<Pod>("db-0", json!({ "spec": { "containers": [{ "name": "db", "image": "db" }] } }));
        return Ok(Outcome::Done);
    }
    let progress = pass.children::<Pod>()?.iter().try_for_each(|pod| drain(pod, pass, plan));
    Ok(kubegraft_sdk::database::finish(progress, plan))
}
"#;
    let scenario = r#"
version: 1
name: a pod goes only once it has no keys
given:
  - { apiVersion: example.com/v1, kind: Store, metadata: { name: db }, spec: { members: 1 } }
answers: [{ query: keys, answer: 40 }]
steps:
  - expect: { Pod/db-*: 1 }
  - edit: { Store/db: { spec: { members: 0 } } }
    actions: [{ action: drain, targets: db-0 }]
    outcome: "waiting: db-0 still has keys"
    expect: { Pod/db-*: 1 }
  - answers: [{ query: keys, answer: 0 }]
    writes: [delete Pod/db-0]
"#;
    check("calls-example", "docs/reference/calls.md", ["", reconcile], scenario);
}
