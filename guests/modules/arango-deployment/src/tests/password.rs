use super::*;
use crate::password::{CONFIRMATION, VARIABLE};

fn asking_for(secret: &str) -> Value {
    json!({ "bootstrap": { "passwordSecretNames": { "root": secret } } })
}

/// The password that a group's first pod starts with.
fn first_password(world: &World, group: &str) -> Option<String> {
    let pod = world.pod(group);
    let variables = pod["spec"]["containers"][0]["env"].as_array()?;
    let variable = variables.iter().find(|variable| variable["name"] == VARIABLE)?;
    let source = variable["valueFrom"].get("secretKeyRef")?;
    Some(world.secret(&text(&source["name"]), &text(&source["key"])))
}

fn is_published(world: &World) -> bool {
    world.names("Service").contains(&"db-ea".into())
}

/// Does what the command at the end of the Ready condition does.
fn confirm(world: &mut World) {
    let message = world.condition("Ready", "message");
    let (_, version) = message.split_once(&format!("--overwrite {CONFIRMATION}=")).unwrap();
    world.parent["metadata"]["annotations"][CONFIRMATION] = version.into();
    world.converge();
}

#[test]
fn a_new_database_starts_with_a_generated_password_and_is_then_published() {
    for (mode, group) in
        [("Single", "single"), ("ActiveFailover", "single"), ("Cluster", "coordinators")]
    {
        let world = running(json!({ "mode": mode }));
        let password = world.secret("db-root-password", "password");
        assert_eq!(password.len(), 64);
        assert!(world.all("Pod").iter().all(|pod| !pod.to_string().contains(&password)));
        assert_eq!(first_password(&world, group), Some(password));
        assert!(is_published(&world));
        assert_eq!((world.condition("Ready", "status"), world.events), ("True".into(), vec![]));
    }
    assert_eq!(first_password(&running(json!({})), "agents"), None);
}

#[test]
fn nothing_starts_or_is_published_until_the_users_password_is_usable() {
    let mut world = World::new(asking_for("mine"));
    world.add_secret("mine", &[("password", "\n")]);
    world.converge();
    assert!(world.condition("Ready", "message").starts_with("Secret mine must have"));
    assert_eq!((world.all("Pod").len(), world.all(CLAIM).len()), (0, 0));
    assert!(!is_published(&world));
    world.add_secret("mine", &[("password", "chosen")]);
    world.converge();
    assert_eq!(first_password(&world, "coordinators").unwrap(), "chosen");
}

#[test]
fn a_database_without_a_password_is_not_published() {
    for open in [asking_for("None"), json!({ "auth": { "jwtSecretName": "None" } })] {
        let mut world = running(open);
        assert_eq!(world.condition("UpToDate", "status"), "True");
        let selector = json!({ "app": "other" });
        world.add(
            "Service",
            "mine",
            json!({ "spec": { "type": "NodePort", "selector": selector } }),
        );
        for type_ in ["Auto", "LoadBalancer", "NodePort", "Managed"] {
            assert!(!is_published(&world));
            let access = json!({ "type": type_, "managedServiceNames": ["mine"] });
            world.edit(json!({ "externalAccess": access })).converge();
            assert_eq!(world.condition("UpToDate", "reason"), "ExternalAccessHeld");
        }
        assert_eq!(world.get("Service", "mine")["spec"]["selector"], selector);
    }
}

#[test]
fn a_published_database_of_release_1_keeps_its_pods_and_service_and_is_opened_no_wider() {
    let access = |access: Value| json!({ "externalAccess": access });
    let ranges = ["192.0.2.0/24", "198.51.100.0/24"];
    let mut world =
        running(access(json!({ "type": "LoadBalancer", "loadBalancerSourceRanges": ranges })));
    let before = (world.as_release_1_left_it().all("Pod"), world.all("Service"));
    world.parent["spec"]["bootstrap"] = Value::Null;
    world.converge();
    assert_eq!(world.condition("UpToDate", "status"), "True");
    world.edit(access(json!({ "loadBalancerSourceRanges": null }))).converge();
    assert_eq!(world.condition("ExternalAccessHeld", "status"), "True");
    assert_eq!((world.all("Pod"), world.all("Service")), before);

    world.edit(access(json!({ "loadBalancerSourceRanges": [ranges[0]] }))).converge();
    assert_eq!(
        world.get("Service", "db-ea")["spec"]["loadBalancerSourceRanges"],
        json!([ranges[0]])
    );
    for type_ in ["NodePort", "LoadBalancer"] {
        world.edit(access(json!({ "type": type_ }))).converge();
        assert_eq!(world.get("Service", "db-ea")["spec"]["type"], "NodePort");
    }
    world.delete("Service", "db-ea");
    world.converge();
    assert!(!is_published(&world));
}

#[test]
fn a_password_for_existing_data_is_set_and_then_published() {
    let mut world = running(asking_for("None"));
    world.edit(asking_for("Auto")).converge();
    assert!(world.database().has_password(&world.secret("db-root-password", "password")));
    assert!(is_published(&world));
    world.add_secret("db-root-password", &[("password", "another")]);
    world.converge();
    assert!(world.database().has_password("another"));
    assert_eq!(world.database().sent(), ["set-password"; 2]);
    assert_eq!((world.condition("Ready", "status"), world.deleted), ("True".into(), vec![]));
}

#[test]
fn a_password_that_cannot_be_set_is_not_ready_until_it_is_confirmed() {
    let mut world = running(asking_for("None"));
    world.database().unreachable = vec!["db".into()];
    world.edit(asking_for("Auto")).converge();
    assert_eq!(world.condition("Ready", "reason"), "RootPasswordNotInForce");
    world.parent["metadata"]["annotations"][CONFIRMATION] = "true".into();
    world.converge();
    assert!(!is_published(&world));
    confirm(&mut world);
    assert!(is_published(&world));
    assert_eq!(world.condition("Ready", "status"), "True");
    assert_eq!(world.parent["metadata"]["annotations"][CONFIRMATION], Value::Null);

    world.add_secret("db-root-password", &[("password", "another")]);
    world.converge();
    assert_eq!(world.condition("Ready", "status"), "False");
    confirm(&mut world);
    assert_eq!(world.condition("Ready", "status"), "True");
    assert_eq!(world.deleted, [""; 0]);
}

#[test]
fn a_password_that_the_first_start_would_not_take_is_not_in_force() {
    let storage = json!({ "requests": { "storage": "1Gi" } });
    let clone = json!({ "resources": storage, "dataSource": { "kind": CLAIM, "name": "old" } });
    for mut spec in [
        json!({ "single": { "volumeClaimTemplate": { "spec": clone } } }),
        json!({ "single": { "args": ["--database.password="] } }),
        json!({ "single": { "envs": [{ "name": VARIABLE, "value": "" }] } }),
        json!({ "auth": { "jwtSecretName": "None" } }),
    ] {
        merge(&mut spec, &asking_for("Auto"));
        spec["mode"] = "Single".into();
        let mut world = World::new(spec);
        world.database().answers.insert("has-password", false.into());
        world.converge();
        assert_eq!(world.condition("Ready", "reason"), "RootPasswordNotInForce");
        assert!(!is_published(&world));
    }
}

#[test]
fn a_recreated_deployment_has_the_password_of_its_data() {
    let mut world = running(json!({}));
    let password = world.secret("db-root-password", "password");
    world.recreate(json!({}));
    world.converge();
    assert_eq!(world.secret("db-root-password", "password"), password);
    assert!(is_published(&world));

    world.recreate(json!({}));
    world.objects.retain(|(kind, _), _| kind != CLAIM);
    world.converge();
    let fresh = world.secret("db-root-password", "password");
    assert_ne!(fresh, password);
    assert_eq!(first_password(&world, "coordinators"), Some(fresh));

    world.as_release_1_left_it().recreate(json!({ "image": "arangodb:3.11.8" }));
    world.converge();
    assert_eq!(world.condition("Ready", "status"), "True");
    assert!(!is_published(&world));
}

#[test]
fn a_password_that_kube_arangodb_has_set_is_in_force() {
    let mut world = running(asking_for("None"));
    world.add_secret("mine", &[("password", "abc")]);
    let sha256 = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    world.parent["status"]["secret-hashes"] = json!({ "users": { "root": sha256 } });
    world.edit(asking_for("mine")).converge();
    assert_eq!(
        (world.condition("Ready", "status"), world.database().sent()),
        ("True".into(), vec![])
    );
    assert!(is_published(&world));
}

#[test]
fn a_takeover_replaces_no_password_whose_secret_was_deleted_or_changed() {
    let mut world = running(asking_for("None"));
    let sha256 = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    world.parent["status"]["secret-hashes"] = json!({ "users": { "root": sha256 } });
    world.edit(asking_for("mine")).converge();
    assert!(world.condition("Ready", "message").contains("Secret mine is missing"));
    world.add_secret("mine", &[("password", "never set")]);
    world.converge();
    assert!(world.condition("Ready", "message").contains("Secret mine has another one"));
    assert!(world.database().sent().is_empty());

    world.add_secret("mine", &[("password", "abc")]);
    world.converge();
    assert_eq!(world.condition("Ready", "status"), "True");
    world.add_secret("mine", &[("password", "another")]);
    world.converge();
    assert!(world.database().has_password("another"));
}
