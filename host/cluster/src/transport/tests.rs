//! The transport against an HTTP/2 server on loopback that misbehaves on request.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tower::ServiceExt;

use super::*;

const MAX_STREAMS: u32 = 3;
const NEVER: Duration = Duration::from_secs(3600);

#[derive(Default)]
struct Seen {
    connections: AtomicUsize,
    /// It accepts this many connections first, and stays silent on them.
    frozen: AtomicUsize,
    /// The path and the Authorization header of each request.
    requests: Mutex<Vec<(String, String)>>,
}

impl Seen {
    fn count(&self, path: &str) -> usize {
        self.requests.lock().iter().filter(|(seen, _)| seen == path).count()
    }
}

/// The server ends with the test's runtime.
async fn start(protocol: &str) -> (Config, Arc<Seen>) {
    let own = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let key = PrivateKeyDer::Pkcs8(own.signing_key.serialize_der().into());
    let tls = ServerConfig::builder_with_provider(crate::trust::provider());
    let tls = tls.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let mut tls = tls.with_single_cert(vec![own.cert.der().clone()], key).unwrap();
    tls.alpn_protocols = vec![protocol.into()];
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    let mut config = Config::new(url.parse().unwrap());
    config.root_cert = Some(vec![own.cert.der().to_vec()]);
    let (seen, tls) = (Arc::<Seen>::default(), TlsAcceptor::from(Arc::new(tls)));
    let shared = seen.clone();
    tokio::spawn(async move {
        let mut frozen = vec![];
        while let Ok((socket, _)) = listener.accept().await {
            if shared.connections.fetch_add(1, SeqCst) < shared.frozen.load(SeqCst) {
                frozen.push(socket);
                continue;
            }
            tokio::spawn(serve(tls.clone(), socket, shared.clone()));
        }
    });
    (config, seen)
}

async fn serve(tls: TlsAcceptor, socket: TcpStream, seen: Arc<Seen>) -> Result<()> {
    let socket = tls.accept(socket).await?;
    if socket.get_ref().1.alpn_protocol() != Some(b"h2") {
        let answer = |_| async { anyhow::Ok(http::Response::new(String::new())) };
        let (server, socket) =
            (hyper::server::conn::http1::Builder::new(), hyper_util::rt::TokioIo::new(socket));
        return Ok(server.serve_connection(socket, hyper::service::service_fn(answer)).await?);
    }
    let mut builder = h2::server::Builder::new();
    let mut connection = builder.max_concurrent_streams(MAX_STREAMS).handshake(socket).await?;
    let mut watches = Vec::<h2::SendStream<Bytes>>::new();
    while let Some((request, mut respond)) = connection.accept().await.transpose()? {
        let authorization = request.headers().get(header::AUTHORIZATION);
        let authorization = authorization.map_or("", |value| value.to_str().unwrap());
        let path = request.uri().path();
        seen.requests.lock().push((path.into(), authorization.into()));
        let mut response = http::Response::new(());
        match path {
            "/watch" => watches.push(respond.send_response(response, false)?),
            "/freeze" => std::future::pending().await,
            "/crash" => return Ok(()),
            "/refuse-once" if seen.count(path) == 1 => {
                respond.send_reset(h2::Reason::REFUSED_STREAM)
            }
            _ => {
                match path {
                    "/go-away" => connection.graceful_shutdown(),
                    "/deny" => *response.status_mut() = StatusCode::UNAUTHORIZED,
                    _ => {}
                }
                respond.send_response(response, true)?;
            }
        }
    }
    Ok(())
}

fn client(config: &Config, health_check: HealthCheck) -> RoundTripper {
    Arc::new(Transport { health_check, ..Transport::new(config).unwrap() })
        .round_tripper(config)
        .unwrap()
}

async fn get(client: &RoundTripper, path: &str) -> Result<Response, BoxError> {
    within_deadline(client.clone().oneshot(Request::get(path).body(Bytes::new()).unwrap())).await
}

async fn within_deadline<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(60), future).await.expect("it hangs")
}

#[tokio::test]
async fn watches_share_connections_up_to_the_servers_limit_on_streams() {
    let (config, seen) = start("h2").await;
    let client = client(&config, HealthCheck::DEFAULT);
    for _ in 0..2 {
        let watches = futures::future::try_join_all([(); 12].map(|()| get(&client, "/watch")));
        let watches = watches.await.unwrap();
        assert!(matches!(seen.connections.load(SeqCst), 4 | 5));
        // Every stream is taken, and yet a request does not wait.
        get(&client, "/").await.unwrap();
        assert_eq!(seen.connections.load(SeqCst), 5);
        drop(watches);
    }
}

#[tokio::test]
async fn a_ping_that_gets_no_answer_ends_the_watches_of_a_dead_connection() {
    let (config, _) = start("h2").await;
    let (ping_interval, ping_timeout) = (Duration::from_millis(50), Duration::from_secs(1));
    let client = client(&config, HealthCheck { ping_interval, ping_timeout, suspect_after: NEVER });
    let watch = get(&client, "/watch").await.unwrap();
    get(&client, "/freeze").await.unwrap_err();
    within_deadline(watch.into_body().collect()).await.unwrap_err();
    get(&client, "/").await.unwrap();
}

#[tokio::test]
async fn after_a_request_has_timed_out_the_next_one_avoids_its_connection() {
    let (config, seen) = start("h2").await;
    let health_check =
        HealthCheck { ping_interval: NEVER, ping_timeout: NEVER, suspect_after: Duration::ZERO };
    let client = client(&config, health_check);
    let arrived = async {
        while seen.count("/freeze") == 0 {
            tokio::task::yield_now().await;
        }
    };
    tokio::select! {
        _ = get(&client, "/freeze") => panic!("a frozen server has answered"),
        () = arrived => {}
    }
    get(&client, "/").await.unwrap();
    assert_eq!(seen.connections.load(SeqCst), 2);
}

#[tokio::test]
async fn a_request_is_repeated_only_if_the_server_has_not_processed_it() {
    let (config, seen) = start("h2").await;
    let client = client(&config, HealthCheck::DEFAULT);
    let _watch = get(&client, "/watch").await.unwrap();
    for path in ["/go-away", "/", "/refuse-once"] {
        get(&client, path).await.unwrap();
    }
    get(&client, "/crash").await.unwrap_err();
    assert_eq!(["/", "/refuse-once", "/crash"].map(|path| seen.count(path)), [1, 2, 1]);
}

#[tokio::test]
async fn a_dial_that_reaches_a_frozen_server_holds_up_no_other_request() {
    let (config, seen) = start("h2").await;
    seen.frozen.store(1, SeqCst);
    let client = client(&config, HealthCheck::DEFAULT);
    tokio::select! {
        first = get(&client, "/") => drop(first.unwrap()),
        second = get(&client, "/") => drop(second.unwrap()),
    }
    assert_eq!(seen.connections.load(SeqCst), 2);
}

#[tokio::test]
async fn a_server_without_http2_is_asked_for_it_once() {
    let (config, seen) = start("http/1.1").await;
    let client = client(&config, HealthCheck::DEFAULT);
    for _ in 0..5 {
        get(&client, "/").await.unwrap().into_body().collect().await.unwrap();
    }
    assert_eq!(seen.connections.load(SeqCst), 2);
}

#[tokio::test]
async fn credentials_are_renewed_after_the_server_has_refused_them() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let script = r#"printf '{"status": {"token": "%s"}}' "$(cat "$0")""#;
    let plugin = json!({ "exec": { "command": "sh", "args": ["-c", script, file.path()] } });
    for user in [plugin, json!({ "tokenFile": file.path() })] {
        let (mut config, seen) = start("h2").await;
        config.auth_info = serde_json::from_value(user).unwrap();
        std::fs::write(&file, "old\n").unwrap();
        let client = client(&config, HealthCheck::DEFAULT);
        std::fs::write(&file, "new\n").unwrap();
        for path in ["/", "/deny", "/"] {
            get(&client, path).await.unwrap();
        }
        let sent: Vec<_> = seen.requests.lock().drain(..).map(|(_, sent)| sent).collect();
        assert_eq!(sent, ["Bearer old", "Bearer old", "Bearer new"]);
    }
}
