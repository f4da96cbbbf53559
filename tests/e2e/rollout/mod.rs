//! Rolling out a module's new revision: the preview, the gate, the steps and rollback.

mod coverage;
mod gate;
mod helpers;
mod interruptions;
mod late_prunes;
mod preview;
mod steps;
mod under_load;
