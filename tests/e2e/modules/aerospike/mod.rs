//! The Aerospike module, with the real StatefulSet controller and scheduler.

mod helpers;
mod lifecycle;
mod safety;
mod upstream;
