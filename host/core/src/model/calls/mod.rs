//! Calls to the application that a module manages: queries, which read, and actions, which write.

pub(super) mod call;
pub(super) mod caller;
pub(super) mod declaration;
pub(super) mod driver;
pub(super) mod grant;
pub(super) mod stored;
