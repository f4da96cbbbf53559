//! Modules in registries: the artifact, tags, access, and life without the registry.

use super::front::{Front, PASSWORD};
use super::helpers::{PM, set_source};
use crate::rig::*;
use crate::support::registry::Registry;
use crate::support::revisions::{assert_says, assert_serving, digest_of, state, versions};

#[test]
fn oras_pulls_what_we_push_and_we_pull_what_it_pushes() {
    let t = Rig::shared();
    let (r, file) = (Registry::start(&t), module("test-probe"));
    let pushed = r.push(&file, "probe:1");
    let digest = r.tool("crane", &["digest", &r.at("probe:1")]).ok();
    assert_eq!(pushed, format!("{}@{}", r.at("probe:1"), digest.trim()));
    assert_eq!(r.push(&file, "probe:1"), pushed, "the same file gave another artifact");

    r.tool("oras", &["pull", "--plain-http", &r.at("probe:1")]).ok();
    assert_eq!(digest_of(&r.path("probe.wasm")), digest_of(&file));
    let manifest = r.tool("crane", &["manifest", &pushed]).json();
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v0+json");
    assert_eq!(manifest["layers"][0]["mediaType"], "application/wasm");
    let config = r.tool("oras", &["manifest", "fetch-config", "--plain-http", &pushed]).json();
    assert_eq!([&config["architecture"], &config["os"]], ["wasm", "wasip2"]);
    assert_eq!(config["layerDigests"], json!([format!("sha256:{}", digest_of(&file))]));
    assert_says(&config["component"]["exports"].to_string(), &["kubegraft:policy/controller@1"]);

    r.tool("oras", &["push", "--plain-http", &r.at("by:oras"), "probe.wasm:application/wasm"]).ok();
    let shown = r.kubegraft(&["inspect", &format!("oci://{}", r.at("by:oras"))]).ok();
    assert_says(&shown, &["by:oras@sha256:", &digest_of(&file)]);

    r.tool("oras", &["push", "--plain-http", &r.at("by:tar"), "probe.wasm"]).ok();
    r.kubegraft(&["inspect", &r.at("by:tar")]).fails(&["not a Wasm artifact"]);
    r.kubegraft(&["inspect", &r.at("probe:9")]).fails(&["probe:9 is not in the registry"]);
    r.kubegraft(&["inspect", &r.at("probe.wasm")]).fails(&["cannot read"]);
    r.kubegraft(&["inspect", "probe:1"]).fails(&["names no registry"]);
    r.kubegraft(&["push", &t.file("text", "text"), &r.at("a:1")]).fails(&["not WebAssembly"]);
    r.kubegraft(&["push", &file, &pushed]).fails(&["push to a tag"]);
}

#[test]
fn a_tag_is_looked_up_once_and_the_registry_is_never_needed_again() {
    let t = Rig::shared();
    let (r, host, [one, two], name) =
        (Registry::start(&t), t.host(), versions(&t), t.name("probe"));
    t.load_probe(&[]).ok();
    let revision = t.get(PM, &name)["status"]["activeRevision"].clone();

    let (tag, first) = (r.at("probe:stable"), r.push(&one, "probe:stable"));
    set_source(&t, json!({ "reference": tag }), "Active");
    let status = &t.get(PM, &name)["status"];
    assert_eq!(status["activeRevision"], revision, "the same code became another revision");
    assert_eq!(status["revisions"][0]["source"]["reference"], first);

    let second = r.push(&two, "probe:stable");
    let mark = t.mark();
    host.restart();
    state(&t, "Active");
    assert_eq!(host.writes_since(mark), []);
    assert_serving(&t, &one);
    let wrong = json!({ "reference": second, "sha256": "0".repeat(64) });
    assert_says(&set_source(&t, wrong, "BadSource"), &["holds a file with sha256"]);

    let preview = r.kubegraft(&["diff", &tag, "--name", &name]);
    assert!(preview.code < Some(2) && !preview.stderr.contains("warning"), "{}", preview.text());
    t.load_file("probe", &tag, &[]).ok();
    assert_eq!(t.get(PM, &name)["spec"]["source"]["reference"], second);

    r.stop();
    host.restart();
    assert_serving(&t, &two);
    t.kubegraft(&["rollback", &name]).ok();
    assert_serving(&t, &one);
    set_source(&t, json!({ "reference": second, "sha256": digest_of(&two) }), "Active");
    set_source(&t, json!({ "reference": tag }), "Active");
    assert_serving(&t, &one);
}

#[test]
fn a_private_registry_needs_its_ca_and_a_password() {
    let t = Rig::shared();
    let (r, [one, two]) = (Registry::start(&t), versions(&t));
    let front = Front::start(&r.address, Some(PASSWORD));
    let (tag, ca) = (format!("{}/probe:2", front.address), t.file("ca.pem", &front.authority));
    let config = |password| {
        json!({ "auths": { &front.address: { "username": "ci", "password": password } } })
            .to_string()
    };
    r.kubegraft(&["push", &two, &tag]).fails(&["certificate", "--registry-ca"]);
    r.kubegraft(&["push", &two, &tag, "--registry-ca", &two]).fails(&["no PEM certificate"]);
    let push = ["push", &two, &tag, "--registry-ca", &ca];
    r.kubegraft(&push).fails(&["denies access", "docker login"]);
    std::fs::write(r.path("config.json"), config(PASSWORD)).unwrap();
    r.kubegraft(&push).ok();

    let (host, secret) = (t.host_with(None, &["--registry-ca", &ca]), t.name("pull"));
    t.load_probe(&[]).ok();
    let message = set_source(&t, json!({ "reference": tag }), "SourceMissing");
    assert_says(&message, &["denies access", "pullSecret", "keeps serving"]);
    let message =
        set_source(&t, json!({ "reference": tag, "pullSecret": secret }), "SourceMissing");
    assert_says(&message, &[&secret, "is missing"]);
    let store = |password| {
        t.in_namespace("kubegraft-system").apply(json!({
            "apiVersion": "v1", "kind": "Secret", "metadata": { "name": secret },
            "type": "kubernetes.io/dockerconfigjson",
            "stringData": { ".dockerconfigjson": config(password) },
        }))
    };
    store("mistyped-horse");
    wait_for("a denial", || state(&t, "SourceMissing").contains("denies access"));
    assert_serving(&t, &one);
    store(PASSWORD);
    state(&t, "Active");
    assert_serving(&t, &two);

    r.push(&one, "probe:1");
    let (name, earlier) = (t.name("probe"), format!("{}/probe:1", front.address));
    r.kubegraft(&["load", &earlier, "--name", &name, "--registry-ca", &ca]).ok();
    assert_eq!(t.get(PM, &name)["spec"]["source"]["pullSecret"], secret);
    assert_serving(&t, &one);
    assert!(!host.log().contains("horse"), "a password is in the log");

    // The Secret is for its own registry only.
    r.kubegraft(&["load", &r.at("probe:2"), "--name", &name]).ok();
    assert_eq!(t.get(PM, &name)["spec"]["source"]["pullSecret"], Value::Null);
}

#[test]
fn only_allowed_repositories_are_used_even_for_the_code_in_service() {
    let t = Rig::shared();
    let (r, [one, two]) = (Registry::start(&t), versions(&t));
    let host = t.host_with(None, &["--allow-registry", &r.at("team")]);
    t.load_file("probe", &r.push(&one, "team/probe:1"), &["--yes"]).ok();
    for file in [&two, &one] {
        let elsewhere = r.push(file, "team-b/probe:1");
        t.load_file("probe", &elsewhere, &[]).fails(&["is not allowed", "keeps serving"]);
        host.restart();
        assert_serving(&t, &one);
    }
    let message = set_source(&t, json!({ "reference": r.at("probe:1") }), "BadSource");
    assert_says(&message, &["is not allowed", &r.at("team")]);
    assert_says(&set_source(&t, json!({ "reference": "probe" }), "BadSource"), &["no registry"]);
    assert_says(&set_source(&t, json!({}), "BadSource"), &["does not say where"]);
    assert_serving(&t, &one);
}
