//! One call under way: all that its driver can do, within the module's grants.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;

use kubegraft_core::model::{
    Call, CallAnswer, CallEnd, CallError, CallGrants, CallKind, CallScope, CallTarget, Connection,
    Endpoint, ExecOutput, Field, HttpRequest, HttpResponse, Level, Network, ObjectId, Redactor,
    Tls, Trap, text,
};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use url::Url;

use crate::deadline::Deadline;
use crate::hosts::GrantedUrl;
use crate::pods::Pods;
use crate::stream::{BlockingStream, Received, Stream, dial};
use crate::{http, tls};

const MAX_ANSWER_BYTES: usize = 1 << 20;

pub(super) struct Session {
    call: Call,
    scope: CallScope,
    pods: Arc<Pods>,
    deadline: Arc<Deadline>,
    received: Arc<Received>,
    /// The addresses of each URL target. A name is looked up once, so it cannot change in between.
    resolved: Mutex<HashMap<u32, Vec<SocketAddr>>>,
    /// It knows each value that the driver has read from a Secret.
    redactor: Mutex<Redactor>,
    logs: Mutex<Vec<(Level, String)>>,
}

/// Where an [`Endpoint`] leads.
enum Destination<'a> {
    Pod { id: ObjectId, uid: &'a str, port: u16 },
    Url(GrantedUrl),
}

impl Session {
    pub(super) fn begin(
        call: &Call,
        scope: &CallScope,
        pods: &Arc<Pods>,
        runtime: &Handle,
    ) -> Result<Arc<Self>, CallError> {
        let (context, kind, name) = (&scope.context, scope.kind, &call.name);
        let timeout = context.manifest.calls.timeout(kind, name);
        let Some(timeout) = timeout.filter(|_| context.call_grants.allows_call(kind, name)) else {
            return Err(CallError::Refused(format!(
                "the {} {name} is not granted to this module; grant it with `kubegraft load`",
                kind.name()
            )));
        };
        let fence = pods.fence().filter(|_| kind == CallKind::Action);
        let deadline = Arc::new(Deadline::new(runtime, timeout, fence));
        deadline.check()?;
        Ok(Arc::new(Self {
            call: call.clone(),
            scope: scope.clone(),
            pods: pods.clone(),
            deadline,
            received: Arc::default(),
            resolved: Mutex::default(),
            redactor: Mutex::default(),
            logs: Mutex::default(),
        }))
    }

    /// Checks what the driver returned, and hides in it the Secret values that it read.
    pub(super) fn end(&self, driven: Result<CallAnswer, Trap>) -> CallEnd {
        let redactor = self.redactor.lock();
        let (mut answer, trapped) = match (driven, self.deadline.check()) {
            (Ok(Ok(json)), _) => (check_answer(&json, &redactor), false),
            // A protocol's library may have wrapped the host's error in one of its own.
            (_, Err(passed)) => (Err(passed), false),
            (Ok(Err(error)), Ok(())) => (Err(error), false),
            (Err(Trap(why)), Ok(())) => (Err(CallError::Failed(why)), true),
        };
        if let Some(message) = answer.as_mut().err().and_then(CallError::message_mut) {
            *message = text::line(&redactor.text(message), 1000);
        }
        let logs =
            self.logs.lock().drain(..).map(|(level, line)| (level, redactor.text(&line))).collect();
        CallEnd { answer, logs, trapped }
    }

    fn grants(&self) -> &CallGrants {
        &self.scope.context.call_grants
    }

    fn target(&self, index: u32) -> Result<&CallTarget, CallError> {
        let (targets, count) = (&self.call.targets, text::count(self.call.targets.len(), "target"));
        let missing =
            || CallError::Refused(format!("the call has {count}, and none at index {index}"));
        targets.get(index as usize).ok_or_else(missing)
    }

    fn destination(&self, to: &Endpoint) -> Result<Destination<'_>, CallError> {
        let target = self.target(to.target)?;
        match (target, target.pod(), to.port) {
            (CallTarget::Pod { uid, .. }, Some(id), Some(port)) => {
                Ok(Destination::Pod { id, uid, port })
            }
            (CallTarget::Url(url), _, None) => {
                GrantedUrl::check(url, self.grants()).map(Destination::Url)
            }
            (CallTarget::Pod { .. }, ..) => Err(CallError::Refused("a Pod needs a port".into())),
            (CallTarget::Url(_), ..) => Err(CallError::Refused("a URL has its own port".into())),
        }
    }

    async fn open(
        &self,
        to: &Endpoint,
        destination: &Destination<'_>,
    ) -> Result<Stream, CallError> {
        let (stream, host, is_https) = match destination {
            Destination::Pod { id, uid, port } => {
                (self.pods.connect((id, uid), *port, self.grants()).await?, &*id.key.name, false)
            }
            Destination::Url(granted) => {
                let known = self.resolved.lock().get(&to.target).cloned();
                let addresses = match known {
                    Some(addresses) => addresses,
                    None => granted.resolve().await?,
                };
                self.resolved.lock().insert(to.target, addresses.clone());
                (dial(&addresses).await?, &*granted.host, granted.url.scheme() == "https")
            }
        };
        match &to.tls {
            Some(options) => tls::secure(stream, options, host).await,
            None if is_https => tls::secure(stream, &Tls::default(), host).await,
            None => Ok(stream),
        }
    }
}

fn check_answer(json: &str, redactor: &Redactor) -> CallAnswer {
    if json.len() > MAX_ANSWER_BYTES {
        let limit = MAX_ANSWER_BYTES >> 20;
        return Err(CallError::Failed(format!(
            "the answer is larger than the limit of {limit} MiB"
        )));
    }
    let mut answer: serde_json::Value = serde_json::from_str(json)
        .map_err(|why| CallError::Failed(format!("the driver's answer is not JSON: {why}")))?;
    if redactor.has_values() {
        redactor.hide_copies(&mut answer);
    }
    Ok(answer.to_string())
}

impl Network for Session {
    fn call(&self) -> &Call {
        &self.call
    }

    fn settings(&self) -> &str {
        &self.scope.context.settings
    }

    fn check_deadline(&self) -> Result<(), CallError> {
        self.deadline.check()
    }

    fn secret(
        &self,
        namespace: Option<&str>,
        name: &str,
        key: &str,
    ) -> Result<Option<Vec<u8>>, CallError> {
        self.deadline.check()?;
        let value = self.scope.secrets.value(namespace, name, key)?;
        value.iter().for_each(|value| self.redactor.lock().add_value(value));
        Ok(value)
    }

    fn connect(&self, to: &Endpoint) -> Result<Box<dyn Connection>, CallError> {
        let stream = self.deadline.wait(self.open(to, &self.destination(to)?))?;
        let (deadline, received) = (self.deadline.clone(), self.received.clone());
        Ok(Box::new(BlockingStream { stream, deadline, received }))
    }

    fn http(&self, to: &Endpoint, request: HttpRequest) -> Result<HttpResponse, CallError> {
        let destination = self.destination(to)?;
        let base = match &destination {
            Destination::Url(granted) => granted.url.clone(),
            // This is what a server sees of `kubectl port-forward`, too.
            Destination::Pod { port, .. } => {
                Url::parse(&format!("http://localhost:{port}")).expect("this is a URL")
            }
        };
        let request = http::prepare(&base, request)?;
        let exchange = async { http::send(self.open(to, &destination).await?, request).await };
        let response = self.deadline.wait(exchange)?;
        self.received.add(response.body.len())?;
        Ok(response)
    }

    fn exec(
        &self,
        target: u32,
        container: &str,
        command: &[String],
        stdin: Vec<u8>,
    ) -> Result<ExecOutput, CallError> {
        let target = self.target(target)?;
        let (CallTarget::Pod { uid, .. }, Some(id)) = (target, target.pod()) else {
            return Err(CallError::Refused("only a Pod can run a command".into()));
        };
        if command.iter().any(|word| self.redactor.lock().finds_copy(Field::Other, word)) {
            let why = "the command holds a Secret's value, which the audit log would show; give it \
                       on standard input";
            return Err(CallError::Refused(why.into()));
        }
        if !self.grants().allows_command(command) {
            return Err(CallError::Refused(format!(
                "the command {:?} is not granted; one of the manifest's `calls.exec` must begin it",
                &command[..command.len().min(4)]
            )));
        }
        let run = self.pods.exec((&id, uid), container, command, &stdin, self.grants());
        let output = self.deadline.wait(run)?;
        self.received.add(output.stdout.len() + output.stderr.len())?;
        Ok(output)
    }

    fn log(&self, level: Level, message: &str) {
        self.logs.lock().push((level, message.into()));
    }
}
