//! Wasmtime's settings, which the host and the compiler's process must share.

use wasmtime::{Config, Engine, WasmBacktraceDetails};

use crate::pool;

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

/// An engine with a pool of memories. If the system refuses the pool's address space, as under
/// `ulimit -v`, each instance maps its own memory.
pub(super) fn engine() -> wasmtime::Result<Engine> {
    Engine::new(config().allocation_strategy(pool::config())).or_else(|why| {
        tracing::warn!(
            "passes will be slower, as there is no room for a pool of memories: {why:#}"
        );
        Engine::new(&config())
    })
}
