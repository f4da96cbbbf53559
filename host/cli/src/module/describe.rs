//! One PolicyModule in full, as `kubegraft status NAME` prints it.

use jiff::{SignedDuration, Timestamp};
use kubegraft_api::{HistoryEntry, Phase, PolicyModule, PolicyModuleStatus, Revision, Rollout};
use kubegraft_core::model::{grouping, text};
use serde_json::json;

use crate::output;

/// `ready` is the state of its Ready condition, in words.
pub fn print(module: &PolicyModule, ready: &str) {
    let (spec, status) = (&module.spec, module.status.clone().unwrap_or_default());
    let namespaces =
        if spec.namespaces.is_empty() { "all".into() } else { spec.namespaces.join(", ") };
    let mut fields = vec![
        ("Name:", module.name().into()),
        ("Ready:", ready.into()),
        (
            "Parents:",
            status
                .parent_kinds()
                .reduce(|all, next| format!("{all}, {next}"))
                .unwrap_or("-".into()),
        ),
        ("Mode:", format!("{:?}", spec.mode)),
        ("Class:", module.class().into()),
        ("Namespaces:", namespaces),
        ("Failing:", status.failing.unwrap_or(0).to_string()),
    ];
    if let Some(rollout) = status.rollout.as_ref().filter(|one| one.phase == Phase::Progressing) {
        let canaries = grouping::list(&rollout.canaries, rollout.switched as usize);
        fields.push(("Canaries:", if rollout.switched == 0 { "none".into() } else { canaries }));
        fields.push(("Soak:", soak(module, rollout, Timestamp::now())));
    }
    fields.extend(
        spec.allow_kinds
            .iter()
            .map(|one| ("Slot:", format!("{} has {}", one.slot, one.kind.kind()))),
    );
    fields.extend(status.preview.iter().map(|preview| ("Preview:", preview.to_string())));
    fields.extend(status.abandoned.iter().map(|note| ("Abandoned:", note.clone())));
    fields.iter().for_each(|(label, value)| output::result(format!("{label:12}{value}")));
    print_revisions(&status);
    print_failures(&status);
}

fn soak(module: &PolicyModule, rollout: &Rollout, now: Timestamp) -> String {
    let started = rollout.soak_started.as_ref().and_then(|time| time.parse::<Timestamp>().ok());
    let length = SignedDuration::try_from(module.spec.rollout.soak()).unwrap_or_default();
    match started.map(|started| (length - now.duration_since(started)).min(length).as_secs()) {
        _ if module.spec.rollout.holds(rollout) => "over; it waits to be promoted".into(),
        None => "waits until the canaries have had their passes".into(),
        Some(..=0) => "over".into(),
        Some(left) => format!("{:#} of {length:#} left", SignedDuration::from_secs(left)),
    }
}

/// An entry with no start is for a revision that served before the history began.
fn has_served(entry: &HistoryEntry) -> bool {
    entry.in_service.is_some() || entry.started.is_none()
}

/// Each entry of the history, then one for each revision or past service that has none.
fn entries(status: &PolicyModuleStatus) -> Vec<HistoryEntry> {
    let mut entries = status.history.clone();
    for (place, revision) in status.all_revisions().enumerate() {
        let is_earlier = (1..status.revisions.len()).contains(&place);
        let mut own = entries.iter().filter(|entry| entry.revision == revision.id);
        if !own.any(|entry| !is_earlier || has_served(entry)) {
            entries.push(HistoryEntry { revision: revision.id.clone(), ..HistoryEntry::default() });
        }
    }
    entries
}

/// The state of one of the [`entries`]. A revision has an entry for each time that it was loaded.
fn state(status: &PolicyModuleStatus, entries: &[HistoryEntry], index: usize) -> String {
    let entry = &entries[index];
    let is_it = |revision: &Revision| revision.id == entry.revision;
    let later = || entries[..index].iter().filter(|later| later.revision == entry.revision);
    let coming = status.rollout.as_ref().filter(|rollout| is_it(&rollout.revision));
    match (coming, status.revisions.iter().position(is_it)) {
        (Some(rollout), _) if later().next().is_none() => format!("{:?}", rollout.phase),
        (_, Some(0)) if entry.ended.is_none() => "Active".into(),
        (_, Some(_)) if has_served(entry) && !later().any(has_served) => "Earlier".into(),
        _ if entry.ended.is_none() => "Pending".into(),
        _ => "Ended".into(),
    }
}

fn print_revisions(status: &PolicyModuleStatus) {
    let entries = entries(status);
    let rows = entries.iter().enumerate().map(|(index, entry)| {
        let revision = status.all_revisions().find(|revision| revision.id == entry.revision);
        [
            Some(entry.revision.clone()),
            entry.version.clone(),
            Some(state(status, &entries, index)),
            entry.started.clone(),
            entry.in_service.clone(),
            entry.ended.clone(),
            revision.map(|revision| revision.source.sha256.chars().take(12).collect()),
            revision.map(|revision| json!(revision.settings).to_string()),
        ]
        .map(|cell| cell.unwrap_or("-".into()))
    });
    output::raw("\n");
    output::table(
        ["REVISION", "VERSION", "STATE", "STARTED", "IN SERVICE", "ENDED", "SHA256", "SETTINGS"],
        rows.collect(),
    );
    let ends =
        entries.iter().filter_map(|entry| Some([entry.revision.clone(), entry.message.clone()?]));
    print_unless_empty(["REVISION", "WHY IT ENDED"], ends.collect());
}

fn print_failures(status: &PolicyModuleStatus) {
    let rows = status.failures.iter().map(|group| {
        let parents = grouping::list(&group.parents, group.count as usize);
        [group.count.to_string(), parents, group.reason.clone(), group.message.clone()]
    });
    print_unless_empty(["FAILING", "PARENTS", "REASON", "MESSAGE OF THE FIRST"], rows.collect());
    let listed: u32 = status.failures.iter().map(|group| group.count).sum();
    match status.failing.unwrap_or(0).saturating_sub(listed) as usize {
        0 => {}
        more => output::result(format!(
            "{} not listed; see their events",
            text::count(more, "failing parent")
        )),
    }
}

fn print_unless_empty<const N: usize>(head: [&str; N], rows: Vec<[String; N]>) {
    if !rows.is_empty() {
        output::raw("\n");
        output::table(head, rows);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    fn revision(id: &str) -> Value {
        json!({ "id": id, "source": { "sha256": id } })
    }

    /// The rows while `new` serves, and `old` is kept for a rollback.
    fn rows(history: &[&Value], rollout: &Value) -> Vec<String> {
        let revisions = [revision("new"), revision("old")];
        let status = json!({ "revisions": revisions, "history": history, "rollout": rollout });
        let status = serde_json::from_value(status).unwrap();
        let entries = entries(&status);
        let row = |at: usize| format!("{} {}", entries[at].revision, state(&status, &entries, at));
        (0..entries.len()).map(row).collect()
    }

    #[test]
    fn earlier_is_the_row_on_which_a_kept_revision_last_served() {
        let served = json!({ "revision": "old", "started": "1", "inService": "1", "ended": "2" });
        let active = json!({ "revision": "new", "started": "2", "inService": "2" });
        let waiting = json!({ "revision": "old", "started": "3" });
        let withdrawn = json!({ "revision": "old", "started": "3", "ended": "4" });
        let (blocked, none) =
            (json!({ "revision": revision("old"), "phase": "Blocked" }), json!(null));

        let during = rows(&[&waiting, &active, &served], &blocked);
        assert_eq!(during, ["old Blocked", "new Active", "old Earlier"]);
        let after = ["old Ended", "new Active", "old Earlier"];
        assert_eq!(rows(&[&withdrawn, &active, &served], &none), after);
        // The history has forgotten its service.
        assert_eq!(rows(&[&withdrawn, &active], &none), after);
        let twice = rows(&[&active, &served, &served], &none);
        assert_eq!(twice, ["new Active", "old Earlier", "old Ended"]);
        assert_eq!(rows(&[], &none), ["new Active", "old Earlier"]);
    }
}
