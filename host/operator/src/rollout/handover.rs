//! Keeps track, in the status, of the parents that the revision in service has yet to plan for.

use std::collections::BTreeSet;

use kubegraft_api::AwaitedParents;

/// With more parents than this, the status goes on saying that all are awaited.
const MAX_LISTED: usize = 100;

/// What a promotion stores.
pub fn all() -> AwaitedParents {
    AwaitedParents { all: true, uids: vec![] }
}

/// What is left once every parent has had a pass, and those with the UIDs in `unplanned` got no
/// plan. It never grows, so parents that come and go cause no status writes.
pub fn narrow(awaited: AwaitedParents, unplanned: &BTreeSet<String>) -> Option<AwaitedParents> {
    let left = unplanned.iter().filter(|uid| awaited.all || awaited.uids.contains(uid));
    let uids: Vec<String> = left.cloned().collect();
    match uids.len() {
        0 => None,
        1..=MAX_LISTED => Some(AwaitedParents { all: false, uids }),
        _ => Some(awaited),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn uids(range: std::ops::Range<usize>) -> BTreeSet<String> {
        range.map(|number| number.to_string()).collect()
    }

    #[test]
    fn the_awaited_parents_only_ever_get_fewer() {
        assert_eq!(narrow(all(), &uids(0..MAX_LISTED + 1)), Some(all()));
        let listed = narrow(all(), &uids(0..2)).unwrap();
        assert!(!listed.all && listed.uids == ["0", "1"]);
        assert_eq!(narrow(listed.clone(), &uids(0..500)), Some(listed.clone()));
        assert_eq!(narrow(listed.clone(), &uids(1..5)).unwrap().uids, ["1"]);
        assert_eq!(narrow(listed, &uids(2..5)), None);
        assert_eq!(narrow(all(), &uids(0..0)), None);
    }
}
