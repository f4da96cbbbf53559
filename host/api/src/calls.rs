//! The calls that a module is granted, as its spec stores them.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kubegraft_core::model::{CallGrant, CallGrants, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::is_default;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CallsSpec {
    /// The queries that it may run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub queries: Vec<String>,
    /// The actions that it may run, and that are treated as deletions are.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<String>,
    /// The actions that it may run, and that a new revision needs no approval for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub safe_actions: Vec<String>,
    /// The ports of Pods that it may connect to, by number or name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ports: Vec<IntOrString>,
    /// The commands that it may run in Pods. Each entry has the words that one must begin with.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exec: Vec<Vec<String>>,
    /// It may reach Pods on the host network, and so their nodes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub host_network: bool,
    /// The hosts of URLs that its manifest asks for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<String>,
    /// More hosts that it may reach, whatever its manifest says: a name, *.DOMAIN or an address.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allow_hosts: Vec<String>,
}

impl CallsSpec {
    pub fn grants(&self) -> CallGrants {
        let each = |names: &[String], grant: fn(String) -> CallGrant| {
            Vec::from_iter(names.iter().cloned().map(grant))
        };
        let ports = self.ports.iter().filter_map(|port| match port {
            IntOrString::Int(number) => u16::try_from(*number).ok().map(Port::Number),
            IntOrString::String(name) => Some(Port::Name(name.clone())),
        });
        let named = [
            each(&self.queries, CallGrant::Query),
            each(&self.actions, CallGrant::Action),
            each(&self.safe_actions, CallGrant::SafeAction),
            each(&self.hosts, CallGrant::Host),
            each(&self.allow_hosts, CallGrant::AllowedHost),
        ];
        let grants = (named.into_iter().flatten())
            .chain(ports.map(CallGrant::Port))
            .chain(self.exec.iter().cloned().map(CallGrant::Exec))
            .chain(self.host_network.then_some(CallGrant::HostNetwork));
        CallGrants(grants.collect())
    }

    /// Replaces what manifests have asked for. The hosts that the cluster's operator chose stay.
    pub(crate) fn set<'a>(&mut self, grants: impl Iterator<Item = &'a CallGrant>) {
        *self = Self { allow_hosts: std::mem::take(&mut self.allow_hosts), ..Self::default() };
        for grant in grants.cloned() {
            match grant {
                CallGrant::Query(name) => self.queries.push(name),
                CallGrant::Action(name) => self.actions.push(name),
                CallGrant::SafeAction(name) => self.safe_actions.push(name),
                CallGrant::Port(Port::Number(port)) => {
                    self.ports.push(IntOrString::Int(port.into()))
                }
                CallGrant::Port(Port::Name(name)) => self.ports.push(IntOrString::String(name)),
                CallGrant::Exec(words) => self.exec.push(words),
                CallGrant::HostNetwork => self.host_network = true,
                CallGrant::Host(pattern) => self.hosts.push(pattern),
                CallGrant::AllowedHost(_) => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_grant_is_stored_as_it_was_read() {
        let stored = json!({
            "queries": ["q"], "actions": ["a"], "safeActions": ["s"], "ports": [80, "http"],
            "exec": [["rm", "-r"]], "hostNetwork": true, "hosts": ["a.io"], "allowHosts": ["*.b.io"],
        });
        let mut spec: CallsSpec = serde_json::from_value(stored.clone()).unwrap();
        let grants = spec.grants();
        spec.set([].iter());
        assert_eq!(json!(spec), json!({ "allowHosts": ["*.b.io"] }));
        spec.set(grants.0.iter());
        assert_eq!(json!(spec), stored);
    }
}
