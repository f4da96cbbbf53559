//! Runs a module natively through the host's own pass, on the host's fake API server.
//!
//! A test edits [`Cluster::parent`] and [`Cluster::objects`] as plain JSON, and plays Kubernetes'
//! workload controllers and the application. Planning, server-side apply, adoption, pruning,
//! finalizers and the rules for calls are the host's.

#![cfg(not(target_arch = "wasm32"))]

mod api;
mod cluster;
mod convert;
mod guest;

pub use api::{Call, Change};
pub use cluster::{Cluster, Passed};
pub use json_patch::merge;
