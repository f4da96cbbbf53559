//! Runs a module with no cluster, through the host's own [`Pass`](kubegraft_core::pass::Pass).

mod actions;
mod checks;
mod crash;
mod difference;
mod expect;
mod format;
mod pattern;
mod ready;
mod render;
mod runner;
mod snapshot;
mod subset;
#[cfg(test)]
mod tests;
mod trace;
mod world;

pub use format::{Check, Names, Scenario, Step, Swap, VERSION};
pub use runner::Runner;
pub use trace::Trace;
pub use world::World;
