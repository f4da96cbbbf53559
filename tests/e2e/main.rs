//! End-to-end tests: real modules and the real binary against a real API server.
//! `tests/rig/mod.rs` shows how to write one.

#[path = "../rig/mod.rs"]
mod rig;
mod support;

mod authoring;
mod calls;
mod cli;
mod compat;
mod control_plane;
mod crds;
mod demo;
mod docs;
mod fault_proxy;
mod faults;
mod health;
mod helm;
mod in_cluster;
mod leader_election;
mod modules;
mod nodes;
mod observability;
mod packaging;
mod pass;
mod pods;
mod registry;
mod replacement;
mod rollout;
mod sandbox;
mod secrets;
#[allow(dead_code, reason = "the benchmark's driver uses the rest")]
#[path = "../bench/driver/statistics.rs"]
mod statistics;
