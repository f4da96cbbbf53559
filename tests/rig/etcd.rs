//! Stores objects in states that no request can bring about at will.

use kubegraft_testkit::local::tools;
use serde_json::Value;

use super::cli::run;
use super::environment::Rig;
use super::kube::name_of;

impl Rig {
    /// Puts an object straight into the cluster's etcd. The API server would give it a new UID, and
    /// would drop its status and a deletion that is under way.
    #[track_caller]
    pub fn store_in_etcd(&self, mut object: Value) {
        object["metadata"].as_object_mut().unwrap().remove("resourceVersion");
        let mut put = self.plane().command(tools::find("etcd").unwrap().with_file_name("etcdctl"));
        put.current_dir(self.plane().dir()).args(["--endpoints=unix://etcd:1", "put"]);
        run(put.arg(self.etcd_key(&object)).arg(object.to_string())).ok();
    }

    fn etcd_key(&self, object: &Value) -> String {
        let collection = self.api().path_of(object, "", false).unwrap();
        let plural = collection.rsplit('/').next().unwrap();
        let group = object["apiVersion"].as_str().unwrap().split('/').next().unwrap();
        let built_in = ["v1", "apps", "rbac.authorization.k8s.io"].contains(&group);
        let namespace = object["metadata"]["namespace"].as_str();
        let parts = [(!built_in).then_some(group), Some(plural), namespace, Some(name_of(object))];
        format!("/registry/{}", parts.into_iter().flatten().collect::<Vec<_>>().join("/"))
    }
}
