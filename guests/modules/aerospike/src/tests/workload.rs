use super::*;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

fn sidecar(name: &str) -> Value {
    json!({ "name": name, "image": "helper" })
}

fn pod_of(set: &mut Value) -> &mut Value {
    &mut set["spec"]["template"]["spec"]
}

fn push(list: &mut Value, item: Value) {
    *list = items(list).iter().cloned().chain([item]).collect();
}

/// What the diff hook says of the implicit rack's StatefulSet as it is now.
fn verdict(world: &mut World) -> Verdict {
    let live = world.get("StatefulSet", "db-0").clone();
    world.test().diff(&live, world.test().reconcile().applied::<StatefulSet>("db-0"))
}

/// Stores the hook's update, which must leave nothing more to do, and returns its pod spec.
#[track_caller]
fn updated(world: &mut World) -> Value {
    let Verdict::Update(mut set) = verdict(world) else { panic!("{:?}", verdict(world)) };
    world.insert(set.clone());
    assert_eq!(verdict(world), Verdict::Host);
    pod_of(&mut set).clone()
}

#[test]
fn the_stateful_set_replaces_no_pod_by_itself() {
    let run = first(json!({}));
    let set = run.applied::<StatefulSet>("db-0");
    let spec = &set["spec"];
    assert_eq!(spec["selector"]["matchLabels"], set["metadata"]["labels"]);
    assert_eq!([&spec["serviceName"], &spec["podManagementPolicy"]], ["db", "Parallel"]);
    assert_eq!(spec["updateStrategy"], json!({ "type": "OnDelete" }));
    assert_eq!(
        spec["template"]["spec"]["serviceAccountName"],
        "aerospike-operator-controller-manager"
    );
}

#[test]
fn the_init_image_follows_the_settings_and_the_spec() {
    let plain = pod(json!({}));
    let (server, init) = (&plain["containers"][0], &plain["initContainers"][0]);
    assert_eq!([&server["name"], &server["image"]], ["aerospike-server", IMAGE]);
    assert_eq!(init["name"], "aerospike-init");
    assert_eq!(init["image"], "docker.io/aerospike/aerospike-kubernetes-init:2.2.0-dev2");
    assert_eq!([&server["imagePullPolicy"], &init["imagePullPolicy"]], ["IfNotPresent"; 2]);

    let image = |own| {
        let world = World::new(
            json!({ "podSpec": { "aerospikeInitContainer": { "imageRegistry": own } } }),
        );
        let run = world
            .test()
            .settings(json!({ "initRegistry": "mirror/", "initImage": "init:3" }))
            .reconcile();
        pod_of(&mut run.applied::<StatefulSet>("db-0").clone())["initContainers"][0]["image"]
            .clone()
    };
    assert_eq!([image(""), image("own/")], ["mirror/init:3", "own/init:3"]);
}

#[test]
fn built_in_containers_get_the_variables_that_the_images_read() {
    let pod = pod(tls());
    let (server, init) = (&pod["containers"][0]["env"], &pod["initContainers"][0]["env"]);
    let shared = [
        "MY_POD_NAME",
        "MY_POD_NAMESPACE",
        "MY_POD_IP",
        "MY_HOST_IP",
        "MY_POD_TLS_NAME",
        "MY_POD_CLUSTER_NAME",
    ];
    assert_eq!(each(server, "name"), shared);
    assert_eq!(items(init)[..6], *items(server));
    assert_eq!(each(init, "name")[6..], ["SERVICE", "CONFIG_MAP_NAME"]);
    assert_eq!(each(init, "value")[4..], ["t", "db", "db", "db-0"]);
    let paths = [0, 1, 2, 3].map(|index| &server[index]["valueFrom"]["fieldRef"]["fieldPath"]);
    assert_eq!(paths, ["metadata.name", "metadata.namespace", "status.podIP", "status.hostIP"]);
}

#[test]
fn client_ports_are_on_the_node_unless_pods_share_it() {
    let more = config(json!({ "network": {
        "info": { "port": 3003 },
        "fabric": { "tls-name": "t", "tls-port": 3011 },
        "heartbeat": { "tls-name": "t", "tls-port": 3012 },
    } }));
    let ports = |shared| {
        let pod = pod(with(
            with(tls(), more.clone()),
            json!({ "podSpec": { "multiPodPerHost": shared } }),
        ));
        let ports = items(&pod["containers"][0]["ports"]).iter();
        ports
            .map(|port| {
                format!("{} {} {}", text(&port["name"]), port["containerPort"], port["hostPort"])
            })
            .collect::<Vec<_>>()
    };
    assert_eq!(
        ports(false),
        [
            "fabric 3001 null",
            "heartbeat 3002 null",
            "info 3003 3003",
            "service 3000 3000",
            "tls-fabric 3011 null",
            "tls-heartbeat 3012 null",
            "tls-service 4333 4333",
        ]
    );
    assert!(ports(true).iter().all(|port| port.ends_with("null")));
    assert_eq!(
        each(&pod(json!({}))["containers"][0]["ports"], "name"),
        ["fabric", "heartbeat", "service"]
    );
}

#[test]
fn the_readiness_probe_dials_the_service_port() {
    for (patch, port) in [(json!({}), 3000), (tls(), 4333)] {
        let probe =
            json!({ "tcpSocket": { "port": port }, "initialDelaySeconds": 2, "periodSeconds": 5 });
        assert_eq!(pod(patch)["containers"][0]["readinessProbe"], probe);
    }
}

#[test]
fn every_pod_has_the_configuration_volumes() {
    let pod = pod(json!({ "storage": null, "validationPolicy": { "skipWorkDirValidate": true } }));
    let volumes = json!([{ "name": "confdir", "emptyDir": {} }, { "name": "initconfigs", "configMap": { "name": "db-0" } }]);
    assert_eq!(pod["volumes"], volumes);
    let conf = json!({ "name": "confdir", "mountPath": "/etc/aerospike" });
    assert_eq!(pod["containers"][0]["volumeMounts"], json!([conf]));
    let configs = json!({ "name": "initconfigs", "mountPath": "/configs" });
    assert_eq!(pod["initContainers"][0]["volumeMounts"], json!([configs, conf]));
}

#[test]
fn persistent_volumes_become_claim_templates() {
    let selector = json!({ "matchLabels": { "disk": "fast" } });
    let metadata =
        json!({ "labels": { "a": "b" }, "annotations": { "c": "d", "storage-volume": "mine" } });
    let more =
        json!({ "source": { "persistentVolume": { "selector": selector, "metadata": metadata } } });
    let mut world = World::running(volumes(&[
        with(claim("data", "/d", "Block"), more),
        scratch("tmp", "/tmp"),
    ]));
    let set = world.get("StatefulSet", "db-0");
    assert_eq!(pod_of(set)["volumes"][2], json!({ "name": "tmp", "emptyDir": {} }));
    let template = &mut set["spec"]["volumeClaimTemplates"][1];
    assert_eq!(
        template["metadata"],
        json!({
            "name": "data", "namespace": "ns", "labels": { "a": "b" },
            "annotations": { "c": "d", "storage-volume": "data" },
        })
    );
    assert_eq!(
        template["spec"],
        json!({
            "accessModes": ["ReadWriteOnce"], "resources": { "requests": { "storage": "1Gi" } },
            "selector": selector, "storageClassName": "ssd", "volumeMode": "Block",
        })
    );

    template["metadata"]["annotations"]["storage-volume"] = json!("older");
    let existing = set["spec"]["volumeClaimTemplates"].clone();
    assert_eq!(
        world.pass().applied::<StatefulSet>("db-0")["spec"]["volumeClaimTemplates"],
        existing
    );
}

#[test]
fn volumes_are_attached_to_the_containers_that_name_them() {
    let to = |name, path| json!([{ "containerName": name, "path": path }]);
    let block = with(claim("data", "/d", "Block"), json!({ "sidecars": to("s", "/sd") }));
    let other =
        with(scratch("tmp", ""), json!({ "aerospike": null, "initContainers": to("i", "/it") }));
    let containers =
        json!({ "podSpec": { "sidecars": [sidecar("s")], "initContainers": [sidecar("i")] } });
    let pod = pod(with(volumes(&[block, other]), containers));
    let (server, init) = (&pod["containers"][0], &pod["initContainers"][0]);
    assert_eq!(server["volumeDevices"], json!([{ "name": "data", "devicePath": "/d" }]));
    assert_eq!(each(&server["volumeMounts"], "name"), ["confdir", "work"]);
    assert_eq!(each(&pod["containers"][1]["volumeDevices"], "devicePath"), ["/sd"]);
    assert_eq!(each(&pod["initContainers"][1]["volumeMounts"], "mountPath"), ["/it"]);
    assert_eq!(each(&init["volumeDevices"], "devicePath"), ["/workdir/block-volumes/data"]);
    assert_eq!(
        each(&init["volumeMounts"], "mountPath")[2..],
        ["/workdir/filesystem-volumes/tmp", "/workdir/filesystem-volumes/work"]
    );
}

#[test]
fn attachments_are_sorted_by_path() {
    let pod = pod(volumes(&[
        scratch("a", "/opt/aerospike/a"),
        scratch("b", "/opt"),
        claim("c", "/z", "Block"),
        claim("d", "/y", "Block"),
    ]));
    assert_eq!(each(&pod["containers"][0]["volumeMounts"], "name"), ["confdir", "b", "work", "a"]);
    assert_eq!(each(&pod["containers"][0]["volumeDevices"], "name"), ["d", "c"]);
}

#[test]
fn scheduling_is_the_racks_or_else_the_clusters() {
    let mut world = World::running(json!({
        "size": 1,
        "podSpec": { "multiPodPerHost": true, "affinity": { "podAffinity": {} }, "nodeSelector": { "a": "cluster" }, "tolerations": [{ "key": "t" }] },
        "rackConfig": { "racks": [{ "id": 1, "podSpec": { "nodeSelector": { "a": "rack" } } }] },
    }));
    let pod = pod_of(world.get("StatefulSet", "db-1"));
    assert_eq!(pod["nodeSelector"], json!({ "a": "rack" }));
    assert_eq!(pod["tolerations"], json!([{ "key": "t" }]));
    assert_eq!(pod["affinity"], json!({ "podAffinity": {} }));

    world.edit(json!({ "podSpec": { "nodeSelector": { "a": "overridden" } } })).settle();
    assert!(world.restarts.is_empty());
    world.edit(json!({ "podSpec": { "tolerations": [{ "key": "inherited" }] } })).settle();
    assert_eq!(world.restarts, [["db-1-0"]]);
}

#[test]
fn pods_avoid_each_other_unless_they_may_share_a_node() {
    let own = json!({ "topologyKey": "zone" });
    let terms = |shared| {
        let affinity = json!({ "podAntiAffinity": { REQUIRED: [own] } });
        pod(json!({ "podSpec": { "multiPodPerHost": shared, "affinity": affinity } }))["affinity"]["podAntiAffinity"][REQUIRED].clone()
    };
    let labels = json!({ "app": "aerospike-cluster", "aerospike.com/cr": "db" });
    let added = json!({ "labelSelector": { "matchLabels": labels }, "topologyKey": "kubernetes.io/hostname" });
    assert_eq!([terms(false), terms(true)], [json!([own, added]), json!([own])]);
}

#[test]
fn placement_and_blocked_nodes_become_node_affinity() {
    let terms = |affinity| {
        let run = first(json!({
            "k8sNodeBlockList": ["x", "y"],
            "podSpec": { "affinity": affinity },
            "rackConfig": { "racks": [{ "id": 1, "zone": "z", "region": "r", "rackLabel": "l", "nodeName": "n" }] },
        }));
        pod_of(&mut run.applied::<StatefulSet>("db-1").clone())["affinity"]["nodeAffinity"]
            [REQUIRED]["nodeSelectorTerms"]
            .clone()
    };
    let is = |key, value| json!({ "key": key, "operator": "In", "values": [value] });
    let ours = [
        is("topology.kubernetes.io/zone", "z"),
        is("topology.kubernetes.io/region", "r"),
        is("aerospike.com/rack-label", "l"),
        is("kubernetes.io/hostname", "n"),
        json!({ "key": "kubernetes.io/hostname", "operator": "NotIn", "values": ["x", "y"] }),
    ];
    assert_eq!(terms(Value::Null), json!([{ "matchExpressions": ours }]));
    let term =
        |key, more: &[Value]| json!({ "matchExpressions": ([&[is(key, "1")], more].concat()) });
    let own = json!({ "nodeAffinity": { REQUIRED: { "nodeSelectorTerms": [term("a", &[]), term("b", &[])] } } });
    assert_eq!(terms(own), json!([term("a", &ours), term("b", &ours)]));
}

#[test]
fn pod_settings_are_copied() {
    let copied = json!({
        "hostNetwork": true, "dnsPolicy": "None", "dnsConfig": { "nameservers": ["192.0.2.1"] },
        "securityContext": { "fsGroup": 7 }, "imagePullSecrets": [{ "name": "s" }],
    });
    let metadata =
        json!({ "metadata": { "labels": { "team": "a" }, "annotations": { "note": "b" } } });
    let run = first(json!({ "podSpec": with(copied.clone(), metadata) }));
    let set = run.applied::<StatefulSet>("db-0");
    let template = &set["spec"]["template"];
    assert_eq!(with(template["spec"].clone(), copied), template["spec"]);
    assert_eq!(
        template["metadata"]["labels"],
        with(set["metadata"]["labels"].clone(), json!({ "team": "a" }))
    );
    assert_eq!(template["metadata"]["annotations"]["note"], "b");
}

#[test]
fn containers_are_matched_by_name() {
    let mut world = World::running(
        json!({ "podSpec": { "sidecars": [sidecar("a"), sidecar("b")], "initContainers": [sidecar("i")] } }),
    );
    let mount = json!([{ "name": "theirs", "mountPath": "/t" }]);
    let pod = pod_of(world.get("StatefulSet", "db-0"));
    pod["containers"][2]["volumeMounts"] = mount.clone();
    push(&mut pod["containers"], sidecar("injected"));

    let newer = with(sidecar("b"), json!({ "image": "helper:2" }));
    world.edit(json!({ "podSpec": { "sidecars": [newer, sidecar("c")], "initContainers": [] } }));
    let pod = updated(&mut world);
    assert_eq!(each(&pod["containers"], "name"), ["aerospike-server", "b", "c", "injected"]);
    assert_eq!(pod["containers"][1], with(newer, json!({ "volumeMounts": mount })));
    assert_eq!(each(&pod["initContainers"], "name"), ["aerospike-init"]);
}

#[test]
fn built_in_containers_take_resources_and_security() {
    let own = |cpu| json!({ "resources": { "limits": { "cpu": cpu } }, "securityContext": { "privileged": true } });
    let set = pod(
        json!({ "podSpec": { "aerospikeContainer": own("2"), "aerospikeInitContainer": own("1") } }),
    );
    let unset = pod(json!({}));
    for (list, cpu) in [("containers", "2"), ("initContainers", "1")] {
        assert_eq!(set[list][0], with(unset[list][0].clone(), own(cpu)));
        assert!(
            unset[list][0].get("resources").or(unset[list][0].get("securityContext")).is_none()
        );
    }
}

#[test]
fn the_whole_template_is_built_each_pass() {
    let mut world = World::running(json!({}));
    world.edit(tls()).settle();
    let edited = world.get("StatefulSet", "db-0").clone();
    assert_eq!(edited["spec"]["template"]["spec"], pod(tls()));
    assert_eq!(verdict(&mut world), Verdict::Host);
    world.pass();
    assert_eq!(*world.get("StatefulSet", "db-0"), edited);
}

#[test]
fn replicas_are_written_against_the_version_read() {
    let mut world = World::running(json!({}));
    let live = world.get("StatefulSet", "db-0");
    live["metadata"]["resourceVersion"] = json!("41");
    push(&mut pod_of(live)["containers"][0]["env"], json!({ "name": "THEIRS" }));
    let template = live["spec"]["template"].clone();
    let Verdict::Update(set) = verdict(world.edit(json!({ "size": 4 }))) else { panic!() };
    assert_eq!(set["metadata"]["resourceVersion"], "41");
    assert_eq!((&set["spec"]["replicas"], &set["spec"]["template"]), (&json!(4), &template));
}

#[test]
fn foreign_attachments_stay_and_removed_ones_go() {
    let mut world = World::running(volumes(&[scratch("old", "/old")]));
    let pod = pod_of(world.get("StatefulSet", "db-0"));
    for name in ["logs", "disk"] {
        push(&mut pod["volumes"], json!({ "name": name, "hostPath": { "path": "/h" } }));
    }
    for list in ["containers", "initContainers"] {
        push(&mut pod[list][0]["volumeMounts"], json!({ "name": "logs", "mountPath": "/logs" }));
    }
    push(
        &mut pod["containers"][0]["volumeDevices"],
        json!({ "name": "disk", "devicePath": "/dev/x" }),
    );
    let pod = updated(&mut world);
    assert_eq!(
        each(&pod["containers"][0]["volumeMounts"], "name"),
        ["confdir", "logs", "old", "work"]
    );

    let pod = updated(world.edit(volumes(&[])).edit(json!({ "image": NEWER })));
    assert_eq!(pod["containers"][0]["image"], NEWER);
    assert_eq!(each(&pod["containers"][0]["volumeMounts"], "name"), ["confdir", "logs", "work"]);
    assert_eq!(each(&pod["containers"][0]["volumeDevices"], "name"), ["disk"]);
    assert_eq!(each(&pod["volumes"], "name"), ["confdir", "initconfigs", "logs", "disk"]);
}

#[test]
fn a_port_that_someone_renumbered_is_put_back() {
    let mut world = World::running(json!({}));
    let ports = &mut pod_of(world.get("StatefulSet", "db-0"))["containers"][0]["ports"];
    let wanted = ports.clone();
    ports[0]["containerPort"] = json!(9);
    assert_eq!(updated(&mut world)["containers"][0]["ports"], wanted);
}

#[test]
fn mount_options_are_applied() {
    let options =
        json!({ "readOnly": true, "subPath": "s", "mountPropagation": "HostToContainer" });
    let attached = json!({
        "aerospike": { "mountOptions": options },
        "sidecars": [{ "containerName": "s", "path": "/a", "mountOptions": options }],
    });
    let sidecars = json!({ "podSpec": { "sidecars": [sidecar("s")] } });
    let mut world = World::running(with(volumes(&[with(scratch("a", "/a"), attached)]), sidecars));
    let mount = with(options.clone(), json!({ "name": "a", "mountPath": "/a" }));
    let pod = pod_of(world.get("StatefulSet", "db-0"));
    assert_eq!([0, 1].map(|index| &pod["containers"][index]["volumeMounts"][0]), [&mount; 2]);
    assert!(world.restarts.is_empty());

    let moved = with(work(), json!({ "aerospike": { "mountOptions": options } }));
    assert_invalid(
        &world.edit(json!({ "storage": { "volumes": [moved] } })).pass(),
        "would hide the server's data",
    );
}
