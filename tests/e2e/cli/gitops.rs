//! `load -o yaml` with the real kubectl, and the collection of stored code.

use crate::rig::*;
use crate::support::revisions::{assert_says, assert_serving, digest_of, versions, wait_reason};

const POLICY_MODULE: &str = "PolicyModule";

/// One file for each object that `load -o yaml` prints, with its kind.
fn printed(t: &Rig, file: &str, args: &[&str]) -> Vec<(String, String)> {
    let load = ["load", file, "-o", "yaml", "--namespaces", "*"];
    let text = format!("\n{}", offline(&[&load, args].concat()).ok());
    let files = text.split("\n---\n").skip(1).map(|document| {
        let kind = yaml(document)["kind"].as_str().unwrap().to_owned();
        (kind, t.file("object.yaml", format!("---\n{document}\n")))
    });
    files.collect()
}

fn kubectl<'a>(t: &Rig, args: &[&str], files: impl IntoIterator<Item = &'a (String, String)>) {
    let files = files.into_iter().flat_map(|(_, file)| ["-f", file]);
    // The objects name their own namespaces.
    let mut all = [args, &["--namespace="]].concat();
    all.extend(files);
    t.kubectl(&all).ok();
}

fn wait_ready(t: &Rig) {
    t.kubectl(&["wait", "--for=condition=Ready", "--timeout=180s", "policymodule/probe"]).ok();
}

fn stored(t: &Rig, file: &str) -> Vec<Value> {
    let mut maps = t.in_namespace("kubegraft-system").select("ConfigMap", "kubegraft.dev/storage");
    maps.retain(|map| name_of(map).contains(&digest_of(file)[..16]));
    maps
}

#[test]
fn kubectl_applies_what_load_prints_in_any_order() {
    let t = Rig::bare();
    t.install();
    let [one, two] = versions(&t);
    let first = printed(&t, &one, &["--with-crds"]);
    let (module, rest) = first.split_last().unwrap();
    kubectl(&t, &["apply"], [module]);
    assert_eq!(
        t.get(POLICY_MODULE, "probe")["status"]["observedGeneration"],
        -1,
        "kstatus would say Current"
    );
    let host = t.host();
    wait_reason(&t, "SourceMissing");
    let waiting = t.get(POLICY_MODULE, "probe");
    assert_eq!(condition(&waiting, "Reconciling")["status"], "True");
    assert_eq!(*condition(&waiting, "Stalled"), Value::Null);
    kubectl(&t, &["apply"], rest.iter().rev());
    wait_ready(&t);
    assert_serving(&t, &one);
    let kept =
        &t.get("CustomResourceDefinition", "probes.test.example.com")["metadata"]["annotations"];
    assert_eq!(kept["kustomize.toolkit.fluxcd.io/prune"], "disabled");
    assert_says(kept["argocd.argoproj.io/sync-options"].as_str().unwrap(), &["Prune=false"]);

    // The next commit is blocked, and its sync prunes the code of the revision that still serves.
    let server_side = ["apply", "--server-side", "--force-conflicts"];
    kubectl(&t, &server_side, &printed(&t, &two, &["--set", "misbehave=panic"]));
    kubectl(&t, &["delete"], first.iter().filter(|(kind, _)| kind == "ConfigMap"));
    let blocked = t.wait_condition(POLICY_MODULE, "probe", "Stalled", "True");
    assert_eq!(condition(&blocked, "Ready")["status"], "False");
    assert_eq!(*condition(&blocked, "Reconciling"), Value::Null);
    host.restart();
    assert_serving(&t, &one);

    let second = printed(&t, &two, &[]);
    kubectl(&t, &server_side, second.iter().rev());
    wait_ready(&t);
    assert_serving(&t, &two);
    assert_eq!(t.get(POLICY_MODULE, "probe")["status"]["conditions"].as_array().unwrap().len(), 1);
    kubectl(&t, &["diff", "--server-side"], &second);
    t.kubegraft(&["rollback", "probe"]).ok();
    assert_serving(&t, &one);
}

#[test]
fn settings_stay_text_on_their_way_through_kubectl() {
    let t = Rig::shared();
    t.install();
    let schema = json!({ "type": "object", "additionalProperties": { "type": "string" } });
    let file = t.probe_variant(|manifest| manifest["settings"] = schema);
    let words = "yes No y N on OFF true null Null ~ 0400 0o17 0x1F 0b11 1_000 1e3 1.10 +1 -0 .5 1. \
                 08 0_8 1__0 0X1F -0x1 +.5 1e1_0 .inf -.Inf .NaN 12:30 2001-12-14 << - --- ... ? \
                 *a &a !a %a @a `a | > #a [a] {a} 'a \"a a: \\n";
    let long = "a long line  with two spaces, ".repeat(8);
    let more = ["", " a ", "a: b", "a #b", "a\nb", "a\n\n", " a\nb\n", "\n", "a\n---\nb", "a\tb\r"];
    let unusual = ["a\u{85}b", "a\u{2028}b\nc", "\u{feff}a", "a\u{7f}\u{1b}", "é😀\u{202e}", &long];
    // A character that YAML would not escape changes how the whole document is printed.
    for unusual in [&unusual[..], &[long.as_str(), "é😀", "="]] {
        let mut expected = json!({});
        for (index, text) in words.split(' ').chain(more).chain(unusual.iter().copied()).enumerate()
        {
            expected[format!("k{index}")] = json!(text);
        }
        words.split(' ').for_each(|key| expected[key] = json!("as a key"));
        let pairs = expected.as_object().unwrap().iter();
        let flags: Vec<_> = pairs.map(|(key, quoted)| format!("--set={key}={quoted}")).collect();
        let objects = printed(&t, &file, &flags.iter().map(String::as_str).collect::<Vec<_>>());

        let module = &objects.last().unwrap().1;
        let read = t.kubectl(&["create", "--dry-run=client", "-o", "json", "-f", module]).json();
        let (read, expected) =
            (read["spec"]["settings"].as_object().unwrap(), expected.as_object());
        let changed = expected.unwrap().iter().filter(|(key, text)| read.get(*key) != Some(text));
        assert_eq!(changed.collect::<Vec<_>>(), []);
    }
}

#[test]
fn load_prints_crds_and_the_mode_only_when_asked() {
    let print = |name: &str, args: &[&str]| {
        offline(&[&["load", &module(name), "-o", "json", "--namespaces", "*"], args].concat())
    };
    let has = |list: &Value, kind: &str| {
        list["items"].as_array().unwrap().iter().any(|item| item["kind"] == kind)
    };
    let mode =
        |list: &Value| list["items"].as_array().unwrap().last().unwrap()["spec"]["mode"].clone();
    offline(&["load", &module("app"), "-o", "yaml"]).fails(&["--namespaces"]);
    for args in [&[][..], &["--keep-crds"]] {
        let plain = print("app", args).json();
        assert!(!has(&plain, "CustomResourceDefinition") && mode(&plain).is_null());
    }
    let asked = print("app", &["--with-crds", "--mode", "observe"]);
    assert!(asked.stderr.contains("replaces any CRD apps.examples.kubegraft.dev"), "{asked:?}");
    let asked = asked.json();
    assert!(has(&asked, "CustomResourceDefinition") && mode(&asked) == "Observe");

    for name in ["canary", "arango-deployment", "local-volume-discovery"] {
        print(name, &["--with-crds"]).fails(&["another operator's", "leave out --with-crds"]);
    }
    let canary = print("canary", &[]).json();
    assert!(has(&canary, "Role") && !has(&canary, "Namespace"));
}

#[test]
fn an_update_may_drop_rollout_options_but_not_the_mode_or_class() {
    let t = Rig::shared();
    t.install();
    let options =
        [("mode", ["--mode", "Observe"], "Active"), ("className", ["--class", "apart"], "default")];
    let name = t.name("reprinted");
    let apply = |how: &str, flags: &[&str]| {
        let objects = printed(&t, &module("app"), &[&["--name", &name], flags].concat());
        t.kubectl(&["apply", how, "-f", &objects.last().unwrap().1])
    };
    for how in ["--server-side=false", "--server-side=true"] {
        // A revert in git drops the rollout's options, and must apply.
        apply(how, &["--step", "10%", "--soak", "600"]).ok();
        assert_eq!(t.get(POLICY_MODULE, &name)["spec"]["rollout"]["soakSeconds"], 600);
        apply(how, &[]).ok();
        let rollout = t.get(POLICY_MODULE, &name)["spec"]["rollout"].take();
        assert!(rollout["steps"].is_null() && rollout["soakSeconds"].is_null(), "{rollout}");

        apply(how, &options.map(|(_, flag, _)| flag).concat()).ok();
        for (dropped, ..) in options {
            let others = options.iter().filter(|(field, ..)| *field != dropped);
            let others: Vec<_> = others.flat_map(|(_, flag, _)| *flag).collect();
            apply(how, &others).fails(&[&format!("this would drop {dropped}")]);
        }
        apply(how, &options.map(|(_, [flag, _], reset)| [flag, reset]).concat()).ok();
        apply(how, &[]).ok();
        t.delete(POLICY_MODULE, &name);
        t.wait_gone(POLICY_MODULE, &name);
    }
}

#[test]
fn only_code_that_nothing_names_is_collected() {
    let t = Rig::bare();
    let host = t.host();
    let [one, two] = versions(&t);
    let [dropped, foreign, applied] = ["3", "4", "5"]
        .map(|version| t.probe_variant(|manifest| manifest["version"] = json!(version)));
    let system = t.in_namespace("kubegraft-system");
    system.apply(config_map("module-0123456789abcdef-notes", json!({})));
    for file in [&foreign, &dropped, &one] {
        t.load_file("probe", file, &["--yes"]).ok();
    }
    let source = &t.get(POLICY_MODULE, "probe")["status"]["revisions"][2]["source"];
    t.create(json!({
        "apiVersion": "kubegraft.dev/v1alpha1", "kind": POLICY_MODULE, "metadata": { "name": "other" },
        "spec": { "className": "other", "source": source },
    }));
    kubectl(
        &t,
        &["apply"],
        printed(&t, &applied, &[]).iter().filter(|(kind, _)| kind == "ConfigMap"),
    );
    for variant in ["variant=a", "variant=b", "variant=c", "variant=d"] {
        t.load_file("probe", &two, &["--set", variant]).ok();
    }
    host.stop();

    // A load takes up the unused code just as the host is deleting it.
    let proxy = t.proxy();
    let deletions = || Match::any().method("DELETE").path("/configmaps/");
    let held = proxy.on(deletions(), Fault::Hold);
    let host = t.host_with(
        Some(&proxy),
        &["--keep-unused", "1", "--request-timeout", "600", "--lease-duration", "600"],
    );
    held.wait_hits(1);
    let uids =
        || stored(&t, &dropped).iter().map(|chunk| uid_of(chunk).to_owned()).collect::<Vec<_>>();
    let (before, mark) = (uids(), t.mark());
    t.load_file("late", &dropped, &["--yes", "--mode", "paused"]).ok();
    held.lift();
    wait_for("the deletion to be refused", || {
        host.writes_since(mark).iter().any(|call| call.verb == "delete" && call.code == 409)
    });
    assert_eq!(uids(), before);

    // A spec names it, with no load, just as the host is deleting it.
    let source = t.get(POLICY_MODULE, "late")["spec"]["source"].clone();
    let held = proxy.on(deletions(), Fault::Hold);
    t.kubegraft(&["unload", "late"]).ok();
    held.wait_hits(1);
    t.create(json!({
        "apiVersion": "kubegraft.dev/v1alpha1", "kind": POLICY_MODULE, "metadata": { "name": "later" },
        "spec": { "className": "other", "source": source },
    }));
    held.lift();
    wait_for("it to be put back", || uids().len() == before.len() && uids() != before);

    t.delete(POLICY_MODULE, "later");
    wait_for("it to be collected", || uids().is_empty());
    let scans = || {
        proxy
            .requests(Match::read())
            .iter()
            .filter(|request| request.uri.contains("%2Fstorage"))
            .count()
    };
    let pass = |count| {
        let until = scans() + count;
        wait_for("more scans", || scans() >= until);
    };
    pass(2);
    host.settle();
    let mark = t.mark();
    pass(6);
    assert_eq!(host.writes_since(mark), []);
    for file in [&one, &two, &foreign, &applied] {
        assert_ne!(stored(&t, file).len(), 0, "{file} was collected");
    }
    system.get("ConfigMap", "module-0123456789abcdef-notes");
}
