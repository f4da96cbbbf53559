//! An application's view of a Valkey cluster whose pods really run. The client is `valkey-cli -c`,
//! which follows the cluster's redirections. The tests and the demo share this.

use std::io::{self, BufRead, BufReader, PipeReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kubegraft_testkit::local::{Api, PodNetwork, condition};
use parking_lot::Mutex;

/// This many writes in a row go to one slot, so that one command reads them back.
const WRITES_PER_SLOT: u64 = 32;
/// How long a writer backs off once a write has failed.
const BACKOFF: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub struct ValkeyClient {
    pub cli: PathBuf,
    pub network: PodNetwork,
    pub api: Api,
    pub namespace: String,
    pub password: String,
}

impl ValkeyClient {
    /// `valkey-cli`, where it can reach the pods.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.cli);
        self.network.enter(command.env("VALKEYCLI_AUTH", &self.password));
        command
    }

    /// The address of any server that is ready, as the Service would choose it.
    pub fn any_server(&self) -> Result<String> {
        let mut pods = self.api.list("Pod", &self.namespace, "valkey.kubegraft.dev/cluster")?;
        pods.retain(|pod| {
            condition(pod, "Ready")["status"] == "True"
                && pod["metadata"]["deletionTimestamp"].is_null()
        });
        let address = fastrand::choice(&pods).and_then(|pod| pod["status"]["podIP"].as_str());
        Ok(address.context("no server is ready")?.into())
    }

    /// Writes one new key after another, with no pause, until the writer is stopped or dropped.
    pub fn start_writing(&self) -> Writer {
        let (client, shared) = (self.clone(), Arc::<Shared>::default());
        let writing = shared.clone();
        Writer { shared, thread: Some(std::thread::spawn(move || client.write(&writing))) }
    }

    fn write(&self, shared: &Shared) {
        let mut session = None;
        for number in (1..).take_while(|_| !shared.stopped.load(Ordering::Relaxed)) {
            let open = session.take().map_or_else(|| Session::open(self), Ok);
            // A new key's answer is its value, so no other line can pass for the acknowledgement.
            let written = open.and_then(|mut session| {
                session.expect(&format!("INCRBY {} {number}", key(number)), &[number])?;
                Ok(session)
            });
            session = written.ok();
            if session.is_some() {
                shared.writes.lock().acknowledged.push(number);
            } else {
                shared.writes.lock().failed += 1;
                std::thread::sleep(BACKOFF);
            }
        }
    }

    /// Fails at the first acknowledged write that the cluster does not have.
    pub fn read_back(&self, writes: &Writes) -> Result<()> {
        let mut session = Session::open(self)?;
        let same_slot = |a: &u64, b: &u64| a / WRITES_PER_SLOT == b / WRITES_PER_SLOT;
        writes.acknowledged.chunk_by(same_slot).try_for_each(|numbers| {
            let keys: Vec<_> = numbers.iter().copied().map(key).collect();
            let read = session.expect(&format!("MGET {}", keys.join(" ")), numbers);
            read.context("an acknowledged write does not read back")
        })
    }

    /// Fails unless `valkey-cli --cluster check` has nothing but good news.
    pub fn check(&self) -> Result<()> {
        let server = format!("{}:6379", self.any_server()?);
        let output = self.command().args(["--cluster", "check", &server]).output()?;
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let good = ["[OK] All nodes agree", "[OK] All 16384 slots covered"];
        let bad = ["[ERR]", "[WARNING]", "Could not connect"];
        let has = |text| said.contains(text);
        ensure!(
            output.status.success() && good.into_iter().all(has) && !bad.into_iter().any(has),
            "valkey-cli --cluster check says:\n{said}"
        );
        Ok(())
    }
}

fn key(number: u64) -> String {
    format!("{{{}}}:{number}", number / WRITES_PER_SLOT)
}

/// What became of a writer's writes so far.
#[derive(Clone, Default)]
pub struct Writes {
    pub acknowledged: Vec<u64>,
    /// These were refused or had no answer, so they may or may not be stored.
    pub failed: usize,
}

#[derive(Default)]
struct Shared {
    writes: Mutex<Writes>,
    stopped: AtomicBool,
}

pub struct Writer {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

impl Writer {
    pub fn acknowledged(&self) -> usize {
        self.shared.writes.lock().acknowledged.len()
    }

    pub fn writes(&self) -> Writes {
        self.shared.writes.lock().clone()
    }

    pub fn stop(mut self) -> Writes {
        self.shared.stopped.store(true, Ordering::Relaxed);
        self.thread.take().expect("only this takes it").join().expect("the writer has panicked");
        self.writes()
    }
}

/// This does not wait, since the server that has the last write may be frozen.
impl Drop for Writer {
    fn drop(&mut self) {
        self.shared.stopped.store(true, Ordering::Relaxed);
    }
}

/// One `valkey-cli -c`, which gets a command at a time.
struct Session {
    process: Child,
    output: BufReader<PipeReader>,
}

impl Session {
    fn open(client: &ValkeyClient) -> Result<Self> {
        let (reader, writer) = io::pipe()?;
        let mut command = client.command();
        command.args(["-c", "-t", "5", "-h", &client.any_server()?]).stdin(Stdio::piped());
        let process = command.stdout(writer.try_clone()?).stderr(writer).spawn()?;
        Ok(Self { process, output: BufReader::new(reader) })
    }

    /// Sends a command whose answer should be these numbers.
    fn expect(&mut self, command: &str, numbers: &[u64]) -> Result<()> {
        let input = self.process.stdin.as_mut().context("valkey-cli has no input")?;
        input.write_all(format!("{command}\n").as_bytes())?;
        let lines = (&mut self.output).lines().map_while(Result::ok);
        let mut answers = lines.filter(|line| !line.starts_with("-> Redirected"));
        numbers.iter().try_for_each(|number| {
            let answer = answers.next().context("valkey-cli has ended")?;
            ensure!(answer == number.to_string(), "{} is {answer:?}", key(*number));
            Ok(())
        })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
