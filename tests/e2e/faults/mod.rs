//! Every shipped module, through creation, an edit and deletion, while things go wrong. After each
//! stage the objects must equal those of a run without faults, and the host must go quiet.

mod convergence;
mod disruptions;
mod snapshot;
mod story;
mod world;
