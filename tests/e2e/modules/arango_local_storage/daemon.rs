//! A stand-in for ArangoDB's storage daemon. Like the real one, it deletes whatever it is told to,
//! but its node's disk is a temporary folder.

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{IpAddr, SocketAddr, TcpListener, TcpStream};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crate::rig::{Value, json};

pub struct Daemon {
    address: SocketAddr,
    node: Arc<Node>,
}

struct Node {
    name: String,
    disk: tempfile::TempDir,
    broken: AtomicBool,
    closed: AtomicBool,
}

impl Daemon {
    /// Listens at the address of a simulated pod.
    pub fn start(pod: &Value) -> Self {
        let ip: IpAddr = pod["status"]["podIP"].as_str().unwrap().parse().unwrap();
        assert!(ip.is_loopback());
        let listener = TcpListener::bind((ip, 8929)).unwrap();
        let node = Arc::new(Node {
            name: pod["spec"]["nodeName"].as_str().unwrap().into(),
            disk: tempfile::tempdir().unwrap(),
            broken: AtomicBool::default(),
            closed: AtomicBool::default(),
        });
        let daemon = Self { address: listener.local_addr().unwrap(), node: node.clone() };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !node.closed.load(SeqCst)) {
                _ = node.serve(&stream);
            }
        });
        daemon
    }

    pub fn node(&self) -> &str {
        &self.node.name
    }

    /// Where a path of the node really is.
    pub fn path(&self, path: &str) -> PathBuf {
        self.node.path(path)
    }

    /// While it is broken, it answers each request with an error.
    pub fn set_broken(&self, broken: bool) {
        self.node.broken.store(broken, SeqCst);
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.node.closed.store(true, SeqCst);
        _ = TcpStream::connect(self.address);
    }
}

impl Node {
    fn path(&self, path: &str) -> PathBuf {
        let names =
            Path::new(path).components().filter(|part| matches!(part, Component::Normal(_)));
        self.disk.path().join(names.collect::<PathBuf>())
    }

    fn serve(&self, mut stream: &TcpStream) -> io::Result<()> {
        let mut reader = BufReader::new(stream);
        let lines = reader.by_ref().lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: "));
        let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body)?;
        let request = head.first().and_then(|line| line.strip_suffix(" HTTP/1.1"));
        let body = serde_json::from_slice(&body).unwrap_or_default();
        let (status, answer) = match self.answer(request.unwrap_or_default(), &body) {
            Ok(answer) => (200, answer.to_string()),
            Err(why) => (500, json!({ "Error": why.to_string() }).to_string()),
        };
        write!(stream, "HTTP/1.1 {status} X\r\ncontent-length: {}\r\n\r\n{answer}", answer.len())
    }

    fn answer(&self, request: &str, body: &Value) -> io::Result<Value> {
        let remove = |path: &Path| if path.exists() { fs::remove_dir_all(path) } else { Ok(()) };
        match (request, body["localPath"].as_str().map(|path| self.path(path))) {
            _ if self.broken.load(SeqCst) => Err(io::Error::other("input/output error")),
            ("GET /nodeinfo", _) => Ok(json!({ "nodeName": self.name })),
            ("POST /info", Some(_)) => Ok(
                json!({ "nodeName": self.name, "available": 1u64 << 34, "capacity": 1u64 << 35 }),
            ),
            ("POST /prepare", Some(path)) => {
                remove(&path).and_then(|()| fs::create_dir_all(path)).map(|()| json!({}))
            }
            ("POST /remove", Some(path)) => remove(&path).map(|()| json!({})),
            _ => Err(io::Error::other("no such request")),
        }
    }
}
