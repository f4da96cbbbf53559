//! Volumes, from a pending claim to a wiped folder, with Kubernetes' own binder.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use super::daemon::Daemon;
use super::{CLASS, KIND, MODULE, NAME};
use crate::rig::*;

const CLAIM: &str = "PersistentVolumeClaim";
const VOLUME: &str = "PersistentVolume";

struct Cluster {
    daemons: Vec<Daemon>,
    host: Host,
    proxy: Proxy,
    t: Rig,
}

/// A bound volume, with one file in its folder.
struct Data {
    volume: String,
    node: String,
    file: PathBuf,
}

#[test]
fn a_claim_becomes_bound_and_its_folder_is_wiped_only_after_release() {
    let cluster = Cluster::start();
    let t = &cluster.t;
    let claims = ["a", "b", "c"];
    claims.iter().for_each(|name| _ = t.create(claim(name)));
    let [a, b, c] = claims.map(|name| cluster.fill(name));
    assert_eq!(BTreeSet::from([&a.node, &b.node, &c.node]).len(), 3);
    t.create(claim("d"));
    t.wait_event(KIND, NAME, "claim test/d gets no volume: it enforces anti-affinity");

    cluster.a_broken_daemon_delays_only_its_own_volume(&a, &b);
    let d = cluster.fill("d");
    cluster.a_host_that_dies_after_the_deletion_still_wipes(&a, &[&c, &d]);
    cluster.a_volume_that_is_freed_or_deleted_by_hand_keeps_its_data(&c);

    t.delete(KIND, NAME);
    t.wait_gone("DaemonSet", NAME);
    assert_eq!(t.get(VOLUME, &d.volume)["metadata"]["deletionTimestamp"], Value::Null);
    assert!(c.file.exists() && d.file.exists());
}

fn claim(name: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": CLAIM,
        "metadata": {
            "name": name,
            "labels": { "arango_deployment": "graph", "role": "dbserver" },
            "annotations": { "database.arangodb.com/enforce-anti-affinity": "true" },
        },
        "spec": {
            "storageClassName": CLASS, "accessModes": ["ReadWriteOnce"],
            "resources": { "requests": { "storage": "1Gi" } },
        },
    })
}

impl Cluster {
    fn start() -> Self {
        let t = Rig::dedicated();
        let proxy = t.proxy();
        let host = t.host_with(Some(&proxy), &["--pod-network", "direct"]);
        t.load(MODULE, &["--set", &format!("namespace={}", t.namespace())]).ok();
        t.apply(example(MODULE));
        t.wait_condition(KIND, NAME, "Ready", "True");
        let daemons = t.list("Pod").iter().map(Daemon::start).collect();
        Self { daemons, host, proxy, t }
    }

    fn daemon(&self, node: &str) -> &Daemon {
        self.daemons.iter().find(|daemon| daemon.node() == node).unwrap()
    }

    /// Waits until the claim is bound, and writes to its volume as a pod would.
    fn fill(&self, claim: &str) -> Data {
        let bound = self.t.wait_until(CLAIM, claim, |claim| claim["status"]["phase"] == "Bound");
        let volume = bound["spec"]["volumeName"].as_str().unwrap().to_owned();
        let spec = &self.t.get(VOLUME, &volume)["spec"];
        let node = "/nodeAffinity/required/nodeSelectorTerms/0/matchExpressions/0/values/0";
        let node = spec.pointer(node).unwrap().as_str().unwrap().to_owned();
        let file = self.daemon(&node).path(spec["local"]["path"].as_str().unwrap()).join("records");
        fs::write(&file, claim).unwrap();
        Data { volume, node, file }
    }

    fn wait_wiped(&self, data: &Data) {
        self.t.wait_gone(VOLUME, &data.volume);
        let folder = data.file.parent().unwrap();
        assert!(!folder.exists() && folder.parent().unwrap().exists());
    }

    fn a_broken_daemon_delays_only_its_own_volume(&self, stuck: &Data, other: &Data) {
        let t = &self.t;
        self.daemon(&stuck.node).set_broken(true);
        t.delete(CLAIM, "a");
        t.wait_until(KIND, NAME, |storage| {
            condition(storage, "VolumesCleaned")["message"].to_string().contains(&stuck.volume)
        });
        assert!(other.file.exists());
        t.delete(CLAIM, "b");
        self.wait_wiped(other);
        assert!(stuck.file.exists());
        assert_eq!(t.get(VOLUME, &stuck.volume)["metadata"]["deletionTimestamp"], Value::Null);
    }

    fn a_host_that_dies_after_the_deletion_still_wipes(&self, released: &Data, bound: &[&Data]) {
        let deletion = Match::write().method("DELETE").path(&released.volume);
        let held = self.proxy.on(deletion, Fault::HoldReply);
        self.daemon(&released.node).set_broken(false);
        self.t.kubectl(&["annotate", "arangolocalstorage", NAME, "mended=yes"]).ok();
        held.wait_hits(1);
        self.host.kill();
        held.lift();
        assert!(released.file.exists());
        self.host.start();
        self.wait_wiped(released);
        assert!(bound.iter().all(|data| data.file.exists()));
    }

    fn a_volume_that_is_freed_or_deleted_by_hand_keeps_its_data(&self, data: &Data) {
        let (t, name) = (&self.t, data.volume.as_str());
        let wait_phase = |phase: &str| {
            t.wait_until(VOLUME, name, |volume| volume["status"]["phase"] == phase);
            self.host.poke(KIND, NAME);
        };
        t.kubectl(&["label", "pv", name, "role-", "team=a"]).ok();
        let labelled =
            t.wait_until(VOLUME, name, |volume| volume["metadata"]["labels"]["role"] == "dbserver");
        assert_eq!(labelled["metadata"]["labels"]["team"], "a");

        t.kubectl(&["annotate", "pv", name, "storage.arangodb.com/keep=true"]).ok();
        t.delete(CLAIM, "c");
        wait_phase("Released");
        let unkept = json!({ "annotations": { "storage.arangodb.com/keep": null } });
        t.patch(VOLUME, name, json!({ "metadata": unkept, "spec": { "claimRef": null } }));
        wait_phase("Available");

        let mut again = claim("again");
        again["spec"]["volumeName"] = name.into();
        t.create(again);
        wait_phase("Bound");
        t.delete(VOLUME, name);
        t.wait_event(KIND, NAME, "someone else has deleted the volume");
        t.delete(CLAIM, "again");
        t.wait_gone(VOLUME, name);
        self.host.poke(KIND, NAME);
        assert_eq!(fs::read_to_string(&data.file).unwrap(), "c");
    }
}
