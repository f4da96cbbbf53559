//! Runs a module with no cluster, through the host's own [`Pass`](kubegraft_core::pass::Pass).

mod application;
mod checks;
mod crash;
mod difference;
mod expect;
mod format;
mod objects;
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

pub(crate) use application::target_name;
pub use format::{Answer, Check, ExpectedAction, Names, Scenario, Step, Swap, VERSION};
pub use runner::Runner;
pub use trace::Trace;
pub use world::World;
