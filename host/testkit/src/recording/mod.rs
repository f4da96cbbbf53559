//! One pass from a cluster, saved so that it can run again offline.

mod format;
mod playback;
mod realign;
mod redact;

pub use format::{Recording, Summary};
