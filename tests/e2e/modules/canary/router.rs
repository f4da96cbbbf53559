//! An HTTPS server on loopback that answers as a router in front of the canary's pods does.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;

use parking_lot::Mutex;
use rcgen::{CertificateParams, KeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

pub struct Router {
    pub address: SocketAddr,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// The port of the pods that it sends requests to. Without one, it answers 503.
    backend: Option<u16>,
    requests: usize,
    closed: bool,
}

impl Router {
    /// Its certificate is self-signed, and for another name.
    pub fn start() -> Self {
        let key = KeyPair::generate().unwrap();
        let params = CertificateParams::new(["router.invalid".into()]).unwrap();
        let chain = vec![params.self_signed(&key).unwrap().der().clone()];
        let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
        #[allow(deprecated, reason = "ring is the one provider in this build")]
        let tls = ServerConfig::builder().with_no_client_auth().with_single_cert(chain, key);
        let tls = Arc::new(tls.unwrap());

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let router = Self { address: listener.local_addr().unwrap(), state: Arc::default() };
        let state = router.state.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !state.lock().closed) {
                let tls = ServerConnection::new(tls.clone()).unwrap();
                _ = serve(StreamOwned::new(tls, stream), &state);
            }
        });
        router
    }

    pub fn route_to(&self, backend: Option<u16>) {
        self.state.lock().backend = backend;
    }

    pub fn requests(&self) -> usize {
        self.state.lock().requests
    }
}

impl Drop for Router {
    fn drop(&mut self) {
        self.state.lock().closed = true;
        _ = TcpStream::connect(self.address);
    }
}

fn serve(
    mut stream: StreamOwned<ServerConnection, TcpStream>,
    state: &Mutex<State>,
) -> io::Result<()> {
    let lines = BufReader::new(&mut stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    state.lock().requests += 1;
    let is_check = head.first().is_some_and(|line| line == "GET / HTTP/1.1");
    let (status, body) = match state.lock().backend.filter(|_| is_check) {
        Some(port) => (format!("200 OK\r\nx-request-port: {port}"), "Healthcheck requested\n"),
        None => ("503 Service Unavailable".into(), "Application is not available"),
    };
    write!(stream, "HTTP/1.1 {status}\r\ncontent-length: {}\r\n\r\n{body}", body.len())?;
    stream.conn.send_close_notify();
    stream.flush()
}
