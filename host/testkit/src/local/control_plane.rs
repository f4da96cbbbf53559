//! Starts, restarts and stops the servers of the control plane.

use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;

use super::blocking::Api;
use super::group::Group;
use super::identity::Identity;
use super::kubelet::Kubelet;
use super::nodes::Nodes;
use super::process::{Process, tail};
use super::{flags, tools};

const START_DEADLINE: Duration = Duration::from_secs(300);

/// The parts to run besides etcd and the API server.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The scheduler, and the controllers for workloads, volumes, namespaces and garbage.
    pub controllers: bool,
    /// Keep [`ControlPlane::audit_log`].
    pub audit: bool,
}

/// A running control plane. Its processes and its folder go when it is dropped, or when this
/// process ends in any way.
pub struct ControlPlane {
    servers: Mutex<Vec<Process>>,
    identity: Identity,
    options: Options,
    port: u16,
    api: Api,
    group: Group,
}

impl ControlPlane {
    /// Starts a control plane and waits until its API server is ready.
    pub fn start(options: Options) -> Result<Self> {
        let mut retries = 5;
        loop {
            match Self::start_on(free_port()?, options) {
                Err(error) if retries > 0 && lost_port(&error) => retries -= 1,
                result => return result,
            }
        }
    }

    fn start_on(port: u16, options: Options) -> Result<Self> {
        let group = Group::new()?;
        let identity = Identity::create(group.dir())?;
        std::fs::write(group.dir().join(flags::AUDIT_POLICY), flags::audit_policy().to_string())?;
        let url = url(port);
        for (user, token) in identity.users() {
            let file = group.dir().join(format!("{user}.kubeconfig"));
            std::fs::write(file, identity.kubeconfig(&url, Some(token)).to_string())?;
        }
        let api = Api::new(identity.kubeconfig(&url, Some(&identity.admin)))?;
        let plane = Self { servers: Mutex::default(), identity, options, port, api, group };

        plane.launch("etcd", flags::etcd())?;
        plane.wait("etcd", || plane.dir().join(flags::ETCD_SOCKET).exists())?;
        plane.start_api_server()?;
        if options.controllers {
            plane.launch("kube-controller-manager", flags::controller_manager())?;
            plane.launch("kube-scheduler", flags::scheduler())?;
        }
        Ok(plane)
    }

    /// A client with every right.
    pub fn api(&self) -> &Api {
        &self.api
    }

    /// The API server's address.
    pub fn url(&self) -> String {
        url(self.port)
    }

    /// The API server's port on 127.0.0.1.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The private folder. Each server's output is in `PROGRAM.log` there.
    pub fn dir(&self) -> &Path {
        self.group.dir()
    }

    /// A kubeconfig file with every right.
    pub fn kubeconfig(&self) -> PathBuf {
        self.dir().join("admin.kubeconfig")
    }

    /// A kubeconfig that trusts this control plane, for [`Self::url`] or a proxy in front of it.
    pub fn kubeconfig_for(&self, url: &str, token: Option<&str>) -> serde_json::Value {
        self.identity.kubeconfig(url, token)
    }

    /// Writes a kubeconfig file with a new token of this ServiceAccount.
    pub fn account_kubeconfig(&self, namespace: &str, account: &str) -> Result<PathBuf> {
        let token = self.api.token(namespace, account)?;
        let file = self.dir().join(format!("{namespace}.{account}.kubeconfig"));
        std::fs::write(&file, self.kubeconfig_for(&self.url(), Some(&token)).to_string())?;
        Ok(file)
    }

    /// One JSON line for each write and watch, except those of Kubernetes' own components.
    pub fn audit_log(&self) -> PathBuf {
        self.dir().join(flags::AUDIT_LOG)
    }

    /// Starts simulating kubelets, at first with no node.
    pub fn simulate_nodes(&self) -> Result<Nodes> {
        let kubeconfig = self.kubeconfig_for(&self.url(), Some(&self.identity.component));
        let api = Api::new(kubeconfig)?;
        Ok(Nodes::start(api.clone(), Kubelet::start(api, self.port, self.dir(), self.group.id())?))
    }

    /// A command whose process cannot outlive the control plane, and whose environment leads to no
    /// other cluster.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        self.group.adopt(&mut command);
        command.stdin(Stdio::null()).env("KUBECONFIG", self.kubeconfig());
        for name in ["HTTPS_PROXY", "https_proxy", "KUBERNETES_SERVICE_HOST"] {
            command.env_remove(name);
        }
        command
    }

    /// The process id of a server, such as `etcd` or `kube-apiserver`, unless it has been stopped.
    pub fn process_id(&self, name: &str) -> Option<u32> {
        self.servers.lock().iter().find(|server| server.name() == name).map(Process::id)
    }

    /// Kills the API server. etcd keeps its data.
    pub fn stop_api_server(&self) {
        self.servers.lock().retain(|server| server.name() != "kube-apiserver");
    }

    /// Starts a stopped API server on the same port, and waits until it is ready.
    pub fn start_api_server(&self) -> Result<()> {
        self.launch("kube-apiserver", flags::api_server(self.port, self.options.audit))?;
        let answers = |path| self.api.request("GET", path, None).is_ok();
        self.wait("kube-apiserver", || answers("/readyz") && answers("/api/v1/namespaces/default"))
    }

    /// Fails, with the end of its log, if one of the servers has exited.
    pub fn check(&self) -> Result<()> {
        self.servers.lock().iter_mut().try_for_each(Process::check)
    }

    fn launch(&self, name: &'static str, flags: Vec<String>) -> Result<()> {
        let mut command = self.command(tools::find(name)?);
        command.args(flags).current_dir(self.dir());
        // Start-up allocates heavily, so collecting less often saves much of its CPU time.
        command.env("GOGC", "400").env("GOMEMLIMIT", "1500MiB");
        // etcd reads its flags from these too, and they could point it at real data.
        for (variable, _) in std::env::vars_os() {
            if variable.as_encoded_bytes().starts_with(b"ETCD_") {
                command.env_remove(variable);
            }
        }
        let process = Process::start(name, command, self.log(name))?;
        self.servers.lock().push(process);
        Ok(())
    }

    fn wait(&self, name: &str, ready: impl Fn() -> bool) -> Result<()> {
        let start = Instant::now();
        while !ready() {
            self.check()?;
            if start.elapsed() > START_DEADLINE {
                bail!(
                    "{name} was not ready after {START_DEADLINE:?}:\n{}",
                    tail(&self.log(name), 20)
                );
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        Ok(())
    }

    fn log(&self, name: &str) -> PathBuf {
        self.dir().join(format!("{name}.log"))
    }
}

fn url(port: u16) -> String {
    format!("https://127.0.0.1:{port}")
}

/// A port below the ephemeral range, so that no outgoing connection takes it during a restart.
fn free_port() -> Result<u16> {
    std::iter::repeat_with(|| fastrand::u16(20_000..30_000))
        .take(100)
        .find(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok())
        .context("cannot listen on 127.0.0.1, on any port from 20000 to 29999")
}

/// Whether another program took the port before the API server could listen on it.
fn lost_port(error: &anyhow::Error) -> bool {
    error.to_string().contains("address already in use")
}
