//! Connects a driver to the host's `network` interface.

use super::generated::kubegraft::policy::{network, types};
use crate::driver::{Network, Stream};
use crate::{CallError, CallTarget, Container, Endpoint, Level, Output, Request, Response};

impl From<&CallTarget> for types::Target {
    fn from(target: &CallTarget) -> Self {
        match target.clone() {
            CallTarget::Pod { namespace, name } => Self::Pod(types::PodRef { namespace, name }),
            CallTarget::Url(url) => Self::Url(url),
        }
    }
}

impl From<types::Target> for CallTarget {
    fn from(target: types::Target) -> Self {
        match target {
            types::Target::Pod(types::PodRef { namespace, name }) => Self::Pod { namespace, name },
            types::Target::Url(url) => Self::Url(url),
        }
    }
}

impl From<types::CallError> for CallError {
    fn from(error: types::CallError) -> Self {
        match error {
            types::CallError::Pending => Self::Pending,
            types::CallError::Unreachable(why) => Self::Unreachable(why),
            types::CallError::TimedOut(why) => Self::TimedOut(why),
            types::CallError::Failed(why) => Self::Failed(why),
            types::CallError::Refused(why) => Self::Refused(why),
        }
    }
}

impl From<CallError> for types::CallError {
    fn from(error: CallError) -> Self {
        match error {
            CallError::Pending => Self::Pending,
            CallError::Unreachable(why) => Self::Unreachable(why),
            CallError::TimedOut(why) => Self::TimedOut(why),
            CallError::Failed(why) => Self::Failed(why),
            CallError::Refused(why) => Self::Refused(why),
        }
    }
}

impl From<&Endpoint<'_>> for network::Endpoint {
    fn from(endpoint: &Endpoint) -> Self {
        let tls = endpoint.tls.clone().map(|tls| network::Tls {
            ca: tls.ca,
            server_name: tls.server_name,
            client_certificate: tls.client_certificate,
            client_key: tls.client_key,
            insecure_skip_verify: tls.insecure_skip_verify,
        });
        Self { target: endpoint.target, port: endpoint.port, tls }
    }
}

impl Network for network::Call {
    fn targets(&self) -> Vec<CallTarget> {
        self.targets().into_iter().map(Into::into).collect()
    }

    fn settings(&self) -> String {
        self.settings()
    }

    fn now_unix_ms(&self) -> u64 {
        self.now_unix_ms()
    }

    fn seed(&self) -> Vec<u8> {
        self.seed()
    }

    fn secret(
        &self,
        namespace: Option<&str>,
        name: &str,
        key: &str,
    ) -> Result<Option<Vec<u8>>, CallError> {
        Ok(self.secret(namespace, name, key)?)
    }

    fn connect(&self, to: &Endpoint) -> Result<Box<dyn Stream>, CallError> {
        Ok(Box::new(self.connect(&to.into())?))
    }

    fn http(&self, to: &Endpoint, request: &Request) -> Result<Response, CallError> {
        let Request { method, path, headers, body } = request.clone();
        let network::Response { status, headers, body } =
            self.http(&to.into(), &network::Request { method, path, headers, body })?;
        Ok(Response { status, headers, body })
    }

    fn exec(&self, of: &Container, command: &[&str], stdin: &[u8]) -> Result<Output, CallError> {
        let command: Vec<String> = command.iter().map(|word| (*word).into()).collect();
        let network::Output { exit_code, stdout, stderr } =
            self.exec(of.target, &of.name, &command, stdin)?;
        Ok(Output { exit_code, stdout, stderr })
    }

    fn log(&self, level: Level, message: &str) {
        super::log(level, message);
    }
}

impl Stream for network::Connection {
    fn read(&self, limit: u32) -> Result<Vec<u8>, CallError> {
        Ok(self.read(limit)?)
    }

    fn write(&self, bytes: &[u8]) -> Result<(), CallError> {
        Ok(self.write(bytes)?)
    }
}
