//! Everything that talks to the API server.

mod cache;
mod client;
mod events;
mod fence;
mod lease;
mod sources;
mod store;
mod watch;
mod writer;

pub use cache::Cache;
pub use client::{Client, Patch, Query};
pub use events::EventLog;
pub use fence::Fence;
pub use lease::{Elector, LONGEST_RENEWAL, Lease, Seat};
pub use sources::Sources;
pub use store::Health;
pub use watch::{Listener, Role, Watch, WatchSpec};
pub use writer::{ClusterWriter, WriteObserver};
