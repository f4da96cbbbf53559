//! The daemons' protocol. A daemon deletes whatever path it is given, so the drivers check each one.

use kubegraft_sdk::prelude::*;
use kubegraft_sdk::{Request, Response};

use crate::folder::Folder;
use crate::provisioner::PORT;

pub const INFO: Query<String, Info> =
    Query::new("info", "Asks a daemon for the free space of a local path.", |call, root| {
        post(call, "/info", &root)?.json()
    });

/// It is safe because of [`Folder::random`].
pub const PREPARE: Action<Folder> =
    Action::new("prepare", "Makes the folder of a new volume.", |call, folder| {
        change(call, "/prepare", &folder)
    })
    .safe();

pub const REMOVE: Action<Folder> =
    Action::new("remove", "Deletes the folder of a released volume.", |call, folder| {
        change(call, "/remove", &folder)
    })
    .timeout_seconds(120)
    .repeat_after_seconds(2);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Info {
    pub node_name: String,
    /// Free bytes.
    pub available: i64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct NodeInfo {
    node_name: String,
}

/// The folders for which this action failed in the last pass, each with the cause.
pub fn failures(action: &Action<Folder>, pass: &Pass) -> Vec<(Folder, CallError)> {
    let failures = pass.results(action).into_iter().filter_map(|result| {
        let folder: Folder = k8s::serde_json::from_value(result.arguments).ok()?;
        Some((folder, result.answer.err()?))
    });
    failures.collect()
}

fn change(call: &Call, route: &str, folder: &Folder) -> Result<(), CallError> {
    if !folder.is_well_formed() {
        return Err(failed(format!("{folder} is not the folder of a volume")));
    }
    let NodeInfo { node_name } = call.port(PORT).get("/nodeinfo")?.success()?.json()?;
    if node_name != folder.node {
        return Err(failed(format!("the daemon for {folder} serves node {node_name}")));
    }
    post(call, route, &folder.path().to_string_lossy()).map(drop)
}

fn post(call: &Call, route: &str, path: &str) -> Result<Response, CallError> {
    let request = Request::new("POST", route).json(json!({ "localPath": path }));
    call.port(PORT).send(&request)?.success()
}
