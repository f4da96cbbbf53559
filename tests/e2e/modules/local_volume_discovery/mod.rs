//! The `local-volume-discovery` module.

mod helpers;
mod lifecycle;
mod upstream;
