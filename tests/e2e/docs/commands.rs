//! Runs the commands of the README, and of the tutorials that use a cluster.
//! `authoring/tutorial.rs` follows the tutorials that build a module.

use super::terminal::Terminal;
use super::tree::{files, read};
use crate::rig::*;
use crate::support::console::{blocks, shows, transcript};

const LOADING: &str = "docs/tutorials/loading-a-module.md";
const ROLLING_OUT: &str = "docs/tutorials/rolling-out-a-change.md";

/// Every command of a tutorial.
fn commands(page: &str) -> Vec<(&str, &str)> {
    let mut commands = vec![];
    for (language, block) in blocks(page) {
        assert_eq!(language, "console", "this test cannot follow:\n{block}");
        commands.extend(transcript(block));
    }
    commands
}

#[test]
fn the_readmes_commands_work_as_written() {
    let t = Rig::bare();
    let mut terminal = Terminal::new(&t);
    for (language, block) in blocks(&read("README.md")) {
        match language {
            "sh" => block.lines().for_each(|line| terminal.enter(line, "")),
            other => assert!(["console", "rust"].contains(&other), "no test runs:\n{block}"),
        }
    }
    t.in_namespace("default").wait("Deployment", "hello");
}

#[test]
fn the_readmes_excerpt_comes_from_a_tutorial_that_is_run() {
    let (readme, tutorial) = (read("README.md"), read(ROLLING_OUT));
    let excerpts = blocks(&readme).filter(|(language, _)| *language == "console");
    let excerpts: Vec<_> = excerpts.flat_map(|(_, block)| transcript(block)).collect();
    assert!(!excerpts.is_empty(), "the README shows no output");
    let tested = commands(&tutorial);
    for (line, shown) in excerpts {
        let is_tested = tested.iter().any(|(other, said)| *other == line && shows(said, shown));
        assert!(is_tested, "{ROLLING_OUT} does not show:\n$ {line}\n{shown}");
    }
}

#[test]
fn loading_a_module_and_rolling_out_a_change_work_as_written() {
    let t = Rig::dedicated();
    let is_from_mirror = |pod: &Value| {
        let image = pod["spec"]["containers"][0]["image"].as_str();
        image.is_some_and(|image| image.starts_with("mirror.invalid/"))
    };
    let _unreachable = t.nodes().pods(is_from_mirror, Fate::ErrImagePull);
    let mut terminal = Terminal::new(&t);
    for page in [LOADING, ROLLING_OUT].map(read) {
        for (line, shown) in commands(&page) {
            terminal.enter(line, shown);
        }
    }
    assert!(t.find("PolicyModule", "app").is_none(), "the last page unloads the module");
}

#[test]
fn a_test_follows_each_tutorial() {
    let tests: String = files("tests/e2e", "rs").iter().map(read).collect();
    for page in files("docs/tutorials", "md") {
        let path = page.strip_prefix(repo("")).unwrap().to_str().unwrap();
        assert!(tests.contains(&format!("\"{path}\"")), "no test follows {path}");
    }
}
