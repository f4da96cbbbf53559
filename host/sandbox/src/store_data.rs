//! What the host keeps for one instance, in its Wasmtime store.

use std::collections::BTreeMap;
use std::sync::Arc;

use kubegraft_core::model::{Connection, Level, Network, Plan, Verdict, World};
use kubegraft_core::pass::{Clock, SystemClock};
use wasmtime_wasi::{WasiCtxView, WasiView};

use crate::budget::Budget;
use crate::wasi::Wasi;

const MAX_LOG_LINES: usize = 100;
pub(super) const MAX_LINE_BYTES: usize = 4096;

/// What belongs to one instance.
pub(super) struct StoreData {
    /// Set in a pass. `describe` has neither this nor a network.
    pub(super) world: Option<Arc<dyn World>>,
    /// Set in a call.
    pub(super) network: Option<Arc<dyn Network>>,
    /// The driver's open connections, by their handles.
    pub(super) connections: BTreeMap<u32, Box<dyn Connection>>,
    call_seed: Option<[u8; 32]>,
    pub(super) budget: Budget,
    pub(super) wasi: Option<Box<Wasi>>,
    pub(super) plan: Plan,
    /// The live and the desired object of the `diff` under way.
    pub(super) compared: (String, String),
    pub(super) verdict: Verdict,
    pub(super) panic: Option<String>,
    logged: usize,
}

/// Shortens text to a number of bytes. Unlike a terminal line, it keeps its line breaks.
pub(super) fn truncate(mut text: String, limit: usize) -> String {
    if text.len() > limit {
        text.truncate(text.floor_char_boundary(limit));
        text.push('…');
        text.shrink_to_fit();
    }
    text
}

impl StoreData {
    pub(super) fn new(budget: Budget) -> Self {
        Self {
            world: None,
            network: None,
            connections: BTreeMap::new(),
            call_seed: None,
            budget,
            wasi: None,
            plan: Plan::default(),
            compared: Default::default(),
            verdict: Verdict::Host,
            panic: None,
            logged: 0,
        }
    }

    pub(super) fn for_pass(budget: Budget, world: Arc<dyn World>) -> Self {
        Self { world: Some(world), ..Self::new(budget) }
    }

    pub(super) fn for_call(budget: Budget, network: Arc<dyn Network>) -> Self {
        Self { network: Some(network), ..Self::new(budget) }
    }

    pub(super) fn call_seed(&mut self) -> [u8; 32] {
        *self.call_seed.get_or_insert_with(|| SystemClock.seed())
    }

    pub(super) fn write_log(&mut self, level: Level, message: String) {
        self.logged += 1;
        let (level, message) = match self.logged {
            ..=MAX_LOG_LINES => (level, truncate(message, MAX_LINE_BYTES)),
            logged if logged == MAX_LOG_LINES + 1 => (
                Level::Warn,
                format!("log lines after the first {MAX_LOG_LINES} of a pass are dropped"),
            ),
            _ => return,
        };
        self.world.iter().for_each(|world| world.log(level, &message));
        self.network.iter().for_each(|network| network.log(level, &message));
    }

    /// WASI is set up on first use, so a Rust guest, which never uses it, does not pay for it.
    pub(super) fn wasi(&mut self) -> &mut Wasi {
        let wasi = self.wasi.take().unwrap_or_else(|| {
            let (now_unix_ms, seed) = match (&self.world, &self.network) {
                (Some(world), _) => (world.inputs().now_unix_ms, world.inputs().seed),
                (_, Some(_)) => (SystemClock.now_unix_ms(), self.call_seed()),
                (None, None) => (0, [0; 32]),
            };
            Box::new(Wasi::new(now_unix_ms, seed))
        });
        self.wasi.insert(wasi)
    }
}

impl WasiView for StoreData {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        self.wasi().view()
    }
}
