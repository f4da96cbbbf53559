//! What is measured. Each scenario starts a control plane of its own.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use kubegraft_testkit::local::condition;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::cluster::{Cluster, Workload};
use crate::contender::{Contender, Installed};
use crate::files::{module, project};
use crate::host::{Host, await_passes};
use crate::process::Process;
use crate::sample::Sample;
use crate::{call, queries, reviews, scale};

/// The parents in scenarios whose size counts something else.
const FEW_PARENTS: u32 = 20;

/// The most important comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Scenario {
    /// Time, CPU, memory and writes for new parents, and writes at rest and on restart
    Converge,
    /// From an edit of a parent to its child's write
    Latency,
    /// Many parents without Services: converging them, a restart, and steady edits
    Scale,
    /// A fresh sandbox and call, against the same code run natively
    Call,
    /// An admission review, sent directly and by the API server
    Review,
    /// A query to a pod's address, against a native client
    Query,
    /// The same through the API server
    ForwardedQuery,
    /// Pods that are each asked a query every 10 s
    Poll,
    /// A swap to a compiled module with equal output
    Swap,
    /// The five controllers in one host, after a cold compile
    Five,
    /// Distinct idle modules
    Idle,
    /// Unrelated 50 KB ConfigMaps
    Unrelated,
}

pub struct Trial<'a> {
    pub contender: Contender,
    pub size: u32,
    pub binary: &'a Path,
}

impl Scenario {
    pub fn usual_size(self) -> u32 {
        match self {
            Self::Converge | Self::Swap | Self::Poll | Self::Review => 1000,
            Self::Latency | Self::Call | Self::Query | Self::ForwardedQuery => 300,
            Self::Five => 5,
            Self::Idle => 100,
            Self::Unrelated | Self::Scale => 10_000,
        }
    }

    pub fn usual_rounds(self) -> u32 {
        match self {
            Self::Converge | Self::Latency => 6,
            Self::Scale => 4,
            _ => 3,
        }
    }

    pub fn usual_contenders(self) -> &'static [Contender] {
        match self {
            Self::Converge => Contender::value_variants(),
            Self::Latency => &[Contender::GoApply, Contender::Kubegraft, Contender::GoUpdate],
            Self::Review | Self::Scale => &[Contender::Kubegraft, Contender::GoUpdate],
            Self::Call => &[Contender::Kubegraft, Contender::KubegraftGo],
            _ => &[Contender::Kubegraft],
        }
    }

    pub fn admits(self, contender: Contender) -> bool {
        self.usual_contenders().contains(&contender)
            || matches!(self, Self::Converge | Self::Latency | Self::Unrelated)
    }

    pub fn run(self, trial: &Trial) -> Result<Sample> {
        let scenario = match self {
            Self::Converge => converge,
            Self::Latency => latency,
            Self::Call => call::call,
            Self::Review => reviews::review,
            Self::Query => queries::direct,
            Self::ForwardedQuery => queries::forwarded,
            Self::Poll => queries::poll,
            Self::Swap => swap,
            Self::Five => five,
            Self::Idle => idle,
            Self::Unrelated => unrelated,
            Self::Scale => scale::scale,
        };
        let mut sample = Sample::default();
        let workload = if self == Self::Scale { Workload::Worker } else { Workload::App };
        scenario(&Cluster::start(workload)?, trial, &mut sample)?;
        Ok(sample)
    }
}

/// Creates parents, starts the contender, and records what it takes to serve them.
pub fn serve(
    cluster: &Cluster,
    contender: &Installed,
    parents: u32,
    sample: &mut Sample,
) -> Result<Process> {
    cluster.create_parents(parents)?;
    let (writes, mut watch) = (cluster.writes()?, cluster.watch("App")?);
    let ([api_server, etcd], mut process) = (cluster.server_cpu()?, contender.start()?);
    let converged = watch.converged(&mut process, parents)?;
    sample.set("seconds", (converged - process.started).as_secs_f64());
    drop(watch);
    process.settle()?;
    sample.set("cpu", process.cpu()?);
    let servers = cluster.server_cpu()?;
    sample.set("api_server_cpu", servers[0] - api_server);
    sample.set("etcd_cpu", servers[1] - etcd);
    sample.set("peak_mb", process.peak_memory()?);
    sample.set("private_mb", process.memory("RssAnon")?);
    sample.set("writes_per_parent", (cluster.writes()? - writes) / f64::from(parents));
    cluster.check_counts(parents)?;
    Ok(process)
}

/// Starts a contender whose parents need nothing, and waits until it has looked at them.
pub fn resume(contender: &Installed, parents: u32) -> Result<Process> {
    let mut process = contender.start()?;
    match contender {
        Installed::Host(_) => await_passes(&mut process, "app", parents)?,
        Installed::Rival { .. } => _ = process.settle()?,
    }
    Ok(process)
}

fn converge(cluster: &Cluster, trial: &Trial, sample: &mut Sample) -> Result<()> {
    const REST: Duration = Duration::from_secs(3);
    let contender = trial.contender.install(cluster, trial.binary)?;
    let process = serve(cluster, &contender, trial.size, sample)?;

    let (converged, since) = (cluster.writes()?, Instant::now());
    sample.end_state = Some(cluster.end_state()?);
    std::thread::sleep(REST.saturating_sub(since.elapsed()));
    let rested = cluster.writes()?;
    sample.set("writes_at_rest", rested - converged);

    drop(process);
    let _process = resume(&contender, trial.size)?;
    sample.set("writes_on_restart", cluster.writes()? - rested);
    Ok(())
}

fn latency(cluster: &Cluster, trial: &Trial, sample: &mut Sample) -> Result<()> {
    /// Lets the passes that follow an edit end before the next.
    const GAP: Duration = Duration::from_millis(15);
    let contender = trial.contender.install(cluster, trial.binary)?;
    let mut process = serve(cluster, &contender, FEW_PARENTS, &mut Sample::default())?;
    let (mut children, mut parents) = (cluster.watch("ConfigMap")?, cluster.watch("App")?);
    let mut millis = vec![];
    for edit in 0..trial.size {
        let value = edit.to_string();
        let sent = Instant::now();
        cluster.edit_parent(edit % FEW_PARENTS, &value)?;
        let written =
            children.until(&mut process, |child: Value| child["data"]["MODE"] == value)?;
        millis.push((written - sent).as_secs_f64() * 1e3);
        parents.until(&mut process, |parent: Value| {
            parent["spec"]["config"]["MODE"] == value
                && parent["status"]["observedGeneration"] == parent["metadata"]["generation"]
        })?;
        std::thread::sleep(GAP);
    }
    sample.set_percentiles("", millis);
    Ok(())
}

fn swap(cluster: &Cluster, trial: &Trial, sample: &mut Sample) -> Result<()> {
    let host = Host::with_app(cluster, trial.binary)?;
    let source = cluster.get("PolicyModule", "app")?["spec"]["source"].take();
    {
        let _running = host.start()?;
        host.load(host.variant(0)?, &[])?;
    }
    // This process has never run the first revision, which is stored and compiled.
    let mut process = serve(cluster, &Installed::Host(host), trial.size, &mut Sample::default())?;
    let (writes, mut modules) = (cluster.writes()?, cluster.watch("PolicyModule")?);
    let sent = Instant::now();
    cluster.patch("PolicyModule", "app", &json!({ "spec": { "source": source } }))?;
    let live = modules.until(&mut process, |module: Value| {
        module["status"]["activeDigest"] == source["sha256"]
            && condition(&module, "Ready")["status"] == "True"
    })?;
    sample.set("seconds", (live - sent).as_secs_f64());
    process.settle()?;
    sample.set("writes", cluster.writes()? - writes);
    Ok(())
}

fn five(cluster: &Cluster, trial: &Trial, sample: &mut Sample) -> Result<()> {
    const MODULES: [(&str, &[&str]); 5] = [
        ("canary", &["--set=image=example.com/canary:1"]),
        (
            "local-volume-discovery",
            &[
                "--set=diskmakerImage=example.com/disks:1",
                "--set=rbacProxyImage=example.com/proxy:1",
                r#"--set=allowedNamespaces=["bench"]"#,
            ],
        ),
        ("arango-local-storage", &["--set=image=example.com/arango:1", "--set=namespace=bench"]),
        ("arango-deployment", &[]),
        ("aerospike", &[]),
    ];
    ensure!(trial.size <= 5, "there are only five controllers");
    let mut host = Host::install(cluster, trial.binary)?;
    host.cache = cluster.plane.dir().join("cold-cache");
    let mut process = host.start()?;
    let modules = &MODULES[..trial.size as usize];
    for (name, settings) in modules {
        host.load(module(name), settings)?;
        cluster.apply_file(&project(name).join("example.yaml"))?;
    }
    modules.iter().try_for_each(|(name, _)| await_passes(&mut process, name, 1))?;
    sample.set("peak_mb", process.peak_memory()?);
    sample.set("private_mb", process.memory("RssAnon")?);
    sample.set("compile_cpu", process.children_cpu()?);
    Ok(())
}

fn idle(cluster: &Cluster, trial: &Trial, sample: &mut Sample) -> Result<()> {
    let host = Host::with_app(cluster, trial.binary)?;
    let mut process = host.start()?;
    let mut measure = || -> Result<(f64, f64)> {
        process.settle()?;
        let private = process.memory("RssAnon")?;
        Ok((private, process.memory("VmRSS")? - private))
    };
    let before = measure()?;
    for number in 0..trial.size {
        host.load(&host.variant(number)?, &["--name", &format!("idle-{number}")])?;
    }
    let after = measure()?;
    sample.set("private_mb", (after.0 - before.0) / f64::from(trial.size));
    sample.set("mapped_mb", (after.1 - before.1) / f64::from(trial.size));
    Ok(())
}

fn unrelated(cluster: &Cluster, trial: &Trial, sample: &mut Sample) -> Result<()> {
    let contender = trial.contender.install(cluster, trial.binary)?;
    let mut process = serve(cluster, &contender, FEW_PARENTS, &mut Sample::default())?;
    let before = process.peak_memory()?;
    let filler = "x".repeat(50_000);
    let object = |n| format!(r#"{{"metadata":{{"name":"other-{n}"}},"data":{{"a":"{filler}"}}}}"#);
    cluster.create("ConfigMap", (0..trial.size).map(object))?;
    process.settle()?;
    let watching = process.peak_memory()?;
    drop(process);
    let listing = resume(&contender, FEW_PARENTS)?.peak_memory()?;
    sample.set("extra_mb", watching.max(listing) - before);
    Ok(())
}
