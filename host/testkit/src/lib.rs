//! Runs a module with no cluster, through the host's own [`Pass`](kubegraft_core::pass::Pass).
//!
//! | For | See |
//! |---|---|
//! | Reading a user's files | [`files`] |
//! | A module and some objects: passes until nothing changes | [`World`] |
//! | The scenario format, to read or to write | [`scenario`] |
//! | Running a scenario with its checks | [`Runner`] |
//! | A pass from a cluster, run again | [`Recording`] |

mod actions;
mod checks;
mod difference;
mod expect;
pub mod files;
pub mod local;
#[cfg(test)]
mod plan_checks;
mod ready;
mod recording;
mod render;
mod runner;
pub mod scenario;
mod world;
mod yaml;

pub use recording::{Recording, Summary};
pub use runner::Runner;
pub use world::{Trace, World};
