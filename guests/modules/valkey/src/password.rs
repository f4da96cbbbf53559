//! The two passwords that each server accepts.
//!
//! Clients have one, which their owner may change at any time. The module and the replicas log in with
//! the other, which never changes, so that such a change cannot lock them out.

use k8s::api::core::v1::Secret;
use kubegraft_sdk::database::{Progress, Wait};
use kubegraft_sdk::prelude::*;

use crate::api::ValkeyCluster;

pub const KEY: &str = "password";

pub fn operator_secret(parent: &ValkeyCluster) -> String {
    format!("{}-operator", parent.name())
}

pub fn client_secret(parent: &ValkeyCluster) -> String {
    let named = parent.spec.password_secret_name.clone();
    named.unwrap_or_else(|| format!("{}-password", parent.name()))
}

/// Generates the Secrets that are ours to make, and gives the version of the clients' one. A hash of
/// the password would serve too, but anyone who can read Pods could then test guesses against it.
pub fn provide(parent: &ValkeyCluster, pass: &Pass, plan: &mut Plan) -> Result<Progress<String>> {
    let mut generate = |name: &str, immutable: bool| {
        let password: String = pass.random(name).iter().map(|byte| format!("{byte:02x}")).collect();
        let secret = json!({ "immutable": immutable, "stringData": { KEY: password } });
        plan.child::<Secret>(name, secret).create_only();
    };
    generate(&operator_secret(parent), true);

    let name = client_secret(parent);
    let secret = if parent.spec.password_secret_name.is_some() {
        let secret = pass.get::<Secret>(&name)?;
        // The user may have named the Secret that was generated earlier.
        plan.keep(Target::of::<Secret>(&name));
        secret
    } else {
        generate(&name, false);
        pass.child::<Secret>(&name)?
    };
    let has_password = |secret: &Secret| {
        secret.data.iter().flatten().any(|(key, value)| key == KEY && !value.0.is_empty())
    };
    let version = secret.filter(has_password).and_then(|secret| secret.metadata.resource_version);
    Ok(version.ok_or_else(|| Wait::new(format!("waiting for Secret {name} to have a {KEY}"))))
}
