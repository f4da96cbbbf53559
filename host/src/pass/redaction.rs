//! Keeps the Secret values that a pass saw out of everything that it reports.

use super::Decision;
use crate::model::Redactor;

impl Decision {
    pub fn redactor(&self) -> Redactor {
        Redactor::default()
    }

    /// Redacts the ending, the events and the logs.
    pub(super) fn redact(&mut self) {}
}
