//! Puts the stand-in on the network, at the addresses of simulated pods.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, MutexGuard};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::stand_in::{Connection, Database};
use crate::rig::*;

/// The servers of one cluster. They stop when this is dropped.
pub struct Servers(Arc<Shared>);

struct Shared {
    database: Mutex<Database>,
    /// Where to look for the pods that run.
    kube: Option<Kube>,
    /// By pod UID.
    addresses: Mutex<BTreeMap<String, SocketAddr>>,
    tls: Mutex<Option<Arc<ServerConfig>>>,
    after_order: Mutex<Option<Callback>>,
}

type Callback = Box<dyn Fn(&str) + Send>;

impl Servers {
    fn new(kube: Option<Kube>) -> Self {
        let (addresses, tls, after_order) = Default::default();
        let database = Mutex::new(Database::new());
        Self(Arc::new(Shared { database, kube, addresses, tls, after_order }))
    }

    /// Gives each pod in the test's namespace a server. A pod is ready only once that listens.
    pub fn in_pods(t: &Rig) -> Self {
        let servers = Self::new(Some(Kube::clone(t)));
        let shared = Arc::downgrade(&servers.0);
        t.pods_where(
            move |pod| shared.upgrade().is_some_and(|all| !all.listen_in(pod)),
            Fate::Unready,
        );
        servers
    }

    /// One server with this configuration, and its address.
    pub fn alone(conf: &str) -> (Self, String) {
        let servers = Self::new(None);
        let data = json!({ "aerospike.template.conf": conf });
        let config_map =
            json!({ "kind": "ConfigMap", "metadata": { "name": "db-1" }, "data": data });
        let pod = json!({
            "kind": "Pod",
            "metadata": { "name": "db-1-0", "uid": "alone" },
            "status": { "containerStatuses": [{ "ready": true }] },
        });
        servers.database().observe([&config_map, &pod]);
        let address = servers.0.listen("alone", "127.0.0.1:0", false);
        (servers, address.to_string())
    }

    /// The database, once it has seen the pods as they are now.
    pub fn database(&self) -> MutexGuard<'_, Database> {
        self.0.observe()
    }

    /// For the pods that have a `tls-service` port.
    pub fn use_tls(&self, config: ServerConfig) {
        *self.0.tls.lock() = Some(config.into());
    }

    /// Calls this when a command has changed something, before the client gets the answer.
    pub fn after_order(&self, callback: impl Fn(&str) + Send + 'static) {
        *self.0.after_order.lock() = Some(Box::new(callback));
    }
}

impl Shared {
    fn observe(self: &Arc<Self>) -> MutexGuard<'_, Database> {
        let mut database = self.database.lock();
        let Some(kube) = &self.kube else { return database };
        let mut objects = vec![];
        for kind in ["Pod", "PersistentVolumeClaim", "ConfigMap"] {
            for mut object in kube.list(kind) {
                object["kind"] = json!(kind);
                self.listen_in(&object);
                objects.push(object);
            }
        }
        database.observe(&objects);
        database
    }

    /// Whether the pod has an address, at which its server now listens.
    fn listen_in(self: &Arc<Self>, pod: &Value) -> bool {
        let Some(ip) = pod["status"]["podIP"].as_str() else { return false };
        let mut ports = pod["spec"]["containers"][0]["ports"].as_array().into_iter().flatten();
        let port = ports.rfind(|port| port["name"].as_str().unwrap().ends_with("service"));
        if let Some(port) = port {
            let address = format!("{ip}:{}", port["containerPort"]);
            self.listen(uid_of(pod), &address, port["name"] == "tls-service");
        }
        true
    }

    fn listen(self: &Arc<Self>, uid: &str, address: &str, tls: bool) -> SocketAddr {
        *self.addresses.lock().entry(uid.into()).or_insert_with(|| {
            let listener = TcpListener::bind(address).unwrap();
            let (bound, shared) = (listener.local_addr().unwrap(), Arc::downgrade(self));
            let uid = uid.to_owned();
            std::thread::spawn(move || {
                for stream in
                    listener.incoming().take_while(|_| shared.strong_count() > 0).flatten()
                {
                    let (shared, connection) = (shared.clone(), Connection::to(&uid));
                    std::thread::spawn(move || accept(&shared, connection, stream, tls));
                }
            });
            bound
        })
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.addresses.lock().values().for_each(|address| drop(TcpStream::connect(address)));
    }
}

fn accept(
    shared: &Weak<Shared>,
    connection: Connection,
    stream: TcpStream,
    tls: bool,
) -> Option<()> {
    drop(shared.upgrade()?.observe());
    if !tls {
        return serve(shared, connection, stream);
    }
    let session = ServerConnection::new(shared.upgrade()?.tls.lock().clone()?).ok()?;
    serve(shared, connection, StreamOwned::new(session, stream))
}

fn serve(
    shared: &Weak<Shared>,
    mut connection: Connection,
    mut stream: impl Read + Write,
) -> Option<()> {
    loop {
        let mut frame = vec![0; 8];
        stream.read_exact(&mut frame).ok()?;
        let length = u32::from_be_bytes(frame[4..].try_into().unwrap());
        (&mut stream).take(length.into()).read_to_end(&mut frame).ok()?;
        let shared = shared.upgrade()?;
        let mut database = shared.database.lock();
        let before = database.orders.len();
        let answer = connection.answer(&mut database, &frame)?;
        let order = database.orders.get(before).cloned();
        drop(database);
        if let Some((order, callback)) = order.zip(shared.after_order.lock().as_ref()) {
            callback(&order);
        }
        stream.write_all(&answer).and_then(|()| stream.flush()).ok()?;
    }
}
