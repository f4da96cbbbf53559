//! `kubegraft completions`.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, output};

/// Print a script that completes commands and flags in a shell
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  source <(kubegraft completions bash)\n  \
    kubegraft completions fish > ~/.config/fish/completions/kubegraft.fish")]
pub(super) struct Args {
    /// The shell
    shell: Shell,
}

pub(super) fn run(args: Args) -> Result<()> {
    let mut script = vec![];
    clap_complete::generate(args.shell, &mut Cli::command(), "kubegraft", &mut script);
    output::raw(&String::from_utf8(script)?);
    Ok(())
}
