//! Whose an object is, and what may be pruned.

use std::ops::Deref;

use super::*;

fn elsewhere(f: &Field) -> (Kube, [String; 2]) {
    let other = f.in_namespace(&f.name("other"));
    let granted = format!("{},{}", f.namespace(), other.namespace());
    (other, ["--namespaces".into(), granted])
}

/// What a backup holds of an object.
fn backed_up(object: Value) -> Value {
    let server = json!({ "uid": null, "resourceVersion": null, "managedFields": null });
    with(object, json!({ "metadata": server }))
}

#[test]
fn a_namespace_that_has_lost_its_rights_holds_up_no_other() {
    let f = Field::on(Rig::shared(), &["--watch-timeout", "2"], |_| {}, &[]);
    let (other, [flag, granted]) = elsewhere(&f);
    let confine = |manifest: &mut Value| {
        for list in ["owns", "reads"] {
            let kinds = manifest[list].as_array_mut().unwrap();
            kinds.iter_mut().for_each(|it| drop(it.as_object_mut().unwrap().remove("namespaces")));
        }
    };
    f.swap(confine, &[&flag, &granted]);
    other.list("RoleBinding").iter().for_each(|it| other.delete("RoleBinding", name_of(it)));
    let served_but = format!("every namespace is served but {}", other.namespace());
    f.wait_until("PolicyModule", &f.name("probe"), |module| {
        text(&condition(module, "Ready")["message"]).contains(&served_but)
    });
    let mut waiting = f.want("a", &[map("before")]);
    f.host.restart();
    f.want("a", &[map("after")]);
    assert_eq!(f.get("ConfigMap", "after")["metadata"]["ownerReferences"][0]["name"], "a");

    waiting["metadata"] = json!({ "name": "b", "namespace": other.namespace() });
    other.apply(with(waiting, json!({ "status": null })));
    f.swap(confine, &[&flag, &granted]);
    other.wait_until("ConfigMap", "before", |it| {
        it["metadata"]["ownerReferences"][0]["name"] == "b"
    });
}

#[test]
fn case_19_a_child_that_cannot_have_an_owner_reference_goes_by_finalizer() {
    let f = Field::start();
    let (other, [flag, granted]) = elsewhere(&f);
    f.swap(|_| {}, &[&flag, &granted]);
    let far = |name| with(map(name), json!({ "metadata": { "namespace": other.namespace() } }));
    let role = object("rbac.authorization.k8s.io/v1", "ClusterRole", &f.name("role"), json!({}));
    let mut script = applying(&[role, far("far")]);
    push(&mut script["plan"], json!({ "apply": far("retained"), "retain": true }));
    let parent = f.run("a", script);
    assert_eq!(
        parent["metadata"]["finalizers"],
        json!([format!("kubegraft.dev/{}", f.name("probe"))])
    );
    for child in [f.get("ClusterRole", &f.name("role")), other.get("ConfigMap", "far")] {
        assert_eq!(child["metadata"]["ownerReferences"], Value::Null);
    }

    f.host.stop();
    f.delete("Probe", "a");
    f.host.start();
    f.wait_gone("Probe", "a");
    assert_eq!(f.find("ClusterRole", &f.name("role")), None);
    assert_eq!(names(&other.list("ConfigMap")), ["retained"]);
}

#[test]
fn case_20_a_name_stays_with_its_first_owner() {
    let f = Field::start();
    let (first, second) = (map("shared"), config_map("shared", json!({ "k": "second" })));
    f.want("first", &[first]);
    let theirs = f.create(config_map("theirs", json!({ "k": "theirs", "more": "theirs" })));
    let shared = f.get("ConfigMap", "shared");
    f.want("second", &[second]);
    f.want("third", &[map("theirs")]);
    f.wait_failing("second", &format!("belongs to Probe {}/first", f.namespace()));
    f.wait_failing("third", "--adopt");
    f.run("second", json!({ "plan": [{ "delete": core("ConfigMap", "shared") }] }));
    f.host.settle_after(|| (f.delete("Probe", "second"), f.poke("first")));
    assert_eq!((f.get("ConfigMap", "shared"), f.get("ConfigMap", "theirs")), (shared, theirs));

    f.swap(|_| {}, &["--adopt"]);
    f.wait_until("ConfigMap", "theirs", |it| it["data"] == json!({ "k": "v", "more": "theirs" }));
    f.want("fourth", &[map("shared")]);
    f.wait_failing("fourth", "belongs to Probe");
}

#[test]
fn case_21_pruning_survives_a_new_api_version_a_refusal_and_a_dropped_kind() {
    let f = Field::start();
    let target = json!({ "apiVersion": "apps/v1", "kind": "Deployment", "name": "d" });
    let spec = json!({ "spec": { "scaleTargetRef": target, "maxReplicas": 3 } });
    let scaler = |version| object(version, "HorizontalPodAutoscaler", "h", spec.clone());
    let web = service("web", json!([{ "port": 80 }]));
    f.want("a", &[scaler("autoscaling/v2"), web.clone(), map("one"), map("two")]);
    let uid = f.uid("HorizontalPodAutoscaler", "h");

    let refusal = f.proxy.on(Match::write().method("DELETE").path("/one"), Fault::Status(403));
    let mut script = applying(&[scaler("autoscaling/v2"), web]);
    script["variants"]["v2"] = applying(&[scaler("autoscaling/v1")]);
    f.run("a", script);
    f.wait_failing("a", "cannot delete ConfigMap");
    assert!(f.has("ConfigMap", "one") && !f.has("ConfigMap", "two"));
    refusal.lift();
    f.wait_gone("ConfigMap", "one");

    f.host.stop();
    let second = f.probe_variant(|manifest| {
        let owns = manifest["owns"].as_array_mut().unwrap();
        owns.retain(|it| it["kind"] != "Service");
        let scalers = owns.iter_mut().find(|it| it["kind"] == "HorizontalPodAutoscaler");
        scalers.unwrap()["apiVersion"] = "autoscaling/v1".into();
    });
    f.load_file("probe", &second, &["--yes", "--set", "variant=v2", "--timeout", "1"]).fails(&[]);
    f.host.start();
    f.wait_until("PolicyModule", &f.name("probe"), |it| {
        text(&it["status"]["abandoned"][0]).starts_with("Service: 1 object left")
    });
    f.wait_until("HorizontalPodAutoscaler", "h", |it| {
        it["metadata"]["managedFields"][0]["apiVersion"] == "autoscaling/v1" && uid_of(it) == uid
    });
    f.assert_quiet("a");
    assert!(f.has("Service", "web"));
}

#[test]
fn a_child_that_loses_its_marks_is_neither_missed_nor_made_again() {
    let f = Field::start();
    let secret = object("v1", "Secret", "s", json!({ "stringData": { "k": { "$": "/seed" } } }));
    let script = json!({
        "reads": { "mine": { "children": core("PersistentVolumeClaim", "") } },
        "plan": [{ "apply": secret, "createOnly": true }, { "apply": map("c") }],
    });
    let mut first = script.clone();
    push(&mut first["plan"], json!({ "apply": claim("data") }));
    f.run("a", first);
    f.run("a", script);
    let data = f.get("Secret", "s")["data"].take();
    let children = [("Secret", "s"), ("ConfigMap", "c"), ("PersistentVolumeClaim", "data")];

    let mark = f.mark();
    for (stopped, damage) in [
        (false, json!({ "labels": { MODULE_LABEL: null } })),
        (true, json!({ "labels": { MODULE_LABEL: null } })),
        (false, json!({ "labels": { "kubegraft.dev/parent-uid": "other" } })),
        (false, json!({ "managedFields": [{}] })),
    ] {
        stopped.then(|| f.host.stop());
        for (kind, name) in children {
            f.patch(kind, name, json!({ "metadata": damage }));
        }
        stopped.then(|| f.host.start());
        for (kind, name) in children {
            f.wait_until(kind, name, |it| {
                let (labels, managers) =
                    (&it["metadata"]["labels"], &it["metadata"]["managedFields"]);
                labels[MODULE_LABEL] == f.name("probe")
                    && labels["kubegraft.dev/parent-uid"] != "other"
                    && managers.to_string().contains("kubegraft/probe")
            });
        }
        f.assert_quiet("a");
    }
    assert_eq!(f.get("Secret", "s")["data"], data);
    assert_eq!(f.get("Probe", "a")["status"]["reads"]["mine"], json!(["data"]));
    assert!(
        f.writes(mark).iter().all(|write| write.starts_with("patch") && !write.ends_with("201"))
    );
}

#[test]
fn a_child_that_loses_its_annotations_is_not_pruned_until_it_is_planned_again() {
    let f = Field::start();
    f.run("a", json!({ "plan": [{ "apply": map("c"), "retain": true }] }));
    f.run("a", json!({}));
    f.host
        .settle_after(|| f.patch("ConfigMap", "c", json!({ "metadata": { "annotations": null } })));
    assert!(f.has("ConfigMap", "c"));
    f.want("a", &[map("c")]);
    f.run("a", json!({}));
    f.wait_gone("ConfigMap", "c");
}

#[test]
fn a_copy_of_a_child_or_a_forged_label_is_never_pruned() {
    let f = Field::start();
    let (other, [flag, granted]) = elsewhere(&f);
    f.swap(|_| {}, &[&flag, &granted]);
    f.want("a", &[map("original")]);
    let b = f.want("b", &[]);
    let original = f.get("ConfigMap", "original");
    let copy = |metadata| with(backed_up(original.clone()), json!({ "metadata": metadata }));
    let managers = json!({ "managedFields": original["metadata"]["managedFields"] });
    let copies = [
        (f.t.deref(), copy(json!({ "name": "by-kubectl" }))),
        (
            f.t.deref(),
            copy(with(json!({ "name": "by-program", "ownerReferences": [] }), managers.clone())),
        ),
        (&other, copy(json!({ "namespace": other.namespace(), "ownerReferences": null }))),
    ];
    let copies = copies.map(|(place, copy): (&Kube, _)| {
        let made = place.create(copy);
        // Some restore tools put the field managers back.
        (place, place.patch("ConfigMap", name_of(&made), json!({ "metadata": managers })))
    });

    f.host.stop();
    let forged = json!({ "labels": { "kubegraft.dev/parent-uid": uid_of(&b) } });
    f.patch("ConfigMap", "original", json!({ "metadata": forged }));
    f.host.start();
    f.poke("b");
    f.wait_until("ConfigMap", "original", |it| {
        it["metadata"]["labels"] == original["metadata"]["labels"]
    });
    assert_eq!(f.uid("ConfigMap", "original"), uid_of(&original));

    let a = f.run("a", json!({ "reads": { "mine": { "children": core("ConfigMap", "") } } }));
    assert_eq!(a["status"]["reads"]["mine"], json!([]));
    for (place, copy) in copies {
        assert_eq!(place.get("ConfigMap", name_of(&copy)), copy);
    }
}

#[test]
fn a_restore_that_changes_every_uid_loses_nothing() {
    // With no garbage collector, which would race any operator for objects with a stale owner.
    let f = Field::on(Rig::bare(), &[], |_| {}, &[]);
    let secret = object("v1", "Secret", "s", json!({ "stringData": { "k": { "$": "/seed" } } }));
    let script = |data| {
        json!({ "plan": [
            { "apply": plain("Deployment", "d") },
            { "apply": map("of-d"), "ownedBy": 0 },
            { "apply": config_map("c", data) },
            { "apply": secret, "createOnly": true },
            { "apply": claim("data") },
        ] })
    };
    f.run("a", script(json!({ "k": "v", "later": "dropped" })));
    f.patch("ConfigMap", "c", json!({ "data": { "theirs": "kept" } }));
    f.host.stop();
    f.patch("PersistentVolumeClaim", "data", json!({ "metadata": { "finalizers": null } }));
    let all = [
        ("Probe", "a"),
        ("Deployment", "d"),
        ("ConfigMap", "of-d"),
        ("ConfigMap", "c"),
        ("Secret", "s"),
        ("PersistentVolumeClaim", "data"),
    ];
    let restored = all.map(|(kind, name)| {
        let saved = backed_up(f.get(kind, name));
        f.delete(kind, name);
        f.as_manager("restorer").create(saved)
    });

    f.host.start();
    let owner = |it: &Value| text(&it["metadata"]["ownerReferences"][0]["uid"]).to_owned();
    f.wait_until("ConfigMap", "of-d", |it| owner(it) == uid_of(&restored[1]));
    f.wait_until("Probe", "a", |it| it["status"]["seen"] == 1);
    f.assert_quiet("a");
    for ((kind, name), before) in all.into_iter().zip(&restored) {
        let now = f.get(kind, name);
        assert_eq!(uid_of(&now), uid_of(before));
        assert_eq!((&now["spec"], &now["data"]), (&before["spec"], &before["data"]));
    }
    assert_eq!(owner(&f.get("Secret", "s")), uid_of(&restored[0]));

    f.run("a", script(json!({ "k": "v" })));
    assert_eq!(f.get("ConfigMap", "c")["data"], json!({ "k": "v", "theirs": "kept" }));
    f.want("a", &[]);
    assert!(f.list("ConfigMap").is_empty() && f.has("PersistentVolumeClaim", "data"));
}
