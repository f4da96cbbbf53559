//! Wasmtime's settings, which the host and the compiler's process must share.

use std::time::Duration;

use wasmtime::{Config, Engine, WasmBacktraceDetails};

use crate::pool;

/// How often a running guest's processor time is checked.
const EPOCH_INTERVAL: Duration = Duration::from_millis(50);

pub(super) fn config() -> Config {
    let mut config = Config::new();
    config
        .epoch_interruption(true)
        .max_wasm_stack(1 << 20)
        .cranelift_nan_canonicalization(true)
        .relaxed_simd_deterministic(true)
        .generate_address_map(false)
        .wasm_backtrace_details(WasmBacktraceDetails::Disable);
    config
}

/// The engine of passes, with a pool of memories. If the system refuses the pool's address space, as under
/// `ulimit -v`, each instance maps its own memory.
pub(super) fn for_passes() -> wasmtime::Result<Engine> {
    Engine::new(config().allocation_strategy(pool::config())).or_else(|why| {
        tracing::warn!(
            "passes will be slower, as there is no room for a pool of memories: {why:#}"
        );
        Engine::new(&config())
    })
}

/// The engine of drivers. They wait for seconds, so they take nothing from the passes' pool, and
/// mapping a memory costs little beside a connection.
pub(super) fn for_drivers() -> wasmtime::Result<Engine> {
    Engine::new(&config())
}

/// Interrupts the engine's guests at intervals, for as long as the engine lives.
pub(super) fn start_epochs(engine: &Engine) -> std::io::Result<()> {
    let engine = engine.weak();
    let tick = move || {
        while engine.upgrade().inspect(Engine::increment_epoch).is_some() {
            std::thread::sleep(EPOCH_INTERVAL);
        }
    };
    std::thread::Builder::new().name("epoch".into()).spawn(tick).map(drop)
}
