//! Hides the texts in annotations and statuses that no plan accounts for.
//!
//! A module may once have copied a Secret's value there, and have left it since the Secret changed.
//! Nothing tells such a value from the state that modules keep in the same places. So each text is
//! replaced, and is put back only if the replay's plan depends on it.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use kubegraft_core::model::{Field, Guest, Redactor};
use kubegraft_core::planner::CheckedEntry;
use serde_json::Value;

use super::format::Recording;
use super::redact::StandIns;
use super::summary::Summary;

/// The part of an object that a text is in.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Other,
    /// A custom resource's status, where any field may hold anything.
    CustomStatus,
    /// A built-in kind's status, or a condition. Only a `message` is free text there.
    TypedStatus,
}

impl Recording {
    /// `self.result` must be set, and still holds afterwards.
    pub(super) fn hide_leftovers(
        &mut self,
        guest: &Arc<dyn Guest>,
        stand_ins: &mut StandIns,
    ) -> Result<()> {
        let (context, decision) = self.replay(guest.clone())?;
        let mut redactor = decision.object_redactor(&context);
        decision.plan.statuses.iter().for_each(|status| redactor.add_planned(status));
        for entry in &decision.checked.entries {
            if let CheckedEntry::Checkpoint(status) = entry {
                redactor.add_planned(status);
            }
        }
        let mut replacements = BTreeMap::new();
        self.each_free_text(&mut |text| {
            if may_be_old_value(&redactor, text) && !stand_ins.is_stand_in(text) {
                replacements.insert(text.clone(), stand_ins.stand_in(text.as_bytes()));
            }
        });
        self.replace_unneeded(guest, &Vec::from_iter(replacements))
    }

    /// Makes those replacements that leave the result as it is, and finds the others by bisection.
    fn replace_unneeded(
        &mut self,
        guest: &Arc<dyn Guest>,
        replacements: &[(String, String)],
    ) -> Result<()> {
        if replacements.is_empty() {
            return Ok(());
        }
        let mut replaced = self.clone();
        replaced.each_free_text(&mut |text| {
            if let Some((_, stand_in)) = replacements.iter().find(|(old, _)| old == text) {
                text.clone_from(stand_in);
            }
        });
        let (context, decision) = replaced.replay(guest.clone())?;
        if Summary::of(&context, &decision) == self.result {
            *self = replaced;
        } else if replacements.len() > 1 {
            let (first, second) = replacements.split_at(replacements.len() / 2);
            self.replace_unneeded(guest, first)?;
            self.replace_unneeded(guest, second)?;
        }
        Ok(())
    }

    fn each_free_text(&mut self, visit: &mut dyn FnMut(&mut String)) {
        let reads = self.reads.iter_mut().flat_map(|read| {
            let group = read.of.group();
            let is_custom = group.contains('.') && !group.ends_with(".k8s.io");
            let status = if is_custom { Part::CustomStatus } else { Part::TypedStatus };
            read.objects.iter_mut().map(move |object| (object, status))
        });
        for (object, status) in [(&mut self.parent, Part::CustomStatus)].into_iter().chain(reads) {
            for (key, value) in object.as_object_mut().into_iter().flatten() {
                let part = if key == "status" { status } else { Part::Other };
                walk(part, Field::default().enter(key), key, value, visit);
            }
        }
    }
}

fn walk(
    part: Part,
    field: Field,
    key: &str,
    value: &mut Value,
    visit: &mut dyn FnMut(&mut String),
) {
    match value {
        Value::String(text) => {
            let is_free = match part {
                _ if field == Field::Annotation => !key.starts_with("kubegraft.dev/"),
                Part::CustomStatus => field != Field::Name,
                Part::TypedStatus => key == "message",
                Part::Other => false,
            };
            if is_free {
                visit(text);
            }
        }
        Value::Array(items) => {
            let is_conditions = part == Part::CustomStatus && key == "conditions";
            let part = if is_conditions { Part::TypedStatus } else { part };
            items.iter_mut().for_each(|item| walk(part, field.of(item), key, item, visit));
        }
        Value::Object(fields) => {
            for (key, value) in fields {
                walk(part, field.enter(key), key, value, visit);
            }
        }
        _ => {}
    }
}

/// Counts, switches, times and the names of objects tell nothing, and other code may need them.
fn may_be_old_value(redactor: &Redactor, text: &str) -> bool {
    let is_plain = text.len() < 3
        || ["true", "false"].contains(&text)
        || text.parse::<jiff::Timestamp>().is_ok()
        || redactor.knows_name(text);
    !is_plain && redactor.may_be_old(text)
}

#[cfg(test)]
mod tests {
    use kubegraft_core::model::{Entry, Hook, NoCaller, Outcome, Plan, World};
    use kubegraft_core::pass::Pass;
    use serde_json::json;

    use super::*;
    use crate::native_guest::{config_map, guest};
    use crate::recording::playback::Playback;

    /// Keeps its ConfigMap, plans `status.version`, and waits while `status.phase` says so.
    fn reconcile(world: &dyn World, _: Hook) -> (Outcome, Plan) {
        let outcome = match world.inputs().parent.field("status").unwrap()["phase"].as_str() {
            Some("Upgrading") => Outcome::Waiting("an upgrade".into()),
            _ => Outcome::Done,
        };
        let entries = vec![Entry::Keep(config_map("conf"))];
        (
            outcome,
            Plan { entries, statuses: vec![json!({ "version": "1.2.3" })], ..Plan::default() },
        )
    }

    /// A recording of a pass of a module that reads this kind, as JSON.
    fn record(kind: &str, plural: &str) -> String {
        let reads = json!({ "reads": [{ "apiVersion": "v1", "kind": kind, "plural": plural }] });
        let guest = guest(&reads, reconcile);
        let live: Recording = serde_json::from_value(json!({
            "recordingVersion": 1, "module": "db", "sha256": "", "settings": {}, "revision": "",
            "adoptedManagers": [], "namespaces": [], "passMillis": 1000, "memoryBytes": 1,
            "nowUnixMs": 0, "taken": [], "result": Summary::default(),
            "parentKind": guest.manifest().parent.kind,
            "parent": {
                "apiVersion": "example.com/v1", "kind": "Db",
                "metadata": { "name": "a", "namespace": "n", "uid": "u" },
                "status": {
                    "phase": "Upgrading", "version": "1.2.3", "since": "2030-01-01T00:00:00Z",
                    "connection": { "url": "db://app:old-in-status@db" },
                    "conditions": [{ "type": "Ready", "status": "False", "message": "old-in-message" }],
                },
            },
            "reads": [{ "of": guest.manifest().owns[0].kind, "read": "children", "objects": [{
                "apiVersion": "v1", "kind": "ConfigMap",
                "metadata": {
                    "name": "conf", "namespace": "n", "uid": "c",
                    "labels": { "kubegraft.dev/module": "db", "kubegraft.dev/parent-uid": "u" },
                    "annotations": {
                        "kubegraft.dev/parent": "n/a", "kubegraft.dev/child": "n/conf",
                        "note": "old-in-annotation",
                    },
                    "managedFields": [{ "manager": "kubegraft/db", "operation": "Apply" }],
                },
            }] }],
        }))
        .unwrap();
        let (context, decision) = live.replay(guest.clone()).unwrap();
        let reader = Playback::new(&decision.inputs.parent, &live.reads);
        let (reader, caller) = (Arc::new(reader.unwrap()), Arc::new(NoCaller("")));
        let pass = Pass { context, guest: guest.clone(), reader, caller };

        let recording = Recording::new(&pass, "", &decision).unwrap();
        let (context, replayed) = recording.replay(guest).unwrap();
        assert_eq!(recording.result.outcome, "waiting: an upgrade");
        assert_eq!(recording.result, Summary::of(&context, &replayed));
        serde_json::to_string(&recording).unwrap()
    }

    const OLD_VALUES: [&str; 3] = ["old-in-status", "old-in-message", "old-in-annotation"];

    #[test]
    fn an_old_value_that_the_pass_leaves_in_place_is_hidden_and_the_modules_state_stays() {
        let recording = record("Secret", "secrets");
        for old in OLD_VALUES {
            assert!(!recording.contains(old), "{old} is in {recording}");
        }
        for kept in ["Upgrading", "1.2.3", "2030-01-01T00:00:00Z", "Ready", "n/a"] {
            assert!(recording.contains(kept), "{kept} is not in {recording}");
        }
    }

    #[test]
    fn a_module_that_cannot_see_secrets_keeps_its_annotations_and_status() {
        let recording = record("Service", "services");
        assert!(OLD_VALUES.iter().all(|text| recording.contains(text)), "{recording}");
    }
}
