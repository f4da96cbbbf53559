//! Turns the bytes of a `.wasm` file into a module that is ready to run.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use wasmtime::Engine;
use wasmtime::component::{HasSelf, Linker};

use crate::binary::check_binary;
use crate::cache::Cache;
use crate::engine::engine;
use crate::error::LoadError;
use crate::instance::Module;
use crate::store_data::StoreData;
use crate::{host, pool, wasi};

/// How often a running guest's processor time is checked.
const EPOCH_INTERVAL: Duration = Duration::from_millis(50);

/// The Wasm engine, and the folder of compiled modules.
pub struct Sandbox {
    linker: Linker<StoreData>,
    cache: Cache,
    pool_waiters: Arc<pool::PoolWaiters>,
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
                std::thread::sleep(EPOCH_INTERVAL);
            }
        })?;
        let cache = Cache::open(cache_dir, binary, linker.engine())?;
        Ok(Arc::new(Self { linker, cache, pool_waiters: Arc::default() }))
    }

    /// Checks and compiles a module, and reads its manifest. This blocks, for seconds on a first
    /// compile.
    pub fn load(&self, wasm: &[u8]) -> Result<Arc<Module>, LoadError> {
        let module_fault = |error: anyhow::Error| LoadError::Module(error.to_string());
        check_binary(wasm).map_err(module_fault)?;
        let digest = kubegraft_core::model::json::sha256(wasm);
        let component = self.cache.component(self.linker.engine(), &digest, wasm)?;
        let module = Module::new(&self.linker, &component, digest, self.pool_waiters.clone());
        module.map(Arc::new).map_err(module_fault)
    }
}

fn link() -> wasmtime::Result<Linker<StoreData>> {
    let mut linker = Linker::new(&engine()?);
    host::FullPolicy::add_to_linker::<_, HasSelf<_>>(&mut linker, |data| data)?;
    wasi::add_to_linker(&mut linker, StoreData::wasi)?;
    Ok(linker)
}
