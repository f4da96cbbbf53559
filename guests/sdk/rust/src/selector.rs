//! Label selectors and node selectors.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{NodeSelector, NodeSelectorRequirement, NodeSelectorTerm};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};

use crate::{Error, ReadError, Result, invalid};

/// A label selector. The default selects everything.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selector(Vec<Requirement>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Requirement {
    key: String,
    test: Test,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Test {
    In(Vec<String>),
    NotIn(Vec<String>),
    Exists,
    DoesNotExist,
}

impl Test {
    fn new(operator: &str, values: &[String]) -> Result<Self> {
        match (operator, values.is_empty()) {
            ("In", false) => Ok(Self::In(values.to_vec())),
            ("NotIn", false) => Ok(Self::NotIn(values.to_vec())),
            ("Exists", true) => Ok(Self::Exists),
            ("DoesNotExist", true) => Ok(Self::DoesNotExist),
            ("In" | "NotIn", true) => Err(invalid(format!("{operator} needs at least one value"))),
            ("Exists" | "DoesNotExist", false) => {
                Err(invalid(format!("{operator} takes no values")))
            }
            _ => Err(invalid(format!("{operator:?} is not a selector operator"))),
        }
    }

    fn holds(&self, value: Option<&String>) -> bool {
        match self {
            Self::In(values) => value.is_some_and(|value| values.contains(value)),
            Self::NotIn(values) => value.is_none_or(|value| !values.contains(value)),
            Self::Exists => value.is_some(),
            Self::DoesNotExist => value.is_none(),
        }
    }
}

impl Selector {
    /// Selects everything.
    pub fn all() -> Self {
        Self::default()
    }

    /// Also requires this label to have this value.
    pub fn with(self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.and(key.into(), Test::In(vec![value.into()]))
    }

    /// Also requires this label to be present.
    pub fn with_key(self, key: impl Into<String>) -> Self {
        self.and(key.into(), Test::Exists)
    }

    fn and(mut self, key: String, test: Test) -> Self {
        self.0.push(Requirement { key, test });
        self
    }

    /// Whether an object with this metadata is selected.
    pub fn matches(&self, metadata: &ObjectMeta) -> bool {
        let label = |key| metadata.labels.as_ref().and_then(|labels| labels.get(key));
        self.0.iter().all(|requirement| requirement.test.holds(label(&requirement.key)))
    }

    /// The text form. Text that no label can hold is refused, so a value never adds a requirement.
    pub(crate) fn text(&self) -> Result<String, ReadError> {
        let parts = self.0.iter().map(|Requirement { key, test }| {
            check(key, test).map_err(|why| ReadError::Other(why.to_string()))?;
            Ok(match test {
                Test::In(values) => format!("{key} in ({})", values.join(",")),
                Test::NotIn(values) => format!("{key} notin ({})", values.join(",")),
                Test::Exists => key.clone(),
                Test::DoesNotExist => format!("!{key}"),
            })
        });
        Ok(parts.collect::<Result<Vec<_>, ReadError>>()?.join(","))
    }
}

fn check(key: &str, test: &Test) -> Result<()> {
    let plain = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    if key.is_empty() || !key.splitn(2, '/').all(plain) {
        return Err(invalid(format!("{key:?} is not a label key")));
    }
    match test {
        Test::In(values) | Test::NotIn(values) => match values.iter().find(|value| !plain(value)) {
            Some(value) => Err(invalid(format!("{value:?} is not a label value"))),
            None => Ok(()),
        },
        Test::Exists | Test::DoesNotExist => Ok(()),
    }
}

impl From<&BTreeMap<String, String>> for Selector {
    fn from(labels: &BTreeMap<String, String>) -> Self {
        labels.iter().fold(Self::all(), |selector, (key, value)| selector.with(key, value))
    }
}

impl TryFrom<&LabelSelector> for Selector {
    type Error = Error;

    fn try_from(from: &LabelSelector) -> Result<Self> {
        let mut selector = from.match_labels.as_ref().map(Self::from).unwrap_or_default();
        for expression in from.match_expressions.iter().flatten() {
            let values = expression.values.as_deref().unwrap_or_default();
            let test = Test::new(&expression.operator, values)?;
            selector = selector.and(expression.key.clone(), test);
        }
        selector.text().map_err(invalid)?;
        Ok(selector)
    }
}

/// Whether a node with this metadata satisfies a node selector, as the scheduler decides it.
///
/// Any term may match, every requirement in a term must, and an empty term matches nothing. A
/// malformed term is [`Error::Invalid`] unless another term matches.
pub fn node_matches(selector: &NodeSelector, node: &ObjectMeta) -> Result<bool> {
    let mut malformed = None;
    for (index, term) in selector.node_selector_terms.iter().enumerate() {
        match term_matches(term, node) {
            Ok(true) => return Ok(true),
            Ok(false) => {}
            Err(why) => _ = malformed.get_or_insert(format!("nodeSelectorTerms[{index}]: {why}")),
        }
    }
    malformed.map_or(Ok(false), |why| Err(invalid(why)))
}

fn term_matches(term: &NodeSelectorTerm, node: &ObjectMeta) -> Result<bool> {
    let labels = term.match_expressions.iter().flatten().map(|each| label_matches(each, node));
    let fields = term.match_fields.iter().flatten().map(|each| field_matches(each, node));
    let answers = labels.chain(fields).collect::<Result<Vec<_>>>()?;
    Ok(!answers.is_empty() && answers.iter().all(|holds| *holds))
}

fn label_matches(requirement: &NodeSelectorRequirement, node: &ObjectMeta) -> Result<bool> {
    let NodeSelectorRequirement { key, operator, values } = requirement;
    let values = values.as_deref().unwrap_or_default();
    let label = node.labels.as_ref().and_then(|labels| labels.get(key));
    if operator != "Gt" && operator != "Lt" {
        let test = Test::new(operator, values)?;
        return check(key, &test).map(|()| test.holds(label));
    }
    let bound = match values {
        [bound] => bound.parse::<i64>().ok(),
        _ => None,
    };
    let bound =
        bound.ok_or_else(|| invalid(format!("{operator} needs exactly one integer value")))?;
    let number = label.and_then(|label| label.parse::<i64>().ok());
    Ok(number.is_some_and(|number| if operator == "Gt" { number > bound } else { number < bound }))
}

fn field_matches(requirement: &NodeSelectorRequirement, node: &ObjectMeta) -> Result<bool> {
    let field = (requirement.key == "metadata.name").then_some(node.name.as_ref()).flatten();
    match (requirement.operator.as_str(), requirement.values.as_deref()) {
        ("In", Some([value])) => Ok(field == Some(value)),
        ("NotIn", Some([value])) => Ok(field != Some(value)),
        _ => Err(invalid("matchFields needs In or NotIn with exactly one value")),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn node() -> ObjectMeta {
        from_value(json!({ "name": "n1", "labels": { "disks": "yes", "size": "5" } })).unwrap()
    }

    fn matches(terms: Value) -> Result<bool> {
        node_matches(&from_value(json!({ "nodeSelectorTerms": terms })).unwrap(), &node())
    }

    fn term(key: &str, operator: &str, values: &[&str]) -> Value {
        json!({ "matchExpressions": [{ "key": key, "operator": operator, "values": values }] })
    }

    #[test]
    fn every_node_operator() {
        for (key, operator, values, expected) in [
            ("disks", "In", &["yes"][..], true),
            ("disks", "NotIn", &["yes"], false),
            ("absent", "NotIn", &["yes"], true),
            ("disks", "Exists", &[], true),
            ("disks", "DoesNotExist", &[], false),
            ("size", "Gt", &["4"], true),
            ("size", "Lt", &["5"], false),
            ("disks", "Gt", &["4"], false),
        ] {
            let terms = json!([term(key, operator, values)]);
            assert_eq!(matches(terms), Ok(expected), "{key} {operator}");
        }
        let name = json!({ "key": "metadata.name", "operator": "In", "values": ["n1"] });
        assert_eq!(matches(json!([{ "matchFields": [name] }])), Ok(true));
    }

    #[test]
    fn empty_and_malformed_terms() {
        assert_eq!(matches(json!([{}])), Ok(false));
        let bad = term("disks", "Near", &["yes"]);
        assert!(matches!(matches(json!([bad])), Err(Error::Invalid(_))));
        assert_eq!(matches(json!([bad, term("disks", "Exists", &[])])), Ok(true));
    }

    #[test]
    fn a_value_cannot_add_a_requirement() {
        let selector = Selector::all().with("disks", "yes").with_key("size");
        assert!(selector.matches(&node()));
        assert_eq!(selector.text().unwrap(), "disks in (yes),size");
        assert!(Selector::all().with("a", "b),c in (d").text().is_err());
    }
}
