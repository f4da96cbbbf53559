//! Leader election, and one supervisor for each PolicyModule of the host's class.

mod access;
mod code;
mod finalizer;
mod host;
mod modules;
mod previews;
mod revisions;
mod run;
mod standby;
mod status;
mod supervisor;
mod supervisors;
mod task;

pub use host::Options;
pub use run::run;
