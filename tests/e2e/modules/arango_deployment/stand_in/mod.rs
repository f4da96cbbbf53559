//! A stand-in for ArangoDB, whose own server cannot be installed with the test tools.
//!
//! A server listens at the loopback address of each simulated pod, for a host that runs with
//! `--pod-network direct`. It takes its id, version, scheme and Secrets from the pod.

mod cluster;
mod routes;
mod token;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{IpAddr, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, OnceLock, Weak};

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::{Mutex, MutexGuard};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use self::cluster::{COLLECTIONS, Cluster};
use self::routes::{Identity, Request};
use crate::rig::*;

pub const PORT: u16 = 8529;

/// The servers of the one deployment in a test's namespace. They end when this is dropped.
pub struct StandIn(Arc<Shared>);

struct Shared {
    kube: Kube,
    tls: Arc<ServerConfig>,
    cluster: Mutex<Cluster>,
    /// The address of each pod that was seen to run, by UID.
    listeners: Mutex<BTreeMap<String, SocketAddr>>,
    /// Set once the first server has created the user `root`.
    bootstrap: OnceLock<()>,
    after_action: Mutex<Option<Box<dyn Fn() + Send + Sync>>>,
}

impl StandIn {
    /// Call it before the pods exist. A pod that a later rule gives another fate gets no server.
    pub fn start(t: &Rig) -> Self {
        let issued = rcgen::generate_simple_self_signed(["stand-in".to_owned()]).unwrap();
        let key = PrivatePkcs8KeyDer::from(issued.signing_key.serialize_der());
        #[allow(deprecated, reason = "ring is the one provider in this build")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![issued.cert.der().clone()], key.into());
        let shared = Arc::new(Shared {
            kube: Kube::clone(t),
            tls: tls.unwrap().into(),
            cluster: Mutex::default(),
            listeners: Mutex::default(),
            bootstrap: OnceLock::new(),
            after_action: Mutex::default(),
        });
        // A rule that never matches sees each change of a pod before the simulated node acts on it.
        let weak = Arc::downgrade(&shared);
        let watch = move |pod: &Value| {
            weak.upgrade().inspect(|shared| shared.follow(pod));
            false
        };
        t.pods_where(watch, Fate::Ready);
        Self(shared)
    }

    pub fn cluster(&self) -> MutexGuard<'_, Cluster> {
        self.0.cluster.lock()
    }

    /// Waits until so many servers run, and gives each DB-Server new shards with records.
    pub fn fill(&self, servers: usize) {
        wait_for("the stand-in's servers", || {
            let cluster = self.cluster();
            cluster.servers.keys().filter(|id| cluster.is_up(id)).count() == servers
        });
        self.cluster().fill();
    }

    /// Runs the callback after each action, before its answer is sent.
    pub fn after_action(&self, callback: impl Fn() + Send + Sync + 'static) {
        *self.0.after_action.lock() = Some(Box::new(callback));
    }

    /// The acknowledged records that cannot be read.
    pub fn lost(&self) -> Vec<u64> {
        let cluster = self.cluster();
        assert!(!cluster.written.is_empty(), "nothing was written");
        let read: BTreeSet<u64> =
            COLLECTIONS.iter().flat_map(|(name, _)| cluster.read(name)).collect();
        cluster.written.difference(&read).copied().collect()
    }

    /// Waits for servers that are starting, and fails on a lost record or a careless stop.
    #[track_caller]
    pub fn assert_unharmed(&self) {
        assert_eq!(self.cluster().faults, [""; 0]);
        wait_for("every record", || {
            let lost = self.lost();
            if lost.is_empty() { Ok(()) } else { Err(format!("lost: {lost:?}")) }
        });
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        for address in self.listeners.get_mut().values() {
            _ = TcpStream::connect(address);
        }
    }
}

/// One server, as its pod describes it.
struct Process {
    pod: Value,
    id: String,
    version: String,
    identity: OnceLock<Identity>,
}

impl Shared {
    fn follow(self: &Arc<Self>, pod: &Value) {
        let (uid, mut cluster) = (uid_of(pod).to_owned(), self.cluster.lock());
        let id = pod["metadata"]["labels"]["deployment.arangodb.com/member"].as_str().unwrap_or("");
        if !pod["metadata"]["deletionTimestamp"].is_null() {
            if cluster.servers.get(id).is_some_and(|server| server.pod.as_ref() == Some(&uid)) {
                cluster.stop(id);
            }
            return;
        }
        let Some(ip) = pod["status"]["podIP"].as_str() else { return };
        let address = SocketAddr::new(ip.parse::<IpAddr>().unwrap(), PORT);
        assert!(address.ip().is_loopback());
        if self.listeners.lock().insert(uid.clone(), address).is_some() {
            return;
        }
        let image = pod["spec"]["containers"][0]["image"].as_str().unwrap();
        let tag = image.rsplit_once(':').map(|(_, tag)| tag).filter(|tag| tag.starts_with("3."));
        let version = tag.unwrap_or("3.11.8").to_owned();
        let upgrades = pod["spec"]["initContainers"].to_string().contains("auto-upgrade=true");
        if !id.is_empty() && !cluster.start(id, &uid, &version, upgrades) {
            return;
        }
        let process =
            Process { pod: pod.clone(), id: id.into(), version, identity: OnceLock::new() };
        match TcpListener::bind(address) {
            Ok(listener) => {
                let (shared, process) = (Arc::downgrade(self), Arc::new(process));
                std::thread::spawn(move || listen(&listener, &shared, &process));
            }
            Err(error) => cluster.faults.push(format!("cannot listen at {address}: {error}")),
        }
    }

    fn secret(&self, name: &Value, key: &str) -> Vec<u8> {
        let secret = name.as_str().and_then(|name| self.kube.find("Secret", name));
        let value = secret.and_then(|it| BASE64_STANDARD.decode(it["data"][key].as_str()?).ok());
        value.unwrap_or_default()
    }

    /// Reads the Secrets at the first request, since the simulator's own thread may not block.
    fn identify(&self, process: &Process) -> Identity {
        let spec = &process.pod["spec"];
        let named = |list: &Value, name: &str| {
            let found = list.as_array().into_iter().flatten().find(|item| item["name"] == name);
            found.cloned().unwrap_or_default()
        };
        if process.id.starts_with("CRDN") || process.id.starts_with("SNGL") {
            self.bootstrap.get_or_init(|| {
                let variable =
                    named(&spec["containers"][0]["env"], "ARANGODB_DEFAULT_ROOT_PASSWORD");
                let password =
                    self.secret(&variable["valueFrom"]["secretKeyRef"]["name"], "password");
                self.cluster.lock().password = String::from_utf8(password).unwrap();
            });
        }
        let volume = named(&spec["volumes"], "cluster-jwt");
        let jwt_secret = self.secret(&volume["secret"]["secretName"], "token");
        Identity { id: process.id.clone(), version: process.version.clone(), jwt_secret }
    }

    fn serve(&self, process: &Process, mut stream: impl Read + Write) -> io::Result<()> {
        let request = read_request(&mut stream)?;
        let me = process.identity.get_or_init(|| self.identify(process));
        let mut cluster = self.cluster.lock();
        let runs = |server: &cluster::Server| server.pod.as_deref() == Some(uid_of(&process.pod));
        let answers = me.id.is_empty() || cluster.is_up(&me.id) && runs(&cluster.servers[&me.id]);
        if !answers {
            return Ok(());
        }
        let actions = cluster.actions.len();
        let (status, body) = routes::answer(&mut cluster, me, &request);
        let has_acted = cluster.actions.len() > actions;
        drop(cluster);
        if has_acted && let Some(callback) = &*self.after_action.lock() {
            callback();
        }
        let body = body.to_string();
        let headers = "content-type: application/json\r\nconnection: close";
        let length = body.len();
        let response =
            format!("HTTP/1.1 {status} X\r\n{headers}\r\ncontent-length: {length}\r\n\r\n{body}");
        stream.write_all(response.as_bytes())?;
        stream.flush()
    }
}

fn listen(listener: &TcpListener, shared: &Weak<Shared>, process: &Arc<Process>) {
    let has_tls = process.pod["spec"]["containers"][0].to_string().contains("endpoint=ssl://[");
    for stream in listener.incoming().flatten() {
        let (Some(shared), process) = (shared.upgrade(), process.clone()) else { return };
        std::thread::spawn(move || match has_tls {
            true => {
                let session = ServerConnection::new(shared.tls.clone()).unwrap();
                shared.serve(&process, StreamOwned::new(session, stream))
            }
            false => shared.serve(&process, stream),
        });
    }
}

fn read_request(stream: impl Read) -> io::Result<Request> {
    let mut reader = BufReader::new(stream);
    let lines = (&mut reader).lines().take_while(|line| !line.as_ref().is_ok_and(String::is_empty));
    let head = lines.collect::<io::Result<Vec<_>>>()?;
    let header = |name: &str| {
        let mut pairs = head.iter().filter_map(|line| line.split_once(": "));
        pairs.find(|(key, _)| key.eq_ignore_ascii_case(name)).map_or("", |(_, value)| value)
    };
    let mut body = vec![0; header("content-length").parse().unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let mut words = head.first().ok_or(io::ErrorKind::UnexpectedEof)?.split([' ', '?']);
    let (method, path) = (words.next().unwrap_or(""), words.next().unwrap_or(""));
    Ok(Request {
        method: method.into(),
        path: path.trim_start_matches("/_db/_system").into(),
        authorization: header("authorization").into(),
        body: serde_json::from_slice(&body).unwrap_or_default(),
    })
}
