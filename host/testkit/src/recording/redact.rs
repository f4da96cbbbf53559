//! Puts stand-ins in the place of what a [`Redactor`] would hide, so that a recording still replays.

use std::collections::{HashMap, HashSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use kubegraft_core::model::json::text;
use kubegraft_core::model::tracking::{self, HASH, LAST_APPLIED};
use kubegraft_core::model::{CallError, CallTarget, Context, Field, Redactor, StoredCall};
use kubegraft_core::pass::Decision;
use kubegraft_core::planner;
use serde_json::Value;

pub(super) struct StandIns<'a> {
    redactor: &'a Redactor,
    /// Equal values get equal stand-ins, so a module that compares two still finds them so.
    numbers: HashMap<Vec<u8>, usize>,
    /// Texts that the pass would overwrite, and that may hold a Secret's old value.
    old: HashSet<String>,
}

/// Who wrote the configuration in an object.
#[derive(Clone, Copy, PartialEq)]
enum Author {
    User,
    /// A module, or a controller that copies from a module's child, as into a pod.
    Module,
}

impl<'a> StandIns<'a> {
    pub(super) fn new(redactor: &'a Redactor, context: &Context, decision: &Decision) -> Self {
        let mut old = HashSet::new();
        for step in &decision.steps {
            for change in planner::changes(context, step) {
                // Selectors must go on matching a label, unless a value is being copied into it.
                let gets_copy = |new: &Value| redactor.finds_copy(Field::Label, text(new));
                let texts = change.old_texts(step, redactor).into_iter().filter(|(field, _)| {
                    *field != Field::Label || change.after.as_ref().is_some_and(gets_copy)
                });
                old.extend(texts.map(|(_, text)| text));
            }
        }
        if let (Ok(stored), Ok(Some(new))) =
            (decision.inputs.parent.field("status"), decision.status())
        {
            overwritten_by_copies(redactor, &stored, &new, &mut old);
        }
        Self { redactor, numbers: HashMap::new(), old }
    }

    pub(super) fn parent(&mut self, parent: &mut Value) {
        self.whole_object(Author::User, parent);
    }

    pub(super) fn object(&mut self, object: &mut Value) {
        let is_input = object["kind"] == "ConfigMap"
            && object["metadata"]["labels"][tracking::MODULE].is_null();
        self.whole_object(if is_input { Author::User } else { Author::Module }, object);
    }

    pub(super) fn setting(&mut self, name: &str, setting: &mut Value) {
        self.value(Author::User, Field::default().enter(name), setting);
    }

    /// A replay works a query's targets and arguments out again from the recorded objects, and must
    /// arrive at the same. So only the copies in them are replaced.
    pub(super) fn call(&mut self, call: &mut StoredCall) {
        for target in &mut call.targets {
            if let CallTarget::Url(url) = target {
                *url = self.copies(Field::Other, url);
            }
        }
        self.copies_within(&mut call.arguments);
        self.value(Author::User, Field::default(), &mut call.answer);
        if let Some(message) = call.error.as_mut().and_then(CallError::message_mut) {
            *message = self.copies(Field::Text, message);
        }
    }

    fn copies_within(&mut self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.copies(Field::Other, text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.copies_within(item)),
            Value::Object(fields) => fields.values_mut().for_each(|item| self.copies_within(item)),
            _ => {}
        }
    }

    /// The text with a stand-in for each copy of a value.
    pub(super) fn copies(&mut self, field: Field, text: &str) -> String {
        let (redactor, is_base64) = (self.redactor, BASE64_STANDARD.decode(text).is_ok());
        let mut encoded_whole = None;
        let replaced = redactor.replace(field, text, |copy| {
            let stand_in = self.stand_in(copy.value);
            if is_base64 && (copy.encoded || field == Field::Binary) {
                encoded_whole.get_or_insert_with(|| BASE64_STANDARD.encode(&stand_in));
            }
            stand_in
        });
        encoded_whole.unwrap_or(replaced)
    }

    /// Whether the whole text is a stand-in.
    pub(super) fn is_stand_in(&self, text: &str) -> bool {
        let number = text.strip_prefix("redacted-").and_then(|digits| digits.parse().ok());
        number.is_some_and(|number| (1..=self.numbers.len()).contains(&number))
    }

    pub(super) fn stand_in(&mut self, value: &[u8]) -> String {
        let next = self.numbers.len() + 1;
        format!("redacted-{:04}", self.numbers.entry(value.trim_ascii().into()).or_insert(next))
    }

    fn whole_object(&mut self, author: Author, object: &mut Value) {
        let is_secret = object["kind"] == "Secret" && object["apiVersion"] == "v1";
        for (key, value) in object.as_object_mut().into_iter().flatten() {
            match key.as_str() {
                "apiVersion" | "kind" => {}
                "metadata" => self.metadata(author, is_secret, value),
                "data" if is_secret => self.secret_data(value),
                "type" if is_secret => {}
                key => self.value(author, Field::default().enter(key), value),
            }
        }
    }

    fn secret_data(&mut self, data: &mut Value) {
        let values = data.as_object_mut().into_iter().flat_map(|data| data.values_mut());
        for value in values.filter(|value| **value != "") {
            let plain = BASE64_STANDARD.decode(text(value)).unwrap_or_default();
            *value = BASE64_STANDARD.encode(self.stand_in(&plain)).into();
        }
    }

    /// Leaves alone what identifies the object and ties it to others.
    fn metadata(&mut self, author: Author, is_secret: bool, metadata: &mut Value) {
        if let Some(Value::Object(annotations)) = metadata.get_mut("annotations") {
            // Tools keep a copy of the whole Secret in an annotation.
            let repeats = |key: &str, value: &Value| {
                key == Redactor::TOKEN_COPY || text(value).trim().starts_with('{')
            };
            annotations
                .retain(|key, value| key != LAST_APPLIED && !(is_secret && repeats(key, value)));
            // The host's hash of a child would confirm a guess at what was replaced in it.
            if let Some(hash) = annotations.get_mut(HASH).filter(|hash| **hash != "v1:create-only")
            {
                *hash = "v1:redacted".into();
            }
        }
        for (map, marks) in
            [("labels", &tracking::LABELS[..]), ("annotations", &tracking::ANNOTATIONS)]
        {
            let Some(entries) = metadata.get_mut(map).filter(|entries| entries.is_object()) else {
                continue;
            };
            let marks = marks
                .iter()
                .filter_map(|mark| Some((*mark, entries.as_object_mut()?.remove(*mark)?)));
            let marks: Vec<_> = marks.collect();
            self.value(author, Field::default().enter(map), entries);
            marks.into_iter().for_each(|(mark, value)| entries[mark] = value);
        }
        let managers = metadata.get_mut("managedFields").and_then(Value::as_array_mut);
        for fields in managers.into_iter().flatten().filter_map(|entry| entry.get_mut("fieldsV1")) {
            self.managed_keys(Field::default(), fields);
        }
    }

    /// `managedFields` repeats the keys of maps, and the names of lists' items.
    fn managed_keys(&mut self, field: Field, fields: &mut Value) {
        let Value::Object(fields) = fields else { return };
        for (key, mut inner) in std::mem::take(fields) {
            let name = key.strip_prefix("f:");
            self.managed_keys(name.map_or(field, |name| field.enter(name)), &mut inner);
            let is_schema = name.is_some() && !field.has_free_keys();
            fields.insert(if is_schema { key } else { self.copies(Field::Name, &key) }, inner);
        }
    }

    fn value(&mut self, author: Author, field: Field, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.text(author, field, text),
            Value::Number(_) if self.redactor.is_secret_number(field, value) => *value = 0.into(),
            Value::Array(items) => {
                items.iter_mut().for_each(|item| self.value(author, field.of(item), item));
            }
            Value::Object(fields) => {
                for (key, mut value) in std::mem::take(fields) {
                    self.value(author, field.enter(&key), &mut value);
                    let key =
                        if field.has_free_keys() { self.copies(Field::Name, &key) } else { key };
                    fields.insert(key, value);
                }
            }
            _ => {}
        }
    }

    fn text(&mut self, author: Author, field: Field, text: &str) -> String {
        let redactor = self.redactor;
        let is_old = (field != Field::Name && self.old.contains(text))
            || (author == Author::Module && field.is_configuration() && redactor.may_be_old(text));
        // Users put credentials of their own in variables and headers, and a recording gets shared.
        let is_literal = matches!(field, Field::Variable | Field::Header | Field::Credential)
            && !(["", "true", "false"].contains(&text) || redactor.knows_name(text))
            && (field == Field::Credential || text.parse::<u16>().is_err());
        if !is_old && (!is_literal || self.is_one_copy(field, text)) {
            return self.copies(field, text);
        }
        let stand_in = self.stand_in(text.as_bytes());
        if field == Field::Binary { BASE64_STANDARD.encode(stand_in) } else { stand_in }
    }

    fn is_one_copy(&self, field: Field, text: &str) -> bool {
        self.redactor.replace(field, text, |_| String::new()).is_empty()
    }
}

/// Finds the texts in a stored status whose place a copy of a value is about to take.
fn overwritten_by_copies(
    redactor: &Redactor,
    stored: &Value,
    new: &Value,
    old: &mut HashSet<String>,
) {
    match (stored, new) {
        (Value::String(stored), Value::String(new))
            if stored != new && redactor.finds_copy(Field::Other, new) =>
        {
            old.insert(stored.clone());
        }
        (Value::Array(stored), Value::Array(new)) => {
            for (stored, new) in stored.iter().zip(new) {
                overwritten_by_copies(redactor, stored, new, old);
            }
        }
        (Value::Object(stored), _) => {
            for (key, stored) in stored {
                overwritten_by_copies(redactor, stored, &new[key], old);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn encode(text: &str) -> String {
        BASE64_STANDARD.encode(text)
    }

    #[test]
    fn values_go_from_secrets_and_from_their_copies_and_names_stay() {
        let mut secret = json!({
            "apiVersion": "v1", "kind": "Secret",
            "metadata": { "name": "postgres", "annotations": {
                LAST_APPLIED: "pin=42", HASH: "v1:0", "kapp.k14s.io/original": "{\"pin\":42}", "note": "n",
            } },
            "data": { "a": encode("hunter22\n"), "b": encode("42"), "c": encode("postgres"), "d": encode("42") },
        });
        let mut redactor = Redactor::default();
        redactor.add_secret(&secret);
        redactor.add_name("postgres");
        let mut stand_ins =
            StandIns { redactor: &redactor, numbers: HashMap::new(), old: HashSet::new() };
        stand_ins.object(&mut secret);
        let encoded = |number| encode(&format!("redacted-000{number}"));
        assert_eq!(
            secret["data"],
            json!({ "a": encoded(1), "b": encoded(2), "c": encoded(3), "d": encoded(2) })
        );
        assert_eq!(
            secret["metadata"],
            json!({ "name": "postgres", "annotations": { HASH: "v1:redacted", "note": "n" } })
        );

        let mut parent = json!({ "spec": {
            "secretName": "postgres", "url": "db://postgres:42@host:5442", "raw": [encode("u:hunter22")],
            "env": [{ "name": "LICENSE", "value": "the user's own" }, { "name": "PORT", "value": "80" }],
        } });
        stand_ins.parent(&mut parent);
        assert_eq!(
            parent["spec"],
            json!({
                "secretName": "postgres", "url": "db://redacted-0003:redacted-0002@host:5442",
                "raw": [encoded(1)],
                "env": [{ "name": "LICENSE", "value": "redacted-0004" }, { "name": "PORT", "value": "80" }],
            })
        );
    }
}
