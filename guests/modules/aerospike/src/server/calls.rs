//! The queries and actions, each with its driver.

use std::collections::BTreeSet;

use kubegraft_sdk::Json;
use kubegraft_sdk::prelude::*;

use super::accounts::{self, Accounts, Rights};
use super::login::{ADMIN, DEFAULT_PASSWORD, Login, Network, PASSWORD_KEY, Session, required};
use super::node::{self, Node};
use super::wire::{is_error, unknown};

/// The arguments of an action: the server that it is meant for, as the pass saw it, and what to do.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Order<T> {
    pub login: Login,
    pub node: String,
    pub cluster_key: String,
    pub with: T,
}

/// Where a server listens for heartbeats.
#[derive(Clone, Serialize, Deserialize)]
pub struct Seed {
    pub host: String,
    pub port: u16,
    pub tls: bool,
}

#[derive(Serialize, Deserialize)]
pub struct NewRoster {
    pub namespace: String,
    pub nodes: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
pub struct NewUser {
    pub name: String,
    pub roles: BTreeSet<String>,
    pub secret: String,
}

/// Each password that is tried costs a connection and a slow hash.
const TIMEOUT_SECONDS: u32 = 20;

const fn action<T: Json>(
    name: &'static str,
    description: &'static str,
    driver: kubegraft_sdk::Driver<Order<T>, ()>,
) -> Action<Order<T>> {
    Action::new(name, description, driver).timeout_seconds(TIMEOUT_SECONDS).repeat_after_seconds(2)
}

pub const STATUS: Query<Login, Node> =
    Query::new("status", "Reads a server's cluster, migrations and rosters.", |call, login| {
        status(call, login)
    })
    .timeout_seconds(TIMEOUT_SECONDS);
pub const ACCOUNTS: Query<Login, Accounts> =
    Query::new("accounts", "Lists the users and roles.", |call, login| list_accounts(call, login))
        .timeout_seconds(TIMEOUT_SECONDS);

pub const QUIESCE: Action<Order<()>> =
    action("quiesce", "Has a server hand over its partitions.", |c, o| quiesce(c, o)).safe();
pub const UNDO_QUIESCE: Action<Order<()>> =
    action("undo-quiesce", "Lets a server take partitions again.", |c, o| undo_quiesce(c, o))
        .safe();
pub const RECLUSTER: Action<Order<()>> =
    action("recluster", "Shares out the partitions anew.", |c, o| recluster(c, o)).safe();
pub const SET_FILL_DELAY: Action<Order<String>> =
    action("set-fill-delay", "Sets migrate-fill-delay.", |c, o| set_fill_delay(c, o)).safe();
pub const TIP: Action<Order<Seed>> =
    action("tip", "Tells a server where a peer is.", |c, o| tip(c, o)).safe();
pub const FORGET: Action<Order<Vec<Seed>>> =
    action("forget", "Has a server forget a peer that has gone.", |c, o| forget(c, o)).safe();
pub const SET_ROSTER: Action<Order<NewRoster>> =
    action("set-roster", "Sets a namespace's roster.", |c, o| set_roster(c, o));
pub const SET_USER: Action<Order<NewUser>> =
    action("set-user", "Sets a user's password and roles.", |c, o| set_user(c, o));
pub const SET_ROLE: Action<Order<(String, Rights)>> =
    action("set-role", "Sets what a role allows.", |c, o| set_role(c, o));
pub const DROP_USER: Action<Order<String>> =
    action("drop-user", "Drops a user that has left the spec.", |c, o| drop_user(c, o));
pub const DROP_ROLE: Action<Order<String>> =
    action("drop-role", "Drops a role that has left the spec.", |c, o| drop_role(c, o));

pub fn declare(module: Module) -> Module {
    let module = module.named_port("service").named_port("tls-service").host_network();
    let module = module.query(STATUS).query(ACCOUNTS);
    let module = module.action(QUIESCE).action(UNDO_QUIESCE).action(RECLUSTER);
    let module = module.action(SET_FILL_DELAY).action(TIP).action(FORGET).action(SET_ROSTER);
    module.action(SET_USER).action(SET_ROLE).action(DROP_USER).action(DROP_ROLE)
}

impl<T> Order<T> {
    fn open<N: Network>(&self, network: &N) -> Result<Session<N::Stream>, CallError> {
        let mut session = self.login.open(network)?;
        match session.wire.info("node")? {
            id if id == self.node => Ok(session),
            id => Err(failed(format!("the server is node {id}, and not {}", self.node))),
        }
    }

    /// Sends a command only to the cluster that the pass judged. The next pass sees any other.
    fn send_if_unchanged(&self, network: &impl Network, command: &str) -> Result<(), CallError> {
        let wire = &mut self.open(network)?.wire;
        if node::cluster_key(wire)? == self.cluster_key { wire.order(command) } else { Ok(()) }
    }
}

pub fn status(network: &impl Network, login: Login) -> Result<Node, CallError> {
    Node::read(&mut login.open(network)?, login.tls.is_some())
}

pub fn list_accounts(network: &impl Network, login: Login) -> Result<Accounts, CallError> {
    Accounts::read(&mut login.open(network)?.wire)
}

pub fn quiesce(network: &impl Network, order: Order<()>) -> Result<(), CallError> {
    order.send_if_unchanged(network, "quiesce:")
}

pub fn undo_quiesce(network: &impl Network, order: Order<()>) -> Result<(), CallError> {
    order.open(network)?.wire.order("quiesce-undo:")
}

pub fn recluster(network: &impl Network, order: Order<()>) -> Result<(), CallError> {
    order.send_if_unchanged(network, "recluster:")
}

pub fn set_fill_delay(network: &impl Network, order: Order<String>) -> Result<(), CallError> {
    if !order.with.chars().all(|c| c.is_ascii_alphanumeric()) {
        return Err(failed(format!("{:?} is not a migrate-fill-delay", order.with)));
    }
    let command = format!("set-config:context=service;migrate-fill-delay={}", order.with);
    order.open(network)?.wire.order(&command)
}

pub fn tip(network: &impl Network, order: Order<Seed>) -> Result<(), CallError> {
    let Seed { host, port, tls } = &order.with;
    let command = format!("tip:host={host};port={port};tls={tls}");
    // A seed that the server has already is an error too.
    order.open(network)?.wire.try_info(&command).map(drop)
}

pub fn forget(network: &impl Network, order: Order<Vec<Seed>>) -> Result<(), CallError> {
    let wire = &mut order.open(network)?.wire;
    for Seed { host, port, .. } in &order.with {
        let command = format!("tip-clear:host-port-list={host}:{port}");
        let answer = wire.try_info(&command)?;
        if is_error(&answer) && !answer.contains("not found") {
            return Err(unknown(&command, &answer));
        }
    }
    wire.order("services-alumni-reset")
}

pub fn set_roster(network: &impl Network, order: Order<NewRoster>) -> Result<(), CallError> {
    let NewRoster { namespace, nodes } = &order.with;
    let nodes = Vec::from_iter(nodes.iter().cloned()).join(",");
    order.send_if_unchanged(network, &format!("roster-set:namespace={namespace};nodes={nodes}"))
}

pub fn set_user(network: &impl Network, order: Order<NewUser>) -> Result<(), CallError> {
    let NewUser { name, roles, secret } = &order.with;
    let password = required(network, secret, PASSWORD_KEY)?;
    if password.is_empty() || (name == ADMIN && password == DEFAULT_PASSWORD.as_bytes()) {
        return Err(failed(format!(
            "Secret {secret} has an empty password or the default one; choose another"
        )));
    }
    accounts::set_user(&mut order.open(network)?, name, roles, &network.credential(&password))
}

pub fn set_role(network: &impl Network, order: Order<(String, Rights)>) -> Result<(), CallError> {
    accounts::set_role(&mut order.open(network)?.wire, &order.with.0, &order.with.1)
}

pub fn drop_user(network: &impl Network, order: Order<String>) -> Result<(), CallError> {
    accounts::drop_user(&mut order.open(network)?.wire, &order.with)
}

pub fn drop_role(network: &impl Network, order: Order<String>) -> Result<(), CallError> {
    accounts::drop_role(&mut order.open(network)?.wire, &order.with)
}
