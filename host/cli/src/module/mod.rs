//! Gets a module from a file or a registry, and makes a PolicyModule of it.

pub mod candidate;
pub mod code;
pub mod origin;
pub mod registry;
