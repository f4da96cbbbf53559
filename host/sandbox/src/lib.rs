//! Runs modules. This is the only part of the host that knows about Wasmtime.

mod binary;
mod budget;
mod compile;
mod host;
mod instance;
mod pool;
mod wasi;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use wasmtime::component::{HasSelf, Linker};
use wasmtime::{Config, Engine, WasmBacktraceDetails};

pub use binary::check_binary;
pub use compile::{COMPILE_COMMAND, compile_in_this_process};
pub use instance::Module;

/// How often a running guest's processor time is checked.
const TICK: Duration = Duration::from_millis(50);

/// Why a module cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// The fault is in the module, and trying again will not help.
    #[error("{0}")]
    Module(String),
    /// The fault is in this machine, such as a full disk.
    #[error("{0}")]
    Machine(String),
}

/// The Wasm engine, and the folder of compiled modules.
pub struct Sandbox {
    linker: Linker<host::State>,
    cache: compile::Cache,
    vacancies: Arc<pool::Vacancies>,
}

fn config() -> Config {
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

/// Where the pool's address space is refused, as under `ulimit -v`, each instance maps its own.
fn engine() -> wasmtime::Result<Engine> {
    Engine::new(config().allocation_strategy(pool::config())).or_else(|why| {
        tracing::warn!(
            "passes will be slower, as there is no room for a pool of memories: {why:#}"
        );
        Engine::new(&config())
    })
}

impl Sandbox {
    /// A sandbox that keeps compiled code under `cache_dir`, or in the user's cache folder.
    pub fn new(cache_dir: Option<&Path>) -> anyhow::Result<Arc<Self>> {
        // On Linux this name still works after the binary has been replaced on disk.
        let linux = Some(PathBuf::from("/proc/self/exe")).filter(|path| path.exists());
        let binary = linux.map_or_else(std::env::current_exe, Ok)?;
        let linker = link().map_err(|why| anyhow::anyhow!("cannot start Wasmtime: {why:#}"))?;
        let engine = linker.engine().weak();
        std::thread::Builder::new().name("epoch".into()).spawn(move || {
            while engine.upgrade().inspect(Engine::increment_epoch).is_some() {
                std::thread::sleep(TICK);
            }
        })?;
        let cache = compile::Cache::open(cache_dir, binary, linker.engine())?;
        Ok(Arc::new(Self { linker, cache, vacancies: Arc::default() }))
    }

    /// Checks and compiles a module, and reads its manifest. This blocks, for seconds on a first
    /// compile.
    pub fn load(&self, wasm: &[u8]) -> Result<Arc<Module>, LoadError> {
        let module_fault = |error: anyhow::Error| LoadError::Module(error.to_string());
        check_binary(wasm).map_err(module_fault)?;
        let digest = kubegraft_core::model::json::sha256(wasm);
        let component = self.cache.component(self.linker.engine(), &digest, wasm)?;
        let module = Module::new(&self.linker, &component, digest, self.vacancies.clone());
        module.map(Arc::new).map_err(module_fault)
    }
}

fn link() -> wasmtime::Result<Linker<host::State>> {
    let mut linker = Linker::new(&engine()?);
    host::FullPolicy::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
    wasi::add_to_linker(&mut linker)?;
    Ok(linker)
}
