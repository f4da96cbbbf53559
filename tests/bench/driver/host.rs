//! kubegraft in a benchmark's cluster.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use kubegraft_core::model::json::sha256;

use crate::cluster::{Cluster, sample_value};
use crate::files::{module, repo};
use crate::process::Process;

/// Compiled modules outlive a round, because only one scenario measures a compile.
const WARM_CACHE: &str = "target/bench/cache";

pub struct Host<'a> {
    cluster: &'a Cluster,
    binary: &'a Path,
    kubeconfig: PathBuf,
    /// The running host's `XDG_CACHE_HOME`.
    pub cache: PathBuf,
}

impl<'a> Host<'a> {
    pub fn install(cluster: &'a Cluster, binary: &'a Path) -> Result<Self> {
        let mut host =
            Self { cluster, binary, kubeconfig: PathBuf::new(), cache: repo(WARM_CACHE) };
        host.run_command(&["install"])?;
        host.kubeconfig = cluster.plane.account_kubeconfig("kubegraft-system", "kubegraft")?;
        Ok(host)
    }

    /// A stopped host whose cluster has `app` in service.
    pub fn with_app(cluster: &'a Cluster, binary: &'a Path) -> Result<Self> {
        Self::with_module(cluster, binary, module("app").as_ref())
    }

    /// The same with another build of `app`.
    pub fn with_module(cluster: &'a Cluster, binary: &'a Path, file: &Path) -> Result<Self> {
        let host = Self::install(cluster, binary)?;
        let _running = host.start()?;
        host.load(file, &["--name", "app"])?;
        Ok(host)
    }

    pub fn start(&self) -> Result<Process> {
        self.start_with(&[])
    }

    pub fn start_with(&self, args: &[&str]) -> Result<Process> {
        self.run(self.cluster.plane.command(self.binary), args)
    }

    /// Starts it as the argument of another program, such as a profiler.
    pub fn start_under(&self, program: &str, options: &[String], args: &[&str]) -> Result<Process> {
        let mut command = self.cluster.plane.command(program);
        command.args(options).arg(self.binary);
        self.run(command, args)
    }

    fn run(&self, mut command: Command, args: &[&str]) -> Result<Process> {
        // With the same identity, it need not wait for its predecessor's Lease to run out.
        command.args(["run", "--listen=127.0.0.1:0", "--identity=bench", "--log-format=json"]);
        command.env("KUBECONFIG", &self.kubeconfig).env("XDG_CACHE_HOME", &self.cache);
        command.args(args).env_remove("RUST_LOG");
        Process::start(command, self.cluster.plane.dir().join("host.log"))
    }

    pub fn load(&self, file: impl AsRef<Path>, args: &[&str]) -> Result<()> {
        self.run_command(&[&["load", &file.as_ref().to_string_lossy(), "--yes"], args].concat())
    }

    fn run_command(&self, args: &[&str]) -> Result<()> {
        let mut command = self.cluster.plane.command(self.binary);
        let output = command.args(args).env("XDG_CACHE_HOME", repo(WARM_CACHE)).output()?;
        let said = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "kubegraft {} failed:\n{said}", args.join(" "));
        Ok(())
    }

    /// A copy of `app` with a digest of its own. It differs by a custom section, which does not
    /// reach the compiled code, so it gets `app`'s entry in the cache and needs no compile.
    pub fn variant(&self, number: u32) -> Result<PathBuf> {
        let mut wasm = fs::read(module("app"))?;
        let original = sha256(&wasm);
        wasm.extend(b"\0\x06\x01v");
        wasm.extend(number.to_le_bytes());
        let (digest, compiled) = (sha256(&wasm), self.cache.join("kubegraft/compiled"));
        for entry in fs::read_dir(&compiled)? {
            let name = entry?.file_name();
            if let Some(suffix) = name.to_string_lossy().strip_prefix(&original) {
                let link = compiled.join(format!("{digest}{suffix}"));
                if !link.exists() {
                    fs::hard_link(compiled.join(&name), link)?;
                }
            }
        }
        let file = self.cluster.plane.dir().join("variant.wasm");
        fs::write(&file, wasm)?;
        Ok(file)
    }
}

/// The running host's lines of metrics that start with this text.
pub fn samples(host: &Process, prefix: &str) -> Result<Vec<String>> {
    let log = fs::read_to_string(host.log())?;
    let address = log.split(r#""address":""#).nth(1).and_then(|rest| rest.split('"').next());
    let mut stream = TcpStream::connect(address.context("the host is not listening")?)?;
    stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n")?;
    let mut answer = String::new();
    stream.read_to_string(&mut answer)?;
    Ok(answer.lines().filter(|line| line.starts_with(prefix)).map(String::from).collect())
}

/// The sum of those [`samples`].
pub fn metric(host: &Process, prefix: &str) -> Result<f64> {
    samples(host, prefix)?.iter().map(|line| sample_value(line)).sum()
}

/// Waits until a module has had this many passes since the host started, and the host is idle.
pub fn await_passes(host: &mut Process, module: &str, count: u32) -> Result<()> {
    let (since, passes) =
        (Instant::now(), format!("kubegraft_passes_total{{controller={module:?}"));
    host.settle()?;
    while metric(host, &passes)? < f64::from(count) {
        host.check(since)?;
        std::thread::sleep(Duration::from_millis(100));
        host.settle()?;
    }
    Ok(())
}
