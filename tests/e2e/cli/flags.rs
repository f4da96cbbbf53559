//! Flags, colour and completion. None of these tests needs a cluster.

use std::process::Command;

use crate::rig::*;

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
