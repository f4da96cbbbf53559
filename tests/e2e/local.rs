//! The local control plane and the fault proxy do what the other tests rely on.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use kubegraft_testkit::local::Api;

use crate::rig::*;

fn pod(name: &str, image: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": { "name": name },
        "spec": { "containers": [{ "name": "main", "image": image }] },
    })
}

fn config_map(name: &str) -> Value {
    json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": name } })
}

#[test]
fn pods_follow_their_fate_and_their_deletion_completes() {
    let t = Rig::shared();
    let rule = t.pods_with_image("missing", Fate::ErrImagePull);
    t.create(pod("web", "missing"));
    let reason = "/status/containerStatuses/0/state/waiting/reason";
    t.wait_until("Pod", "web", |pod| pod.pointer(reason) == Some(&json!("ErrImagePull")));

    rule.lift();
    let ready = t.wait_condition("Pod", "web", "Ready", "True");
    assert_eq!(ready["status"]["containerStatuses"][0]["image"], "missing");
    assert!(ready["status"]["podIP"].is_string());

    t.pod_named("web", Fate::CrashLoopBackOff);
    t.wait_until("Pod", "web", |pod| pod.pointer(reason) == Some(&json!("CrashLoopBackOff")));
    t.kubectl(&["delete", "pod", "web", "--wait=false"]).ok();
    t.wait_gone("Pod", "web");
}

#[test]
fn a_stateful_set_gets_volumes_and_becomes_ready() {
    let t = Rig::shared();
    let labels = json!({ "app": "db" });
    t.apply(json!({
        "apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": { "name": "db" },
        "spec": {
            "replicas": 2,
            "selector": { "matchLabels": labels },
            "template": { "metadata": { "labels": labels }, "spec": pod("", "db")["spec"] },
            "volumeClaimTemplates": [{ "metadata": { "name": "data" }, "spec": {
                "accessModes": ["ReadWriteOnce"], "resources": { "requests": { "storage": "1Gi" } },
            } }],
        },
    }));
    t.wait_until("StatefulSet", "db", |set| set["status"]["readyReplicas"] == 2);
    let claim = t.get("PersistentVolumeClaim", "data-db-1");
    assert_eq!(claim["status"]["phase"], "Bound");

    t.delete("StatefulSet", "db");
    t.delete("PersistentVolumeClaim", "data-db-1");
    t.wait_gone("PersistentVolume", claim["spec"]["volumeName"].as_str().unwrap());
}

/// Runs itself again as the owner of a control plane, and kills that process.
#[test]
fn a_control_plane_survives_a_restart_and_ends_with_its_killed_owner() {
    const OWNER: &str = "KUBEGRAFT_TEST_OWNER";
    if std::env::var_os(OWNER).is_some() {
        // The thread that starts the servers may end long before they should.
        let t = std::thread::spawn(Rig::bare).join().unwrap();
        t.create(config_map("kept"));
        t.restart_api_server();
        t.get("ConfigMap", "kept");
        println!("\nup {} {}", t.plane().url(), t.plane().dir().display());
        std::io::stdin().read_line(&mut String::new()).unwrap();
        return;
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]).env(OWNER, "");
    let mut owner = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(owner.stdout.take().unwrap()).lines().map(Result::unwrap);
    let line = lines.find(|line| line.starts_with("up ")).expect("the owner failed");
    let (address, dir) = line.trim_start_matches("up https://").split_once(' ').unwrap();
    TcpStream::connect(address).unwrap();

    owner.kill().unwrap();
    owner.wait().unwrap();
    wait_for("the folder to go", || !std::fs::exists(dir).unwrap());
    wait_for("the API server to go", || TcpStream::connect(address).is_err());
}

fn admin_token(t: &Rig) -> String {
    yaml_file(t.plane().kubeconfig())[0]["users"][0]["user"]["token"].as_str().unwrap().into()
}

#[test]
fn the_proxy_refuses_loses_and_holds_writes() {
    let t = Rig::shared();
    let proxy = t.proxy();
    let api = Api::new(t.plane().kubeconfig_for(&proxy.url(), Some(&admin_token(&t)))).unwrap();
    let write = |name| api.apply(&config_map(name), t.namespace(), "test").map_err(|e| e.code);
    let mark = t.mark();

    proxy.on(Match::write().path("/refused"), Fault::Status(409));
    proxy.on(Match::write().path("/dropped"), Fault::Drop);
    proxy.on(Match::write().path("/lost"), Fault::LoseReply);
    proxy.on(Match::write().path("/twice"), Fault::Replay);
    proxy.on(Match::write().path("/second").nth(2), Fault::Throttle(1));
    assert_eq!(["refused", "dropped", "lost"].map(write), [Err(409), Err(0), Err(0)]);
    assert_eq!(["second"; 3].map(|name| write(name).err()), [None, Some(429), None]);
    write("twice").unwrap();

    let hold = proxy.on(Match::write(), Fault::Hold);
    std::thread::scope(|scope| {
        scope.spawn(|| write("held").unwrap());
        hold.wait_hits(1);
        assert_eq!(t.find("ConfigMap", "held"), None);
        hold.lift();
    });
    let calls = t.calls_since(mark).into_iter().filter(|call| call.namespace == t.namespace());
    let arrived: Vec<_> = calls.map(|call| call.name).collect();
    assert_eq!(arrived, ["lost", "second", "second", "twice", "twice", "held"]);
}

#[test]
fn the_proxy_stalls_replays_and_expires_watches() {
    let t = Rig::shared();
    let proxy = t.proxy();
    let mut stream = TcpStream::connect(proxy.url().trim_start_matches("http://")).unwrap();
    let path = format!("/api/v1/namespaces/{}/configmaps", t.namespace());
    let token = admin_token(&t);
    write!(stream, "GET {path}?watch=true&resourceVersion=0 HTTP/1.0\r\n").unwrap();
    write!(stream, "Authorization: Bearer {token}\r\n\r\n").unwrap();
    let lines = BufReader::new(stream).lines().map(Result::unwrap);
    let mut events = lines.filter(|line| line.starts_with('{')).map(|line| yaml(&line));

    t.create(config_map("first"));
    assert_eq!(name_of(&events.next().unwrap()["object"]), "first");
    let stall = proxy.on(Match::watch(), Fault::Hold);
    t.create(config_map("missed"));
    stall.wait_hits(1);
    proxy.replay_watches(Match::watch());
    assert_eq!(name_of(&events.next().unwrap()["object"]), "first");
    proxy.expire_watches(Match::watch().path("/configmaps"));
    assert_eq!(events.next().unwrap()["object"]["code"], 410);
    assert_eq!(events.next(), None);
}
