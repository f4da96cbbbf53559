//! The scenario that measures one call of a module, in time and in instructions.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::cluster::{Cluster, parent_name};
use crate::contender::{Contender, Installed};
use crate::files::repo;
use crate::host::{Host, metric};
use crate::sample::Sample;
use crate::scenarios::{Trial, resume, serve};

const CALLS: &str = "kubegraft_guest_time_seconds_count";
const NATIVE_CALLS: u32 = 5000;
/// The functions whose time is the guest's time.
const SANDBOX: [&str; 2] = [
    "<kubegraft_sandbox::module::Module as kubegraft_core::model::guest::Guest>::start",
    "<kubegraft_sandbox::instance::Running as kubegraft_core::model::guest::Instance>::call",
];

/// Fails before any time is spent, if instructions could not be counted.
pub fn check_tools(binary: &Path) -> Result<()> {
    let found = Command::new("valgrind").arg("--version").output();
    found.context("`call` needs Valgrind; install it, or name the other scenarios")?;
    let symbols = Command::new("nm").arg("--demangle").arg(binary).output();
    let symbols = symbols.context("`call` needs `nm`, from binutils")?.stdout;
    let symbols = String::from_utf8_lossy(&symbols);
    for function in SANDBOX {
        ensure!(
            symbols.contains(function),
            "{binary:?} has no symbol {function}; `call` needs a binary that is not stripped"
        );
    }
    Ok(())
}

pub fn call(cluster: &Cluster, trial: &Trial, sample: &mut Sample) -> Result<()> {
    let contender = trial.contender.install(cluster, trial.binary)?;
    drop(serve(cluster, &contender, trial.size, &mut Sample::default())?);
    // With one worker and nothing to write, no call waits for a core.
    cluster.patch("PolicyModule", "app", &json!({ "spec": { "limits": { "workers": 1 } } }))?;
    drop(resume(&contender, trial.size)?);
    let process = resume(&contender, trial.size)?;
    let seconds = metric(&process, "kubegraft_guest_time_seconds_sum")?;
    sample.set("sandbox_us", seconds / metric(&process, CALLS)? * 1e6);
    drop(process);
    let (Contender::Kubegraft, Installed::Host(host)) = (trial.contender, contender) else {
        return Ok(());
    };

    let mut inputs = vec![];
    for kind in ["App", "Deployment"] {
        let mut object = cluster.get(kind, &parent_name(0))?;
        object["metadata"].as_object_mut().map(|metadata| metadata.remove("managedFields"));
        inputs.push(object.to_string());
    }
    let program = repo("target/contender/examples/native-call");
    let native = |command: &mut Command, calls: u32| {
        let output = command.arg(calls.to_string()).args(&inputs).output();
        let output = output.with_context(|| format!("cannot run {:?}", command.get_program()))?;
        ensure!(
            output.status.success(),
            "native-call: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(String::from_utf8(output.stdout)?.trim().parse::<f64>()?)
    };
    sample.set("native_us", native(&mut Command::new(&program), NATIVE_CALLS)? * 1e6);

    let (counts, calls) = (cluster.plane.dir().join("callgrind.out"), f64::from(trial.size));
    let counted = |function: &str| {
        let options = callgrind(&counts, &[function]);
        native(Command::new("valgrind").args(options).arg(&program), trial.size)?;
        total(&counts)
    };
    let native_total = counted("native_call::reconcile")? - counted("native_call::encode")?;
    sample.set("native_kilo", native_total / calls / 1e3);
    sample.set("sandbox_kilo", count_in_host(&host, &counts, calls)? / 1e3);
    Ok(())
}

/// The options with which Valgrind counts the instructions of these functions and all that they call.
fn callgrind(counts: &Path, functions: &[&str]) -> Vec<String> {
    let fixed = ["--tool=callgrind".into(), format!("--callgrind-out-file={}", counts.display())];
    let toggles = functions.iter().map(|function| format!("--toggle-collect={function}"));
    fixed.into_iter().chain(toggles).collect()
}

fn total(counts: &Path) -> Result<f64> {
    let text = std::fs::read_to_string(counts)?;
    let total = text.lines().find_map(|line| line.strip_prefix("totals: ")?.parse().ok());
    total.filter(|total| *total > 0.0).context("Valgrind counted nothing")
}

/// The instructions of one call, in a host that has nothing to write.
fn count_in_host(host: &Host, counts: &Path, parents: f64) -> Result<f64> {
    let options = callgrind(counts, &SANDBOX);
    let mut process = host.start_under("valgrind", &options, &["--lease-duration=600"])?;
    let since = Instant::now();
    while !metric(&process, CALLS).is_ok_and(|calls| calls >= parents) {
        process.check(since)?;
        std::thread::sleep(Duration::from_millis(500));
    }
    let calls = metric(&process, CALLS)?;
    // Valgrind writes its counts when the program ends by itself.
    kill_process(Pid::from_raw(process.id().try_into()?).context("it has no id")?, Signal::TERM)?;
    process.await_end();
    Ok(total(counts)? / calls)
}
