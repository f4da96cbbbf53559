//! `kubegraft render`.

use crate::rig::*;
use crate::support::scratch::Scratch;

fn render(name: &str, path: &str) -> Output {
    offline(&["render", &module(name), "-f", path])
}

fn children(path: &str) -> Vec<Value> {
    let output = offline(&["render", &module("app"), "-f", path, "-o", "json"]).json();
    output["items"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|item| item["kind"] != "App")
        .cloned()
        .collect()
}

#[test]
fn the_output_applies_and_what_kubectl_gets_renders_the_same() {
    let (t, folder) = (Rig::shared(), Scratch::new());
    let kubectl = |args: &[&str]| {
        let program = kubegraft_testkit::local::tools::find("kubectl").unwrap();
        let mut command = t.plane().command(program);
        let cache = ["--cache-dir", &folder.path("cache"), "-n", t.namespace()];
        let output = command.args(cache).args(args).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    };
    let _host = t.host();
    t.load("app", &[]).ok();
    let mut app = example("app");
    app["metadata"]["namespace"] = t.namespace().into();
    let awkward = ["yes", "0400", "1e3", "", "a: b", "\ta\nb", " a\n\n", "é", "2001-01-01", "~"];
    let config: Value =
        awkward.iter().enumerate().map(|(at, text)| (format!("K{at}"), *text)).collect();
    app["spec"]["config"] = config.clone();
    let input = folder.file("app.json", app.to_string());
    t.apply(app);
    t.wait_condition("App", "hello", "Ready", "True");

    for more in [&[][..], &["--show-managed-fields"]] {
        let live = kubectl(
            &[&["get", "apps.examples.kubegraft.dev,deploy,svc,cm,pods", "-o", "yaml"], more]
                .concat(),
        );
        let live = folder.file("live.yaml", live);
        assert_eq!(children(&live), children(&input));
        assert!(render("app", &live).ok().contains("2 of 2 pods are ready"));
    }

    let output = render("app", &input).ok().replace("hello", "copy");
    let (children, parent) = output.rsplit_once("---\n").unwrap();
    kubectl(&["apply", "--dry-run=server", "-f", &folder.file("parent.yaml", parent)]);
    kubectl(&["apply", "-f", &folder.file("children.yaml", children)]);
    t.wait_until("ConfigMap", "copy", |copy| copy["data"] == config);
}

#[test]
fn a_folder_a_list_and_a_windows_file_are_all_read() {
    let (folder, app) = (Scratch::new(), example("app"));
    let expected = children(repo("guests/examples/app/example.yaml").to_str().unwrap());
    assert_eq!(expected.len(), 3);
    let item = json!({ "metadata": app["metadata"], "spec": app["spec"] });
    let list = json!({ "apiVersion": app["apiVersion"], "kind": "AppList", "items": [item] });
    folder.file("notes.txt", "not: [yaml");
    folder.file("app.yml", format!("\u{feff}---\r\n# empty\r\n---\r\n{list}\r\n"));
    assert_eq!(children(&folder.path("")), expected);
}

#[test]
fn an_ambiguous_file_is_refused_with_its_line() {
    let folder = Scratch::new();
    let app = "apiVersion: examples.kubegraft.dev/v1\nkind: App\nmetadata:\n  name: a\nspec:\n  image: b\n";
    for (text, saying) in [
        (
            format!("{app}  config:\n    DEBUG: yes"),
            &["a.yaml:8:", "spec.config.DEBUG is a boolean", "quote it"][..],
        ),
        (app.replace("name: a", "name: 0400"), &["a.yaml:4:", "metadata.name is a number"]),
        (app.replace("name: a", "name: A b"), &["a.yaml:1:", "lower-case"]),
        (app.replace("image", "imag"), &["a.yaml:6:", "no field spec.imag"]),
        (app.replace("/v1", "/v2"), &["a.yaml:1:", "as examples.kubegraft.dev/v1"]),
        (app.replace("App", "app"), &["has no App", "it holds \"app\""]),
        (app.repeat(2), &["a.yaml:7:", "appears twice"]),
        (format!("{app}---\n{app}"), &["a.yaml:8:", "given twice"]),
    ] {
        render("app", &folder.file("a.yaml", text)).fails(saying);
    }
    render("app", "-").fails(&["holds no object"]);
    render("app", &folder.path("missing.yaml")).fails(&["cannot read", "missing.yaml"]);
}

#[test]
fn settings_count_and_generated_secrets_never_repeat() {
    let example = |name| project(name).join("example.yaml").to_str().unwrap().to_owned();
    let args = ["render", &module("canary"), "-f", &example("canary"), "--set", "image=mine:1"];
    assert!(offline(&args).ok().contains("image: mine:1"));

    let token = || {
        let (module, file) = (module("arango-deployment"), example("arango-deployment"));
        let output = offline(&["render", &module, "-f", &file, "-o", "json"]).json();
        let mut items = output["items"].as_array().unwrap().iter();
        items.find(|item| item["metadata"]["name"] == "graph-jwt").unwrap()["data"].clone()
    };
    assert_ne!(token(), token());
}

#[test]
fn render_leaves_out_a_create_only_child_that_exists() {
    let child = |name| config_map(name, json!({ "password": { "$text": "/seed" } }));
    let plan = ["old", "new"].map(|name| json!({ "apply": child(name), "createOnly": true }));
    let parent = json!({
        "apiVersion": "test.example.com/v1", "kind": "Probe",
        "metadata": { "name": "a" }, "spec": { "plan": plan },
    });
    let owner = json!([{ "kind": "Probe", "name": "a", "controller": true }]);
    let mut old = config_map("old", json!({ "password": "in use" }));
    old["metadata"]["ownerReferences"] = owner;
    let dir = Scratch::new();
    let file = dir.file("in.yaml", format!("---\n{parent}\n---\n{old}"));
    let rendered = offline(&["render", &module("test-probe"), "-f", &file, "-o", "json"]).json();
    assert_eq!(names(rendered["items"].as_array().unwrap()), ["new", "a"]);
}
