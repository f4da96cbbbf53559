//! The command line.

mod access;
mod allocator;
mod build;
mod candidate;
mod completions;
mod connect;
mod crds;
mod dev;
mod diff;
mod explain;
mod inspect;
mod install;
mod live;
mod load;
mod logs;
mod new;
mod output;
mod printed;
mod push;
mod record;
#[cfg(test)]
mod reference;
mod registry;
mod render;
mod replay;
mod rollback;
mod run;
mod status;
mod subject;
mod swap;
mod test;
mod unload;
mod wait;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use tokio::runtime::Builder;

/// Kubernetes controllers as sandboxed WebAssembly modules
#[derive(Parser)]
#[command(name = "kubegraft", version)]
#[command(
    after_help = "Example:\n  kubegraft install\n  kubegraft run &\n  kubegraft load app.wasm"
)]
struct Cli {
    #[command(flatten)]
    cluster: connect::Target,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Install(install::Args),
    Run(run::Args),
    Diff(diff::Args),
    Load(load::Args),
    Rollback(rollback::Args),
    Unload(unload::Args),
    Status(status::Args),
    Explain(explain::Args),
    Record(record::Args),
    Replay(replay::Args),
    New(new::Args),
    Build(build::Args),
    Dev(dev::Args),
    Inspect(inspect::Args),
    Render(render::Args),
    Test(test::Args),
    Push(push::Args),
    Completions(completions::Args),
    #[command(name = kubegraft_sandbox::COMPILE_COMMAND, hide = true)]
    Compile,
}

/// Runs the command that the process's arguments name.
fn main() -> ExitCode {
    allocator::tune();
    let Cli { cluster, command } = Cli::parse();
    let result = match command {
        // Ignoring it would act on the whole cluster when one namespace was meant.
        Command::Install(_)
        | Command::Run(_)
        | Command::Load(_)
        | Command::Rollback(_)
        | Command::Unload(_)
            if cluster.namespace.is_some() =>
        {
            Err(no_namespace())
        }
        Command::Diff(_) if cluster.namespace.is_some() => {
            return diff::exit_code(Err(no_namespace()));
        }
        Command::Install(args) => block_on(install::run(&cluster, args)),
        Command::Run(args) => run_on(host_runtime(), run::run(&cluster, args)),
        Command::Diff(args) => return diff::exit_code(block_on(diff::run(&cluster, args))),
        Command::Load(args) => block_on(load::run(&cluster, args)),
        Command::Rollback(args) => block_on(rollback::run(&cluster, args)),
        Command::Unload(args) => block_on(unload::run(&cluster, args)),
        Command::Status(args) => block_on(status::run(&cluster, args)),
        Command::Explain(args) => block_on(explain::run(&cluster, args)),
        Command::Record(args) => block_on(record::run(&cluster, args)),
        Command::Replay(args) => replay::run(args),
        Command::New(args) => new::run(args),
        Command::Build(args) => build::run(args),
        Command::Dev(args) => dev::run(&cluster, args),
        Command::Inspect(args) => block_on(inspect::run(args)),
        Command::Push(args) => block_on(push::run(args)),
        Command::Render(args) => render::run(args),
        Command::Test(args) => test::run(args),
        Command::Completions(args) => completions::run(args),
        Command::Compile => return kubegraft_sandbox::compile_in_this_process().into(),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            output::error(&error);
            ExitCode::FAILURE
        }
    }
}

fn no_namespace() -> anyhow::Error {
    anyhow::anyhow!(
        "hosts and modules are in no namespace of yours, so -n does not apply; to confine a module, \
         give `load` or `diff` --namespaces A,B"
    )
}

/// The work is in the passes, which have threads of their own. Threads that only move messages
/// spend more on waking each other than they gain, unless there are cores to spare.
fn host_runtime() -> Builder {
    let threads = std::thread::available_parallelism().map_or(1, usize::from) / 4;
    if threads < 2 { Builder::new_current_thread() } else { threaded(threads.min(4)) }
}

fn threaded(threads: usize) -> Builder {
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(threads);
    builder
}

fn block_on<T>(command: impl Future<Output = Result<T>>) -> Result<T> {
    run_on(threaded(2), command)
}

fn run_on<T>(mut builder: Builder, command: impl Future<Output = Result<T>>) -> Result<T> {
    // A guest's stack is on its pass's thread.
    let runtime = builder.thread_stack_size(8 << 20).enable_all().build()?;
    let result = runtime.block_on(command);
    runtime.shutdown_background();
    result
}
