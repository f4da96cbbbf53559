//! A rack's StatefulSet and ConfigMap.

use std::collections::BTreeSet;

use kubegraft_sdk::prelude::*;

use crate::cluster::{Cluster, Rack};
use crate::config;
use crate::json::{items, named, some, some_map, text, without_nulls};
use crate::layout::History;
use crate::record::{RECORD, Record, SCALE, Scale, store};
use crate::revision::{REVISION, Revision};
use crate::settings::Settings;
use crate::spec::BuiltIn;
use crate::storage::{AccessMode, Attachment, PersistentVolume, Volume};

pub const SERVER: &str = "aerospike-server";
pub const INIT: &str = "aerospike-init";
pub const CONF_VOLUME: &str = "confdir";
pub const CONF_DIR: &str = "/etc/aerospike";
pub const INIT_VOLUME: &str = "initconfigs";
pub const INIT_DIR: &str = "/configs";
pub const VOLUME_ANNOTATION: &str = "storage-volume";
pub const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";
const HOSTNAME: &str = "kubernetes.io/hostname";
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

/// A pod's two lists of containers.
pub const CONTAINERS: [&str; 2] = ["containers", "initContainers"];
/// A container's two lists of attachments, each with the field that holds an item's path.
pub const ATTACHMENTS: [(&str, &str); 2] =
    [("volumeMounts", "mountPath"), ("volumeDevices", "devicePath")];

/// What a rack's pods should be.
pub struct Workload<'a> {
    pub cluster: &'a Cluster,
    pub rack: &'a Rack,
    pub revision: Revision,
    pub template: Value,
}

impl<'a> Workload<'a> {
    pub fn new(cluster: &'a Cluster, rack: &'a Rack, settings: &Settings) -> Result<Self> {
        let revision = Revision::of(cluster, rack)?;
        let template = without_nulls(&template(cluster, rack, &revision, settings));
        Ok(Self { cluster, rack, revision, template })
    }

    pub fn config_map(&self, peers: &BTreeSet<String>) -> Value {
        let peers: Vec<_> = peers.iter().map(String::as_str).collect();
        json!({
            "metadata": { "labels": self.cluster.labels() },
            "data": {
                "aerospike.template.conf": self.revision.conf,
                "aerospikeConfHash": self.revision.conf_hash,
                "networkPolicyHash": self.revision.network_hash,
                "podSpecHash": self.revision.pod_hash,
                "peers": peers.join("\n"),
            },
        })
    }

    pub fn stateful_set(
        &self,
        live: Option<&Value>,
        replicas: u32,
        scale: &Scale,
        history: History,
        ignored_restart: &str,
    ) -> Value {
        let (cluster, rack) = (self.cluster, self.rack);
        let record = Record {
            template: digest(&self.template),
            node_ports: Some(cluster.needs_pod_services()),
            history: Some(history),
            ignored_restart: Some(ignored_restart.into()),
            ..Record::of(cluster, rack)
        };
        // Claim templates are immutable, down to their order and annotations.
        let claims = match live {
            Some(live) => items(&live["spec"]["volumeClaimTemplates"]).to_vec(),
            None => rack
                .storage
                .persistent()
                .map(|(volume, source)| claim_template(cluster, volume, source))
                .collect(),
        };
        let labels = cluster.rack_labels(rack.id);
        without_nulls(&json!({
            "metadata": {
                "labels": labels,
                "annotations": { RECORD: store(&record), SCALE: store(scale) },
            },
            "spec": {
                "replicas": replicas,
                "selector": { "matchLabels": labels },
                "serviceName": cluster.name,
                "podManagementPolicy": "Parallel",
                "updateStrategy": { "type": "OnDelete" },
                // Any other policy would let Kubernetes delete claims unasked.
                "persistentVolumeClaimRetentionPolicy": {
                    "whenDeleted": "Retain", "whenScaled": "Retain",
                },
                "template": self.template,
                "volumeClaimTemplates": some(&claims),
            },
        }))
    }
}

pub fn claim_template(cluster: &Cluster, volume: &Volume, source: &PersistentVolume) -> Value {
    let mut annotations = source.metadata.annotations.clone();
    annotations.insert(VOLUME_ANNOTATION.into(), volume.name.clone());
    let modes = match source.access_modes.as_slice() {
        [] => &[AccessMode::ReadWriteOnce],
        modes => modes,
    };
    json!({
        "metadata": {
            "name": volume.name,
            "namespace": cluster.namespace,
            "labels": some_map(&source.metadata.labels),
            "annotations": annotations,
        },
        "spec": {
            "accessModes": modes,
            "resources": { "requests": { "storage": source.size } },
            "selector": source.selector,
            "storageClassName": source.storage_class,
            "volumeMode": source.volume_mode,
        },
    })
}

fn template(cluster: &Cluster, rack: &Rack, revision: &Revision, settings: &Settings) -> Value {
    let pod = &cluster.spec.pod_spec;
    let mut metadata = pod.metadata.clone();
    metadata.labels.extend(cluster.rack_labels(rack.id));
    metadata.annotations.insert(REVISION.into(), revision.id.clone());

    let mut containers: Vec<Value> = cluster.extra_containers().map(with_unique_env).collect();
    let mut inits = containers.split_off(pod.sidecars.len());
    containers.insert(0, server(cluster));
    inits.insert(0, init(cluster, rack, settings));
    for container in containers.iter_mut().chain(&mut inits) {
        rack.storage.volumes.iter().for_each(|volume| attach(container, volume));
        sort_attachments(container);
    }

    let built_in = [
        json!({ "name": CONF_VOLUME, "emptyDir": {} }),
        json!({ "name": INIT_VOLUME, "configMap": { "name": rack.name } }),
    ];
    let plain =
        rack.storage.volumes.iter().filter(|volume| volume.source.persistent_volume.is_none());
    let plain = plain.map(|volume| {
        let mut source = json!(volume.source);
        source["name"] = json!(volume.name);
        source
    });
    json!({
        "metadata": metadata,
        "spec": {
            "serviceAccountName": "aerospike-operator-controller-manager",
            "initContainers": inits,
            "containers": containers,
            "volumes": built_in.into_iter().chain(plain).collect::<Value>(),
            "affinity": affinity(cluster, rack),
            "nodeSelector": some_map(&rack.scheduling.node_selector),
            "tolerations": some(&rack.scheduling.tolerations),
            "hostNetwork": pod.host_network.then_some(true),
            "dnsPolicy": pod.dns_policy,
            "dnsConfig": pod.dns_config,
            "securityContext": pod.security_context,
            "imagePullSecrets": some(&pod.image_pull_secrets),
        },
    })
}

fn built_in(
    name: &str,
    image: &str,
    own: &BuiltIn,
    cluster: &Cluster,
    more: &[(&str, &str)],
) -> Value {
    let fields = [
        ("MY_POD_NAME", "metadata.name"),
        ("MY_POD_NAMESPACE", "metadata.namespace"),
        ("MY_POD_IP", "status.podIP"),
        ("MY_HOST_IP", "status.hostIP"),
    ];
    let fields = fields.map(|(name, path)| {
        let field = json!({ "apiVersion": "v1", "fieldPath": path });
        json!({ "name": name, "valueFrom": { "fieldRef": field } })
    });
    let tls_name = text(&cluster.config["network"]["service"]["tls-name"]);
    let values = [("MY_POD_TLS_NAME", tls_name), ("MY_POD_CLUSTER_NAME", &cluster.name)];
    let values =
        values.iter().chain(more).map(|(name, value)| json!({ "name": name, "value": value }));
    json!({
        "name": name,
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "env": fields.into_iter().chain(values).collect::<Value>(),
        "resources": own.resources,
        "securityContext": own.security_context,
        "volumeMounts": [{ "name": CONF_VOLUME, "mountPath": CONF_DIR }],
    })
}

fn server(cluster: &Cluster) -> Value {
    let pod = &cluster.spec.pod_spec;
    let mut server = built_in(SERVER, &cluster.spec.image, &pod.aerospike_container, cluster, &[]);
    let ports = config::ports(&cluster.config).map(|(name, port)| {
        let on_host = cluster.host_ports && config::is_client_port(name);
        json!({
            "name": name, "containerPort": port, "protocol": "TCP",
            "hostPort": on_host.then_some(port),
        })
    });
    server["ports"] = ports.collect();
    server["readinessProbe"] = json!({
        "tcpSocket": { "port": config::probe_port(&cluster.config) },
        "initialDelaySeconds": 2,
        "periodSeconds": 5,
    });
    server
}

fn init(cluster: &Cluster, rack: &Rack, settings: &Settings) -> Value {
    let own = &cluster.spec.pod_spec.aerospike_init_container;
    let registry =
        own.image_registry.as_deref().map(str::trim).filter(|registry| !registry.is_empty());
    let registry = registry.unwrap_or(&settings.init_registry).trim_end_matches('/');
    let image = format!("{registry}/{}", settings.init_image);
    let env = [("SERVICE", cluster.name.as_str()), ("CONFIG_MAP_NAME", &rack.name)];
    let mut init = built_in(INIT, &image, own, cluster, &env);
    push(&mut init["volumeMounts"], json!({ "name": INIT_VOLUME, "mountPath": INIT_DIR }));
    init
}

/// Server-side apply refuses a repeated name. The last one is the one that a container sees.
fn with_unique_env(mut container: Value) -> Value {
    if let Some(Value::Array(env)) = container.get_mut("env") {
        let mut later = BTreeSet::new();
        env.reverse();
        env.retain(|variable| later.insert(text(&variable["name"]).to_owned()));
        env.reverse();
    }
    container
}

fn push(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) => items.push(item),
        absent => *absent = json!([item]),
    }
}

fn attach(container: &mut Value, volume: &Volume) {
    let kind = if volume.is_block() { "block" } else { "filesystem" };
    let for_init = Attachment {
        container_name: None,
        path: format!("/workdir/{kind}-volumes/{}", volume.name),
        mount_options: None,
    };
    let attachment = match text(&container["name"]) {
        SERVER => volume.aerospike.as_ref(),
        INIT => Some(&for_init),
        name => {
            let mut all = volume.sidecars.iter().chain(&volume.init_containers);
            all.find(|attachment| attachment.container_name.as_deref() == Some(name))
        }
    };
    let Some(attachment) = attachment else { return };
    let (list, path) = ATTACHMENTS[usize::from(volume.is_block())];
    let mut item = json!(attachment.mount_options.as_ref().filter(|_| !volume.is_block()));
    item["name"] = json!(volume.name);
    item[path] = json!(attachment.path);
    if let Some(Value::Array(own)) = container.get_mut(list) {
        own.retain(|other| other[path] != item[path]);
    }
    push(&mut container[list], item);
}

/// Parents come before their children, so that no mount hides another.
pub fn sort_attachments(container: &mut Value) {
    for (list, path) in ATTACHMENTS {
        if let Some(Value::Array(items)) = container.get_mut(list) {
            items.sort_by(|a, b| text(&a[path]).cmp(text(&b[path])));
        }
    }
}

/// The container of a pod spec that has this name, in either list.
pub fn container<'a>(pod_spec: &'a Value, name: &str) -> Option<&'a Value> {
    CONTAINERS.iter().find_map(|list| named(&pod_spec[list], &json!(name)))
}

fn affinity(cluster: &Cluster, rack: &Rack) -> Value {
    let mut affinity = json!(rack.scheduling.affinity);
    if !cluster.spec.pod_spec.multi_pod_per_host {
        let selector = json!({ "matchLabels": cluster.labels() });
        let term = json!({ "labelSelector": selector, "topologyKey": HOSTNAME });
        push(&mut affinity["podAntiAffinity"][REQUIRED], term);
    }
    let pins = rack.placement();
    let pins =
        pins.map(|(_, key, value)| json!({ "key": key, "operator": "In", "values": [value] }));
    let blocked = &cluster.spec.k8s_node_block_list;
    let avoid = json!({ "key": HOSTNAME, "operator": "NotIn", "values": blocked });
    for requirement in pins.chain((!blocked.is_empty()).then_some(avoid)) {
        let terms = &mut affinity["nodeAffinity"][REQUIRED]["nodeSelectorTerms"];
        if items(terms).is_empty() {
            *terms = json!([{}]);
        }
        for term in terms.as_array_mut().into_iter().flatten() {
            push(&mut term["matchExpressions"], requirement.clone());
        }
    }
    affinity
}
