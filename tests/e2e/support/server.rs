//! A server for drivers to call.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use crate::rig::{Value, json};

/// An HTTP server on loopback. The path says how it behaves.
pub struct Server {
    address: SocketAddr,
    paths: Arc<Mutex<Vec<String>>>,
    closed: Arc<AtomicBool>,
}

impl Server {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let server = Self { address, paths: Arc::default(), closed: Arc::default() };
        let (paths, closed) = (server.paths.clone(), server.closed.clone());
        std::thread::spawn(move || {
            let streams = listener.incoming().take_while(|_| !closed.load(Ordering::Relaxed));
            for stream in streams.flatten() {
                let paths = paths.clone();
                std::thread::spawn(move || serve(stream, &paths));
            }
        });
        server
    }

    pub fn address(&self) -> String {
        self.address.to_string()
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The path of each connection so far. It is empty for one that sent no request.
    pub fn paths(&self) -> Vec<String> {
        self.paths.lock().clone()
    }

    /// A query of this server, for a probe's script.
    pub fn query(&self, name: &str, path: &str) -> Value {
        json!({ "query": name, "targets": [self.url()], "with": { "get": path } })
    }

    /// An action on this server, for a probe's plan.
    pub fn action(&self, name: &str, path: &str) -> Value {
        json!({ "act": name, "targets": [self.url()], "with": { "get": path } })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.closed.store(true, Ordering::Relaxed);
        _ = TcpStream::connect(self.address);
    }
}

fn serve(mut stream: TcpStream, paths: &Mutex<Vec<String>>) -> std::io::Result<()> {
    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let path = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
    paths.lock().push(path.into());
    match path.split('?').next().unwrap() {
        "/hang" => stream.read_to_end(&mut vec![]).map(drop),
        "/reset" => Ok(rustix::net::sockopt::set_socket_linger(&stream, Some(Default::default()))?),
        "/garbage" => stream.write_all(b"\x00\xff this is not HTTP\r\n\r\n"),
        "/flood" => {
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            loop {
                stream.write_all(&[b'x'; 1 << 16])?;
            }
        }
        route => {
            let status = if route == "/fail" { 500 } else { 200 };
            write!(stream, "HTTP/1.1 {status} X\r\ncontent-length: {}\r\n\r\n{path}", path.len())
        }
    }
}
