//! The FILE or REF argument that says where a command gets a module.

use std::path::Path;

use anyhow::{Context, Result};
use kubegraft_api::Source;
use kubegraft_registry::Reference;

use crate::module::code::Code;
use crate::module::registry;

/// Where a command gets a module.
#[derive(clap::Args)]
pub struct Origin {
    /// The module's .wasm file, or REGISTRY/REPOSITORY:TAG
    #[arg(value_name = "FILE|REF")]
    pub module: String,
    #[command(flatten)]
    registry: registry::Args,
}

impl Origin {
    /// The code and, if it came from a registry, its source.
    pub async fn open(&self) -> Result<(Code, Option<Source>)> {
        let Some(reference) = self.reference()? else {
            return Ok((Code::from_file(&self.module)?, None));
        };
        let (wasm, source) = self.registry.pull(&reference).await?;
        Ok((Code::new(wasm).with_context(|| format!("cannot use {reference}"))?, Some(source)))
    }

    /// Whatever exists or looks like a file is one, so a mistyped path is never sent to a registry.
    fn reference(&self) -> Result<Option<Reference>> {
        let name = self.module.as_str();
        let first = name.split_once('/').map_or("", |(first, _)| first);
        let is_file = Path::new(name).exists()
            || name.starts_with(['.', '/'])
            || name.ends_with(".wasm")
            || !(name.contains([':', '@']) || first.contains('.') || first == "localhost");
        let parsed = (!is_file || name.starts_with("oci://")).then(|| name.parse());
        parsed.transpose()
    }
}
