//! One step of a rollout. The spec lists the steps, and the status records those that have begun.

use kubegraft_core::model::{Selector, SelectorError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A share of the parents, those that match a selector, or, with both, a share of those that match.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    /// The percentage, rounded up to whole parents. They are chosen by a hash of their UIDs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 100))]
    pub percent: Option<u32>,
    /// A label selector, such as tier=staging.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub selector: Option<String>,
}

impl Step {
    /// The parsed selector. A step without one selects every parent.
    pub fn labels(&self) -> Result<Selector, SelectorError> {
        self.selector.as_deref().unwrap_or_default().parse()
    }
}
