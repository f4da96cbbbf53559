//! Ways to be a bad module. A name that is not listed here does nothing.

use std::hint::black_box;
use std::sync::atomic::{AtomicU8, Ordering};

use crate::kubegraft::policy::types::Level;
use crate::{Pass, Plan, host};

/// What any hook can do: `loop`, `allocate`, `recurse`, `panic`, `floodLogs` and `remember`.
pub fn alone(how: &str) {
    match how {
        "loop" => loop {
            black_box(());
        },
        "allocate" => loop {
            black_box(vec![1_u8; 1 << 20].leak());
        },
        "recurse" => _ = recurse(0),
        "panic" => panic!("the script says so"),
        "remember" => remember(),
        "floodLogs" => (0..100_000).for_each(|n| host::log(Level::Info, &format!("flood {n}"))),
        _ => {}
    }
}

/// Those, and without end `floodReads`, `floodPlan`, `floodEvents` and `floodMetrics`.
pub fn in_pass(how: &str, pass: &Pass, plan: &Plan) {
    alone(how);
    for n in 0_u64.. {
        match how {
            "floodReads" => _ = pass.list("v1", "ConfigMap", None, &format!("flood={n}")),
            "floodPlan" => drop(plan.apply(&format!(
                r#"{{"apiVersion":"v1","kind":"ConfigMap","metadata":{{"name":"flood-{n}"}}}}"#
            ))),
            "floodEvents" => plan.event(true, "Flood", &n.to_string()),
            "floodMetrics" => plan.metric("probe_level", &[("label".into(), n.to_string())], 1.0),
            _ => return,
        }
    }
}

/// Panics if it finds what it left in an earlier pass: in a variable, or in more new memory than the
/// host wipes in place.
fn remember() {
    const PAGE: usize = 64 << 10;
    static VARIABLE: AtomicU8 = AtomicU8::new(1);
    assert_eq!(VARIABLE.swap(2, Ordering::Relaxed), 1, "a variable was kept");
    let start = std::arch::wasm32::memory_grow::<0>(48) * PAGE;
    // SAFETY: these pages have just been added, and no one else knows of them.
    let pages = unsafe { std::slice::from_raw_parts_mut(start as *mut u8, 48 * PAGE) };
    assert!(pages.iter().all(|byte| *byte == 0), "memory was kept");
    black_box(pages).fill(1);
}

fn recurse(depth: u64) -> u64 {
    if black_box(depth) == u64::MAX { 0 } else { black_box(recurse(depth + 1)) + 1 }
}
