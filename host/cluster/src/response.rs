//! Turns the API server's responses into objects and errors.

use std::sync::Arc;

use kubegraft_core::model::{ApiError, Cause, Kind, Object, text};
use kubegraft_core::quirks;
use serde::Deserialize;
use serde_json::Value;

/// The reason of a 404 that names no object: the kind is not served, or a proxy answered.
pub(super) const NO_SUCH_PATH: &str = "NoSuchPath";

pub(super) fn decode<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, ApiError> {
    serde_json::from_str(json).map_err(|error| no_answer(&error))
}

pub(super) fn parse(kind: &Arc<Kind>, json: &str) -> Result<Arc<Object>, ApiError> {
    Object::parse(kind, json).map_err(|why| no_answer(&why))
}

/// The error for a request whose outcome is unknown. Its code is 0.
pub(super) fn no_answer(error: &dyn std::error::Error) -> ApiError {
    let root =
        std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error);
    ApiError::new(0, "NoAnswer", format!("no usable answer from the API server: {root}"))
}

/// The error in a failed response. Its body is a Status, unless a proxy wrote it.
pub(super) fn status_error(code: u16, body: &[u8]) -> ApiError {
    let status: Value = serde_json::from_slice(body).unwrap_or_default();
    let plain = || format!("HTTP {code}: {}", String::from_utf8_lossy(body).trim());
    let message = status["message"].as_str().map_or_else(plain, String::from);
    let causes = Vec::<Cause>::deserialize(&status["details"]["causes"]).unwrap_or_default();
    let mut error = ApiError {
        code,
        reason: status["reason"].as_str().unwrap_or_default().into(),
        message: text::line(&message, 1500),
        causes,
    };
    if code == 404 && status["details"]["name"].is_null() {
        error.reason = NO_SUCH_PATH.into();
    }
    quirks::reclassify_schema_mismatch(&mut error);
    error
}
