//! What one server says of itself and of its cluster. A value that is missing or malformed is an
//! error, and never a zero.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::str::FromStr;

use kubegraft_sdk::prelude::*;

use super::login::Session;
use super::wire::{Wire, is_error, unknown};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Node {
    pub id: String,
    /// Changes whenever the cluster forms anew.
    pub cluster_key: String,
    pub cluster_size: usize,
    pub principal: String,
    /// The cluster has its integrity, and has shared out its partitions.
    pub formed: bool,
    /// The partitions that it has yet to send or receive.
    pub migrations: u64,
    /// The server's own verdict: nothing migrates, and no partition is unavailable or dead.
    pub stable: bool,
    /// The seconds for which it puts off copying partitions to servers that never had them.
    pub fill_delay: u64,
    pub stays_quiesced: bool,
    pub has_default_password: bool,
    pub peers: BTreeSet<String>,
    /// The servers that it remembers and that are no longer its peers.
    pub departed: BTreeSet<String>,
    pub namespaces: BTreeMap<String, Namespace>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Namespace {
    /// As it is configured.
    pub factor: usize,
    pub pending_quiesce: bool,
    pub quiesced: bool,
    /// The migrations that the fill delay does not put off.
    pub lead_migrations: u64,
    /// The partitions that are unavailable or dead.
    pub missing_partitions: u64,
    /// It evicts records or refuses writes.
    pub full: bool,
    /// Only under strong consistency.
    pub roster: Option<Roster>,
}

/// Each entry is `ID` or `ID@RACK`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Roster {
    pub active: BTreeSet<String>,
    pub pending: BTreeSet<String>,
    pub observed: BTreeSet<String>,
}

/// The node id in an entry of a roster.
pub fn id_of(entry: &str) -> &str {
    entry.split('@').next().unwrap_or_default()
}

/// An answer of the form `key=value;key=value`.
struct Pairs {
    command: String,
    values: BTreeMap<String, String>,
}

impl Pairs {
    fn ask(wire: &mut Wire<impl Read + Write>, command: &str, by: char) -> Result<Self, CallError> {
        let answer = wire.info(command)?;
        let pairs = answer.split(by).filter_map(|pair| pair.split_once('='));
        let values = pairs.map(|(key, value)| (key.into(), value.into())).collect();
        Ok(Self { command: command.into(), values })
    }

    fn get<T: FromStr>(&self, key: &str) -> Result<T, CallError> {
        let value = self.values.get(key).and_then(|value| value.parse().ok());
        value.ok_or_else(|| failed(format!("the answer to {} has no valid {key}", self.command)))
    }

    /// For what only some server versions have.
    fn is_set(&self, key: &str) -> bool {
        self.values.get(key).is_some_and(|value| value == "true")
    }
}

impl Node {
    pub fn read(session: &mut Session<impl Read + Write>, tls: bool) -> Result<Self, CallError> {
        let wire = &mut session.wire;
        let statistics = Pairs::ask(wire, "statistics", ';')?;
        let service = Pairs::ask(wire, "get-config:context=service", ';')?;
        let mut namespaces = BTreeMap::new();
        for name in wire.info("namespaces")?.split(';').filter(|name| !name.is_empty()) {
            namespaces.insert(name.to_owned(), Namespace::read(wire, name)?);
        }
        if namespaces.is_empty() {
            return Err(unknown("namespaces", ""));
        }
        let form = if tls { "tls" } else { "clear" };
        let peers = ids(wire, &format!("peers-{form}-std"))?;
        let alumni = ids(wire, &format!("alumni-{form}-std"))?;
        let first_key: String = statistics.get("cluster_key")?;
        // Asked last: the same key shows that all the answers are about one cluster.
        let verdict = wire.try_info("cluster-stable:")?;
        if !is_error(&verdict) && u64::from_str_radix(&verdict, 16).is_err() {
            return Err(unknown("cluster-stable:", &verdict));
        }
        let key_now = cluster_key(wire)?;
        Ok(Self {
            id: wire.info("node")?,
            cluster_size: statistics.get("cluster_size")?,
            principal: statistics.get("cluster_principal")?,
            formed: statistics.get::<bool>("cluster_integrity")?
                && statistics.get::<bool>("migrate_allowed")?
                && key_now == first_key,
            migrations: statistics.get("migrate_partitions_remaining")?,
            stable: verdict == first_key,
            cluster_key: first_key,
            fill_delay: service.get("migrate-fill-delay")?,
            stays_quiesced: service.is_set("stay-quiesced"),
            has_default_password: session.has_default_password,
            departed: alumni.difference(&peers).cloned().collect(),
            peers,
            namespaces,
        })
    }
}

/// The key of the cluster that the server is in now.
pub fn cluster_key(wire: &mut Wire<impl Read + Write>) -> Result<String, CallError> {
    Pairs::ask(wire, "statistics", ';')?.get("cluster_key")
}

impl Namespace {
    /// It has strong consistency, and serves nobody until it gets its first roster.
    pub fn awaits_roster(&self) -> bool {
        self.roster.as_ref().is_some_and(|roster| roster.active.is_empty())
    }

    fn read(wire: &mut Wire<impl Read + Write>, name: &str) -> Result<Self, CallError> {
        let state = Pairs::ask(wire, &format!("namespace/{name}"), ';')?;
        let config = Pairs::ask(wire, &format!("get-config:context=namespace;id={name}"), ';')?;
        let strong: bool = config.get("strong-consistency")?;
        Ok(Self {
            factor: config.get("replication-factor")?,
            pending_quiesce: state.get("pending_quiesce")?,
            quiesced: state.get("effective_is_quiesced")?,
            lead_migrations: state.get("migrate_tx_partitions_lead_remaining")?,
            missing_partitions: (state.get::<u64>("unavailable_partitions")?)
                .saturating_add(state.get("dead_partitions")?),
            full: state.get::<bool>("stop_writes")? || state.is_set("hwm_breached"),
            roster: strong.then(|| Roster::read(wire, name)).transpose()?,
        })
    }
}

impl Roster {
    fn read(wire: &mut Wire<impl Read + Write>, namespace: &str) -> Result<Self, CallError> {
        let lists = Pairs::ask(wire, &format!("roster:namespace={namespace}"), ':')?;
        let list = |key: &str| {
            let text: String = lists.get(key)?;
            match &*text {
                "null" => Ok(BTreeSet::new()),
                _ if text.chars().all(|c| c.is_ascii_hexdigit() || ",@".contains(c)) => {
                    Ok(text.split(',').filter(|entry| !entry.is_empty()).map(Into::into).collect())
                }
                _ => Err(unknown(&lists.command, &text)),
            }
        };
        Ok(Self {
            active: list("roster")?,
            pending: list("pending_roster")?,
            observed: list("observed_nodes")?,
        })
    }
}

/// The node ids in an answer of the form `GENERATION,PORT,[[ID,TLS NAME,[ADDRESS,...]],...]`.
fn ids(wire: &mut Wire<impl Read + Write>, command: &str) -> Result<BTreeSet<String>, CallError> {
    let answer = wire.info(command)?;
    let (mut depth, mut ids) = (0, BTreeSet::new());
    for (at, byte) in answer.bytes().enumerate() {
        depth += i32::from(byte == b'[') - i32::from(byte == b']');
        if byte == b'[' && depth == 2 {
            ids.extend(answer[at + 1..].split(',').next().map(String::from));
        }
    }
    if depth == 0 && answer.ends_with(']') { Ok(ids) } else { Err(unknown(command, &answer)) }
}
