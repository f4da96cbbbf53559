//! One pass for one parent: call the hooks, plan, and write.
//!
//! The running host, previews and local tests all come through here, and differ only in the
//! [`Reader`] and [`Writer`](crate::model::Writer) that they give. A pass blocks, so the host runs
//! it off the async threads.

mod decide;
mod departed;
mod execute;
mod hot_loop;
mod memory;
mod preview;
mod redaction;
mod replacement;
mod run;
mod view;

use std::sync::Arc;

pub use decide::{Decision, PassResult};
pub use memory::{Memory, StaleReason};
pub use run::{Clock, Next, Report, SystemClock};
pub use view::{Answer, Read};

use crate::model::{Context, Guest, Reader};

/// A module and the cluster that it sees.
#[derive(Clone)]
pub struct Pass {
    pub context: Arc<Context>,
    pub guest: Arc<dyn Guest>,
    pub reader: Arc<dyn Reader>,
}
