//! Label selectors in Kubernetes' text form.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Labels, text};

/// A parsed label selector. The default selects everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Selector(Vec<Requirement>);

/// The label has one of the values, or, with no values, is present. `negated` inverts that.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Requirement {
    key: String,
    negated: bool,
    values: Vec<String>,
}

/// The part of a selector that could not be parsed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "`{0}` is not a label requirement; write key=value, key!=value, key in (a,b), \
     key notin (a,b), key or !key"
)]
pub struct SelectorError(String);

impl Selector {
    /// Selects objects whose label has this value.
    pub fn equals(key: &str, value: &str) -> Self {
        Self(vec![Requirement { key: key.into(), negated: false, values: vec![value.into()] }])
    }

    /// Selects objects that have this label.
    pub fn has(key: &str) -> Self {
        Self(vec![Requirement { key: key.into(), negated: false, values: vec![] }])
    }

    /// Selects objects that lack this label.
    pub fn lacks(key: &str) -> Self {
        Self(vec![Requirement { key: key.into(), negated: true, values: vec![] }])
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The selector as the `matchExpressions` of a LabelSelector.
    pub fn expressions(&self) -> Vec<serde_json::Value> {
        let expressions = self.0.iter().map(|Requirement { key, negated, values }| {
            let operators = if values.is_empty() { ["Exists", "DoesNotExist"] } else { ["In", "NotIn"] };
            serde_json::json!({ "key": key, "operator": operators[usize::from(*negated)], "values": values })
        });
        expressions.collect()
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|Requirement { key, negated, values }| {
            let allowed = |value: &str| values.is_empty() || values.iter().any(|v| v == value);
            labels.get(key).is_some_and(allowed) != *negated
        })
    }
}

impl FromStr for Selector {
    type Err = SelectorError;

    fn from_str(selector: &str) -> Result<Self, SelectorError> {
        if selector.trim().is_empty() {
            return Ok(Self::default());
        }
        let mut in_list = false;
        let parts = selector.split(|c| {
            in_list = (in_list || c == '(') && c != ')';
            c == ',' && !in_list
        });
        let requirements = parts.map(|part| {
            requirement(part.trim()).ok_or_else(|| SelectorError(text::line(part.trim(), 100)))
        });
        requirements.collect::<Result<_, _>>().map(Self)
    }
}

fn requirement(part: &str) -> Option<Requirement> {
    let (key, negated, values) = if let Some((head, list)) = part.split_once('(') {
        let (key, operator) = head.trim_end().rsplit_once(char::is_whitespace)?;
        let negated = ["in", "notin"].iter().position(|known| *known == operator)? == 1;
        (key, negated, list.strip_suffix(')')?.split(',').collect())
    } else if let Some((key, value)) = part.split_once("!=") {
        (key, true, vec![value])
    } else if let Some((key, value)) = part.split_once('=') {
        (key, false, vec![value.strip_prefix('=').unwrap_or(value)])
    } else {
        (part.strip_prefix('!').unwrap_or(part), part.starts_with('!'), vec![])
    };
    let key = key.trim().to_owned();
    let values: Vec<String> = values.into_iter().map(|value| value.trim().to_owned()).collect();
    let valid = text::is_qualified_name(&key) && values.iter().all(|v| text::is_label_value(v));
    valid.then_some(Requirement { key, negated, values })
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, Requirement { key, negated, values }) in self.0.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { "," })?;
            let (bang, not) = if *negated { ("!", "not") } else { ("", "") };
            match values.as_slice() {
                [] => write!(f, "{bang}{key}")?,
                [value] => write!(f, "{key}{bang}={value}")?,
                _ => write!(f, "{key} {not}in ({})", values.join(","))?,
            }
        }
        Ok(())
    }
}

impl TryFrom<String> for Selector {
    type Error = SelectorError;

    fn try_from(selector: String) -> Result<Self, SelectorError> {
        selector.parse()
    }
}

impl From<Selector> for String {
    fn from(selector: Selector) -> Self {
        selector.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_matches_as_in_kubernetes_and_survives_printing() {
        let labels: Labels = [("app", "db"), ("x.io/empty", "")].into_iter().collect();
        for (text, expected) in [
            ("", true),
            ("app=db", true),
            ("app == db , x.io/empty=", true),
            ("app!=db", false),
            ("tier!=db", true),
            ("app in (web, db),x.io/empty", true),
            ("app notin (web,db)", false),
            ("x.io/empty in ()", true),
            ("!app", false),
            ("!tier", true),
        ] {
            let selector: Selector = text.parse().unwrap();
            assert_eq!(selector.matches(&labels), expected, "{text}");
            assert_eq!(selector.to_string().parse(), Ok(selector));
        }
    }

    #[test]
    fn malformed_text_is_refused() {
        for text in ["a=b,", "a in (b", "a of (b)", "=b", "a=b c", "a=b&watch=1", "a in (b))"] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }
}
