//! A running container's probes and lifecycle hooks.

use std::convert::Infallible;
use std::future::pending;
use std::io::{Read, Seek};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use http_body_util::Empty;
use hyper_util::rt::TokioIo;
use kubegraft_core::model::json::{items, text};
use serde_json::Value;
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::bubblewrap::{Process, exit_code};
use super::state::Pod;

/// The shortest pause between probes of a container that is not ready.
const EAGER: Duration = Duration::from_millis(200);

pub struct Prober<'a> {
    pub pod: &'a Pod,
    pub container: &'a Value,
    pub process: &'a Process,
    pub started_at: Instant,
}

impl Prober<'_> {
    /// Runs `postStart` or `preStop`, and returns whether all went well.
    pub async fn hook(&self, name: &str, event: &str) -> bool {
        let Some(handler) = self.container["lifecycle"].get(name) else { return true };
        let Err(error) = self.run(handler).await else { return true };
        self.pod.warn(event, &format!("{name} failed: {error:#}")).await;
        false
    }

    /// Returns whether the container has started in time.
    pub async fn startup(&self) -> bool {
        self.container["startupProbe"].is_null() || self.verdict("startupProbe", None).await
    }

    /// Returns once the container counts as dead.
    pub async fn liveness(&self) {
        if self.container["livenessProbe"].is_null() {
            return pending().await;
        }
        self.verdict("livenessProbe", Some(true)).await;
    }

    /// Keeps the container's readiness up to date.
    pub async fn readiness(&self) -> Infallible {
        let name = text(&self.container["name"]);
        if self.container["readinessProbe"].is_null() {
            self.pod.update(name, |container| container.ready = true);
            return pending().await;
        }
        let mut known = None;
        loop {
            let ready = self.verdict("readinessProbe", known).await;
            self.pod.update(name, |container| container.ready = ready);
            known = Some(ready);
            let period = seconds(&self.container["readinessProbe"]["periodSeconds"]);
            sleep(if ready { period } else { EAGER }).await;
        }
    }

    /// Probes until a result other than the known one has reached its threshold.
    async fn verdict(&self, kind: &str, known: Option<bool>) -> bool {
        let probe = &self.container[kind];
        sleep_until(self.started_at + seconds(&probe["initialDelaySeconds"])).await;
        let (mut last, mut count, mut eager) = (None, 0, EAGER);
        loop {
            let result = timeout(seconds(&probe["timeoutSeconds"]), self.run(probe)).await;
            let result = result.unwrap_or_else(|_| Err(anyhow!("it timed out")));
            let passed = result.is_ok();
            count = if last.replace(passed) == Some(passed) { count + 1 } else { 1 };
            let threshold = &probe[if passed { "successThreshold" } else { "failureThreshold" }];
            if known != Some(passed) && Some(count) >= threshold.as_u64() {
                if let Err(error) = result {
                    self.pod.warn("Unhealthy", &format!("{kind} failed: {error:#}")).await;
                }
                return passed;
            }
            let mut pause = seconds(&probe["periodSeconds"]);
            // Kubernetes allows further probes while a container is not ready.
            if kind == "readinessProbe" && known != Some(true) && !passed {
                pause = pause.min(eager);
                eager = pause * 3 / 2;
            }
            sleep(pause).await;
        }
    }

    async fn run(&self, handler: &Value) -> Result<()> {
        if let Some(exec) = handler.get("exec") {
            self.exec(&items(&exec["command"]).iter().map(text).collect::<Vec<_>>()).await
        } else if let Some(get) = handler.get("httpGet") {
            self.get(get).await
        } else if let Some(socket) = handler.get("tcpSocket") {
            self.connect(&socket["port"]).await.map(drop)
        } else {
            sleep(seconds(&handler["sleep"]["seconds"])).await;
            Ok(())
        }
    }

    async fn exec(&self, command: &[&str]) -> Result<()> {
        let mut output = tempfile::tempfile_in(&self.pod.dir)?;
        let streams = [Stdio::null(), output.try_clone()?.into(), output.try_clone()?.into()];
        let mut exec = self.process.exec(&self.pod.link.namespace, command, streams)?;
        let (code, mut said) = (exit_code(&mut exec.0).await, Vec::new());
        output.rewind()?;
        output.take(1024).read_to_end(&mut said)?;
        ensure!(code == 0, "exit code {code}: {}", String::from_utf8_lossy(&said).trim());
        Ok(())
    }

    async fn get(&self, get: &Value) -> Result<()> {
        let stream = self.connect(&get["port"]).await?;
        let host = stream.peer_addr()?.to_string().try_into()?;
        let path = format!("/{}", text(&get["path"]).trim_start_matches('/'));
        let request =
            items(&get["httpHeaders"]).iter().fold(http::Request::get(path), |all, one| {
                all.header(text(&one["name"]), text(&one["value"]))
            });
        let mut request = request.body(Empty::<bytes::Bytes>::new())?;
        request.headers_mut().entry("host").or_insert(host);
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
        let answer = async move { sender.send_request(request).await.map(|head| head.status()) };
        let status = tokio::join!(answer, connection).0?;
        ensure!((200..400).contains(&status.as_u16()), "HTTP status {status}");
        Ok(())
    }

    /// Dials a port, by number or name, at the pod's address.
    async fn connect(&self, port: &Value) -> Result<TcpStream> {
        let named = items(&self.container["ports"]).iter().find(|named| named["name"] == *port);
        let number = named.map_or(port, |named| &named["containerPort"]).as_u64();
        let number = number.with_context(|| format!("the container has no port {port}"))?;
        Ok(self.pod.link.connect(self.pod.link.address, number.try_into()?).await?)
    }
}

pub fn seconds(value: &Value) -> Duration {
    Duration::from_secs(value.as_u64().unwrap_or(0).min(u32::MAX.into()))
}
