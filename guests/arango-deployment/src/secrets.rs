//! The JWT secret, the CA and the members' key files. A Secret that exists is never overwritten.
//!
//! A generated value is used only once a later pass has read it back, so nothing is ever signed
//! with a key that was not stored.

use std::time::Duration;

use k8s::api::core::v1::Secret;
use kubegraft_sdk::prelude::*;

use crate::deployment::Deployment;
use crate::members::Member;
use crate::observed::Observed;
use crate::pki::{self, Authority, Fault};
use crate::secret_store::{SecretStore, encoded, value};
use crate::spec::given;
use crate::{ArangoMember, units};

/// On a key file: a digest of its CA and names.
const ISSUED_FOR: &str = "kubegraft.dev/issued-for";
/// On a key file: when to replace it, in seconds since 1970.
const RENEW_AT: &str = "kubegraft.dev/renew-at";
/// However short `tls.ttl` is, renewals restart a pod no more often than this.
const LEAST_RENEWAL_SECONDS: u64 = 3600;

const EXPORTER_PATHS: &[&str] = &[
    "/_admin/statistics",
    "/_admin/statistics-description",
    "/_admin/metrics",
    "/_admin/metrics/v2",
    "/_admin/status",
    "/_admin/cluster/health",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keyfile {
    /// It exists, or TLS is off.
    Usable,
    /// It nears its end, or its CA or names changed. It is replaced while the member has no pod.
    Stale,
    Missing,
}

#[derive(Default)]
pub struct Secrets {
    /// The JWT secret, if authentication is on and the Secret has been read.
    pub jwt: Option<Vec<u8>>,
    /// Whether all that every pod needs, apart from its key file, has been read.
    pub complete: bool,
    /// What the user must correct.
    pub fault: Option<String>,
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
        let due = find_due(ca.as_ref(), members, &store, &mut secrets, plan)?;
        if let Some(ca) = ca.filter(|_| !due.is_empty())
            && let Err(Fault(fault)) = issue(&ca, &due, observed, &mut store, plan)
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
        store.create(exporter, &[("token", &pki::token(jwt, "exporter", EXPORTER_PATHS))], plan);
    }
    secrets.jwt = Some(jwt.to_vec());
    Ok(())
}

/// The CA's Secret, once it exists.
fn authority(name: &str, store: &mut SecretStore, plan: &mut Plan) -> Result<Option<Secret>> {
    let Some(ca) = store.get(name)? else {
        let made = Authority::generate(store.deployment.name(), store.pass);
        let [certificate, key] =
            made.map_err(|Fault(fault)| retry(format!("cannot make a CA: {fault}")))?;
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

fn alt_names(deployment: &Deployment, member: &Member) -> Vec<String> {
    let (own, spec) = (deployment.member_name(member), &deployment.spec);
    let mut names = vec![own.clone(), deployment.name().into()];
    for name in [format!("{own}.{}", deployment.headless_name()), own, deployment.name().into()] {
        names.push(format!("{name}.{}.svc", deployment.parent.namespace()));
        names.push(deployment.in_cluster(&name));
    }
    names
        .extend(spec.external_access.load_balancer_ip.as_deref().and_then(given).map(String::from));
    names.extend(spec.tls.alt_names.iter().cloned());
    names.sort();
    names.dedup();
    names
}

fn issued_for(ca: &Secret, deployment: &Deployment, member: &Member) -> String {
    digest(&(String::from_utf8_lossy(value(ca, "ca.crt")), alt_names(deployment, member)))
}

/// Notes the state of each key file, and returns the members that need a new one. A key file that
/// this module did not issue is never stale.
fn find_due<'a>(
    ca: Option<&Secret>,
    members: &'a [Member],
    store: &SecretStore,
    secrets: &mut Secrets,
    plan: &mut Plan,
) -> Result<Vec<(&'a Member, Keyfile)>> {
    let now = store.pass.now_unix_ms() / 1000;
    let mut due = vec![];
    for member in members {
        let name = store.deployment.keyfile_name(member);
        let ours = store.children.iter().find(|secret| secret.name() == name);
        let issue = ours.and_then(|secret| {
            secret.annotation(ISSUED_FOR).zip(secret.annotation(RENEW_AT)?.parse::<u64>().ok())
        });
        let state = match issue.zip(ca) {
            Some(((issued, renew_at), ca))
                if renew_at > now && issued == issued_for(ca, store.deployment, member) =>
            {
                plan.requeue_after(Duration::from_secs(renew_at - now));
                continue;
            }
            Some(_) => Keyfile::Stale,
            None if store.get(&name)?.is_some() => continue,
            None => Keyfile::Missing,
        };
        secrets.keyfiles.insert(member.id.clone(), state);
        due.push((member, state));
    }
    Ok(due)
}

fn issue(
    ca: &Secret,
    due: &[(&Member, Keyfile)],
    observed: &Observed,
    store: &mut SecretStore,
    plan: &mut Plan,
) -> Result<(), Fault> {
    let (deployment, pass) = (store.deployment, store.pass);
    let text = |key: &str| String::from_utf8_lossy(value(ca, key));
    let authority = Authority::parse(&text("ca.crt"), &text("ca.key"))?;
    let life = units::seconds(&deployment.spec.tls.ttl).unwrap_or_default().ceil() as u64;
    let renew_at = pass.now_unix_ms() / 1000 + (life - life / 5).max(LEAST_RENEWAL_SECONDS);
    let ready = due.iter().filter(|(member, state)| {
        *state == Keyfile::Missing || observed.pods_of(member).is_empty()
    });
    for (member, state) in ready.take(authority.batch()) {
        let (owner, name) = (deployment.member_name(member), deployment.keyfile_name(member));
        if *state == Keyfile::Stale {
            plan.delete(Target::of::<Secret>(&name)).independent();
        } else {
            let keyfile = authority.keyfile(&owner, &alt_names(deployment, member), life, pass)?;
            let mut metadata = deployment.metadata(Some(member.group));
            metadata["annotations"][ISSUED_FOR] = issued_for(ca, deployment, member).into();
            metadata["annotations"][RENEW_AT] = renew_at.to_string().into();
            let secret =
                json!({ "metadata": metadata, "data": encoded(&[("tls.keyfile", &keyfile)]) });
            plan.child::<Secret>(&name, secret)
                .create_only()
                .owned_by(Target::of::<ArangoMember>(owner))
                .independent();
        }
        store.planned.insert(name);
    }
    Ok(())
}
