//! `kubegraft install`.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::connect::Target;
use super::output::{self, Format};
use super::wait;
use kubegraft_api::PolicyModule;
use kubegraft_cluster::{Client, Patch};
use kubegraft_core::model::json::text;
use kubegraft_core::model::{Kind, MODULES_NAMESPACE, ObjectId, SYSTEM_NAMESPACE};

/// The field manager of what the commands write with the caller's credentials.
pub(super) const MANAGER: &str = "kubegraft-cli";

/// Install the host's CRD, namespaces and RBAC
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubegraft install --context staging")]
pub(super) struct Args {
    /// Print the objects, and install nothing
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
    /// Print only the PolicyModule CRD
    #[arg(long)]
    crd: bool,
}

pub(super) async fn run(target: &Target, args: Args) -> Result<()> {
    if args.crd {
        return output::objects(args.output.unwrap_or(Format::Yaml), &[PolicyModule::definition()]);
    }
    if let Some(format) = args.output {
        return output::objects(format, &objects()?);
    }
    install(&target.reach().await?.0).await?;
    output::result("kubegraft is installed. Start the host with `kubegraft run`.");
    Ok(())
}

pub(super) async fn install(client: &Client) -> Result<()> {
    for object in objects()? {
        apply(client, &object).await?;
    }
    wait::served(client, &kubegraft_api::kind()).await
}

fn objects() -> Result<Vec<Value>> {
    let namespace =
        |name| json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name } });
    let mut objects =
        vec![PolicyModule::definition(), namespace(SYSTEM_NAMESPACE), namespace(MODULES_NAMESPACE)];
    objects.extend(serde_saphyr::from_multiple::<Value>(include_str!("../assets/rbac.yaml"))?);
    Ok(objects)
}

/// Names one of the built-in objects that the commands make, whose plurals are all regular.
pub(super) fn id_of(object: &Value) -> ObjectId {
    let (kind, namespace) = (text(&object["kind"]), text(&object["metadata"]["namespace"]));
    let kind = Kind {
        api_version: text(&object["apiVersion"]).into(),
        plural: format!("{}s", kind.to_lowercase()),
        kind: kind.into(),
        cluster_scoped: namespace.is_empty(),
    };
    ObjectId::new(&kind.into(), namespace, text(&object["metadata"]["name"]))
}

pub(super) async fn apply(client: &Client, object: &Value) -> Result<()> {
    let id = id_of(object);
    let applied = client.patch(&id, "", Patch::Apply, MANAGER, object).await;
    applied.map(drop).with_context(|| format!("cannot write {id}"))
}
