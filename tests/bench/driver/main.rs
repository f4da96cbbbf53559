//! The benchmark's driver. `docs/performance.md` describes the method.

mod call;
mod chart;
mod cluster;
mod contender;
#[allow(dead_code, reason = "the end-to-end tests use the rest")]
#[path = "../../rig/files.rs"]
mod files;
mod host;
mod names;
mod process;
mod queries;
mod results;
mod reviews;
mod sample;
mod scale;
mod scenarios;
mod statistics;
mod table;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};

use contender::Contender;
use names::name;
use results::{Results, Round};
use scenarios::{Scenario, Trial};

/// Measure kubegraft and its rivals. Each round is saved at once, so Ctrl-C loses little
#[derive(Parser)]
#[command(bin_name = "make bench ARGS=")]
struct Args {
    /// What to measure [default: everything]
    scenarios: Vec<Scenario>,
    /// Whom to measure [default: those whom the page compares]
    #[arg(long, value_delimiter = ',')]
    contenders: Vec<Contender>,
    /// How often to measure each [default: 6 for converge and latency, 4 for scale, and else 3]
    #[arg(long)]
    rounds: Option<u32>,
    /// The number of parents, edits, queries, ConfigMaps or modules [default: that of the page]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=60_000))]
    size: Option<u32>,
    /// Add to the earlier rounds of a scenario, which are otherwise replaced
    #[arg(long)]
    append: bool,
    /// The host's binary
    #[arg(long, default_value = "target/release/kubegraft", value_name = "FILE")]
    kubegraft: PathBuf,
    /// The results, which later runs merge into
    #[arg(long, default_value = "target/bench/results.json", value_name = "FILE")]
    results: PathBuf,
    /// The page that gets the table. The chart goes beside it
    #[arg(long, default_value = "docs/performance.md", value_name = "FILE")]
    page: PathBuf,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let binary = std::fs::canonicalize(&args.kubegraft)
        .with_context(|| format!("cannot find {}; use `make bench`", args.kubegraft.display()))?;
    let scenarios =
        if args.scenarios.is_empty() { Scenario::value_variants() } else { &args.scenarios };
    let chosen = |scenario: &Scenario| match &*args.contenders {
        [] => scenario.usual_contenders().to_vec(),
        some => some.iter().copied().filter(|contender| scenario.admits(*contender)).collect(),
    };
    let scenarios = Vec::from_iter(scenarios.iter().filter(|one| !chosen(one).is_empty()));
    ensure!(!scenarios.is_empty(), "these scenarios measure none of these contenders");

    if scenarios.contains(&&Scenario::Call) {
        call::check_tools(&binary)?;
    }
    let mut results = Results::read(&args.results)?;
    for &scenario in scenarios {
        let size = args.size.unwrap_or(scenario.usual_size());
        let mut order = chosen(&scenario);
        if args.append && results.rounds(scenario).count() % 2 == 1 {
            order.reverse();
        }
        for number in 1..=args.rounds.unwrap_or(scenario.usual_rounds()) {
            let round = run_round(scenario, &order, size, &binary)?;
            results.add(scenario, size, round, args.append || number > 1)?;
            results.write(&args.results)?;
            publish(&results, &args.page)?;
            // A machine that is slowing down or speeding up then favours no one.
            order.reverse();
        }
    }
    println!("\n{}", table::comparisons(&results));
    Ok(())
}

/// Runs the contenders one right after the other. Fails unless all leave the same state.
fn run_round(scenario: Scenario, order: &[Contender], size: u32, binary: &Path) -> Result<Round> {
    let (mut round, mut first) = (Round::new(), None);
    for &contender in order {
        let title = format!("{} {size}, {}", name(scenario), name(contender));
        let start = Instant::now();
        let sample = scenario.run(&Trial { contender, size, binary }).context(title.clone())?;
        println!("{title} ({:.0?}): {sample}", start.elapsed());
        let state = serde_json::to_string(&sample.end_state)?;
        let expected = first.get_or_insert_with(|| state.clone());
        ensure!(
            state == *expected,
            "{title} left\n{state}\nand {} left\n{expected}",
            name(order[0])
        );
        round.insert(contender, sample.figures);
    }
    Ok(round)
}

fn publish(results: &Results, page: &Path) -> Result<()> {
    const START: &str = "<!-- results: written by make bench -->";
    const END: &str = "<!-- end of results -->";
    let text = std::fs::read_to_string(page).with_context(|| format!("cannot read {page:?}"))?;
    let (before, (_, after)) = text
        .split_once(START)
        .and_then(|(before, rest)| Some((before, rest.split_once(END)?)))
        .with_context(|| format!("{page:?} needs the lines {START} and {END}"))?;
    let chart = page.with_extension("svg");
    std::fs::write(&chart, chart::draw(results))?;
    let chart = chart.file_name().unwrap_or_default().display();
    let (comparisons, contenders) = (table::comparisons(results), table::contenders(results));
    let body = format!(
        "![Time, CPU and memory to converge new parents]({chart})\n\n{contenders}\n{comparisons}\n{}",
        results.provenance()
    );
    Ok(std::fs::write(page, format!("{before}{START}\n\n{body}\n{END}{after}"))?)
}
