//! What the tests stand on. Everything blocks, objects are [`Value`]s, and a call that fails panics
//! (the `try_` forms return the error). A failed test prints its hosts' logs and its events.
//!
//! ```ignore
//! use crate::rig::*;
//!
//! #[test]
//! fn a_hand_edit_is_repaired() {
//!     let t = Rig::shared();
//!     let host = t.host();
//!     t.load("app", &[]).ok();
//!     t.apply(example("app"));
//!     t.wait_condition("App", "hello", "Ready", "True");
//!
//!     t.patch("Deployment", "hello", json!({ "spec": { "replicas": 9 } }));
//!     t.wait_until("Deployment", "hello", |deployment| deployment["spec"]["replicas"] == 2);
//!
//!     host.poke("App", "hello"); // one more pass, then quiet
//!     let mark = t.mark();
//!     host.poke("App", "hello");
//!     assert_eq!(host.writes_since(mark), []);
//! }
//! ```
//!
//! | For | See |
//! |---|---|
//! | A cluster, the command line, the fate of pods | [`Rig`] |
//! | Pods that really run | [`Rig::run_image`] |
//! | Objects and events; a `Rig` is a `Kube` for its own namespace | [`Kube`] |
//! | Restarts, signals, logs, metrics, "it is quiet now", "it wrote nothing" | [`Host`] |
//! | Faults between a host and the API server | [`Proxy`] |
//! | Any other condition | [`wait_for`] |
//!
//! Modules come from `target/modules`, so run `make module-NAME` after changing one. A test that
//! calls [`shared`] goes in a `mod upstream` and has `#[ignore = "needs make test SHARED=DIR"]`.
//!
//! The garbage collector learns of a new CRD up to 30 seconds late, so the first wait for a
//! cascading deletion can take that long.

#![allow(dead_code, unused_imports, reason = "a toolbox: not every tool is in use")]

mod audit;
mod cli;
mod cluster;
mod environment;
mod etcd;
mod files;
mod host;
mod kube;
mod metrics;
mod pods;
mod probe;
mod proxy;
mod release_1;
mod scope;
mod steps;
mod valkey;
mod wait;

pub use kubegraft_testkit::local::{ApiError, Fate};
pub use serde_json::{Value, json};

pub use self::audit::{Call, Mark};
pub use self::cli::{BINARY, Output, offline, run, share_cache};
use self::cluster::Cluster;
pub use self::environment::Rig;
pub use self::files::{example, module, project, repo, shared, tool, tool_set, yaml, yaml_file};
pub use self::host::Host;
pub use self::kube::{Kube, condition, name_of, names};
pub use self::metrics::Metrics;
pub use self::probe::{config_map, probe_with_manifest};
pub use self::proxy::{Fault, Match, Proxy, Request as ProxyRequest, Rule as ProxyRule};
pub use self::release_1::module_of_release_1;
pub use self::steps::{modules_that_own_spec, pod_of, uid_of};
pub use self::valkey::{ValkeyClient, Writer, Writes};
pub use self::wait::wait_for;
