//! `kubegraft diff`.

use std::process::ExitCode;

use anyhow::Result;
use kubegraft_api::Preview;

use crate::cluster::connect::ClusterFlags;
use crate::cluster::modules;
use crate::module::candidate;
use crate::output::{self, Format};
use crate::preview::compare::compare;

/// Show what a module would do to every live parent, and write nothing
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  kubegraft diff canary.wasm --set image=example.com/canary:2\n\n\
    The exit code is 0 if nothing would change, 2 on an error, and 1 if a child would change, an \
    action would be sent, or a parent would newly fail or was not previewed."
)]
pub struct Args {
    #[command(flatten)]
    candidate: candidate::Args,
    /// Print the whole result as data
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

/// The exit codes of `kubectl diff`.
pub fn exit_code(differs: Result<bool>) -> ExitCode {
    ExitCode::from(differs.inspect_err(output::error).map_or(2, u8::from))
}

/// Returns whether anything would change.
pub async fn run(target: &ClusterFlags, args: Args) -> Result<bool> {
    let (code, source) = args.candidate.code().await?;
    let (client, _) = target.reach().await?;
    let current = modules::find(&client, args.candidate.name(&code)).await?;
    let module = args.candidate.configure(&code, source, current.as_ref())?;
    let report = compare(&client, current.as_ref(), &module, &code).await?;
    match args.output {
        Some(format) => output::document(format, &report)?,
        None => report.print(),
    }
    let Preview { changed, not_previewed, .. } = report.summary;
    Ok(changed + not_previewed > 0 || !report.objections.is_empty())
}
