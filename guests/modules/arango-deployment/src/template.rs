//! The spec of a member's pod.

use kubegraft_sdk::prelude::*;
use kubegraft_sdk::quantity::Quantity;

use crate::container::{
    DATA_DIR, DATA_VOLUME, ENCRYPTION_DIR, EXPORTER, EXPORTER_JWT_DIR, EXPORTER_PORT, JWT_DIR,
    PORT, SERVER, TLS_DIR, UPGRADE,
};
use crate::deployment::Deployment;
use crate::group::Group;
use crate::json::{Fields, list, objects, without_nulls};
use crate::member::Member;
use crate::spec::{Resources, Security, Servers, Spec, given};
use crate::{args, escape, password, probes, scheduling};

/// What a new pod gets, and no running pod is replaced for.
pub struct Additions<'a> {
    /// Signs the probes' tokens.
    pub jwt: Option<&'a [u8]>,
    /// The server must upgrade its data before it starts.
    pub upgrades_data: bool,
    /// The Secret with the root password for the first start.
    pub password_secret: Option<String>,
}

/// The name of the pod that the member gets with this image.
pub fn pod_name(
    deployment: &Deployment,
    member: &Member,
    members: &[Member],
    image: &str,
) -> String {
    let version = digest(&pod_spec(deployment, member, members, image, None));
    format!("{}-{}", deployment.member_name(member), &version[..6])
}

/// The spec without `additions` is what a pod's name is a digest of, so any change to that form
/// restarts every database.
pub fn pod_spec(
    deployment: &Deployment,
    member: &Member,
    members: &[Member],
    image: &str,
    additions: Option<&Additions>,
) -> Value {
    let (spec, group) = (&deployment.spec, member.group);
    let servers = spec.servers(group);

    let data = match &member.claim {
        Some(claim) => {
            json!({ "name": DATA_VOLUME, "persistentVolumeClaim": { "claimName": claim } })
        }
        None => json!({ "name": DATA_VOLUME, "emptyDir": {} }),
    };
    let data_mount = json!({ "name": DATA_VOLUME, "mountPath": DATA_DIR });
    let mut volumes = vec![data];
    let mut mount = |volume: &str, directory: &str, secret: Option<&str>| {
        volumes.push(json!({ "name": volume, "secret": { "secretName": secret? } }));
        Some(json!({ "name": volume, "mountPath": directory, "readOnly": true }))
    };
    let keyfile = spec.ca_secret().map(|_| deployment.keyfile_name(member));
    let tls = mount("tls-keyfile", TLS_DIR, keyfile.as_deref());
    let mounts = [
        Some(data_mount.clone()),
        tls.clone(),
        mount("cluster-jwt", JWT_DIR, spec.jwt_secret()),
        mount("rocksdb-encryption", ENCRYPTION_DIR, spec.encryption_secret()),
    ];
    let exporter = spec.exporter_image().map(|image| {
        let token =
            spec.jwt_secret().map(|_| spec.metrics.authentication.jwt_token_secret_name.as_str());
        let token = mount("exporter-jwt", EXPORTER_JWT_DIR, token);
        exporter(spec, servers, image, token, tls.filter(|_| spec.metrics.tls != Some(false)))
    });
    volumes.extend(objects(&servers.volumes).map(|volume| expand(volume, deployment, member)));

    let container = |name: &str, command: Value, mounts: Vec<Value>| {
        json!({
            "name": name,
            "image": image,
            "imagePullPolicy": spec.image_pull_policy,
            "command": command,
            "resources": resources(&servers.resources),
            "securityContext": security(&servers.security_context),
            "volumeMounts": mounts,
        })
    };
    let mounts = mounts.into_iter().flatten().chain(objects(&servers.volume_mounts)).collect();
    let mut server = container(SERVER, json!(args::command(deployment, member, members)), mounts);
    server["ports"] = json!([{ "name": SERVER, "containerPort": PORT, "protocol": "TCP" }]);
    let password = additions.and_then(|additions| additions.password_secret.as_ref());
    let password = password.filter(|_| group == spec.serving_group()).map(|secret| {
        let source = json!({ "secretKeyRef": { "name": secret, "key": password::KEY } });
        json!({ "name": password::VARIABLE, "valueFrom": source })
    });
    let is_replaced =
        |variable: &Value| password.is_some() && variable["name"] == password::VARIABLE;
    let variables = environment(servers).into_iter().filter(|variable| !is_replaced(variable));
    server["env"] = list(variables.chain(password.clone()));
    if additions.is_some() {
        escape::container(&mut server, &servers.envs);
    }
    let upgrade = additions.filter(|it| it.upgrades_data).map(|_| upgrade(server.clone()));
    probes::add(&mut server, spec, group, additions.and_then(|additions| additions.jwt));
    // `arangod` takes its server id from this file. Without it, a coordinator would join the
    // cluster as a stranger after every restart.
    let script = r#"test -s "$1" || echo "$2" > "$1""#;
    let command = json!(["/bin/sh", "-c", script, "uuid", format!("{DATA_DIR}/UUID"), member.id]);
    let uuid = container("uuid", command, vec![data_mount]);

    let grace = if matches!(group, Group::DbServers | Group::Coordinators) { 3600 } else { 60 };
    let security = &servers.security_context;
    without_nulls(&json!({
        "hostname": deployment.member_name(member),
        "subdomain": deployment.headless_name(),
        "restartPolicy": "Always",
        "terminationGracePeriodSeconds": servers.termination_grace_period_seconds.unwrap_or(grace),
        "initContainers": list(objects(&servers.init_containers.containers).chain([uuid]).chain(upgrade)),
        "containers": list([server].into_iter().chain(exporter).chain(objects(&servers.sidecars))),
        "volumes": volumes,
        "imagePullSecrets": list(spec.image_pull_secrets.iter().map(|name| json!({ "name": name }))),
        "serviceAccountName": given(&servers.service_account_name),
        "schedulerName": servers.scheduler_name,
        "priorityClassName": servers.priority_class_name,
        "nodeSelector": servers.node_selector,
        "tolerations": scheduling::tolerations(spec, group),
        "affinity": scheduling::affinity(deployment, group),
        "securityContext": { "fsGroup": security.fs_group, "supplementalGroups": security.supplemental_groups },
    }))
}

/// The init container in which `arangod` upgrades its data and exits.
fn upgrade(mut server: Value) -> Value {
    server["name"] = UPGRADE.into();
    server["ports"] = Value::Null;
    if let Some(command) = server["command"].as_array_mut() {
        command.push("--database.auto-upgrade=true".into());
    }
    server
}

/// Fills in placeholders such as `${MEMBER_ID}` in what a volume refers to.
fn expand(mut volume: Value, deployment: &Deployment, member: &Member) -> Value {
    for path in [
        "/secret/secretName",
        "/configMap/name",
        "/hostPath/path",
        "/persistentVolumeClaim/claimName",
    ] {
        if let Some(Value::String(text)) = volume.pointer_mut(path) {
            *text = text
                .replace("${DEPLOYMENT_NAME}", deployment.name())
                .replace("${DEPLOYMENT_NAMESPACE}", deployment.parent.namespace())
                .replace("${MEMBER_ID}", member.short_id())
                .replace("${ROLE}", member.group.role())
                .replace("${ROLE_ABBR}", &member.group.id_prefix().to_ascii_lowercase());
        }
    }
    volume
}

/// `storage` is for the claim.
pub fn resources(resources: &Resources) -> Value {
    let of_pod = |amounts: &Fields| {
        let mut amounts = amounts.clone();
        amounts.retain(|name, _| name != "storage" && name != "iops");
        Some(amounts).filter(|amounts| !amounts.is_empty())
    };
    json!({ "limits": of_pod(&resources.limits), "requests": of_pod(&resources.requests) })
}

/// `arangod` sizes itself by the node unless it is told the container's limits.
fn environment(servers: &Servers) -> Vec<Value> {
    let mut variables: Vec<(&str, String)> = vec![];
    let limit = |name: &str, wanted: Option<bool>| {
        servers.resources.limits.get(name).filter(|_| wanted != Some(false))
    };
    if let Some(bytes) = limit("memory", servers.override_detected_total_memory).and_then(bytes) {
        let bytes = (bytes * f64::from(100 - servers.memory_reservation) / 100.0).floor();
        variables.push(("ARANGODB_OVERRIDE_DETECTED_TOTAL_MEMORY", bytes.to_string()));
    }
    if let Some(cores) =
        limit("cpu", servers.override_detected_number_of_cores).and_then(Quantity::from_json)
    {
        variables.push((
            "ARANGODB_OVERRIDE_DETECTED_NUMBER_OF_CORES",
            cores.as_f64().ceil().to_string(),
        ));
    }
    for env in &servers.envs {
        if variables.iter().all(|(name, _)| *name != env.name) {
            variables.push((&env.name, env.value.clone()));
        }
    }
    variables.into_iter().map(|(name, value)| json!({ "name": name, "value": value })).collect()
}

/// A fraction such as `4.1G` is multiplied out in floating point, which can be a byte short. The
/// result is part of the digest in a pod's name, so the exact amount would restart running pods.
fn bytes(limit: &Value) -> Option<f64> {
    let Some(text) = limit.as_str().filter(|text| text.contains('.')) else {
        return Quantity::from_json(limit).map(Quantity::as_f64);
    };
    let (number, suffix) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    let unit: Quantity = format!("1{suffix}").parse().ok()?;
    Some(number.parse::<f64>().ok()? * unit.as_f64())
}

pub fn security(security: &Security) -> Value {
    let drop = (security.drop_all_capabilities != Some(false)).then_some(["ALL"]);
    json!({
        "capabilities": { "drop": drop, "add": security.add_capabilities },
        "allowPrivilegeEscalation": security.allow_privilege_escalation,
        "privileged": security.privileged,
        "readOnlyRootFilesystem": security.read_only_root_filesystem,
        "runAsNonRoot": security.run_as_non_root,
        "runAsUser": security.run_as_user,
        "runAsGroup": security.run_as_group,
        "seccompProfile": security.seccomp_profile,
        "seLinuxOptions": security.se_linux_options,
    })
}

/// The `arangodb-exporter` sidecar. `token` and `tls` are the mounts that it needs.
fn exporter(
    spec: &Spec,
    servers: &Servers,
    image: &str,
    token: Option<Value>,
    tls: Option<Value>,
) -> Value {
    let port = spec.metrics.port.unwrap_or(EXPORTER_PORT);
    let scheme = if spec.ca_secret().is_some() { "https" } else { "http" };
    let args = [
        Some(format!("--arangodb.endpoint={scheme}://localhost:{PORT}")),
        token.as_ref().map(|_| format!("--arangodb.jwt-file={EXPORTER_JWT_DIR}/token")),
        Some(format!("--server.address=:{port}")),
        tls.as_ref().map(|_| format!("--ssl.keyfile={TLS_DIR}/tls.keyfile")),
    ];
    json!({
        "name": EXPORTER,
        "image": image,
        "imagePullPolicy": spec.image_pull_policy,
        "args": list(args.into_iter().flatten().map(Value::from)),
        "ports": [{ "name": EXPORTER, "containerPort": port, "protocol": "TCP" }],
        "resources": resources(&spec.metrics.resources),
        "securityContext": security(&servers.security_context),
        "volumeMounts": list(token.into_iter().chain(tls)),
    })
}
