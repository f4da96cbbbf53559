//! What the checks so far have found. It is kept in a ConfigMap, because the original's CRD drops
//! unknown fields of the status, and a change to the Route can make the router reload.

use k8s::api::core::v1::ConfigMap;
use kubegraft_sdk::prelude::*;

use crate::names::{NAMESPACE, labels};

pub const NAME: &str = "canary-checks";
const KEY: &str = "history.json";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct History {
    pub host: String,
    pub port: String,
    /// When the last check ended, or the port changed.
    pub since_unix_ms: u64,
    /// The checks of this port that have passed while rotation was on.
    pub successes: u32,
    /// The checks that have failed in a row.
    pub failures: u32,
    /// Why the last check failed.
    pub error: Option<String>,
}

impl History {
    /// `None` if this host has never been checked, or the record is damaged.
    pub fn of(host: &str, pass: &Pass) -> Result<Option<Self>> {
        let stored = pass.child::<ConfigMap>(NAME)?.and_then(|map| map.data?.remove(KEY));
        let history = stored.and_then(|text| k8s::serde_json::from_str::<Self>(&text).ok());
        Ok(history.filter(|history| history.host == host))
    }

    pub fn store(&self, plan: &mut Plan) {
        let map = json!({
            "metadata": { "labels": labels() },
            "data": { KEY: json!(self).to_string() },
        });
        plan.child::<ConfigMap>(NAME, map).in_namespace(NAMESPACE).retain().independent();
    }
}
