//! Which calls a module may make, and what they may reach.
//!
//! The host cannot tell a read from a write on a stream, and RBAC cannot limit ports or commands. So
//! each of these needs the consent of whoever loads the module, and the host enforces it.

use std::collections::BTreeSet;
use std::fmt;

use crate::model::{CallKind, Calls, Port};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CallGrant {
    Query(String),
    /// An action that is treated as a deletion is.
    Action(String),
    /// An action that the gate lets through.
    SafeAction(String),
    Port(Port),
    /// The commands that begin with these words.
    Exec(Vec<String>),
    HostNetwork,
    /// A host that the manifest asks for.
    Host(String),
    /// A host that the cluster's operator has chosen, whatever the manifest says.
    AllowedHost(String),
}

impl CallGrant {
    /// The name of the query or action that this allows.
    pub fn call(&self) -> Option<&str> {
        match self {
            Self::Query(name) | Self::Action(name) | Self::SafeAction(name) => Some(name),
            _ => None,
        }
    }
}

impl fmt::Display for CallGrant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Query(name) => write!(f, "run the query {name}"),
            Self::Action(name) => write!(f, "run the destructive action {name}"),
            Self::SafeAction(name) => write!(f, "run the action {name}, which it calls safe"),
            Self::Port(port) => write!(f, "connect to port {port} of the pods that it reads"),
            Self::Exec(words) => write!(f, "exec commands that begin with {words:?} in those pods"),
            Self::HostNetwork => f.write_str("reach pods on the host network, and so their nodes"),
            Self::Host(host) | Self::AllowedHost(host) => write!(f, "connect to the host {host}"),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CallGrants(pub BTreeSet<CallGrant>);

impl CallGrants {
    /// What a manifest asks for.
    pub fn needed(calls: &Calls) -> Self {
        let queries = calls.queries.iter().map(|query| CallGrant::Query(query.name.clone()));
        let actions = calls.actions.iter().map(|action| match action.safe {
            true => CallGrant::SafeAction(action.name.clone()),
            false => CallGrant::Action(action.name.clone()),
        });
        let grants = (queries.chain(actions))
            .chain(calls.ports.iter().cloned().map(CallGrant::Port))
            .chain(calls.exec.iter().cloned().map(CallGrant::Exec))
            .chain(calls.host_network.then_some(CallGrant::HostNetwork))
            .chain(calls.hosts.iter().cloned().map(CallGrant::Host));
        Self(grants.collect())
    }

    /// Those of these grants that a revision with this manifest may use.
    pub fn in_force_for(mut self, calls: &Calls) -> Self {
        let needed = Self::needed(calls);
        self.0.retain(|grant| match grant {
            CallGrant::AllowedHost(_) => true,
            // An action that a revision now calls safe stays destructive until that is granted too.
            CallGrant::Action(name) => calls.action(name).is_some(),
            grant => needed.0.contains(grant),
        });
        self
    }

    pub fn is_safe(&self, action: &str) -> bool {
        self.0.contains(&CallGrant::SafeAction(action.into()))
    }

    pub fn allows_call(&self, kind: CallKind, name: &str) -> bool {
        match kind {
            CallKind::Query => self.0.contains(&CallGrant::Query(name.into())),
            CallKind::Action => {
                self.is_safe(name) || self.0.contains(&CallGrant::Action(name.into()))
            }
        }
    }

    pub fn allows_port(&self, port: Port) -> bool {
        self.0.contains(&CallGrant::Port(port))
    }

    pub fn has_named_port(&self) -> bool {
        self.0.iter().any(|grant| matches!(grant, CallGrant::Port(Port::Name(_))))
    }

    pub fn allows_command(&self, command: &[String]) -> bool {
        let mut grants = self.0.iter();
        grants.any(|grant| matches!(grant, CallGrant::Exec(words) if command.starts_with(words)))
    }

    pub fn allows_host_network(&self) -> bool {
        self.0.contains(&CallGrant::HostNetwork)
    }

    /// The patterns of the hosts that a URL may have.
    pub fn hosts(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|grant| match grant {
            CallGrant::Host(pattern) | CallGrant::AllowedHost(pattern) => Some(pattern.as_str()),
            _ => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_action_is_safe_only_if_it_is_both_declared_and_granted_as_such() {
        let declared = |safe: bool| -> Calls {
            serde_json::from_value(json!({ "actions": [{ "name": "a", "safe": safe }] })).unwrap()
        };
        let in_force = |granted: bool, now: bool| {
            let grants = CallGrants::needed(&declared(granted)).in_force_for(&declared(now));
            (grants.allows_call(CallKind::Action, "a"), grants.is_safe("a"))
        };
        assert_eq!(in_force(true, true), (true, true));
        assert_eq!(in_force(false, true), (true, false));
        assert_eq!(in_force(true, false), (false, false));
    }
}
