//! Compiles in a short-lived child process.
//!
//! The compiler leaves hundreds of megabytes on the heap, and a crafted module can make it use far
//! more. In a child, that is limited, and gone when the child exits.

use std::io::{self, Read, Seek, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use kubegraft_core::model::text;
use ring::digest;
use rustix::process::{Resource, Rlimit, Signal, setrlimit};
use tempfile::NamedTempFile;
use wasmtime::Engine;

use crate::engine;
use crate::error::LoadError;

/// The hidden subcommand that calls [`compile_in_this_process`].
pub const COMPILE_COMMAND: &str = "compile-module";

const MAX_COMPILE_SECONDS: u64 = 180;
const MAX_COMPILE_BYTES: u64 = 2 << 30;
/// The child's exit code when the module is at fault.
const INVALID_MODULE: i32 = 3;
pub(super) const CHECKSUM_BYTES: u64 = 32;

/// Reads a component from standard input, and writes its compiled form and a checksum to standard
/// output. Returns the process's exit code.
pub fn compile_in_this_process() -> u8 {
    // The soft limit on time sends SIGXCPU, so a SIGKILL is known to come from outside.
    let limits = [
        (Resource::Cpu, MAX_COMPILE_SECONDS, MAX_COMPILE_SECONDS + 10),
        (Resource::Data, MAX_COMPILE_BYTES, MAX_COMPILE_BYTES),
        (Resource::Core, 0, 0),
    ];
    for (resource, soft, hard) in limits {
        // This fails only where the limit is already lower.
        _ = setrlimit(resource, Rlimit { current: Some(soft), maximum: Some(hard) });
    }
    let mut wasm = vec![];
    let result = io::stdin()
        .read_to_end(&mut wasm)
        .map(|_| Engine::new(&engine::config())?.precompile_component(&wasm));
    let written = result.and_then(|compiled| match compiled {
        Ok(code) => {
            let mut out = io::stdout().lock();
            out.write_all(&code)?;
            out.write_all(digest::digest(&digest::SHA256, &code).as_ref())?;
            out.flush().map(|()| 0)
        }
        Err(why) => write!(io::stderr(), "{why:#}").map(|()| INVALID_MODULE as u8),
    });
    written.unwrap_or_else(|why| {
        eprint!("{why}");
        1
    })
}

/// Compiles a module by running `compiler` as a child, and stores the result at `path` in `dir`.
/// The outer error is one of input or output.
pub(super) fn compile_in_child(
    compiler: &Path,
    dir: &Path,
    wasm: &[u8],
    path: &Path,
) -> io::Result<Result<(), LoadError>> {
    let mut input = tempfile::tempfile_in(dir)?;
    input.write_all(wasm)?;
    input.rewind()?;
    let output = NamedTempFile::new_in(dir)?;
    let child = Command::new(compiler)
        .arg(COMPILE_COMMAND)
        .env_clear()
        .env("RAYON_NUM_THREADS", std::thread::available_parallelism()?.get().min(4).to_string())
        .stdin(input)
        .stdout(output.reopen()?)
        .stderr(Stdio::piped())
        .output()?;
    let said = text::line(&String::from_utf8_lossy(&child.stderr), 600);
    match child.status.code() {
        Some(0) => output.persist(path).map(|_| Ok(())).map_err(|failed| failed.error),
        Some(INVALID_MODULE) => {
            Ok(Err(LoadError::Module(format!("the module is not valid WebAssembly: {said}"))))
        }
        Some(1) => Err(io::Error::other(said)),
        _ => Ok(Err(stopped(child.status))),
    }
}

/// Blames the module for a compiler that hit a limit, and the machine for one that was killed.
fn stopped(status: ExitStatus) -> LoadError {
    let limits = format!(
        "{MAX_COMPILE_SECONDS} s of processor time and {} GiB of memory",
        MAX_COMPILE_BYTES >> 30
    );
    let from_outside = [Signal::KILL, Signal::TERM, Signal::INT].map(Signal::as_raw);
    match status.signal().is_some_and(|signal| from_outside.contains(&signal)) {
        true => LoadError::Machine(format!(
            "the compiler was killed ({status}); let it have up to {limits}"
        )),
        false => LoadError::Module(format!(
            "the compiler stopped ({status}); a module must compile within {limits}"
        )),
    }
}
