//! What one round has measured.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value;

use crate::statistics::number;

/// One round's figures.
#[derive(Default)]
pub struct Sample {
    pub figures: BTreeMap<String, f64>,
    pub end_state: Option<Value>,
}

impl Sample {
    pub fn set(&mut self, name: &str, value: f64) {
        self.figures.insert(name.into(), value);
    }

    /// Sets `PREFIXp50_ms` and `PREFIXp99_ms`.
    pub fn set_percentiles(&mut self, prefix: &str, mut millis: Vec<f64>) {
        millis.sort_by(f64::total_cmp);
        for percent in [50, 99] {
            let value = millis[(millis.len() * percent).div_ceil(100) - 1];
            self.set(&format!("{prefix}p{percent}_ms"), value);
        }
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.figures.iter().try_for_each(|(name, value)| write!(f, "{name}={} ", number(*value)))
    }
}
