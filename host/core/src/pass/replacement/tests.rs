//! The sums behind a replacement. `tests/e2e/replacement.rs` shows them against a real API server.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Replacements, usage};
use crate::model::{ApiError, Kind, Object, ObjectId, Write, Writer};

/// A namespace with one old object, whose API server gives one answer to every dry run.
struct Namespace {
    old: Arc<Object>,
    dry_run: Result<(), ApiError>,
    /// ResourceQuotas and LimitRanges.
    policies: Result<Vec<Value>, ApiError>,
}

impl Writer for Namespace {
    fn fetch(&self, _: &ObjectId) -> Result<Option<Arc<Object>>, ApiError> {
        Ok(Some(self.old.clone()))
    }

    fn list(&self, kind: &Arc<Kind>, _: &str) -> Result<Vec<Arc<Object>>, ApiError> {
        let policies = self.policies.clone()?.into_iter();
        let of_kind = policies.filter(|policy| policy["kind"] == kind.kind);
        Ok(of_kind.map(|policy| Object::from_value(kind, &policy).unwrap()).collect())
    }

    fn write(&self, _: &ObjectId, write: &Write) -> Result<Option<Arc<Object>>, ApiError> {
        assert!(matches!(write, Write::Validate(_)), "{write:?}");
        self.dry_run.clone().map(|()| None)
    }

    fn try_allocate(&self, _: &ObjectId, service: &Value) -> Result<(), ApiError> {
        panic!("{service} names nothing new")
    }
}

impl Namespace {
    /// The dry run is refused by the quota `count`, which has room for only the old object.
    fn full(old: Value, mut policies: Vec<Value>) -> Self {
        let name = old["kind"].as_str().unwrap();
        let plural = format!("{}s", name.to_lowercase());
        policies.push(quota("count", &plural, "1", "1"));
        Self {
            old: Object::from_value(&Kind::namespaced("v1", name, &plural), &old).unwrap(),
            dry_run: exceeded("count", &format!("{plural}=1")),
            policies: Ok(policies),
        }
    }

    #[track_caller]
    fn admits(&self, new: &Value) {
        Replacements::default().check(self, &self.old, new).unwrap();
    }

    #[track_caller]
    fn refuses(&self, new: &Value, saying: &str) {
        let error = Replacements::default().check(self, &self.old, new).unwrap_err();
        assert!(error.message.contains(saying), "{error}");
    }
}

fn exceeded(quota: &str, requested: &str) -> Result<(), ApiError> {
    let why = format!(
        "pods \"p\" is forbidden: exceeded quota: {quota}, requested: {requested}, used: a=1, \
         limited: a=1"
    );
    Err(ApiError::new(403, "Forbidden", why))
}

fn object(kind: &str, name: &str, spec: Value) -> Value {
    let metadata = json!({ "name": name, "namespace": "n", "uid": name });
    json!({ "apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": spec })
}

fn with(mut object: Value, patch: Value) -> Value {
    json_patch::merge(&mut object, &patch);
    object
}

fn quota(name: &str, resource: &str, used: &str, hard: &str) -> Value {
    let status = json!({ "used": { resource: used }, "hard": { resource: hard } });
    with(object("ResourceQuota", name, json!({})), json!({ "status": status }))
}

fn container(name: &str, memory: &str) -> Value {
    json!({ "name": name, "resources": { "limits": { "memory": memory } } })
}

fn pod(memory: &str) -> Value {
    object("Pod", "p", json!({ "containers": [container("main", memory)] }))
}

#[test]
fn a_quota_that_the_server_did_not_name_counts_too() {
    let namespace = Namespace::full(pod("2Gi"), vec![quota("ram", "limits.memory", "3Gi", "4Gi")]);
    namespace.admits(&pod("3Gi"));
    let why = "3073Mi of limits.memory, but ResourceQuota ram allows 4Gi, of which others use 1Gi";
    namespace.refuses(&pod("3073Mi"), why);
}

#[test]
fn a_finished_pod_frees_nothing() {
    let failed = with(pod("2Gi"), json!({ "status": { "phase": "Failed" } }));
    Namespace::full(failed, vec![]).refuses(&pod("2Gi"), "ResourceQuota count");
}

#[test]
fn the_servers_own_figure_wins_under_either_name() {
    let old = object("Pod", "p", json!({ "containers": [], "overhead": { "cpu": "1" } }));
    let quotas = vec![quota("wide", "requests.cpu", "4", "5"), quota("tight", "cpu", "1", "1")];
    let dry_run = exceeded("wide", "requests.cpu=1500m");
    Namespace { dry_run, ..Namespace::full(old.clone(), quotas) }.refuses(&old, "tight");
}

#[test]
fn a_pod_frees_only_the_quotas_whose_scope_it_is_in() {
    let high = json!({ "scopeName": "PriorityClass", "operator": "In", "values": ["high"] });
    let term =
        json!({ "requiredDuringSchedulingIgnoredDuringExecution": [{ "namespaces": ["a"] }] });
    for (scope, entering) in [
        (
            json!({ "scopeSelector": { "matchExpressions": [high] } }),
            json!({ "priorityClassName": "high" }),
        ),
        (json!({ "scopes": ["Terminating"] }), json!({ "activeDeadlineSeconds": 5 })),
        (json!({ "scopes": ["BestEffort"] }), json!({ "containers": [{ "name": "main" }] })),
        (
            json!({ "scopes": ["CrossNamespacePodAffinity"] }),
            json!({ "affinity": { "podAffinity": term } }),
        ),
    ] {
        let quotas = vec![with(quota("scoped", "pods", "1", "1"), json!({ "spec": scope }))];
        let inside = with(pod("1Gi"), json!({ "spec": entering }));
        let outside = Namespace::full(pod("1Gi"), quotas.clone());
        outside.admits(&pod("2Gi"));
        outside.refuses(&inside, "ResourceQuota scoped");
        Namespace::full(inside.clone(), quotas).admits(&inside);
    }
}

#[test]
fn a_limit_ranges_default_counts() {
    let limits = json!([{ "type": "Container", "default": { "memory": "2Gi" } }]);
    let range = object("LimitRange", "defaults", json!({ "limits": limits }));
    let policies = vec![range, quota("ram", "limits.memory", "1Gi", "1Gi")];
    let unlimited = object("Pod", "p", json!({ "containers": [{ "name": "main" }] }));
    let namespace = Namespace::full(pod("1Gi"), policies);
    namespace.admits(&pod("1Gi"));
    namespace.refuses(&unlimited, "needs 2Gi of limits.memory");
}

#[test]
fn an_injected_sidecar_is_expected_again_and_a_removed_one_is_not() {
    let old = |written: &str| {
        let fields = json!({ "f:spec": { "f:containers": { written: {} } } });
        let managed = json!([{ "manager": "m", "operation": "Apply", "fieldsV1": fields }]);
        let containers = [container("main", "1Gi"), container("proxy", "1Gi")];
        let old = object("Pod", "p", json!({ "containers": containers }));
        let old = with(old, json!({ "metadata": { "managedFields": managed } }));
        Namespace::full(old, vec![quota("ram", "limits.memory", "2Gi", "2Gi")])
    };
    old(r#"k:{"name":"main"}"#).refuses(&pod("2Gi"), "needs 3Gi");
    old(r#"k:{"name":"proxy"}"#).admits(&pod("2Gi"));
}

#[test]
fn init_containers_count_beside_the_sidecars_before_them() {
    let sidecar = with(container("sidecar", "1Gi"), json!({ "restartPolicy": "Always" }));
    for (init, spec, total) in [
        (json!([sidecar, container("init", "4Gi")]), json!({}), "5Gi"),
        (json!([container("init", "4Gi"), sidecar]), json!({}), "4Gi"),
        (json!([sidecar]), json!({ "overhead": { "memory": "1Gi" } }), "4Gi"),
        (json!([sidecar]), json!({ "resources": { "limits": { "memory": "9Gi" } } }), "9Gi"),
    ] {
        let spec = with(spec, json!({ "initContainers": init }));
        let pod = with(pod("2Gi"), json!({ "spec": spec }));
        let usage = usage::of(&Kind::namespaced("v1", "Pod", "pods"), &pod);
        assert_eq!(usage["limits.memory"].to_string(), total, "{pod}");
    }
}

#[test]
fn a_services_node_ports_and_load_balancer_count() {
    let service = |type_: &str, ports: usize| {
        object("Service", "s", json!({ "type": type_, "ports": vec![json!({ "port": 1 }); ports] }))
    };
    let quotas = vec![
        quota("ports", "services.nodeports", "1", "1"),
        quota("balancers", "services.loadbalancers", "0", "0"),
    ];
    let namespace = Namespace::full(service("NodePort", 1), quotas);
    namespace.admits(&service("NodePort", 1));
    namespace.refuses(&service("NodePort", 2), "ResourceQuota ports");
    namespace.refuses(&service("LoadBalancer", 1), "ResourceQuota balancers");
}

#[test]
fn the_replacements_of_one_pass_must_fit_together() {
    let policies = Ok(vec![quota("ram", "limits.memory", "2Gi", "5Gi")]);
    let namespace = Namespace { dry_run: Ok(()), policies, ..Namespace::full(pod("1Gi"), vec![]) };
    let mut replacements = Replacements::default();
    replacements.check(&namespace, &namespace.old, &pod("3Gi")).unwrap();
    let error = replacements.check(&namespace, &namespace.old, &pod("3Gi")).unwrap_err();
    assert!(error.message.contains("others use 3Gi"), "{error}");
}

#[test]
fn a_refusal_stands_if_its_quota_cannot_be_seen() {
    let full = || Namespace::full(pod("1Gi"), vec![]);
    let policies = Err(ApiError::new(403, "Forbidden", "cannot list resourcequotas"));
    let blind = Namespace { policies, ..full() };
    blind.refuses(&pod("1Gi"), "exceeded quota: count");
    blind.refuses(&pod("1Gi"), "cannot list resourcequotas");
    Namespace { dry_run: Ok(()), ..blind }.admits(&pod("1Gi"));

    let elsewhere = Namespace { dry_run: exceeded("of-the-cluster", "pods=1"), ..full() };
    elsewhere.refuses(&pod("1Gi"), "exceeded quota: of-the-cluster");
}
