//! A `kubegraft run` process.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, ExitStatus};
use std::sync::Arc;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use kubegraft_testkit::local::PodNetwork;
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::audit::{self, Call, Mark};
use super::cli;
use super::metrics::Metrics;
use super::scope::{Scope, next_number};
use super::wait::{self, wait_for};

/// A host, which is killed when dropped. It stays the same `Host` over restarts.
pub struct Host {
    scope: Arc<Scope>,
    args: Vec<String>,
    /// The network that it runs in, unless that is the machine's.
    network: Option<PodNetwork>,
    kubeconfig: PathBuf,
    log: PathBuf,
    /// The id of this host's own token, which tells its calls from those of other tests' hosts.
    credential: String,
    process: Arc<Mutex<Option<Child>>>,
    address: Mutex<String>,
    /// The passes seen so far, and each module's count at the last scrape.
    passes: Mutex<(u64, HashMap<String, u64>)>,
}

impl Host {
    pub(super) fn new(
        scope: Arc<Scope>,
        url: String,
        args: &[&str],
        network: Option<PodNetwork>,
    ) -> Self {
        let plane = &scope.cluster.plane;
        let token = plane.api().token("kubegraft-system", "kubegraft").unwrap();
        let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1).unwrap()).unwrap();
        let claims: Value = serde_json::from_slice(&claims).unwrap();

        let stem = plane.dir().join(format!("host-{}", next_number()));
        let (kubeconfig, log) = (stem.with_extension("kubeconfig"), stem.with_extension("log"));
        std::fs::write(&kubeconfig, plane.kubeconfig_for(&url, Some(&token)).to_string()).unwrap();
        File::create(&log).unwrap();
        scope.host_logs.lock().push(log.clone());

        let cache = concat!(env!("CARGO_TARGET_TMPDIR"), "/kubegraft");
        let mut all = args.to_vec();
        let class = scope.id.as_deref().map(|class| ("--class", class));
        // With one identity, a host never waits for the Lease of the one before it, and with a long
        // Lease, no pause of a loaded machine ends its term. Hosts that run together need their own.
        let usual = [("--cache-dir", cache), ("--identity", "rig"), ("--lease-duration", "600")];
        for (flag, value) in class.into_iter().chain(usual) {
            if !args.contains(&flag) {
                all.extend([flag, value]);
            }
        }
        let host = Self {
            args: all.into_iter().map(String::from).collect(),
            credential: format!("JTI={}", claims["jti"].as_str().unwrap()),
            process: Arc::default(),
            address: Mutex::default(),
            passes: Mutex::default(),
            scope,
            network,
            kubeconfig,
            log,
        };
        host.start();
        host
    }

    /// Starts a host that was stopped or killed, and waits until it is ready.
    #[track_caller]
    pub fn start(&self) {
        self.spawn();
        wait_for("the host to be ready", || self.http("/readyz").0 == 200);
    }

    /// Starts it, and waits only until it listens.
    #[track_caller]
    pub fn spawn(&self) {
        assert!(!self.is_running(), "the host is running already");
        let earlier = self.log().len();
        *self.passes.lock() = Default::default();
        let log = File::options().append(true).open(&self.log).unwrap();
        let mut command = self.scope.cluster.plane.command(cli::BINARY);
        command.env("KUBECONFIG", &self.kubeconfig).arg("--kubeconfig").arg(&self.kubeconfig);
        command.args(["run", "--listen", "127.0.0.1:0"]).args(&self.args);
        command.env("NO_COLOR", "1").stdout(log.try_clone().unwrap()).stderr(log);
        if let Some(network) = &self.network {
            network.enter(&mut command);
        }
        *self.process.lock() = Some(cli::share_cache(&mut command).spawn().unwrap());

        *self.address.lock() = wait_for("the host to listen", || {
            assert!(self.is_running(), "the host has exited");
            let log = self.log();
            let mut lines = log[earlier..].split_inclusive('\n').filter(|l| l.ends_with('\n'));
            let (_, rest) =
                lines.find(|line| line.contains("listening"))?.split_once("127.0.0.1:")?;
            Some(format!("127.0.0.1:{}", rest.split(|c: char| !c.is_ascii_digit()).next()?))
        });
    }

    /// Sends SIGTERM, and waits for the exit.
    #[track_caller]
    pub fn stop(&self) -> ExitStatus {
        self.signal(Signal::TERM);
        self.wait_exit()
    }

    /// [`Host::stop`], then [`Host::start`].
    #[track_caller]
    pub fn restart(&self) {
        self.stop();
        self.start();
    }

    /// `kill -9`. When this returns, the process is gone.
    pub fn kill(&self) {
        self.killer()();
    }

    /// [`Host::kill`] as a callback, for [`super::Fault::after`].
    pub fn killer(&self) -> impl Fn() + Send + Sync + use<> {
        let process = self.process.clone();
        move || {
            if let Some(child) = process.lock().as_mut() {
                let _ = child.kill().and_then(|()| child.wait());
            }
        }
    }

    #[track_caller]
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.pid().cast_signed()).unwrap(), signal).unwrap();
    }

    #[track_caller]
    pub fn wait_exit(&self) -> ExitStatus {
        wait_for("the host to exit", || self.process.lock().as_mut()?.try_wait().unwrap())
    }

    pub fn is_running(&self) -> bool {
        self.process.lock().as_mut().is_some_and(|child| child.try_wait().unwrap().is_none())
    }

    /// The id of the running process. It panics if the host has exited.
    #[track_caller]
    pub fn pid(&self) -> u32 {
        assert!(self.is_running(), "the host has exited");
        self.process.lock().as_ref().unwrap().id()
    }

    /// All that it has printed, over all restarts.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap()).into()
    }

    #[track_caller]
    pub fn wait_log(&self, text: &str) {
        wait_for(&format!("the host to log {text:?}"), || self.log().contains(text));
    }

    /// Where it listens, as `127.0.0.1:PORT`.
    pub fn address(&self) -> String {
        self.address.lock().clone()
    }

    /// The status and body of a GET to the host.
    #[track_caller]
    pub fn http(&self, path: &str) -> (u16, String) {
        assert!(self.is_running(), "the host has exited");
        let address = self.address().parse().unwrap();
        let mut stream = match &self.network {
            Some(network) => network.connect(address).unwrap(),
            None => TcpStream::connect(address).unwrap(),
        };
        stream.set_read_timeout(Some(wait::deadline())).unwrap();
        stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        (head.split(' ').nth(1).unwrap().parse().unwrap(), body.to_owned())
    }

    #[track_caller]
    pub fn metrics(&self) -> Metrics {
        let (code, text) = self.http("/metrics");
        assert_eq!(code, 200, "{text}");
        Metrics { text }
    }

    /// The passes that this process has finished, of all modules.
    #[track_caller]
    pub fn passes(&self) -> u64 {
        // A module's series go when it is unloaded, and this count must not fall.
        let (total, last) = &mut *self.passes.lock();
        let now = self.metrics().passes();
        for (module, count) in &now {
            *total += count - last.get(module).filter(|last| *last <= count).unwrap_or(&0);
        }
        *last = now;
        *total
    }

    /// Waits until no pass is running or due, and each PolicyModule's status shows the last one.
    /// Passes that wait for a delay or a backoff do not count. Nor does a change that no watch has
    /// delivered yet, so prefer [`Host::settle_after`].
    #[track_caller]
    pub fn settle(&self) {
        // One scrape is not a snapshot, so it takes two that agree.
        let mut last = None;
        wait_for("the host to go quiet", || {
            let metrics = self.metrics();
            let busy = metrics.sum("workqueue_depth", &[])
                + metrics.sum("controller_runtime_active_workers", &[])
                + metrics.sum("kubegraft_status_pending", &[]);
            let now = (busy == 0.0).then(|| metrics.passes());
            std::mem::replace(&mut last, now.clone()) == now && now.is_some()
        });
    }

    /// Makes a change that provokes a pass, and waits for that pass and all that follow from it.
    /// What Kubernetes' controllers do in turn may come later: wait for their results first.
    #[track_caller]
    pub fn settle_after<T>(&self, change: impl FnOnce() -> T) -> T {
        self.settle();
        let before = self.passes();
        let result = change();
        wait_for("a pass", || self.passes() > before);
        self.settle();
        result
    }

    /// Makes a no-op edit (an annotation) of a parent in the test's namespace, and settles after it.
    #[track_caller]
    pub fn poke(&self, kind: &str, name: &str) {
        let annotations = json!({ "test.kubegraft.dev/poke": next_number().to_string() });
        let patch = json!({ "metadata": { "annotations": annotations } });
        self.settle_after(|| self.scope.kube.patch(kind, name, patch));
    }

    /// This host's writes since the mark, as itself or as a module, except those of Leases. Failed
    /// writes, events and the statuses of PolicyModules count, so settle before taking the mark.
    pub fn writes_since(&self, mark: Mark) -> Vec<Call> {
        // An access review is sent as a create, but it is a question and stores nothing.
        let counts =
            |call: &Call| !matches!(&*call.resource, "leases" | "selfsubjectaccessreviews");
        self.calls_since(mark).filter(|call| call.verb != "watch" && counts(call)).collect()
    }

    /// The watches that this host has opened since the mark.
    pub fn watches_since(&self, mark: Mark) -> Vec<Call> {
        self.calls_since(mark).filter(|call| call.verb == "watch").collect()
    }

    fn calls_since(&self, mark: Mark) -> impl Iterator<Item = Call> {
        let calls = audit::since(&self.scope.cluster.plane, mark).into_iter();
        calls.filter(|call| call.credential == self.credential)
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.kill();
    }
}
