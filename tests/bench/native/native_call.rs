//! Usage: native-call PARENT_JSON DEPLOYMENT_JSON
//!
//! Prints the seconds that one `reconcile` of `guests/examples/app` takes as native code.

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use kubegraft_sdk::testing::Test;
use serde_json::Value;

#[path = "../../../guests/examples/app/src/lib.rs"]
mod app;

const CALLS: u32 = 5000;

fn mean_seconds<T>(call: impl Fn() -> T) -> f64 {
    let start = Instant::now();
    (0..CALLS).for_each(|_| drop(black_box(call())));
    start.elapsed().as_secs_f64() / f64::from(CALLS)
}

fn main() -> Result<()> {
    let argument = |index| -> Result<Value> {
        let text = std::env::args().nth(index).context("give a parent and its Deployment")?;
        Ok(serde_json::from_str(&text)?)
    };
    let (parent, deployment) = (argument(1)?, argument(2)?);
    let test = Test::new(app::module(), &parent).child(&deployment);
    let run = test.reconcile();
    ensure!(run.children().count() == 3, "the module planned {run:?}");
    // `Test` encodes its inputs for each call, and the host has them as text already.
    let encoding = mean_seconds(|| (parent.to_string(), deployment.to_string()));
    println!("{}", mean_seconds(|| test.reconcile()) - encoding);
    Ok(())
}
