//! What an object counts for in a ResourceQuota, by the rules of the API server's quota evaluators.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::model::json::{items, text};
use crate::model::quantity::Quantity;
use crate::model::{Kind, Object};

/// Amounts by the name of a resource, such as `limits.memory`.
pub(super) type Usage = BTreeMap<String, Quantity>;

const COMPUTE_RESOURCES: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];
const CONTAINER_LISTS: [&str; 2] = ["containers", "initContainers"];
/// Fields of a spec that admission fills in, and on which usage or scope depends.
const ADMITTED_FIELDS: [&str; 3] = ["overhead", "priorityClassName", "storageClassName"];

/// Reads a map of quantities.
pub(super) fn amounts(map: &Value) -> Usage {
    let entries = map.as_object().into_iter().flatten();
    entries.filter_map(|(name, value)| Some((name.clone(), Quantity::from_json(value)?))).collect()
}

/// The usage of an object.
pub(super) fn of(kind: &Kind, object: &Value) -> Usage {
    let (spec, one) = (&object["spec"], Quantity::from(1));
    let counted = format!("count/{}.{}", kind.plural, kind.group());
    let mut usage = Usage::from([(counted.trim_end_matches('.').to_owned(), one)]);
    // A Pod that has finished counts only as a stored object.
    let has_finished = matches!(text(&object["status"]["phase"]), "Succeeded" | "Failed");
    if !kind.group().is_empty() || (kind.is_pod() && has_finished) {
        return usage;
    }
    usage.insert(kind.plural.clone(), one);
    match kind.kind.as_str() {
        "Pod" => {
            for (name, amount) in pod_totals(spec, "requests") {
                set(&mut usage, &format!("requests.{name}"), amount);
            }
            let mut limits = pod_totals(spec, "limits");
            limits.retain(|name, _| COMPUTE_RESOURCES.contains(&name.as_str()));
            usage.extend(limits.iter().map(|(name, amount)| (format!("limits.{name}"), *amount)));
        }
        "Service" if spec["type"] == "NodePort" || spec["type"] == "LoadBalancer" => {
            let allocates = spec["allocateLoadBalancerNodePorts"] != false;
            let is_exposed = |port: &&Value| allocates || port["nodePort"].as_u64() > Some(0);
            let node_ports = items(&spec["ports"]).iter().filter(is_exposed).count();
            usage.insert("services.nodeports".into(), (node_ports as i64).into());
            if spec["type"] == "LoadBalancer" {
                usage.insert("services.loadbalancers".into(), one);
            }
        }
        "PersistentVolumeClaim" => {
            let size = Quantity::from_json(&spec["resources"]["requests"]["storage"]);
            let class = format!("{}.storageclass.storage.k8s.io/", text(&spec["storageClassName"]));
            for prefix in ["", &class] {
                usage.insert(format!("{prefix}requests.storage"), size.unwrap_or_default());
                usage.insert(format!("{prefix}persistentvolumeclaims"), one);
            }
        }
        _ => {}
    }
    usage
}

/// Sets an amount under each of its names. In a quota, `cpu` and `requests.cpu` mean the same.
pub(super) fn set(usage: &mut Usage, name: &str, amount: Quantity) {
    let short = name.strip_prefix("requests.").unwrap_or(name);
    if COMPUTE_RESOURCES.contains(&short) || short.starts_with("hugepages-") {
        usage.extend([(short.to_owned(), amount), (format!("requests.{short}"), amount)]);
    }
    usage.insert(name.to_owned(), amount);
}

fn combine(total: &mut Usage, more: &Usage, how: fn(Quantity, Quantity) -> Quantity) {
    for (name, amount) in more {
        let entry = total.entry(name.clone()).or_default();
        *entry = how(*entry, *amount);
    }
}

/// The `requests` or the `limits` of a whole Pod.
fn pod_totals(spec: &Value, side: &str) -> Usage {
    let sum = |a: Quantity, b: Quantity| a + b;
    // Init containers run one at a time, each beside the sidecars that have started before it.
    let (mut total, mut peak) = (Usage::new(), Usage::new());
    for container in items(&spec["initContainers"]) {
        let mut running = total.clone();
        combine(&mut running, &amounts(&container["resources"][side]), sum);
        combine(&mut peak, &running, Quantity::max);
        if container["restartPolicy"] == "Always" {
            total = running;
        }
    }
    for container in items(&spec["containers"]) {
        combine(&mut total, &amounts(&container["resources"][side]), sum);
    }
    combine(&mut total, &peak, Quantity::max);
    total.extend(amounts(&spec["resources"][side]));
    if side == "requests" {
        for (name, limit) in amounts(&spec["resources"]["limits"]) {
            total.entry(name).or_insert(limit);
        }
    }
    let mut overhead = amounts(&spec["overhead"]);
    overhead.retain(|name, _| side == "requests" || total.contains_key(name));
    combine(&mut total, &overhead, sum);
    total
}

/// Adds to a replacement what admission added to the old object, such as an injected sidecar or the
/// default priority class. Those are the parts that no field manager has written.
pub(super) fn repeat_admission(new: &mut Value, old: &Value, managed_fields: &[Value]) {
    let Some(Value::Object(spec)) = new.get_mut("spec") else { return };
    let written = || managed_fields.iter().map(|entry| &entry["fieldsV1"]["f:spec"]);
    for field in ADMITTED_FIELDS {
        if let Some(value) = old["spec"].get(field)
            && written().all(|fields| fields[format!("f:{field}")].is_null())
        {
            spec.entry(field).or_insert_with(|| value.clone());
        }
    }
    for list in CONTAINER_LISTS {
        for container in items(&old["spec"][list]) {
            let key = format!("k:{}", json!({ "name": container["name"] }));
            if written().all(|fields| fields[format!("f:{list}")][&key].is_null())
                && let Value::Array(containers) = spec.entry(list).or_insert(json!([]))
                && containers.iter().all(|other| other["name"] != container["name"])
            {
                containers.push(container.clone());
            }
        }
    }
}

/// Fills in the resources that a Pod's containers leave out. A request defaults to the container's
/// own limit, and then both default to a LimitRange's. Of several of those, any may be the one that
/// is applied, so the largest counts.
pub(super) fn apply_defaults(pod: &mut Value, limit_ranges: &[Arc<Object>]) {
    let (mut default_limits, mut default_requests) = (Usage::new(), Usage::new());
    for range in limit_ranges {
        let spec = range.field("spec").unwrap_or_default();
        for entry in items(&spec["limits"]).iter().filter(|entry| entry["type"] == "Container") {
            combine(&mut default_limits, &amounts(&entry["default"]), Quantity::max);
            combine(&mut default_requests, &amounts(&entry["defaultRequest"]), Quantity::max);
        }
    }
    for list in CONTAINER_LISTS {
        let containers = pod.pointer_mut(&format!("/spec/{list}")).and_then(Value::as_array_mut);
        for container in containers.into_iter().flatten().filter_map(Value::as_object_mut) {
            let resources = container.entry("resources").or_insert(Value::Null);
            let given = |side: &str| amounts(&resources[side]);
            let limits = [default_limits.clone(), given("limits")];
            let requests = [default_requests.clone(), given("limits"), given("requests")];
            *resources = json!({ "limits": overlay(&limits), "requests": overlay(&requests) });
        }
    }
}

/// A map of quantities, in which a later layer wins.
fn overlay(layers: &[Usage]) -> Value {
    layers.iter().flatten().map(|(name, amount)| (name.clone(), amount.to_string())).collect()
}

/// Whether a quota with this spec counts the object.
pub(super) fn is_in_scope(quota: &Value, object: &Value) -> bool {
    let plain = items(&quota["scopes"]).iter();
    let plain = plain.map(|name| json!({ "scopeName": name, "operator": "Exists" }));
    let selected = items(&quota["scopeSelector"]["matchExpressions"]).iter().cloned();
    plain.chain(selected).all(|requirement| meets(&requirement, object))
}

fn meets(requirement: &Value, object: &Value) -> bool {
    let spec = &object["spec"];
    let selects = |class: &Value| {
        let is_listed = items(&requirement["values"]).contains(class);
        match text(&requirement["operator"]) {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "DoesNotExist" => text(class).is_empty(),
            _ => !text(class).is_empty(),
        }
    };
    match (text(&object["kind"]), text(&requirement["scopeName"])) {
        ("Pod", "Terminating") => !spec["activeDeadlineSeconds"].is_null(),
        ("Pod", "NotTerminating") => spec["activeDeadlineSeconds"].is_null(),
        ("Pod", "BestEffort") => is_best_effort(spec),
        ("Pod", "NotBestEffort") => !is_best_effort(spec),
        ("Pod", "PriorityClass") => selects(&spec["priorityClassName"]),
        ("Pod", "CrossNamespacePodAffinity") => has_affinity_across_namespaces(spec),
        ("PersistentVolumeClaim", "VolumeAttributesClass") => {
            selects(&spec["volumeAttributesClassName"])
        }
        _ => false,
    }
}

fn is_best_effort(spec: &Value) -> bool {
    let containers = CONTAINER_LISTS.iter().flat_map(|list| items(&spec[list]));
    let sides = containers.chain([spec]).map(|part| &part["resources"]);
    let sides = sides.flat_map(|resources| [&resources["requests"], &resources["limits"]]);
    let mut asked = sides.flat_map(|side| [&side["cpu"], &side["memory"]]);
    asked.all(|amount| Quantity::from_json(amount).unwrap_or_default() == Quantity::ZERO)
}

fn has_affinity_across_namespaces(spec: &Value) -> bool {
    ["podAffinity", "podAntiAffinity"].into_iter().any(|which| {
        let affinity = &spec["affinity"][which];
        let required = items(&affinity["requiredDuringSchedulingIgnoredDuringExecution"]);
        let preferred = items(&affinity["preferredDuringSchedulingIgnoredDuringExecution"]);
        let preferred = preferred.iter().map(|weighted| &weighted["podAffinityTerm"]);
        let mut terms = required.iter().chain(preferred);
        terms.any(|term| {
            !items(&term["namespaces"]).is_empty() || term["namespaceSelector"].is_object()
        })
    })
}
