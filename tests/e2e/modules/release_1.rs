//! The swap from release 1's build of a module to today's leaves its DaemonSet's pods alone. The two
//! databases have this test beside their stand-ins.

mod soak {
    use crate::rig::*;

    /// The DaemonSet's generation and its pods' UIDs, once all of them run its template.
    fn rolled_out(ns: &Kube, name: &str) -> (Value, Vec<String>) {
        let daemons = ns.wait_until("DaemonSet", name, |daemons| {
            let (status, generation) = (&daemons["status"], &daemons["metadata"]["generation"]);
            status["observedGeneration"] == *generation
                && status["desiredNumberScheduled"] != 0
                && status["updatedNumberScheduled"] == status["desiredNumberScheduled"]
        });
        let pods = ns.list("Pod").iter().map(|pod| uid_of(pod).to_owned()).collect();
        (daemons["metadata"]["generation"].clone(), pods)
    }

    /// `args` has the arguments of the old build's `load`, and then those of the new one's.
    fn swap(t: &Rig, module: &str, args: [&[&str]; 2], parent: Value, ns: &Kube, daemons: &str) {
        let (old, host) = (module_of_release_1(module), t.host());
        t.load_file(module, &old, &[args[0], &["--yes"]].concat()).ok();
        let parent = t.apply(parent);
        let before = rolled_out(ns, daemons);
        assert!(!before.1.is_empty());

        t.load(module, args[1]).ok();
        host.poke(parent["kind"].as_str().unwrap(), name_of(&parent));
        assert_eq!(rolled_out(ns, daemons), before);
    }

    #[test]
    #[ignore = "needs make soak"]
    fn the_swap_of_the_canary_restarts_no_pod() {
        let t = Rig::dedicated();
        let ns = t.in_namespace("openshift-ingress-canary");
        let args = ["--set", "image=canary:1"];
        swap(&t, "canary", [&args, &args], example("canary"), &ns, "ingress-canary");
    }

    #[test]
    #[ignore = "needs make soak"]
    fn the_swap_of_the_local_storage_restarts_no_pod() {
        let (t, module) = (Rig::dedicated(), "arango-local-storage");
        let namespace = format!("namespace={}", t.namespace());
        let args = ["--set", "image=operator:1", "--set", &namespace];
        swap(&t, module, [&args, &args], example(module), &t, "arango-disks");
    }

    #[test]
    #[ignore = "needs make soak"]
    fn the_swap_of_the_volume_discovery_restarts_no_pod() {
        let (t, module) = (Rig::dedicated(), "local-volume-discovery");
        let allowed = format!("allowedNamespaces={}", json!([t.namespace()]));
        let metadata = json!({ "name": "local-storage-admin" });
        t.apply(json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata }));
        let mut on_every_node = example(module);
        on_every_node["spec"] = json!({});
        swap(&t, module, [&[], &["--set", &allowed]], on_every_node, &t, "diskmaker-discovery");
    }
}
