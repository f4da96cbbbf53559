//! Reads PolicyModules.

use anyhow::{Context, Result};
use kubegraft_api::PolicyModule;
use kubegraft_cluster::Client;

pub async fn find(client: &Client, name: &str) -> Result<Option<PolicyModule>> {
    let object =
        client.get(&kubegraft_api::id(name)).await.context("cannot read the PolicyModule")?;
    object.map(|object| PolicyModule::read(&object)).transpose()
}

pub async fn get(client: &Client, name: &str) -> Result<PolicyModule> {
    let found = find(client, name).await?;
    found.with_context(|| format!("there is no module {name}; `kubegraft status` lists them"))
}

pub fn no_host(class: &str) -> String {
    let flag = if class == kubegraft_api::DEFAULT_CLASS {
        String::new()
    } else {
        format!(" --class {class}")
    };
    format!("no host of class {class} is running; start one with `kubegraft run{flag}`")
}
