//! Requests for objects of any kind, each with a deadline, made as the host or as a module.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::{Method, Request, StatusCode, header, request};
use http_body_util::{BodyExt, Full};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use k8s_openapi::api::authorization::v1::{ResourceAttributes, SelfSubjectAccessReview};
use kubegraft_core::model::json::{encode, yaml_safe};
use kubegraft_core::model::{ApiError, Kind, MODULES_NAMESPACE, Object, ObjectId, Outline};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tower::{BoxError, ServiceExt};

use crate::fence::Fence;
use crate::request::{Query, as_manager, collection, path};
use crate::response::{decode, no_answer, parse, status_error};
use crate::transport::{Response, RoundTripper, Transport};

const DEADLINE: Duration = Duration::from_secs(30);
/// How often a request is sent while the API server answers 429.
const THROTTLED_TRIES: u32 = 4;
/// How many lists and discovery requests run at once. A module starts thousands if it has many
/// namespaces, and the API server would answer most of those with 429.
const MAX_LISTS: usize = 32;
const PAGE_SIZE: &str = "250";

pub(super) type WebSocket = WebSocketStream<TokioIo<Upgraded>>;

#[derive(Clone)]
pub struct Client {
    round_tripper: RoundTripper,
    /// The same credentials, without the impersonation that the kubeconfig asks for.
    unimpersonated: RoundTripper,
    default_namespace: Arc<str>,
    /// The turns of lists and discovery. Each module has its own.
    pub(super) lists: Arc<Semaphore>,
    /// The user that each request impersonates.
    user: Option<Arc<str>>,
    fence: Option<Arc<Fence>>,
    deadline: Duration,
    /// When a request of any client on this connection last got no answer.
    last_unanswered: Arc<Mutex<Option<Instant>>>,
}

#[derive(Clone, Copy)]
pub enum Patch {
    /// A forced server-side apply.
    Apply,
    Merge,
    Json,
}

impl Client {
    /// Blocks while the configuration's exec plugin runs.
    pub fn new(mut config: kube::Config) -> anyhow::Result<Self> {
        let transport = Arc::new(Transport::new(&config)?);
        let round_tripper = transport.round_tripper(&config)?;
        let auth = &mut config.auth_info;
        let impersonates = [
            auth.impersonate.take().is_some(),
            auth.impersonate_uid.take().is_some(),
            auth.impersonate_groups.take().is_some(),
            auth.impersonate_user_extra.take().is_some(),
        ];
        let unimpersonated = if impersonates.contains(&true) {
            transport.round_tripper(&config)?
        } else {
            round_tripper.clone()
        };
        Ok(Self {
            round_tripper,
            unimpersonated,
            default_namespace: config.default_namespace.into(),
            lists: Arc::new(Semaphore::new(MAX_LISTS)),
            user: None,
            fence: None,
            deadline: DEADLINE,
            last_unanswered: Arc::default(),
        })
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
        let lists = Arc::new(Semaphore::new(MAX_LISTS));
        Self {
            round_tripper: self.unimpersonated.clone(),
            lists,
            user: Some(user.into()),
            ..self.clone()
        }
    }

    pub fn fence(&self) -> Option<&Arc<Fence>> {
        self.fence.as_ref()
    }

    /// Whether the API server has left a request unanswered since then.
    pub fn was_unreachable_since(&self, since: Instant) -> bool {
        self.last_unanswered.lock().is_some_and(|last| last >= since)
    }

    pub fn default_namespace(&self) -> &str {
        &self.default_namespace
    }

    /// The start of every request, which says who makes it.
    fn request(&self, method: &Method, url: &str) -> request::Builder {
        let request = Request::builder()
            .method(method)
            .uri(url)
            .header(header::USER_AGENT, concat!("kubegraft/", env!("CARGO_PKG_VERSION")));
        self.user.iter().fold(request, |request, user| request.header("Impersonate-User", &**user))
    }

    /// Opens a WebSocket with one of these subprotocols. It is a GET, so the fence does not cover it.
    pub(super) async fn upgrade(&self, url: &str, protocols: &str) -> Result<WebSocket, ApiError> {
        let request = self
            .request(&Method::GET, url)
            .header(header::CONNECTION, "Upgrade")
            .header(header::UPGRADE, "websocket")
            .header(header::SEC_WEBSOCKET_VERSION, "13")
            .header(header::SEC_WEBSOCKET_KEY, generate_key())
            .header(header::SEC_WEBSOCKET_PROTOCOL, protocols);
        let request = request.body(Bytes::new()).map_err(|why| no_answer(&why))?;
        let response = self.round_trip(request).await?;
        if response.status() != StatusCode::SWITCHING_PROTOCOLS {
            let code = response.status().as_u16();
            let body = self.body_of(response).await?;
            return Err(status_error(code, &body));
        }
        let stream = hyper::upgrade::on(response).await.map_err(|why| no_answer(&why))?;
        let config = WebSocketConfig::default().read_buffer_size(16 << 10);
        let config = config.max_message_size(Some(1 << 20)).max_frame_size(Some(1 << 20));
        Ok(WebSocketStream::from_raw_socket(TokioIo::new(stream), Role::Client, Some(config)).await)
    }

    /// Sends a request and waits for the headers of a successful response. The body streams.
    pub(super) async fn open(
        &self,
        method: Method,
        url: &str,
        media: (header::HeaderName, &str),
        body: Bytes,
    ) -> Result<Response, ApiError> {
        let mut tries = 0;
        loop {
            let request = self.request(&method, url).header(&media.0, media.1);
            let request = request.body(body.clone()).map_err(|why| no_answer(&why))?;
            let response = match self.fence.as_ref().filter(|_| method != Method::GET) {
                Some(fence) => self.send_fenced(fence, request).await?,
                None => self.round_trip(request).await?,
            };
            let code = response.status().as_u16();
            if response.status().is_success() {
                return Ok(response);
            }
            if let Some(to) = response.headers().get(header::LOCATION).filter(|_| code < 400) {
                let why =
                    format!("the server redirects to {to:?}; name that server in the kubeconfig");
                return Err(ApiError::new(code, "", why));
            }
            let wait = response.headers().get(header::RETRY_AFTER);
            let wait = wait.and_then(|seconds| seconds.to_str().ok()?.parse::<u64>().ok());
            let status_error = status_error(code, &self.body_of(response).await?);
            tries += 1;
            // A throttled request was not carried out, so even a write can be repeated. An
            // eviction that a budget refuses is a 429 too, and waiting here would not help it.
            if code != 429 || tries == THROTTLED_TRIES || url.contains("/eviction") {
                return Err(status_error);
            }
            tokio::time::sleep(Duration::from_secs(wait.unwrap_or(1).min(10))).await;
        }
    }

    /// Sends a write that both we and the API server give up on before the Lease can run out.
    async fn send_fenced(
        &self,
        fence: &Arc<Fence>,
        mut request: Request<Bytes>,
    ) -> Result<Response, ApiError> {
        let (client, fence) = (self.clone(), fence.clone());
        let write = fence.clone().spawn_write(async move {
            let not_leader =
                || ApiError::new(423, "NotLeader", "this host is no longer the leader");
            let allowed = fence.admit().await.ok_or_else(not_leader)?.min(client.deadline);
            let separator = if request.uri().query().is_some() { '&' } else { '?' };
            let url =
                format!("{}{separator}timeout={}ms", request.uri(), allowed.as_millis().max(1));
            *request.uri_mut() = url.parse::<http::Uri>().map_err(|why| no_answer(&why))?;
            // Reading the body here wakes the caller's thread once, and not for each piece.
            let whole = async {
                let (head, body) =
                    client.round_tripper.clone().oneshot(request).await?.into_parts();
                let body = Full::new(body.collect().await?.to_bytes());
                Ok(Response::from_parts(head, body.map_err(BoxError::from).boxed_unsync()))
            };
            client.within(allowed, whole).await
        });
        write.await.map_err(|why| no_answer(&why))?
    }

    async fn round_trip(&self, request: Request<Bytes>) -> Result<Response, ApiError> {
        self.within(self.deadline, self.round_tripper.clone().oneshot(request)).await
    }

    async fn body_of(&self, response: Response) -> Result<Bytes, ApiError> {
        Ok(self.within(self.deadline, response.into_body().collect()).await?.to_bytes())
    }

    async fn within<T>(
        &self,
        deadline: Duration,
        request: impl Future<Output = Result<T, BoxError>>,
    ) -> Result<T, ApiError> {
        let timed_out = || {
            let seconds = deadline.as_secs();
            ApiError::new(0, "Timeout", format!("the API server did not answer within {seconds} s"))
        };
        let answer = tokio::time::timeout(deadline, request).await.map_err(|_| timed_out());
        let answer = answer.and_then(|answer| answer.map_err(|why| no_answer(&*why)));
        answer.inspect_err(|_| *self.last_unanswered.lock() = Some(Instant::now()))
    }

    pub(super) async fn call(
        &self,
        method: Method,
        url: &str,
        media: (header::HeaderName, &str),
        body: Bytes,
    ) -> Result<String, ApiError> {
        let response = self.open(method, url, media, body).await?;
        let body = self.body_of(response).await?;
        String::from_utf8(body.into()).map_err(|why| no_answer(&why))
    }

    pub(super) async fn read(&self, url: &str, accept: &str) -> Result<String, ApiError> {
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

    /// Like [`Self::get`], but a 404 is an error.
    pub(super) async fn get_existing(&self, id: &ObjectId) -> Result<Arc<Object>, ApiError> {
        parse(&id.kind, &self.read(&path(id), "application/json").await?)
    }

    /// An object's [Scale](Object::scale_of).
    pub(super) async fn scale(&self, id: &ObjectId) -> Result<Arc<Object>, ApiError> {
        let json = self.read(&format!("{}/scale", path(id)), "application/json").await?;
        Object::scale_of(id, &json).map_err(|why| no_answer(&why))
    }

    /// Calls `take` with each object of a consistent, paged list. Returns the list's resource version.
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
            items: Option<Vec<Outline<'a>>>,
        }
        let _turn = self.lists.acquire().await;
        let mut next = String::new();
        loop {
            let url = query.url(kind, &[("limit", PAGE_SIZE), ("continue", &next)]);
            let json = self.read(&url, &query.accept("PartialObjectMetadataList")).await?;
            let page: Page = decode(&json)?;
            for item in page.items.into_iter().flatten() {
                take(item.into_object(kind).map_err(|why| no_answer(&why))?);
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
        // By default the server parses a patch twice, to find warnings that we would not read. An
        // apply refuses an unknown field either way.
        let (path, manager) = (path(id), as_manager(manager));
        let url = format!("{path}{subresource}?{manager}&fieldValidation=Ignore{options}");
        let media = (header::CONTENT_TYPE, media);
        parse(&id.kind, &self.call(Method::PATCH, &url, media, body.into()).await?)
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

    /// Like [`Self::delete`], but a 404 is an error.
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
