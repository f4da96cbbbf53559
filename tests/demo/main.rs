//! `make demo`: runs the host and four modules on a throwaway control plane. Each line that starts
//! with a tick reports something that was just read from the API server or from a database. With an
//! argument, it plays only the scenes that have that text in their title.

mod database;
#[allow(dead_code, reason = "the end-to-end tests use the rest")]
#[path = "../rig/files.rs"]
mod files;
mod stage;
#[allow(dead_code, reason = "the end-to-end tests use the rest")]
#[path = "../rig/valkey.rs"]
mod valkey;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use kubegraft_core::model::json::text;
use kubegraft_testkit::local::condition;
use serde_json::{Value, json};

use stage::{NAMESPACE, Stage};

type Demonstration = fn(&mut Stage) -> Result<()>;

const DEMONSTRATIONS: &[(&str, Demonstration)] = &[
    ("A module makes children", app),
    ("A module judges hand edits in its own diff hook", canary),
    ("A module removes a result that was left behind", discovery),
    ("Different code is swapped into the running host", swap),
    ("A bad revision is previewed, tried on one parent, and rolled back", rollback),
    ("A real database is scaled under load", database::scale_under_load),
];

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<()> {
    let mut stage = Stage::set_up()?;
    let wanted = std::env::args().nth(1).unwrap_or_default();
    for (title, demonstrate) in DEMONSTRATIONS.iter().filter(|(title, _)| title.contains(&wanted)) {
        stage::heading(title);
        demonstrate(&mut stage).inspect_err(|_| stage.print_host_log())?;
    }
    stage::heading("What is running");
    stage.kubegraft(&["status"])?;
    stage.tear_down()
}

fn container(workload: &Value) -> &Value {
    &workload["spec"]["template"]["spec"]["containers"][0]
}

fn app(stage: &mut Stage) -> Result<()> {
    stage.load("app", &[])?;
    stage.apply_example("app")?;
    for kind in ["ConfigMap", "Service", "Deployment"] {
        let child = stage.wait(kind, NAMESPACE, "hello", |_| true)?;
        let owner = &child["metadata"]["ownerReferences"][0];
        let (owner_kind, owner) = (text(&owner["kind"]), text(&owner["name"]));
        stage::saw(format!("{kind} hello was created, owned by {owner_kind} {owner}"));
    }
    let ready = |app: &Value| condition(app, "Ready")["status"] == "True";
    let app = stage.wait("App", NAMESPACE, "hello", ready)?;
    stage::saw(format!("App hello is Ready: {}", text(&condition(&app, "Ready")["message"])));
    Ok(())
}

fn canary(stage: &mut Stage) -> Result<()> {
    const HOME: &str = "openshift-ingress-canary";
    const NAME: &str = "ingress-canary";
    stage.load("canary", &["--set", "image=example.com/canary:1"])?;
    stage.apply_example("canary")?;
    let before = stage.wait("DaemonSet", HOME, NAME, |_| true)?;
    let image = &container(&before)["image"];
    stage::saw(format!("DaemonSet {HOME}/{NAME} was created with image {}", text(image)));

    stage::doing("Someone changes its image, which the module compares, and its CPU request");
    let at = "/spec/template/spec/containers/0";
    let patch = json!([
        { "op": "replace", "path": format!("{at}/image"), "value": "example.com/oops:1" },
        { "op": "replace", "path": format!("{at}/resources/requests/cpu"), "value": "25m" },
    ]);
    let edited = stage.patch("DaemonSet", HOME, NAME, &patch)?;
    stage::saw(format!("The image is now {}", text(&container(&edited)["image"])));
    let after = stage.wait("DaemonSet", HOME, NAME, |set| container(set)["image"] == *image)?;
    stage::saw(format!("The hand edit was repaired: the image is {} again", text(image)));
    let cpu = &container(&after)["resources"]["requests"]["cpu"];
    ensure!(cpu == "25m", "the CPU request was changed to {cpu}");
    stage::saw(format!("The other edit stayed: the CPU request is {}", text(cpu)));
    Ok(())
}

fn discovery(stage: &mut Stage) -> Result<()> {
    const RESULT: &str = "LocalVolumeDiscoveryResult";
    let images = ["diskmakerImage=example.com/diskmaker:1", "rbacProxyImage=example.com/proxy:1"];
    stage.load("local-volume-discovery", &["--set", images[0], "--set", images[1]])?;
    stage.add_account("local-storage-admin")?;
    stage.apply_example("local-volume-discovery")?;
    let available = |parent: &Value| condition(parent, "Available")["status"] == "True";
    let parent =
        stage.wait("LocalVolumeDiscovery", NAMESPACE, "auto-discover-devices", available)?;
    stage::saw(format!("It is Available: {}", text(&condition(&parent, "Available")["message"])));

    stage::doing("Each node reports its disks, as its daemon would");
    for node in stage::NODES {
        stage.apply(&json!({
            "apiVersion": parent["apiVersion"],
            "kind": RESULT,
            "metadata": { "name": format!("discovery-result-{node}") },
            "spec": { "nodeName": node },
        }))?;
    }
    stage::saw(format!("The results are {}", stage.names(RESULT)?));

    stage::doing("node-2 loses the label disks=yes, which the resource selects");
    stage.patch(
        "Node",
        "",
        "node-2",
        &json!([{ "op": "remove", "path": "/metadata/labels/disks" }]),
    )?;
    stage.wait_gone(RESULT, NAMESPACE, "discovery-result-node-2")?;
    stage::saw(format!("Its orphaned result was removed, which leaves {}", stage.names(RESULT)?));
    Ok(())
}

fn swap(stage: &mut Stage) -> Result<()> {
    let digest = |stage: &Stage| -> Result<String> {
        let module = stage.wait("PolicyModule", "", "app", |_| true)?;
        Ok(text(&module["status"]["activeDigest"]).chars().take(12).collect())
    };
    let probe = |deployment: &Value| container(deployment)["readinessProbe"].clone();
    let (pid, old) = (stage.host_pid()?, digest(stage)?);
    let before = stage.wait("Deployment", NAMESPACE, "hello", |child| probe(child).is_null())?;
    stage::saw(format!("Process {pid} runs app at {old}; Deployment hello has no readiness probe"));

    stage.load("test-app-v2", &["--name", "app"])?;
    let after = stage.wait("Deployment", NAMESPACE, "hello", |child| !probe(child).is_null())?;
    ensure!(before["metadata"]["uid"] == after["metadata"]["uid"], "the Deployment was replaced");
    let period = &probe(&after)["periodSeconds"];
    stage::saw(format!("The same Deployment now has a readiness probe every {period} seconds"));
    stage.wait("PodDisruptionBudget", NAMESPACE, "hello", |_| true)?;
    stage::saw("PodDisruptionBudget hello was created");
    stage::saw(format!("The same process {} runs app at {}", stage.host_pid()?, digest(stage)?));
    Ok(())
}

fn rollback(stage: &mut Stage) -> Result<()> {
    const APPS: [&str; 3] = ["hello", "shop", "wiki"];
    const MIRROR: &str = "mirror.example.com";
    let ready = |app: &Value| {
        app["status"]["observedGeneration"] == app["metadata"]["generation"]
            && condition(app, "Ready")["status"] == "True"
    };
    let generations = |stage: &Stage| -> Result<Vec<Value>> {
        let each = APPS.iter().map(|name| {
            let restored =
                |deployment: &Value| !text(&container(deployment)["image"]).starts_with(MIRROR);
            let deployment = stage.wait("Deployment", NAMESPACE, name, restored)?;
            stage.wait("App", NAMESPACE, name, ready)?;
            Ok(deployment["metadata"]["generation"].clone())
        });
        each.collect()
    };
    for name in &APPS[1..] {
        let (metadata, spec) = (json!({ "name": name }), json!({ "image": "nginx:1.27" }));
        let api_version = "examples.kubegraft.dev/v1";
        stage.apply(&json!({ "apiVersion": api_version, "kind": "App", "metadata": metadata, "spec": spec }))?;
    }
    let before = generations(stage)?;
    stage::saw(format!("The Apps {} are Ready", stage.names("App")?));

    stage::doing(format!("A new setting pulls from {MIRROR}, which the nodes cannot reach"));
    let _unreachable = stage.fail_pulls_from(MIRROR);
    let mirror = format!("mirror={MIRROR}");
    let revision = ["target/modules/test-app-v2.wasm", "--name", "app", "--set", &mirror];
    stage.kubegraft_ending(1, &[&["diff"], &revision[..]].concat())?;
    stage.kubegraft_ending(
        1,
        &[&["load"], &revision[..], &["--step", "25%", "--soak", "3"]].concat(),
    )?;
    let module = stage.wait("PolicyModule", "", "app", |_| true)?;
    stage::saw(format!("The module's state is {}", text(&condition(&module, "Stalled")["reason"])));
    let after = generations(stage)?;
    let untouched = before.iter().zip(&after).filter(|(before, after)| before == after).count();
    stage::saw(format!(
        "Every App is Ready on its old image; Deployments never changed: {untouched} of 3"
    ));
    stage.kubegraft(&["rollback", "app"])
}
