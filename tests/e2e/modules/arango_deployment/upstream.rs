//! kube-arangodb's own samples, unchanged.

use std::path::PathBuf;

use super::helpers::{KIND, MODULE, wait_ready};
use crate::rig::*;

fn sample_files() -> Vec<PathBuf> {
    let entries = std::fs::read_dir(shared("upstream/arango-deployment/samples")).unwrap();
    let mut files: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

fn has_authentication(sample: &Value) -> bool {
    sample["spec"]["auth"]["jwtSecretName"] != "None"
}

/// Some samples share a name, so each has a namespace.
fn all_samples_settle(t: &Rig, has_load_balancer: bool) {
    let samples: Vec<(Kube, Value)> = (sample_files().iter().enumerate())
        .map(|(index, file)| {
            (t.in_namespace(&t.name(&format!("sample{index}"))), yaml_file(file).remove(0))
        })
        .collect();
    assert_eq!(samples.len(), 9);
    let namespaces: Vec<&str> = samples.iter().map(|(kube, _)| kube.namespace()).collect();
    let host = t.host();
    t.load(MODULE, &["--namespaces", &namespaces.join(",")]).ok();
    for (kube, sample) in &samples {
        kube.apply(sample.clone());
        if has_load_balancer && has_authentication(sample) {
            let service = kube.wait("Service", &format!("{}-ea", name_of(sample)));
            let status = json!({ "loadBalancer": { "ingress": [{ "ip": "192.0.2.1" }] } });
            kube.patch_status("Service", name_of(&service), status);
        }
    }

    for (kube, sample) in &samples {
        let (name, spec) = (name_of(sample), &sample["spec"]);
        let stored = wait_ready(kube, name, if spec["mode"] == "Single" { 1 } else { 9 });
        let unsupported = condition(&stored, "UnsupportedFields")["message"].as_str();
        let expected = (spec["sync"]["enabled"] == true).then_some("spec.sync");
        assert_eq!(
            unsupported.map(|message| message.rsplit_once(": ").unwrap().1),
            expected,
            "{name}"
        );
        assert_eq!(
            kube.list("PodDisruptionBudget").len(),
            if spec["environment"] == "Production" { 3 } else { 0 }
        );
    }
    // Without a load balancer, the last write is the fall back to a node port after a minute.
    for (kube, sample) in &samples {
        if !has_authentication(sample) {
            assert_eq!(kube.find("Service", &format!("{}-ea", name_of(sample))), None);
            continue;
        }
        kube.wait_until("Service", &format!("{}-ea", name_of(sample)), |service| {
            service["spec"]["type"] == "NodePort"
                || service["metadata"]["annotations"]["kubegraft.dev/had-address"] == "true"
        });
    }

    let poke_all = |turn: &str| {
        for (kube, sample) in &samples {
            let patch = json!({ "metadata": { "annotations": { "turn": turn } } });
            host.settle_after(|| kube.patch(KIND, name_of(sample), patch));
        }
    };
    poke_all("1");
    let mark = t.mark();
    poke_all("2");
    host.restart();
    poke_all("3");
    assert_eq!(host.writes_since(mark), []);
}

#[test]
#[ignore = "needs make test SHARED=DIR"]
fn the_samples_settle_under_our_crds() {
    all_samples_settle(&Rig::shared(), true);
}

#[test]
#[ignore = "needs make test SHARED=DIR"]
fn the_samples_settle_under_the_original_crds() {
    let t = Rig::dedicated();
    t.install_crds(shared("upstream/arango-deployment/crds"));
    all_samples_settle(&t, false);
}
