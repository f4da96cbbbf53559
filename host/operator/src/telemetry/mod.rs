//! Health checks and metrics.

pub mod exposition;
pub mod guest_metrics;
pub mod http;
pub mod metrics;
