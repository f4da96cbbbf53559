//! A preview as coloured text.

use std::io::Write;

use anstyle::{AnsiColor, Style};
use kubegraft_core::model::text;
use kubegraft_core::planner::Change;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use crate::preview::report::{ParentDiff, Report};

const PLAIN: Style = Style::new();
const BOLD: Style = Style::new().bold();
const ADDED: Style = AnsiColor::Green.on_default();
const REMOVED: Style = AnsiColor::Red.on_default();
const CHANGED: Style = AnsiColor::Yellow.on_default();

/// anstream drops the colours where the output is no terminal, or NO_COLOR is set.
fn line(style: Style, line: impl AsRef<str>) {
    _ = writeln!(anstream::stdout(), "{style}{}{style:#}", text::line(line.as_ref(), 2000));
}

impl Report {
    pub fn print_changes(&self) {
        for diff in &self.parents {
            parent(diff);
            line(PLAIN, "");
        }
        line(BOLD, format!("{}, revision {}: {}", self.module, self.revision, self.summary));
    }

    pub fn print(&self) {
        self.print_changes();
        for (style, title, items) in [
            (CHANGED, "It asks for new rights:", &self.new_rights),
            (CHANGED, "It leaves the children of these kinds unmanaged:", &self.dropped_kinds),
            (REMOVED, "The host would block it until you pass --approve:", &self.objections),
        ] {
            if !items.is_empty() {
                line(style, title);
                items.iter().for_each(|item| line(PLAIN, format!("  {item}")));
            }
        }
    }
}

pub fn parent(diff: &ParentDiff) {
    if diff.is_empty() {
        return;
    }
    line(BOLD, format!("{} {}", diff.kind, diff.name));
    for (index, text) in diff.failure.iter().flat_map(|failure| failure.lines()).enumerate() {
        line(REMOVED, format!("  {} {text}", if index == 0 { "! fails:" } else { " " }));
    }
    diff.not_previewed.iter().for_each(|why| line(CHANGED, format!("  ? not previewed: {why}")));
    for child in &diff.children {
        let (style, sign) = match child.action {
            "create" => (ADDED, '+'),
            "delete" | "recreate" => (REMOVED, '-'),
            _ => (CHANGED, '~'),
        };
        let why =
            if child.action == "delete" { format!(", as {}", child.reason) } else { String::new() };
        let restarts = if child.restarts_pods { " (restarts pods)" } else { "" };
        line(
            style,
            format!("  {sign} {} {} {}{why}{restarts}", child.action, child.kind, child.name),
        );
        child.changes.iter().for_each(change);
    }
    for action in &diff.actions {
        line(if action.destructive { REMOVED } else { CHANGED }, format!("  > {action}"));
    }
}

fn change(change: &Change) {
    line(PLAIN, format!("      {}:", change.path));
    let (before, after) = (spell(change.before.as_ref()), spell(change.after.as_ref()));
    let diff = TextDiff::configure()
        .timeout(std::time::Duration::from_secs(1))
        .diff_lines(&before, &after);
    for (index, hunk) in diff.grouped_ops(2).iter().enumerate() {
        if index > 0 {
            line(PLAIN, "        …");
        }
        for edit in hunk.iter().flat_map(|op| diff.iter_changes(op)) {
            let (style, sign) = match edit.tag() {
                ChangeTag::Delete => (REMOVED, '-'),
                ChangeTag::Insert => (ADDED, '+'),
                ChangeTag::Equal => (PLAIN, ' '),
            };
            line(style, format!("        {sign} {}", edit.value().trim_end_matches('\n')));
        }
    }
}

/// A text of several lines as it is, so that a configuration file diffs by line. Else YAML.
fn spell(value: Option<&Value>) -> String {
    match value {
        None => String::new(),
        Some(Value::String(text)) if text.contains('\n') => text.clone(),
        Some(value) => serde_saphyr::to_string(value).unwrap_or_else(|_| value.to_string()),
    }
}
