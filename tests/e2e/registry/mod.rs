//! Modules in OCI registries, and their signatures.

mod front;
mod helpers;
mod signatures;
mod sources;
