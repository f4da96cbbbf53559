//! The writes that a kubelet makes to a pod, whether that is simulated or really runs.

use kubegraft_core::model::ApiError;
use kubegraft_core::model::json::text;
use serde_json::{Value, json};

use super::blocking::Api;

const JSON: &str = "application/json";

pub async fn update_status(api: &Api, pod: &Value) -> Result<(), ApiError> {
    let path = path(pod) + "/status?fieldManager=kubelet";
    api.send("PUT", &path, Some((JSON, pod))).await.map(drop)
}

/// Deletes it with no grace period, and spares a successor of the same name.
pub async fn remove(api: &Api, pod: &Value) -> Result<(), ApiError> {
    let options =
        json!({ "gracePeriodSeconds": 0, "preconditions": { "uid": pod["metadata"]["uid"] } });
    api.send("DELETE", &path(pod), Some((JSON, &options))).await.map(drop)
}

fn path(pod: &Value) -> String {
    let metadata = &pod["metadata"];
    format!("/api/v1/namespaces/{}/pods/{}", text(&metadata["namespace"]), text(&metadata["name"]))
}
