//! The state of the cluster, less what differs between any two runs.

use std::collections::BTreeMap;

use super::story::{self, CHILDREN, STORIES, Stage};
use crate::rig::*;

/// How often each line `KIND NAME PATH = VALUE` occurs.
#[derive(Clone, Default)]
pub struct Snapshot(BTreeMap<String, usize>);

impl Snapshot {
    pub fn take(t: &Rig, host: &Host, stage_began: Mark, stage: Stage) -> Self {
        let mut objects: Vec<Value> =
            CHILDREN.iter().flat_map(|kind| story::made(t, kind)).collect();
        // What has an owner is left to the garbage collector.
        objects.retain(|object| {
            stage != Stage::Deletion || object["metadata"]["ownerReferences"].is_null()
        });
        objects.iter_mut().for_each(|child| child["status"] = Value::Null);
        objects.extend(STORIES.iter().filter_map(|story| t.find(story.kind, story.name)));

        let mut lines = vec![];
        for object in &mut objects {
            if object["kind"] == "Secret" {
                let data = object["data"].as_object_mut().into_iter().flatten();
                data.for_each(|(_, value)| *value = "generated".into());
            }
            flatten(&format!("{} {} ", object["kind"], name_of(object)), object, &mut lines);
        }
        let varying = std::fs::read_to_string(repo("tests/e2e/faults/varying.txt")).unwrap();
        for text in varying.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            lines.retain(|line| !line.contains(text));
        }
        // Something that was lost and made again would look the same, so these count too.
        for call in host.writes_since(stage_began) {
            let precious = ["persistentvolumeclaims", "secrets", "statefulsets"];
            let lost = call.verb == "delete" && call.code < 300 && stage != Stage::Deletion;
            if (call.code == 201 || lost) && precious.contains(&call.resource.as_str()) {
                lines.push(format!("{} of {} {} ", call.verb, call.resource, call.name));
            }
        }

        // The names of an ArangoDB member's objects end in its id, and its pod's in a digest of that.
        let names = objects.iter().map(name_of).filter_map(|name| name.strip_prefix("graph-"));
        let ids = names.filter_map(|name| Some(name.split_once('-')?.1));
        let mut ids: Vec<&str> =
            ids.filter(|id| !id.ends_with("keyfile") && id.len() >= 8).collect();
        ids.sort_by_key(|id| std::cmp::Reverse(id.len()));
        let mut snapshot = Self::default();
        for line in lines {
            let line = ids.iter().fold(line, |line, id| line.replace(id, "ID"));
            *snapshot.0.entry(without_hashes(&line)).or_default() += 1;
        }
        snapshot
    }

    pub fn matches(&self, expected: &Self) -> anyhow::Result<()> {
        let only = |sign, a: &Self, b: &Self| -> Vec<String> {
            let more = a.0.iter().filter(|(line, count)| b.0.get(*line) < Some(count));
            more.take(15).map(|(line, count)| format!("\n{sign} {count}x {line}")).collect()
        };
        let differences = [only('+', self, expected), only('-', expected, self)].concat();
        anyhow::ensure!(differences.is_empty(), "{}", differences.concat());
        Ok(())
    }
}

fn flatten(path: &str, value: &Value, lines: &mut Vec<String>) {
    match value {
        Value::Object(fields) => {
            for (key, value) in fields.iter().filter(|(key, _)| *key != "managedFields") {
                flatten(&format!("{path}.{key}"), value, lines);
            }
        }
        // The order of conditions is that of their first appearance.
        Value::Array(items) if path.ends_with(".conditions") => {
            items
                .iter()
                .for_each(|item| flatten(&format!("{path}[{}]", item["type"]), item, lines));
        }
        Value::Array(items) => {
            (0..).zip(items).for_each(|(at, item)| flatten(&format!("{path}[{at}]"), item, lines));
        }
        _ => lines.push(format!("{path} = {value}")),
    }
}

/// UIDs, and digests that cover UIDs or generated values, become `#`.
fn without_hashes(line: &str) -> String {
    let is_part = |c: char| c.is_ascii_hexdigit() || c == '-';
    let words = line.split_inclusive(|c| !is_part(c));
    let masked = words.map(|word| match word.trim_end_matches(|c| !is_part(c)).len() {
        length @ 16.. => format!("#{}", &word[length..]),
        _ => word.to_owned(),
    });
    masked.collect()
}
