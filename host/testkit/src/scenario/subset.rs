//! Whether an object has the fields that a scenario expects of it.

use anyhow::Result;
use kubegraft_core::model::json::{items, same};
use serde_json::{Value, json};

use crate::files::Document;

/// `found`, cut down to what `expected` mentions. The two are the same if the expectation holds.
pub(super) fn project(expected: &Value, found: &Value) -> Value {
    match (expected, found) {
        (Value::Object(wanted), _)
            if wanted.keys().any(|key| OPERATORS.contains(&key.as_str())) =>
        {
            let holds = wanted.iter().all(|(operator, operand)| match (operator.as_str(), found) {
                ("$contains", Value::String(found)) => {
                    operand.as_str().is_some_and(|part| found.contains(part))
                }
                ("$contains", Value::Array(found)) => found.contains(operand),
                ("$length", Value::Array(found)) => *operand == found.len(),
                ("$length", Value::Object(found)) => *operand == found.len(),
                ("$length", Value::Null) => *operand == 0,
                ("$exactly", _) => same(operand, found),
                ("$not", _) => !same(operand, &project(operand, found)),
                _ => false,
            });
            if holds { expected.clone() } else { json!({ "$found": found }) }
        }
        (Value::Object(wanted), Value::Object(_) | Value::Null) if !wanted.is_empty() => {
            wanted.iter().map(|(key, wanted)| (key, project(wanted, &found[key]))).collect()
        }
        (Value::Array(wanted), Value::Array(found)) if !wanted.is_empty() => pair(wanted, found),
        // The server drops some empty maps and lists.
        (Value::Object(_) | Value::Array(_), Value::Null) if items(expected).is_empty() => {
            expected.clone()
        }
        _ => found.clone(),
    }
}

const OPERATORS: [&str; 4] = ["$contains", "$length", "$exactly", "$not"];

/// Refuses a mistyped operator, which would never hold, and under `$not` always.
pub(super) fn check_operators(expected: &Document) -> Result<()> {
    let Value::Object(fields) = &expected.value else {
        let mut places = 0..items(&expected.value).len();
        return places.try_for_each(|at| check_operators(&expected.part(at)));
    };
    let operates = fields.keys().any(|key| key.starts_with('$'));
    fields.iter().try_for_each(|(key, operand)| {
        let why: String = match key.as_str() {
            "$contains" if !operand.is_string() => "$contains takes text; put it in quotes".into(),
            "$length" if !operand.is_u64() => "$length takes a whole number".into(),
            "$contains" | "$length" | "$exactly" => return Ok(()),
            key if operates && key != "$not" => {
                format!(
                    "{key} is none of {}, and no field may stand beside one",
                    OPERATORS.join(", ")
                )
            }
            _ => return check_operators(&expected.part(key)),
        };
        Err(expected.part(key).error(why))
    })
}

/// For each wanted item, a found one of its own that fits, or else the nearest.
fn pair(wanted: &[Value], found: &[Value]) -> Value {
    /// Gives `item` a partner, moving others to another of theirs if need be.
    fn assign(
        item: usize,
        fits: &[Vec<usize>],
        taken: &mut [Option<usize>],
        seen: &mut [bool],
    ) -> bool {
        fits[item].iter().any(|&at| {
            let free = !std::mem::replace(&mut seen[at], true)
                && taken[at].is_none_or(|other| assign(other, fits, taken, seen));
            taken[at] = if free { Some(item) } else { taken[at] };
            free
        })
    }
    let fitting =
        |item| (0..found.len()).filter(|at| same(item, &project(item, &found[*at]))).collect();
    let fits: Vec<Vec<usize>> = wanted.iter().map(fitting).collect();
    let mut taken = vec![None; found.len()];
    let paired: Vec<bool> = (0..wanted.len())
        .map(|item| assign(item, &fits, &mut taken, &mut vec![false; found.len()]))
        .collect();
    let nearest = |item: &Value| {
        let spare = found.iter().zip(&taken).filter(|(_, taken)| taken.is_none());
        let likeness = |candidate: &Value| {
            let fields = item
                .as_object()
                .into_iter()
                .flatten()
                .filter(|(key, value)| same(value, &candidate[key]));
            fields.map(|(key, _)| if key == "name" || key == "type" { 10 } else { 1 }).sum::<u32>()
        };
        spare.rev().map(|(candidate, _)| project(item, candidate)).max_by_key(likeness)
    };
    wanted
        .iter()
        .zip(paired)
        .filter_map(|(item, paired)| if paired { Some(item.clone()) } else { nearest(item) })
        .collect()
}

/// The path to the first part of `expected` that `found` lacks.
pub(super) fn first_miss(expected: &Value, found: &Value) -> Vec<String> {
    let parts: Vec<(String, &Value, &Value)> = match expected {
        Value::Object(map) => {
            map.iter().map(|(key, field)| (key.clone(), field, &found[key])).collect()
        }
        _ => items(expected)
            .iter()
            .enumerate()
            .map(|(at, item)| (at.to_string(), item, &found[at]))
            .collect(),
    };
    let miss = parts.into_iter().find(|(_, expected, found)| !same(expected, found));
    miss.map_or(vec![], |(key, expected, found)| [vec![key], first_miss(expected, found)].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_expectation_is_part_of_the_object() {
        let found = json!({ "a": { "b": 1, "c": "some text" }, "list": [{ "x": 1, "y": 2 }, { "x": 1 }], "args": ["--insecure"] });
        for (expected, holds) in [
            (
                json!({ "a": { "b": 1.0 }, "gone": null, "none": [], "deep": { "gone": null } }),
                true,
            ),
            (json!({ "a": { "b": "1" } }), false),
            (json!({ "a": { "b": null } }), false),
            (json!({ "a": {} }), false),
            (json!({ "list": [{ "x": 1 }, { "y": 2 }] }), true),
            (json!({ "list": [{ "y": 2 }, { "y": 2 }] }), false),
            (json!({ "list": [] }), false),
            (json!({ "gone": [1] }), false),
            (json!({ "list": { "$length": 2, "$not": [{ "x": 2 }] } }), true),
            (json!({ "list": { "$not": [{ "y": 2 }] } }), false),
            (json!({ "list": { "$exactly": [{ "x": 1 }] } }), false),
            (json!({ "a": { "c": { "$contains": "me t" } } }), true),
            (json!({ "a": { "c": { "$contains": "other" } } }), false),
            (json!({ "args": { "$not": { "$contains": "--insecure" } } }), false),
        ] {
            assert_eq!(same(&expected, &project(&expected, &found)), holds, "{expected}");
        }
    }
}
