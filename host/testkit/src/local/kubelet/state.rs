//! What is known of a pod that really runs.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use kubegraft_core::model::json::{items, text};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::bubblewrap::Process;
use super::follow::Object;
use super::network::Link;
use super::node::Node;
use crate::local::pod::now;

pub struct Pod {
    pub node: Arc<Node>,
    pub namespace: String,
    pub name: String,
    pub uid: String,
    /// The spec when the pod arrived. Of what counts here, only images can change.
    pub spec: Value,
    pub host_ip: String,
    pub link: Link,
    /// It holds the logs, and the volumes that go with the pod.
    pub dir: PathBuf,
    /// The latest state in the API server. Once the pod is gone there, its grace period is 0.
    pub object: watch::Sender<Value>,
    pub progress: watch::Sender<Progress>,
}

#[derive(Default)]
pub struct Progress {
    /// Init containers too.
    pub containers: BTreeMap<String, Container>,
    /// No container runs, and none will.
    pub ended: bool,
}

#[derive(Clone, Default)]
pub struct Container {
    /// As in a pod's status, or null before the first try.
    pub state: Value,
    pub last_state: Value,
    /// How often it was started.
    pub runs: u32,
    pub started: bool,
    pub ready: bool,
    pub process: Option<Arc<Process>>,
}

impl Pod {
    pub fn new(node: Arc<Node>, object: &Value, host_ip: &str) -> Result<Self> {
        let [namespace, name, uid] =
            ["namespace", "name", "uid"].map(|key| text(&object["metadata"][key]).to_owned());
        let (link, dir) = (node.network.link()?, node.dir.join("pods").join(&uid));
        let pod = Self {
            spec: object["spec"].clone(),
            host_ip: host_ip.to_owned(),
            object: watch::Sender::new(object.clone()),
            progress: watch::Sender::default(),
            node,
            namespace,
            name,
            uid,
            link,
            dir,
        };
        std::fs::create_dir_all(&pod.dir)?;
        let hosts = format!("127.0.0.1 localhost\n{} {}\n", pod.link.address, pod.hostname());
        std::fs::write(pod.dir.join("hosts"), hosts)?;
        Ok(pod)
    }

    pub fn hostname(&self) -> &str {
        let name = self.spec["hostname"].as_str().unwrap_or(&self.name);
        &name[..name.len().min(63)]
    }

    /// An object in the pod's namespace.
    pub fn neighbour(&self, plural: &str, name: &str) -> Object {
        Object::new(&self.node.api, plural, &self.namespace, name)
    }

    pub fn container(&self, name: &str) -> Container {
        self.progress.borrow().containers.get(name).cloned().unwrap_or_default()
    }

    pub fn process(&self, container: &str) -> Result<Arc<Process>> {
        let process = self.container(container).process;
        process
            .with_context(|| format!("container {container} of pod {} is not running", self.name))
    }

    /// The file with the output of a container's run. The first is run 1.
    pub fn log(&self, container: &str, run: u32) -> PathBuf {
        self.dir.join(format!("{container}.{run}.log"))
    }

    pub fn update(&self, name: &str, change: impl FnOnce(&mut Container)) {
        self.progress.send_modify(|all| change(all.containers.entry(name.into()).or_default()));
    }

    /// Reports why a container is not running, and returns whether that is news.
    pub fn set_waiting(&self, name: &str, reason: &str, message: &str) -> bool {
        let state = json!({ "waiting": { "reason": reason, "message": message } });
        let is_news = self.container(name).state != state;
        if is_news {
            self.update(name, |container| {
                let before = std::mem::replace(&mut container.state, state);
                if before.get("terminated").is_some() {
                    container.last_state = before;
                }
            });
        }
        is_news
    }

    pub fn is_deleted(&self) -> bool {
        is_deleted(&self.object.borrow())
    }

    pub async fn deleted(&self) {
        _ = self.object.subscribe().wait_for(is_deleted).await;
    }

    /// Records a warning event on the pod.
    pub async fn warn(&self, reason: &str, message: &str) {
        let Self { namespace, name, uid, .. } = self;
        let event = json!({
            "metadata": { "generateName": format!("{name}-") },
            "involvedObject": {
                "apiVersion": "v1", "kind": "Pod", "namespace": namespace, "name": name, "uid": uid,
            },
            "type": "Warning",
            "reason": reason,
            "message": message,
            "source": { "component": "kubelet" },
            "lastTimestamp": now(),
        });
        let path = format!("/api/v1/namespaces/{namespace}/events");
        _ = self.node.api.send("POST", &path, Some(("application/json", &event))).await;
    }
}

pub fn is_deleted(pod: &Value) -> bool {
    !pod["metadata"]["deletionGracePeriodSeconds"].is_null()
}

/// A pod spec's init containers, and then its others.
pub fn containers(spec: &Value) -> impl Iterator<Item = &Value> {
    items(&spec["initContainers"]).iter().chain(items(&spec["containers"]))
}
