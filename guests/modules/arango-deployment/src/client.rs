//! The drivers' HTTP client for `arangod`.

use k8s::api::core::v1::Pod;
use kubegraft_sdk::prelude::*;
use kubegraft_sdk::{Request, Response, Tls};
use serde::de::DeserializeOwned;

use crate::container::PORT;
use crate::deployment::Deployment;
use crate::{jwt, pod_status};

/// How to talk to one server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Login {
    /// The Secret whose `token` signs the requests, unless authentication is off.
    pub jwt_secret: Option<String>,
    pub tls: bool,
}

impl Login {
    /// A pod keeps the scheme that it was started with, whatever the spec says by now.
    pub fn of(deployment: &Deployment, pod: &Pod) -> Self {
        let words = pod_status::server_spec(pod)
            .into_iter()
            .flat_map(|server| server.command.iter().chain(&server.args).flatten());
        let endpoint = words
            .filter_map(|word| word.strip_prefix("--server.endpoint="))
            .find(|endpoint| endpoint.ends_with(&format!(":{PORT}")));
        let wanted = deployment.spec.ca_secret().is_some();
        Self {
            jwt_secret: deployment.spec.jwt_secret().map(String::from),
            tls: endpoint.map_or(wanted, |endpoint| endpoint.starts_with("ssl://")),
        }
    }

    /// Sends a request as the superuser.
    pub fn send(&self, call: &Call, mut request: Request) -> Result<Response, CallError> {
        if let Some(name) = &self.jwt_secret {
            let secret = call.secret_bytes(None, name, "token")?;
            let secret = secret.ok_or_else(|| failed(format!("Secret {name} has no token")))?;
            let token =
                jwt::request_token(secret.trim_ascii(), &request.path, call.now_unix_ms() / 1000);
            request = request.header("authorization", format!("bearer {token}"));
        }
        self.send_anonymously(call, &request)
    }

    /// No certificate is checked, as in kube-arangodb: a member whose certificate has expired, or
    /// whose CA was replaced, must still be asked before the restart that mends it.
    pub fn send_anonymously(&self, call: &Call, request: &Request) -> Result<Response, CallError> {
        let tls = self.tls.then(|| Tls { insecure_skip_verify: true, ..Tls::default() });
        call.port(PORT).tls(tls).send(request)
    }

    pub fn get<T: DeserializeOwned>(&self, call: &Call, path: &str) -> Result<T, CallError> {
        self.send(call, Request::new("GET", path))?.success()?.json()
    }

    pub fn post(&self, call: &Call, path: &str, body: Value) -> Result<Response, CallError> {
        self.send(call, Request::new("POST", path).json(body))
    }
}

/// Reads a status of 200 as yes and the status `no` as no. Any other is an error.
pub fn yes_or_no(response: Response, no: u16) -> Result<bool, CallError> {
    if response.status == no { Ok(false) } else { response.success().map(|_| true) }
}
