//! Limits that take minutes to reach.

use super::helpers::assert_each_child_is_written_once;
use crate::rig::*;

/// The host's own memory in KiB, without the pages of its binary and of compiled modules.
fn resident(host: &Host) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", host.pid())).unwrap();
    let line = status.lines().find(|line| line.starts_with("RssAnon:")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse().unwrap()
}

#[test]
#[ignore = "takes minutes; make soak"]
fn memory_is_flat_over_100_000_passes_and_200_swaps() {
    let t = Rig::bare();
    let host = t.host();
    // The second file differs by an empty custom section, so every swap loads other code.
    let wasm = std::fs::read(module("test-stages")).unwrap();
    let files =
        [module("test-stages"), t.file("other.wasm", [&wasm[..], &[0, 2, 1, b'x']].concat())];
    let swap = |round: usize| {
        t.load_file("stages", &files[round % 2], &["--yes", "--set", &format!("noise={round}")])
            .ok();
    };
    swap(0);
    for index in 0..500 {
        let metadata = json!({ "name": format!("t{index}") });
        t.create(json!({ "apiVersion": "test.kubegraft.dev/v1", "kind": "Tenant", "metadata": metadata }));
    }
    t.wait("ConfigMap", "t499");

    let mut samples = vec![];
    for round in 1..=200 {
        swap(round);
        if round % 20 == 0 {
            host.settle();
            samples.push(resident(&host));
        }
    }
    println!("{} passes; KiB resident after every 20 swaps: {samples:?}", host.passes());
    assert!(host.passes() >= 100_000);
    // The first samples are the allocator's arenas filling. A leak of 50 bytes a pass would show.
    assert!(samples[9] <= samples[2] + 3500, "{samples:?}");
}

#[test]
#[ignore = "takes minutes; make soak"]
fn a_parent_can_have_five_thousand_children() {
    assert_each_child_is_written_once(&Rig::bare(), 5000);
}
