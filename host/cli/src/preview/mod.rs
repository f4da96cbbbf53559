//! Passes that run on this machine against a live cluster, and write nothing.

pub mod compare;
pub mod live;
pub mod pass_report;
pub mod print;
pub mod queries;
pub mod report;
pub mod subject;
pub mod warnings;
