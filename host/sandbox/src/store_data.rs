//! What the host keeps for one instance, in its Wasmtime store.

use std::sync::Arc;

use kubegraft_core::model::{Level, Limits, Plan, Verdict, World};
use wasmtime_wasi::{WasiCtxView, WasiView};

use crate::budget::Budget;
use crate::wasi::Wasi;

const MAX_LOG_LINES: usize = 100;
pub(super) const MAX_LINE_BYTES: usize = 4096;

/// What belongs to one instance.
pub(super) struct StoreData {
    /// `None` while `describe` runs, which has no pass.
    pub(super) world: Option<Arc<dyn World>>,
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
    pub(super) fn new(world: Option<Arc<dyn World>>, limits: Limits) -> Self {
        Self {
            world,
            budget: Budget::new(limits),
            wasi: None,
            plan: Plan::default(),
            compared: Default::default(),
            verdict: Verdict::Host,
            panic: None,
            logged: 0,
        }
    }

    pub(super) fn write_log(&mut self, level: Level, message: String) {
        self.logged += 1;
        match &self.world {
            Some(world) if self.logged <= MAX_LOG_LINES => {
                world.log(level, &truncate(message, MAX_LINE_BYTES));
            }
            Some(world) if self.logged == MAX_LOG_LINES + 1 => {
                let note =
                    format!("log lines after the first {MAX_LOG_LINES} of a pass are dropped");
                world.log(Level::Warn, &note);
            }
            _ => {}
        }
    }

    /// WASI is set up on first use, so a Rust guest, which never uses it, does not pay for it.
    pub(super) fn wasi(&mut self) -> &mut Wasi {
        let inputs = self.world.as_deref().map(|world| world.inputs());
        self.wasi.get_or_insert_with(|| Box::new(Wasi::new(inputs)))
    }
}

impl WasiView for StoreData {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        self.wasi().view()
    }
}
