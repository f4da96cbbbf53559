//! The results file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::contender::Contender;
use crate::names::name;
use crate::sample::{Sample, number};
use crate::scenarios::{Scenario, Trial};

const VERSION: u32 = 1;

/// The rounds of one contender in one scenario.
#[derive(Serialize, Deserialize)]
pub struct Series {
    pub size: u32,
    rounds: Vec<BTreeMap<String, f64>>,
    end_state: Option<Value>,
    hardware: String,
}

#[derive(Clone, Copy)]
pub struct Spread {
    pub median: f64,
    pub min: f64,
    pub max: f64,
}

impl fmt::Display for Spread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [median, min, max] = [self.median, self.min, self.max].map(number);
        if min == max { f.write_str(&median) } else { write!(f, "{median} ({min} to {max})") }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Results {
    version: u32,
    scenarios: BTreeMap<Scenario, BTreeMap<Contender, Series>>,
}

impl Results {
    pub fn read(file: &Path) -> Result<Self> {
        if !file.exists() {
            return Ok(Self { version: VERSION, scenarios: BTreeMap::new() });
        }
        let results = serde_json::from_slice::<Self>(&fs::read(file)?).ok();
        let results = results.filter(|results| results.version == VERSION);
        results.with_context(|| format!("{file:?} is not this driver's results file; move it away"))
    }

    pub fn write(&self, file: &Path) -> Result<()> {
        file.parent().map(fs::create_dir_all).transpose()?;
        let new = file.with_extension("new");
        fs::write(&new, serde_json::to_vec_pretty(self)?)?;
        Ok(fs::rename(new, file)?)
    }

    /// Fails if the sample's end state is not that of the other contenders.
    pub fn add(&mut self, to: Scenario, trial: &Trial, sample: Sample, keep: bool) -> Result<()> {
        let (all, Sample { figures, end_state }) = (self.scenarios.entry(to).or_default(), sample);
        let earlier =
            all.remove(&trial.contender).filter(|earlier| keep && earlier.size == trial.size);
        for (other, series) in &*all {
            ensure!(
                series.end_state == end_state,
                "the end states differ; if the workload has changed, delete the results file\n\
                 {}: {}\n{}: {}",
                name(trial.contender),
                serde_json::to_string(&end_state)?,
                name(*other),
                serde_json::to_string(&series.end_state)?,
            );
        }
        let mut rounds = earlier.map(|series| series.rounds).unwrap_or_default();
        rounds.push(figures);
        let series = Series { size: trial.size, rounds, end_state, hardware: hardware()? };
        all.insert(trial.contender, series);
        Ok(())
    }

    /// The size at which kubegraft was measured, or would be.
    pub fn size(&self, scenario: Scenario) -> u32 {
        let ours = self.scenarios.get(&scenario).and_then(|all| all.values().next());
        ours.map_or(scenario.usual_size(), |series| series.size)
    }

    /// A figure over all rounds. One taken at another size than [`Self::size`] does not count.
    pub fn get(&self, scenario: Scenario, contender: Contender, figure: &str) -> Option<Spread> {
        let series = self.scenarios.get(&scenario)?.get(&contender);
        let rounds = &series.filter(|series| series.size == self.size(scenario))?.rounds;
        let mut values: Vec<f64> =
            rounds.iter().filter_map(|sample| sample.get(figure).copied()).collect();
        values.sort_by(f64::total_cmp);
        let (min, max, count) = (*values.first()?, *values.last()?, values.len());
        Some(Spread { median: (values[(count - 1) / 2] + values[count / 2]) / 2.0, min, max })
    }

    /// The hardware, and the commands that repeat the measurements.
    pub fn provenance(&self) -> String {
        let (mut machines, mut commands) = (BTreeSet::new(), String::new());
        for (scenario, all) in &self.scenarios {
            let mut groups = BTreeMap::<_, Vec<_>>::new();
            for (who, series) in all {
                machines.insert(&*series.hardware);
                groups.entry((series.size, series.rounds.len())).or_default().push(name(*who));
            }
            for ((size, rounds), who) in groups {
                let (scenario, who) = (name(*scenario), who.join(","));
                commands += &format!(
                    "    make bench ARGS='{scenario} --size {size} --rounds {rounds} --contenders {who}'\n"
                );
            }
        }
        format!("Measured on {}, as by:\n\n{commands}", Vec::from_iter(machines).join(" and on "))
    }
}

fn hardware() -> Result<String> {
    let field = |file: &str, key: &str| -> Result<Option<String>> {
        let text = fs::read_to_string(file)?;
        let line = text.lines().find_map(|line| line.strip_prefix(key)?.split_once(':'));
        Ok(line.map(|(_, value)| value.trim().trim_end_matches(" kB").to_owned()))
    };
    let processor = field("/proc/cpuinfo", "model name")?.unwrap_or(std::env::consts::ARCH.into());
    let kib: f64 = field("/proc/meminfo", "MemTotal")?.unwrap_or_default().parse()?;
    let (cores, gib) = (std::thread::available_parallelism()?, kib / f64::from(1 << 20));
    Ok(format!("Linux with {cores} cores ({processor}) and {gib:.0} GiB"))
}
