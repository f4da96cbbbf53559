//! A revision that is ready to run: its code, its configuration and its informers.

use std::sync::Arc;

use kubegraft_api::Revision;
use kubegraft_cluster::{Cache, Informers};
use kubegraft_core::model::{
    Caller, Context, Guest, Hook, Instance, Limits, Manifest, Outcome, Plan, Trap, Verdict, World,
};
use kubegraft_core::pass::Pass;
use kubegraft_sandbox::Module;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub struct Loaded {
    pub revision: Revision,
    pub code: Arc<Module>,
    pub informers: Arc<Informers>,
    /// For previews. It reads straight from `informers` and registers nothing, and it plans as if the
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
        caller: Arc<dyn Caller>,
    ) -> Self {
        let context =
            Arc::new(Context { revision: revision.id.clone(), approved: true, ..context });
        let informers = Informers::open(cache, &context);
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let permits = Arc::new(Semaphore::new(cores.clamp(3, 8)));
        let guest =
            Arc::new(LimitedGuest { code: code.clone(), permits, runtime: Handle::current() });
        let pass = Pass { context, guest, reader: informers.clone(), caller };
        Self { revision, code, pass, informers }
    }

    pub fn id(&self) -> &str {
        &self.revision.id
    }

    pub fn manifest(&self) -> &Arc<Manifest> {
        &self.pass.context.manifest
    }
}

/// A module of which only a few instances run at once, however many passes wait for their writes.
/// That bounds its memory, and its share of the processors when it spins.
struct LimitedGuest {
    code: Arc<Module>,
    permits: Arc<Semaphore>,
    runtime: Handle,
}

struct LimitedInstance {
    instance: Box<dyn Instance>,
    _permit: OwnedSemaphorePermit,
}

impl Guest for LimitedGuest {
    fn manifest(&self) -> &Arc<Manifest> {
        self.code.manifest()
    }

    fn start(&self, world: Arc<dyn World>, limits: Limits) -> Result<Box<dyn Instance>, Trap> {
        let permit = self.runtime.block_on(self.permits.clone().acquire_owned());
        let _permit = permit.expect("the semaphore is never closed");
        Ok(Box::new(LimitedInstance { instance: self.code.start(world, limits)?, _permit }))
    }
}

impl Instance for LimitedInstance {
    fn call(&mut self, hook: Hook) -> Result<(Outcome, Plan), Trap> {
        self.instance.call(hook)
    }

    fn diff(&mut self, live: &str, desired: &str) -> Result<Verdict, Trap> {
        self.instance.diff(live, desired)
    }
}
