//! What the tests of several features share, beyond the rig.

pub mod app;
pub mod channels;
pub mod console;
pub mod folder;
pub mod registry;
pub mod revisions;
pub mod scratch;
pub mod server;
pub mod webhooks;
