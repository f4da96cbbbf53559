//! Requests for objects of any kind, each with a deadline, made as the host or as a module.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{Method, Request, Response, header};
use k8s_openapi::api::authorization::v1::{ResourceAttributes, SelfSubjectAccessReview};
use kube::client::Body;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Fence;
use kubegraft_core::model::json::{encode, yaml_safe};
use kubegraft_core::model::{
    ApiError, Cause, Kind, MODULES_NAMESPACE, Object, ObjectId, Selector, text,
};
use kubegraft_core::quirks;

const DEADLINE: Duration = Duration::from_secs(30);
const THROTTLED_TRIES: u32 = 4;
/// The reason of a 404 that names no object: the kind is not served, or a proxy answered.
pub(super) const NO_SUCH_PATH: &str = "NoSuchPath";
const PAGE: &str = "250";
const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':');

#[derive(Clone)]
pub struct Client {
    kube: kube::Client,
    /// The same credentials, without whomever the kubeconfig impersonates.
    unimpersonated: kube::Client,
    user: Option<Arc<str>>,
    fence: Option<Arc<Fence>>,
    deadline: Duration,
}

/// Which objects of a kind to list or watch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Query {
    /// `None` is every namespace.
    pub namespace: Option<String>,
    pub labels: Selector,
    pub name: Option<String>,
    pub metadata_only: bool,
}

#[derive(Clone, Copy)]
pub enum Patch {
    /// A forced server-side apply.
    Apply,
    Merge,
    Json,
}

impl Query {
    pub fn matches(&self, object: &Object) -> bool {
        let key = &object.id.key;
        self.namespace.as_deref().is_none_or(|namespace| *namespace == *key.namespace)
            && self.name.as_deref().is_none_or(|name| *name == *key.name)
            && self.labels.matches(&object.meta.labels)
    }

    pub(super) fn url(&self, kind: &Kind, more: &[(&str, &str)]) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        if !self.labels.is_empty() {
            query.append_pair("labelSelector", &self.labels.to_string());
        }
        if let Some(name) = &self.name {
            query.append_pair("fieldSelector", &format!("metadata.name={name}"));
        }
        let query = query.extend_pairs(more).finish();
        format!("{}?{query}", collection(kind, self.namespace.as_deref()))
    }

    /// `shape` is what a metadata-only answer is called.
    pub(super) fn accept(&self, shape: &str) -> String {
        match self.metadata_only {
            true => format!("application/json;as={shape};g=meta.k8s.io;v=v1"),
            false => "application/json".into(),
        }
    }
}

fn group_version(kind: &Kind) -> String {
    format!("/{}/{}", if kind.group().is_empty() { "api" } else { "apis" }, kind.api_version)
}

pub(super) fn collection(kind: &Kind, namespace: Option<&str>) -> String {
    let namespace = namespace.map(|it| format!("/namespaces/{}", utf8_percent_encode(it, SEGMENT)));
    format!("{}{}/{}", group_version(kind), namespace.unwrap_or_default(), kind.plural)
}

pub(super) fn path(id: &ObjectId) -> String {
    let name = utf8_percent_encode(&id.key.name, SEGMENT);
    format!("{}/{name}", collection(&id.kind, id.key.namespace()))
}

/// What the API server says of a kind that it serves.
#[derive(Clone, Copy, Debug)]
pub struct Served {
    pub cluster_scoped: bool,
    pub status_subresource: bool,
}

impl Client {
    pub fn new(mut config: kube::Config) -> Result<Self, kube::Error> {
        // kube would repeat a write after a 504, when it may already have happened.
        config.default_retry = false;
        let kube = kube::Client::try_from(config.clone())?;
        let auth = &mut config.auth_info;
        let impersonates = [
            auth.impersonate.take().is_some(),
            auth.impersonate_uid.take().is_some(),
            auth.impersonate_groups.take().is_some(),
            auth.impersonate_user_extra.take().is_some(),
        ];
        let unimpersonated =
            if impersonates.contains(&true) { config.try_into()? } else { kube.clone() };
        Ok(Self { kube, unimpersonated, user: None, fence: None, deadline: DEADLINE })
    }

    /// The same connection, refusing to write while the fence is shut.
    pub fn fenced(&self, fence: Arc<Fence>) -> Self {
        Self { fence: Some(fence), ..self.clone() }
    }

    /// The same connection, giving up on a request after this long.
    pub fn with_deadline(&self, deadline: Duration) -> Self {
        Self { deadline, ..self.clone() }
    }

    /// The same credentials, acting as a module's ServiceAccount and as nothing else.
    pub fn acting_as(&self, account: &str) -> Self {
        let user = format!("system:serviceaccount:{MODULES_NAMESPACE}:{account}");
        Self { kube: self.unimpersonated.clone(), user: Some(user.into()), ..self.clone() }
    }

    pub fn default_namespace(&self) -> &str {
        self.kube.default_namespace()
    }

    /// Sends a request and waits for the head of a successful answer.
    pub(super) async fn open(
        &self,
        method: Method,
        url: &str,
        media: (header::HeaderName, &str),
        body: Bytes,
    ) -> Result<Response<Body>, ApiError> {
        let mut tries = 0;
        loop {
            let mut request = Request::builder()
                .method(&method)
                .uri(url)
                .header(header::USER_AGENT, concat!("kubegraft/", env!("CARGO_PKG_VERSION")))
                .header(&media.0, media.1);
            if let Some(user) = &self.user {
                request = request.header("Impersonate-User", &**user);
            }
            let request = request.body(Body::from(body.clone())).map_err(|why| unanswered(&why))?;
            let response = match self.fence.as_ref().filter(|_| method != Method::GET) {
                Some(fence) => self.send_fenced(fence, request).await?,
                None => self.within_deadline(self.kube.send(request)).await?,
            };
            let code = response.status().as_u16();
            if response.status().is_success() {
                return Ok(response);
            }
            let wait = response.headers().get(header::RETRY_AFTER);
            let wait = wait.and_then(|seconds| seconds.to_str().ok()?.parse::<u64>().ok());
            let refusal =
                refusal(code, &self.within_deadline(response.into_body().collect_bytes()).await?);
            tries += 1;
            // A throttled request was not carried out, so even a write can be repeated. An
            // eviction that a budget refuses is a 429 too, and waiting here would not help it.
            if code != 429 || tries == THROTTLED_TRIES || url.contains("/eviction") {
                return Err(refusal);
            }
            tokio::time::sleep(Duration::from_secs(wait.unwrap_or(1).min(10))).await;
        }
    }

    /// Sends a write that both we and the API server give up on before the Lease can run out.
    async fn send_fenced(
        &self,
        fence: &Arc<Fence>,
        mut request: Request<Body>,
    ) -> Result<Response<Body>, ApiError> {
        let (client, gate) = (self.clone(), fence.clone());
        let write = fence.carry(async move {
            let deposed = || ApiError::new(423, "NotLeader", "this host is no longer the leader");
            let allowed = gate.admit().await.ok_or_else(deposed)?.min(client.deadline);
            let joint = if request.uri().query().is_some() { '&' } else { '?' };
            let url = format!("{}{joint}timeout={}ms", request.uri(), allowed.as_millis().max(1));
            *request.uri_mut() = url.parse::<http::Uri>().map_err(|why| unanswered(&why))?;
            // Reading the body here wakes the caller's thread once, and not for each piece.
            let whole = async {
                let (head, body) = client.kube.send(request).await?.into_parts();
                Ok(Response::from_parts(head, Body::from(body.collect_bytes().await?)))
            };
            client.with_deadline(allowed).within_deadline(whole).await
        });
        write.await.map_err(|why| unanswered(&why))?
    }

    async fn within_deadline<T>(
        &self,
        request: impl Future<Output = Result<T, kube::Error>>,
    ) -> Result<T, ApiError> {
        let late = || {
            let seconds = self.deadline.as_secs();
            ApiError::new(0, "Timeout", format!("the API server did not answer within {seconds} s"))
        };
        let answer = tokio::time::timeout(self.deadline, request).await.map_err(|_| late())?;
        answer.map_err(|why| unanswered(&why))
    }

    pub(super) async fn call(
        &self,
        method: Method,
        url: &str,
        media: (header::HeaderName, &str),
        body: Bytes,
    ) -> Result<String, ApiError> {
        let response = self.open(method, url, media, body).await?;
        let body = self.within_deadline(response.into_body().collect_bytes()).await?;
        String::from_utf8(body.into()).map_err(|why| unanswered(&why))
    }

    async fn read(&self, url: &str, accept: &str) -> Result<String, ApiError> {
        self.call(Method::GET, url, (header::ACCEPT, accept), Bytes::new()).await
    }

    pub(super) async fn send(
        &self,
        method: Method,
        url: &str,
        body: &impl Serialize,
    ) -> Result<String, ApiError> {
        let media = (header::CONTENT_TYPE, "application/json");
        self.call(method, url, media, encode(body).into()).await
    }

    pub async fn get(&self, id: &ObjectId) -> Result<Option<Arc<Object>>, ApiError> {
        match self.get_existing(id).await {
            Err(error) if error.code == 404 => Ok(None),
            result => result.map(Some),
        }
    }

    /// Reads an object into one of k8s-openapi's types, or any other that describes its kind.
    pub async fn get_as<T: DeserializeOwned>(&self, id: &ObjectId) -> Result<Option<T>, ApiError> {
        self.get(id).await?.map(|object| decode(object.json())).transpose()
    }

    pub(super) async fn get_existing(&self, id: &ObjectId) -> Result<Arc<Object>, ApiError> {
        parse(&id.kind, &self.read(&path(id), "application/json").await?)
    }

    /// Hands over each object of a consistent, paged list, and returns the list's resource version.
    pub async fn for_each(
        &self,
        kind: &Arc<Kind>,
        query: &Query,
        mut take: impl FnMut(Arc<Object>),
    ) -> Result<String, ApiError> {
        #[derive(Deserialize)]
        struct Page<'a> {
            metadata: Value,
            #[serde(borrow)]
            items: Option<Vec<&'a RawValue>>,
        }
        let mut next = String::new();
        loop {
            let url = query.url(kind, &[("limit", PAGE), ("continue", &next)]);
            let json = self.read(&url, &query.accept("PartialObjectMetadataList")).await?;
            let page: Page = decode(&json)?;
            for item in page.items.into_iter().flatten() {
                take(parse(kind, item.get())?);
            }
            let field = |key: &str| page.metadata[key].as_str().unwrap_or_default().to_owned();
            next = field("continue");
            if next.is_empty() {
                return Ok(field("resourceVersion"));
            }
        }
    }

    pub async fn list(
        &self,
        kind: &Arc<Kind>,
        query: &Query,
    ) -> Result<Vec<Arc<Object>>, ApiError> {
        let mut objects = vec![];
        self.for_each(kind, query, |object| objects.push(object)).await?;
        Ok(objects)
    }

    pub async fn create(
        &self,
        id: &ObjectId,
        object: &impl Serialize,
    ) -> Result<Arc<Object>, ApiError> {
        let url = collection(&id.kind, id.key.namespace());
        parse(&id.kind, &self.send(Method::POST, &url, object).await?)
    }

    pub async fn replace(
        &self,
        id: &ObjectId,
        manager: &str,
        object: &impl Serialize,
    ) -> Result<Arc<Object>, ApiError> {
        let url = format!("{}?{}", path(id), as_manager(manager));
        parse(&id.kind, &self.send(Method::PUT, &url, object).await?)
    }

    /// `subresource` is empty or starts with a slash.
    pub async fn patch(
        &self,
        id: &ObjectId,
        subresource: &str,
        how: Patch,
        manager: &str,
        body: &impl Serialize,
    ) -> Result<Arc<Object>, ApiError> {
        let (media, options, body) = match how {
            Patch::Apply => ("application/apply-patch+yaml", "&force=true", yaml_safe(body)),
            Patch::Merge => ("application/merge-patch+json", "", encode(body)),
            Patch::Json => ("application/json-patch+json", "", encode(body)),
        };
        let url = format!("{}{subresource}?{}{options}", path(id), as_manager(manager));
        let media = (header::CONTENT_TYPE, media);
        parse(&id.kind, &self.call(Method::PATCH, &url, media, body.into()).await?)
    }

    /// An apply that stores nothing.
    pub(super) async fn try_apply(
        &self,
        id: &ObjectId,
        body: &impl Serialize,
    ) -> Result<(), ApiError> {
        let url = format!("{}?fieldManager=kubegraft&force=true&dryRun=All", path(id));
        let media = (header::CONTENT_TYPE, "application/apply-patch+yaml");
        self.call(Method::PATCH, &url, media, yaml_safe(body).into()).await.map(drop)
    }

    /// Deletes with these DeleteOptions. Returns the object if it is still there, terminating.
    pub async fn delete(
        &self,
        id: &ObjectId,
        options: &Value,
    ) -> Result<Option<Arc<Object>>, ApiError> {
        match self.delete_existing(id, options).await {
            Err(error) if error.code == 404 => Ok(None),
            result => result,
        }
    }

    pub(super) async fn delete_existing(
        &self,
        id: &ObjectId,
        options: &Value,
    ) -> Result<Option<Arc<Object>>, ApiError> {
        let mut body = json!({ "propagationPolicy": "Background" });
        json_patch::merge(&mut body, options);
        let json = self.send(Method::DELETE, &path(id), &body).await?;
        Ok(Some(parse(&id.kind, &json)?).filter(|object| object.meta.deleting))
    }

    /// Asks the API server whether this client may make such a request.
    pub async fn may(&self, attributes: &ResourceAttributes) -> Result<bool, ApiError> {
        let url = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
        let mut review = SelfSubjectAccessReview::default();
        review.spec.resource_attributes = Some(attributes.clone());
        review = decode(&self.send(Method::POST, url, &review).await?)?;
        Ok(review.status.is_some_and(|status| status.allowed))
    }

    /// Asks about one group version only, so that a broken API group harms no other.
    pub async fn discover(&self, kind: &Kind) -> Result<Option<Served>, ApiError> {
        let list: Value = match self.read(&group_version(kind), "application/json").await {
            Ok(json) => decode(&json)?,
            Err(error) if error.code == 404 => return Ok(None),
            Err(error) => return Err(error),
        };
        let resources = kubegraft_core::model::json::items(&list["resources"]);
        let find = |name: &str| resources.iter().find(|resource| resource["name"] == name);
        Ok(find(&kind.plural).filter(|it| it["kind"] == kind.kind).map(|resource| Served {
            cluster_scoped: resource["namespaced"] == false,
            status_subresource: find(&format!("{}/status", kind.plural)).is_some(),
        }))
    }
}

fn as_manager(manager: &str) -> String {
    format!("fieldManager={}", utf8_percent_encode(manager, SEGMENT))
}

pub(super) fn decode<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, ApiError> {
    serde_json::from_str(json).map_err(|error| unanswered(&error))
}

pub(super) fn parse(kind: &Arc<Kind>, json: &str) -> Result<Arc<Object>, ApiError> {
    Object::parse(kind, json).map_err(|why| unanswered(&why))
}

pub(super) fn unanswered(error: &dyn std::error::Error) -> ApiError {
    let root =
        std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error);
    ApiError::new(0, "NoAnswer", format!("no usable answer from the API server: {root}"))
}

/// Reads a Status. A proxy's answer may be anything else.
pub(super) fn refusal(code: u16, body: &[u8]) -> ApiError {
    let status: Value = serde_json::from_slice(body).unwrap_or_default();
    let plain = || format!("HTTP {code}: {}", String::from_utf8_lossy(body).trim());
    let message = status["message"].as_str().map_or_else(plain, String::from);
    let causes = Vec::<Cause>::deserialize(&status["details"]["causes"]).unwrap_or_default();
    let mut error = ApiError {
        code,
        reason: status["reason"].as_str().unwrap_or_default().into(),
        message: text::line(&message, 1500),
        causes,
    };
    if code == 404 && status["details"]["name"].is_null() {
        error.reason = NO_SUCH_PATH.into();
    }
    quirks::reclassify_schema_mismatch(&mut error);
    error
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};

    use super::*;

    /// The impersonation headers of one request.
    async fn sent(derive: impl FnOnce(Client) -> Client) -> Vec<String> {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = std::thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            stream.write_all(b"HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\n\r\n").unwrap();
            head
        });
        let mut config = kube::Config::new(url.parse().unwrap());
        config.auth_info = serde_json::from_value(json!({
            "as": "admin", "as-uid": "7", "as-groups": ["admins"], "as-user-extra": { "a": ["b"] },
        }))
        .unwrap();
        let client = derive(Client::new(config).unwrap());
        client.discover(&Kind::namespaced("v1", "Pod", "pods")).await.unwrap();
        server.join().unwrap().into_iter().filter(|line| line.starts_with("impersonate-")).collect()
    }

    #[tokio::test]
    async fn a_kubeconfigs_impersonation_never_joins_a_modules_identity() {
        assert_eq!(sent(|client| client).await.len(), 4);
        assert_eq!(
            sent(|client| client.acting_as("app")).await,
            ["impersonate-user: system:serviceaccount:kubegraft-modules:app"]
        );
    }
}
