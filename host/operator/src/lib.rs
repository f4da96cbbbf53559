//! The running host.
//!
//! The [`manager`] runs one supervisor for each PolicyModule. A supervisor asks [`rollout`] which
//! revision should have which parent, and hands the answer to the module's [`controller`], which
//! runs the passes. [`telemetry`] serves the health checks and metrics.

mod controller;
mod manager;
mod revision;
mod rollout;
mod telemetry;
mod wakeup;

pub use manager::{Options, run};
pub use revision::Loaded;
pub use rollout::canary_set::CanarySet;
pub use rollout::gate::{Impact, Judged, Previewer};
