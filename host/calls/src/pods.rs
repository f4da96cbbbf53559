//! The ways to reach a Pod, and the checks that come before the first byte.

use std::collections::{BTreeMap, HashMap};
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use k8s_openapi::api::authorization::v1::ResourceAttributes;
use kubegraft_cluster::{Client, Fence};
use kubegraft_core::model::json::{items, text};
use kubegraft_core::model::{ApiError, CallError, CallGrants, ExecOutput, Object, ObjectId, Port};
use parking_lot::Mutex;

use crate::hosts::refuse_special;
use crate::stream::{Stream, dial};

/// How long the answer of an access review is trusted. It bounds how long revoked rights go unseen.
const REVIEW_LIFETIME: Duration = Duration::from_secs(60);
const MAX_OUTPUT_BYTES: usize = 4 << 20;

/// How a host connects to the ports of Pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PodNetwork {
    /// Through the API server, so that RBAC and the audit log cover each connection.
    PortForward,
    /// To the Pod's address, if the module may port-forward there.
    Direct,
}

/// The Pods that one module's calls reach.
pub struct Pods(Place);

enum Place {
    Cluster(Box<Cluster>),
    /// By the name of the Pod that each server stands for.
    Servers(BTreeMap<String, Vec<SocketAddr>>),
}

struct Cluster {
    /// It acts as the module.
    client: Client,
    network: PodNetwork,
    /// When the module was last found to have the right to port-forward in each namespace.
    reviewed: Mutex<HashMap<Arc<str>, Instant>>,
}

impl Pods {
    /// `client` must act as the module's ServiceAccount.
    pub fn in_cluster(client: Client, network: PodNetwork) -> Self {
        Self(Place::Cluster(Box::new(Cluster { client, network, reviewed: Mutex::default() })))
    }

    /// Servers that stand for the Pods of these names, for trying a driver with no cluster. An
    /// address with port 0 gets the port that the driver asks for.
    pub fn servers(addresses: BTreeMap<String, Vec<SocketAddr>>) -> Self {
        Self(Place::Servers(addresses))
    }

    pub(super) fn fence(&self) -> Option<Arc<Fence>> {
        match &self.0 {
            Place::Cluster(cluster) => cluster.client.fence().cloned(),
            Place::Servers(_) => None,
        }
    }

    pub(super) async fn connect(
        &self,
        (id, uid): (&ObjectId, &str),
        port: u16,
        grants: &CallGrants,
    ) -> Result<Stream, CallError> {
        let by_number = grants.allows_port(Port::Number(port));
        let undeclared = || {
            CallError::Refused(format!(
                "port {port} is not granted; the manifest's `calls.ports` must have it"
            ))
        };
        if !by_number && !grants.has_named_port() {
            return Err(undeclared());
        }
        match &self.0 {
            Place::Cluster(cluster) => {
                let pod = cluster.confirm(id, uid, grants).await?;
                if !by_number && !has_granted_name(&pod, port, grants) {
                    return Err(undeclared());
                }
                cluster.connect(&pod, port).await
            }
            Place::Servers(servers) => {
                let mut addresses = servers.get(&*id.key.name).cloned().unwrap_or_default();
                let portless = addresses.iter_mut().filter(|address| address.port() == 0);
                portless.for_each(|address| address.set_port(port));
                dial(&addresses).await
            }
        }
    }

    pub(super) async fn exec(
        &self,
        (id, uid): (&ObjectId, &str),
        container: &str,
        command: &[String],
        stdin: &[u8],
        grants: &CallGrants,
    ) -> Result<ExecOutput, CallError> {
        let Place::Cluster(cluster) = &self.0 else {
            let why = "a server has no container to run a command in; use `kubegraft dev --image`";
            return Err(CallError::Refused(why.into()));
        };
        cluster.confirm(id, uid, grants).await?;
        let output = cluster.client.exec(id, container, command, stdin, MAX_OUTPUT_BYTES).await;
        output.map_err(call_error)
    }
}

impl Cluster {
    /// Gets the Pod from the API server. Neither `portforward` nor `exec` has a precondition, a
    /// StatefulSet uses a name again, and another Pod may have a finished one's address.
    async fn confirm(
        &self,
        id: &ObjectId,
        uid: &str,
        grants: &CallGrants,
    ) -> Result<Arc<Object>, CallError> {
        let pod = self.client.get(id).await.map_err(call_error)?;
        let pod = pod.filter(|pod| *pod.meta.uid == *uid);
        let pod = pod.ok_or_else(|| CallError::Unreachable("the Pod has gone".into()))?;
        let part = |name| pod.field(name).unwrap_or_default();
        if ["Succeeded", "Failed"].contains(&text(&part("status")["phase"])) {
            return Err(CallError::Unreachable("the Pod has finished".into()));
        }
        if !grants.allows_host_network() && part("spec")["hostNetwork"] == true {
            return Err(CallError::Refused(
                "the Pod is on the host network, which needs `calls.hostNetwork` in the manifest"
                    .into(),
            ));
        }
        Ok(pod)
    }

    async fn connect(&self, pod: &Object, port: u16) -> Result<Stream, CallError> {
        if self.network == PodNetwork::PortForward {
            return Ok(Box::new(
                self.client.port_forward(&pod.id, port).await.map_err(call_error)?,
            ));
        }
        self.review_access(&pod.id.key.namespace).await?;
        let address = text(&pod.field("status").unwrap_or_default()["podIP"]).parse::<IpAddr>();
        let address =
            address.map_err(|_| CallError::Unreachable("the Pod has no address yet".into()))?;
        refuse_special(address)?;
        dial(&[SocketAddr::new(address, port)]).await
    }

    /// A direct connection bypasses RBAC, so the host asks whether a forwarded one would be allowed.
    async fn review_access(&self, namespace: &Arc<str>) -> Result<(), CallError> {
        if self.reviewed.lock().get(namespace).is_some_and(|at| at.elapsed() < REVIEW_LIFETIME) {
            return Ok(());
        }
        let asked = Instant::now();
        let attributes = ResourceAttributes {
            namespace: Some(namespace.to_string()),
            resource: Some("pods".into()),
            subresource: Some("portforward".into()),
            verb: Some("create".into()),
            ..ResourceAttributes::default()
        };
        if !self.client.may(&attributes).await.map_err(call_error)? {
            return Err(CallError::Refused(format!(
                "the module may not create pods/portforward in {namespace}; grant its rights with \
                 `kubegraft load`"
            )));
        }
        let mut reviewed = self.reviewed.lock();
        reviewed.retain(|_, at| at.elapsed() < REVIEW_LIFETIME);
        reviewed.insert(namespace.clone(), asked);
        Ok(())
    }
}

/// Whether one of the Pod's containers gives the port a name that is granted.
fn has_granted_name(pod: &Object, port: u16, grants: &CallGrants) -> bool {
    let spec = pod.field("spec").unwrap_or_default();
    let containers = items(&spec["containers"]).iter().chain(items(&spec["initContainers"]));
    containers.flat_map(|container| items(&container["ports"])).any(|declared| {
        declared["containerPort"] == port
            && grants.allows_port(Port::Name(text(&declared["name"]).into()))
    })
}

fn call_error(error: ApiError) -> CallError {
    match error.code {
        403 => CallError::Refused(error.message),
        413 => CallError::Failed(error.message),
        _ => CallError::Unreachable(error.message),
    }
}
