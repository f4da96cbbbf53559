//! The two sides of the `driver` hook. `wit/policy.wit` describes the functions and the records.

use std::sync::Arc;

use crate::model::{Call, CallAnswer, CallError, Level, Limits, Trap};

/// A module's `driver` hook.
pub trait Driver: Send + Sync {
    /// Runs one call in a fresh instance, and blocks until it has ended.
    fn drive(&self, network: Arc<dyn Network>, limits: Limits) -> Result<CallAnswer, Trap>;

    /// How many calls may run at once.
    fn max_instances(&self) -> usize;
}

/// All that a driver can see and do during one call.
pub trait Network: Send + Sync {
    fn call(&self) -> &Call;

    fn settings(&self) -> &str;

    /// Fails once the call's time is over, or its host may no longer act.
    fn check_deadline(&self) -> Result<(), CallError>;

    fn secret(
        &self,
        namespace: Option<&str>,
        name: &str,
        key: &str,
    ) -> Result<Option<Vec<u8>>, CallError>;

    fn connect(&self, to: &Endpoint) -> Result<Box<dyn Connection>, CallError>;

    fn http(&self, to: &Endpoint, request: HttpRequest) -> Result<HttpResponse, CallError>;

    fn exec(
        &self,
        target: u32,
        container: &str,
        command: &[String],
        stdin: Vec<u8>,
    ) -> Result<ExecOutput, CallError>;

    fn log(&self, level: Level, message: &str);
}

pub trait Connection: Send {
    /// Gives no bytes once the other side has closed.
    fn read(&mut self, limit: usize) -> Result<Vec<u8>, CallError>;

    fn write(&mut self, bytes: &[u8]) -> Result<(), CallError>;
}

pub struct Endpoint {
    /// An index into the call's targets.
    pub target: u32,
    pub port: Option<u16>,
    pub tls: Option<Tls>,
}

#[derive(Clone, Default)]
pub struct Tls {
    pub ca: Option<String>,
    pub server_name: Option<String>,
    pub client_certificate: Option<String>,
    pub client_key: Option<String>,
    pub insecure_skip_verify: bool,
}

pub struct HttpRequest {
    pub method: String,
    pub path: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

pub struct HttpResponse {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

#[derive(Default)]
pub struct ExecOutput {
    pub exit_code: i32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}
