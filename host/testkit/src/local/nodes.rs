//! Stands in for kubelets and a volume provisioner. Pods are simulated unless they really run.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use futures::{AsyncBufReadExt, TryStreamExt};
use kubegraft_core::model::ApiError;
use kubegraft_core::model::json::{items, text};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::blocking::{Api, runtime};
use super::kubelet::Kubelet;
use super::pod::{self, Fate};
use super::pod_client;

/// The provisioner of simulated volumes.
const PROVISIONER: &str = "local.kubegraft.dev";
const JSON: &str = "application/json";

/// The node simulator. It stops when dropped.
///
/// A scheduled pod becomes ready at once, and a deleted one ends at once, unless a rule says
/// otherwise. A claim gets a new volume unless it names one, has a selector, or its StorageClass
/// exists with a provisioner other than `local.kubegraft.dev`.
///
/// The pods of an image given to [`Kubelet::run_image`] really run instead. A rule can keep such a
/// pod from starting, and does not change how it runs once it has started.
pub struct Nodes {
    simulator: Arc<Simulator>,
    _watches: JoinSet<()>,
}

/// A rule in force. Dropping this handle leaves it in force.
pub struct Rule {
    simulator: Arc<Simulator>,
    id: u64,
}

type Matcher = Box<dyn Fn(&Value) -> bool + Send + Sync>;

#[derive(Default)]
struct Rules {
    last_id: u64,
    by_age: BTreeMap<u64, (Watched, Matcher, Fate)>,
}

struct Simulator {
    api: Api,
    kubelet: Kubelet,
    rules: watch::Sender<Rules>,
    addresses: Mutex<BTreeMap<String, String>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Watched {
    Pods,
    Claims,
    Volumes,
}

impl Nodes {
    pub(super) fn start(api: Api, kubelet: Kubelet) -> Self {
        let rules = watch::Sender::new(Rules::default());
        let simulator = Arc::new(Simulator { api, kubelet, rules, addresses: Mutex::default() });
        let mut watches = JoinSet::new();
        for watched in [Watched::Pods, Watched::Claims, Watched::Volumes] {
            watches.spawn_on(simulator.clone().follow(watched), runtime().handle());
        }
        Self { simulator, _watches: watches }
    }

    /// What really runs pods on these nodes.
    pub fn kubelet(&self) -> &Kubelet {
        &self.simulator.kubelet
    }

    /// Registers a ready, untainted node with room for anything. It has the usual hostname, OS and
    /// architecture labels besides the given ones.
    pub fn add(&self, name: &str, labels: &[(&str, &str)]) -> Result<Value, ApiError> {
        let mut all = BTreeMap::from([
            ("kubernetes.io/hostname", name),
            ("kubernetes.io/os", "linux"),
            ("kubernetes.io/arch", "amd64"),
        ]);
        all.extend(labels.iter().copied());
        let room =
            json!({ "cpu": "10k", "memory": "1Pi", "ephemeral-storage": "1Pi", "pods": "100k" });
        let node = json!({
            "metadata": { "name": name, "labels": all },
            "status": {
                "capacity": room,
                "allocatable": room,
                "conditions": [{ "type": "Ready", "status": "True", "reason": "KubeletReady" }],
                "addresses": [
                    { "type": "InternalIP", "address": self.simulator.address(name) },
                    { "type": "Hostname", "address": name },
                    { "type": "ExternalIP", "address": Ipv4Addr::LOCALHOST },
                ],
                "daemonEndpoints": { "kubeletEndpoint": { "Port": self.kubelet().port() } },
            },
        });
        self.simulator.api.request("POST", "/api/v1/nodes", Some((JSON, &node)))
    }

    /// Gives a fate to the pods that match, present and future. The newest matching rule counts.
    pub fn pods(&self, which: impl Fn(&Value) -> bool + Send + Sync + 'static, fate: Fate) -> Rule {
        self.rule(Watched::Pods, Box::new(which), fate)
    }

    /// Leaves the claims that match without a volume.
    pub fn hold_claims(&self, which: impl Fn(&Value) -> bool + Send + Sync + 'static) -> Rule {
        self.rule(Watched::Claims, Box::new(which), Fate::Held)
    }

    fn rule(&self, watched: Watched, which: Matcher, fate: Fate) -> Rule {
        let mut id = 0;
        self.simulator.rules.send_modify(|rules| {
            rules.last_id += 1;
            id = rules.last_id;
            rules.by_age.insert(id, (watched, which, fate));
        });
        Rule { simulator: self.simulator.clone(), id }
    }
}

impl Rule {
    /// Ends the rule. The objects that it matched go on as if it had never been.
    pub fn lift(self) {
        self.simulator.rules.send_modify(|rules| drop(rules.by_age.remove(&self.id)));
    }
}

impl Simulator {
    /// A watch starts with every existing object, so starting anew both retries what failed and
    /// applies changed rules.
    async fn follow(self: Arc<Self>, watched: Watched) {
        let mut rules = self.rules.subscribe();
        loop {
            tokio::select! {
                _ = rules.changed() => {}
                result = self.watch(watched) => {
                    if let Err(error) = result {
                        tracing::debug!(%error, "the node simulator starts its watch again");
                    }
                    tokio::time::sleep(Duration::from_millis(500)).await;
                }
            }
        }
    }

    async fn watch(&self, watched: Watched) -> anyhow::Result<()> {
        let plural = match watched {
            Watched::Pods => "pods",
            Watched::Claims => "persistentvolumeclaims",
            Watched::Volumes => "persistentvolumes",
        };
        let request = http::Request::get(format!("/api/v1/{plural}?watch=true&resourceVersion=0"));
        let stream = self.api.client().request_stream(request.body(Vec::new())?).await?;
        let mut lines = std::pin::pin!(stream.lines());
        let mut failure = None;
        loop {
            // A failure may last, so the events that are waiting are served before the watch restarts.
            let line = match &failure {
                None => lines.try_next().await?,
                Some(_) => {
                    let next = tokio::time::timeout(Duration::from_secs(1), lines.try_next());
                    next.await.unwrap_or(Ok(None))?
                }
            };
            let Some(line) = line else { return failure.map_or(Ok(()), Err) };
            let mut event: Value = serde_json::from_str(&line)?;
            if !matches!(text(&event["type"]), "ADDED" | "MODIFIED") {
                continue;
            }
            let object = event["object"].take();
            let result = match watched {
                Watched::Pods => self.run(object).await,
                Watched::Claims => self.provision(&object).await,
                Watched::Volumes => self.reclaim(&object).await,
            };
            match result {
                // The event for the newer state is on its way.
                Ok(()) | Err(ApiError { code: 404 | 409, .. }) => {}
                Err(error) => failure = Some(error.into()),
            }
        }
    }

    fn fate(&self, watched: Watched, object: &Value) -> Fate {
        let rules = self.rules.borrow();
        let rule =
            rules.by_age.values().rfind(|(kind, which, _)| *kind == watched && which(object));
        rule.map_or(Fate::Ready, |(_, _, fate)| *fate)
    }

    fn address(&self, node: &str) -> String {
        let mut addresses = self.addresses.lock();
        let next = Ipv4Addr::from(u32::from_be_bytes([127, 0, 1, 1]) + addresses.len() as u32);
        addresses.entry(node.to_owned()).or_insert_with(|| next.to_string()).clone()
    }

    async fn run(&self, mut pod: Value) -> Result<(), ApiError> {
        let fate = self.fate(Watched::Pods, &pod);
        if fate == Fate::Held {
            return Ok(());
        }
        // The API server stores a grace period of 0 and then removes the pod. A request that is
        // cancelled in between, as ours is when a rule changes, leaves the pod behind. A cluster's
        // kubelet or pod garbage collector would then delete it again.
        let metadata = &pod["metadata"];
        if metadata["deletionGracePeriodSeconds"] == 0 && items(&metadata["finalizers"]).is_empty()
        {
            return pod_client::remove(&self.api, &pod).await;
        }
        let Some(node) = pod["spec"]["nodeName"].as_str() else { return Ok(()) };
        let host_ip = self.address(node);
        if fate == Fate::Ready {
            let admitted = self.kubelet.admit(&pod, &host_ip);
            admitted.map_err(|error| ApiError::new(0, "CannotStart", format!("{error:#}")))?;
        }
        if self.kubelet.has(&pod) {
            return Ok(());
        }
        let deleted = !metadata["deletionTimestamp"].is_null();

        if !matches!(text(&pod["status"]["phase"]), "Succeeded" | "Failed") {
            let fate = if deleted { Fate::Succeeded } else { fate };
            let status = pod::status(&pod, fate, &host_ip, &pod::now());
            if status != pod["status"] {
                pod["status"] = status;
                pod_client::update_status(&self.api, &pod).await?;
            }
        } else if deleted && metadata["deletionGracePeriodSeconds"] != 0 {
            pod_client::remove(&self.api, &pod).await?;
        }
        Ok(())
    }

    /// Makes a volume that is reserved for the claim. The controller manager completes the binding.
    async fn provision(&self, claim: &Value) -> Result<(), ApiError> {
        let (metadata, spec) = (&claim["metadata"], &claim["spec"]);
        let unsuited = [&spec["volumeName"], &spec["selector"], &metadata["deletionTimestamp"]];
        if unsuited.iter().any(|field| !field.is_null())
            || self.fate(Watched::Claims, claim) == Fate::Held
        {
            return Ok(());
        }
        if let Some(class) = spec["storageClassName"].as_str().filter(|name| !name.is_empty()) {
            let path = format!("/apis/storage.k8s.io/v1/storageclasses/{class}");
            match self.api.send("GET", &path, None).await {
                Ok(class) if class["provisioner"] != PROVISIONER => return Ok(()),
                Ok(_) | Err(ApiError { code: 404, .. }) => {}
                Err(error) => return Err(error),
            }
        }
        let volume = json!({
            "metadata": {
                "name": format!("pvc-{}", text(&metadata["uid"])),
                "annotations": { "pv.kubernetes.io/provisioned-by": PROVISIONER },
            },
            "spec": {
                "accessModes": spec["accessModes"],
                "capacity": spec["resources"]["requests"],
                "volumeMode": spec["volumeMode"],
                "storageClassName": spec["storageClassName"],
                "persistentVolumeReclaimPolicy": "Delete",
                "csi": { "driver": PROVISIONER, "volumeHandle": metadata["uid"] },
                "claimRef": {
                    "apiVersion": "v1",
                    "kind": "PersistentVolumeClaim",
                    "namespace": metadata["namespace"],
                    "name": metadata["name"],
                    "uid": metadata["uid"],
                },
            },
        });
        self.api.send("POST", "/api/v1/persistentvolumes", Some((JSON, &volume))).await.map(drop)
    }

    async fn reclaim(&self, volume: &Value) -> Result<(), ApiError> {
        if volume["spec"]["csi"]["driver"] == PROVISIONER
            && volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete"
            && volume["status"]["phase"] == "Released"
            && volume["metadata"]["deletionTimestamp"].is_null()
        {
            let name = text(&volume["metadata"]["name"]);
            self.kubelet.remove_volume(name);
            self.api.send("DELETE", &format!("/api/v1/persistentvolumes/{name}"), None).await?;
        }
        Ok(())
    }
}
