//! Queries and actions, with real drivers and real connections. What a pass makes of their answers
//! is tested in `host/core/tests/pass/calls.rs`.

mod bad_targets;
mod commands;
mod helpers;
mod pods;
mod previews;
