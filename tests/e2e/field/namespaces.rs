//! Children that are Namespaces, and the children inside them.

use super::*;

const TENANT: &str = "Landlord";

/// The probe with a cluster-scoped parent, whose children could all have owner references.
fn owning_namespaces(manifest: &mut Value) {
    let mut crd = crd_like(manifest, TENANT, json!({}));
    crd["spec"]["scope"] = "Cluster".into();
    manifest["crds"] = json!([crd]);
    let parent = json!({ "kind": TENANT, "plural": "landlords", "clusterScoped": true });
    json_patch::merge(&mut manifest["parent"], &parent);
    manifest["owns"] = json!([
        { "apiVersion": "v1", "kind": "Namespace", "plural": "namespaces", "clusterScoped": true },
        { "apiVersion": "v1", "kind": "ConfigMap", "plural": "configmaps" },
    ]);
    manifest["reads"] = json!([]);
}

#[test]
fn children_inside_a_kept_namespace_stay_with_it_and_are_named() {
    let f = Field::on(Rig::shared(), &[], owning_namespaces, &["--namespaces", "*"]);
    let name = f.name("tenant");
    let inside = |child| with(map(child), json!({ "metadata": { "namespace": name } }));
    let want = |children: &[Value]| {
        let spec = json!({ "spec": applying(children) });
        f.host.settle_after(|| f.apply(object("test.example.com/v1", TENANT, &name, spec)));
    };
    let children = || {
        let label = format!("{MODULE_LABEL}={}", f.name("probe"));
        f.api().list("ConfigMap", &name, &label).unwrap()
    };
    let namespace = object("v1", "Namespace", &name, json!({}));
    want(&[namespace.clone(), inside("policy"), inside("surplus")]);
    want(&[namespace.clone(), inside("policy")]);
    assert_eq!(names(&children()), ["policy"]);

    // A plan that leaves the Namespace out keeps it, and so keeps what is in it.
    want(&[]);
    assert_eq!(names(&children()), ["policy"]);

    f.delete(TENANT, &name);
    f.wait_gone(TENANT, &name);
    f.wait_event(TENANT, &name, &format!("leaves Namespace {name}, ConfigMap {name}/policy in"));
    assert_eq!(children()[0]["metadata"]["ownerReferences"], Value::Null);

    want(&[namespace, inside("policy")]);
    let inherited = f.wait_event(TENANT, &name, "Inherited");
    assert!(text(&inherited["message"]).contains(&format!("Namespace {name}")), "{inherited}");
}
