//! Runs ArangoDB's local storage daemons and their StorageClass. It does not provision volumes.
//!
//! It shows a cluster-scoped parent, immutable fields, and patches to objects that others own.

mod api;
mod class;
mod layout;
mod provisioner;
mod status;

use k8s::api::apps::v1::DaemonSet;
use k8s::api::core::v1::Service;
use k8s::api::storage::v1::StorageClass;
use kubegraft_sdk::prelude::*;

use api::{ArangoLocalStorage, Settings};

export!(
    Module::new(reconcile)
        .on_invalid(status::report_invalid)
        .patches_parent()
        .settings::<Settings>()
        .crd(api::crd())
        .owns::<StorageClass>()
        .owns_with::<DaemonSet>(|options| options.diff(provisioner::diff))
        .owns::<Service>()
        .reads_with::<StorageClass>(|options| options.patch())
        .reads::<ArangoLocalStorage>()
        .replaces(&["arangodb_operator"], &[])
);

fn reconcile(storage: &ArangoLocalStorage, pass: &Pass, plan: &mut Plan) -> Result<Outcome> {
    let (name, settings) = (storage.name(), pass.settings::<Settings>()?);
    let layout = layout::accept(storage, pass, plan)?;
    let class = class::ensure(storage, &layout.storage_class_name, pass, plan)?;
    plan.child::<DaemonSet>(name, provisioner::daemon_set(storage, &layout, &settings))
        .in_namespace(&settings.namespace)
        .owner(Owner::Plain);
    plan.child::<Service>(name, provisioner::service(name))
        .in_namespace(&settings.namespace)
        .owner(Owner::Plain)
        .create_only();
    status::report(storage, class, pass, plan)?;
    Ok(Outcome::Done)
}

#[cfg(test)]
mod tests;
