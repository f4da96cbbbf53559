//! What the commands print. Results go to standard output, and everything else to standard error.

use std::io::Write;

use anyhow::Result;
use serde::Serialize;

use crate::model::{ApiError, text};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    Json,
    Yaml,
}

/// Escapes control characters other than line breaks, so that no name or message from a cluster or
/// a module can drive the terminal.
fn tame(text: &str) -> String {
    text.lines().map(|line| text::line(line, usize::MAX) + "\n").collect()
}

/// A closed pipe, as after `| head`, is no error.
pub(super) fn raw(text: &str) {
    _ = std::io::stdout().write_all(text.as_bytes());
}

pub(super) fn result(text: impl AsRef<str>) {
    raw(&tame(text.as_ref()));
}

pub(super) fn note(text: impl AsRef<str>) {
    _ = std::io::stderr().write_all(tame(text.as_ref()).as_bytes());
}

pub(super) fn error(error: &anyhow::Error) {
    note(format!("error: {error:#}"));
    match error.downcast_ref::<ApiError>().map(|error| error.code) {
        Some(401) => note("The cluster did not accept your credentials; log in again."),
        Some(403) => note("You lack a right that this command needs; ask a cluster administrator."),
        _ => {}
    }
}

pub(super) fn document(format: Format, value: &impl Serialize) -> Result<()> {
    raw(&match format {
        Format::Json => serde_json::to_string_pretty(value)? + "\n",
        Format::Yaml => crate::harness::files::to_yaml(value),
    });
    Ok(())
}

/// Prints objects in a form that `kubectl apply` takes.
pub(super) fn objects(format: Format, objects: &[serde_json::Value]) -> Result<()> {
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
pub(super) fn table<const N: usize>(head: [&str; N], rows: Vec<[String; N]>) {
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
