//! A loopback proxy between a host and the API server that misbehaves on request.
//!
//! ```ignore
//! let proxy = t.proxy();
//! let host = t.host_via(&proxy);
//!
//! let refusal = proxy.on(Match::write().path("/deployments/").times(2), Fault::Status(500));
//! refusal.wait_hits(2);
//!
//! let stall = proxy.on(Match::watch().path("/configmaps"), Fault::Hold); // a stale cache
//! stall.lift();
//!
//! proxy.on(Match::write().nth(3), Fault::after(host.killer()));
//! host.wait_exit();
//! host.start();
//! ```

mod handle;
mod rule;
mod serve;

pub use self::handle::Proxy;
pub use self::rule::{Fault, Match, Request, Rule};
