//! Decides whether a preview on this machine may run a module's queries.
//!
//! The host cannot tell a read from a write on a stream. So a driver runs only within what the
//! module has been granted already, and as its ServiceAccount, never with the caller's credentials.

use std::sync::Arc;

use kubegraft_api::{Grants, PolicyModule};
use kubegraft_calls::{DriverCaller, PodNetwork, Pods};
use kubegraft_cluster::Client;
use kubegraft_core::model::{
    Call, CallEnd, CallError, CallGrants, CallScope, Caller, Context, NoCaller,
};

use crate::module::code::Code;

const NOT_GRANTED: &str = "it was not run, as the module has not been granted all that it needs";

/// `stored` is the PolicyModule as the cluster has it, and `context` that of the previewed revision.
pub async fn caller(
    client: &Client,
    stored: Option<&PolicyModule>,
    context: &Context,
    code: &Code,
) -> Arc<dyn Caller> {
    let manifest = &context.manifest;
    let Some(stored) = stored.filter(|_| !manifest.calls.queries.is_empty()) else {
        return Arc::new(NoCaller(NOT_GRANTED));
    };
    // The preview reads with the caller's credentials, and a driver can send on what was read.
    let client = client.acting_as(stored.account());
    let needed = Grants::needed(manifest, &context.namespaces);
    for permission in needed.permissions().filter(|permission| permission.verb == "get") {
        match client.may(&permission.resource_attributes()).await {
            Ok(true) => {}
            Ok(false) => return Arc::new(NoCaller(NOT_GRANTED)),
            Err(_) => {
                let why = "it was not run, as you cannot impersonate the module's ServiceAccount";
                return Arc::new(NoCaller(why));
            }
        }
    }
    let pods = Pods::in_cluster(client, PodNetwork::PortForward);
    Arc::new(AlreadyGranted {
        caller: DriverCaller::new(code.module.clone(), pods, Arc::new(|_, _, _| {})),
        grants: stored.spec.calls.grants().in_force_for(&manifest.calls).into(),
    })
}

/// A preview plans as if `load` had granted every call, and runs only those that are granted now.
struct AlreadyGranted {
    caller: DriverCaller,
    grants: Arc<CallGrants>,
}

impl Caller for AlreadyGranted {
    fn run(&self, calls: &[Call], scope: &CallScope) -> Vec<CallEnd> {
        let context =
            Context { call_grants: self.grants.clone(), ..Context::clone(&scope.context) };
        let mut ends =
            self.caller.run(calls, &CallScope { context: context.into(), ..scope.clone() });
        for end in ends.iter_mut().filter(|_| scope.context.call_grants != self.grants) {
            if let Err(CallError::Refused(why)) = &end.answer {
                end.answer = Err(CallError::Unreachable(format!("it was not run: {why}")));
            }
        }
        ends
    }
}
