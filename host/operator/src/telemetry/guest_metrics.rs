//! The metrics that a module's own plans give.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use kubegraft_core::model::{Key, Manifest, Metric, MetricType, Sample};
use parking_lot::Mutex;

const MAX_SERIES: usize = 1000;

pub type Labels = Vec<(String, String)>;
/// A metric's name and the labels of one of its series.
type Series = Arc<(String, Labels)>;

#[derive(Debug, thiserror::Error)]
#[error(
    "a sample of {metric} was dropped, because a module may have {MAX_SERIES} metric series; use \
     labels with fewer values"
)]
pub struct TooManySeries {
    metric: String,
}

#[derive(Default)]
struct Inner {
    counters: BTreeMap<Series, f64>,
    /// Each parent's latest samples.
    gauges: HashMap<Key, Vec<(Series, f64)>>,
    /// How many samples in `gauges` each series has.
    gauge_series: HashMap<Series, usize>,
}

#[derive(Default)]
pub struct GuestMetrics(Mutex<Inner>);

impl Inner {
    fn forget(&mut self, parent: &Key) {
        for (series, _) in self.gauges.remove(parent).into_iter().flatten() {
            match self.gauge_series.get_mut(&series) {
                Some(count @ 2..) => *count -= 1,
                _ => _ = self.gauge_series.remove(&series),
            }
        }
    }
}

impl GuestMetrics {
    pub fn forget(&self, parent: &Key) {
        self.0.lock().forget(parent);
    }

    /// Takes one pass's samples. Those that would make one series too many are dropped.
    pub fn record(
        &self,
        parent: &Key,
        of: &Manifest,
        samples: &[Sample],
    ) -> Result<(), TooManySeries> {
        let (mut inner, mut result) = (self.0.lock(), Ok(()));
        inner.forget(parent);
        for Sample { name, labels, value } in samples {
            let series = Arc::new((name.clone(), labels.clone()));
            let known = inner.gauge_series.get_key_value(&series).map(|(known, _)| known.clone());
            let is_new = known.is_none() && !inner.counters.contains_key(&series);
            if is_new && inner.counters.len() + inner.gauge_series.len() >= MAX_SERIES {
                result = Err(TooManySeries { metric: name.clone() });
            } else if of
                .metrics
                .iter()
                .any(|metric| metric.name == *name && metric.type_ == MetricType::Counter)
            {
                *inner.counters.entry(series).or_default() += value;
            } else {
                let series = known.unwrap_or(series);
                *inner.gauge_series.entry(series.clone()).or_default() += 1;
                inner.gauges.entry(parent.clone()).or_default().push((series, *value));
            }
        }
        result
    }

    /// Adds this module's values of a metric to `into`. One without labels starts at 0.
    pub fn add_values(&self, metric: &Metric, into: &mut BTreeMap<Labels, f64>) {
        if metric.labels.is_empty() {
            into.entry(vec![]).or_default();
        }
        let inner = self.0.lock();
        let gauges = inner.gauges.values().flatten().map(|(series, value)| (series, value));
        for (series, value) in
            inner.counters.iter().chain(gauges).filter(|(series, _)| series.0 == metric.name)
        {
            *into.entry(series.1.clone()).or_default() += value;
        }
    }
}
