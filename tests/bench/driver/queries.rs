//! The scenarios that measure queries.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use kubegraft_testkit::local::condition;
use serde_json::{Value, json};

use crate::cluster::{Cluster, NAMESPACE};
use crate::files::{module, repo, tool_set};
use crate::host::{Host, metric};
use crate::process::Process;
use crate::sample::Sample;
use crate::scenarios::Trial;

const PODS_PER_POOL: u32 = 5;
const POLL_PERIOD: Duration = Duration::from_secs(10);
const ANSWERED: &str =
    r#"kubegraft_calls_total{controller="test-poller",call="ping",result="Success""#;

/// The loopback address of a server that answers `PING`, and ends with this process.
static SERVER: LazyLock<std::io::Result<String>> = LazyLock::new(|| {
    let address = format!("127.77.{}.{}", fastrand::u8(..), fastrand::u8(1..255));
    let listener = TcpListener::bind((&*address, 6379))?;
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            _ = stream.read_exact(&mut [0; 6]).and_then(|()| stream.write_all(b"+PONG\r\n"));
        }
    });
    Ok(address)
});

fn pod(name: &str, pool: &str) -> Value {
    let container = json!({ "name": "main", "image": "valkey", "command": ["valkey-server"] });
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": { "name": name, "labels": { "pool": pool } },
        "spec": { "containers": [container] },
    })
}

/// Creates a Pod that has no node, and the address of [`SERVER`].
fn create_stand_in(cluster: &Cluster, name: &str, pool: &str) -> Result<()> {
    let address = SERVER.as_ref().map_err(|why| anyhow::anyhow!("cannot listen: {why}"))?;
    cluster.apply(&pod(name, pool))?;
    let path = cluster.api().path("Pod", NAMESPACE, name)? + "/status";
    let status = json!({ "status": { "podIP": address, "podIPs": [{ "ip": address }] } });
    cluster.api().request("PATCH", &path, Some(("application/merge-patch+json", &status)))?;
    Ok(())
}

fn create_pool(cluster: &Cluster, name: &str, period: Duration) -> Result<()> {
    cluster.apply(&json!({
        "apiVersion": "test.kubegraft.dev/v1",
        "kind": "Pool",
        "metadata": { "name": name },
        "spec": { "periodMillis": period.as_millis() },
    }))
}

fn start_host(cluster: &Cluster, trial: &Trial, transport: &str) -> Result<Process> {
    let account = json!({ "name": "default" });
    cluster.apply(&json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": account }))?;
    let host = Host::install(cluster, trial.binary)?;
    let process = host.start_with(&["--pod-network", transport])?;
    host.load(module("test-poller"), &[])?;
    Ok(process)
}

/// Waits until this many queries have been answered since the host started.
fn await_answers(host: &mut Process, count: u32) -> Result<()> {
    let since = Instant::now();
    while metric(host, ANSWERED)? < f64::from(count) {
        host.check(since)?;
        std::thread::sleep(Duration::from_millis(500));
    }
    Ok(())
}

/// Times the queries of the Pod `db`, first by the host and then by a native client.
fn time_queries(
    cluster: &Cluster,
    trial: &Trial,
    mut host: Process,
    transport: &str,
    sample: &mut Sample,
) -> Result<()> {
    const WARM_UP: u32 = 20;
    let totals = |host: &Process| -> Result<[f64; 3]> {
        Ok([
            metric(host, "kubegraft_call_time_seconds_count")?,
            metric(host, "kubegraft_call_time_seconds_sum")?,
            metric(host, "controller_runtime_reconcile_time_seconds_sum")?,
        ])
    };
    create_pool(cluster, "db", Duration::from_millis(10))?;
    await_answers(&mut host, WARM_UP)?;
    let before = totals(&host)?;
    await_answers(&mut host, before[0] as u32 + trial.size)?;
    let after = totals(&host)?;
    drop(host);
    let mean_ms = |index: usize| (after[index] - before[index]) / (after[0] - before[0]) * 1e3;
    sample.set("query_ms", mean_ms(1));
    sample.set("pass_ms", mean_ms(2));

    let mut native = cluster.plane.command(repo("target/contender/examples/native-query"));
    native.env("KUBECONFIG", cluster.plane.kubeconfig());
    let output = native.args([transport, NAMESPACE, "db", &trial.size.to_string()]).output();
    let output = output.context("cannot run native-query; `make bench` builds it")?;
    ensure!(output.status.success(), "native-query: {}", String::from_utf8_lossy(&output.stderr));
    let printed = String::from_utf8(output.stdout)?;
    for (name, seconds) in
        ["native_ms", "unconfirmed_ms"].into_iter().zip(printed.split_whitespace())
    {
        sample.set(name, seconds.parse::<f64>()? * 1e3);
    }
    Ok(())
}

pub fn direct(cluster: &Cluster, trial: &Trial, sample: &mut Sample) -> Result<()> {
    let host = start_host(cluster, trial, "direct")?;
    create_stand_in(cluster, "db", "db")?;
    time_queries(cluster, trial, host, "direct", sample)
}

pub fn forwarded(cluster: &Cluster, trial: &Trial, sample: &mut Sample) -> Result<()> {
    let mut host = start_host(cluster, trial, "port-forward")?;
    let nodes = cluster.plane.simulate_nodes()?;
    nodes.add("node", &[])?;
    nodes.kubelet().run_image("valkey", &tool_set("valkey"), None)?;
    let (mut pods, mut pod) = (cluster.watch("Pod")?, pod("db", "db"));
    pod["spec"]["nodeName"] = "node".into();
    cluster.apply(&pod)?;
    pods.until(&mut host, |pod: Value| condition(&pod, "Ready")["status"] == "True")?;
    time_queries(cluster, trial, host, "port-forward", sample)
}

pub fn poll(cluster: &Cluster, trial: &Trial, sample: &mut Sample) -> Result<()> {
    const PERIODS: u32 = 2;
    let mut host = start_host(cluster, trial, "direct")?;
    let pool = |number: u32| format!("pool-{number}");
    for number in 0..trial.size {
        create_stand_in(cluster, &format!("pod-{number}"), &pool(number / PODS_PER_POOL))?;
    }
    for number in 0..trial.size.div_ceil(PODS_PER_POOL) {
        create_pool(cluster, &pool(number), POLL_PERIOD)?;
    }
    // A pool's first pass writes its status, so a second follows at once.
    await_answers(&mut host, 2 * trial.size)?;
    host.settle()?;

    let (cpu, answered) = (host.cpu()?, metric(&host, ANSWERED)?);
    await_answers(&mut host, answered as u32 + PERIODS * trial.size)?;
    let periods = (metric(&host, ANSWERED)? - answered) / f64::from(trial.size);
    sample.set("cpu_percent", (host.cpu()? - cpu) / (periods * POLL_PERIOD.as_secs_f64()) * 100.0);
    sample.set("peak_mb", host.peak_memory()?);
    Ok(())
}
