//! Removes Secret values from what people see: messages, diffs and recordings.
//!
//! Three things are hidden. A *copy* of a value that the pass held is found by searching. A value
//! that the module *derived* from one is known by its look or its place. An *old* value, which is
//! left in a child after its Secret changed, cannot be told from other text, so a child's text is
//! shown only if a plan accounts for it.

mod encodings;
mod field;
mod parts;
mod search;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

pub use field::Field;
use search::{Found, LONG, Values};

use super::{Manifest, json, tracking};

#[derive(Default)]
pub struct Redactor {
    values: Values,
    /// The names of live objects and of Secrets' keys. They are no secret, and a gap in one would
    /// tell the value that fills it.
    names: HashSet<String>,
    /// The lines of text that the module plans now.
    planned: HashSet<String>,
    /// Live children may hold values that this pass never saw.
    expects_old_values: bool,
}

impl Redactor {
    /// What stands in a value's place.
    pub const HIDDEN: &str = "(hidden)";
    /// The annotation in which OpenShift repeats a Secret's token.
    pub const TOKEN_COPY: &str = "openshift.io/token-secret.value";

    /// Learns the values of a Secret, or of a patch of one.
    pub fn add_secret(&mut self, secret: &Value) {
        let annotations = &secret["metadata"]["annotations"];
        self.add_value(json::text(&annotations[Self::TOKEN_COPY]).as_bytes());
        let applied = serde_json::from_str(json::text(&annotations[tracking::LAST_APPLIED]));
        for secret in [secret, &applied.unwrap_or(Value::Null)] {
            for map in ["data", "stringData"] {
                for (key, value) in secret[map].as_object().into_iter().flatten() {
                    self.add_name(key);
                    // A module may forget to encode a value, or give one that is not text.
                    Field::default().each_text(value, &mut |_, text| {
                        let decoded = BASE64_STANDARD.decode(text).ok().filter(|_| map == "data");
                        let plain = decoded.as_deref().unwrap_or(text.as_bytes());
                        if !is_stock_user(key, plain) {
                            self.add_value(plain);
                        }
                    });
                }
            }
        }
    }

    pub fn add_value(&mut self, value: &[u8]) {
        self.values.insert(value);
        match str::from_utf8(value) {
            Ok(text) => parts::of(text).iter().for_each(|part| self.values.insert(part.as_bytes())),
            Err(_) => self.values.insert(String::from_utf8_lossy(value).as_bytes()),
        }
    }

    pub fn add_name(&mut self, name: &str) {
        self.names.insert(name.into());
    }

    /// Learns text that the module plans now, which is therefore no old value.
    pub fn add_planned(&mut self, object: &Value) {
        Field::default().each_text(object, &mut |_, text| {
            self.planned.extend(text.lines().map(String::from));
        });
    }

    /// Takes for values all of a live child's configuration that the plan does not account for. The
    /// API server quotes it when it refuses to change a pod.
    pub fn add_old_values(&mut self, child: &Value) {
        Field::default().each_text(child, &mut |field, text| {
            let old = text.lines().filter(|line| !self.planned.contains(*line));
            for line in old.filter(|line| field.is_configuration() && line.len() >= LONG) {
                self.values.insert(line.as_bytes());
            }
        });
    }

    /// Expects old values in the children if a module with this manifest can see a Secret.
    pub fn add_manifest(&mut self, manifest: &Manifest) {
        self.expects_old_values |= manifest.kinds().any(|kind| kind.is_secret());
    }

    /// Learns all that the redactor of another pass for the same parent knows.
    pub fn extend(&mut self, other: Self) {
        self.values.extend(&other.values);
        self.names.extend(other.names);
        self.planned.extend(other.planned);
        self.expects_old_values |= other.expects_old_values;
    }

    pub fn has_values(&self) -> bool {
        !self.values.is_empty()
    }

    pub fn knows_name(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    /// Whether the text of a field has a copy of a value.
    pub fn finds_copy(&self, field: Field, text: &str) -> bool {
        self.values.find(text).iter().any(|copy| !self.is_chance(field, text, copy))
    }

    pub fn expects_old_values(&self) -> bool {
        self.expects_old_values
    }

    /// Whether this text of a live child may hold a value that its Secret no longer has.
    pub fn may_be_old(&self, text: &str) -> bool {
        self.expects_old_values && text.lines().any(|line| !self.planned.contains(line))
    }

    /// A message with each value hidden.
    pub fn text(&self, text: &str) -> String {
        self.replace(Field::Text, text, |_| Self::HIDDEN.into())
    }

    /// The text of one field with each value hidden.
    pub fn field(&self, field: Field, text: &str) -> String {
        match self.is_secret_whole(field, text) {
            true => Self::HIDDEN.into(),
            false => self.replace(field, text, |_| Self::HIDDEN.into()),
        }
    }

    /// Hides each value in a part of an object.
    pub fn value(&self, field: Field, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.field(field, text),
            Value::Number(_) if self.is_secret_number(field, value) => *value = Self::HIDDEN.into(),
            Value::Array(items) => {
                items.iter_mut().for_each(|item| self.value(field.of(item), item));
            }
            Value::Object(fields) => {
                let hidden = std::mem::take(fields).into_iter().map(|(key, mut value)| {
                    self.value(field.enter(&key), &mut value);
                    (if field.has_free_keys() { self.field(Field::Name, &key) } else { key }, value)
                });
                *fields = hidden.collect();
            }
            _ => {}
        }
    }

    /// Hides each copy of a value in JSON that a module goes on to use. It hides nothing by its look
    /// or its place, since the ids that databases give their members look like tokens.
    pub fn hide_copies(&self, value: &mut Value) {
        let hide = |text: &str| self.replace(Field::Other, text, |_| Self::HIDDEN.into());
        match value {
            Value::String(text) => *text = hide(text),
            Value::Number(_) if self.is_secret_number(Field::Other, value) => {
                *value = Self::HIDDEN.into();
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_copies(item)),
            Value::Object(fields) => {
                for (key, mut value) in std::mem::take(fields) {
                    self.hide_copies(&mut value);
                    fields.insert(hide(&key), value);
                }
            }
            _ => {}
        }
    }

    /// Whether a field's place alone says that its text is secret.
    pub fn is_secret_whole(&self, field: Field, text: &str) -> bool {
        let is_switch = || ["", "true", "false"].contains(&text);
        match field {
            Field::Credential => !is_switch(),
            Field::Header => self.has_values() && !is_switch(),
            _ => false,
        }
    }

    /// Small numbers and ports equal a value by chance far more often than they are copies of one.
    pub fn is_secret_number(&self, field: Field, number: &Value) -> bool {
        let digits = number.to_string();
        let is_whole = |copy: &Found| copy.value == digits.as_bytes();
        field != Field::Port && digits.len() >= 4 && self.values.find(&digits).iter().any(is_whole)
    }

    /// The text, with what `stand_in` gives in the place of each value.
    pub fn replace(
        &self,
        field: Field,
        text: &str,
        mut stand_in: impl FnMut(&Found) -> String,
    ) -> String {
        let mut found = self.values.find(text);
        found.retain(|copy| !self.is_chance(field, text, copy));
        if self.has_values() && field.is_free_text() {
            let tokens = search::tokens(text).into_iter().map(|range| Found {
                value: text[range.clone()].as_bytes(),
                range,
                encoded: false,
            });
            found.extend(tokens.filter(|token| !self.names.contains(&text[token.range.clone()])));
        }
        found.sort_by_key(|copy| (copy.range.start, std::cmp::Reverse(copy.range.end)));
        let (mut replaced, mut done) = (String::new(), 0);
        for copy in found {
            let Range { start, end } = whole_characters(text, &copy.range);
            if start >= done {
                replaced += &text[done..start];
                replaced += &stand_in(&copy);
            }
            done = done.max(end);
        }
        replaced + &text[done..]
    }

    /// Whether what looks like a copy is only a part of a name, as the user `shop` is of `shop-db`,
    /// or one character outside the configuration, as in `cpu: "1"`.
    fn is_chance(&self, field: Field, text: &str, copy: &Found) -> bool {
        let Range { start, end } = whole_characters(text, &copy.range);
        if end - start == 1 && !field.is_configuration() {
            return true;
        }
        if matches!(field, Field::Name | Field::Label) {
            let is_word = field == Field::Name && copy.value.len() < LONG;
            return is_word || self.names.iter().any(|name| name.contains(&text[start..end]));
        }
        let in_name = |sign: char| sign.is_ascii_alphanumeric() || "-_./".contains(sign);
        let from = text[..start].trim_end_matches(in_name).len();
        let to = text.len() - text[end..].trim_start_matches(in_name).len();
        let word = text[from..to].trim_end_matches('.');
        word.len() > end - start && self.names.contains(word)
    }
}

/// Whether a Secret's entry is the name of an account that a server is shipped with. Such a name tells
/// nothing, and hiding it would spoil each message that says "the root password", and any command in it.
fn is_stock_user(key: &str, value: &[u8]) -> bool {
    let names = ["admin", "default", "postgres", "root"];
    ["user", "username"].contains(&key) && names.iter().any(|name| name.as_bytes() == value)
}

/// A binary value can match a part of a character.
fn whole_characters(text: &str, range: &Range<usize>) -> Range<usize> {
    text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end)
}
