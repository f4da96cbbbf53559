//! Objects, as an administrator sees them.

use std::process::Command;
use std::sync::Arc;

pub use kubegraft_testkit::local::condition;
use kubegraft_testkit::local::{Api, ApiError, tools};
use serde_json::{Value, json};

use super::cli::{self, Output};
use super::cluster::Cluster;
use super::wait::wait_for;

const JSON: &str = "application/json";

/// A client for one namespace. A `kind` is `"Deployment"` or, where that is ambiguous,
/// `"apps/v1/Deployment"`. Cluster-scoped kinds work too. An object that names its namespace goes there.
#[derive(Clone)]
pub struct Kube {
    cluster: Arc<Cluster>,
    namespace: String,
    manager: String,
}

impl Kube {
    pub(super) fn new(cluster: Arc<Cluster>, namespace: &str) -> Self {
        let kube = Self { cluster, namespace: namespace.into(), manager: "test".into() };
        // Pods are refused until their account exists.
        for (kind, name) in [("Namespace", namespace), ("ServiceAccount", "default")] {
            kube.apply(json!({ "apiVersion": "v1", "kind": kind, "metadata": { "name": name } }));
        }
        kube
    }

    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// A client for another namespace, which is created if it is missing.
    pub fn in_namespace(&self, namespace: &str) -> Self {
        Self::new(self.cluster.clone(), namespace)
    }

    /// A client that writes as another field manager than `test`.
    pub fn as_manager(&self, manager: &str) -> Self {
        Self { manager: manager.into(), ..self.clone() }
    }

    /// The client underneath, for any other request.
    pub fn api(&self) -> &Api {
        self.cluster.plane.api()
    }

    #[track_caller]
    pub fn get(&self, kind: &str, name: &str) -> Value {
        let Some(object) = self.find(kind, name) else { panic!("{kind} {name} does not exist") };
        object
    }

    #[track_caller]
    pub fn find(&self, kind: &str, name: &str) -> Option<Value> {
        self.api().get(kind, &self.namespace, name).unwrap()
    }

    /// Sorted by name.
    #[track_caller]
    pub fn list(&self, kind: &str) -> Vec<Value> {
        self.select(kind, "")
    }

    /// The objects that match a label selector.
    #[track_caller]
    pub fn select(&self, kind: &str, labels: &str) -> Vec<Value> {
        self.api().list(kind, &self.namespace, labels).unwrap()
    }

    /// A forced server-side apply. Like every write here, it returns the stored object.
    #[track_caller]
    pub fn apply(&self, object: Value) -> Value {
        self.try_apply(object).unwrap()
    }

    pub fn try_apply(&self, object: Value) -> Result<Value, ApiError> {
        self.api().apply(&object, &self.namespace, &self.manager)
    }

    /// A POST, which also takes a CRD that is too large to apply quickly.
    #[track_caller]
    pub fn create(&self, object: Value) -> Value {
        self.try_create(object).unwrap()
    }

    pub fn try_create(&self, object: Value) -> Result<Value, ApiError> {
        self.write("POST", self.api().path_of(&object, &self.namespace, false)?, JSON, &object)
    }

    /// Reads, edits and PUTs an object as `kubectl edit` does, again if there is a conflict.
    #[track_caller]
    pub fn edit(&self, kind: &str, name: &str, change: impl Fn(&mut Value)) -> Value {
        let result = wait_for("an edit without a conflict", || {
            let mut object = self.get(kind, name);
            change(&mut object);
            Some(self.write("PUT", self.path(kind, name), JSON, &object))
                .filter(|result| !matches!(result, Err(ApiError { code: 409, .. })))
        });
        result.unwrap()
    }

    /// A JSON merge patch or, given an array, a JSON patch.
    #[track_caller]
    pub fn patch(&self, kind: &str, name: &str, patch: Value) -> Value {
        self.try_patch(kind, name, patch).unwrap()
    }

    pub fn try_patch(&self, kind: &str, name: &str, patch: Value) -> Result<Value, ApiError> {
        self.api().patch(kind, &self.namespace, name, &patch, &self.manager)
    }

    /// Merges these fields into `status`, through the subresource.
    #[track_caller]
    pub fn patch_status(&self, kind: &str, name: &str, status: Value) -> Value {
        let (path, patch) = (self.path(kind, name) + "/status", json!({ "status": status }));
        self.write("PATCH", path, "application/merge-patch+json", &patch).unwrap()
    }

    /// Asks for deletion, with dependents in the background. It does not wait.
    #[track_caller]
    pub fn delete(&self, kind: &str, name: &str) {
        self.delete_with(kind, name, "Background");
    }

    /// `propagation` is `Background`, `Foreground` or `Orphan`.
    #[track_caller]
    pub fn delete_with(&self, kind: &str, name: &str, propagation: &str) {
        let options = json!({ "propagationPolicy": propagation });
        self.api().request("DELETE", &self.path(kind, name), Some((JSON, &options))).unwrap();
    }

    /// Waits until the object exists, and returns it.
    #[track_caller]
    pub fn wait(&self, kind: &str, name: &str) -> Value {
        self.wait_until(kind, name, |_| true)
    }

    /// Waits until the object exists and passes the check, and returns it.
    #[track_caller]
    pub fn wait_until(&self, kind: &str, name: &str, check: impl Fn(&Value) -> bool) -> Value {
        wait_for(&format!("{kind} {name}"), || match self.find(kind, name) {
            Some(object) if check(&object) => Ok(object),
            other => Err(brief(other)),
        })
    }

    /// Waits until a condition has this status (`"True"`), and returns the object.
    #[track_caller]
    pub fn wait_condition(&self, kind: &str, name: &str, which: &str, status: &str) -> Value {
        self.wait_until(kind, name, |object| condition(object, which)["status"] == status)
    }

    #[track_caller]
    pub fn wait_gone(&self, kind: &str, name: &str) {
        wait_for(&format!("{kind} {name} to go"), || {
            self.find(kind, name).map_or(Ok(()), |object| Err(brief(Some(object))))
        });
    }

    /// The events on an object, as core events: `type`, `reason`, `message`.
    #[track_caller]
    pub fn events(&self, kind: &str, name: &str) -> Vec<Value> {
        let namespaced = self.path(kind, "").contains("/namespaces/");
        let kind = kind.rsplit('/').next().unwrap();
        let namespace = if namespaced { self.namespace.as_str() } else { "" };
        let mut events = self.api().list("Event", namespace, "").unwrap();
        events.retain(|event| {
            event["involvedObject"]["kind"] == kind && event["involvedObject"]["name"] == name
        });
        events
    }

    /// Waits for an event on the object with this text in its reason or message, and returns it.
    #[track_caller]
    pub fn wait_event(&self, kind: &str, name: &str, text: &str) -> Value {
        wait_for(&format!("an event on {kind} {name} that says {text:?}"), || {
            let says =
                |event: &Value, key| event[key].as_str().is_some_and(|said| said.contains(text));
            let mut events = self.events(kind, name).into_iter();
            events.find(|event| says(event, "reason") || says(event, "message"))
        })
    }

    /// Runs the real kubectl in this namespace.
    pub fn kubectl(&self, args: &[&str]) -> Output {
        cli::run(self.kubectl_command().args(args))
    }

    /// The same as a command, for one that takes input or keeps running.
    pub fn kubectl_command(&self) -> Command {
        let plane = &self.cluster.plane;
        let mut command = plane.command(tools::find("kubectl").unwrap());
        command.arg("--cache-dir").arg(plane.dir().join("kubectl-cache"));
        command.args(["--namespace", &self.namespace]);
        command
    }

    #[track_caller]
    fn path(&self, kind: &str, name: &str) -> String {
        self.api().path(kind, &self.namespace, name).unwrap()
    }

    fn write(
        &self,
        method: &str,
        path: String,
        content_type: &str,
        body: &Value,
    ) -> Result<Value, ApiError> {
        self.api().write(method, &path, &self.manager, (content_type, body))
    }
}

#[track_caller]
pub fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

pub fn names(objects: &[Value]) -> Vec<String> {
    objects.iter().map(|object| name_of(object).to_owned()).collect()
}

fn brief(object: Option<Value>) -> String {
    let Some(mut object) = object else { return "it does not exist".into() };
    object["metadata"].as_object_mut().unwrap().remove("managedFields");
    object.to_string()
}
