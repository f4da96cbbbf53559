//! What the module asks of the database, and what it tells it to do.

use kubegraft_sdk::Request;
use kubegraft_sdk::prelude::*;

use crate::client::{Login, yes_or_no};
use crate::shards::{self, Shards};

/// What a server says of itself.
#[derive(Serialize, Deserialize)]
pub struct About {
    pub version: String,
    pub enterprise: bool,
    /// It takes clients' requests, which an active-failover follower does not.
    pub available: bool,
}

/// One agent's view of the agency.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Agent {
    pub leader_id: String,
    pub commit_index: u64,
    pub configuration: AgentConfiguration,
}

#[derive(Serialize, Deserialize)]
pub struct AgentConfiguration {
    pub id: String,
}

/// What the cluster's supervision says of one server.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Health {
    /// `GOOD`, `BAD` or `FAILED`. An agent may have none.
    #[serde(default)]
    pub status: String,
    #[serde(default)]
    pub can_be_deleted: bool,
}

/// The arguments of an action that concerns one member.
#[derive(Serialize, Deserialize)]
pub struct OfServer {
    pub login: Login,
    pub id: String,
}

/// Where the root password is.
#[derive(Serialize, Deserialize)]
pub struct PasswordSource {
    pub login: Login,
    pub secret: String,
    pub key: String,
    /// The Secret's `resourceVersion`, so that a newer password is no repetition of an action.
    pub version: String,
}

pub const ABOUT: Query<Login, About> = Query::<Login, _>::new(
    "about",
    "Reads a server's version, and whether it is available.",
    |call, login| {
        #[derive(Deserialize)]
        struct Version {
            version: String,
            license: Option<String>,
        }
        let Version { version, license } = login.get(call, "/_api/version")?;
        let availability = login.send(call, Request::new("GET", "/_admin/server/availability"))?;
        let enterprise = license.as_deref() == Some("enterprise");
        Ok(About { version, enterprise, available: yes_or_no(availability, 503)? })
    },
)
.timeout_seconds(10);

pub const AGENT: Query<Login, Agent> =
    Query::<Login, _>::new("agent", "Asks an agent who leads the agency.", |call, login| {
        login.get(call, "/_api/agency/config")
    })
    .timeout_seconds(10);

pub const HEALTH: Query<Login, BTreeMap<String, Health>> =
    Query::<Login, _>::new("health", "Asks a coordinator how each server is.", |call, login| {
        let mut answer: Value = login.get(call, "/_admin/cluster/health")?;
        Ok(serde_json::from_value(answer.get_mut("Health").map(Value::take).unwrap_or_default())?)
    })
    .timeout_seconds(10);

pub const SHARDS: Query<Login, Shards> =
    Query::<Login, _>::new("shards", "Asks the agency where the shards are.", |call, login| {
        shards::read(|paths| {
            login.post(call, "/_api/agency/read", json!([paths]))?.success()?.json()
        })
    })
    .timeout_seconds(60);

/// Gives nothing for a server that does not tail a leader's log, as during its first copy.
pub const LAG: Query<Login, Option<u64>> =
    Query::<Login, _>::new("lag", "Asks a follower how far it is behind.", |call, login| {
        let answer: Value = login.get(call, "/_api/replication/applier-state?global=true")?;
        Ok(answer["state"]["ticksBehind"].as_u64())
    })
    .timeout_seconds(10);

pub const HAS_PASSWORD: Query<PasswordSource, bool> =
    Query::<PasswordSource, _>::new("has-password", "Tries to log in as root.", |call, source| {
        let password = call.secret(&source.secret, &source.key)?;
        let body = json!({ "username": "root", "password": password });
        let request = Request::new("POST", "/_open/auth").json(body);
        let response = source.login.send_anonymously(call, &request)?;
        if response.status == 401 {
            return Ok(false);
        }
        let token = response.success()?.json::<Value>()?["jwt"].is_string();
        if token { Ok(true) } else { Err(failed("the answer to the login has no token")) }
    })
    .timeout_seconds(10);

pub const SET_PASSWORD: Action<PasswordSource> =
    Action::<PasswordSource>::new("set-password", "Sets the root password.", |call, source| {
        let body = json!({ "passwd": call.secret(&source.secret, &source.key)? });
        let request = Request::new("PATCH", "/_api/user/root").json(body);
        source.login.send(call, request)?.success().map(drop)
    })
    .timeout_seconds(10);

pub const RESIGN: Action<OfServer> =
    Action::new("resign", "Has a DB-Server hand its shards' leadership on.", |call, server| {
        start_job(call, "resignLeadership", &server)
    })
    .timeout_seconds(10)
    .safe();

pub const CLEAN_OUT: Action<OfServer> =
    Action::new("clean-out", "Moves all shards off a DB-Server, for good.", |call, server| {
        start_job(call, "cleanOutServer", &server)
    })
    .timeout_seconds(10)
    .repeat_after_seconds(30);

pub const SHUT_DOWN: Action<OfServer> =
    Action::new("shut-down", "Stops a server that is being removed.", |call, server| {
        let OfServer { login, id } = server;
        let own: Value = login.get(call, "/_admin/server/id")?;
        if own["id"] != id {
            return Err(failed(format!("the server is {}, and not {id}", own["id"])));
        }
        login.send(call, Request::new("DELETE", "/_admin/shutdown?soft=true"))?.success().map(drop)
    });

pub const REMOVE_SERVER: Action<OfServer> =
    Action::new("remove-server", "Has the cluster forget a stopped server.", |call, server| {
        let OfServer { login, id } = server;
        yes_or_no(login.post(call, "/_admin/cluster/removeServer", json!(id))?, 404).map(drop)
    })
    .timeout_seconds(70);

fn start_job(call: &Call, job: &str, server: &OfServer) -> Result<(), CallError> {
    let path = format!("/_admin/cluster/{job}");
    server.login.post(call, &path, json!({ "server": server.id }))?.success().map(drop)
}
