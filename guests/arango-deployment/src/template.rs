//! The spec of a member's pod.

use kubegraft_sdk::prelude::*;

use crate::deployment::Deployment;
use crate::group::Group;
use crate::members::Member;
use crate::spec::{Fields, Mode, NodeTerm, Resources, Security, Servers, Spec, Timing, given};
use crate::{args, defaults, escape, password, pki, units};

pub const PORT: u16 = 8529;
pub const EXPORTER_PORT: u16 = 9101;
/// The name of the database's container, and of its port.
pub const SERVER: &str = "server";
pub const EXPORTER: &str = "exporter";
pub const DATA_VOLUME: &str = "arangod-data";
pub const DATA_DIR: &str = "/data";
pub const JWT_DIR: &str = "/secrets/cluster/jwt";
pub const TLS_DIR: &str = "/secrets/tls";
pub const ENCRYPTION_DIR: &str = "/secrets/rocksdb/encryption";
const EXPORTER_JWT_DIR: &str = "/secrets/exporter/jwt";

/// What a new pod gets, and no running pod is replaced for.
pub struct Additions<'a> {
    /// Signs the probes' tokens.
    pub jwt: Option<&'a [u8]>,
    /// `spec.image`, with a digest if it is pinned.
    pub image: String,
    /// The Secret with the root password for the first start.
    pub password_secret: Option<String>,
}

/// The spec without `additions` is what a pod's name is a digest of, so any change to that form
/// restarts every database.
pub fn pod_spec(
    deployment: &Deployment,
    member: &Member,
    members: &[Member],
    additions: Option<&Additions>,
) -> Value {
    let (spec, group) = (&deployment.spec, member.group);
    let image = additions.map(|additions| &additions.image).or(spec.image.as_ref());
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
    add_probes(&mut server, spec, group, additions.and_then(|additions| additions.jwt));
    // `arangod` takes its server id from this file. Without it, a coordinator would join the
    // cluster as a stranger after every restart.
    let script = r#"test -s "$1" || echo "$2" > "$1""#;
    let command = json!(["/bin/sh", "-c", script, "uuid", format!("{DATA_DIR}/UUID"), member.id]);
    let uuid = container("uuid", command, vec![data_mount]);

    let grace = if matches!(group, Group::DbServers | Group::Coordinators) { 3600 } else { 60 };
    let security = &servers.security_context;
    defaults::without_nulls(&json!({
        "hostname": deployment.member_name(member),
        "subdomain": deployment.headless_name(),
        "restartPolicy": "Always",
        "terminationGracePeriodSeconds": servers.termination_grace_period_seconds.unwrap_or(grace),
        "initContainers": list(objects(&servers.init_containers.containers).chain([uuid])),
        "containers": list([server].into_iter().chain(exporter).chain(objects(&servers.sidecars))),
        "volumes": volumes,
        "imagePullSecrets": list(spec.image_pull_secrets.iter().map(|name| json!({ "name": name }))),
        "serviceAccountName": given(&servers.service_account_name),
        "schedulerName": servers.scheduler_name,
        "priorityClassName": servers.priority_class_name,
        "nodeSelector": servers.node_selector,
        "tolerations": tolerations(spec, group),
        "affinity": affinity(deployment, group),
        "securityContext": { "fsGroup": security.fs_group, "supplementalGroups": security.supplemental_groups },
    }))
}

fn objects(items: &[Fields]) -> impl Iterator<Item = Value> {
    items.iter().cloned().map(Value::from)
}

/// The items, or null if there are none.
fn list(items: impl IntoIterator<Item = Value>) -> Value {
    let items: Vec<Value> = items.into_iter().collect();
    if items.is_empty() { Value::Null } else { items.into() }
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
fn resources(resources: &Resources) -> Value {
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
        units::amount(servers.resources.limits.get(name).filter(|_| wanted != Some(false))?)
    };
    if let Some(bytes) = limit("memory", servers.override_detected_total_memory) {
        let bytes = (bytes * f64::from(100 - servers.memory_reservation) / 100.0).floor();
        variables.push(("ARANGODB_OVERRIDE_DETECTED_TOTAL_MEMORY", bytes.to_string()));
    }
    if let Some(cores) = limit("cpu", servers.override_detected_number_of_cores) {
        variables.push(("ARANGODB_OVERRIDE_DETECTED_NUMBER_OF_CORES", cores.ceil().to_string()));
    }
    for env in &servers.envs {
        if variables.iter().all(|(name, _)| *name != env.name) {
            variables.push((&env.name, env.value.clone()));
        }
    }
    variables.into_iter().map(|(name, value)| json!({ "name": name, "value": value })).collect()
}

fn security(security: &Security) -> Value {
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

fn add_probes(server: &mut Value, spec: &Spec, group: Group, jwt: Option<&[u8]>) {
    let probe = |path: &str, timing: &Timing, [delay, period, failures]: [u32; 3]| {
        let token = jwt.map(|jwt| format!("bearer {}", pki::token(jwt, "kube-arangodb", &[path])));
        json!({
            "httpGet": {
                "path": path,
                "port": SERVER,
                "scheme": if spec.ca_secret().is_some() { "HTTPS" } else { "HTTP" },
                "httpHeaders": token.map(|token| json!([{ "name": "Authorization", "value": token }])),
            },
            "initialDelaySeconds": timing.initial_delay_seconds.unwrap_or(delay),
            "periodSeconds": timing.period_seconds.unwrap_or(period),
            "timeoutSeconds": timing.timeout_seconds.unwrap_or(2),
            "successThreshold": timing.success_threshold.unwrap_or(1),
            "failureThreshold": timing.failure_threshold.unwrap_or(failures),
        })
    };
    let probes = &spec.servers(group).probes;
    if probes.liveness_probe_disabled != Some(true) {
        server["livenessProbe"] =
            probe("/_api/version", &probes.liveness_probe_spec, [900, 60, 10]);
    }
    if probes.readiness_probe_disabled != Some(true) {
        server["readinessProbe"] =
            probe("/_admin/server/availability", &probes.readiness_probe_spec, [2, 2, 10]);
    }
    if !probes.startup_probe_disabled.unwrap_or(group.is_fixed(spec.mode())) {
        let hours = if group.has_volume() { 6 } else { 1 };
        server["startupProbe"] =
            probe("/_api/version", &probes.startup_probe_spec, [1, 5, hours * 720]);
    }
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

/// How long a pod stays on a node that has gone silent. A user's toleration of the same key wins.
fn tolerations(spec: &Spec, group: Group) -> Vec<Value> {
    let seconds = match group {
        Group::Agents => None,
        Group::Single if spec.mode() == Mode::Single => None,
        Group::Single | Group::DbServers => Some(300),
        Group::Coordinators => Some(15),
    };
    let mut all: Vec<Value> = objects(&spec.servers(group).tolerations).collect();
    for key in ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"] {
        if all.iter().all(|toleration| toleration["key"] != key) {
            all.push(json!({ "key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": seconds }));
        }
    }
    all
}

fn affinity(deployment: &Deployment, group: Group) -> Value {
    const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
    const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
    let (spec, servers) = (&deployment.spec, deployment.spec.servers(group));
    let apart = json!({
        "labelSelector": { "matchLabels": deployment.selector(Some(group)) },
        "topologyKey": "kubernetes.io/hostname",
    });
    let (mut required, mut preferred) =
        (servers.anti_affinity.required.clone(), servers.anti_affinity.preferred.clone());
    if spec.is_production() {
        required.insert(0, apart);
    } else {
        preferred.insert(0, json!({ "weight": 1, "podAffinityTerm": apart }));
    }

    let architecture = (spec.architecture.first())
        .map(|name| json!({ "key": "kubernetes.io/arch", "operator": "In", "values": [name] }));
    let term = |term: &NodeTerm| {
        let expressions = list(architecture.iter().chain(&term.match_expressions).cloned());
        json!({ "matchExpressions": expressions, "matchFields": term.match_fields })
    };
    let mut terms: Vec<Value> =
        servers.node_affinity.required.node_selector_terms.iter().map(term).collect();
    if terms.is_empty() && architecture.is_some() {
        terms.push(term(&NodeTerm::default()));
    }
    let terms = (!terms.is_empty()).then(|| json!({ "nodeSelectorTerms": terms }));
    let nodes = (terms.is_some() || servers.node_affinity.preferred.is_some())
        .then(|| json!({ REQUIRED: terms, PREFERRED: servers.node_affinity.preferred }));
    json!({
        "podAntiAffinity": { REQUIRED: list(required), PREFERRED: list(preferred) },
        "podAffinity": servers.affinity,
        "nodeAffinity": nodes,
    })
}
