//! The scenario with many parents.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::cluster::{Cluster, sample_value};
use crate::contender::Installed;
use crate::host::{metric, samples};
use crate::process::Process;
use crate::sample::Sample;
use crate::scenarios::{Trial, serve};
use crate::statistics::quantile_bound;

const EDITS_WHILE_DOWN: u32 = 100;
const STEADY_EDITS: u32 = 750;
const BETWEEN_EDITS: Duration = Duration::from_millis(20);

pub fn scale(cluster: &Cluster, trial: &Trial, sample: &mut Sample) -> Result<()> {
    ensure!(trial.size >= STEADY_EDITS, "this scenario needs at least {STEADY_EDITS} parents");
    {
        let (small, mut tenth) = (Cluster::start(cluster.workload)?, Sample::default());
        let contender = trial.contender.install(&small, trial.binary)?;
        serve(&small, &contender, trial.size / 10, &mut tenth)?;
        sample.set("tenth_cpu", tenth.figures["cpu"]);
        sample.end_state = Some(small.end_state()?);
    }
    let contender = trial.contender.install(cluster, trial.binary)?;
    drop(serve(cluster, &contender, trial.size, sample)?);
    let mut process = restart(cluster, &contender, trial.size, sample)?;

    let is_host = matches!(contender, Installed::Host(_));
    let before = is_host.then(|| queue_times(&process)).transpose()?;
    churn(cluster, &mut process, trial.size, sample)?;
    if let Some(before) = before {
        let after = queue_times(&process)?.into_iter().zip(before);
        let meanwhile = Vec::from_iter(after.map(|((bound, now), (_, then))| (bound, now - then)));
        let p99 = quantile_bound(0.99, &meanwhile).context("no parent was queued")?;
        sample.set("queue_p99_ms", p99 * 1e3);
    }
    Ok(())
}

/// A contender has caught up when it has served the edits that it missed, and has gone idle.
fn restart(
    cluster: &Cluster,
    contender: &Installed,
    parents: u32,
    sample: &mut Sample,
) -> Result<Process> {
    let mut edited = (0..EDITS_WHILE_DOWN).map(|edit| edit * parents / EDITS_WHILE_DOWN);
    edited.try_for_each(|index| cluster.edit_parent(index, "missed"))?;
    let mut watch = cluster.watch("App")?;
    let mut process = contender.start()?;
    let served = watch.converged(&mut process, EDITS_WHILE_DOWN)?;
    sample.set("restart_edits_seconds", (served - process.started).as_secs_f64());
    sample.set("restart_seconds", (process.settle()? - process.started).as_secs_f64());
    sample.set("restart_cpu", process.cpu()?);
    if let Installed::Host(_) = contender {
        let passes = metric(&process, "kubegraft_passes_total")?;
        ensure!(passes >= f64::from(parents), "the host went idle after only {passes} passes");
    }
    Ok(process)
}

/// Edits parents at a steady rate, whether or not the contender keeps up.
fn churn(
    cluster: &Cluster,
    process: &mut Process,
    parents: u32,
    sample: &mut Sample,
) -> Result<()> {
    let mut children = cluster.watch("ConfigMap")?;
    let (own, [api_server, _], start) = (process.cpu()?, cluster.server_cpu()?, Instant::now());
    let mut due = HashMap::new();
    for edit in 0..STEADY_EDITS {
        let (mode, at) = (edit.to_string(), start + BETWEEN_EDITS * edit);
        std::thread::sleep(at.saturating_duration_since(Instant::now()));
        cluster.edit_parent(edit * parents / STEADY_EDITS, &mode)?;
        due.insert(mode, at);
    }
    let mut millis = vec![];
    while !due.is_empty() {
        let mut sent = None;
        let written = children.until(process, |child: Value| {
            sent = child["data"]["MODE"].as_str().and_then(|mode| due.remove(mode));
            sent.is_some()
        })?;
        millis.extend(sent.map(|sent| (written - sent).as_secs_f64() * 1e3));
    }
    sample.set_percentiles("churn_", millis);
    process.settle()?;
    let per_edit = |seconds: f64| seconds * 1e3 / f64::from(STEADY_EDITS);
    sample.set("churn_cpu_ms", per_edit(process.cpu()? - own));
    sample.set("churn_api_server_cpu_ms", per_edit(cluster.server_cpu()?[0] - api_server));
    Ok(())
}

/// The upper bound and the cumulative count of each bucket.
fn queue_times(host: &Process) -> Result<Vec<(f64, f64)>> {
    let bucket = |line: &String| {
        let bound = line.split("le=\"").nth(1).and_then(|rest| rest.split('"').next());
        Ok((bound.context("a bucket has no bound")?.parse()?, sample_value(line)?))
    };
    samples(host, "workqueue_queue_duration_seconds_bucket")?.iter().map(bucket).collect()
}
