//! The kubegraft host and its command line. `docs/architecture.md` describes the modules.
//!
//! This library exists for the binary and its tests. Nothing in it is a stable interface; the
//! stable ones are the commands, the PolicyModule, the WIT contract and the SDK.

#![doc(hidden)]

mod api;
pub mod cli;
mod cluster;
pub mod harness;
pub mod local;
pub mod model;
mod operator;
mod pass;
pub mod planner;
pub mod sandbox;
pub mod source;
