//! A short-lived server with no data, which tells what version an image has.

use kubegraft_sdk::prelude::*;

use crate::api::DEPLOYMENT_LABEL;
use crate::container::{DATA_DIR, DATA_VOLUME, JWT_DIR, PORT, SERVER};
use crate::deployment::Deployment;
use crate::group::Group;
use crate::json::{list, without_nulls};
use crate::mode::Mode;
use crate::spec::given;
use crate::{password, scheduling, template};

/// The value of its `role` label.
pub const ROLE: &str = "id";

pub fn prefix(deployment: &Deployment) -> String {
    format!("{}-{ROLE}-", deployment.name())
}

/// It changes with the pod, so that a corrected pull secret or node selector gets a new one.
pub fn name(deployment: &Deployment, image: &str) -> String {
    format!("{}{}", prefix(deployment), &digest(&spec(deployment, image))[..6])
}

/// It lacks the label `app`, so no Service leads to it.
pub fn object(deployment: &Deployment, image: &str) -> Value {
    let [mut labels, annotations] = deployment.user_metadata(None);
    labels.insert(DEPLOYMENT_LABEL.into(), deployment.name().into());
    labels.insert("role".into(), ROLE.into());
    let metadata = json!({ "labels": labels, "annotations": annotations });
    json!({ "metadata": metadata, "spec": spec(deployment, image) })
}

/// It is placed and limited as the smallest member with data is.
fn spec(deployment: &Deployment, image: &str) -> Value {
    let spec = &deployment.spec;
    let group = if spec.mode() == Mode::Single { Group::Single } else { Group::Agents };
    let (servers, jwt) = (spec.servers(group), spec.jwt_secret());
    let listen = if spec.disable_ipv6 { "0.0.0.0" } else { "[::]" };
    let mut command = vec![
        servers.entrypoint.as_deref().and_then(given).unwrap_or("/usr/sbin/arangod").into(),
        format!("--database.directory={DATA_DIR}"),
        "--log.output=+".into(),
        format!("--server.authentication={}", jwt.is_some()),
        format!("--server.endpoint=tcp://{listen}:{PORT}"),
    ];
    let mut volumes = vec![json!({ "name": DATA_VOLUME, "emptyDir": {} })];
    let mut mounts = vec![json!({ "name": DATA_VOLUME, "mountPath": DATA_DIR })];
    let mut variables = vec![];
    if let Some(secret) = jwt {
        command.push(format!("--server.jwt-secret-keyfile={JWT_DIR}/token"));
        volumes.push(json!({ "name": "cluster-jwt", "secret": { "secretName": secret } }));
        mounts.push(json!({ "name": "cluster-jwt", "mountPath": JWT_DIR, "readOnly": true }));
        // With an empty password, anyone could log in and read that file.
        let source = json!({ "secretKeyRef": { "name": secret, "key": "token" } });
        variables.push(json!({ "name": password::VARIABLE, "valueFrom": source }));
    }
    let security = &servers.security_context;
    without_nulls(&json!({
        "containers": [{
            "name": SERVER,
            "image": image,
            "imagePullPolicy": spec.image_pull_policy,
            "command": command,
            "env": list(variables),
            "ports": [{ "name": SERVER, "containerPort": PORT, "protocol": "TCP" }],
            "readinessProbe": { "tcpSocket": { "port": SERVER }, "periodSeconds": 2 },
            "resources": template::resources(&servers.resources),
            "securityContext": template::security(security),
            "volumeMounts": mounts,
        }],
        "volumes": volumes,
        "automountServiceAccountToken": false,
        "terminationGracePeriodSeconds": 5,
        "imagePullSecrets": list(spec.image_pull_secrets.iter().map(|name| json!({ "name": name }))),
        "serviceAccountName": given(&servers.service_account_name),
        "nodeSelector": servers.node_selector,
        "tolerations": scheduling::tolerations(spec, group),
        "affinity": { "nodeAffinity": scheduling::affinity(deployment, group)["nodeAffinity"] },
        "securityContext": { "fsGroup": security.fs_group },
    }))
}
