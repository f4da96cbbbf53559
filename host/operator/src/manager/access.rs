//! Keeps a revision out of service until its ServiceAccount has the rights that are new in it.

use kubegraft_api::PolicyModule;
use kubegraft_api::rights::{Right, Rights};
use kubegraft_cluster::Client;
use serde_json::json;

use crate::revision::Loaded;
use crate::rollout::state::{ModuleState, Reason};

/// `load` takes a refused revision's rights back while the spec still names it, and a GitOps tool
/// may apply the spec first. Watches show only the rights to read, and those up to a minute late.
pub async fn check(
    client: &Client,
    module: &PolicyModule,
    stable: &Loaded,
    candidate: &Loaded,
) -> Result<(), ModuleState> {
    // An account of the administrator's own may be given less on purpose.
    if module.account() != module.name() {
        return Ok(());
    }
    let needed =
        |loaded: &Loaded| Rights::needed(&loaded.pass.context.manifest, &module.spec.namespaces);
    let client = client.acting_as(module.account());
    for Right { namespace, group, resource, verb } in needed(candidate).beyond(&needed(stable)).0 {
        let (plural, subresource) = resource.split_once('/').unwrap_or((&resource, ""));
        let attributes = json!({
            "namespace": namespace, "group": group, "resource": plural, "subresource": subresource,
            "verb": verb,
        });
        let message = match client.may(&attributes).await {
            Ok(true) => continue,
            Ok(false) => format!(
                "revision {} may not {verb} {resource}; grant its rights with `kubegraft load`",
                candidate.id()
            ),
            Err(why) => format!("cannot check the rights of revision {}: {why}", candidate.id()),
        };
        return Err(Reason::RightsMissing.because(message));
    }
    Ok(())
}
