//! The canary module. Its names are cluster-wide, so a cluster has room for only one test of it, which
//! runs its steps in turn.

mod checks;
mod router;

use crate::rig::*;

const KIND: &str = "IngressController";
const NAMESPACE: &str = "openshift-ingress-canary";
const NAME: &str = "ingress-canary";
const CHECKS: &str = "CanaryChecksSucceeding";

struct Canary {
    host: Host,
    proxy: Proxy,
    /// The canary's own namespace.
    ns: Kube,
    t: Rig,
}

#[test]
fn its_objects_are_made_corrected_and_kept_under_our_crd() {
    let canary = Canary::start(Rig::shared());
    canary.our_crd_keeps_the_originals_fields();
    canary.the_route_follows_its_kind();
    canary.t.assert_at_rest(&canary.host, KIND, "default");
    canary.each_compared_field_is_reset_in_one_update();
    canary.other_edits_stay_and_no_container_is_doubled();
    canary.the_namespace_gets_its_node_selector_back();
    canary.the_route_is_corrected_but_may_use_either_port();
    canary.kubectls_commands_are_honoured_or_explained();
    canary.the_condition_follows_a_real_router();
    canary.refused_writes_are_named_and_retried();
    canary.other_code_reaches_the_daemon_set();
    canary.only_default_counts_and_nothing_is_deleted();
}

mod upstream {
    use super::*;

    #[test]
    #[ignore = "needs make test SHARED=DIR"]
    fn its_objects_are_made_and_taken_over_under_the_original_crd() {
        let t = Rig::bare();
        t.install_crds(shared("upstream/canary/crds"));
        let canary = Canary::start(t);
        canary.the_route_follows_its_kind();
        canary.each_compared_field_is_reset_in_one_update();
        canary.t.assert_at_rest(&canary.host, KIND, "default");
        canary.with_adopt_the_originals_objects_are_taken_over_as_they_are();
    }
}

impl Canary {
    fn start(t: Rig) -> Self {
        let proxy = t.proxy();
        let host = t.host_via(&proxy);
        t.load("canary", &["--namespaces", "*", "--set", "image=canary:1"]).ok();
        t.apply(example("canary"));
        t.wait_until("Namespace", NAMESPACE, |namespace| {
            namespace["metadata"]["annotations"]["workload.openshift.io/allowed"] == "management"
        });
        let canary = Self { host, proxy, ns: t.in_namespace(NAMESPACE), t };
        canary.ns.wait("Service", NAME);
        canary.wait_reason("CanaryRouteDoesNotExist");
        canary
    }

    #[track_caller]
    fn wait_reason(&self, reason: &str) -> Value {
        self.t.wait_until(KIND, "default", |ingress| condition(ingress, CHECKS)["reason"] == reason)
    }

    fn daemons(&self) -> Value {
        self.ns.get("DaemonSet", NAME)
    }

    fn edit_pod(&self, change: impl Fn(&mut Value)) -> Value {
        self.ns.edit("DaemonSet", NAME, |daemons| change(&mut daemons["spec"]["template"]["spec"]))
    }

    #[track_caller]
    fn wait_pod(&self, pod: &Value) {
        self.ns.wait_until("DaemonSet", NAME, |daemons| pod_of(daemons) == pod);
        self.host.settle();
    }

    fn our_crd_keeps_the_originals_fields(&self) {
        self.t.patch(
            KIND,
            "default",
            json!({ "spec": { "logging": { "access": { "format": "x" } } } }),
        );
        self.t.patch_status(KIND, "default", json!({ "domain": "apps.example.com" }));
        self.t.kubectl(&["scale", "ingresscontroller/default", "--replicas=5"]).ok();
        let stored = self.t.get(KIND, "default");
        assert_eq!(
            stored["spec"],
            json!({ "replicas": 5, "logging": { "access": { "format": "x" } } })
        );
        assert_eq!(stored["status"]["domain"], "apps.example.com");
    }

    fn the_route_follows_its_kind(&self) {
        let theirs = json!({ "type": "Available", "status": "True" });
        self.t.patch_status(KIND, "default", json!({ "conditions": [theirs] }));
        self.t.install_kind("route.openshift.io", "Route");
        let route = self.ns.wait("Route", "canary");
        assert_eq!(route["spec"]["port"]["targetPort"], 8080);

        let daemons = self.daemons();
        assert_eq!(daemons["metadata"]["ownerReferences"], Value::Null);
        let owners = json!([{
            "apiVersion": "apps/v1", "kind": "DaemonSet", "name": NAME,
            "uid": uid_of(&daemons), "controller": true,
        }]);
        assert_eq!(self.ns.get("Service", NAME)["metadata"]["ownerReferences"], owners);
        assert_eq!(route["metadata"]["ownerReferences"], owners);

        assert_eq!(*condition(&self.wait_reason("CanaryRouteNotAdmitted"), "Available"), theirs);
    }

    fn each_compared_field_is_reset_in_one_update(&self) {
        let pod = pod_of(&self.daemons()).clone();
        let edits = [
            ("/containers/0/image", json!("other")),
            ("/containers/0/command", json!(["sh"])),
            ("/containers/0/name", json!("other")),
            ("/containers/0/securityContext", json!({ "runAsUser": 7 })),
            ("/nodeSelector", json!({ "kubernetes.io/os": "linux", "zone": "a" })),
            ("/securityContext", json!({ "runAsNonRoot": true, "fsGroup": 7 })),
            ("/tolerations", json!([{ "operator": "Exists" }])),
            ("/priorityClassName", json!("other")),
        ];
        for edits in edits.chunks(1).chain([&edits[..]]) {
            let mark = self.t.mark();
            self.edit_pod(|pod| {
                edits.iter().for_each(|(at, value)| *pod.pointer_mut(at).unwrap() = value.clone());
            });
            self.wait_pod(&pod);
            // The DaemonSet's controller writes its status meanwhile, which may cause conflicts.
            let mut writes = self.host.writes_since(mark);
            writes.retain(|call| call.resource == "daemonsets" && call.code != 409);
            assert!(
                matches!(&writes[..], [only] if only.verb == "update"),
                "{edits:?}: {writes:#?}"
            );
        }
    }

    fn other_edits_stay_and_no_container_is_doubled(&self) {
        let mark = self.t.mark();
        let edited = self.edit_pod(|pod| {
            pod["containers"][0]["resources"]["requests"]["cpu"] = "1".into();
            pod["containers"][0]["ports"][0]["containerPort"] = 81.into();
            let sidecar = json!({ "name": "sidecar", "image": "sidecar" });
            pod["containers"].as_array_mut().unwrap().insert(0, sidecar);
        });
        self.ns.patch("Service", NAME, json!({ "spec": { "selector": { "also": "this" } } }));
        self.host.poke(KIND, "default");
        // The event that explains an earlier step's reset may still be on its way.
        let mut writes = self.host.writes_since(mark);
        writes.retain(|call| call.resource != "events");
        assert_eq!(writes, []);

        self.edit_pod(|pod| pod["containers"][1]["name"] = "renamed".into());
        self.wait_pod(pod_of(&edited));
    }

    fn the_namespace_gets_its_node_selector_back(&self) {
        let (selector, allowed) = ("openshift.io/node-selector", "workload.openshift.io/allowed");
        let removal = json!({ "metadata": { "annotations": { selector: null, allowed: null } } });
        self.t.patch("Namespace", NAMESPACE, removal);
        let namespace = self.t.wait_until("Namespace", NAMESPACE, |namespace| {
            namespace["metadata"]["annotations"][selector] == ""
        });
        assert_eq!(namespace["metadata"]["annotations"][allowed], Value::Null);
    }

    fn the_route_is_corrected_but_may_use_either_port(&self) {
        let patch = |spec| self.ns.patch("Route", "canary", json!({ "spec": spec }));
        let rotated =
            patch(json!({ "port": { "targetPort": 8888 }, "host": "canary.example.com" }));
        patch(json!({ "to": { "name": "other" }, "tls": { "termination": "passthrough" } }));
        self.ns.wait_until("Route", "canary", |route| route["spec"] == rotated["spec"]);
        patch(json!({ "port": { "targetPort": 9999 } }));
        self.ns.wait_until("Route", "canary", |route| route["spec"]["port"]["targetPort"] == 8080);
    }

    fn kubectls_commands_are_honoured_or_explained(&self) {
        self.ns.kubectl(&["rollout", "restart", "daemonset", NAME]).ok();
        let restarted = self.daemons();
        let label = "ingress.openshift.io/canary";
        for kind in ["DaemonSet", "Service"] {
            self.ns.kubectl(&["label", kind, NAME, &format!("{label}-"), "team=a"]).ok();
            let child = self
                .ns
                .wait_until(kind, NAME, |child| child["metadata"]["labels"][label].is_string());
            assert_eq!(child["metadata"]["labels"]["team"], "a");
        }
        self.t.wait_event(KIND, "default", &format!("reset .metadata.labels.{label} of Service"));
        assert_eq!(self.daemons()["spec"], restarted["spec"]);
    }

    fn refused_writes_are_named_and_retried(&self) {
        let refusal = self.proxy.on(Match::write().path("/daemonsets"), Fault::Status(403));
        self.edit_pod(|pod| pod["priorityClassName"] = "other".into());
        self.t.wait_event(
            KIND,
            "default",
            "failed to update canary daemonset openshift-ingress-canary/",
        );
        self.ns.delete("DaemonSet", NAME);
        self.t.wait_event(
            KIND,
            "default",
            "failed to create canary daemonset openshift-ingress-canary/",
        );
        // The garbage collector takes the Service, and the refusal holds back a new one.
        self.ns.wait_gone("Service", NAME);
        self.host.poke(KIND, "default");
        assert_eq!(self.ns.find("Service", NAME), None);

        refusal.lift();
        let daemons = self.ns.wait("DaemonSet", NAME);
        let owned =
            |child: &Value| child["metadata"]["ownerReferences"][0]["uid"] == uid_of(&daemons);
        self.ns.wait_until("Service", NAME, owned);
        self.ns.wait_until("Route", "canary", owned);
    }

    /// The next version is this one with some of its strings respelt.
    fn other_code_reaches_the_daemon_set(&self) {
        let before = self.daemons();
        let mut wasm = std::fs::read(module("canary")).unwrap();
        let mut pod = pod_of(&before).to_string().replace("canary:1", "canary:2");
        for (old, new) in [
            ("serve-healthcheck", "serve-healthprobe"),
            ("system-cluster-critical", "system-cluster-standard"),
            ("node-role.kubernetes.io/infra", "node-role.kubernetes.io/edges"),
            ("kubernetes.io/os", "kubernetes.io/xy"),
        ] {
            while let Some(at) = wasm.windows(old.len()).position(|bytes| bytes == old.as_bytes()) {
                wasm[at..][..old.len()].copy_from_slice(new.as_bytes());
            }
            pod = pod.replace(old, new);
        }
        let next = self.t.file("canary.wasm", wasm);
        let args = ["--namespaces", "*", "--set", "image=canary:2", "--yes"];
        self.t.load_file("canary", &next, &args).ok();
        self.wait_pod(&serde_json::from_str(&pod).unwrap());
        assert_eq!(uid_of(&self.daemons()), uid_of(&before));
    }

    fn with_adopt_the_originals_objects_are_taken_over_as_they_are(&self) {
        self.host.stop();
        let as_the_original = |kind, owners: Value| {
            let mut object = self.ns.get(kind, NAME);
            self.ns.delete(kind, NAME);
            object["metadata"] = json!({ "name": NAME, "ownerReferences": owners });
            self.ns.as_manager("ingress-operator").create(object)
        };
        let daemons = as_the_original("DaemonSet", Value::Null);
        let owners = json!([{
            "apiVersion": "apps/v1", "kind": "daemonset", "name": NAME,
            "uid": uid_of(&daemons), "controller": true,
        }]);
        let service = as_the_original("Service", owners);
        self.ns.delete("Route", "canary");
        self.host.start();
        self.t.wait_event(KIND, "default", "--adopt");

        self.t.load("canary", &["--set", "image=canary:1", "--adopt"]).ok();
        self.ns.wait("Route", "canary");
        for (kind, old) in [("DaemonSet", daemons), ("Service", service)] {
            let new = self.ns.get(kind, NAME);
            assert_eq!((uid_of(&new), &new["spec"]), (uid_of(&old), &old["spec"]));
        }
    }

    fn only_default_counts_and_nothing_is_deleted(&self) {
        let mut other = example("canary");
        other["metadata"]["name"] = "other".into();
        self.t.apply(other);
        let children =
            [("Namespace", NAMESPACE), ("DaemonSet", NAME), ("Service", NAME), ("Route", "canary")];
        let uids = || children.map(|(kind, name)| uid_of(&self.ns.get(kind, name)).to_owned());
        let (before, pod, mark) = (uids(), pod_of(&self.daemons()).clone(), self.t.mark());

        self.t.delete(KIND, "default");
        self.t.wait_gone(KIND, "default");
        self.edit_pod(|pod| pod["priorityClassName"] = "other".into());
        self.t.apply(example("canary"));
        self.wait_pod(&pod);
        self.t.wait_condition(KIND, "default", CHECKS, "Unknown");

        assert_eq!(uids(), before);
        assert!(self.host.writes_since(mark).iter().all(|call| call.verb != "delete"));
        assert_eq!(self.t.get(KIND, "other")["status"], Value::Null);
    }
}
