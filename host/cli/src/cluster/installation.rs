//! The host's own CRD, namespaces and RBAC.

use anyhow::Result;
use k8s_openapi::api::core::v1::Namespace;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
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
    let namespace = |name: &str| {
        let metadata = ObjectMeta { name: Some(name.into()), ..ObjectMeta::default() };
        json!(Namespace { metadata, ..Namespace::default() })
    };
    let mut objects =
        vec![PolicyModule::definition(), namespace(SYSTEM_NAMESPACE), namespace(MODULES_NAMESPACE)];
    objects.extend(serde_saphyr::from_multiple::<Value>(include_str!("../../assets/rbac.yaml"))?);
    Ok(objects)
}
