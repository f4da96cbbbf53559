//! What a pass is and how it decides. Nothing here does I/O, or knows of tokio, kube or Wasmtime.

pub mod fake;
pub mod model;
pub mod pass;
pub mod planner;
pub mod quirks;
