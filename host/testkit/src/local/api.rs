//! A small blocking client for any kind of object, as JSON.

use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use kube::client::Body;
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};

use kubegraft_core::model::json::{items, text, yaml_safe};

const REQUEST_DEADLINE: Duration = Duration::from_secs(90);
/// How long a new CRD may take to show up in discovery.
const DISCOVERY_DEADLINE: Duration = Duration::from_secs(30);
const DISCOVERY: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// The runtime behind every blocking call of this module.
pub fn runtime() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        Builder::new_multi_thread().worker_threads(2).enable_all().build().expect("a runtime")
    });
    &RUNTIME
}

/// A refused or failed request.
#[derive(Debug, thiserror::Error)]
#[error("{message} ({code})")]
pub struct ApiError {
    /// The HTTP status, or 0 if there was no answer.
    pub code: u16,
    pub message: String,
}

fn unanswered(error: impl std::fmt::Display) -> ApiError {
    ApiError { code: 0, message: error.to_string() }
}

struct Kind {
    api_version: String,
    kind: String,
    plural: String,
    namespaced: bool,
}

/// A `kind` argument is a kind (`Deployment`) or, where that is ambiguous, an API version and a kind
/// (`apps/v1/Deployment`). The namespace of a cluster-scoped kind is ignored.
#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    kinds: Arc<Mutex<Vec<Kind>>>,
}

impl Api {
    /// A client for a kubeconfig's current context. It never repeats a request.
    pub fn new(kubeconfig: Value) -> anyhow::Result<Self> {
        runtime().block_on(async {
            let (kubeconfig, options) = (serde_json::from_value(kubeconfig)?, Default::default());
            let mut config = kube::Config::from_custom_kubeconfig(kubeconfig, &options).await?;
            config.proxy_url = None;
            config.default_retry = false;
            Ok(Self { client: config.try_into()?, kinds: Arc::default() })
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
        let mut request = http::Request::builder().method(method).uri(path);
        if matches!(path, "/api" | "/apis") {
            request = request.header("accept", DISCOVERY);
        }
        let request = match body {
            Some((content_type, body)) => {
                request.header("content-type", content_type).body(yaml_safe(body).into_bytes())
            }
            None => request.body(Vec::new()),
        };
        let request = request.map_err(unanswered)?.map(Body::from);
        let exchange = async {
            let response = self.client.send(request).await?;
            Ok::<_, kube::Error>((response.status(), response.into_body().collect_bytes().await?))
        };
        let answer = tokio::time::timeout(REQUEST_DEADLINE, exchange).await;
        let (status, bytes) = answer.map_err(unanswered)?.map_err(unanswered)?;
        let value: Value = serde_json::from_slice(&bytes)
            .unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into());
        if status.is_success() {
            return Ok(value);
        }
        let message = value["message"].as_str().map_or_else(|| value.to_string(), String::from);
        Err(ApiError { code: status.as_u16(), message })
    }

    /// The path of an object, or of its collection if `name` is empty. An empty namespace is all.
    pub fn path(&self, kind: &str, namespace: &str, name: &str) -> Result<String, ApiError> {
        Ok(self
            .resolve(kind, |kind| {
                let root = if kind.api_version == "v1" { "api" } else { "apis" };
                let mut path = format!("/{root}/{}", kind.api_version);
                if kind.namespaced && !namespace.is_empty() {
                    path += &format!("/namespaces/{}", escape(namespace));
                }
                format!("{path}/{}/{}", kind.plural, escape(name))
            })?
            .trim_end_matches('/')
            .to_owned())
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
        let path = format!("{}?labelSelector={}", self.path(kind, namespace, "")?, escape(labels));
        let Value::Array(mut items) = self.request("GET", &path, None)?["items"].take() else {
            return Ok(Vec::new());
        };
        self.resolve(kind, |kind| {
            for item in &mut items {
                item["apiVersion"] = json!(kind.api_version);
                item["kind"] = json!(kind.kind);
            }
        })?;
        Ok(items)
    }

    /// A forced server-side apply.
    pub fn apply(&self, object: &Value, namespace: &str, manager: &str) -> Result<Value, ApiError> {
        let path = self.path_of(object, namespace, true)?;
        let path = format!("{path}?force=true&fieldManager={}", escape(manager));
        self.request("PATCH", &path, Some(("application/apply-patch+yaml", object)))
    }

    /// A token of a ServiceAccount, valid for a day.
    pub fn token(&self, namespace: &str, account: &str) -> Result<String, ApiError> {
        let path = self.path("ServiceAccount", namespace, account)? + "/token";
        let body = json!({ "spec": { "expirationSeconds": 86_400 } });
        let answer = self.request("POST", &path, Some(("application/json", &body)))?;
        Ok(text(&answer["status"]["token"]).to_owned())
    }

    fn resolve<T>(&self, wanted: &str, then: impl FnOnce(&Kind) -> T) -> Result<T, ApiError> {
        let (api_version, name) = wanted.rsplit_once('/').unwrap_or(("", wanted));
        let fits = |k: &&Kind| k.kind == name && ["", &k.api_version].contains(&api_version);
        let start = Instant::now();
        let mut pause = Duration::ZERO;
        loop {
            if let Some(kind) = self.kinds.lock().iter().find(fits) {
                return Ok(then(kind));
            }
            if start.elapsed() > DISCOVERY_DEADLINE {
                return Err(unanswered(format!("the cluster does not serve the kind {wanted}")));
            }
            std::thread::sleep(std::mem::replace(&mut pause, Duration::from_millis(200)));
            let kinds = self.discover()?;
            *self.kinds.lock() = kinds;
        }
    }

    /// Every served kind: the core group first, and in each group the preferred version first.
    fn discover(&self) -> Result<Vec<Kind>, ApiError> {
        let mut kinds = Vec::new();
        for root in ["/api", "/apis"] {
            for group in items(&self.request("GET", root, None)?["items"]) {
                for version in items(&group["versions"]) {
                    let (group, name) =
                        (text(&group["metadata"]["name"]), text(&version["version"]));
                    kinds.extend(items(&version["resources"]).iter().map(|resource| Kind {
                        api_version: format!("{group}/{name}").trim_start_matches('/').to_owned(),
                        kind: text(&resource["responseKind"]["kind"]).to_owned(),
                        plural: text(&resource["resource"]).to_owned(),
                        namespaced: resource["scope"] == "Namespaced",
                    }));
                }
            }
        }
        Ok(kinds)
    }
}

fn escape(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}
