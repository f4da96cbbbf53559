//! Calls every function of `kubegraft:policy@1.0.0`, and has every hook. It uses the contract without
//! the SDK, which keeps the file small.
//!
//! A Store's spec has `image`, `verdict` (what `diff` says of another image), `hold` (`finalize`
//! waits) and `panic`.

use serde_json::{Value, json};

use self::exports::kubegraft::policy::{controller, differ, finalizer};
use self::kubegraft::policy::host::{self, Child, Comparison, Pass, Plan};
use self::kubegraft::policy::types::{Level, ObjectRef, Outcome, Owner, ReadError};

wit_bindgen::generate!({ world: "full-policy", path: "../rust-project/kubegraft-sdk/wit" });
export!(Keeper);

struct Keeper;

const IMAGE: &str = "/spec/template/spec/containers/0/image";

impl controller::Guest for Keeper {
    fn describe() -> String {
        include_str!("../manifest.json").into()
    }

    fn reconcile(pass: &Pass, plan: &Plan) -> Outcome {
        let store = parse(&pass.parent());
        if store["spec"]["panic"] == true {
            host::panicking("the spec asks for a panic");
            std::process::abort();
        }
        if store["status"]["since"].is_null() {
            plan.checkpoint(&json!({ "since": pass.now_unix_ms() }).to_string());
            plan.event(false, "Opened", "the store is new");
            host::log(Level::Info, "opening a store");
        }
        plan_children(&store, pass, plan);
        match tidy(pass, plan).and_then(|()| report(&store, pass, plan)) {
            Ok(()) => Outcome::Done,
            Err(_) => Outcome::Retry("a read has no answer".into()),
        }
    }
}

impl differ::Guest for Keeper {
    fn diff(pass: &Pass, child: &Comparison) {
        let (mut live, desired) = (parse(&child.live()), parse(&child.desired()));
        let differs = live.pointer(IMAGE) != desired.pointer(IMAGE);
        match text(&parse(&pass.parent())["spec"]["verdict"]) {
            "" => {}
            "update" if differs => {
                *live.pointer_mut(IMAGE).unwrap() = desired.pointer(IMAGE).unwrap().clone();
                child.update(&live.to_string());
            }
            "recreate" if differs => drop(child.recreate()),
            "hold" if differs => child.hold("the spec says to hold"),
            _ => child.unchanged(),
        }
    }
}

impl finalizer::Guest for Keeper {
    fn finalize(pass: &Pass, plan: &Plan) -> Outcome {
        if parse(&pass.parent())["spec"]["hold"] == true {
            plan.status(r#"{"closing": "held"}"#);
            return Outcome::Waiting("the spec says to hold".into());
        }
        plan.checkpoint(r#"{"closing": "done"}"#);
        Outcome::Done
    }
}

fn plan_children(store: &Value, pass: &Pass, plan: &Plan) {
    let (name, settings) = (text(&store["metadata"]["name"]), parse(&pass.settings()));
    let child = |api_version: &str, kind: &str, suffix: &str, mut object: Value| -> Child {
        object["apiVersion"] = api_version.into();
        object["kind"] = kind.into();
        object["metadata"] = json!({ "name": format!("{name}-{suffix}") });
        plan.apply(&object.to_string())
    };
    let config_map = |suffix| child("v1", "ConfigMap", suffix, json!({ "data": { "is": suffix } }));

    let owned = config_map("owned");
    config_map("sibling").owned_by(&owned);
    config_map("finalizer").owner(Owner::None);
    config_map("retained").retain();
    if settings["drop"] != true {
        let plain = config_map("plain");
        plain.owner(Owner::Plain);
        plain.independent();
    }
    plan.keep(&reference("ConfigMap", &format!("{name}-kept")));

    let password: String = pass.seed()[..8].iter().map(|byte| format!("{byte:02x}")).collect();
    let secret = json!({ "stringData": { "password": password } });
    child("v1", "Secret", "password", secret).create_only();
    let claim = json!({ "spec": {
        "accessModes": ["ReadWriteOnce"], "resources": { "requests": { "storage": "1Gi" } },
    } });
    child("v1", "PersistentVolumeClaim", "data", claim);
    let labels = json!({ "store": name });
    let server = json!({ "name": "server", "image": store["spec"]["image"] });
    let deployment = json!({ "spec": {
        "selector": { "matchLabels": labels },
        "template": { "metadata": { "labels": labels }, "spec": { "containers": [server] } },
    } });
    child("apps/v1", "Deployment", "server", deployment).non_blocking();

    if settings["add"] == true {
        config_map("added");
    }
    if settings["fail"] == true {
        child("v1", "ConfigMap", "refused", json!({ "data": { "not a key": "" } }));
    }
}

/// Changes and removes objects that belong to others.
fn tidy(pass: &Pass, plan: &Plan) -> Result<(), ReadError> {
    let (notes, scrap) = (reference("ConfigMap", "notes"), reference("ConfigMap", "scrap"));
    if pass.get(&notes)?.is_some() {
        plan.patch(&notes, r#"{"data": {"read": "yes"}}"#).independent();
    }
    if pass.get(&scrap)?.is_some() {
        let deletion = plan.delete(&scrap);
        deletion.orphan();
        deletion.independent();
    }
    for pod in pass.list("v1", "Pod", None, "expired=true")? {
        plan.delete(&reference("Pod", text(&parse(&pod)["metadata"]["name"]))).evict();
    }
    Ok(())
}

fn report(store: &Value, pass: &Pass, plan: &Plan) -> Result<(), ReadError> {
    let namespace = pass.get(&reference("Namespace", text(&store["metadata"]["namespace"])))?;
    let status = json!({
        "image": store["spec"]["image"],
        "team": namespace.map(|found| parse(&found)["metadata"]["labels"]["team"].take()),
        "failures": pass.failures().len(),
        "conditions": [{ "type": "Ready", "status": "True", "reason": "Planned" }],
    });
    plan.status(&status.to_string());
    plan.remove_condition("Obsolete");
    let labels = [("store".into(), text(&store["metadata"]["name"]).into())];
    plan.metric("config_maps", &labels, pass.children("v1", "ConfigMap")?.len() as f64);
    plan.requeue_after(3_600_000);
    Ok(())
}

fn reference(kind: &str, name: &str) -> ObjectRef {
    ObjectRef { api_version: "v1".into(), kind: kind.into(), namespace: None, name: name.into() }
}

fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_default()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
