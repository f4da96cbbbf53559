//! The part of an API server that decides what a write does.

use std::sync::Arc;

use serde_json::Value;

use crate::model::{ApiError, Object, ObjectId, Write};

/// Decides what a write does: `FakeApiServer`, or a real API server.
pub trait Server: Send + Sync {
    /// The object afterwards, or `None` once it is gone. A created object must keep the UID and
    /// the creation time that its body gives, so that every server leads to the same run.
    fn write(&self, request: &Request) -> Result<Option<Arc<Object>>, ApiError>;
}

/// One write, with all that a [`Server`] needs to answer it.
pub struct Request<'a> {
    pub id: &'a ObjectId,
    pub live: Option<&'a Arc<Object>>,
    pub write: &'a Write,
    /// The name in the field manager.
    pub module: &'a str,
    pub crd: Option<&'a Value>,
    pub now_unix_ms: u64,
}
