//! One request to the Route, and what its response says of the router.

use kubegraft_sdk::prelude::*;
use kubegraft_sdk::{Response, Tls};

const TIMEOUT_SECONDS: u32 = 10;
const GREETING: &str = "Healthcheck requested";
const PORT_HEADER: &str = "x-request-port";

/// The argument is the port that the Route leads to. A router that is down is an answer and not an
/// error, so that it holds up no new revision of this module.
pub const PROBE: Query<String, Probe> =
    Query::new("probe", "Requests the canary Route over HTTPS.", request)
        .timeout_seconds(TIMEOUT_SECONDS);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Probe {
    pub millis: u64,
    #[serde(flatten)]
    pub finding: Finding,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "result", content = "why", rename_all = "camelCase")]
pub enum Finding {
    Passed,
    /// Another port answered, so the router has stopped reloading its configuration.
    WrongPort(String),
    LookupFailed(String),
    Failed(String),
    /// The host sent no request, which says nothing about the router.
    Refused(String),
}

/// Gives an error only while the query is pending.
pub fn run(host: &str, port: &str, pass: &Pass) -> Result<Probe, CallError> {
    if host.is_empty() {
        return Ok(Probe { millis: 0, finding: Finding::Failed("the Route has no host".into()) });
    }
    match pass.query(&PROBE, CallTarget::url(format!("https://{host}")), &port.to_owned()) {
        Err(CallError::Pending) => Err(CallError::Pending),
        Err(error) => {
            let timed_out = matches!(error, CallError::TimedOut(_));
            let millis = if timed_out { u64::from(TIMEOUT_SECONDS) * 1000 } else { 0 };
            Ok(Probe { millis, finding: error.into() })
        }
        answer => answer,
    }
}

fn request(call: &Call, port: String) -> Result<Probe, CallError> {
    let started = call.now_unix_ms();
    // A router's default certificate is often self-signed, and the request holds nothing secret.
    let tls = Tls { insecure_skip_verify: true, ..Tls::default() };
    let response = call.url().tls(tls).get("/");
    let finding = response.map_or_else(Finding::from, |response| {
        judge(response.status, &response.text(), echoed_port(&response), &port)
    });
    Ok(Probe { millis: call.now_unix_ms().saturating_sub(started), finding })
}

fn echoed_port(response: &Response) -> Option<&str> {
    response.header(PORT_HEADER).filter(|port| !port.is_empty())
}

pub fn judge(status: u16, body: &str, echoed_port: Option<&str>, port: &str) -> Finding {
    match echoed_port {
        _ if !body.contains(GREETING) => {
            Finding::Failed(format!("the response, with status {status}, lacks {GREETING:?}"))
        }
        None => Finding::Failed(format!("the response has no header {PORT_HEADER}")),
        Some(echoed) if echoed != port => Finding::WrongPort(format!(
            "port {echoed:.20} answered, and the Route leads to port {port}"
        )),
        _ if status != 200 => Finding::Failed(format!("the response has status {status}")),
        _ => Finding::Passed,
    }
}

impl From<CallError> for Finding {
    fn from(error: CallError) -> Self {
        match error {
            CallError::Refused(why) => Self::Refused(why),
            CallError::Unreachable(why) if why.starts_with("cannot look up") => {
                Self::LookupFailed(why)
            }
            other => Self::Failed(other.to_string()),
        }
    }
}
