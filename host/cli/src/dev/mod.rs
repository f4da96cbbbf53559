//! The parts of `kubegraft dev`.

pub mod session;
pub mod watch;
