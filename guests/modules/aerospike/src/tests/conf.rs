use super::*;
use crate::revision::hash;

/// The text with one space wherever it had any, for tests that are not about layout.
fn flat(conf: &str) -> String {
    conf.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_has(conf: &str, part: &str) {
    assert!(flat(conf).contains(part), "no {part:?} in:\n{conf}");
}

#[test]
fn pods_are_shared_out_in_list_order() {
    let three = || racks(json!([{ "id": 3 }, { "id": 1 }, { "id": 2 }]));
    let mut world = World::running(with(three(), json!({ "size": 7 })));
    let sizes = ["db-3", "db-1", "db-2"]
        .map(|name| world.get("StatefulSet", name)["spec"]["replicas"].clone());
    assert_eq!(sizes, [3, 2, 2]);

    let mut world = World::running(three());
    assert_eq!(world.edit(json!({ "size": 2 })).settle().result, Ok(Outcome::Done));
    assert_eq!(world.names("StatefulSet"), ["db-1", "db-3"]);
}

#[test]
fn values_that_the_operator_sets_cannot_be_overridden() {
    let both = conf(tls());
    assert_has(&both, "service { cluster-name db node-id ENV_NODE_ID }");
    assert_has(&both, "heartbeat { mode mesh");
    assert_has(&both, "{ access-address <access-address> access-port 3000");
    assert_has(
        &both,
        "tls-alternate-access-address <tls-alternate-access-address> tls-alternate-access-port 4333",
    );
    let stray = config(json!({ "network": { "service": { "port": null, "access-port": 1 } } }));
    assert!(!conf(with(stray, tls())).contains(" access-"));
    refuses(config(json!({ "service": { "node-id": "a1" } })), "service.node-id is always");
    refuses(
        config(json!({ "network": { "heartbeat": { "mode": "multicast" } } })),
        "always \"mesh\"",
    );
    refuses(config(json!({ "network": { "service": { "access-port": 1 } } })), "always 3000");
    accepts(config(json!({ "service": { "cluster-name": "db" } })));
}

#[test]
fn log_sink_client_authentication_and_rack_id_get_defaults() {
    let logs = |sink| conf(config(json!({ "logging": [sink] })));
    assert_has(
        &logs(json!({ "name": "/l" })),
        "logging { file /l { } console { context any info } }",
    );
    assert_has(
        &logs(json!({ "name": "console", "any": "debug" })),
        "logging { console { context any debug } }",
    );
    assert_has(&conf(tls()), "tls-authenticate-client any");

    let run = first(json!({
        "rackConfig": { "racks": [{ "id": 4 }], "namespaces": ["a"] },
        "aerospikeConfig": { "namespaces": [memory("a"), with(memory("b"), json!({ "rack-id": 9 }))] },
    }));
    assert_has(
        &conf_of(&run, "db-4"),
        "namespace a { rack-id 4 storage-engine memory } namespace b { storage-engine",
    );
}

#[test]
fn a_rack_replaces_storage_and_merges_configuration() {
    let on_file = json!({
        "default-ttl": 5,
        "storage-engine": { "type": "device", "files": ["/opt/aerospike/a"], "filesize": 9 },
    });
    let rack = |id, engine| {
        let namespaces = json!([memory("extra"), { "name": "test", "storage-engine": engine }]);
        json!({ "id": id, "aerospikeConfig": { "namespaces": namespaces } })
    };
    let device = rack(2, json!({ "type": "device", "devices": ["/d"] }));
    let storage =
        json!({ "volumes": [claim("own", "/opt", "Filesystem"), claim("d", "/d", "Block")] });
    let both = json!([
        rack(1, json!({ "files": ["/opt/aerospike/b"] })),
        with(device, json!({ "storage": storage }))
    ]);
    let run = first(with(namespace(on_file), racks(both)));
    assert_has(
        &conf_of(&run, "db-1"),
        "test { default-ttl 5 storage-engine device { file /opt/aerospike/b filesize 9 } } namespace extra {",
    );
    assert_has(&conf_of(&run, "db-2"), "storage-engine device { device /d }");
    let claims = items(&run.applied::<StatefulSet>("db-2")["spec"]["volumeClaimTemplates"]);
    assert_eq!(
        claims.iter().map(|claim| &claim["metadata"]["name"]).collect::<Vec<_>>(),
        ["own", "d"]
    );
}

#[test]
fn children_carry_the_labels_of_their_cluster_and_rack() {
    let run = first(racks(json!([{ "id": 2 }])));
    let cluster = json!({ "app": "aerospike-cluster", "aerospike.com/cr": "db" });
    assert_eq!(run.applied::<ConfigMap>("db-2")["metadata"]["labels"], cluster);
    let rack = with(cluster, json!({ "aerospike.com/rack-id": "2" }));
    assert_eq!(run.applied::<StatefulSet>("db-2")["metadata"]["labels"], rack);
    assert!(run.children().all(|child| child.owner.is_none() && !child.retain));
}

#[test]
fn the_config_map_holds_what_the_init_image_reads() {
    assert_eq!(hash("abc"), "8eb208f7e05d987a9b044a8e98c6b087f15a0bfc");
    let run = first(json!({}));
    let data = &run.applied::<ConfigMap>("db-0")["data"];
    let keys: Vec<_> = data.as_object().unwrap().keys().collect();
    assert_eq!(
        keys,
        [
            "aerospike.template.conf",
            "aerospikeConfHash",
            "networkPolicyHash",
            "peers",
            "podSpecHash"
        ]
    );
    assert_eq!(data["aerospikeConfHash"], hash(&conf_of(&run, "db-0")));
    let policy = r#"{"access":"hostInternal","alternateAccess":"hostExternal","tlsAccess":"hostInternal","tlsAlternateAccess":"hostExternal"}"#;
    assert_eq!(data["networkPolicyHash"], hash(policy));
    assert_eq!(
        data["podSpecHash"],
        hash(
            r#"{"dnsPolicy":"ClusterFirst","hostNetwork":false,"multiPodPerHost":false,"securityContext":{"fsGroup":0}}"#
        )
    );
}

#[test]
fn peers_are_the_existing_and_the_planned_pods() {
    let mut world = World::running(json!({ "size": 2 }));
    let run = world.edit(racks(json!([{ "id": 2 }, { "id": 1 }]))).pass();
    let peers = "db-0-0.db.ns\ndb-0-1.db.ns\ndb-1-0.db.ns\ndb-2-0.db.ns";
    assert_eq!(run.applied::<ConfigMap>("db-2")["data"]["peers"], peers);
}

#[test]
fn a_config_map_is_repaired_and_otherwise_holds_still() {
    let mut world = World::running(json!({}));
    let settled = world.remove("ConfigMap", "db-0")["data"].take();
    world.pass();
    assert_eq!(world.get("ConfigMap", "db-0")["data"], settled);
    world.get("ConfigMap", "db-0")["data"] = Value::Null;
    let run = world.pass();
    assert_eq!(world.get("ConfigMap", "db-0")["data"], settled);
    assert!(!run.child::<ConfigMap>("db-0").unwrap().create_only);
    assert!(world.restarts.is_empty());
}

#[test]
fn the_configuration_keeps_its_exact_layout() {
    let odd = json!({
        "security": {},
        "service": { "empty": "", "info-port": 0, "ticker-interval": 0, "nested": { "a": {} } },
    });
    let expected = "
logging {

    console {
        context any    info
    }
}

namespace test {
    storage-engine    memory
}

network {

    fabric {
        port    3001
    }

    heartbeat {
        mode    mesh
        port    3002
    }

    service {
        access-address    <access-address>
        access-port    3000
        alternate-access-address    <alternate-access-address>
        alternate-access-port    3000
        port    3000
    }
}

security {
}

service {
    cluster-name    db
    node-id    ENV_NODE_ID
    ticker-interval    0
}
";
    let mut world = World::new(with(secure(), config(odd)));
    assert_eq!(conf_of(&world.settle(), "db-0"), expected);
}

#[test]
fn numbers_are_exact_and_plain() {
    let numbers =
        json!({ "a": 9_007_199_254_740_993_u64, "b": 3.6e6, "c": 1.0, "d": 0.1, "e": -2 });
    assert_has(
        &conf(config(json!({ "service": numbers }))),
        "a 9007199254740993 b 3600000 c 1 cluster-name db d 0.1 e -2",
    );
}

#[test]
fn a_list_becomes_one_directive_for_each_item() {
    let dc = json!({ "name": "d", "node-address-ports": ["b:3000", "a:3000:t"], "namespaces": [{ "name": "test" }] });
    let engine = json!({ "type": "device", "devices": ["/a:/b"] });
    let sets = json!([{ "name": "z", "enable-index": true }, { "name": "a" }]);
    let own = namespace(
        json!({ "storage-engine": engine, "sets": sets, "enable-benchmarks-read": true, "enable-benchmarks-write": false }),
    );
    let blocks = volumes(&[claim("a", "/a", "Block"), claim("b", "/b", "Block")]);
    let text = conf(with(with(own, blocks), config(json!({ "xdr": { "dcs": [dc] } }))));
    assert_has(
        &text,
        "dc d { node-address-port b 3000 node-address-port a 3000 t namespace test { } }",
    );
    assert_has(
        &text,
        "{ enable-benchmarks-read set z { enable-index true } set a { } storage-engine device { device /a /b }",
    );
    assert_has(&conf(tls()), "tls t { cert-file");
}

#[test]
fn typed_sections_and_log_sinks_have_their_own_syntax() {
    let types = json!({ "index-type": { "type": "flash", "mounts": ["/opt/aerospike"] }, "sindex-type": { "type": "shmem" } });
    assert_has(
        &conf(namespace(types)),
        "index-type flash { mount /opt/aerospike } sindex-type shmem storage-engine memory",
    );
    let sink = |name| {
        config(
            json!({ "logging": [{ "name": name, "tag": "t", "any": "info", "facility": "local0" }] }),
        )
    };
    assert_has(&conf(sink("syslog")), "syslog { context any info facility local0 tag t }");
    refuses(sink("/log"), "syslog only");
}

#[test]
fn a_newline_or_brace_cannot_add_a_directive() {
    for bad in
        ["a\nuser root", "a\ruser root", "a }", "{", "${un}", "a\u{85}b", "a\u{2028}b", "a\0"]
    {
        for patch in [
            json!({ "service": { "pidfile": bad } }),
            json!({ "service": { bad: "x" } }),
            json!({ bad: { "a": 1 } }),
            json!({ "network": { "service": { "addresses": ["any", bad] } } }),
            json!({ "namespaces": [memory(bad)] }),
            json!({ "namespaces": [with(memory("n"), json!({ "sets": [{ "name": bad }] }))] }),
            json!({ "namespaces": [with(memory("n"), json!({ "index-type": { "type": bad } }))] }),
            json!({ "logging": [{ "name": bad }] }),
            json!({ "logging": [{ "name": "console", bad: "info" }] }),
            json!({ "logging": [{ "name": "console", "any": bad }] }),
        ] {
            refuses(config(patch), "aerospikeConfig");
        }
        refuses(
            racks(json!([{ "id": 1, "aerospikeConfig": { "service": { "a": bad } } }])),
            "rack 1",
        );
    }
    refuses(config(json!({ "service": { "user root #": 1 } })), "has the key");
    refuses(config(json!({ "service": { "pidfile": "a".repeat(1024) } })), "more than 1000 bytes");
}

#[test]
fn ldap_variables_are_the_only_braces() {
    let ldap = |pattern| {
        with(secure(), config(json!({ "security": { "ldap": { "user-dn-pattern": pattern } } })))
    };
    for pattern in ["cn=${un}", "cn=$${_DNE}{un}"] {
        assert_has(&conf(ldap(pattern)), "user-dn-pattern cn=$${_DNE}{un} }");
    }
    refuses(ldap("cn=${un}}"), "cannot quote");
}

#[test]
fn shell_syntax_cannot_add_a_directive() {
    for bad in ["$(id)", "`id`", "a$IFS", "a\";id;\"", "a\\"] {
        let ldap = json!({ "ldap": { "user-dn-pattern": format!("cn=${{un}},{bad}") } });
        for patch in [
            config(json!({ "service": { "pidfile": bad } })),
            config(json!({ "logging": [{ "name": bad }] })),
            namespace(json!({ "sets": [{ "name": bad }] })),
            with(secure(), config(json!({ "security": ldap }))),
        ] {
            refuses(patch, "shell");
        }
    }
    accepts(config(json!({ "service": { "pidfile": "a\\,b$" } })));
}

#[test]
fn a_value_that_the_server_would_read_as_another_is_refused_by_field() {
    let ignoring = |set: &str| {
        let shipped = json!({ "name": "test", "ignore-sets": ["fine", set] });
        config(json!({ "xdr": { "dcs": [{ "name": "d", "namespaces": [shipped] }] } }))
    };
    let field = "xdr.dcs[d].namespaces[test].ignore-sets";
    for bad in ["a#b", "card no", "a\tb", "null", "NULL", "", "a\\\\b", "a\\$", "xENV_NODE_ID"] {
        refuses(ignoring(bad), field);
    }
    assert_has(&conf(ignoring("nullable")), "ignore-set fine ignore-set nullable");
    refuses(config(json!({ "service": { "user": "null" } })), "service.user is the text");
    refuses(namespace(json!({ "enable-benchmarks-read": "yes" })), "must be true or false");
    refuses(namespace(json!({ "sets": [{ "name": "heartbeat" }] })), "would rewrite");
    let audit = json!({ "security": { "log": { "report-data-op-user": "0" } } });
    assert_has(&conf(with(secure(), config(audit))), "report-data-op-user 0");
}
