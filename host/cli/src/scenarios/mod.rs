//! The parts of `kubegraft test`.

pub mod case;
pub mod junit;
pub mod parallel;
pub mod real_server;
