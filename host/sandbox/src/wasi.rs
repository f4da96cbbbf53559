//! A sealed WASI, for languages whose runtimes import it.
//!
//! There are no files, sockets, arguments or environment. The clock and the random numbers come
//! from the pass, a sleep returns at once, and output goes to the log. So a pass stays a function of
//! its inputs.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use rand::SeedableRng;
use rand::rngs::StdRng;
use ring::digest;
use wasmtime::StoreContextMut;
use wasmtime::component::{Linker, Resource, ResourceTable};
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{self, DynPollable, OutputStream, Pollable, StreamResult};
use wasmtime_wasi::{HostMonotonicClock, HostWallClock, WasiCtx, WasiCtxView, WasiView};

const MAX_OUTPUT_BYTES: usize = 64 << 10;

pub(super) struct Wasi {
    context: WasiCtx,
    table: ResourceTable,
    output: Output,
    slept: SleepClock,
}

impl Wasi {
    pub(super) fn new(now_unix_ms: u64, seed: [u8; 32]) -> Self {
        // Separate streams, so that a visible hash order reveals nothing of the secure one.
        let random = |purpose: &[u8]| {
            let mut key = [0; 32];
            key.copy_from_slice(
                digest::digest(&digest::SHA256, &[purpose, &seed].concat()).as_ref(),
            );
            StdRng::from_seed(key)
        };
        let (output, slept) = (Output::default(), SleepClock::default());
        let context = WasiCtx::builder()
            .stdout(output.clone())
            .stderr(output.clone())
            .wall_clock(FrozenClock(Duration::from_millis(now_unix_ms)))
            .monotonic_clock(slept.clone())
            .secure_random(random(b"wasi secure"))
            .insecure_random(random(b"wasi insecure"))
            .insecure_random_seed(0)
            .max_random_size(1 << 20)
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .build();
        let mut table = ResourceTable::new();
        table.set_max_capacity(10_000);
        Self { context, table, output, slept }
    }

    pub(super) fn view(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.context, table: &mut self.table }
    }

    pub(super) fn take_output(&self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut *self.output.0.lock())).into_owned()
    }
}

/// Links WASI. `wasi_of` finds an instance's [`Wasi`] in its store's data.
pub(super) fn add_to_linker<T: WasiView + 'static>(
    linker: &mut Linker<T>,
    wasi_of: fn(&mut T) -> &mut Wasi,
) -> wasmtime::Result<()> {
    type Subscribed = wasmtime::Result<(Resource<DynPollable>,)>;
    fn wake_at(wasi: &mut Wasi, instant: u64) -> Subscribed {
        let alarm = wasi.table.push(Alarm(wasi.slept.clone(), instant))?;
        Ok((p2::subscribe(&mut wasi.table, alarm)?,))
    }
    p2::add_to_linker_sync(linker)?;
    // The version must be the one that wasmtime-wasi defines, or its real sleeps stay in force.
    let mut clock = linker.allow_shadowing(true).instance("wasi:clocks/monotonic-clock@0.2.12")?;
    clock.func_wrap("subscribe-instant", move |mut store: StoreContextMut<T>, (at,): (u64,)| {
        wake_at(wasi_of(store.data_mut()), at)
    })?;
    clock.func_wrap("subscribe-duration", move |mut store: StoreContextMut<T>, (nanos,): (u64,)| {
        let wasi = wasi_of(store.data_mut());
        wake_at(wasi, wasi.slept.now().saturating_add(nanos))
    })
}

struct FrozenClock(Duration);

impl HostWallClock for FrozenClock {
    fn resolution(&self) -> Duration {
        Duration::from_millis(1)
    }

    fn now(&self) -> Duration {
        self.0
    }
}

/// A monotonic clock that moves only when the guest sleeps.
#[derive(Clone, Default)]
struct SleepClock(Arc<AtomicU64>);

impl HostMonotonicClock for SleepClock {
    fn resolution(&self) -> u64 {
        1
    }

    fn now(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

/// A timer that is ready at once, and moves the clock on to its deadline.
struct Alarm(SleepClock, u64);

#[wasmtime_wasi::async_trait]
impl Pollable for Alarm {
    async fn ready(&mut self) {
        self.0.0.fetch_max(self.1, Ordering::Relaxed);
    }
}

/// Standard output and error. It takes every write, and keeps only the start.
#[derive(Clone, Default)]
struct Output(Arc<Mutex<Vec<u8>>>);

impl IsTerminal for Output {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Output {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    /// Only WASI 0.3 uses this, and it is not linked.
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for Output {
    async fn ready(&mut self) {}
}

#[wasmtime_wasi::async_trait]
impl OutputStream for Output {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let mut kept = self.0.lock();
        let room = MAX_OUTPUT_BYTES.saturating_sub(kept.len());
        kept.extend_from_slice(&bytes[..room.min(bytes.len())]);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(MAX_OUTPUT_BYTES)
    }
}
