//! `kubegraft completions`.

use anyhow::Result;
use clap_complete::Shell;

use crate::output;

/// Print a script that completes commands and flags in a shell
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  source <(kubegraft completions bash)\n  \
    kubegraft completions fish > ~/.config/fish/completions/kubegraft.fish")]
pub struct Args {
    /// The shell
    shell: Shell,
}

pub fn run(mut command_line: clap::Command, args: Args) -> Result<()> {
    let mut script = vec![];
    clap_complete::generate(args.shell, &mut command_line, "kubegraft", &mut script);
    output::raw(&String::from_utf8(script)?);
    Ok(())
}
