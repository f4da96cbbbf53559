//! Drivers that are Rust functions, against servers on loopback.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Barrier};

use kubegraft_core::model::{
    Call, CallAnswer, CallEnd, CallError, CallKind, CallScope, CallTarget, Caller, Context, Driver,
    Endpoint, HttpRequest, Level, Limits, Manifest, Network, Secrets, Tls, Trap,
};
use rustls::pki_types::PrivateKeyDer;
use serde_json::json;

use crate::{DriverCaller, Pods};

const PASSWORD: &str = "correct-horse";

struct Closure<F>(F);

impl<F: Fn(&dyn Network) -> CallAnswer + Send + Sync> Driver for Closure<F> {
    fn drive(&self, network: Arc<dyn Network>, _: Limits) -> Result<CallAnswer, Trap> {
        Ok(self.0(&*network))
    }

    fn max_instances(&self) -> usize {
        1024
    }
}

struct OnePassword;

impl Secrets for OnePassword {
    fn value(&self, _: Option<&str>, _: &str, _: &str) -> Result<Option<Vec<u8>>, CallError> {
        Ok(Some(PASSWORD.into()))
    }
}

/// Serves each connection on a thread of its own, until the test's process ends.
fn server(serve: impl Fn(TcpStream) + Send + Sync + 'static) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, serve) = (listener.local_addr().unwrap(), Arc::new(serve));
    std::thread::spawn(move || {
        for (stream, serve) in listener.incoming().flatten().zip(std::iter::repeat(serve)) {
            std::thread::spawn(move || serve(stream));
        }
    });
    address
}

fn read_head(stream: &mut impl Read) -> String {
    let (mut head, mut byte) = (vec![], [0]);
    while !head.ends_with(b"\r\n\r\n") && stream.read_exact(&mut byte).is_ok() {
        head.push(byte[0]);
    }
    String::from_utf8(head).unwrap()
}

/// Answers a request with its own head.
fn echo_head(mut stream: impl Read + Write) {
    let head = read_head(&mut stream);
    let length = head.len();
    _ = write!(
        stream,
        "HTTP/1.1 302 Found\r\nLocation: /b\r\nContent-Length: {length}\r\n\r\n{head}"
    );
    _ = stream.flush();
}

/// Runs a query several times at once. Its targets are a Pod that is the server, and a URL of it.
fn run_all(
    name: &str,
    times: usize,
    address: SocketAddr,
    driver: impl Fn(&dyn Network) -> CallAnswer + Send + Sync + 'static,
) -> Vec<CallEnd> {
    let pods = json!([{ "apiVersion": "v1", "kind": "Pod", "plural": "pods" }]);
    let manifest = json!({
        "manifestVersion": 1, "name": "db", "owns": pods,
        "parent": { "apiVersion": "a.io/v1", "kind": "Db", "plural": "dbs" },
        "calls": {
            "queries": [{ "name": "patient", "timeoutSeconds": 300 }, { "name": "hasty", "timeoutSeconds": 1 }],
            "ports": [7], "hosts": ["127.0.0.1"], "exec": [["cat", "/data"]],
        },
    });
    let context = Context::new(Manifest::parse(&manifest.to_string()).unwrap().into()).into();
    let scope = CallScope { context, kind: CallKind::Query, secrets: Arc::new(OnePassword) };
    let targets = vec![
        CallTarget::Pod { namespace: "a".into(), name: "db-0".into(), uid: String::new() },
        CallTarget::Url(format!("http://{address}/base/")),
    ];
    let calls = vec![Call { name: name.into(), targets, arguments: "null".into() }; times];
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let _entered = runtime.enter();
    let pods = Pods::servers([("db-0".into(), vec![address])].into());
    DriverCaller::new(Arc::new(Closure(driver)), pods, Arc::new(|_, _, _| {})).run(&calls, &scope)
}

fn run(
    address: SocketAddr,
    driver: impl Fn(&dyn Network) -> CallAnswer + Send + Sync + 'static,
) -> CallAnswer {
    run_all("patient", 1, address, driver).remove(0).answer
}

fn port(port: u16) -> Endpoint {
    Endpoint { target: 0, port: Some(port), tls: None }
}

fn get(network: &dyn Network, to: &Endpoint, path: &str) -> CallAnswer {
    let request =
        HttpRequest { method: "GET".into(), path: path.into(), headers: vec![], body: vec![] };
    let response = network.http(to, request)?;
    Ok(json!([response.status, String::from_utf8_lossy(&response.body)]).to_string())
}

fn read_to_end(network: &dyn Network) -> CallAnswer {
    let mut connection = network.connect(&port(7))?;
    while !connection.read(1 << 16)?.is_empty() {}
    Ok("null".into())
}

#[track_caller]
fn assert_error(answer: CallAnswer, reason: &str, part: &str) {
    let error = answer.unwrap_err();
    assert!(error.reason() == reason && error.to_string().contains(part), "{error:?}");
}

#[test]
fn a_request_follows_the_path_of_its_url_and_a_redirect_is_not_followed() {
    let address = server(echo_head);
    let url = || Endpoint { target: 1, port: None, tls: None };
    let answer = run(address, move |network| get(network, &url(), "/a?b=c"));
    let head = format!("GET /base/a?b=c HTTP/1.1\r\nhost: {address}\r\n\r\n");
    assert_eq!(answer, Ok(json!([302, head]).to_string()));
    for path in ["@other.example/", "/a HTTP/1.1\r\nX: y"] {
        assert_error(
            run(address, move |network| get(network, &url(), path)),
            "Failed",
            "malformed",
        );
    }
}

#[test]
fn a_target_that_hangs_resets_floods_or_answers_garbage_gives_a_typed_error() {
    let http = |network: &dyn Network| get(network, &port(7), "/");
    let hangs = server(|mut stream| _ = stream.read_to_end(&mut vec![]));
    let wraps_its_error =
        |network: &dyn Network| read_to_end(network).or(Err(CallError::Failed("EOF".into())));
    let timed_out = run_all("hasty", 1, hangs, wraps_its_error).remove(0);
    assert_error(timed_out.answer, "TimedOut", "within 1 s");

    // Closing with unread bytes sends a reset.
    let resets = server(|stream| _ = stream.peek(&mut [0]));
    assert_error(run(resets, http), "Unreachable", "the connection broke");

    let floods = server(|mut stream| {
        _ = stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n");
        while stream.write_all(&[b'x'; 1 << 16]).is_ok() {}
    });
    assert_error(run(floods, read_to_end), "Failed", "limit of 64 MiB");
    let floods = server(|mut stream| {
        read_head(&mut stream);
        _ = stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n");
        while stream.write_all(&[b'x'; 1 << 16]).is_ok() {}
    });
    assert_error(run(floods, http), "Failed", "limit of 4 MiB");

    let garbage = server(|mut stream| {
        read_head(&mut stream);
        _ = stream.write_all(b"\x00\xff\x1b[2J\r\n\r\n");
    });
    assert_error(run(garbage, http), "Failed", "not HTTP");
}

#[test]
fn the_calls_of_a_round_run_at_the_same_time() {
    let all_connected = Barrier::new(100);
    let address = server(move |_stream| _ = all_connected.wait());
    let ends = run_all("patient", 100, address, read_to_end);
    assert_eq!(ends.iter().filter(|end| end.answer.is_ok()).count(), 100);
}

#[test]
fn what_is_not_granted_is_refused_by_name() {
    let address = server(|_| panic!("nothing may connect"));
    let exec = |words: [&'static str; 2]| {
        run(address, move |network| {
            network.secret(None, "db", "password")?;
            network.exec(0, "db", &words.map(String::from), vec![]).map(|_| "null".into())
        })
    };
    assert_error(exec(["cat", "/etc/shadow"]), "Refused", r#"["cat", "/etc/shadow"]"#);
    assert_error(exec(["cat", PASSWORD]), "Refused", "standard input");
    assert_error(run(address, |network| get(network, &port(8), "/")), "Refused", "port 8");
    let third = Endpoint { target: 2, ..port(7) };
    assert_error(run(address, move |network| get(network, &third, "/")), "Refused", "index 2");
    assert_error(run_all("other", 1, address, read_to_end).remove(0).answer, "Refused", "other");
}

#[test]
fn a_value_that_the_driver_read_is_hidden_in_its_answer_its_error_and_its_log() {
    const ID: &str = "07c37dfeb235213a872192d90877d0cd55635b91";
    let end = |answer: CallAnswer| {
        let driver = move |network: &dyn Network| {
            network.log(Level::Info, &format!("AUTH {PASSWORD}"));
            network.secret(None, "db", "password")?;
            answer.clone()
        };
        run_all("patient", 1, server(drop), driver).remove(0)
    };
    let answered = end(Ok(json!({ "id": ID, "config": [PASSWORD] }).to_string()));
    assert_eq!(answered.answer, Ok(json!({ "id": ID, "config": ["(hidden)"] }).to_string()));
    assert_eq!(answered.logs, [(Level::Info, "AUTH (hidden)".into())]);
    let failed = end(Err(CallError::Failed(format!("{PASSWORD} is wrong"))));
    assert_eq!(failed.answer, Err(CallError::Failed("(hidden) is wrong".into())));
    assert_error(end(Ok("{".into())).answer, "Failed", "not JSON");
}

#[test]
fn the_host_checks_the_servers_certificate_and_shows_the_drivers() {
    let issue = |name: &str| rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
    let (ours, clients) = (issue("db-0"), issue("client"));
    #[allow(deprecated, reason = "ring is the one provider in this build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let mut roots = rustls::RootCertStore::empty();
    roots.add(clients.cert.der().clone()).unwrap();
    let verifier =
        rustls::server::WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone());
    let key = PrivateKeyDer::try_from(ours.signing_key.serialize_der()).unwrap();
    let config = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_client_cert_verifier(verifier.build().unwrap())
        .with_single_cert(vec![ours.cert.der().clone()], key);
    let config = Arc::new(config.unwrap());
    let address = server(move |stream| {
        let connection = rustls::ServerConnection::new(config.clone()).unwrap();
        echo_head(rustls::StreamOwned::new(connection, stream));
    });
    let with = |tls: Tls| {
        let to = Endpoint { tls: Some(tls), ..port(7) };
        run(address, move |network| get(network, &to, "/"))
    };
    let sound = Tls {
        ca: Some(ours.cert.pem()),
        client_certificate: Some(clients.cert.pem()),
        client_key: Some(clients.signing_key.serialize_pem()),
        ..Tls::default()
    };
    assert!(with(sound.clone()).is_ok());
    let untrusted = Tls { ca: Some(issue("other").cert.pem()), ..sound.clone() };
    assert_error(with(untrusted.clone()), "Unreachable", "invalid peer certificate");
    assert!(with(Tls { insecure_skip_verify: true, ..untrusted }).is_ok());
    let misnamed = Tls { server_name: Some("db-1".into()), ..sound.clone() };
    assert_error(with(misnamed), "Unreachable", "db-1");
    let anonymous = Tls { client_certificate: None, client_key: None, ..sound.clone() };
    assert_eq!(with(anonymous).unwrap_err().reason(), "Unreachable");
    assert_error(with(Tls { ca: Some("x".into()), ..sound }), "Failed", "CA is not usable");
}
