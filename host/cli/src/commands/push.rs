//! `kubegraft push`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use kubegraft_core::model::Guest;
use kubegraft_registry::{Reference, Repository};

use crate::module::code::Code;
use crate::module::registry;
use crate::output;

/// Upload a module to an OCI registry, and print its reference with the digest
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubegraft push app.wasm ghcr.io/acme/app:1.2.0")]
pub struct Args {
    /// The module's .wasm file
    file: PathBuf,
    /// REGISTRY/REPOSITORY:TAG
    #[arg(value_name = "REF")]
    reference: Reference,
    #[command(flatten)]
    registry: registry::Args,
}

pub async fn run(Args { file, reference, registry }: Args) -> Result<()> {
    ensure!(reference.digest().is_none(), "push to a tag; the digest follows from the file");
    let (access, code) = (registry.access()?, Code::from_file(file)?);
    let repository = Repository::to_push(&access, &reference, registry::login(&reference)).await?;
    let digest = repository.push(&code.wasm, code.module.manifest()).await?;
    output::result(reference.pinned(&digest));
    Ok(())
}
