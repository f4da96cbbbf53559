//! The operators that are compared.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::cluster::{Cluster, NAMESPACE, Workload};
use crate::files::repo;
use crate::host::Host;
use crate::process::Process;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Contender {
    // Those that are compared most closely run next to each other.
    KubeRs,
    Kubegraft,
    /// controller-runtime with CreateOrUpdate
    GoUpdate,
    /// kubegraft with the port of the controller-runtime operator as its module
    KubegraftGo,
    /// controller-runtime with server-side apply
    GoApply,
    Kopf,
}

/// A contender that has its CRD and rights in a cluster, and is not running.
pub enum Installed<'a> {
    Host(Host<'a>),
    Rival { cluster: &'a Cluster, program: PathBuf, args: &'a [&'a str], kubeconfig: PathBuf },
}

impl Contender {
    pub fn install<'a>(self, cluster: &'a Cluster, binary: &'a Path) -> Result<Installed<'a>> {
        let is_worker = cluster.workload == Workload::Worker;
        let host_with = |module: &str| {
            cluster.apply_file(&repo("crds/app.yaml"))?;
            Ok(Installed::Host(Host::with_module(cluster, binary, &repo(module))?))
        };
        let (program, args): (_, &[&str]) = match self {
            Self::Kubegraft if is_worker => return host_with("target/bench/worker.wasm"),
            Self::Kubegraft => return Ok(Installed::Host(Host::with_app(cluster, binary)?)),
            Self::KubegraftGo => return host_with("target/bench/app-go.wasm"),
            Self::GoUpdate if is_worker => ("target/bench/controller-runtime", &["-worker"]),
            Self::GoApply => ("target/bench/controller-runtime", &["-apply"]),
            Self::GoUpdate => ("target/bench/controller-runtime", &[]),
            Self::KubeRs => ("target/contender/examples/kube-rs", &[]),
            Self::Kopf => (
                ".tools/kopf/bin/kopf",
                &["run", "--standalone", "--all-namespaces", "--quiet", "tests/bench/kopf/app.py"],
            ),
        };
        cluster.apply_file(&repo("crds/app.yaml"))?;
        // Like the host, a rival pays for a ServiceAccount's token and for RBAC.
        let metadata = json!({ "name": "rival" });
        let account = json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata });
        cluster.apply(&account)?;
        cluster.apply(&json!({
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "ClusterRoleBinding",
            "metadata": metadata,
            "roleRef": { "kind": "ClusterRole", "name": "cluster-admin" },
            "subjects": [{ "kind": "ServiceAccount", "name": "rival", "namespace": NAMESPACE }],
        }))?;
        let kubeconfig = cluster.plane.account_kubeconfig(NAMESPACE, "rival")?;
        Ok(Installed::Rival { cluster, program: repo(program), args, kubeconfig })
    }
}

impl Installed<'_> {
    pub fn start(&self) -> Result<Process> {
        match self {
            Self::Host(host) => host.start(),
            Self::Rival { cluster, program, args, kubeconfig } => {
                let mut command = cluster.plane.command(program);
                command.args(*args).current_dir(repo("")).env("KUBECONFIG", kubeconfig);
                Process::start(command, cluster.plane.dir().join("rival.log"))
            }
        }
    }
}
