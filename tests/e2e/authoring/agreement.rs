//! A scenario has the same result in memory as on a real API server.

use std::process::Command;

use kubegraft_testkit::local::tools;

use super::probe::{Probe, probe, push};
use crate::rig::*;

const POD: &str = "{ containers: [{ name: c, image: i }] }";

fn object(api_version: &str, kind: &str, fields: &str) -> String {
    format!("{{ apiVersion: {api_version}, kind: {kind}, metadata: {{ name: x }}, {fields} }}")
}

fn workload(kind: &str, pod: &str) -> String {
    let template = format!("{{ metadata: {{ labels: {{ a: b }} }}, spec: {pod} }}");
    object(
        "apps/v1",
        kind,
        &format!("spec: {{ selector: {{ matchLabels: {{ a: b }} }}, template: {template} }}"),
    )
}

fn scenario(name: &str, given: &str, steps: &[String]) -> String {
    let steps: String = steps.iter().map(|step| format!("\n  - {{ {step} }}")).collect();
    format!("name: {name}\ngiven: [{}, {given}]\nsteps:{steps}", probe("a", "{}"))
}

fn jobs() -> Vec<String> {
    let job = object("batch/v1", "Job", "spec: { completions: 2 }");
    let ends = |type_: &str| {
        format!(
            "edit: {{ Job/x: {{ status: {{ conditions: [{{ type: {type_}, status: 'True' }}] }} }} }}"
        )
    };
    let has = |fields: &str, type_: &str| {
        format!(
            "expect: {{ Job/x: {{ status: {{ {fields}, conditions: [{{ type: {type_}, status: 'True' }}] }} }} }}"
        )
    };
    // Kubernetes 1.31 refuses the same edit, but names the condition SuccessCriteriaMet.
    let version = run(Command::new(tools::find("kube-apiserver").unwrap()).arg("--version")).ok();
    let refusal = if version.contains("v1.31.") {
        "cannot disable the"
    } else {
        "cannot disable the terminal"
    };
    let ready = [
        "unready: Job/x, expect: { Job/x: { status: { active: 1, conditions: [] } } }".into(),
        format!("advance: 1m, ready: Job/x, {}", has("succeeded: 2, active: null", "Complete")),
        "advance: 1m, ready: Job/x".into(),
        format!("edit: {{ Job/x: {{ status: {{ conditions: [] }} }} }}, refused: {refusal}"),
    ];
    let complete =
        format!("{}, {}", ends("Complete"), has("completionTime: { $not: null }", "Complete"));
    let failed = format!("{}, {}", ends("Failed"), has("completionTime: null", "Failed"));
    vec![
        scenario("ready completes a Job", &job, &ready),
        scenario("a hand-written Complete", &job, &[complete]),
        scenario("a hand-written Failed", &job, &["unready: Job/x".into(), failed]),
    ]
}

fn custom_resources() -> String {
    let spec = "{ type: object, x-kubernetes-validations: [
          { rule: '!has(self.least) || self.least <= self.size', message: least exceeds size, fieldPath: .least } ],
        properties: {
          size: { type: integer, minimum: 1, maximum: 9, default: 3 },
          least: { type: integer },
          cpu: { x-kubernetes-int-or-string: true },
          mode: { type: string, enum: [a, b],
            x-kubernetes-validations: [{ rule: self == oldSelf, message: cannot change }] },
          disk: { type: string, maxLength: 9, pattern: '^[0-9]+[MG]i$', x-kubernetes-validations: [
            { rule: 'quantity(self).compareTo(quantity(oldSelf)) >= 0', message: cannot shrink } ] },
          tags: { type: array, maxItems: 2, x-kubernetes-list-type: set, items: { type: string, minLength: 1 } } } }";
    let crd = format!(
        "{{ apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{ name: ds.a.io }},
          spec: {{ group: a.io, scope: Namespaced, names: {{ kind: D, plural: ds }}, versions: [{{ name: v1,
          served: true, storage: true,
          schema: {{ openAPIV3Schema: {{ type: object, properties: {{ spec: {spec} }} }} }} }}] }} }}"
    );
    let steps = [
        ("size: 0", "spec.size in body should be greater than or equal to 1"),
        ("size: 10", "spec.size in body should be less than or equal to 9"),
        ("cpu: 0.5", "spec.cpu in body must be of type integer,string"),
        ("least: 4", "least exceeds size"),
        ("mode: c", "spec.mode: Unsupported value: \"c\": supported values: \"a\", \"b\""),
        ("mode: b", "cannot change"),
        ("disk: 1023Mi", "cannot shrink"),
        ("disk: 2G", "spec.disk in body should match"),
        ("disk: 1000000000Gi", "spec.disk: Too long"),
        ("tags: [a, a]", "Duplicate value: \"a\""),
        ("tags: [a, b, c]", "spec.tags: Too many: 3: must have at most 2 items"),
        ("tags: ['']", "spec.tags[0] in body should be at least 1 chars long"),
    ];
    let steps = steps
        .map(|(edit, why)| format!("edit: {{ D/x: {{ spec: {{ {edit} }} }} }}, refused: '{why}'"));
    let valid = "edit: { D/x: { spec: { least: 3, disk: 2048Mi, tags: [a, b] } } }".into();
    let given = format!("{crd}, {}", object("a.io/v1", "D", "spec: { mode: a, disk: 1Gi }"));
    scenario("a CRD's rules", &given, &[&steps[..], &[valid]].concat())
}

fn edits_of_built_in_kinds() -> String {
    let claim = "spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } }";
    let given = [
        workload("Deployment", POD),
        workload("StatefulSet", POD),
        object("v1", "Pod", &format!("spec: {POD}")),
        object("v1", "ConfigMap", "immutable: true, data: { k: v }"),
        object("v1", "Secret", "type: Opaque"),
        object("v1", "PersistentVolumeClaim", claim),
        object("v1", "ServiceAccount", "secrets: []").replace("name: x", "name: other"),
        object("apps/v1", "ReplicaSet", "status: { replicas: 1 }"),
    ];
    let steps = [
        (
            "Deployment",
            "spec: { selector: { matchLabels: { c: d } }, template: { metadata: { labels: { c: d } } } }",
            "field is immutable",
        ),
        (
            "Deployment",
            "spec: { template: { metadata: { labels: { a: c } } } }",
            "`selector` does not match template `labels`",
        ),
        ("Deployment", "spec: { replicas: -1 }", "must be greater than or equal to 0"),
        (
            "Deployment",
            "metadata: { labels: { a: b c } }",
            "metadata.labels: Invalid value: \"b c\"",
        ),
        (
            "Deployment",
            "metadata: { annotations: { a b: c } }",
            "metadata.annotations: Invalid value: \"a b\"",
        ),
        (
            "StatefulSet",
            "spec: { volumeClaimTemplates: [{ metadata: { name: d }, CLAIM }] }",
            "updates to statefulset spec",
        ),
        ("Pod", "spec: { nodeName: node-1 }", "pod updates may not change fields"),
        ("ConfigMap", "data: { k: w }", "field is immutable when `immutable` is set"),
        ("Secret", "type: example.com/other", "type"),
        ("Secret", "data: { a b: YQ== }", "data[a b]"),
        (
            "PersistentVolumeClaim",
            "spec: { accessModes: [ReadWriteMany] }",
            "spec is immutable after creation",
        ),
    ];
    let steps = steps.map(|(kind, edit, why)| {
        format!("edit: {{ {kind}/x: {{ {} }} }}, refused: '{why}'", edit.replace("CLAIM", claim))
    });
    // With `--cluster`, the Pod has had this account made for it.
    let valid = "apply: { apiVersion: v1, kind: ServiceAccount, metadata: { name: default } }, \
                 edit: { Deployment/x: { spec: { replicas: 3 } } }";
    scenario("a user's edits", &given.join(", "), &[&steps[..], &[valid.into()]].concat())
}

fn invalid_children() -> Vec<String> {
    let container = |fields: &str| {
        workload("Deployment", &format!("{{ containers: [{{ name: c, {fields} }}] }}"))
    };
    let cases = [
        (container("image: i, comand: [a]"), "comand: field not declared in schema"),
        (container("image: i, env: [{ name: A, value: 1 }]"), "value"),
        (container("image: i, resources: { limits: { memory: 1GB } }"), "quantities must match"),
        (
            container("image: i, resources: { limits: { cpu: 1 }, requests: { cpu: 2 } }"),
            "less than or equal to cpu limit",
        ),
        (
            container("image: i, volumeMounts: [{ name: v, mountPath: /v }]"),
            "volumeMounts[0].name: Not found",
        ),
        (
            container("image: i, ports: [{ containerPort: 1, name: a-name-that-is-long }]"),
            "no more than 15 characters",
        ),
        (container("args: [a]"), "containers[0].image: Required value"),
        (object("v1", "Service", "spec: { selector: { a: b } }"), "spec.ports: Required value"),
        (
            object("v1", "Service", "spec: { ports: [{ port: 1 }, { port: 2 }] }"),
            "name: Required value",
        ),
        (object("v1", "Service", "spec: { ports: [{ port: 70000 }] }"), "between 1 and 65535"),
        (
            object(
                "v1",
                "PersistentVolumeClaim",
                "spec: { resources: { requests: { storage: 1Gi } } }",
            ),
            "spec.accessModes: Required value",
        ),
    ];
    let each = cases.iter().map(|(child, why)| {
        let parent = probe("a", &format!("{{ plan: [{{ apply: {child} }}] }}"));
        format!("name: '{why}'\ngiven: {parent}\nsteps: [{{ events: ['WriteFailed: {why}'], writes: [] }}]")
    });
    each.collect()
}

fn with_jobs(manifest: &mut Value) {
    push(&mut manifest["reads"], "{ apiVersion: batch/v1, kind: Job, plural: jobs }");
}

#[test]
fn jobs_end_and_objects_are_refused_alike() {
    let scenarios =
        [jobs(), vec![custom_resources(), edits_of_built_in_kinds()], invalid_children()];
    Probe::with(with_jobs).passes_both_ways(&scenarios.concat());
}

#[test]
fn a_scenario_may_do_without_validation_in_memory() {
    let child = config_map("c", json!({ "a b": "v" }));
    let scenario =
        format!("name: a\ngiven: {}", probe("a", &format!("{{ plan: [{{ apply: {child} }}] }}")));
    let module = Probe::with(with_jobs);
    module.test(&[&scenario], &[]).fails(&["a valid config key"]);
    module.test(&[scenario + "\nskip: [validation]"], &[]).ok();
}
