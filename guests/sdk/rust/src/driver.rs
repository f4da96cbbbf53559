//! What a driver can do while it carries out one query or action.

use std::io;

use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::call::{CallError, CallTarget, failed};
use crate::http::{Request, Response};
use crate::pass::Level;

/// The host's side of a call.
pub(crate) trait Network {
    fn targets(&self) -> Vec<CallTarget>;
    fn settings(&self) -> String;
    fn now_unix_ms(&self) -> u64;
    fn seed(&self) -> Vec<u8>;
    fn secret(
        &self,
        namespace: Option<&str>,
        name: &str,
        key: &str,
    ) -> Result<Option<Vec<u8>>, CallError>;
    fn connect(&self, to: &Endpoint) -> Result<Box<dyn Stream>, CallError>;
    fn http(&self, to: &Endpoint, request: &Request) -> Result<Response, CallError>;
    fn exec(&self, of: &Container, command: &[&str], stdin: &[u8]) -> Result<Output, CallError>;
    fn log(&self, level: Level, message: &str);
}

/// The host's side of a connection.
pub(crate) trait Stream {
    fn read(&self, limit: u32) -> Result<Vec<u8>, CallError>;
    fn write(&self, bytes: &[u8]) -> Result<(), CallError>;
}

/// One query or action under way. It reaches its targets and nothing else, and each method waits
/// until it has a result or the call's time is over.
pub struct Call<'a>(pub(crate) &'a dyn Network);

impl<'a> Call<'a> {
    /// The targets, as the pass gave them.
    pub fn targets(&self) -> Vec<CallTarget> {
        self.0.targets()
    }

    /// A port of the first target, which is a Pod. The manifest must list the port.
    pub fn port(&self, port: u16) -> Endpoint<'a> {
        Endpoint { port: Some(port), ..self.url() }
    }

    /// The first target, which is a URL.
    pub fn url(&self) -> Endpoint<'a> {
        Endpoint { network: self.0, target: 0, port: None, tls: None }
    }

    /// A container of the first target, which is a Pod.
    pub fn container(&self, name: &str) -> Container<'a> {
        Container { network: self.0, target: 0, name: name.into() }
    }

    /// One value of a Secret in the parent's namespace, as text. It is an error if there is none.
    ///
    /// The Secret is a child, or the manifest lets the module read it. The host hides the value
    /// wherever it appears in the call's answer, error or log.
    pub fn secret(&self, name: &str, key: &str) -> Result<String, CallError> {
        let value = self.secret_bytes(None, name, key)?;
        let value = value.ok_or_else(|| failed(format!("there is no Secret {name} with {key}")))?;
        String::from_utf8(value).map_err(|_| failed(format!("{key} of Secret {name} is not text")))
    }

    /// Like [`Call::secret`], for a value that may be missing, binary or in another namespace.
    pub fn secret_bytes(
        &self,
        namespace: Option<&str>,
        name: &str,
        key: &str,
    ) -> Result<Option<Vec<u8>>, CallError> {
        self.0.secret(namespace, name, key)
    }

    /// The module's settings.
    pub fn settings<S: DeserializeOwned>(&self) -> Result<S, CallError> {
        crate::error::parse(&self.0.settings()).map_err(|why| failed(format!("settings: {why}")))
    }

    /// The time now, in milliseconds since 1970. Unlike a pass's clock, this one runs.
    pub fn now_unix_ms(&self) -> u64 {
        self.0.now_unix_ms()
    }

    /// 32 secret random bytes, which differ for each `purpose` and each call.
    pub fn random(&self, purpose: &str) -> [u8; 32] {
        Sha256::new().chain_update(self.0.seed()).chain_update(purpose).finalize().into()
    }

    /// Writes a line to the host's log.
    pub fn log(&self, level: Level, message: impl AsRef<str>) {
        self.0.log(level, message.as_ref());
    }
}

/// How the host secures a connection. Certificates and keys are PEM.
#[derive(Clone, Default)]
pub struct Tls {
    /// The authorities to trust, in place of the system's.
    pub ca: Option<String>,
    /// The name that the certificate must have. The default is the URL's host or the Pod's name.
    pub server_name: Option<String>,
    /// The certificate to show to the server.
    pub client_certificate: Option<String>,
    /// The key of that certificate.
    pub client_key: Option<String>,
    /// Accepts any certificate.
    pub insecure_skip_verify: bool,
}

/// Where to connect.
#[derive(Clone)]
pub struct Endpoint<'a> {
    network: &'a dyn Network,
    pub(crate) target: u32,
    pub(crate) port: Option<u16>,
    pub(crate) tls: Option<Tls>,
}

impl Endpoint<'_> {
    /// The same on another of the call's targets. The first is 0.
    pub fn of_target(self, target: u32) -> Self {
        Self { target, ..self }
    }

    /// The same over TLS. With `None`, only an `https` URL is secured.
    pub fn tls(self, tls: impl Into<Option<Tls>>) -> Self {
        Self { tls: tls.into(), ..self }
    }

    /// Opens a stream of bytes.
    pub fn connect(&self) -> Result<Connection, CallError> {
        self.network.connect(self).map(Connection)
    }

    /// Sends an HTTP GET.
    pub fn get(&self, path: &str) -> Result<Response, CallError> {
        self.send(&Request::new("GET", path))
    }

    /// Sends an HTTP request on a new connection. A redirect is returned, and not followed.
    pub fn send(&self, request: &Request) -> Result<Response, CallError> {
        self.network.http(self, request)
    }
}

/// A stream of bytes, which closes when it is dropped. Each read and write goes to the host, so wrap
/// it in a [`BufReader`](io::BufReader). `?` turns its errors back into [`CallError`]s.
pub struct Connection(Box<dyn Stream>);

impl io::Read for Connection {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let limit = buffer.len().try_into().unwrap_or(u32::MAX);
        let bytes = self.0.read(limit).map_err(io::Error::other)?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        Ok(bytes.len())
    }
}

impl io::Write for Connection {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let part = &bytes[..bytes.len().min(1 << 20)];
        self.0.write(part).map(|()| part.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Where to run a command.
pub struct Container<'a> {
    network: &'a dyn Network,
    pub(crate) target: u32,
    pub(crate) name: String,
}

impl Container<'_> {
    /// The container of the same name in another of the call's targets. The first is 0.
    pub fn of_target(self, target: u32) -> Self {
        Self { target, ..self }
    }

    /// Runs a command with no shell. It must begin with one that [`Module::exec`](crate::Module::exec)
    /// declares. The API server's audit log shows the command, so give secrets on `stdin`.
    pub fn exec(&self, command: &[&str], stdin: &[u8]) -> Result<Output, CallError> {
        self.network.exec(self, command, stdin)
    }
}

/// What a command left behind.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Output {
    pub exit_code: i32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Output {
    /// The standard output as text, or an error with the standard error if the command failed.
    pub fn success(&self) -> Result<String, CallError> {
        let Self { exit_code, stdout, stderr } = self;
        if *exit_code != 0 {
            let why = String::from_utf8_lossy(stderr);
            return Err(failed(format!("the command ended with {exit_code}: {}", why.trim())));
        }
        Ok(String::from_utf8_lossy(stdout).into_owned())
    }
}
