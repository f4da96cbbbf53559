//! The async runtimes that the commands run on.

use anyhow::Result;
use tokio::runtime::Builder;

/// A pass or a driver that waits for a call has a thread. One module may have 1,024 of them.
const MAX_THREADS: usize = 8192;

pub fn block_on<T>(command: impl Future<Output = Result<T>>) -> Result<T> {
    run_on(threaded(2), command)
}

/// The work is in the passes, which have threads of their own. Threads that only move messages
/// spend more on waking each other than they gain, unless there are cores to spare.
pub fn block_on_host<T>(host: impl Future<Output = Result<T>>) -> Result<T> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from) / 4;
    let builder =
        if threads < 2 { Builder::new_current_thread() } else { threaded(threads.min(4)) };
    run_on(builder, host)
}

fn threaded(threads: usize) -> Builder {
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(threads);
    builder
}

fn run_on<T>(mut builder: Builder, command: impl Future<Output = Result<T>>) -> Result<T> {
    // A guest runs on the stack of the thread that runs its pass, so that must be large.
    builder.thread_stack_size(8 << 20).max_blocking_threads(MAX_THREADS);
    let runtime = builder.enable_all().build()?;
    let result = runtime.block_on(command);
    runtime.shutdown_background();
    result
}
