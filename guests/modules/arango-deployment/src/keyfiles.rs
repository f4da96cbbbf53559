//! Issues and renews the members' TLS key files.

use std::time::Duration;

use k8s::api::core::v1::Secret;
use kubegraft_sdk::prelude::*;

use crate::api::ArangoMember;
use crate::deployment::Deployment;
use crate::member::Member;
use crate::observed::Observed;
use crate::pki::{Authority, CaError};
use crate::secret_store::{SecretStore, encoded, value};
use crate::spec::given;
use crate::{metadata, units};

/// On a key file: a digest of its CA and names.
pub const ISSUED_FOR: &str = "kubegraft.dev/issued-for";
/// On a key file: when to replace it, in seconds since 1970.
const RENEW_AT: &str = "kubegraft.dev/renew-at";
/// However short `tls.ttl` is, renewals restart a pod no more often than this.
const LEAST_RENEWAL_SECONDS: u64 = 3600;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keyfile {
    /// It exists, or TLS is off.
    Usable,
    /// It nears its end, or its CA or names changed. It is replaced while the member has no pod.
    Stale,
    Missing,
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
pub fn find_due<'a>(
    ca: Option<&Secret>,
    members: &'a [Member],
    store: &SecretStore,
    states: &mut BTreeMap<String, Keyfile>,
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
        states.insert(member.id.clone(), state);
        due.push((member, state));
    }
    Ok(due)
}

pub fn issue(
    ca: &Secret,
    due: &[(&Member, Keyfile)],
    observed: &Observed,
    store: &mut SecretStore,
    plan: &mut Plan,
) -> Result<(), CaError> {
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
            let mut metadata = metadata::tracked(deployment, Some(member.group));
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
