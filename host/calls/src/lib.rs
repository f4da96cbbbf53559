//! Carries out queries and actions: runs a module's driver, and connects it to the call's targets.
//!
//! [`DriverCaller`] runs the calls of one round at the same time. Each gets a `Session`, which is all
//! that its driver can do, and which enforces the module's grants and the call's deadline.

mod caller;
mod deadline;
mod hosts;
mod http;
mod pods;
mod session;
mod stream;
#[cfg(test)]
mod tests;
mod tls;

pub use caller::{CallObserver, DriverCaller};
pub use pods::{PodNetwork, Pods};
