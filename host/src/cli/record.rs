//! `kubegraft record`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::connect::Target;
use super::{output, subject};
use crate::harness::{Recording, Summary};

/// Save a live parent's pass, with the values of Secrets replaced, for `kubegraft replay`
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubegraft record app/hello -n shop -f hello.json")]
pub(super) struct Args {
    #[command(flatten)]
    subject: subject::Args,
    /// The file to create [default: standard output]
    #[arg(short = 'f', long = "filename", value_name = "FILE")]
    file: Option<PathBuf>,
}

pub(super) async fn run(target: &Target, args: Args) -> Result<()> {
    let subject::Subject { loaded, decision, .. } = args.subject.find(target).await?;
    let record = || Recording::new(&loaded.pass, &loaded.code.digest, &decision);
    let recording = tokio::task::block_in_place(record)?;
    let json = serde_json::to_string_pretty(&recording)? + "\n";
    match &args.file {
        None => output::raw(&json),
        Some(path) => std::fs::File::create_new(path)
            .and_then(|mut file| file.write_all(json.as_bytes()))
            .with_context(|| format!("cannot create {}", path.display()))?,
    }
    let (live, saved) = (Summary::of(&decision), &recording.result);
    output::note(format!("Recorded {}: {}", decision.inputs.parent.id, saved.outcome));
    if (&live.outcome, &live.writes) != (&saved.outcome, &saved.writes) {
        output::note(
            "warning: the live pass ends otherwise, because it depends on the seed or on the values \
             of Secrets, which a recording does not hold; `kubegraft explain` shows it",
        );
    }
    Ok(())
}
