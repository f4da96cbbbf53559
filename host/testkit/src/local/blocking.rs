//! Lets code that blocks use kube's client, with objects of any kind as JSON.
//!
//! This is not the host's client, which repeats a throttled request and reads objects into its own
//! type. A test must see each answer as it came.

use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use kube::api::{ApiResource, DynamicObject, GetParams, ListParams};
use kube::core::Request;
use kube::discovery::{ApiCapabilities, Scope};
use kube::{Discovery, Resource};
use kubegraft_core::model::ApiError;
use kubegraft_core::model::json::{text, yaml_safe};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};

const REQUEST_DEADLINE: Duration = Duration::from_secs(90);
/// How long a new CRD may take to show up in discovery.
const DISCOVERY_DEADLINE: Duration = Duration::from_secs(30);

/// The runtime behind every blocking call of this module.
pub fn runtime() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        Builder::new_multi_thread().worker_threads(2).enable_all().build().expect("a runtime")
    });
    &RUNTIME
}

/// A `kind` argument is a kind (`Deployment`) or, where that is ambiguous, an API version and a kind
/// (`apps/v1/Deployment`). The namespace of a cluster-scoped kind is ignored.
#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    resources: Arc<Mutex<Vec<(ApiResource, ApiCapabilities)>>>,
}

impl Api {
    /// A client for a kubeconfig's current context. It never repeats a request.
    pub fn new(kubeconfig: Value) -> anyhow::Result<Self> {
        runtime().block_on(async {
            let (kubeconfig, options) = (serde_json::from_value(kubeconfig)?, Default::default());
            let mut config = kube::Config::from_custom_kubeconfig(kubeconfig, &options).await?;
            config.proxy_url = None;
            config.default_retry = false;
            Ok(Self { client: config.try_into()?, resources: Arc::default() })
        })
    }

    /// The async client underneath. Use it on [`runtime`].
    pub fn client(&self) -> &kube::Client {
        &self.client
    }

    /// Sends any request. A body comes with its content type. An answer that is not JSON is a string.
    pub fn request(
        &self,
        method: &str,
        path: &str,
        body: Option<(&str, &Value)>,
    ) -> Result<Value, ApiError> {
        runtime().block_on(self.send(method, path, body))
    }

    pub(super) async fn send(
        &self,
        method: &str,
        path: &str,
        body: Option<(&str, &Value)>,
    ) -> Result<Value, ApiError> {
        let request = http::Request::builder().method(method).uri(path);
        let request = match body {
            Some((content_type, body)) => {
                request.header("content-type", content_type).body(yaml_safe(body).into_bytes())
            }
            None => request.body(Vec::new()),
        };
        let answer = with_deadline(self.client.request_text(request.map_err(no_answer)?)).await?;
        Ok(serde_json::from_str(&answer).unwrap_or(Value::String(answer)))
    }

    /// The same for a write, as this field manager.
    pub fn write(
        &self,
        method: &str,
        path: &str,
        manager: &str,
        body: (&str, &Value),
    ) -> Result<Value, ApiError> {
        let manager: String = form_urlencoded::byte_serialize(manager.as_bytes()).collect();
        let separator = if path.contains('?') { '&' } else { '?' };
        self.request(method, &format!("{path}{separator}fieldManager={manager}"), Some(body))
    }

    /// The path of an object, or of its collection if `name` is empty. An empty namespace is all.
    pub fn path(&self, kind: &str, namespace: &str, name: &str) -> Result<String, ApiError> {
        let (resource, capabilities) = self.resolve(kind)?;
        let namespaced = capabilities.scope == Scope::Namespaced && !namespace.is_empty();
        let collection = DynamicObject::url_path(&resource, namespaced.then_some(namespace));
        if name.is_empty() {
            return Ok(collection);
        }
        let request = Request::new(collection).get(name, &GetParams::default());
        Ok(request.map_err(no_answer)?.uri().to_string())
    }

    /// The path of an object or its collection. `namespace` counts if the object names none.
    pub fn path_of(
        &self,
        object: &Value,
        namespace: &str,
        named: bool,
    ) -> Result<String, ApiError> {
        let kind = format!("{}/{}", text(&object["apiVersion"]), text(&object["kind"]));
        let metadata = &object["metadata"];
        let name = if named { text(&metadata["name"]) } else { "" };
        self.path(&kind, metadata["namespace"].as_str().unwrap_or(namespace), name)
    }

    pub fn get(&self, kind: &str, namespace: &str, name: &str) -> Result<Option<Value>, ApiError> {
        match self.request("GET", &self.path(kind, namespace, name)?, None) {
            Err(ApiError { code: 404, .. }) => Ok(None),
            result => result.map(Some),
        }
    }

    /// The objects that match a label selector, each with its `apiVersion` and `kind`.
    pub fn list(&self, kind: &str, namespace: &str, labels: &str) -> Result<Vec<Value>, ApiError> {
        let collection = Request::new(self.path(kind, namespace, "")?);
        let request = collection.list(&ListParams::default().labels(labels)).map_err(no_answer)?;
        let mut list: Value = runtime().block_on(with_deadline(self.client.request(request)))?;
        let Value::Array(mut items) = list["items"].take() else { return Ok(Vec::new()) };
        let (resource, _) = self.resolve(kind)?;
        for item in &mut items {
            item["apiVersion"] = json!(resource.api_version);
            item["kind"] = json!(resource.kind);
        }
        Ok(items)
    }

    /// A forced server-side apply.
    pub fn apply(&self, object: &Value, namespace: &str, manager: &str) -> Result<Value, ApiError> {
        let path = self.path_of(object, namespace, true)? + "?force=true";
        self.write("PATCH", &path, manager, ("application/apply-patch+yaml", object))
    }

    /// A JSON merge patch or, given an array, a JSON patch.
    pub fn patch(
        &self,
        kind: &str,
        namespace: &str,
        name: &str,
        patch: &Value,
        manager: &str,
    ) -> Result<Value, ApiError> {
        let content_type = match patch {
            Value::Array(_) => "application/json-patch+json",
            _ => "application/merge-patch+json",
        };
        self.write("PATCH", &self.path(kind, namespace, name)?, manager, (content_type, patch))
    }

    /// A token of a ServiceAccount, valid for a day.
    pub fn token(&self, namespace: &str, account: &str) -> Result<String, ApiError> {
        let path = self.path("ServiceAccount", namespace, account)? + "/token";
        let body = json!({ "spec": { "expirationSeconds": 86_400 } });
        let answer = self.request("POST", &path, Some(("application/json", &body)))?;
        Ok(text(&answer["status"]["token"]).to_owned())
    }

    /// Finds a kind, and waits for it if it is not served yet.
    fn resolve(&self, wanted: &str) -> Result<(ApiResource, ApiCapabilities), ApiError> {
        let (api_version, kind) = wanted.rsplit_once('/').unwrap_or(("", wanted));
        let fits = |resource: &ApiResource| {
            resource.kind == kind && (api_version.is_empty() || resource.api_version == api_version)
        };
        let (start, mut pause) = (Instant::now(), Duration::ZERO);
        loop {
            if let Some(found) = self.resources.lock().iter().find(|(resource, _)| fits(resource)) {
                return Ok(found.clone());
            }
            if start.elapsed() > DISCOVERY_DEADLINE {
                return Err(no_answer(format!("the cluster does not serve the kind {wanted}")));
            }
            std::thread::sleep(std::mem::replace(&mut pause, Duration::from_millis(200)));
            let discovery = Discovery::new(self.client.clone()).run_aggregated();
            let discovery = runtime().block_on(with_deadline(discovery))?;
            // Of two kinds with one name, the core group's comes first and a custom one last.
            let mut groups = discovery.groups_alphabetical();
            groups.sort_by_key(|group| {
                group.name().contains('.') && !group.name().ends_with(".k8s.io")
            });
            let resources = groups.into_iter().flat_map(|group| {
                group.versions().flat_map(|version| group.versioned_resources(version))
            });
            *self.resources.lock() = resources.collect();
        }
    }
}

async fn with_deadline<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T, ApiError> {
    let answer = tokio::time::timeout(REQUEST_DEADLINE, request).await.map_err(no_answer)?;
    answer.map_err(|error| match error {
        kube::Error::Api(status) => ApiError::new(status.code, &status.reason, status.message),
        error => no_answer(error),
    })
}

fn no_answer(error: impl ToString) -> ApiError {
    ApiError::new(0, "NoAnswer", error.to_string())
}
