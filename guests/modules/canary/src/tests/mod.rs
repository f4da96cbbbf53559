mod checks;

use kubegraft_sdk::testing::{Run, Test};

use super::*;
use crate::names::PORTS;

const POD: &str = "/spec/template/spec";

fn ingress(mut parent: Value) -> Test {
    parent["metadata"]["name"] = "default".into();
    Test::new(module(), parent).settings(json!({ "image": "canary:1" }))
}

fn fresh() -> Test {
    ingress(json!({}))
}

fn live_service(ports: &[u16]) -> Value {
    let ports: Vec<_> = ports.iter().map(|port| json!({ "port": 1, "targetPort": port })).collect();
    json!({ "apiVersion": "v1", "kind": "Service", "metadata": { "name": NAME, "labels": names::labels() }, "spec": { "ports": ports } })
}

fn served() -> Test {
    fresh().child(live_service(&PORTS))
}

fn daemons() -> Value {
    fresh().reconcile().applied::<DaemonSet>(NAME).clone()
}

fn route() -> Value {
    served().reconcile().applied::<Route>("canary").clone()
}

fn routed(router: &str, admitted: &str) -> Value {
    let conditions = json!([{ "type": "Admitted", "status": admitted }]);
    with(
        route(),
        "/status",
        json!({ "ingress": [{ "routerName": router, "conditions": conditions }] }),
    )
}

fn with(mut object: Value, pointer: &str, value: Value) -> Value {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    object.pointer_mut(parent).unwrap()[key] = value;
    object
}

/// The DaemonSet with one field of its pod replaced.
fn edited(field: &str, value: Value) -> Value {
    with(daemons(), &format!("{POD}/{field}"), value)
}

fn diff(live: &Value) -> Verdict {
    fresh().diff(live, &daemons())
}

fn eight_edits() -> [(&'static str, Value); 8] {
    [
        ("containers/0/image", json!("other")),
        ("containers/0/command", json!(["sh"])),
        ("containers/0/name", json!("other")),
        ("containers/0/securityContext", json!({ "privileged": true })),
        ("nodeSelector", json!({ "kubernetes.io/os": "linux", "zone": "a" })),
        ("securityContext", json!({ "runAsNonRoot": false })),
        ("tolerations", json!([{ "operator": "Exists" }])),
        ("priorityClassName", json!("low")),
    ]
}

fn warning(verb: &str) -> String {
    let failure =
        json!({ "apiVersion": "apps/v1", "kind": "DaemonSet", "verb": verb, "message": "denied" });
    let run = fresh().failure(failure).reconcile();
    assert!(run.child::<DaemonSet>(NAME).is_some(), "the write is tried again");
    run.events[0].message.clone()
}

fn reason(run: Run) -> String {
    let condition = run.condition("CanaryChecksSucceeding").unwrap();
    assert_eq!(condition.status, "Unknown");
    condition.reason.unwrap()
}

#[test]
fn no_image_turns_the_module_off() {
    assert_eq!(fresh().settings(json!({})).reconcile().result, Ok(Outcome::Ignore));
}

#[test]
fn the_daemon_set_has_one_label_and_no_owner() {
    let run = fresh().reconcile();
    let child = run.child::<DaemonSet>("ingress-canary").unwrap();
    assert!(child.retain && child.owned_by.is_none());
    let labels = json!({ "ingress.openshift.io/canary": "canary_controller" });
    assert_eq!(
        child.object["metadata"],
        json!({ "name": "ingress-canary", "namespace": "openshift-ingress-canary", "labels": labels })
    );
}

#[test]
fn the_selector_and_the_pods_metadata_are_the_originals() {
    let spec = &daemons()["spec"];
    let labels = json!({ "ingresscanary.operator.openshift.io/daemonset-ingresscanary": "canary_controller" });
    assert_eq!(spec["selector"], json!({ "matchLabels": labels }));
    assert_eq!(spec["template"]["metadata"]["labels"], labels);
    assert_eq!(
        spec["template"]["metadata"]["annotations"]["target.workload.openshift.io/management"],
        "{\"effect\": \"PreferredDuringScheduling\"}"
    );
}

#[test]
fn the_container_is_the_originals() {
    let expected = json!([{
        "name": "serve-healthcheck-canary", "image": "canary:1", "imagePullPolicy": "IfNotPresent",
        "command": ["ingress-operator", "serve-healthcheck"],
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "ports": [{ "containerPort": 8080, "protocol": "TCP" }, { "containerPort": 8888, "protocol": "TCP" }],
        "resources": { "requests": { "cpu": "10m", "memory": "20Mi" } },
        "securityContext": { "allowPrivilegeEscalation": false, "capabilities": { "drop": ["ALL"] } },
    }]);
    assert_eq!(daemons().pointer(POD).unwrap()["containers"], expected);
}

#[test]
fn the_pod_and_the_update_strategy_are_the_originals() {
    let spec = &daemons()["spec"];
    let pod = &spec["template"]["spec"];
    assert_eq!(pod["securityContext"]["runAsNonRoot"], true);
    assert_eq!(pod["securityContext"]["seccompProfile"]["type"], "RuntimeDefault");
    assert_eq!(pod["priorityClassName"], "system-cluster-critical");
    assert_eq!(pod["nodeSelector"], json!({ "kubernetes.io/os": "linux" }));
    let infra = json!({ "key": "node-role.kubernetes.io/infra", "operator": "Exists", "effect": "NoSchedule" });
    assert_eq!(pod["tolerations"], json!([infra]));
    assert_eq!(spec["updateStrategy"]["rollingUpdate"]["maxUnavailable"], "10%");
}

#[test]
fn a_failed_create_is_named_and_a_failed_read_writes_nothing() {
    assert_eq!(
        warning("create"),
        "failed to create canary daemonset openshift-ingress-canary/ingress-canary: denied"
    );
    let run = fresh().failing::<Service>(ReadError::Unavailable("down".into())).reconcile();
    assert_eq!(run.result, Err(retry("down")));
}

#[test]
fn each_of_eight_fields_is_reset() {
    for (field, value) in eight_edits() {
        let other = edited(field, value);
        assert_eq!(diff(&other), Verdict::Update(daemons()), "a live edit of {field}");
        assert_eq!(fresh().diff(&daemons(), &other), Verdict::Update(other), "a new {field}");
    }
}

#[test]
fn every_other_edit_stays() {
    let mut live = edited("containers/0/ports", json!([{ "containerPort": 1 }]));
    live = with(live, &format!("{POD}/containers/0/resources"), json!({}));
    live = with(live, "/metadata/labels/team", json!("a"));
    let restarted = json!({ "kubectl.kubernetes.io/restartedAt": "now" });
    live = with(live, "/spec/template/metadata/annotations", restarted);
    assert_eq!(served().child(&live).reconcile().events, []);
    live = with(live, "/spec/updateStrategy", json!({ "type": "OnDelete" }));
    assert_eq!(diff(&live), Verdict::Unchanged);
    let broken = with(live.clone(), &format!("{POD}/priorityClassName"), json!("low"));
    assert_eq!(diff(&broken), Verdict::Update(live));
}

#[test]
fn empty_is_missing_for_the_pod_but_not_for_the_container() {
    for (field, empty) in
        [("nodeSelector", json!({})), ("securityContext", json!({})), ("tolerations", json!([]))]
    {
        let verdict = fresh().diff(&edited(field, empty), &edited(field, Value::Null));
        assert_eq!(verdict, Verdict::Unchanged, "{field}");
    }
    assert_eq!(diff(&edited("securityContext/sysctls", json!([]))), Verdict::Unchanged);
    let live = edited("containers/0/securityContext/seLinuxOptions", json!({}));
    assert_eq!(diff(&live), Verdict::Update(daemons()));
}

#[test]
fn with_no_containers_ours_is_restored_and_the_pod_is_still_checked() {
    let live = with(edited("containers", json!([])), &format!("{POD}/nodeSelector"), json!({}));
    assert_eq!(diff(&live), Verdict::Update(daemons()));
}

#[test]
fn seconds_count_only_for_no_execute() {
    let same = |effect, live: Option<i64>, desired: Option<i64>| {
        let [live, desired] = [live, desired].map(|seconds| {
            edited(
                "tolerations",
                json!([{ "key": "a", "effect": effect, "tolerationSeconds": seconds }]),
            )
        });
        fresh().diff(&live, &desired) == Verdict::Unchanged
    };
    assert!(same("NoSchedule", Some(1), None));
    assert!(same("NoExecute", Some(1), Some(1)));
    assert!(!same("NoExecute", Some(1), Some(2)));
    assert!(!same("NoExecute", Some(0), None));
    for field in ["key", "value", "operator", "effect"] {
        let live = edited(&format!("tolerations/0/{field}"), json!("other"));
        assert_eq!(diff(&live), Verdict::Update(daemons()), "{field}");
    }
}

#[test]
fn all_corrections_go_in_one_update() {
    let live = eight_edits()
        .into_iter()
        .fold(daemons(), |live, (field, value)| with(live, &format!("{POD}/{field}"), value));
    assert_eq!(diff(&live), Verdict::Update(daemons()));
    assert_eq!(
        warning("update"),
        "failed to update canary daemonset openshift-ingress-canary/ingress-canary: denied"
    );
}

#[test]
fn only_default_is_a_parent_and_every_child_is_watched() {
    let manifest = module().manifest();
    assert_eq!(manifest["parent"]["name"], "default");
    let owned: Vec<_> =
        manifest["owns"].as_array().unwrap().iter().map(|entry| &entry["kind"]).collect();
    assert_eq!(owned, ["Namespace", "DaemonSet", "Service", "Route", "ConfigMap"]);
}

#[test]
fn children_come_in_order_and_outlive_the_parent_with_no_requeue() {
    let run = served().reconcile();
    let kinds: Vec<_> = run.children().map(|child| &child.object["kind"]).collect();
    assert_eq!(kinds, ["Namespace", "DaemonSet", "Service", "Route"]);
    assert!(run.children().all(|child| child.retain != child.owned_by.is_some()));
    assert!(run.children().all(|child| !child.independent));
    assert_eq!((run.result, run.requeue_after, run.events), (Ok(Outcome::Done), None, vec![]));
}

#[test]
fn only_the_node_selector_of_the_namespace_is_corrected() {
    assert_eq!(
        fresh().reconcile().applied::<Namespace>(NAMESPACE)["metadata"]["annotations"],
        json!({ "openshift.io/node-selector": "", "workload.openshift.io/allowed": "management" })
    );
    let bare =
        json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": NAMESPACE } });
    let run = fresh().object(bare).reconcile();
    let kubegraft_sdk::Entry::Patch(patch) = &run.entries[0] else { panic!("{run:?}") };
    assert_eq!(patch.patch["metadata"]["annotations"], json!({ "openshift.io/node-selector": "" }));
}

#[test]
fn the_service_is_created_once_and_owned_by_the_daemon_set() {
    let run = fresh().reconcile();
    let service = run.child::<Service>("ingress-canary").unwrap();
    let edited = with(service.object.clone(), "/spec/selector", json!({ "other": "pods" }));
    assert_eq!(fresh().diff(&edited, &service.object), Verdict::Unchanged);
    assert_eq!(service.owned_by.as_ref().unwrap().kind, "DaemonSet");
    let spec = &service.object["spec"];
    assert_eq!(spec["selector"], daemons()["spec"]["selector"]["matchLabels"]);
    let port = json!({ "name": "8888-tcp", "protocol": "TCP", "port": 8888, "targetPort": 8888 });
    assert_eq!((&spec["ports"][0]["name"], &spec["ports"][1]), (&json!("8080-tcp"), &port));
}

#[test]
fn the_route_follows_the_live_service() {
    let run = fresh().child(live_service(&[81, 82])).reconcile();
    let route = run.child::<Route>("canary").unwrap();
    assert_eq!(route.owned_by, run.child::<Service>(NAME).unwrap().owned_by);
    let expected = json!({
        "to": { "kind": "Service", "name": "ingress-canary", "weight": 100 },
        "port": { "targetPort": 81 },
        "tls": { "termination": "edge", "insecureEdgeTerminationPolicy": "Redirect" },
        "wildcardPolicy": "None",
    });
    assert_eq!(route.object["spec"], expected);

    let run = fresh().child(live_service(&[])).reconcile();
    assert!(run.child::<Route>("canary").is_none() && run.child::<DaemonSet>(NAME).is_some());
    assert!(run.events[0].warning && run.events[0].message.contains("has no ports"));
}

#[test]
fn port_target_and_tls_are_corrected() {
    let hosted = with(route(), "/spec/host", json!("canary.example.com"));
    assert_eq!(fresh().diff(&hosted, &route()), Verdict::Unchanged);
    for pointer in ["/spec/port/targetPort", "/spec/to/name", "/spec/tls/certificate"] {
        let live = with(hosted.clone(), pointer, json!("other"));
        assert_eq!(fresh().diff(&live, &route()), Verdict::Update(hosted.clone()), "{pointer}");
    }
}

#[test]
fn the_condition_describes_the_route() {
    let absent = served().failing::<Route>(ReadError::NotInstalled);
    assert_eq!(reason(absent.reconcile()), "CanaryRouteDoesNotExist");
    assert_eq!(reason(served().reconcile()), "CanaryRouteDoesNotExist");
    for route in [route(), routed("default", "False"), routed("other", "True")] {
        assert_eq!(reason(served().child(route).reconcile()), "CanaryRouteNotAdmitted");
    }
    let shared =
        ingress(json!({ "status": { "conditions": [{ "type": "Available", "status": "True" }] } }));
    assert!(shared.reconcile().condition("Available").unwrap().is_true());
}

#[test]
fn the_route_of_someone_elses_canary_is_not_said_to_be_missing() {
    let taken = json!({ "apiVersion": "apps/v1", "kind": "DaemonSet", "reason": "NotOurs" });
    assert_eq!(reason(fresh().failure(taken).reconcile()), "CanaryNotManaged");
}

#[test]
fn tolerations_have_no_order() {
    let [a, b] = ["a", "b"].map(|key| json!({ "key": key, "operator": "Exists" }));
    let desired = edited("tolerations", json!([a, b]));
    assert_eq!(fresh().diff(&edited("tolerations", json!([b, a])), &desired), Verdict::Unchanged);
    assert_eq!(
        fresh().diff(&edited("tolerations", json!([a, a])), &desired),
        Verdict::Update(desired)
    );
}

#[test]
fn a_sidecar_that_comes_first_is_left_alone() {
    let ours = daemons().pointer(POD).unwrap()["containers"][0].clone();
    let live = edited("containers", json!([{ "name": "proxy", "image": "proxy" }, ours]));
    assert_eq!(diff(&live), Verdict::Unchanged);
    for field in ["image", "name"] {
        let broken = with(live.clone(), &format!("{POD}/containers/1/{field}"), json!("other"));
        assert_eq!(diff(&broken), Verdict::Update(live.clone()), "{field}");
    }
}

#[test]
fn any_port_of_the_service_is_accepted() {
    for (live, planned) in [(8888, 8888), (9999, 8080)] {
        let run = served().child(with(route(), "/spec/port/targetPort", json!(live))).reconcile();
        assert_eq!(run.applied::<Route>("canary")["spec"]["port"]["targetPort"], planned);
    }
}

#[test]
fn our_metadata_returns_to_each_child_and_the_reset_is_explained() {
    let service = fresh().reconcile().applied::<Service>(NAME).clone();
    for desired in [daemons(), service, route()] {
        let mut live = with(desired.clone(), "/metadata/labels", json!({ "team": "a" }));
        live["metadata"].as_object_mut().unwrap().remove("annotations");
        let restored = with(desired.clone(), "/metadata/labels/team", json!("a"));
        assert_eq!(fresh().diff(&live, &desired), Verdict::Update(restored));
        let test = if desired["kind"] == "Service" { fresh() } else { served() };
        let events = test.child(live).reconcile().events;
        assert!(events[0].message.contains(".metadata.labels.ingress.openshift.io/canary"));
    }
}

#[test]
fn each_edit_that_is_undone_is_named() {
    for (field, value) in eight_edits() {
        let events = served().child(edited(field, value)).reconcile().events;
        let named = format!(".spec.template.spec.{}", field.split('/').next().unwrap());
        assert!(events[0].reason == "Reset" && events[0].message.contains(&named), "{events:?}");
    }
}

#[test]
fn the_daemon_set_has_only_fields_that_exist() {
    let typed: k8s::api::apps::v1::DaemonSet = k8s::serde_json::from_value(daemons()).unwrap();
    assert_eq!(json!(typed), daemons());
}
