//! A driver's conversation with one server.

use kubegraft_sdk::Connection;
use kubegraft_sdk::prelude::*;

use crate::api::PORT;
use crate::password;
use crate::resp::{Client, Reply};
use crate::view::{Node, View};

pub struct Session(Client<Connection>);

impl Session {
    /// Logs in to the call's target. The pass names the Secret, and only the driver reads it.
    pub fn open(call: &Call, secret: &str) -> Result<Self, CallError> {
        let password = call.secret(secret, password::KEY)?;
        let mut session = Self(Client::new(call.port(PORT).connect()?));
        session.run(&["AUTH", &password])?;
        Ok(session)
    }

    /// Sends a command that answers only `OK` or an error.
    pub fn run(&mut self, command: &[impl AsRef<str>]) -> Result<(), CallError> {
        self.0.send(command).map(drop)
    }

    fn text(&mut self, command: &[&str]) -> Result<String, CallError> {
        self.0.send(command)?.text()
    }

    pub fn view(&mut self) -> Result<View, CallError> {
        // This comes first, so that a migration which ends meanwhile shows here or in the slots.
        let migrations = self.0.send(&["CLUSTER", "GETSLOTMIGRATIONS"])?.list()?;
        let migrations = migrations.into_iter().map(Reply::map).collect::<Result<Vec<_>, _>>()?;
        let nodes = self.text(&["CLUSTER", "NODES"])?;
        let info = self.text(&["INFO", "replication", "keyspace"])?;
        let cluster_info = self.text(&["CLUSTER", "INFO"])?;

        let has_line = |text: &str, start: &str| text.lines().any(|line| line.starts_with(start));
        let is_in = |migration: &BTreeMap<String, String>, states: &[&str]| {
            migration.get("state").is_some_and(|state| states.contains(&state.as_str()))
        };
        let has_ended = |migration| is_in(migration, &["success", "failed", "cancelled"]);
        let latest_ended = migrations.iter().find(|migration| has_ended(*migration));
        let latest_failed = latest_ended.filter(|migration| is_in(migration, &["failed"]));
        let (me, peers) = parse_nodes(&nodes)?;
        Ok(View {
            down: !has_line(&cluster_info, "cluster_state:ok"),
            has_keys: has_line(&info, "db"),
            syncing: me.replica_of.is_some() && !has_line(&info, "master_link_status:up"),
            // Brackets mark a slot that someone is moving key by key, as valkey-cli does.
            migrating: !migrations.iter().all(has_ended) || nodes.contains(" ["),
            migration_error: latest_failed.and_then(|migration| migration.get("message").cloned()),
            me,
            peers,
        })
    }
}

/// The server itself, and the others that it knows.
fn parse_nodes(text: &str) -> Result<(Node, Vec<Node>), CallError> {
    let (mut me, mut peers) = (None, vec![]);
    for line in text.lines() {
        match Node::parse(line) {
            Some((node, flags)) if flags.contains(&"myself") => me = Some(node),
            // Until the handshake is over, the id is made up.
            Some((_, flags)) if flags.contains(&"handshake") => {}
            Some((node, _)) => peers.push(node),
            None => return Err(failed(format!("CLUSTER NODES has the unknown line {line:?}"))),
        }
    }
    peers.sort_by(|a, b| a.id.cmp(&b.id));
    Ok((me.ok_or_else(|| failed("CLUSTER NODES does not list the server itself"))?, peers))
}
