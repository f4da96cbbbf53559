//! What makes the commands feel like kubectl's.

use std::process::Command;

use crate::rig::*;

fn with_config(t: &Rig, config: &Value, args: &[&str]) -> Output {
    let file = t.file("kubeconfig", config.to_string());
    run(t.plane().command(BINARY).args(args).args(["--kubeconfig", &file]))
}

fn config_with_token(t: &Rig, token: &str) -> Value {
    t.plane().kubeconfig_for(&t.plane().url(), Some(token))
}

#[test]
fn no_cluster_is_said_plainly() {
    offline(&["status"]).fails(&["no cluster", "--kubeconfig"]);
    offline(&["status", "--kubeconfig", "/no/such/file"]).fails(&["no cluster", "/no/such/file"]);

    let t = Rig::shared();
    t.kubegraft(&["status", "--context", "elsewhere"]).fails(&["no cluster", "elsewhere"]);
    let proxy = t.proxy();
    proxy.on(Match::all(), Fault::Drop);
    let config = t.plane().kubeconfig_for(&proxy.url(), None);
    with_config(&t, &config, &["status"]).fails(&["cannot reach the cluster at", &proxy.url()]);
}

#[test]
fn missing_rights_and_bad_credentials_are_said_plainly() {
    let t = Rig::shared();
    t.install();
    let powerless = config_with_token(&t, &t.api().token(t.namespace(), "default").unwrap());
    for command in [&["status"][..], &["install"], &["unload", "app"], &["load", &module("app")]] {
        with_config(&t, &powerless, command).fails(&["forbidden", "You lack a right"]);
    }
    with_config(&t, &config_with_token(&t, "wrong"), &["status"]).fails(&["log in again"]);
}

#[test]
fn an_exec_plugin_gives_the_credentials() {
    let t = Rig::shared();
    t.install();
    let api_version = "client.authentication.k8s.io/v1";
    let token = t.api().token("kubegraft-system", "kubegraft").unwrap();
    let answer = json!({ "apiVersion": api_version, "kind": "ExecCredential", "status": { "token": token } });
    let using = |file: &str| {
        let mut config = config_with_token(&t, "");
        config["users"][0]["user"] = json!({ "exec": {
            "apiVersion": api_version, "command": "cat", "args": [file], "interactiveMode": "Never",
        } });
        with_config(&t, &config, &["status", "-o", "json"])
    };
    assert_eq!(using(&t.file("answer", answer.to_string())).json()["kind"], "List");
    using("/no/such/answer").fails(&["cannot use the kubeconfig", "/no/such/answer"]);
}

#[test]
fn a_namespace_is_refused_where_ignoring_it_would_widen_rights() {
    for command in ["load", "diff"] {
        offline(&[command, "app.wasm", "-n", "a"]).fails(&["-n does not apply", "--namespaces"]);
    }
    for command in [&["run"][..], &["unload", "app"], &["rollback", "app"]] {
        offline(&[command, &["-n", "staging"]].concat()).fails(&["-n does not apply"]);
    }
}

#[test]
fn a_list_is_read_as_it_was_meant_or_refused() {
    let file = module("arango-local-storage");
    let print = |namespaces: &str, more: &[&str]| {
        offline(&[&["load", &file, "-o", "json", "--namespaces", namespaces], more].concat())
    };
    for list in ["{a,b}", "[a,b]", "a, b"] {
        let printed = print(list, &["--set", &format!("imagePullSecrets={list}")]).json();
        let spec = &printed["items"].as_array().unwrap().last().unwrap()["spec"];
        assert_eq!(spec["settings"]["imagePullSecrets"], json!(["a", "b"]));
        assert_eq!(spec["namespaces"], json!(["a", "b"]));
    }
    print("a", &["--set", "imagePullSecrets={a,b"]).fails(&["imagePullSecrets", "no partner"]);
    for list in ["a,*", "", "{}", "kubegraft-system"] {
        print(list, &[]).fails(&["--namespaces"]);
    }
    print("a", &["--step", "10,50"]).fails(&["its own --step"]);
    for flag in ["--allow-registry", "--plain-http"] {
        for list in ["a.example,b.example", "a.example/x,b.example/y"] {
            offline(&["run", flag, list]).fails(&[flag]);
        }
    }
}

#[test]
fn no_color_turns_colour_off() {
    let coloured = |no_color: &str| {
        let mut help = Command::new(BINARY);
        help.arg("--help").env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color);
        help.output().unwrap().stdout.contains(&0x1b)
    };
    assert!(coloured("") && !coloured("1"));
}

#[test]
fn bash_completes_commands_and_flags() {
    let script = offline(&["completions", "bash"]).ok();
    let complete = |line: &str| {
        let ask = r#"COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
            _kubegraft kubegraft "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD-1]}"
            echo "${COMPREPLY[@]}""#;
        let mut file = tempfile::NamedTempFile::new().unwrap();
        std::io::Write::write_all(&mut file, format!("{script}\n{ask}").as_bytes()).unwrap();
        run(Command::new("bash").arg(file.path()).args(line.split(' '))).ok()
    };
    assert_eq!(complete("kubegraft rollb"), "rollback\n");
    assert_eq!(complete("kubegraft run --lease"), "--lease-duration\n");
}

#[test]
fn kubectl_explains_each_field() {
    fn assert_described(path: &str, schema: &Value) {
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            assert!(
                field["description"].as_str().is_some_and(|it| !it.is_empty()),
                "{path}.{name}"
            );
            assert_described(&format!("{path}.{name}"), field.get("items").unwrap_or(field));
        }
    }
    let t = Rig::shared();
    t.install();
    // kubectl explain reads this document, which is published a moment after the CRD.
    let published = wait_for("the kind's OpenAPI document", || {
        t.api().request("GET", "/openapi/v3/apis/kubegraft.dev/v1alpha1", None)
    });
    let schema = &published["components"]["schemas"]["dev.kubegraft.v1alpha1.PolicyModule"];
    assert!(schema["properties"]["spec"].is_object());
    assert_described("policymodule", schema);
    let explained = t.kubectl(&["explain", "policymodule.spec.rollout.soakSeconds"]).ok();
    assert!(explained.contains("How long each step is watched"), "{explained}");
}
