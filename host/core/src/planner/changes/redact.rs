//! Makes a change fit to show.

use std::collections::HashSet;

use serde_json::Value;

use super::Change;
use crate::model::{Field, Redactor};
use crate::planner::{Operation, Step};

/// Stands for text of the live object that no plan accounts for.
const OLD: &str = "(hidden, old)";

impl Change {
    /// Hides the copies of Secrets' values on both sides, and what may be their old values.
    pub fn redact(&mut self, step: &Step, redactor: &Redactor) {
        let old: HashSet<_> = self.old_texts(step, redactor).into_iter().map(|old| old.1).collect();
        self.path = redactor.field(Field::Name, &self.path);
        self.after.iter_mut().for_each(|after| redactor.value(self.field, after));
        let Some(before) = &mut self.before else { return };
        let new = self.after.as_ref().and_then(Value::as_str).unwrap_or_default();
        rewrite(before, &|text| {
            let lines = text.split('\n').map(|line| match redactor.may_be_old(line) {
                true => format!("{}{OLD}", shared_key(line, new)),
                false => line.into(),
            });
            if old.contains(text) { Vec::from_iter(lines).join("\n") } else { text.into() }
        });
        redactor.value(self.field, before);
        if let Some(after) = self.after.as_mut().filter(|after| **after == *before) {
            rewrite(after, &|text| text.replace(Redactor::HIDDEN, "(hidden, changed)"));
        }
    }

    /// The texts that this change removes, and that may hold a value that its Secret no longer has.
    pub fn old_texts(&self, step: &Step, redactor: &Redactor) -> Vec<(Field, String)> {
        // What a repair removes is someone else's edit, and no work of the module's.
        let repairs = matches!(step.operation, Operation::Apply { drift: Some(_), .. });
        let Some(before) = &self.before else { return vec![] };
        if step.id.kind.is_secret() || (repairs && !redactor.has_values()) {
            return vec![];
        }
        let mut gets_copy = false;
        if let Some(after) = &self.after {
            self.field.each_text(after, &mut |field, text| {
                gets_copy |= redactor.finds_copy(field, text);
            });
        }
        // Nothing is known of the fields of a custom resource.
        let group = step.id.kind.group();
        let custom = group.contains('.') && !group.ends_with(".k8s.io");
        let mut old = vec![];
        self.field.each_text(before, &mut |field, text| {
            let free = field.is_free_text() || gets_copy || (custom && field == Field::Other);
            if free && redactor.may_be_old(text) {
                old.push((field, text.to_owned()));
            }
        });
        old
    }
}

/// The `key=` or `key:` that an old line begins with, if a new line does too.
fn shared_key<'a>(line: &'a str, new: &str) -> &'a str {
    let Some(sign) = line.find(['=', ':']) else { return "" };
    let key = &line[..line.len() - line[sign + 1..].trim_start().len()];
    if new.lines().any(|new| new.starts_with(key)) { key } else { "" }
}

fn rewrite(value: &mut Value, edit: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = edit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite(item, edit)),
        Value::Object(fields) => fields.values_mut().for_each(|field| rewrite(field, edit)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::{Context, Kind, Manifest, Object};
    use crate::planner::changes;

    /// The changes of a patch, for a module that reads this kind and holds the value `new-password`.
    fn shown(reads: &str, mut live: Value, patch: Value) -> Value {
        let manifest = json!({
            "manifestVersion": 1, "name": "m",
            "parent": { "apiVersion": "a.io/v1", "kind": "A", "plural": "as" },
            "reads": [{ "apiVersion": "v1", "kind": reads, "plural": "things" }],
        });
        let context = Context::new(Manifest::parse(&manifest.to_string()).unwrap().into());
        let mut redactor = Redactor::default();
        redactor.add_manifest(&context.manifest);
        redactor.add_planned(&patch);
        if reads == "Secret" {
            redactor.add_value(b"new-password");
        }
        live["metadata"] = json!({ "name": "c" });
        let live = Object::from_value(&Kind::namespaced("v1", "Pod", "pods"), &live).unwrap();
        let (id, operation) = (live.id.clone(), Operation::Patch(patch));
        let step = Step { id, live: Some(live), operation, independent: false, confirm: false };
        let mut changes = changes(&context, &step);
        changes.iter_mut().for_each(|change| change.redact(&step, &redactor));
        json!(changes)
    }

    #[test]
    fn a_rotated_password_is_hidden_on_both_sides_and_the_rest_of_its_file_is_shown() {
        let file = |password| json!({ "data": { "conf": format!("port = 1\npw = {password}\n") } });
        assert_eq!(
            shown("Secret", file("old-password"), file("new-password")),
            json!([{
                "path": "data.conf",
                "before": "port = 1\npw = (hidden, old)\n",
                "after": "port = 1\npw = (hidden)\n",
            }])
        );
    }

    #[test]
    fn a_removed_variable_is_hidden_only_if_the_module_can_see_secrets() {
        let (live, patch) =
            (json!({ "env": [{ "name": "A", "value": "was" }] }), json!({ "env": [] }));
        let removed = |reads| shown(reads, live.clone(), patch.clone())[0]["before"].clone();
        assert_eq!(removed("Secret"), json!({ "name": "A", "value": "(hidden, old)" }));
        assert_eq!(removed("ConfigMap"), live["env"][0]);
    }

    #[test]
    fn a_changed_token_is_shown_as_changed_and_an_image_as_it_is() {
        let container = |image, token| json!({ "image": image, "httpHeaders": [{ "name": "X-Auth", "value": token }] });
        assert_eq!(
            shown("Secret", container("db:1", "first"), container("db:2", "second")),
            json!([
                { "path": "httpHeaders[X-Auth].value", "before": "(hidden)", "after": "(hidden, changed)" },
                { "path": "image", "before": "db:1", "after": "db:2" },
            ])
        );
    }
}
