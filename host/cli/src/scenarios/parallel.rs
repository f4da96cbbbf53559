//! Runs scenarios on several threads.

use std::sync::mpsc;
use std::time::Instant;

use anyhow::Result;
use kubegraft_core::model::text;
use parking_lot::Mutex;

use crate::output;
use crate::scenarios::case::{Case, CaseResult};

/// Runs every case, and prints the results in the cases' order.
pub fn in_parallel(
    cases: &[Case],
    threads: usize,
    run_case: impl Fn(&Case) -> Result<()> + Sync,
) -> Result<Vec<CaseResult>> {
    let (senders, receivers): (Vec<_>, Vec<_>) = cases.iter().map(|_| mpsc::channel()).unzip();
    let queue = Mutex::new(cases.iter().zip(senders));
    let next = || queue.lock().next();
    std::thread::scope(|scope| {
        for _ in 0..threads {
            // A guest runs on the stack of the thread that runs its pass, so that must be large.
            std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, || {
                while let Some((case, sender)) = next() {
                    let started = Instant::now();
                    let failure = run_case(case).err().map(|why| format!("{why:#}"));
                    _ = sender.send(CaseResult { time: started.elapsed(), failure });
                }
            })?;
        }
        let results = cases.iter().zip(receivers).map(|(case, receiver)| {
            let result: CaseResult = receiver.recv()?;
            let word = if result.failure.is_some() { "FAIL" } else { "ok" };
            output::result(format!(
                "{word:6}{}: {}",
                case.file.display(),
                text::line(&case.name, 200)
            ));
            for line in result.failure.iter().flat_map(|why| why.lines()) {
                output::result(format!("      {line}"));
            }
            Ok(result)
        });
        results.collect()
    })
}
