//! The results file.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::contender::Contender;
use crate::names::name;
use crate::scenarios::Scenario;
use crate::statistics::Estimate;

const VERSION: u32 = 2;

/// The figures of contenders that ran one right after the other.
pub type Round = BTreeMap<Contender, BTreeMap<String, f64>>;

/// One figure of one contender.
pub type Figure = (Contender, &'static str);

/// The rounds of one scenario.
#[derive(Serialize, Deserialize)]
struct Series {
    size: u32,
    rounds: Vec<Round>,
    hardware: String,
}

#[derive(Serialize, Deserialize)]
pub struct Results {
    version: u32,
    scenarios: BTreeMap<Scenario, Series>,
}

fn read(round: &Round, (who, name): Figure) -> Option<f64> {
    round.get(&who)?.get(name).copied()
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

    /// With `keep`, the earlier rounds of the same size stay.
    pub fn add(&mut self, to: Scenario, size: u32, round: Round, keep: bool) -> Result<()> {
        let earlier = self.scenarios.remove(&to).filter(|earlier| keep && earlier.size == size);
        let mut rounds = earlier.map(|series| series.rounds).unwrap_or_default();
        rounds.push(round);
        self.scenarios.insert(to, Series { size, rounds, hardware: hardware()? });
        Ok(())
    }

    /// The size at which a scenario was measured, or would be.
    pub fn size(&self, scenario: Scenario) -> u32 {
        self.scenarios.get(&scenario).map_or(scenario.usual_size(), |series| series.size)
    }

    pub fn rounds(&self, scenario: Scenario) -> impl Iterator<Item = &Round> {
        self.scenarios.get(&scenario).into_iter().flat_map(|series| &series.rounds)
    }

    pub fn median(&self, scenario: Scenario, figure: Figure) -> Option<Estimate> {
        Estimate::median(self.rounds(scenario).filter_map(|round| read(round, figure)).collect())
    }

    /// Only figures of the same round are divided by each other.
    pub fn ratio(&self, scenario: Scenario, ours: Figure, theirs: Figure) -> Option<Estimate> {
        let pairs = self.rounds(scenario).filter_map(|of| read(of, ours).zip(read(of, theirs)));
        Estimate::paired_ratio(&pairs.collect::<Vec<_>>())
    }

    /// The hardware, and the number of rounds.
    pub fn provenance(&self) -> String {
        let machines: BTreeSet<_> = self.scenarios.values().map(|all| &*all.hardware).collect();
        let mut by_rounds = BTreeMap::<_, Vec<_>>::new();
        for (scenario, series) in &self.scenarios {
            by_rounds.entry(series.rounds.len()).or_default().push(name(*scenario));
        }
        let rounds = by_rounds
            .iter()
            .rev()
            .map(|(count, scenarios)| format!("- {count} of `{}`\n", scenarios.join("`, `")));
        let machines = Vec::from_iter(machines).join(" and on ");
        format!(
            "Measured on {machines}, in these numbers of rounds:\n\n{}",
            String::from_iter(rounds)
        )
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
