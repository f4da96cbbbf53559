//! The control plane and the host that the demo runs on, and the narration.

use std::fmt::Display;

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anstream::println;
use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result, ensure};
use kubegraft_core::model::json::text;
use kubegraft_testkit::local::{
    Api, ControlPlane, Fate, Kubelet, Nodes, Options, Process, Rule, tail,
};
use serde_json::{Value, json};

use crate::files::{project, repo, yaml_file};

pub const NAMESPACE: &str = "default";
pub const NODES: [&str; 2] = ["node-1", "node-2"];
const DEADLINE: Duration = Duration::from_secs(180);

pub fn heading(title: &str) {
    let bold = Style::new().bold();
    println!("\n{bold}{title}{bold:#}");
}

pub fn doing(action: impl Display) {
    println!("  > {action}");
}

/// Only for what was observed.
pub fn saw(fact: impl Display) {
    let green = AnsiColor::Green.on_default();
    println!("  {green}✓{green:#} {fact}");
}

/// The host belongs to the control plane's process group, so it also ends on Ctrl-C.
pub struct Stage {
    host: Option<Process>,
    nodes: Nodes,
    plane: ControlPlane,
}

impl Stage {
    pub fn set_up() -> Result<Self> {
        heading("A control plane and the host start");
        let plane = ControlPlane::start(Options { controllers: true, audit: false })?;
        let version = plane.api().request("GET", "/version", None)?;
        let version = text(&version["gitVersion"]).split(['-', '+']).next().unwrap_or_default();
        saw(format!("Kubernetes {version} is at {}, in {}", plane.url(), plane.dir().display()));
        let mut stage = Self { host: None, nodes: plane.simulate_nodes()?, plane };
        for node in NODES {
            stage.nodes.add(node, &[("disks", "yes")])?;
        }
        saw(format!("The nodes {} are simulated", stage.names("Node")?));

        stage.kubegraft(&["install"])?;
        stage.start_host()?;
        Ok(stage)
    }

    fn start_host(&mut self) -> Result<()> {
        let kubeconfig = self.plane.account_kubeconfig("kubegraft-system", "kubegraft")?;
        doing("kubegraft run &");
        let mut command = self.command(&kubeconfig)?;
        command.args(["run", "--listen", "127.0.0.1:0"]);
        self.host = Some(Process::start("the host", command, self.host_log())?);
        until("the host to listen", || {
            self.host_pid()?;
            Ok(std::fs::read_to_string(self.host_log())?.contains("listening").then_some(()))
        })?;
        saw(format!("The host is process {}", self.host_pid()?));
        Ok(())
    }

    pub fn tear_down(self) -> Result<()> {
        heading("Cleaning up");
        let dir = self.plane.dir().to_owned();
        drop(self);

        ensure!(!dir.exists(), "cannot remove {}", dir.display());
        saw(format!("The servers have stopped, and {} is gone", dir.display()));
        Ok(())
    }

    /// The id of the host's process, or an error if it has exited.
    pub fn host_pid(&mut self) -> Result<u32> {
        let host = self.host.as_mut().context("the host was not started")?;
        host.check()?;
        Ok(host.id())
    }

    pub fn api(&self) -> &Api {
        self.plane.api()
    }

    pub fn kubelet(&self) -> &Kubelet {
        self.nodes.kubelet()
    }

    fn host_log(&self) -> PathBuf {
        self.plane.dir().join("host.log")
    }

    pub fn print_host_log(&self) {
        eprintln!("The end of the host's log:\n{}", tail(&self.host_log(), 20));
    }

    fn command(&self, kubeconfig: &Path) -> Result<Command> {
        // This program is target/debug/examples/demo.
        let this = std::env::current_exe()?;
        let profile = this.ancestors().nth(2).context("run this with `make demo`")?;
        let mut command = self.plane.command(profile.join("kubegraft"));
        command.current_dir(repo("")).env("XDG_CACHE_HOME", profile.with_file_name("tmp"));
        command.env("KUBECONFIG", kubeconfig);
        Ok(command)
    }

    /// Shows a command, runs it and shows what it printed.
    pub fn kubegraft(&self, args: &[&str]) -> Result<()> {
        self.kubegraft_ending(0, args)
    }

    /// The same, for a command that should end with this exit code.
    pub fn kubegraft_ending(&self, code: i32, args: &[&str]) -> Result<()> {
        doing(format!("kubegraft {}", args.join(" ")));
        let (reader, writer) = std::io::pipe()?;
        let mut command = self.command(&self.plane.kubeconfig())?;
        let child = command.args(args).stdout(writer.try_clone()?).stderr(writer).spawn();
        let mut child = child.context("cannot run kubegraft; start the demo with `make demo`")?;
        // The command holds the pipe open.
        drop(command);
        let dim = Style::new().dimmed();
        for line in BufReader::new(reader).lines() {
            println!("      {dim}{}{dim:#}", line?);
        }
        let status = child.wait()?;
        ensure!(status.code() == Some(code), "kubegraft {} ended with {status}", args[0]);
        Ok(())
    }

    pub fn load(&self, module: &str, args: &[&str]) -> Result<()> {
        let file = format!("target/modules/{module}.wasm");
        self.kubegraft(&[&["load", &file], args, &["--yes"]].concat())
    }

    pub fn apply_example(&self, module: &str) -> Result<()> {
        let file = project(module).join("example.yaml");
        doing(format!("Applying {}", file.strip_prefix(repo(""))?.display()));
        yaml_file(file).iter().try_for_each(|object| self.apply(object))
    }

    pub fn apply(&self, object: &Value) -> Result<()> {
        self.plane.api().apply(object, NAMESPACE, "demo")?;
        Ok(())
    }

    /// While the rule lives, no pod gets an image from this registry.
    pub fn fail_pulls_from(&self, registry: &'static str) -> Rule {
        let uses =
            move |pod: &Value| text(&pod["spec"]["containers"][0]["image"]).starts_with(registry);
        self.nodes.pods(uses, Fate::ErrImagePull)
    }

    pub fn add_account(&self, name: &str) -> Result<()> {
        self.apply(
            &json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": { "name": name } }),
        )
    }

    /// Sends a JSON patch, and returns the stored object.
    pub fn patch(&self, kind: &str, namespace: &str, name: &str, patch: &Value) -> Result<Value> {
        Ok(self.plane.api().patch(kind, namespace, name, patch, "demo")?)
    }

    pub fn names(&self, kind: &str) -> Result<String> {
        let objects = self.plane.api().list(kind, NAMESPACE, "")?;
        let names: Vec<&str> =
            objects.iter().map(|object| text(&object["metadata"]["name"])).collect();
        Ok(names.join(" and "))
    }

    /// Waits until the object exists and passes the check, and returns it.
    pub fn wait(
        &self,
        kind: &str,
        namespace: &str,
        name: &str,
        check: impl Fn(&Value) -> bool,
    ) -> Result<Value> {
        let look = || Ok(self.plane.api().get(kind, namespace, name)?.filter(&check));
        until(&format!("{kind} {name}"), look)
    }

    pub fn wait_gone(&self, kind: &str, namespace: &str, name: &str) -> Result<()> {
        let look = || Ok(self.plane.api().get(kind, namespace, name)?.is_none().then_some(()));
        until(&format!("{kind} {name} to go"), look)
    }
}

fn until<T>(what: &str, mut look: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let start = Instant::now();
    loop {
        if let Some(found) = look()? {
            return Ok(found);
        }
        ensure!(start.elapsed() < DEADLINE, "gave up after {DEADLINE:?} of waiting for {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}
