//! The driver: what is said to one Aerospike server, and what its answers mean.

pub mod accounts;
pub mod calls;
pub mod login;
pub mod node;
mod wire;
