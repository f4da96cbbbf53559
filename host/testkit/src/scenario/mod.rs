//! Runs a module with no cluster, through the host's own [`Pass`](kubegraft_core::pass::Pass).

mod actions;
mod checks;
mod difference;
mod expect;
mod format;
mod ready;
mod render;
mod runner;
mod world;

pub use format::{Check, Names, Scenario, Step, Swap, VERSION};
pub use runner::Runner;
pub use world::{Trace, World};
