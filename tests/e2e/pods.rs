//! Pods that really run on the local control plane.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use kubegraft_testkit::local::{Process, runtime, tail, tools};
use rustix::process::Signal;

use crate::rig::*;
use crate::support::channels::Channels;
use crate::support::folder::Folder;

fn with_valkey() -> Rig {
    let t = Rig::shared();
    t.run_image("valkey", tool_set("valkey"));
    t
}

fn pod(name: &str, spec: &str) -> Value {
    json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": name }, "spec": yaml(spec) })
}

fn shell(t: &Rig, pod: &str, script: &str) -> Output {
    t.kubectl(&["exec", pod, "--", "sh", "-c", script])
}

fn container(pod: &Value) -> &Value {
    &pod["status"]["containerStatuses"][0]
}

#[track_caller]
fn ping(mut stream: TcpStream) {
    let mut answer = [0; 7];
    stream.write_all(b"PING\r\n").and_then(|()| stream.read_exact(&mut answer)).unwrap();
    assert_eq!(&answer, b"+PONG\r\n");
}

#[test]
fn a_pod_gets_its_volumes_and_variables_stops_gracefully_and_leaves_its_claim() {
    let t = with_valkey();
    t.create(config_map("config", json!({ "kept": "one", "dropped": "x" })));
    t.create(yaml(
        "{ apiVersion: v1, kind: PersistentVolumeClaim, metadata: { name: data },
           spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } } }",
    ));
    let db = pod(
        "db",
        r#"
        securityContext: { runAsUser: 999 }
        initContainers:
        - name: init
          image: valkey
          command: [sh, -c, echo init | tee /scratch/note >> /data/history]
          volumeMounts: [{ name: data, mountPath: /data }, { name: scratch, mountPath: /scratch }]
        containers:
        - name: main
          image: valkey
          command: [sh, -c, 'trap "echo term >> history; exit" TERM; echo "$1" > /tmp/up; sleep 999 & wait']
          args: [sh, $(BOTH)]
          workingDir: /data
          securityContext: { readOnlyRootFilesystem: true }
          env:
          - { name: IP, valueFrom: { fieldRef: { fieldPath: status.podIP } } }
          - { name: WORD, valueFrom: { secretKeyRef: { name: secret, key: word } } }
          - { name: BOTH, value: $(WORD)@$(IP) $$(IP) }
          readinessProbe: { exec: { command: [test, -s, /tmp/up] }, periodSeconds: 1, timeoutSeconds: 60 }
          lifecycle: { preStop: { exec: { command: [sh, -c, echo preStop >> history] } } }
          volumeMounts:
          - { name: data, mountPath: /data }
          - { name: scratch, mountPath: /scratch }
          - { name: config, mountPath: /etc/config }
          - { name: own, mountPath: /etc/own }
          - { name: tmp, mountPath: /tmp }
          - { name: secret, mountPath: /etc/word, subPath: renamed }
        volumes:
        - { name: data, persistentVolumeClaim: { claimName: data } }
        - { name: scratch, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
        - name: own
          downwardAPI: { items: [{ path: note, fieldRef: { fieldPath: "metadata.annotations['a.b/c']" } }] }
        - { name: config, configMap: { name: config } }
        - { name: secret, secret: { secretName: secret, items: [{ key: word, path: renamed, mode: 256 }] } }
        "#,
    );
    t.create(db.clone());
    t.wait_event("Pod", "db", r#"secrets "secret" not found"#);
    t.create(yaml(
        "{ apiVersion: v1, kind: Secret, metadata: { name: secret }, stringData: { word: a;b } }",
    ));
    t.wait_condition("Pod", "db", "Ready", "True");
    let ip = t.pod_address("db", 0).ip();
    let script = "cat /tmp/up /scratch/note /etc/word /etc/config/kept; stat -c ' %a' /etc/word
                  echo $WORD $(id -u) $(uname -n); touch /scratch/old
                  ! touch /etc/config/new && ! touch /new";
    assert_eq!(
        shell(&t, "db", script).ok(),
        format!("a;b@{ip} $(IP)\ninit\na;bone 400\na;b 999 db\n")
    );

    t.patch("ConfigMap", "config", json!({ "data": { "kept": "two", "dropped": null } }));
    t.patch("Pod", "db", json!({ "metadata": { "annotations": { "a.b/c": " three" } } }));
    let files = || shell(&t, "db", "cat /etc/config/* /etc/own/note || :").ok();
    wait_for("the files to change", || files() == "two three");

    t.delete("Pod", "db");
    t.wait_gone("Pod", "db");
    t.create(db);
    t.wait_condition("Pod", "db", "Ready", "True");
    assert_ne!(t.pod_address("db", 0).ip(), ip);
    let kept = shell(&t, "db", "cat history; ls /scratch").ok();
    assert_eq!(kept, "init\npreStop\nterm\ninit\nnote\n");

    let volume = t.get("PersistentVolumeClaim", "data")["spec"]["volumeName"].clone();
    let files = t.plane().dir().join("volumes").join(volume.as_str().unwrap());
    assert!(files.exists());
    t.delete("Pod", "db");
    t.delete("PersistentVolumeClaim", "data");
    wait_for("the claim's files to go", || !files.exists());
}

#[test]
fn a_pod_is_reached_through_the_api_server_and_from_its_own_network_only() {
    let t = with_valkey();
    for name in ["a", "b"] {
        t.create(pod(
            name,
            "
            securityContext: { runAsNonRoot: true, runAsUser: 999, runAsGroup: 999, fsGroup: 999 }
            containers:
            - name: main
              image: valkey
              command: [valkey-server, --protected-mode, 'no']
              ports: [{ name: client, containerPort: 6379 }]
              startupProbe: { tcpSocket: { port: client }, periodSeconds: 1, failureThreshold: 999 }
              readinessProbe: { exec: { command: [valkey-cli, -e, ping] }, timeoutSeconds: 60 }
              securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
            ",
        ));
    }
    t.create(pod("simulated", "containers: [{ name: main, image: other }]"));
    for name in ["a", "b", "simulated"] {
        t.wait_condition("Pod", name, "Ready", "True");
    }
    assert!(t.pod_address("simulated", 0).ip().is_loopback());
    t.kubectl(&["logs", "simulated"]).fails(&["is simulated"]);

    let b = t.pod_address("b", 6379);
    ping(t.connect(b).unwrap());
    let mut client = t.in_pod_network(tool_set("valkey").join("bin/valkey-cli"));
    assert_eq!(run(client.args(["-h", &b.ip().to_string(), "set", "k", "v"])).ok(), "OK\n");
    assert_eq!(shell(&t, "a", &format!("valkey-cli -h {} get k", b.ip())).ok(), "v\n");
    let routes = shell(&t, "a", "tail -n +2 /proc/net/route | cut -f 1-3").ok();
    assert_eq!(routes, "eth0\t000012C6\t00000000\n", "only 198.18.0.0, and no gateway");
    let host = t.host_in_pod_network(&[]);
    host.kill();
    host.start();
    let network = |pid: &str| std::fs::read_link(format!("/proc/{pid}/ns/net")).unwrap();
    assert_ne!(network(&host.pid().to_string()), network("self"));

    kubectl_reaches(&t, "a");
    websockets_reach(&t, "a");

    // Without the API server's certificate, the kubelet answers nothing.
    let node = t.get("Node", "node-1");
    let port = &node["status"]["daemonEndpoints"]["kubeletEndpoint"]["Port"];
    let config = t.plane().kubeconfig_for(&format!("https://127.0.0.1:{port}"), None);
    let path = format!("/containerLogs/{}/a/main", t.namespace());
    let answer = kubegraft_testkit::local::Api::new(config).unwrap().request("GET", &path, None);
    assert_eq!(answer.unwrap_err().code, 0);
}

fn kubectl_reaches(t: &Rig, pod: &str) {
    let spawn = |args: &[&str]| {
        let mut command = t.kubectl_command();
        command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
    };
    let failed = shell(t, pod, "echo out; echo err >&2; exit 7");
    assert_eq!((failed.code, &*failed.stdout), (Some(7), "out\n"));
    assert!(failed.stderr.starts_with("err\n"), "{failed:?}");
    let mut cat = spawn(&["exec", "-i", pod, "--", "cat"]);
    let (mut stdin, sent) = (cat.stdin.take().unwrap(), b"\0\xff large\n".repeat(200_000));
    let output = std::thread::scope(|scope| {
        let sent = &sent;
        scope.spawn(move || stdin.write_all(sent).unwrap());
        cat.wait_with_output().unwrap()
    });
    assert!(output.status.success() && output.stdout == sent);

    let mut forward = spawn(&["port-forward", "--address", "127.0.0.1", pod, ":6379"]);
    let mut said = BufReader::new(forward.stdout.take().unwrap()).lines();
    let line = said.next().unwrap().unwrap();
    (0..3).for_each(|_| ping(TcpStream::connect(line.split(' ').nth(2).unwrap()).unwrap()));
    forward.kill().and_then(|()| forward.wait()).unwrap();

    let mut logs = spawn(&["logs", "--follow", "--tail", "1", pod]);
    let mut lines = BufReader::new(logs.stdout.take().unwrap()).lines().map(Result::unwrap);
    lines.next().unwrap();
    t.signal_container(pod, "main", Signal::TERM);
    assert!(lines.last().unwrap().contains("ready to exit"));
    assert!(logs.wait().unwrap().success());
    t.wait_until("Pod", pod, |pod| {
        container(pod)["restartCount"] == 1 && container(pod)["ready"] == true
    });
    t.kubectl(&["logs", "--timestamps", pod]).fails(&["does not support timestamps"]);
}

fn websockets_reach(t: &Rig, pod: &str) {
    let path = t.api().path("Pod", t.namespace(), pod).unwrap();
    runtime().block_on(async {
        let open =
            async |rest, version| Channels::open(t.api(), &format!("{path}/{rest}"), version).await;
        // This is more than one batch of sockets.
        for _ in 0..70 {
            let mut forward = open("portforward?ports=6379", "v4").await;
            forward.send(0, b"PING\r\nQUIT\r\n").await;
            let [data, error, ..] = forward.rest().await;
            assert_eq!(
                (&data[..], &error[..]),
                (&b"\xeb\x18+PONG\r\n+OK\r\n"[..], &b"\xeb\x18"[..])
            );
        }
        let [_, error, ..] = open("portforward?ports=1", "v4").await.rest().await;
        assert!(String::from_utf8_lossy(&error).contains("connection refused"));

        for version in ["v4", "v5"] {
            let query = "exec?stdin=1&stdout=1&command=sh";
            let mut exec = open(query, version).await;
            exec.send(0, b"echo hello; exit 3\n").await;
            let [_, stdout, _, status] = exec.rest().await;
            let status: Value = serde_json::from_slice(&status).unwrap();
            assert_eq!(stdout, b"hello\n");
            assert_eq!(status["details"]["causes"][0]["message"], "3");
        }
        // Only version 5 can end the input.
        let mut exec = open("exec?stdin=true&stdout=true&stderr=true&command=cat", "v5").await;
        exec.send(0, b"all").await;
        exec.send(255, &[0]).await;
        let [_, stdout, _, status] = exec.rest().await;
        assert_eq!(stdout, b"all");
        assert_eq!(serde_json::from_slice::<Value>(&status).unwrap()["status"], "Success");
    });
}

#[test]
fn probes_and_restart_policies_decide_and_the_unsupported_is_refused_by_name() {
    let t = with_valkey();
    t.run_image("kubectl", tools::find("kubectl").unwrap().parent().unwrap());
    t.create(pod(
        "web",
        r#"
        terminationGracePeriodSeconds: 1
        containers:
        - name: main
          image: kubectl
          command: [sh, -c, 'mkdir /www || exit; touch /www/ready /www/alive; echo up;
            kubectl proxy --address 0.0.0.0 --www /www --www-prefix /www/ --api-prefix /api/ & wait']
          startupProbe: { tcpSocket: { port: 8001 }, periodSeconds: 1, failureThreshold: 999 }
          readinessProbe: { httpGet: { port: 8001, path: /www/ready }, periodSeconds: 1, failureThreshold: 1, timeoutSeconds: 60 }
          livenessProbe: { exec: { command: [cat, /www/alive] }, periodSeconds: 1, failureThreshold: 2, timeoutSeconds: 60 }
        "#,
    ));
    for (name, policy, code) in
        [("done", "OnFailure", 0), ("failed", "Never", 3), ("loop", "Always", 0)]
    {
        let main = format!("{{ name: main, image: valkey, command: [sh, -c, exit {code}] }}");
        t.create(pod(name, &format!("{{ restartPolicy: {policy}, containers: [{main}] }}")));
    }
    let group = "{ name: main, image: valkey, command: [sh, -c, 'kill 0'] }";
    t.create(pod("group", &format!("{{ restartPolicy: Never, containers: [{group}] }}")));
    t.create(pod("bare", "containers: [{ name: main, image: valkey }]"));
    t.create(pod(
        "greedy",
        "{ hostNetwork: true, volumes: [{ name: v, hostPath: { path: /data } }],
           containers: [{ name: main, image: valkey, command: [sh], livenessProbe: { grpc: { port: 1 } } }] }",
    ));

    t.wait_condition("Pod", "web", "Ready", "True");
    shell(&t, "web", "rm /www/ready").ok();
    t.wait_condition("Pod", "web", "Ready", "False");
    t.wait_event("Pod", "web", "readinessProbe failed: HTTP status 404");
    shell(&t, "web", "rm /www/alive").ok();
    let web = t.wait_condition("Pod", "web", "Ready", "True");
    // As process 1 with no handler, the shell ignored SIGTERM.
    assert_eq!(container(&web)["lastState"]["terminated"]["exitCode"], 137);
    assert_eq!(container(&web)["restartCount"], 1);
    assert!(t.kubectl(&["logs", "--previous", "web"]).ok().contains("up\n"));
    t.wait_event("Pod", "web", "livenessProbe failed: exit code 1");

    // Its signal to its whole process group has not reached the control plane.
    t.wait_until("Pod", "group", |pod| pod["status"]["phase"] == "Succeeded");
    t.wait_until("Pod", "done", |pod| pod["status"]["phase"] == "Succeeded");
    let failed = t.wait_until("Pod", "failed", |pod| pod["status"]["phase"] == "Failed");
    assert_eq!(container(&failed)["state"]["terminated"]["exitCode"], 3);
    t.wait_until("Pod", "loop", |pod| {
        container(pod)["state"]["waiting"]["reason"] == "CrashLoopBackOff"
    });
    t.wait_event("Pod", "bare", "needs a command");
    let fields = "spec.hostNetwork, containers[main].livenessProbe.grpc, volumes[v].hostPath";
    t.wait_event("Pod", "greedy", &format!("does not support {fields}"));
    for name in ["done", "loop", "bare", "greedy"] {
        t.delete("Pod", name);
        t.wait_gone("Pod", name);
    }
}

#[test]
fn dev_runs_an_image_and_its_processes_end_when_it_is_killed() {
    let folder = Folder::new().starter("real-pods", "rust");
    folder.kubegraft(&["dev", "--image", "valkey"]).fails(&["IMAGE=DIR"]);
    folder.kubegraft(&["dev", "--image", "valkey=missing"]).fails(&["missing", "not a folder"]);
    let image = format!("valkey:9={}", tool_set("valkey").display());
    let mut forbidden = folder.command(tools::bubblewrap().unwrap());
    forbidden.args(["--unshare-user", "--disable-userns", "--dev-bind", "/", "/", BINARY]);
    run(forbidden.args(["dev", "--image", &image])).fails(&["forbids user namespaces"]);

    // Neither the container nor a command in it is in dev's process group. Both have this in their names.
    let marker = format!("marker-{}", fastrand::u64(..));
    let script = format!("exec sh -c 'sleep 999; : {marker}'");
    let mut db = pod("db", "containers: [{ name: main, image: 'valkey:9' }]");
    db["spec"]["containers"][0]["command"] = json!(["sh", "-c", script]);
    folder.write("example.yaml", &db.to_string());
    let mut command = folder.command(BINARY);
    command.args(["dev", "--image", &image]).stdin(Stdio::null());
    let mut dev = Process::start("dev", command, folder.path("../dev.log")).unwrap();
    wait_for("dev to apply the example", || {
        dev.check().unwrap();
        let log = tail(dev.log(), 20);
        if log.contains("pod/db created") { Ok(()) } else { Err(log) }
    });
    let kubectl = |args: &[&str]| {
        run(folder.command("kubectl").args(["--kubeconfig", "target/dev.kubeconfig"]).args(args))
    };
    kubectl(&["wait", "pod/db", "--for=condition=Ready", "--timeout=3m"]).ok();
    let exec = format!("valkey-server --version; ({script}) > /dev/null 2>&1 &");
    assert!(kubectl(&["exec", "db", "--", "sh", "-c", &exec]).ok().contains("v=9.1"));

    let marked = || {
        let processes = std::fs::read_dir("/proc").unwrap().flatten();
        let lines =
            processes.flat_map(|entry| std::fs::read_to_string(entry.path().join("cmdline")));
        lines.filter(|line| line.starts_with("sh\0-c\0sleep") && line.contains(&marker)).count()
    };
    wait_for("both processes", || marked() == 2);
    drop(dev);
    wait_for("both processes to end", || marked() == 0);
}
