//! Follows a tutorial as its reader would.

use std::fs::File;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use kubegraft_testkit::local::{Process, tail};

use crate::rig::*;
use crate::support::console::{blocks, check, transcript};
use crate::support::folder::Folder;

/// Runs each block of commands, makes each edit, and checks each output that the page shows.
/// `setting` is run before any command. Returns the `kubegraft dev` that the page starts.
pub fn follow<'a>(page: &str, folder: &'a Folder, project: &str, setting: String) -> Dev<'a> {
    follow_part(page, folder, project, setting).expect("the page never starts dev")
}

/// The same for a part of a page, which need not start `dev`.
pub fn follow_part<'a>(
    page: &str,
    folder: &'a Folder,
    project: &str,
    mut setting: String,
) -> Option<Dev<'a>> {
    let (mut dev, mut servers, mut said) = (None::<Dev>, vec![], String::new());
    // A copy of the project that the reader has moved to, and that `dev` does not watch.
    let mut copy = None;
    for block in blocks(page) {
        match block {
            ("sh", command) if command.starts_with("kubegraft dev") => {
                dev.insert(Dev::start(folder, &format!("{setting}exec {command}")))
                    .round("Loaded in");
            }
            ("sh", command) if command.contains("/valkey-server") => {
                servers.push(start_server(folder, &format!("{setting}exec {command}")));
            }
            ("sh", commands) => {
                said += &run(&mut shell(folder, &setting, commands)).ok();
                copy = commands.lines().find_map(|line| line.strip_prefix("cd ../")).or(copy);
                let lasting = |line: &&str| line.starts_with("cd ") || line.starts_with("export ");
                setting.extend(commands.split_inclusive('\n').filter(lasting));
            }
            ("console", block) => {
                for (line, shown) in transcript(block) {
                    check(line, shown, |script| shell(folder, &setting, script));
                }
            }
            // A comment on the first line names the file.
            ("rust" | "go" | "yaml", file) => {
                let (comment, text) = file.split_once('\n').unwrap();
                let name = comment.split_once(' ').unwrap().1;
                folder.write(&format!("{}/{name}", copy.unwrap_or(project)), text);
            }
            ("diff", change) => {
                edit(folder, copy.unwrap_or(project), change);
                let watching = dev.as_mut().filter(|_| copy.is_none());
                said.extend(watching.map(|dev| dev.round("Swapped in")));
            }
            ("text", shown) => {
                let squeeze = |text: &str| text.split_whitespace().collect::<String>();
                assert!(squeeze(&said).contains(&squeeze(shown)), "no\n{shown}in\n{said}");
            }
            (language, _) => {
                panic!("the page has a {language:?} block, which this test cannot follow")
            }
        }
    }
    dev
}

fn shell(folder: &Folder, setting: &str, script: &str) -> Command {
    let mut command = folder.command("sh");
    command.args(["-ec", &format!("{setting}{script}")]);
    command
}

/// Applies a `diff` block, whose first line names the file.
fn edit(folder: &Folder, project: &str, block: &str) {
    let (file, hunk) = block.strip_prefix("--- ").unwrap().split_once('\n').unwrap();
    let without = |sign: char| -> String {
        hunk.split_inclusive('\n')
            .filter(|line| !line.starts_with(sign))
            .map(|line| &line[1..])
            .collect()
    };
    folder.replace(&format!("{project}/{file}"), &without('+'), &without('-'));
}

fn start_server(folder: &Folder, script: &str) -> Process {
    let mut command = folder.command("sh");
    command.args(["-ec", script]).stdin(Stdio::null());
    let mut server = Process::start("the server", command, folder.path("server.log")).unwrap();
    wait_for("the server to listen", || {
        server.check().unwrap();
        tail(server.log(), 5).contains("Ready to accept connections")
    });
    server
}

/// A `kubegraft dev` in a terminal of its own.
pub struct Dev<'a> {
    folder: &'a Folder,
    pub process: Child,
    /// How much of its output has been looked at.
    seen: usize,
}

impl<'a> Dev<'a> {
    fn start(folder: &'a Folder, script: &str) -> Self {
        let log = File::create(folder.path("dev.log")).unwrap();
        std::fs::create_dir(folder.path("tmp")).unwrap();
        let mut command = folder.command("sh");
        command.args(["-ec", script]).env("TMPDIR", folder.path("tmp")).stdin(Stdio::null());
        let process = command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        Self { folder, process, seen: 0 }
    }

    /// Waits for the end of a round that says this, and returns all that it said.
    #[track_caller]
    pub fn round(&mut self, saying: &str) -> String {
        // Each stage gets a deadline of its own.
        let mut length = 0;
        loop {
            // A build has no deadline here, as it has none in any other command.
            while self.is_building() {
                std::thread::sleep(Duration::from_millis(200));
            }
            let new = wait_for(saying, || {
                assert_eq!(self.process.try_wait().unwrap(), None, "dev has ended");
                Some(self.folder.read("dev.log").split_off(self.seen))
                    .filter(|output| output.len() > length)
            });
            length = new.len();
            let from = new.find(saying).map(|at| &new[at..]);
            if from.is_some_and(|rest| rest.contains("Watching for changes")) {
                self.seen += length;
                return new;
            }
        }
    }

    fn is_building(&mut self) -> bool {
        let log = self.folder.read("dev.log");
        let mut lines = log.lines().filter(|line| !line.starts_with("host: "));
        let word = lines.next_back().and_then(|line| line.split_whitespace().next());
        matches!(word, Some("Compiling" | "Blocking")) && self.process.try_wait().unwrap().is_none()
    }
}

impl Drop for Dev<'_> {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
        eprintln!("--- kubegraft dev\n{}", self.folder.read("dev.log"));
    }
}
