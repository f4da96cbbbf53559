//! What the commands print. Results go to standard output, and everything else to standard error.

use std::io::Write;

use anyhow::Result;
use kubegraft_core::model::{ApiError, text};
use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Json,
    Yaml,
}

/// A message of several lines, such as a traceback. The margin keeps what it quotes from passing for
/// a line of ours.
fn with_margin(message: &str) -> String {
    let lines: Vec<_> = message.lines().map(|line| text::line(line, usize::MAX)).collect();
    lines.join("\n  | ") + "\n"
}

/// Prints text that has a layout of its own. A closed pipe, as after `| head`, is no error.
pub fn raw(text: &str) {
    _ = std::io::stdout().write_all(text::json(text).as_bytes());
}

/// Prints one line, whatever the text holds.
pub fn result(line: impl AsRef<str>) {
    raw(&(text::line(line.as_ref(), usize::MAX) + "\n"));
}

pub fn note(message: impl AsRef<str>) {
    _ = std::io::stderr().write_all(with_margin(message.as_ref()).as_bytes());
}

pub fn error(error: &anyhow::Error) {
    note(format!("error: {error:#}"));
    match error.downcast_ref::<ApiError>().map(|error| error.code) {
        Some(401) => note("The cluster did not accept your credentials; log in again."),
        Some(403) => note("You lack a right that this command needs; ask a cluster administrator."),
        _ => {}
    }
}

pub fn document(format: Format, value: &impl Serialize) -> Result<()> {
    raw(&encode(format, value)?);
    Ok(())
}

/// The YAML writer leaves some unprintable characters as they are. A document that has one is
/// written as JSON, which is YAML too and can escape them all.
fn encode(format: Format, value: &impl Serialize) -> Result<String> {
    let yaml = (format == Format::Yaml).then(|| kubegraft_testkit::files::to_yaml(value));
    match yaml.filter(|yaml| text::json(yaml) == *yaml) {
        Some(yaml) => Ok(yaml),
        None => Ok(text::json(&serde_json::to_string_pretty(value)?) + "\n"),
    }
}

/// Prints objects in a form that `kubectl apply` takes.
pub fn objects(format: Format, objects: &[serde_json::Value]) -> Result<()> {
    if format == Format::Json {
        let list = serde_json::json!({ "apiVersion": "v1", "kind": "List", "items": objects });
        return document(format, &list);
    }
    objects.iter().try_for_each(|object| {
        raw("---\n");
        document(format, object)
    })
}

/// Prints rows in columns, as kubectl does.
pub fn table<const N: usize>(head: [&str; N], rows: Vec<[String; N]>) {
    let rows = rows.into_iter().map(|row| row.map(|cell| text::line(&cell, 2000)));
    let rows: Vec<_> = [head.map(String::from)].into_iter().chain(rows).collect();
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    for row in &rows {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}   "));
        result(cells.collect::<String>().trim_end());
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn documents_keep_their_value_and_hold_nothing_unprintable() {
        let odd = ["\u{1b}[2J", "\u{9b}2J", "\u{7f}", "\u{202e}", "\u{200f}", "\u{2028}", "\r"];
        for format in [Format::Json, Format::Yaml] {
            for odd in odd {
                let value =
                    json!({ format!("key{odd}"): [format!("a{odd}b"), format!("a\n{odd}b\n")] });
                let printed = encode(format, &value).unwrap();
                assert!(!printed.contains(odd), "{printed:?}");
                assert_eq!(serde_saphyr::from_str::<Value>(&printed).unwrap(), value);
            }
        }
    }

    #[test]
    fn a_quoted_line_cannot_pass_for_one_of_ours() {
        assert_eq!(with_margin("a\napp: active\u{1b}"), "a\n  | app: active\\u{1b}\n");
    }
}
