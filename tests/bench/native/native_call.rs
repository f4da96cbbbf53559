//! Usage: native-call CALLS PARENT_JSON DEPLOYMENT_JSON
//!
//! Prints the seconds that one `reconcile` of `guests/examples/app` takes as native code.

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use kubegraft_sdk::testing::Test;
use serde_json::Value;

#[path = "../../../guests/examples/app/src/lib.rs"]
mod app;

fn mean_seconds(calls: u32, call: impl Fn()) -> f64 {
    let start = Instant::now();
    (0..calls).for_each(|_| call());
    start.elapsed().as_secs_f64() / f64::from(calls)
}

// The driver has Valgrind count these two by their names.
#[inline(never)]
fn reconcile(test: &Test) {
    black_box(test.reconcile());
}

#[inline(never)]
fn encode(parent: &Value, deployment: &Value) {
    black_box((parent.to_string(), deployment.to_string()));
}

fn main() -> Result<()> {
    let argument = |index| {
        std::env::args().nth(index).context("give a number of calls, a parent and its Deployment")
    };
    let calls = argument(1)?.parse()?;
    let (parent, deployment): (Value, Value) = (argument(2)?.parse()?, argument(3)?.parse()?);
    let test = Test::new(app::module(), &parent).child(&deployment);
    let run = test.reconcile();
    ensure!(run.children().count() == 3, "the module planned {run:?}");
    // `Test` encodes its inputs for each call, and the host has them as text already.
    let encoding = mean_seconds(calls, || encode(&parent, &deployment));
    println!("{}", mean_seconds(calls, || reconcile(&test)) - encoding);
    Ok(())
}
