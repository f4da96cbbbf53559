//! Swaps that follow each other while the parents are being edited.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::helpers::{STAGES, edit_spec, tenants};
use crate::rig::*;

#[test]
fn swaps_under_constant_edits_lose_nothing_reopen_no_watch_and_never_mix_revisions() {
    swap_under_constant_edits::<40, 6>();
}

mod soak {
    #[test]
    #[ignore = "takes minutes; make soak"]
    fn twenty_swaps_of_two_hundred_parents_lose_nothing_and_never_mix_revisions() {
        super::swap_under_constant_edits::<200, 20>();
    }
}

fn swap_under_constant_edits<const PARENTS: usize, const SWAPS: usize>() {
    let t = Rig::shared();
    let proxy = t.proxy();
    let host = t.host_with(Some(&proxy), &["--watch-timeout", "3600"]);
    tenants(&t, &host, PARENTS, &[]);
    let (mark, pid, done) = (t.mark(), host.pid(), AtomicBool::new(false));

    let values = std::thread::scope(|scope| {
        let editor = scope.spawn(|| {
            let (mut random, mut values) = (fastrand::Rng::with_seed(5), [0; PARENTS]);
            while !done.load(Ordering::SeqCst) {
                let index = random.usize(..PARENTS);
                values[index] += 1;
                t.patch(
                    "Tenant",
                    &format!("t{index}"),
                    json!({ "spec": { "value": values[index] } }),
                );
                // The rate of the load, not a wait for anything.
                std::thread::sleep(Duration::from_millis(20));
            }
            values
        });
        // Each swap comes as soon as the last has switched, while its passes are still under way.
        let swapped = scope.spawn(|| {
            for tag in 2..=SWAPS + 1 {
                edit_spec(&t, json!({ "settings": { "tag": tag } }));
                t.wait_until("PolicyModule", &t.name(STAGES), |module| {
                    module["status"]["revisions"][0]["settings"]["tag"] == tag
                });
            }
        });
        let swapped = swapped.join();
        done.store(true, Ordering::SeqCst);
        swapped.and(editor.join()).unwrap()
    });

    wait_for("each child to show the last edit and the last revision", || {
        let maps = t.select("ConfigMap", "kubegraft.dev/module");
        let data = |index: usize| json!({ "tag": (SWAPS + 1).to_string(), "value": values[index].to_string() });
        maps.len() == PARENTS
            && maps.iter().all(|map| map["data"] == data(name_of(map)[1..].parse().unwrap()))
    });
    assert!(values.iter().sum::<usize>() >= SWAPS);
    assert_eq!((host.pid(), host.watches_since(mark)), (pid, vec![]));

    // Had two revisions overlapped on a parent, an older tag would follow a newer one.
    let (mut latest, mut seen) = (HashMap::new(), std::collections::BTreeSet::new());
    for request in proxy.requests(Match::write().path(&format!("/namespaces/{}/", t.namespace()))) {
        let body: Value = serde_json::from_slice(&request.body).unwrap();
        let Some(tag) = body["data"]["tag"].as_str().or(body[0]["value"]["tag"].as_str()) else {
            continue;
        };
        // The path goes on: NAMESPACE/RESOURCE/NAME.
        let name = request.uri.split(['/', '?']).skip_while(|part| *part != "namespaces").nth(3);
        let (tag, name) = (tag.parse::<usize>().unwrap(), name.unwrap().to_owned());
        let earlier = latest.insert(name.clone(), tag).unwrap_or(0);
        assert!(earlier <= tag, "{name} was written by revision {tag} after revision {earlier}");
        seen.insert(tag);
    }
    assert_eq!(latest.len(), PARENTS);
    assert!(seen.len() > SWAPS / 2, "only revisions {seen:?} wrote");
}
