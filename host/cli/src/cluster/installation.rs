//! The host's own CRD, namespaces and RBAC.

use anyhow::Result;
use kubegraft_api::PolicyModule;
use kubegraft_cluster::Client;
use kubegraft_core::model::{MODULES_NAMESPACE, SYSTEM_NAMESPACE};
use serde_json::{Value, json};

use crate::cluster::objects::apply;
use crate::cluster::wait;

pub async fn install(client: &Client) -> Result<()> {
    for object in objects()? {
        apply(client, &object).await?;
    }
    wait::served(client, &kubegraft_api::kind()).await
}

pub fn objects() -> Result<Vec<Value>> {
    let namespace =
        |name| json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name } });
    let mut objects =
        vec![PolicyModule::definition(), namespace(SYSTEM_NAMESPACE), namespace(MODULES_NAMESPACE)];
    objects.extend(serde_saphyr::from_multiple::<Value>(include_str!("../../assets/rbac.yaml"))?);
    Ok(objects)
}
