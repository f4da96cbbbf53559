//! Calls to a pod that really runs, on both transports.

use super::helpers::{PASSWORD, load, password_secret};
use crate::rig::*;

fn database() -> Value {
    yaml(
        "
        apiVersion: v1
        kind: Pod
        metadata: { name: db }
        spec:
          terminationGracePeriodSeconds: 1
          containers:
          - name: main
            image: valkey
            command: [sh, -c, 'valkey-server --port 7000 --protected-mode no & exec valkey-server --protected-mode no']
            ports: [{ name: admin, containerPort: 7000 }, { name: other, containerPort: 7001 }]
            readinessProbe:
              exec: { command: [sh, -c, valkey-cli -e ping && valkey-cli -e -p 7000 ping] }
              periodSeconds: 1
              timeoutSeconds: 60
        ",
    )
}

fn ask(with: Value) -> Value {
    json!({ "query": "ask", "targets": ["db"], "with": with })
}

fn reaches_only_what_is_granted(t: &Rig) {
    t.run_image("valkey", tool_set("valkey"));
    t.create(password_secret());
    load(t, &[]).ok();
    let mut script = json!({ "plan": [{ "apply": database(), "createOnly": true }] });
    t.run_probe("a", script.clone());
    t.wait_condition("Pod", "db", "Ready", "True");

    let secret = json!(["login", "password"]);
    let set =
        json!({ "exec": ["valkey-cli", "-x", "set", "k"], "stdin": "{secret}", "secret": secret });
    let action = json!({ "act": "sync", "targets": ["db"], "with": set });
    script["plan"].as_array_mut().unwrap().push(action);
    script["queries"] = json!({
        "number": ask(json!({ "port": 6379, "send": "PING\r\n" })),
        "name": ask(json!({ "port": 7000, "send": "PING\r\n" })),
        "exec": ask(json!({ "exec": ["valkey-cli", "-x", "echo"], "stdin": "hello" })),
        "otherPort": ask(json!({ "port": 7001, "send": "PING\r\n" })),
        "otherCommand": ask(json!({ "exec": ["sh", "-c", "id"] })),
    });
    let answers = t.run_probe("a", script.clone())["status"]["queries"].take();
    assert_eq!(
        (&answers["number"], &answers["name"]),
        (&json!("+PONG"), &json!("+PONG")),
        "{answers:#}"
    );
    assert_eq!(answers["exec"], json!([0, "hello\n", ""]));
    for (name, cause) in
        [("otherPort", "port 7001 is not granted"), ("otherCommand", r#"["sh", "-c", "id"]"#)]
    {
        assert_eq!(answers[name]["error"], "refused");
        assert!(answers[name]["message"].as_str().unwrap().contains(cause), "{answers:#}");
    }
    assert_eq!(t.kubectl(&["exec", "db", "--", "valkey-cli", "get", "k"]).ok().trim(), PASSWORD);
}

#[test]
fn through_the_api_server_a_driver_reaches_only_the_granted_ports_and_commands() {
    let t = Rig::shared();
    let _host = t.host();
    reaches_only_what_is_granted(&t);
}

#[test]
fn directly_a_driver_reaches_only_the_granted_ports_and_commands() {
    let t = Rig::shared();
    let _host = t.host_in_pod_network(&["--pod-network", "direct"]);
    reaches_only_what_is_granted(&t);
}
