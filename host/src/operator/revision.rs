//! A revision that is ready to run: its code, its configuration and its watches.

use std::sync::Arc;

use parking_lot::{Condvar, Mutex};

use super::Host;
use super::report::State;
use crate::api::{PolicyModule, Revision};
use crate::cluster::{Cache, Sources};
use crate::model::{Context, Guest, Hook, Instance, Limits, Manifest, Outcome, Plan, Trap};
use crate::model::{Verdict, World};
use crate::pass::Pass;
use crate::sandbox::{LoadError, Module};
use crate::source::{FetchError, Mirror};

pub struct Loaded {
    pub revision: Revision,
    pub code: Arc<Module>,
    pub sources: Arc<Sources>,
    /// For previews. It reads straight from `sources` and registers nothing, and it plans as if the
    /// revision were approved, so that every prune shows.
    pub pass: Pass,
}

impl Loaded {
    /// Starts the watches that this revision needs and that are not yet running.
    pub fn new(
        revision: Revision,
        code: Arc<Module>,
        context: Context,
        cache: &Arc<Cache>,
    ) -> Self {
        let context =
            Arc::new(Context { revision: revision.id.clone(), approved: true, ..context });
        let sources = Sources::open(cache, &context);
        let guest = Arc::new(Rationed { code: code.clone(), slots: Arc::new(Slots::new()) });
        Self { revision, code, pass: Pass { context, guest, reader: sources.clone() }, sources }
    }

    pub(super) fn configure(
        module: &PolicyModule,
        revision: &Revision,
        code: Arc<Module>,
        cache: &Arc<Cache>,
    ) -> Result<Arc<Self>, State> {
        let context = module.context(code.manifest(), &revision.settings);
        let context = context.map_err(|why| State::stalled("BadSettings", why))?;
        Ok(Arc::new(Self::new(revision.clone(), code, context, cache)))
    }

    pub(super) fn id(&self) -> &str {
        &self.revision.id
    }
}

pub(super) const SOURCE_MISSING: &str = "SourceMissing";
pub(super) const BAD_SOURCE: &str = "BadSource";

impl From<FetchError> for State {
    fn from(error: FetchError) -> Self {
        match error {
            FetchError::Unavailable(why) => Self::retrying("SourceUnavailable", why),
            FetchError::Missing(why) => Self::retrying(SOURCE_MISSING, why),
            FetchError::Refused(why) => Self::stalled(BAD_SOURCE, why),
        }
    }
}

/// Fetches and verifies a revision's code, and compiles it unless `known` is that very code.
pub(super) async fn compile(
    host: &Host,
    revision: &Revision,
    known: Option<Arc<Module>>,
    mirror: Mirror,
) -> Result<Arc<Module>, State> {
    let wasm = host.options.fetcher.fetch(&host.client, &revision.source, mirror).await?;
    if let Some(code) = known {
        return Ok(code);
    }
    let sandbox = host.sandbox.clone();
    match tokio::task::spawn_blocking(move || sandbox.load(&wasm)).await {
        Ok(Ok(code)) => Ok(code),
        Ok(Err(LoadError::Module(why))) => Err(State::stalled("BadModule", why)),
        Ok(Err(LoadError::Machine(why))) => Err(State::retrying("CannotCompile", why)),
        Err(panic) => Err(State::stalled("BadModule", panic.to_string())),
    }
}

/// A module of which only a few instances run at once, however many passes wait for their writes.
/// That bounds its memory, and its share of the processors when it spins.
struct Rationed {
    code: Arc<Module>,
    slots: Arc<Slots>,
}

struct Slots {
    free: Mutex<usize>,
    freed: Condvar,
}

impl Slots {
    fn new() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self { free: Mutex::new(cores.clamp(3, 8)), freed: Condvar::new() }
    }
}

struct Slot(Arc<Slots>);

impl Drop for Slot {
    fn drop(&mut self) {
        *self.0.free.lock() += 1;
        self.0.freed.notify_one();
    }
}

struct InSlot {
    instance: Box<dyn Instance>,
    _slot: Slot,
}

impl Guest for Rationed {
    fn manifest(&self) -> &Arc<Manifest> {
        self.code.manifest()
    }

    fn start(&self, world: Arc<dyn World>, limits: Limits) -> Result<Box<dyn Instance>, Trap> {
        let mut free = self.slots.free.lock();
        self.slots.freed.wait_while(&mut free, |free| *free == 0);
        *free -= 1;
        drop(free);
        let _slot = Slot(self.slots.clone());
        Ok(Box::new(InSlot { instance: self.code.start(world, limits)?, _slot }))
    }
}

impl Instance for InSlot {
    fn call(&mut self, hook: Hook) -> Result<(Outcome, Plan), Trap> {
        self.instance.call(hook)
    }

    fn diff(&mut self, live: &str, desired: &str) -> Result<Verdict, Trap> {
        self.instance.diff(live, desired)
    }
}
