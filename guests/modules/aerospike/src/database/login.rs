//! Works out from the spec how the servers are reached, by the driver and by each other.

use k8s::api::core::v1::{Pod, Secret};
use kubegraft_sdk::prelude::*;

use super::access::Managed;
use super::pause::Pause;
use crate::cluster::Cluster;
use crate::config;
use crate::json::text;
use crate::live::Live;
use crate::parent::AerospikeCluster;
use crate::server::calls::Seed;
use crate::server::login::{Certificates, Login, SecretKey};
use crate::workload::SERVER;

/// What the logins to all of a cluster's pods have in common.
pub struct Logins {
    certificates: Certificates,
    /// The spec says whom to trust, so TLS is used wherever a pod has it.
    prefers_tls: bool,
    secrets: Vec<String>,
}

impl Logins {
    pub fn of(parent: &AerospikeCluster, live: &Live, pass: &Pass) -> Result<Self, Pause> {
        // A pod may still run the last completed spec.
        let specs = || [live.cluster].into_iter().chain(live.completed);
        let name = specs().map(|spec| text(&spec.config["network"]["service"]["tls-name"]));
        let server_name = name.into_iter().find(|name| !name.is_empty()).unwrap_or_default().into();
        let mut certificates = Certificates { server_name, ..Certificates::default() };
        let source = specs()
            .find_map(|spec| spec.spec.operator_client_cert.as_ref()?.secret_cert_source.as_ref());
        if let Some(source) = source {
            let others = source.ca_certs_source.iter().map(|from| &from.secret_namespace);
            let mut namespaces = others.chain([&source.secret_namespace]);
            if namespaces.any(|name| !name.is_empty() && name != parent.namespace()) {
                return Err(Pause::stuck(
                    "operatorClientCert names a Secret in another namespace; copy it to the cluster's",
                ));
            }
            let in_secret = |key: &String| {
                let secret = source.secret_name.clone();
                (!key.is_empty()).then(|| SecretKey { secret, key: key.clone() })
            };
            certificates.authorities.extend(in_secret(&source.ca_certs_filename));
            certificates.certificate = in_secret(&source.client_cert_filename);
            certificates.key = in_secret(&source.client_key_filename);
            if let Some(from) = &source.ca_certs_source {
                let secret = &from.secret_name;
                let found = pass.get::<Secret>(secret).map_err(Pause::stuck)?;
                let data = found.and_then(|found| found.data).ok_or_else(|| {
                    Pause::stuck(format!("Secret {secret} of caCertsSource is missing or empty"))
                })?;
                let keys = data.into_keys().map(|key| SecretKey { secret: secret.clone(), key });
                certificates.authorities.extend(keys);
            }
        }
        let secrets = Managed::known(parent).with(&Managed::of(&parent.spec)).admin_secrets;
        Ok(Self { certificates, prefers_tls: source.is_some(), secrets })
    }

    /// `None` for a pod that has no service port.
    pub fn to(&self, pod: &Pod) -> Option<Login> {
        let server = pod.spec.as_ref()?.containers.iter().find(|each| each.name == SERVER)?;
        let port = |name: &str| {
            let port =
                server.ports.as_ref()?.iter().find(|port| port.name.as_deref() == Some(name));
            u16::try_from(port?.container_port).ok()
        };
        let plain = port("service");
        let secured = port("tls-service").filter(|_| self.prefers_tls || plain.is_none());
        Some(Login {
            port: secured.or(plain)?,
            tls: secured.map(|_| self.certificates.clone()),
            secrets: self.secrets.clone(),
        })
    }
}

/// The addresses at which the other servers know a pod, with the one under TLS last.
pub fn seeds(cluster: &Cluster, pod: &str) -> Vec<Seed> {
    let host = format!("{pod}.{}.{}", cluster.name, cluster.namespace);
    let ports = config::ports(&cluster.config).filter(|(name, _)| name.ends_with("heartbeat"));
    ports.map(|(name, port)| Seed { host: host.clone(), port, tls: name != "heartbeat" }).collect()
}
