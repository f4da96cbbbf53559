//! Everything that talks to the API server.

mod backoff;
mod cache;
mod client;
mod discovery;
mod dry_run;
mod events;
mod fence;
mod informers;
pub mod kubeconfig;
mod lease;
mod pod_streams;
mod request;
mod response;
mod store;
mod transport;
mod trust;
mod watch;
mod writer;

pub use backoff::Backoff;
pub use cache::Cache;
pub use client::{Client, Patch};
pub use dry_run::DryRun;
pub use events::EventLog;
pub use fence::Fence;
pub use informers::Informers;
pub use lease::{Elector, LONGEST_RENEWAL, Leadership, Lease, id as lease_id};
pub use pod_streams::PortForward;
pub use request::Query;
pub use store::Health;
pub use trust::{Roots, provider};
pub use watch::{Origin, ResourceEventHandler, Role, Watch, WatchSpec};
pub use writer::{ClusterWriter, WriteObserver};
