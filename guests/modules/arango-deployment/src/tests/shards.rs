use super::*;
use crate::shards::{self, Shards};

fn read(change: Value) -> Result<Shards, CallError> {
    let collection = json!({
        "name": "c", "replicationFactor": 2,
        "shards": { "s1": ["A", "B"], "s2": ["B", "C"], "s3": ["_C", "A"] },
    });
    let current = json!({
        "s1": { "servers": ["A", "B", "D"] }, "s2": { "servers": ["B"] }, "s3": { "servers": ["_C", "A"] },
    });
    let mut tree = json!({
        "Plan": { "Databases": { "_system": {} }, "Collections": { "_system": { "7": collection } } },
        "Current": { "Collections": { "_system": { "7": current } } },
        "Target": {
            "CleanedServers": ["D"],
            "ToDo": { "1": { "type": "resignLeadership", "server": "A" } },
            "Pending": { "2": { "type": "moveShard", "fromServer": "B" } },
            "Failed": { "3": { "type": "cleanOutServer", "server": "B", "reason": "no room" } },
        },
    });
    merge(&mut tree, &change);
    shards::read(|_| Ok(json!([{ "arango": tree }])))
}

#[test]
fn the_agencys_tree_is_summed_up_by_server() {
    let shards = read(json!({})).unwrap();
    let [a, b, c, d] = ["A", "B", "C", "D"].map(|id| shards.of(id));
    assert_eq!((a.shards, a.leads, a.has_job, a.behind, a.only_copy), (2, 1, true, None, None));
    assert_eq!((b.has_job, b.only_copy.as_deref()), (false, Some("_system/c/s2")));
    assert_eq!(b.failure.as_deref(), Some("no room"));
    assert_eq!((c.shards, c.leads, c.behind.as_deref()), (2, 1, Some("_system/c/s2")));
    assert_eq!((d.is_cleaned_out, d.shards), (true, 1));
    assert_eq!((shards.most_copies, shards.maintenance), ((2, "_system/c".into()), false));
    assert!(read(json!({ "Current": null })).unwrap().of("A").behind.is_some());
}

#[test]
fn a_tree_that_is_not_understood_never_reads_as_no_shards() {
    for change in [
        json!({ "Plan": null }),
        json!({ "Target": null }),
        json!({ "Plan": { "Collections": null } }),
        json!({ "Plan": { "Databases": { "other": {} } } }),
        json!({ "Plan": { "Collections": { "_system": { "7": { "shards": null } } } } }),
        json!({ "Current": { "Collections": { "_system": { "7": { "s1": { "servers": "A" } } } } } }),
    ] {
        assert!(read(change.clone()).is_err(), "{change}");
    }
}
