//! The results as Markdown tables.

use clap::ValueEnum;

use crate::contender::Contender::{self, GoApply, GoUpdate, KubeRs, Kubegraft, KubegraftGo};
use crate::names::name;
use crate::results::Results;
use crate::scenarios::Scenario::{
    self, Call, Converge, Five, ForwardedQuery, Idle, Latency, Poll, Query, Review, Scale, Swap,
    Unrelated,
};

/// What kubegraft's figure is divided by.
enum Against {
    Nothing,
    Rival(Contender),
    /// The controller-runtime contender with the lower median.
    BestGo,
    /// The same, for the module in Go.
    GoModule,
    /// Another figure of the same run, and what to call it.
    Own(&'static str, &'static str),
}
use Against::{BestGo, GoModule, Nothing, Own, Rival};

/// A label in which `#` is the size, and the figure.
type Row = (&'static str, Scenario, &'static str, Against);

#[rustfmt::skip]
const ROWS: &[Row] = &[
    ("Converge # new parents, s", Converge, "seconds", BestGo),
    ("The same", Converge, "seconds", Rival(KubeRs)),
    ("Own CPU for that, s", Converge, "cpu", BestGo),
    ("The same", Converge, "cpu", Rival(KubeRs)),
    ("The API server's CPU for that, s", Converge, "api_server_cpu", BestGo),
    ("etcd's CPU for that, s", Converge, "etcd_cpu", BestGo),
    ("Peak memory for that, MB", Converge, "peak_mb", BestGo),
    ("The same", Converge, "peak_mb", Rival(KubeRs)),
    ("Private memory afterwards, MB", Converge, "private_mb", BestGo),
    ("Converge # new parents with the module in Go, s", Converge, "seconds", GoModule),
    ("Edit to child's write, p50 of #, ms", Latency, "p50_ms", BestGo),
    ("Edit to child's write, p99 of #, ms", Latency, "p99_ms", BestGo),
    ("Converge # new parents without Services, s", Scale, "seconds", BestGo),
    ("Own CPU for that, s", Scale, "cpu", BestGo),
    ("The same", Scale, "cpu", Own("tenth_cpu", "a tenth of the parents")),
    ("The API server's CPU for that, s", Scale, "api_server_cpu", BestGo),
    ("Peak memory for that, MB", Scale, "peak_mb", BestGo),
    ("Restart to caught up with # parents, s", Scale, "restart_seconds", BestGo),
    ("Own CPU for that, s", Scale, "restart_cpu", BestGo),
    ("Restart to having served the missed edits, s", Scale, "restart_edits_seconds", BestGo),
    ("Steady edits among # parents: edit to child's write, p50, ms", Scale, "churn_p50_ms", BestGo),
    ("The same, p99, ms", Scale, "churn_p99_ms", BestGo),
    ("Time in the queue meanwhile, p99, at most, ms", Scale, "queue_p99_ms", Nothing),
    ("Own CPU per edit, ms", Scale, "churn_cpu_ms", BestGo),
    ("The API server's CPU per edit, ms", Scale, "churn_api_server_cpu_ms", BestGo),
    ("Fresh sandbox and call, µs", Call, "sandbox_us", Own("native_us", "native")),
    ("The same, thousands of instructions", Call, "sandbox_kilo", Own("native_kilo", "native")),
    ("An admission review, p50 of #, ms", Review, "p50_ms", BestGo),
    ("An admission review, p99 of #, ms", Review, "p99_ms", BestGo),
    ("A create with that review, p50, ms", Review, "create_p50_ms", BestGo),
    ("A create with that review, p99, ms", Review, "create_p99_ms", BestGo),
    ("A query, direct, ms", Query, "query_ms", Own("native_ms", "native")),
    ("The same", Query, "query_ms", Own("unconfirmed_ms", "native, Pod not confirmed")),
    ("The whole pass around it, ms", Query, "pass_ms", Nothing),
    ("A query, forwarded, ms", ForwardedQuery, "query_ms", Own("native_ms", "native")),
    ("# pods polled every 10 s, direct, % of a core", Poll, "cpu_percent", Nothing),
    ("Peak memory for that, MB", Poll, "peak_mb", Nothing),
    ("Swap with # parents, preview included, s", Swap, "seconds", Nothing),
    ("Writes in that swap, whose output is equal", Swap, "writes", Nothing),
    ("# unrelated 50 KB ConfigMaps, MB more", Unrelated, "extra_mb", Nothing),
    ("# controllers after a cold compile, peak MB", Five, "peak_mb", Nothing),
    ("Private memory afterwards, MB", Five, "private_mb", Nothing),
    ("CPU of those compiles, s", Five, "compile_cpu", Nothing),
    ("# idle modules, private MB each", Idle, "private_mb", Nothing),
    ("Their resident mapped code, MB each", Idle, "mapped_mb", Nothing),
];

const COLUMNS: [(&str, Scenario, &str); 9] = [
    ("Converge, s", Converge, "seconds"),
    ("Own CPU, s", Converge, "cpu"),
    ("API server's CPU, s", Converge, "api_server_cpu"),
    ("etcd's CPU, s", Converge, "etcd_cpu"),
    ("Peak memory, MB", Converge, "peak_mb"),
    ("Writes per parent", Converge, "writes_per_parent"),
    ("Writes at rest", Converge, "writes_at_rest"),
    ("Writes on restart", Converge, "writes_on_restart"),
    ("Fresh sandbox and call, µs", Call, "sandbox_us"),
];

fn line(cells: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    cells.into_iter().map(|cell| format!("| {} ", cell.as_ref())).collect::<String>() + "|\n"
}

fn head(titles: &[&str]) -> String {
    line(titles) + &"|---".repeat(titles.len()) + "|\n"
}

fn cell(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// The rows that have been measured, each with its paired ratio.
pub fn comparisons(results: &Results) -> String {
    let rows = ROWS.iter().filter_map(|&(label, scenario, figure, ref against)| {
        let ours = (if matches!(against, GoModule) { KubegraftGo } else { Kubegraft }, figure);
        let candidates = match *against {
            Nothing => vec![],
            Rival(who) => vec![(name(who), (who, figure))],
            BestGo | GoModule => [GoApply, GoUpdate].map(|who| (name(who), (who, figure))).into(),
            Own(other, what) => vec![(what.into(), (Kubegraft, other))],
        };
        let measured = candidates.iter().filter_map(|(title, theirs)| {
            Some((title, *theirs, results.median(scenario, *theirs)?))
        });
        let best = measured.min_by(|a, b| a.2.value.total_cmp(&b.2.value));
        Some(line([
            label.replace('#', &results.size(scenario).to_string()),
            results.median(scenario, ours)?.to_string(),
            cell(best.map(|(title, _, median)| format!("{title}: {median}"))),
            cell(best.and_then(|(_, theirs, _)| results.ratio(scenario, ours, theirs))),
        ]))
    });
    head(&["Measure", "kubegraft", "Against", "Paired ratio"]) + &rows.collect::<String>()
}

/// Every contender's medians.
pub fn contenders(results: &Results) -> String {
    let titles = Vec::from_iter(["Contender"].into_iter().chain(COLUMNS.map(|column| column.0)));
    let rows = Contender::value_variants().iter().map(|&who| {
        let cells = COLUMNS.map(|(_, from, figure)| cell(results.median(from, (who, figure))));
        line([name(who)].into_iter().chain(cells))
    });
    head(&titles) + &rows.collect::<String>()
}
