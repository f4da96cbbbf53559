//! Usage: native-call CALLS PARENT_JSON DEPLOYMENT_JSON
//!
//! Prints the seconds that one `reconcile` of `guests/examples/app` takes as native code.

use std::cell::Cell;
use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{ConfigMap, Service};
use kubegraft_sdk::testing::Test;
use kubegraft_sdk::{Module, Outcome, Pass, Plan};
use serde_json::Value;

#[allow(dead_code, reason = "only its hook is called")]
#[path = "../../../guests/examples/app/src/lib.rs"]
mod app;

thread_local! {
    static IN_HOOK: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// `Test` also checks the plan, which is no part of a call, so the clock runs only in here.
fn timed(_: &app::App, pass: &Pass, plan: &mut Plan) -> kubegraft_sdk::Result<Outcome> {
    let start = Instant::now();
    let outcome = reconcile(pass, plan);
    IN_HOOK.set(IN_HOOK.get() + start.elapsed());
    outcome
}

// The driver has Valgrind count this function and the next by their names.
#[inline(never)]
fn reconcile(pass: &Pass, plan: &mut Plan) -> kubegraft_sdk::Result<Outcome> {
    app::reconcile(&pass.parent()?, pass, plan)
}

#[inline(never)]
fn encode(parent: &Value, deployment: &Value) {
    black_box((parent.to_string(), deployment.to_string()));
}

fn main() -> Result<()> {
    let argument = |index| {
        std::env::args().nth(index).context("give a number of calls, a parent and its Deployment")
    };
    let calls: u32 = argument(1)?.parse()?;
    let (parent, deployment): (Value, Value) = (argument(2)?.parse()?, argument(3)?.parse()?);
    let module = Module::new(timed).owns::<ConfigMap>().owns::<Service>().owns::<Deployment>();
    let (test, mut encoding) = (Test::new(module, &parent).child(&deployment), Duration::ZERO);
    for _ in 0..calls {
        let run = test.reconcile();
        ensure!(run.children().count() == 3, "the module planned {run:?}");
        // `Test` encodes what the hook reads, and the host has that as text already.
        let start = Instant::now();
        encode(&parent, &deployment);
        encoding += start.elapsed();
    }
    println!("{}", (IN_HOOK.get() - encoding).as_secs_f64() / f64::from(calls));
    Ok(())
}
