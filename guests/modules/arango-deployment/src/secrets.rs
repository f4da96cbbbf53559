//! The JWT secret, the CA and the members' key files. A Secret that exists is never overwritten.
//!
//! A generated value is used only once a later pass has read it back, so nothing is ever signed
//! with a key that was not stored.

use k8s::api::core::v1::Secret;
use kubegraft_sdk::prelude::*;

use crate::jwt;
use crate::keyfiles::{self, ISSUED_FOR, Keyfile};
use crate::member::Member;
use crate::observed::Observed;
use crate::pki::Authority;
use crate::secret_store::{SecretStore, value};

const EXPORTER_PATHS: &[&str] = &[
    "/_admin/statistics",
    "/_admin/statistics-description",
    "/_admin/metrics",
    "/_admin/metrics/v2",
    "/_admin/status",
    "/_admin/cluster/health",
];

#[derive(Default)]
pub struct Secrets {
    /// The JWT secret, if authentication is on and the Secret has been read.
    pub jwt: Option<Vec<u8>>,
    /// Whether all that every pod needs, apart from its key file, has been read.
    pub complete: bool,
    /// What the user must correct.
    pub fault: Option<String>,
    /// The children that the plan leaves as they are.
    pub kept: Vec<Secret>,
    keyfiles: BTreeMap<String, Keyfile>,
}

impl Secrets {
    pub fn keyfile(&self, member: &Member) -> Keyfile {
        self.keyfiles.get(&member.id).copied().unwrap_or(Keyfile::Usable)
    }
}

pub fn plan(
    members: &[Member],
    observed: &Observed,
    mut store: SecretStore,
    plan: &mut Plan,
) -> Result<Secrets> {
    let deployment = store.deployment;
    let spec = &deployment.spec;
    let mut secrets = Secrets::default();
    if let Some(name) = spec.jwt_secret() {
        authentication(name, &mut store, &mut secrets, plan)?;
    }
    if let Some(name) = spec.encryption_secret()
        && store.get(name)?.is_none_or(|secret| value(&secret, "key").len() != 32)
    {
        secrets.fault = Some(format!("Secret {name} must exist, with 32 bytes under `key`"));
    }
    secrets.complete =
        secrets.fault.is_none() && secrets.jwt.is_some() == spec.jwt_secret().is_some();
    if let Some(name) = spec.ca_secret() {
        let ca = authority(name, &mut store, plan)?;
        let due = keyfiles::find_due(ca.as_ref(), members, &store, &mut secrets.keyfiles, plan)?;
        if let Some(ca) = ca.filter(|_| !due.is_empty())
            && let Err(fault) = keyfiles::issue(&ca, &due, observed, &mut store, plan)
        {
            secrets.fault = Some(format!("Secret {name}: {fault}"));
            // Without a successor, an old key file is better than a stopped pod.
            secrets.keyfiles.retain(|_, keyfile| *keyfile == Keyfile::Missing);
        }
    }

    // A secret that the spec no longer names may be mounted still, or be shared with another
    // deployment. Only the key files of removed members are left to be pruned.
    for secret in store.children.iter().filter(|secret| !store.planned.contains(secret.name())) {
        let is_used = members.iter().any(|member| deployment.keyfile_name(member) == secret.name());
        if is_used || secret.annotation(ISSUED_FOR).is_none() {
            plan.keep(secret.target());
            secrets.kept.push(secret.clone());
        }
    }
    Ok(secrets)
}

fn authentication(
    name: &str,
    store: &mut SecretStore,
    secrets: &mut Secrets,
    plan: &mut Plan,
) -> Result<()> {
    let Some(secret) = store.get(name)? else {
        let token = store.random_text("JWT");
        store.create(name, &[("token", &token)], plan);
        return Ok(());
    };
    // `arangod` trims the file, so the probes' tokens must be signed with the trimmed value.
    let jwt = value(&secret, "token").trim_ascii();
    if jwt.is_empty() {
        secrets.fault = Some(format!("Secret {name} must have a value under `token`"));
        return Ok(());
    }
    let metrics = &store.deployment.spec.metrics;
    let exporter = &metrics.authentication.jwt_token_secret_name;
    if metrics.enabled && store.get(exporter)?.is_none() {
        store.create(exporter, &[("token", &jwt::token(jwt, "exporter", EXPORTER_PATHS))], plan);
    }
    secrets.jwt = Some(jwt.to_vec());
    Ok(())
}

/// The CA's Secret, once it exists.
fn authority(name: &str, store: &mut SecretStore, plan: &mut Plan) -> Result<Option<Secret>> {
    let Some(ca) = store.get(name)? else {
        let made = Authority::generate(store.deployment.name(), store.pass);
        let [certificate, key] =
            made.map_err(|fault| retry(format!("cannot make a CA: {fault}")))?;
        store.create(name, &[("ca.crt", &certificate), ("ca.key", &key)], plan);
        return Ok(None);
    };
    let truststore = format!("{}-truststore", store.deployment.name());
    let certificate = String::from_utf8_lossy(value(&ca, "ca.crt"));
    if !certificate.is_empty() && store.get(&truststore)?.is_none() {
        store.create(&truststore, &[("ca.crt", &certificate)], plan);
    }
    Ok(Some(ca))
}
