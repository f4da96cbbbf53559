//! Runs a revision on the live parents without writing. The rollout's gate, Observe mode and
//! `kubegraft diff` all use it.

pub mod changes;
pub mod findings;
pub mod impact;
pub mod previewer;
