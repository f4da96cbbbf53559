//! The valkey module, on real servers.

mod configuration;
mod database;
mod recovery;
mod scale_down;
mod under_load;
