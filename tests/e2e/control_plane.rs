//! The local control plane does what the other tests rely on.

use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use crate::rig::*;

fn pod(name: &str, image: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": { "name": name },
        "spec": { "containers": [{ "name": "main", "image": image }] },
    })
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

/// The API server first stores a grace period of 0, and then removes the pod. A request that is
/// cancelled between the two leaves the pod behind. A write of its status would remove it too, so
/// these are pods whose status is final.
#[test]
fn a_deletion_that_was_cut_short_is_completed() {
    let t = Rig::shared();
    t.pod_named("simulated", Fate::Succeeded);
    t.run_image("valkey", tool_set("valkey"));
    let (mut real, mut unscheduled) = (pod("real", "valkey"), pod("unscheduled", "web"));
    real["spec"]["restartPolicy"] = json!("Never");
    real["spec"]["containers"][0]["command"] = json!(["true"]);
    unscheduled["spec"]["schedulingGates"] = json!([{ "name": "example.com/gate" }]);

    for (pod, phase) in
        [(pod("simulated", "web"), "Succeeded"), (real, "Succeeded"), (unscheduled, "Pending")]
    {
        let name = name_of(&t.create(pod)).to_owned();
        let mut pod = t.wait_until("Pod", &name, |pod| pod["status"]["phase"] == phase);
        pod["metadata"]["deletionTimestamp"] = pod["metadata"]["creationTimestamp"].clone();
        pod["metadata"]["deletionGracePeriodSeconds"] = json!(0);
        t.store_in_etcd(pod);
        t.wait_gone("Pod", &name);
    }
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
        t.create(config_map("kept", json!({})));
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
