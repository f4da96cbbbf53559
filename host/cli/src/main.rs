//! The `kubegraft` binary. Start at [`command_line`], and go on to the file in [`commands`].

mod allocator;
mod cluster;
mod command_line;
mod commands;
mod dev;
mod logs;
mod module;
mod names;
mod output;
mod preview;
mod project;
#[cfg(test)]
mod reference;
mod runtime;
mod scenarios;

fn main() -> std::process::ExitCode {
    allocator::tune();
    command_line::run()
}
