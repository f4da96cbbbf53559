//! Compares what a step expects with what happened.

use anyhow::{Result, anyhow, bail};
use serde_json::{Value, json};
use similar::TextDiff;

use super::actions::spell;
use super::world::{Trace, World};
use crate::files::{Document, to_yaml};
use kubegraft_core::model::json::{items, same, text};
use kubegraft_core::model::{Outcome, text as words};
use kubegraft_core::pass::PassResult;
use kubegraft_core::planner::Action;

/// A unified diff.
pub(super) fn diff(expected: &str, found: &str) -> String {
    let diff = TextDiff::from_lines(expected, found);
    diff.unified_diff()
        .context_radius(4)
        .missing_newline_hint(false)
        .header("expected", "found")
        .to_string()
}

/// `found`, cut down to what `expected` mentions. The two are the same if the expectation holds.
fn project(expected: &Value, found: &Value) -> Value {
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
fn check_operators(expected: &Document) -> Result<()> {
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
fn first_miss(expected: &Value, found: &Value) -> Vec<String> {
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

/// One entry of `expect`.
pub(super) fn objects(world: &World, name: &str, expected: &Document) -> Result<()> {
    check_operators(expected)?;
    let count = match &expected.value {
        Value::Number(count) if count.is_u64() => count.as_u64(),
        Value::String(word) if word == "absent" => Some(0),
        Value::String(word) if word == "present" => None,
        Value::Object(_) => None,
        _ => return Err(expected.error("expect a map of fields, `present`, `absent` or a number")),
    };
    if let Some(count) = count {
        let found = world.matching(&world.pattern(name).map_err(|why| expected.error(why))?);
        let names: Vec<_> = found.iter().map(|object| spell(&object.id)).collect();
        let why = format!(
            "expected {count} of {name}, and found {}: [{}]",
            names.len(),
            names.join(", ")
        );
        return if names.len() as u64 == count { Ok(()) } else { Err(expected.error(why)) };
    }
    for object in world.find(name).map_err(|why| expected.error(why))? {
        if expected.value.as_object().is_none_or(|fields| fields.is_empty()) {
            break;
        }
        let found =
            project(&expected.value, &object.to_value().map_err(|why| expected.error(why))?);
        if !same(&expected.value, &found) {
            let diff = diff(&to_yaml(&expected.value), &to_yaml(&found));
            let why = format!("{} is not as expected\n{diff}", spell(&object.id));
            return Err(expected.fault(&first_miss(&expected.value, &found), why));
        }
    }
    Ok(())
}

/// Reads `WORD`, `WORD: TEXT`, or the map that YAML makes of the latter without quotes.
pub(super) fn labelled(value: &Value) -> Result<(&str, &str)> {
    match value {
        Value::String(all) => Ok(all.split_once(": ").unwrap_or((all, ""))),
        Value::Object(map) if map.len() == 1 && map.values().all(Value::is_string) => Ok(map
            .iter()
            .map(|(word, rest)| (word.as_str(), text(rest)))
            .next()
            .unwrap_or_default()),
        _ => bail!("write a word, or `WORD: part of the message`"),
    }
}

pub(super) fn outcome(trace: &Trace, expected: &Value) -> Result<()> {
    let (word, part) = labelled(expected)?;
    let last = trace.last();
    anyhow::ensure!(!last.is_empty(), "expected the outcome {word}, and the module was not called");
    for (parent, report) in last {
        let result = &report.decision.result;
        let message = match result {
            PassResult::Returned(Outcome::Waiting(why)) => why.clone(),
            _ => result.problem().map(|problem| problem.message).unwrap_or_default(),
        };
        if result.name() != word || !message.contains(part) {
            let line = |word: &str, rest: &str| {
                format!("{}\n", format!("{word}: {rest}").trim_end_matches([':', ' ']))
            };
            bail!(
                "{} has another outcome\n{}",
                spell(parent),
                diff(&line(word, part), &line(result.name(), &message))
            );
        }
    }
    Ok(())
}

pub(super) fn events(trace: &Trace, expected: &Document) -> Result<()> {
    let all: Vec<_> = trace.reports.iter().flat_map(|report| &report.events).collect();
    let list = || {
        let lines = all
            .iter()
            .map(|event| format!("\n- {}: {}", event.reason, words::line(&event.message, 400)));
        let lines: std::collections::BTreeSet<_> = lines.collect();
        if lines.is_empty() { " none".into() } else { String::from_iter(lines) }
    };
    if items(&expected.value).is_empty() && !all.is_empty() {
        return Err(expected.error(format!("expected no event, and there were:{}", list())));
    }
    for event in (0..items(&expected.value).len()).map(|at| expected.part(at)) {
        let (reason, part) = labelled(&event.value).map_err(|why| event.error(why))?;
        if !all.iter().any(|event| event.reason == reason && event.message.contains(part)) {
            return Err(event.error(format!("no event is {}; there were:{}", event.value, list())));
        }
    }
    Ok(())
}

pub(super) fn writes(world: &World, trace: &Trace, expected: &[String]) -> Result<()> {
    let steps = trace.reports.iter().flat_map(|report| &report.written);
    let steps = steps
        .filter(|step| !matches!(step.action, Action::Checkpoint(_) | Action::Finalizer { .. }));
    let mut patterns = vec![];
    for line in expected {
        let (verb, name) =
            line.split_once(' ').ok_or_else(|| anyhow!("write {line:?} as VERB KIND/NAME"))?;
        patterns.push((line, verb, world.pattern(name.trim())?));
    }
    let found = steps.enumerate().map(|(at, step)| {
        let fits = patterns
            .get(at)
            .filter(|(_, verb, name)| *verb == step.verb() && name.matches(&step.id));
        fits.map_or_else(
            || format!("{} {}", step.verb(), spell(&step.id)),
            |pattern| pattern.0.clone(),
        )
    });
    let found: Vec<String> = found.collect();
    let lines = |lines: &[String]| lines.iter().map(|line| format!("{line}\n")).collect::<String>();
    anyhow::ensure!(
        found == expected,
        "the module wrote something else\n{}",
        diff(&lines(expected), &lines(&found))
    );
    Ok(())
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
