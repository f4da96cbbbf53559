//! The module's two kinds, their CRDs, and the labels of a deployment's parts.

use kubegraft_sdk::prelude::*;

pub const DEPLOYMENT_LABEL: &str = "arango_deployment";
pub const MEMBER_LABEL: &str = "deployment.arangodb.com/member";
/// On a pod: the user asks for its restart.
pub const ROTATE: &str = "deployment.arangodb.com/rotate";
/// On a DB-Server's pod: the user asks for a new member in its place.
pub const REPLACE: &str = "deployment.arangodb.com/replace";
/// On the deployment: `true` makes the module leave it alone.
pub const MAINTENANCE: &str = "deployment.arangodb.com/maintenance";

// Untyped, so that a spec of the wrong shape leaves the accepted one running, and can be deleted.
resource!(
    ArangoDeployment, "database.arangodb.com", "v1", "arangodeployments", Namespaced,
    spec: Value, status: Value
);
resource!(
    ArangoMember, "database.arangodb.com", "v1", "arangomembers", Namespaced,
    spec: Value, status: Value
);

pub fn arangodb() -> Selector {
    Selector::all().with("app", "arangodb")
}

pub fn deployment_crd() -> Crd {
    Crd::schemaless::<ArangoDeployment>()
        .short_names(&["arangodb", "arango"])
        .column("Mode", "string", ".status.accepted-spec.mode")
        .ready_column()
        .edit(|crd| also_serve(crd, &["v1alpha", "v2alpha1"]))
}

pub fn member_crd() -> Crd {
    Crd::schemaless::<ArangoMember>()
        .column("Id", "string", ".spec.id")
        .edit(|crd| also_serve(crd, &["v2alpha1"]))
}

/// Manifests written for kube-arangodb may name any of its versions, which all hold the same fields.
fn also_serve(crd: &mut Value, names: &[&str]) {
    let Value::Array(versions) = &mut crd["spec"]["versions"] else { return };
    for name in names {
        let mut version = versions[0].clone();
        version["name"] = json!(name);
        version["storage"] = false.into();
        versions.push(version);
    }
}
