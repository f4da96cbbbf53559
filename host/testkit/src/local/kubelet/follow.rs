//! Reads and watches one object of the core group. An object that does not exist is null.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use futures::{AsyncBufReadExt, TryStreamExt};
use kube::api::{ListParams, WatchParams};
use kube::core::Request;
use kubegraft_core::model::json::text;
use serde_json::Value;

use crate::local::blocking::Api;

/// The pause before something that failed is tried again.
pub const RETRY: Duration = Duration::from_millis(500);

pub struct Object {
    api: Api,
    collection: Request,
    selector: String,
}

impl Object {
    pub fn new(api: &Api, plural: &str, namespace: &str, name: &str) -> Self {
        let name = name.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
        Self {
            api: api.clone(),
            collection: Request::new(format!("/api/v1/namespaces/{namespace}/{plural}")),
            selector: format!("metadata.name={name}"),
        }
    }

    pub async fn get(&self) -> Result<Value> {
        Ok(self.list().await?["items"][0].clone())
    }

    /// Reports the object's state now, and after each change.
    pub async fn follow(&self, mut seen: impl FnMut(&Value)) -> Infallible {
        loop {
            if let Err(error) = self.watch(&mut seen).await {
                tracing::debug!(%error, "the kubelet starts a watch again");
            }
            tokio::time::sleep(RETRY).await;
        }
    }

    async fn list(&self) -> Result<Value> {
        let request = self.collection.list(&ListParams::default().fields(&self.selector))?;
        Ok(self.api.client().request(request).await?)
    }

    async fn watch(&self, seen: &mut impl FnMut(&Value)) -> Result<()> {
        let list = self.list().await?;
        seen(&list["items"][0]);
        let params = WatchParams::default().fields(&self.selector).disable_bookmarks();
        let request = self.collection.watch(&params, text(&list["metadata"]["resourceVersion"]))?;
        let mut lines = std::pin::pin!(self.api.client().request_stream(request).await?.lines());
        while let Some(line) = lines.try_next().await? {
            let event: Value = serde_json::from_str(&line)?;
            match text(&event["type"]) {
                "ADDED" | "MODIFIED" => seen(&event["object"]),
                "DELETED" => seen(&Value::Null),
                _ => break,
            }
        }
        Ok(())
    }
}
