//! The HTTP requests that a driver sends, and their responses.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::call::{CallError, failed};

/// An HTTP request, for [`Endpoint::send`](crate::Endpoint::send).
#[derive(Clone)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    /// `path` has the query too, as in `/health?full=1`. It follows the path of a URL target.
    pub fn new(method: &str, path: &str) -> Self {
        Self { method: method.into(), path: path.into(), headers: vec![], body: vec![] }
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sets the body.
    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self }
    }

    /// Sets a JSON body, and its content type.
    pub fn json(self, body: impl Serialize) -> Self {
        self.header("content-type", "application/json").body(crate::plan::json(&body).to_string())
    }
}

/// An HTTP response, with any status.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Response {
    /// The response if its status is 2xx, and otherwise an error that quotes the start of its body.
    pub fn success(self) -> Result<Self, CallError> {
        if (200..300).contains(&self.status) {
            return Ok(self);
        }
        let start: String = self.text().trim().chars().take(200).collect();
        let cut = if start.len() < self.text().trim().len() { "…" } else { "" };
        Err(failed(format!("HTTP {}: {start}{cut}", self.status)))
    }

    /// The first value of a header.
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(other, _)| other.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    /// The body as text.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// The body as JSON.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, CallError> {
        Ok(serde_json::from_slice(&self.body)?)
    }
}
