//! The names, ports and directories inside a member's pod.

pub const PORT: u16 = 8529;
pub const EXPORTER_PORT: u16 = 9101;
/// The name of the database's container, and of its port.
pub const SERVER: &str = "server";
pub const EXPORTER: &str = "exporter";
pub const DATA_VOLUME: &str = "arangod-data";
pub const DATA_DIR: &str = "/data";
pub const JWT_DIR: &str = "/secrets/cluster/jwt";
pub const TLS_DIR: &str = "/secrets/tls";
pub const ENCRYPTION_DIR: &str = "/secrets/rocksdb/encryption";
pub const EXPORTER_JWT_DIR: &str = "/secrets/exporter/jwt";
/// The init container in which `arangod` upgrades its data.
pub const UPGRADE: &str = "upgrade";
