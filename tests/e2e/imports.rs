//! The host's modules import each other only in the directions of `docs/architecture.md`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::rig::repo;

/// Each top-level module, with those that it may use.
const LAYERS: &[(&str, &[&str])] = &[
    ("model", &[]),
    ("local", &["model"]),
    ("planner", &["model"]),
    ("sandbox", &["model"]),
    ("cluster", &["model"]),
    ("api", &["model"]),
    ("pass", &["planner", "model"]),
    ("source", &["api", "cluster", "model"]),
    ("harness", &["pass", "planner", "sandbox", "model"]),
    ("operator", &["source", "api", "cluster", "pass", "sandbox", "planner", "model"]),
    (
        "cli",
        &[
            "operator", "harness", "source", "api", "cluster", "pass", "sandbox", "planner",
            "local", "model",
        ],
    ),
];

fn sources(dir: &Path) -> Vec<PathBuf> {
    let paths = dir.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

/// Words, `::` and single marks, without comment lines.
fn tokens(source: &str) -> Vec<&str> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut tokens = Vec::new();
    for mut rest in source.lines().map(str::trim).filter(|line| !line.starts_with("//")) {
        while let Some(first) = rest.chars().next() {
            let length = match first {
                _ if is_word(first) => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
                _ if rest.starts_with("::") => 2,
                _ => first.len_utf8(),
            };
            tokens.push(&rest[..length]);
            rest = rest[length..].trim_start();
        }
    }
    tokens
}

/// The first segments of the paths that start at the crate's root, in a module `depth` below it.
fn imports(source: &str, depth: usize) -> BTreeSet<&str> {
    let tokens = tokens(source);
    let climb = ["super", "::"].repeat(depth);
    let mut found = BTreeSet::new();
    for start in 0..tokens.len() {
        let rest = &tokens[start..];
        let path = rest.strip_prefix(&["crate", "::"]).or(rest.strip_prefix(&climb[..]));
        match path {
            Some(group @ ["{", ..]) => {
                let mut nesting = 0;
                for pair in group.windows(2) {
                    nesting += i32::from(pair[0] == "{") - i32::from(pair[0] == "}");
                    match (nesting, pair[0]) {
                        (0, _) => break,
                        (1, "{" | ",") => found.extend([pair[1]]),
                        _ => {}
                    }
                }
            }
            Some([first, ..]) => found.extend([*first]),
            _ => {}
        }
    }
    found.retain(|name| LAYERS.iter().any(|(layer, _)| layer == name));
    found
}

#[test]
fn modules_import_only_downwards() {
    let root = repo("host/src");
    let mut faults = Vec::new();
    for file in sources(&root) {
        let path = file.strip_prefix(&root).unwrap().with_extension("");
        let parts: Vec<_> =
            path.iter().filter_map(|p| p.to_str()).filter(|p| *p != "mod").collect();
        let module = parts[0];
        if matches!(module, "lib" | "main") {
            continue;
        }
        let Some((_, allowed)) = LAYERS.iter().find(|(layer, _)| *layer == module) else {
            faults.push(format!("{module} has no place in LAYERS or in docs/architecture.md"));
            continue;
        };
        let source = std::fs::read_to_string(&file).unwrap();
        for used in imports(&source, parts.len()) {
            if used != module && !allowed.contains(&used) {
                faults.push(format!("{} uses {used}", file.display()));
            }
        }
        let tokens = tokens(&source);
        let wasmtime = |pair: &[&str]| pair[0].starts_with("wasmtime") && pair[1] == "::";
        if module != "sandbox" && tokens.windows(2).any(wasmtime) {
            faults.push(format!("{} uses wasmtime", file.display()));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_form_of_import_is_seen() {
    let source = "
        use crate::{api::{self, planner}, cluster};
        use super::super::sandbox::Sandbox;
        use super::source;
        // crate::operator
        fn f() { crate::cli::main() }
    ";
    assert_eq!(Vec::from_iter(imports(source, 2)), ["api", "cli", "cluster", "sandbox"]);
}
