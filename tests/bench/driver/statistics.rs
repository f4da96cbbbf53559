//! Sums up rounds, and writes the figures.

use std::fmt;

/// Student's t for a two-sided 95% interval, from one degree of freedom on.
const T_95: [f64; 10] = [12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23];

/// A figure, and the range that goes with it.
#[derive(Clone, Copy)]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Estimate {
    /// The median, with the least and the greatest.
    pub fn median(mut values: Vec<f64>) -> Option<Self> {
        values.sort_by(f64::total_cmp);
        let (low, high, count) = (*values.first()?, *values.last()?, values.len());
        Some(Self { value: (values[(count - 1) / 2] + values[count / 2]) / 2.0, low, high })
    }

    /// The geometric mean of the pairs' ratios, with its 95% confidence interval. That takes at
    /// least two pairs, and figures that are all positive.
    pub fn paired_ratio(pairs: &[(f64, f64)]) -> Option<Self> {
        if pairs.len() < 2 || pairs.iter().any(|(ours, theirs)| ours.min(*theirs) <= 0.0) {
            return None;
        }
        let logs = pairs.iter().map(|(ours, theirs)| (ours / theirs).ln());
        let count = pairs.len() as f64;
        let mean = logs.clone().sum::<f64>() / count;
        let variance = logs.map(|log| (log - mean).powi(2)).sum::<f64>() / (count - 1.0);
        // Past the table's end, its last value makes the interval a little too wide.
        let margin = T_95[(pairs.len() - 2).min(T_95.len() - 1)] * (variance / count).sqrt();
        Some(Self { value: mean.exp(), low: (mean - margin).exp(), high: (mean + margin).exp() })
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [value, low, high] = [self.value, self.low, self.high].map(number);
        if low == high { f.write_str(&value) } else { write!(f, "{value} ({low} to {high})") }
    }
}

/// About three significant digits.
pub fn number(value: f64) -> String {
    let decimals = match value.abs() {
        size if size >= 100.0 || size.fract() == 0.0 => 0,
        10.0.. => 1,
        _ => 2,
    };
    format!("{value:.decimals$}")
}

/// The upper bound of the bucket that holds a quantile, given each bucket's bound and cumulative count.
pub fn quantile_bound(quantile: f64, buckets: &[(f64, f64)]) -> Option<f64> {
    let rank = quantile * buckets.last().filter(|(_, total)| *total > 0.0)?.1;
    buckets.iter().find(|(_, count)| *count >= rank).map(|(bound, _)| *bound)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_spell_that_falls_on_both_of_a_pair_does_not_widen_the_interval() {
        let ratio = |pairs: &[(f64, f64)]| Estimate::paired_ratio(pairs).map(|it| it.to_string());
        assert_eq!(ratio(&[(9.0, 6.0), (27.0, 18.0), (4.5, 3.0)]).unwrap(), "1.50");
        // The logarithms have a mean of ln 1.5 and a standard error of ln 2 over the root of 3.
        assert_eq!(ratio(&[(3.0, 4.0), (3.0, 2.0), (3.0, 1.0)]).unwrap(), "1.50 (0.27 to 8.38)");
        assert_eq!((ratio(&[(1.0, 2.0)]), ratio(&[(1.0, 2.0), (1.0, 0.0)])), (None, None));
    }

    #[test]
    fn a_quantile_gets_the_bound_of_its_bucket() {
        let buckets = [(1.0, 50.0), (5.0, 90.0), (25.0, 100.0)];
        let found = [0.25, 0.7, 0.99].map(|quantile| quantile_bound(quantile, &buckets));
        assert_eq!(found, [Some(1.0), Some(5.0), Some(25.0)]);
        assert_eq!(quantile_bound(0.99, &[(1.0, 0.0)]), None);
    }
}
