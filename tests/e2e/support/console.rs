//! The fenced blocks of the docs. A `console` block shows commands together with their output.

use std::process::Command;

use crate::rig::run;

/// The language and the text of each fenced block.
pub fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

/// The commands of a `console` block, each with the output that is shown for it.
pub fn transcript(block: &str) -> Vec<(&str, &str)> {
    let entries = block.strip_prefix("$ ").expect("a command comes first").split("\n$ ");
    entries.map(|entry| entry.split_once('\n').unwrap_or((entry, ""))).collect()
}

/// Runs one line in the shell that `shell` makes for a script, and checks it against the output that
/// the page shows. That may be wrapped, and has `...` for what it leaves out. If it has an error,
/// the command must fail.
#[track_caller]
pub fn check(line: &str, shown: &str, shell: impl FnOnce(&str) -> Command) {
    let output = run(&mut shell(&format!("exec 2>&1\n{line}")));
    let said = output.text();
    let has_expected_code = if !line.starts_with("kubegraft diff ") {
        output.code == Some(i32::from(shown.contains("error: ")))
    } else if shown.contains(": 0 of ") {
        output.code == Some(0)
    } else {
        matches!(output.code, Some(1 | 3))
    };
    assert!(has_expected_code, "`{line}` ended with {:?}:\n{said}", output.code);
    assert!(shows(&said, shown), "`{line}` should have said\n{shown}\nand said\n{said}");
}

/// The words of a text, without the ids of revisions, which change with each build.
fn words(text: &str) -> String {
    let is_id = |word: &str| word.len() == 16 && word.chars().all(|c| c.is_ascii_hexdigit());
    let all = text.split(|c: char| !c.is_alphanumeric());
    let kept: Vec<_> = all.filter(|word| !word.is_empty() && !is_id(word)).collect();
    kept.join(" ")
}

/// Whether an output has each part of an excerpt, in order.
pub fn shows(output: &str, excerpt: &str) -> bool {
    let output = words(output);
    let mut rest = output.as_str();
    for part in excerpt.split("...").map(words) {
        let Some((_, after)) = rest.split_once(part.as_str()) else { return false };
        rest = after;
    }
    true
}

#[test]
fn an_excerpt_may_wrap_and_leave_out_but_not_differ() {
    let output = "app: step 1 of 2\napp: revision 0123456789abcdef is active\n";
    assert!(shows(output, "...\napp: revision fedcba9876543210\n  is active\n"));
    assert!(shows(output, "app: step ... is active"));
    assert!(!shows(output, "app: step 2 of 2"));
    assert!(!shows(output, "is active ... step 1"));
}
