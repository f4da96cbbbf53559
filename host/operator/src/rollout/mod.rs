//! Brings the revision that the spec asks for into service.
//!
//! The *stable* revision is the one in service, and the *candidate* is the one in the spec. A
//! candidate is fetched, passes the gate, gets more *canaries* with each step, and is promoted:
//!
//! ```text
//! preparing -> gate -> step -> soak -> gate -> ... -> promoted
//!               |               |
//!            Blocked        RolledBack
//! ```
//!
//! [`next::next`] makes every decision, as a pure function of the spec, the stored status and what
//! was [`observed`]. Start reading there. Only [`gate`] runs a module.

mod canary_steps;
mod coverage;
mod draft;
mod gate;
mod handover;
mod health;
pub mod next;
pub mod observed;
mod progress;
mod serving;
#[cfg(test)]
mod simulation;
pub mod situation;
pub mod soak;
pub mod state;
pub mod step;
#[cfg(test)]
mod tests;
mod transitions;
