//! A throwaway Kubernetes control plane on this machine, for tests, the demo and development.
//!
//! etcd, the API server, the controller manager and the scheduler are the real programs. [`Nodes`]
//! reports what a kubelet would, and its [`Kubelet`] really runs the pods of chosen images.
//! Everything here blocks, so call it from outside an async runtime.

mod blocking;
mod condition;
mod control_plane;
mod flags;
mod group;
mod identity;
mod kubelet;
mod nodes;
mod pod;
mod pod_client;
mod process;
pub mod tools;

pub use kubegraft_core::model::ApiError;

pub use blocking::{Api, runtime};
pub use condition::condition;
pub use control_plane::{ControlPlane, Options};
pub use kubelet::{Kubelet, PodNetwork, RunError};
pub use nodes::{Nodes, Rule};
pub use pod::Fate;
pub use process::{Process, tail};
