//! End-to-end tests: real modules and the real binary against a real API server.
//! `tests/rig/mod.rs` shows how to write one.

#[path = "../rig/mod.rs"]
mod rig;

mod aerospike;
mod app;
mod arango;
mod authoring;
mod bad_modules;
mod build;
mod canary;
mod cli;
mod cli_polish;
mod compat;
mod crds;
mod demo;
mod discovery;
mod faults;
mod field;
mod gitops;
mod ha;
mod harness;
mod helm;
mod local;
mod local_storage;
mod observability;
mod oci;
mod packaging;
mod python;
mod replacement;
mod replay;
mod secrets;
mod swap;
