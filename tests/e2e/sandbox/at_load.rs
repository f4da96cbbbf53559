//! Files that go wrong before their first pass.

use std::process::Command;

use kubegraft_registry::storage;
use rustix::process::{Pid, Signal, kill_process};
use wasmparser::{Parser, Payload};

use super::helpers::{assert_serving, capped_host};
use crate::rig::*;

/// The probe, with one more core module that is instantiated at start-up.
fn probe_starting_with(sections: &[u8]) -> Vec<u8> {
    let mut wasm = std::fs::read(module("test-probe")).unwrap();
    let payloads = Parser::new(0).parse_all(&wasm).map(Result::unwrap);
    let index =
        payloads.filter(|payload| matches!(payload, Payload::ModuleSection { .. })).count() as u8;
    let core = [b"\0asm\x01\0\0\0", sections].concat();
    wasm.extend([&[1, core.len() as u8], &core[..], &[2, 4, 1, 0, index, 0]].concat());
    wasm
}

/// Puts the bytes into the PolicyModule behind `load`'s back, and expects the host to refuse them.
fn assert_refused(t: &Rig, wasm: &[u8], cause: &str) {
    let (source, chunks) = storage::pack(wasm);
    chunks.into_iter().for_each(|chunk| drop(t.in_namespace("kubegraft-system").apply(chunk)));
    t.patch("PolicyModule", &t.name("probe"), json!({ "spec": { "source": source } }));
    let module = t.wait_until("PolicyModule", &t.name("probe"), |module| {
        module["status"]["observedGeneration"] == module["metadata"]["generation"]
            && module["status"]["conditions"][1]["type"] == "Stalled"
    });
    let message = condition(&module, "Stalled")["message"].as_str().unwrap();
    assert!(message.contains(cause) && message.contains("keeps serving"), "{message}");
    assert_serving(t, cause);
}

#[test]
fn a_module_that_spins_or_grows_before_its_first_pass_is_refused() {
    let t = Rig::shared();
    let _host = capped_host(&t);
    t.load_probe(&[]).ok();
    // A type, a function, a start section that names it, and its body: `loop br 0 end`.
    let spins =
        [1, 4, 1, 0x60, 0, 0, 3, 2, 1, 0, 8, 1, 0, 10, 9, 1, 7, 0, 3, 0x40, 0x0c, 0, 0x0b, 0x0b];
    assert_refused(
        &t,
        &probe_starting_with(&spins),
        "start-up: the module exceeded its time limit",
    );
    // Two memories of 192 MiB: each is within the limit, and their sum is not.
    let greedy = [5, 7, 2, 0, 0x80, 0x18, 0, 0x80, 0x18];
    assert_refused(
        &t,
        &probe_starting_with(&greedy),
        "start-up: the module exceeded its memory limit",
    );
    // A table of 300,000 functions.
    let long = [4, 6, 1, 0x70, 0, 0xe0, 0xa7, 0x12];
    assert_refused(&t, &probe_starting_with(&long), "exceeds the limit of 65536");
    let describing = std::fs::read(t.probe_describing("loop")).unwrap();
    assert_refused(&t, &describing, "describe: the module exceeded its time limit");
}

#[test]
fn a_decompression_bomb_and_an_oversized_file_are_refused() {
    let t = Rig::shared();
    let _host = capped_host(&t);
    t.load_probe(&[]).ok();
    assert_refused(&t, &vec![0; 65 << 20], "unpacks to more than the limit of 64 MiB");
    offline(&["inspect", "/dev/zero"]).fails(&["larger than the limit of 64 MiB"]);
}

#[test]
fn a_compile_that_exceeds_its_limit_is_refused_by_name() {
    // The compiler inherits a limit that is lower than its own.
    let cache = tempfile::tempdir().unwrap();
    let mut inspect = Command::new("sh");
    inspect.args([
        "-c",
        r#"ulimit -S -t 1 && ulimit -H -t 60 && exec "$@""#,
        "sh",
        env!("CARGO_BIN_EXE_kubegraft"),
    ]);
    let output =
        inspect.args(["inspect", &module("aerospike")]).env("XDG_CACHE_HOME", cache.path());
    let said = String::from_utf8(output.output().unwrap().stderr).unwrap();
    assert!(said.contains("the compiler stopped") && said.contains("180 s"), "{said}");
}

#[test]
fn a_compiler_that_is_killed_is_started_again() {
    let t = Rig::shared();
    let cache = tempfile::tempdir().unwrap();
    let host = t.host_with(None, &["--cache-dir", cache.path().to_str().unwrap()]);
    std::thread::scope(|scope| {
        scope.spawn(|| t.load_probe(&[]).ok());
        let compiler = wait_for("the compiler", || {
            let threads = std::fs::read_dir(format!("/proc/{}/task", host.pid())).unwrap();
            let children = threads.flatten().map(|thread| thread.path().join("children"));
            let listed = children.flat_map(std::fs::read_to_string).collect::<String>();
            listed.split(' ').next().unwrap().parse().ok().and_then(Pid::from_raw)
        });
        kill_process(compiler, Signal::KILL).unwrap();
    });
    host.wait_log("the compiler was killed");
}

#[test]
fn overwriting_the_module_and_the_compile_cache_harms_no_running_host() {
    let t = Rig::shared();
    let cache = tempfile::tempdir().unwrap();
    let host = t.host_with(None, &["--cache-dir", cache.path().to_str().unwrap()]);
    let file = t.file("probe.wasm", std::fs::read(module("test-probe")).unwrap());
    t.load_file("probe", &file, &["--yes"]).ok();
    t.set_probe("busy", json!({ "requeueMs": 100 }));

    let cached = std::fs::read_dir(cache.path().join("compiled"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let cached: Vec<_> = cached
        .filter(|path| path.extension().is_some_and(|extension| extension == "cwasm"))
        .collect();
    assert_eq!(cached.len(), 1);
    for path in [&cached[0], &file.into()] {
        let whole = std::fs::read(path).unwrap();
        std::fs::write(path, &whole[..whole.len() / 2]).unwrap();
        assert_serving(&t, "after half a file");
        std::fs::write(path, vec![0xcc; whole.len()]).unwrap();
        assert_serving(&t, "after garbage");
    }
    host.restart();
    assert_serving(&t, "after a restart");
}
