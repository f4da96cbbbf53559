use k8s::api::core::v1::Service;
use kubegraft_sdk::Entry;

use super::*;

fn command(pod: &Value) -> Vec<String> {
    pod["spec"]["containers"][0]["command"].as_array().unwrap().iter().map(text).collect()
}

#[track_caller]
fn has_options(pod: &Value, options: &[&str]) {
    let command = command(pod);
    for option in options {
        assert!(command.contains(&format!("--{option}")), "no {option} in {command:?}");
    }
}

#[test]
fn ids_are_stored_before_anything_is_named_after_them() {
    let mut world = World::new(json!({}));
    world.pass();
    let run = world.pass();
    let Entry::Checkpoint(stored) = &run.entries[0] else { panic!("{:?}", run.entries[0]) };
    world.converge();
    for (group, prefix) in [("agents", "AGNT-"), ("dbservers", "PRMR-"), ("coordinators", "CRDN-")]
    {
        for (index, member) in world.members(group).iter().enumerate() {
            let id = text(&stored["members"][group][index]["id"]);
            let short = id.strip_prefix(prefix).unwrap();
            assert!(
                short.len() == 8
                    && short.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
            );
            assert_eq!(world.get("ArangoMember", member)["spec"]["id"], id);
            assert_eq!(
                world.get("Service", member)["spec"]["selector"]["deployment.arangodb.com/member"],
                id
            );
        }
    }
    assert_eq!((world.all("ArangoMember").len(), world.all("Pod").len()), (9, 9));
}

#[test]
fn a_long_name_is_shortened_except_for_claims() {
    let mut world = World::new(json!({ "mode": "Single" }));
    let long = "a".repeat(59);
    world.parent["metadata"]["name"] = long.as_str().into();
    world.converge();
    assert!(world.names("Service").iter().all(|name| name.len() <= 63));
    assert_eq!(world.names("ArangoMember")[0].len(), 62);
    assert!(world.names(CLAIM)[0].starts_with(&format!("{long}-single-")));
    assert_eq!(world.condition("Ready", "status"), "True");
}

#[test]
fn children_have_the_deployments_labels_and_a_members_service_belongs_to_it() {
    let mut world = running(json!({ "mode": "Single", "labels": { "team": "a", "role": "mine" } }));
    let (member, id) = (
        world.members("single").remove(0),
        world.parent["status"]["members"]["single"][0]["id"].clone(),
    );
    let labels = json!({
        "app": "arangodb", "arango_deployment": "db", "role": "single", "deployment.arangodb.com/member": id,
        "team": "a", "kubegraft.dev/module": "arango-deployment", "kubegraft.dev/parent-uid": "first",
    });
    assert_eq!(world.pod("single")["metadata"]["labels"], labels);
    let run = world.pass();
    assert_eq!(
        run.child::<Service>(&member).unwrap().owned_by,
        Some(Target::of::<crate::api::ArangoMember>(&member))
    );
    assert_eq!(run.child::<Service>("db").unwrap().owned_by, None);
}

#[test]
fn labels_and_annotations_follow_on_every_child_without_a_restart() {
    let mut world = World::new(json!({
        "environment": "Production", "image": NEXT, "dbservers": { "count": 3 }, "metrics": { "enabled": true },
        "labels": { "team": "a", "old": "a" }, "annotations": { "old": "a" },
    }));
    world.converge();
    world.edit(json!({ "dbservers": { "count": 2 } })).converge();
    let claim = world.members("agents").remove(0);
    world.get_mut(CLAIM, &claim)["metadata"]["annotations"]["theirs"] = "kept".into();
    (world.deleted, world.events) = Default::default();
    world.edit(json!({
        "labels": { "team": "b", "old": null }, "annotations": { "old": null },
        "agents": { "annotations": { "new": "b" } },
    }));
    world.converge();
    for (key, object) in &world.objects {
        let (labels, annotations) =
            (&object["metadata"]["labels"], &object["metadata"]["annotations"]);
        assert!(labels["team"] == "b" && labels["old"].is_null(), "{key:?}");
        assert!(annotations["old"].is_null(), "{key:?}");
        assert_eq!(annotations["new"] == "b", labels["role"] == "agent", "{key:?}");
    }
    assert_eq!(world.get(CLAIM, &claim)["metadata"]["annotations"]["theirs"], "kept");
    assert_eq!((world.deleted.len(), world.events.len()), (0, 0));

    world.get_mut("Secret", "db-jwt")["metadata"]["labels"]["team"] = "mine".into();
    world.converge();
    assert_eq!(world.get("Secret", "db-jwt")["metadata"]["labels"]["team"], "b");
    assert_eq!(world.events, ["MetadataRestored"]);
}

#[test]
fn services_select_the_servers_and_the_exporter() {
    let mut world = running(json!({ "metrics": { "enabled": true } }));
    let spec = |world: &World, name: &str| world.get("Service", name)["spec"].clone();
    let headless = spec(&world, "db-int");
    assert_eq!(
        (&headless["clusterIP"], &headless["publishNotReadyAddresses"]),
        (&json!("None"), &json!(true))
    );
    assert_eq!(headless["selector"], json!({ "app": "arangodb", "arango_deployment": "db" }));
    for name in ["db", "db-ea"] {
        assert_eq!(spec(&world, name)["selector"]["role"], "coordinator");
        let port =
            json!({ "name": "server", "port": 8529, "protocol": "TCP", "targetPort": "server" });
        assert_eq!(spec(&world, name)["ports"], json!([port]));
    }
    assert_eq!(spec(&world, "db-exporter")["ports"][0]["port"], 9101);
    assert_eq!(spec(&world, "db-exporter")["ports"][0]["targetPort"], "server");

    world.edit(json!({ "metrics": { "image": "exporter:1" } })).converge();
    assert_eq!(spec(&world, "db-exporter")["ports"][0]["targetPort"], "exporter");
    assert_eq!(world.pod("agents")["spec"]["containers"][1]["image"], "exporter:1");
    assert_eq!(
        spec(&running(json!({ "mode": "ActiveFailover" })), "db")["selector"]["role"],
        "single"
    );
}

#[test]
fn auto_falls_back_to_a_node_port_after_a_minute() {
    let mut world = running(json!({ "mode": "Single" }));
    world.now_unix_ms += 59_000;
    assert_eq!(world.settle().requeue_after.unwrap().as_secs(), 1);
    assert_eq!(world.get("Service", "db-ea")["spec"]["type"], "LoadBalancer");
    world.now_unix_ms += 1_000;
    assert_eq!(world.settle().requeue_after, None);
    assert_eq!(world.get("Service", "db-ea")["spec"]["type"], "NodePort");
}

#[test]
fn a_load_balancer_that_has_had_an_address_stays() {
    let mut world = running(json!({ "mode": "Single" }));
    world.now_unix_ms += 600_000;
    for ingress in [json!([{ "ip": "192.0.2.1" }]), json!([])] {
        world.get_mut("Service", "db-ea")["status"] =
            json!({ "loadBalancer": { "ingress": ingress } });
        world.settle();
        assert_eq!(world.get("Service", "db-ea")["spec"]["type"], "LoadBalancer");
    }
}

#[test]
fn none_removes_and_managed_sets_only_the_selector() {
    let mut world = running(
        json!({ "mode": "Single", "externalAccess": { "type": "NodePort", "nodePort": 30001 } }),
    );
    assert_eq!(world.get("Service", "db-ea")["spec"]["ports"][0]["nodePort"], 30001);
    world.edit(json!({ "externalAccess": { "type": "None" } })).settle();
    assert_eq!(world.deleted, ["Service db-ea"]);

    world.add(
        "Service",
        "mine",
        json!({ "spec": { "type": "NodePort", "selector": { "old": "x" } } }),
    );
    world.edit(json!({ "externalAccess": { "type": "Managed", "managedServiceNames": ["mine", "absent"] } })).settle();
    let selector = json!({ "app": "arangodb", "arango_deployment": "db", "role": "single" });
    assert_eq!(
        world.get("Service", "mine")["spec"],
        json!({ "type": "NodePort", "selector": selector })
    );
    assert!(!world.names("Service").contains(&"db-ea".into()));
}

#[test]
fn each_member_with_data_mounts_a_claim_of_its_own() {
    let world = running(json!({
        "environment": "Production", "image": "i",
        "agents": { "storageClassName": "fast", "resources": { "requests": { "storage": "1Gi", "cpu": "1" } } },
    }));
    assert_eq!(world.all(CLAIM).len(), 6);
    let agent = &world.members("agents")[0];
    let claim = world.get(CLAIM, agent);
    assert_eq!(finalizers(claim), ["pvc.database.arangodb.com/member-exists"]);
    assert_eq!(
        claim["metadata"]["annotations"]["database.arangodb.com/enforce-anti-affinity"],
        "true"
    );
    assert_eq!(claim["spec"]["storageClassName"], "fast");
    assert_eq!(claim["spec"]["resources"], json!({ "requests": { "storage": "1Gi" } }));
    let pod = &world.pod("agents")["spec"];
    assert_eq!(
        pod["volumes"][0],
        json!({ "name": "arangod-data", "persistentVolumeClaim": { "claimName": agent } })
    );
    assert_eq!(
        pod["containers"][0]["volumeMounts"][0],
        json!({ "name": "arangod-data", "mountPath": "/data" })
    );
    assert_eq!(pod["containers"][0]["resources"], json!({ "requests": { "cpu": "1" } }));
    assert_eq!(world.pod("coordinators")["spec"]["volumes"][0]["emptyDir"], json!({}));
}

#[test]
fn claims_grow_and_never_shrink() {
    let size = |size: &str| json!({ "mode": "Single", "single": { "resources": { "requests": { "storage": size } } } });
    let mut world = running(size("1Gi"));
    for (asked, got) in [("1024Mi", "1Gi"), ("2G", "2G"), ("1500Mi", "2G")] {
        world.edit(size(asked)).settle();
        assert_eq!(world.all(CLAIM)[0]["spec"]["resources"]["requests"]["storage"], got);
    }
    assert!(world.condition("UnsupportedFields", "message").contains("spec.single"));
    assert_eq!(world.deleted, [""; 0]);
}

#[test]
fn pods_have_probes_and_are_kept_apart() {
    let world = running(json!({}));
    let (member, pod) = (world.members("dbservers").remove(0), world.pod("dbservers"));
    let hash = name(&pod).strip_prefix(&format!("{member}-")).unwrap().to_owned();
    assert!(hash.len() == 6 && hash.chars().all(|c| c.is_ascii_hexdigit()));
    assert_eq!(pod["spec"]["subdomain"], "db-int");
    assert_eq!(pod["spec"]["terminationGracePeriodSeconds"], 3600);
    assert_eq!(world.pod("agents")["spec"]["terminationGracePeriodSeconds"], 60);
    let server = &pod["spec"]["containers"][0];
    assert_eq!(
        (&server["name"], &server["command"][0]),
        (&json!("server"), &json!("/usr/sbin/arangod"))
    );
    assert_eq!(server["livenessProbe"]["httpGet"]["path"], "/_api/version");
    assert_eq!(server["readinessProbe"]["httpGet"]["path"], "/_admin/server/availability");

    let apart = json!({
        "labelSelector": { "matchLabels": { "app": "arangodb", "arango_deployment": "db", "role": "dbserver" } },
        "topologyKey": "kubernetes.io/hostname",
    });
    let preferred = json!({ "preferredDuringSchedulingIgnoredDuringExecution": [{ "weight": 1, "podAffinityTerm": apart }] });
    assert_eq!(pod["spec"]["affinity"]["podAntiAffinity"], preferred);
    let production = running(json!({ "environment": "Production", "image": "i" })).pod("dbservers");
    let required = json!({ "requiredDuringSchedulingIgnoredDuringExecution": [apart] });
    assert_eq!(production["spec"]["affinity"]["podAntiAffinity"], required);
}

#[test]
fn probes_carry_a_signed_token() {
    let mut world = World::new(json!({ "mode": "Single" }));
    world.add_secret("db-jwt", &[("token", "secret\n")]);
    world.converge();
    let get = &world.pod("single")["spec"]["containers"][0]["livenessProbe"]["httpGet"];
    assert_eq!(get["scheme"], "HTTPS");
    // Signed independently, with Python's hmac module.
    let token = "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJhbGxvd2VkX3BhdGhzIjpbIi9fYXBpL3ZlcnNpb24iXSwiaXNzIjoiYXJhbmdvZGIiLCJzZXJ2ZXJfaWQiOiJrdWJlLWFyYW5nb2RiIn0.gQiXuXAsfTVwkdUT7XR1SEQTp1p3_km65YfvuRytQ7Q";
    assert_eq!(
        get["httpHeaders"],
        json!([{ "name": "Authorization", "value": format!("bearer {token}") }])
    );

    let open =
        running(json!({ "mode": "Single", "auth": { "jwtSecretName": "None" } })).pod("single");
    let get = json!({ "path": "/_api/version", "port": "server", "scheme": "HTTP" });
    assert_eq!(open["spec"]["containers"][0]["livenessProbe"]["httpGet"], get);
}

#[test]
fn a_groups_settings_reach_its_pods() {
    let world = running(
        json!({ "mode": "Single", "architecture": ["arm64"], "imagePullSecrets": ["pull"], "single": {
        "resources": { "limits": { "memory": "1Ki", "cpu": "1500m" } },
        "memoryReservation": 25,
        "envs": [{ "name": "A", "value": "b" }],
        "volumes": [{ "name": "x", "configMap": { "name": "${DEPLOYMENT_NAME}-${ROLE}" } }],
        "tolerations": [{ "key": "node.kubernetes.io/not-ready", "tolerationSeconds": 1 }],
        "sidecars": [{ "name": "side", "image": "car" }],
        "probes": { "livenessProbeDisabled": true, "readinessProbeSpec": { "periodSeconds": 7 } },
        "securityContext": { "runAsUser": 5, "fsGroup": 6 },
    } }),
    );
    let pod = &world.pod("single")["spec"];
    let server = &pod["containers"][0];
    let values: Vec<String> = server["env"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|variable| variable.get("value"))
        .map(text)
        .collect();
    assert_eq!(values, ["768", "2", "b"]);
    assert_eq!(pod["volumes"][2]["configMap"]["name"], "db-single");
    assert_eq!(pod["tolerations"].as_array().unwrap().len(), 2);
    assert_eq!(pod["containers"][1]["name"], "side");
    assert_eq!(pod["imagePullSecrets"], json!([{ "name": "pull" }]));
    assert!(pod["affinity"]["nodeAffinity"].to_string().contains("arm64"));
    assert_eq!(
        (&server["livenessProbe"], &server["readinessProbe"]["periodSeconds"]),
        (&Value::Null, &json!(7))
    );
    assert_eq!(
        (&server["securityContext"]["runAsUser"], &pod["securityContext"]["fsGroup"]),
        (&json!(5), &json!(6))
    );
    assert_eq!(world.condition("UnsupportedFields", "message"), "");
}

#[test]
fn a_production_cluster_has_disruption_budgets() {
    let mut world = running(
        json!({ "dbservers": { "count": 5 }, "coordinators": { "count": 4 }, "image": "i" }),
    );
    assert_eq!(world.names("PodDisruptionBudget"), [""; 0]);
    world.edit(json!({ "environment": "Production" })).settle();
    for (role, least) in [("agent", 2), ("dbserver", 4), ("coordinator", 2)] {
        let budget = &world.get("PodDisruptionBudget", &format!("db-{role}-pdb"))["spec"];
        assert_eq!(
            (&budget["minAvailable"], &budget["selector"]["matchLabels"]["role"]),
            (&json!(least), &json!(role))
        );
    }
}

#[test]
fn a_single_server_gets_sorted_options_and_then_the_users() {
    let mut world = World::new(json!({ "mode": "Single", "single": { "args": ["--a=last"] } }));
    world.converge();
    let expected = [
        "/usr/sbin/arangod",
        "--database.directory=/data",
        "--foxx.queues=true",
        "--log.level=INFO",
        "--log.output=+",
        "--server.authentication=true",
        "--server.endpoint=ssl://[::]:8529",
        "--server.jwt-secret-keyfile=/secrets/cluster/jwt/token",
        "--server.statistics=true",
        "--server.storage-engine=rocksdb",
        "--ssl.ecdh-curve=",
        "--ssl.keyfile=/secrets/tls/tls.keyfile",
        "--a=last",
    ];
    assert_eq!(command(&world.pod("single")), expected);
}

#[test]
fn cluster_members_are_told_their_roles_and_the_agents() {
    let world = running(
        json!({ "disableIPv6": true, "externalAccess": { "advertisedEndpoint": "tcp://out:1" } }),
    );
    let address = |group: &str, index: usize| {
        format!("tcp://{}.db-int.ns.svc:8529", world.members(group)[index])
    };
    let id = text(&world.parent["status"]["members"]["agents"][0]["id"]);
    let agent = world.pod("agents");
    has_options(
        &agent,
        &[
            "agency.activate=true",
            "agency.supervision=true",
            "agency.size=3",
            "foxx.queues=false",
            "server.statistics=false",
            "server.endpoint=tcp://0.0.0.0:8529",
            &format!("agency.disaster-recovery-id={id}"),
            &format!("agency.my-address={}", address("agents", 0)),
            &format!("agency.endpoint={}", address("agents", 1)),
            &format!("agency.endpoint={}", address("agents", 2)),
        ],
    );
    assert_eq!(
        command(&agent).iter().filter(|word| word.starts_with("--agency.endpoint")).count(),
        2
    );
    for (group, role, foxx) in
        [("dbservers", "PRIMARY", false), ("coordinators", "COORDINATOR", true)]
    {
        let pod = world.pod(group);
        has_options(
            &pod,
            &[
                &format!("cluster.my-role={role}"),
                &format!("foxx.queues={foxx}"),
                &format!("cluster.my-address={}", address(group, 0)),
                "server.statistics=true",
            ],
        );
        (0..3).for_each(|index| {
            has_options(&pod, &[&format!("cluster.agency-endpoint={}", address("agents", index))])
        });
        assert_eq!(
            command(&pod).contains(&"--cluster.my-advertised-endpoint=tcp://out:1".into()),
            foxx
        );
    }
}

#[test]
fn active_failover_servers_are_told_to_fail_over() {
    let world = running(
        json!({ "mode": "ActiveFailover", "features": { "foxx.queues": false }, "ClusterDomain": "lan" }),
    );
    let agent = format!(
        "cluster.agency-endpoint=tcp://{}.db-int.ns.svc.lan:8529",
        world.members("agents")[0]
    );
    has_options(
        &world.pod("single"),
        &[
            "replication.automatic-failover=true",
            "cluster.my-role=SINGLE",
            "foxx.queues=false",
            &agent,
        ],
    );
}

/// A pod whose name changes is replaced, so a new build of the module must keep these.
#[test]
fn pods_have_the_names_that_release_1_gives_them() {
    let servers = json!({
        "args": ["--a=$(HOME)"],
        "envs": [{ "name": "A", "value": "$$" }],
        "resources": { "limits": { "memory": "4.1G", "cpu": "1100m" } },
    });
    let digests = ["Single", "ActiveFailover", "Cluster"].map(|mode| {
        let mut world = World::new(json!({
            "mode": mode, "image": "arangodb/arangodb:latest", "single": servers, "coordinators": servers,
            "externalAccess": { "advertisedEndpoint": "tcp://h/$(HOME)" },
        }));
        world.converge();
        digest(&world.names("Pod"))
    });
    assert_eq!(digests, ["47a03ad9dafee880", "49abb496bc52de6a", "0b8f76e0d61125eb"]);
}
