//! The pod network, and the namespaces that it is made of.

mod bridge;
#[cfg_attr(not(target_os = "linux"), path = "no_namespace.rs")]
mod namespace;
mod netlink;

pub use bridge::{Link, PodNetwork};
pub use namespace::Namespace;
