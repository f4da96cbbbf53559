//! `kubegraft install`.

use anyhow::Result;
use kubegraft_api::PolicyModule;

use crate::cluster::connect::ClusterFlags;
use crate::cluster::installation;
use crate::output::{self, Format};

/// Install the host's CRD, namespaces and RBAC
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubegraft install --context staging")]
pub struct Args {
    /// Print the objects, and install nothing
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
    /// Print only the PolicyModule CRD
    #[arg(long)]
    crd: bool,
}

pub async fn run(target: &ClusterFlags, args: Args) -> Result<()> {
    if args.crd {
        return output::objects(args.output.unwrap_or(Format::Yaml), &[PolicyModule::definition()]);
    }
    if let Some(format) = args.output {
        return output::objects(format, &installation::objects()?);
    }
    installation::install(&target.reach().await?.0).await?;
    output::result("kubegraft is installed. Start the host with `kubegraft run`.");
    Ok(())
}
