//! A fixture for rollouts. Each child and status shows the `tag` of the revision that wrote it, and
//! the other settings make a revision bad in one way each.

use k8s::api::core::v1::ConfigMap;
use kubegraft_sdk::prelude::*;

resource!(Tenant, "test.kubegraft.dev", "v1", "tenants", Namespaced, spec: Value, status: Value);

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    tag: u32,
    /// Changes the revision and not its output.
    #[serde(rename = "noise")]
    _noise: u32,
    /// Also make a second child.
    extra: bool,
    /// Panic at once, which a preview sees.
    panic: bool,
    /// Report not ready once the child is on this revision, which a preview does not see.
    unready: bool,
    /// Give the child a key that only the API server refuses.
    unwritable: bool,
}

export!(
    Module::new(reconcile)
        .crd(Crd::schemaless::<Tenant>())
        .settings::<Settings>()
        .owns::<ConfigMap>()
);

fn reconcile(tenant: &Tenant, pass: &Pass, plan: &mut Plan) -> Result<Outcome> {
    let settings: Settings = pass.settings()?;
    assert!(!settings.panic, "the settings ask for a panic");
    let (name, tag) = (tenant.name(), settings.tag.to_string());
    let key = if settings.unwritable { "not a key" } else { "value" };
    let data = json!({ "tag": tag, key: tenant.spec["value"].to_string() });
    plan.child::<ConfigMap>(name, json!({ "data": data }));
    if settings.extra {
        plan.child::<ConfigMap>(&format!("{name}-extra"), json!({}));
    }

    let live = pass.child::<ConfigMap>(name)?.and_then(|child| child.data);
    let switched = live.is_some_and(|data| data.get("tag") == Some(&tag));
    plan.status(json!({ "tag": tag }));
    plan.condition(Condition::new("Ready", !(settings.unready && switched)));
    Ok(Outcome::Done)
}
