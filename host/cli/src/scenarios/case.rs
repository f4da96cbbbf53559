//! The scenarios of one run of `kubegraft test`, and their results.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use kubegraft_core::model::Guest;
use kubegraft_testkit::files::Document;

/// One scenario, or a file that cannot be read.
pub struct Case {
    pub file: PathBuf,
    pub name: String,
    pub source: Result<(Document, Arc<dyn Guest>)>,
}

pub struct CaseResult {
    pub time: Duration,
    /// Why the case failed, if it did.
    pub failure: Option<String>,
}
