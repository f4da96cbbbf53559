//! A fresh control plane, the workload in it, and what the API server saw.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use http_body_util::BodyExt;
use kube::client::Body;
use kubegraft_testkit::local::{Api, ControlPlane, Options, runtime};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::files::yaml_file;
use crate::process::{Process, cpu_of};

pub const NAMESPACE: &str = "bench";

/// What each App gets.
#[derive(Clone, Copy, PartialEq)]
pub enum Workload {
    /// A ConfigMap, a Service and a Deployment.
    App,
    /// The same without the Service, whose address takes longer to allocate the more there are.
    Worker,
}

pub fn parent_name(index: u32) -> String {
    format!("app-{index:05}")
}

pub struct Cluster {
    pub plane: ControlPlane,
    pub workload: Workload,
}

impl Cluster {
    pub fn start(workload: Workload) -> Result<Self> {
        let plane = ControlPlane::start(Options { controllers: false, audit: false })?;
        let cluster = Self { plane, workload };
        let namespace = json!({ "name": NAMESPACE });
        cluster
            .apply(&json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": namespace }))?;
        Ok(cluster)
    }

    pub fn api(&self) -> &Api {
        self.plane.api()
    }

    fn kinds(&self) -> &'static [&'static str] {
        match self.workload {
            Workload::App => &["App", "ConfigMap", "Service", "Deployment"],
            Workload::Worker => &["App", "ConfigMap", "Deployment"],
        }
    }

    /// The seconds of CPU that the API server and etcd have used.
    pub fn server_cpu(&self) -> Result<[f64; 2]> {
        let cpu = |name| cpu_of(self.plane.process_id(name).context("a server has stopped")?);
        Ok([cpu("kube-apiserver")?, cpu("etcd")?])
    }

    pub fn apply(&self, object: &Value) -> Result<()> {
        self.api().apply(object, NAMESPACE, "driver")?;
        Ok(())
    }

    pub fn apply_file(&self, path: &Path) -> Result<()> {
        yaml_file(path).iter().try_for_each(|object| self.apply(object))
    }

    pub fn get(&self, kind: &str, name: &str) -> Result<Value> {
        self.api().get(kind, NAMESPACE, name)?.with_context(|| format!("{kind} {name} is missing"))
    }

    pub fn patch(&self, kind: &str, name: &str, patch: &Value) -> Result<Value> {
        Ok(self.api().patch(kind, NAMESPACE, name, patch, "driver")?)
    }

    /// Changes a parent's configuration, and so its ConfigMap, its Deployment and its status.
    pub fn edit_parent(&self, index: u32, mode: &str) -> Result<()> {
        let patch = json!({ "spec": { "config": { "MODE": mode } } });
        self.patch("App", &parent_name(index), &patch).map(drop)
    }

    pub fn create_parents(&self, count: u32) -> Result<()> {
        let template = json!({
            "apiVersion": "examples.kubegraft.dev/v1",
            "kind": "App",
            "metadata": { "name": "NAME" },
            "spec": { "image": "example.com/app:1", "replicas": 0, "config": { "MODE": "first" } },
        });
        let template = template.to_string();
        self.create("App", (0..count).map(|index| template.replace("NAME", &parent_name(index))))
    }

    pub fn create(&self, kind: &str, objects: impl Iterator<Item = String>) -> Result<()> {
        let path = &self.api().path(kind, NAMESPACE, "")?;
        let post = |object: String| async move {
            let request = http::Request::post(path).header("content-type", "application/json");
            let request = request.body(object.into_bytes())?;
            self.api().client().request_text(request).await.map(drop).context("cannot create")
        };
        runtime().block_on(stream::iter(objects).map(Ok).try_for_each_concurrent(16, post))
    }

    /// The API server's count of write requests for the workload's kinds, failed ones included.
    pub fn writes(&self) -> Result<f64> {
        let request = http::Request::get("/metrics").body(vec![])?;
        let metrics = runtime().block_on(self.api().client().request_text(request))?;
        let has = |line: &str, label: &str, values: &[&str]| {
            values.iter().any(|value| line.contains(&format!(",{label}=\"{value}\"")))
        };
        let lines = metrics.lines().filter(|line| {
            line.starts_with("apiserver_request_total{")
                && has(line, "verb", &["POST", "PUT", "PATCH", "APPLY", "DELETE"])
                && has(line, "resource", &["apps", "configmaps", "services", "deployments"])
        });
        lines.map(sample_value).sum()
    }

    /// The changes to a kind from now on.
    pub fn watch(&self, kind: &str) -> Result<Watch> {
        let path = self.api().path(kind, NAMESPACE, "")?;
        let list = self.api().request("GET", &format!("{path}?limit=1"), None)?;
        let version = list["metadata"]["resourceVersion"].as_str().unwrap_or_default();
        let request = http::Request::get(format!("{path}?watch=true&resourceVersion={version}"));
        let response =
            runtime().block_on(self.api().client().send(request.body(Body::empty())?))?;
        ensure!(response.status().is_success(), "cannot watch {kind}: {}", response.status());
        let (sender, chunks) = mpsc::channel();
        runtime().spawn(async move {
            let mut body = response.into_body().into_data_stream();
            while let Some(Ok(chunk)) = body.next().await
                && sender.send((Instant::now(), chunk)).is_ok()
            {}
        });
        Ok(Watch { chunks, buffer: vec![], arrived: Instant::now() })
    }

    /// Checks that each parent has one object of each kind.
    pub fn check_counts(&self, parents: u32) -> Result<()> {
        for &kind in self.kinds() {
            let path = self.api().path(kind, NAMESPACE, "")? + "?limit=1";
            let list = self.api().request("GET", &path, None)?;
            let rest = list["metadata"]["remainingItemCount"].as_u64().unwrap_or(0);
            let count = rest + u64::from(!list["items"][0].is_null());
            ensure!(count == u64::from(parents), "{parents} parents have {count} of kind {kind}");
        }
        Ok(())
    }

    /// What every parent and its children have come to, without names, times and addresses. Fails
    /// if two parents differ.
    pub fn end_state(&self) -> Result<Value> {
        let mut state = BTreeMap::new();
        for &kind in self.kinds() {
            for mut object in self.api().list(kind, NAMESPACE, "")? {
                for (within, key) in [
                    ("/spec", "clusterIP"),
                    ("/spec", "clusterIPs"),
                    ("/status/conditions/0", "lastTransitionTime"),
                ] {
                    let fields = object.pointer_mut(within).and_then(Value::as_object_mut);
                    fields.map(|fields| fields.remove(key));
                }
                let owner = &object["metadata"]["ownerReferences"][0];
                let owner = [&owner["kind"], &owner["name"], &owner["controller"]];
                let name = object["metadata"]["name"].as_str().unwrap_or_default();
                let text = json!([owner, object["spec"], object["data"], object["status"]]);
                let text = text.to_string().replace(name, "NAME");
                let first = state.entry(kind).or_insert_with(|| text.clone());
                ensure!(*first == text, "{kind} {name} is {text}, and another is {first}");
            }
        }
        state.into_iter().map(|(kind, text)| Ok((kind, text.parse::<Value>()?))).collect()
    }
}

/// The value of a line of Prometheus metrics.
pub fn sample_value(line: &str) -> Result<f64> {
    Ok(line.rsplit(' ').next().unwrap_or_default().parse()?)
}

pub struct Watch {
    chunks: Receiver<(Instant, bytes::Bytes)>,
    buffer: Vec<u8>,
    arrived: Instant,
}

impl Watch {
    /// Waits for an object that passes the check, and returns when it reached the driver.
    pub fn until<T: DeserializeOwned>(
        &mut self,
        contender: &mut Process,
        mut check: impl FnMut(T) -> bool,
    ) -> Result<Instant> {
        #[derive(Deserialize)]
        struct Event<T> {
            object: T,
        }
        let since = Instant::now();
        loop {
            let mut line = vec![];
            std::io::BufRead::read_until(&mut &self.buffer[..], b'\n', &mut line)?;
            if line.ends_with(b"\n") {
                self.buffer.drain(..line.len());
                let event: Event<T> = serde_json::from_slice(&line)
                    .with_context(|| format!("the watch sent {}", line.escape_ascii()))?;
                if check(event.object) {
                    return Ok(self.arrived);
                }
                continue;
            }
            match self.chunks.recv_timeout(Duration::from_secs(1)) {
                Ok((arrived, chunk)) => {
                    self.arrived = arrived;
                    self.buffer.extend_from_slice(&chunk);
                }
                Err(RecvTimeoutError::Timeout) => contender.check(since)?,
                Err(RecvTimeoutError::Disconnected) => bail!("the API server ended a watch"),
            }
        }
    }

    /// On a watch of parents, waits until this many have a status for their latest spec. Every
    /// contender writes the status last.
    pub fn converged(&mut self, contender: &mut Process, count: u32) -> Result<Instant> {
        #[derive(Deserialize)]
        struct Parent {
            metadata: Metadata,
            status: Option<Status>,
        }
        #[derive(Deserialize)]
        struct Metadata {
            name: String,
            generation: i64,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Status {
            observed_generation: Option<i64>,
        }
        let mut done = HashSet::new();
        self.until(contender, |Parent { metadata, status }| {
            if status.and_then(|status| status.observed_generation) == Some(metadata.generation) {
                done.insert(metadata.name);
            }
            done.len() == count as usize
        })
    }
}
