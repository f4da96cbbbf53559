//! What a host says of itself at `/metrics`.

use std::collections::HashMap;

/// One scrape of `/metrics`.
pub struct Metrics {
    pub text: String,
}

impl Metrics {
    /// The sum of a metric's samples that have all these labels. With no such sample, it is 0.
    pub fn sum(&self, name: &str, labels: &[(&str, &str)]) -> f64 {
        let fits = |line: &&str| {
            line.strip_prefix(name).is_some_and(|rest| rest.starts_with(['{', ' ']))
                && labels.iter().all(|(key, value)| {
                    ['{', ','].iter().any(|lead| line.contains(&format!("{lead}{key}=\"{value}\"")))
                })
        };
        let values = self.text.lines().filter(fits).map(|line| line.rsplit(' ').next().unwrap());
        values.map(|value| value.parse::<f64>().unwrap()).sum()
    }

    /// Each module's number of passes.
    pub(super) fn passes(&self) -> HashMap<String, u64> {
        let name = "controller_runtime_reconcile_total";
        let series = self.text.lines().filter(|line| line.starts_with(name));
        let modules = series.filter_map(|line| line.split('"').nth(1));
        modules
            .map(|module| (module.to_owned(), self.sum(name, &[("controller", module)]) as u64))
            .collect()
    }
}
