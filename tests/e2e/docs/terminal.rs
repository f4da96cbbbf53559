//! A reader's terminal, in a checkout that has been built and with a cluster of its own.

use std::path::Path;
use std::process::{Command, Stdio};

use kubegraft_testkit::local::{Process, tail};

use crate::rig::*;
use crate::support::console::check;
use crate::support::folder::Folder;

/// Where the pages send the host's log.
const HOST_LOG: &str = "target/host.log";

pub struct Terminal<'a> {
    t: &'a Rig,
    host: Option<Process>,
    checkout: Folder,
    /// The `export` lines so far, which hold for each later command.
    exports: String,
}

impl<'a> Terminal<'a> {
    pub fn new(t: &'a Rig) -> Self {
        let checkout = Folder::new();
        std::fs::create_dir(checkout.path("target")).unwrap();
        let link = |from: &Path, to: &str| std::os::unix::fs::symlink(from, checkout.path(to));
        link(Path::new(BINARY).parent().unwrap(), "target/debug").unwrap();
        link(&repo("target/modules"), "target/modules").unwrap();
        link(&repo("guests"), "guests").unwrap();
        Self { t, host: None, checkout, exports: String::new() }
    }

    /// Runs one line, and checks it against the output that the page shows.
    #[track_caller]
    pub fn enter(&mut self, line: &str, shown: &str) {
        let line = line.split(" #").next().unwrap().trim_end();
        if let Some(targets) = line.strip_prefix("make ") {
            assert_the_tests_make(targets);
        } else if line.starts_with("export ") {
            self.exports.extend([line, "\n"]);
        } else if let Some(rest) = line.strip_prefix("kubegraft run ") {
            self.start_host(rest.strip_suffix('&').expect("the host runs in the background"));
        } else {
            check(line, shown, |script| self.shell(script));
        }
    }

    fn shell(&self, script: &str) -> Command {
        let mut command = self.checkout.command("sh");
        command.env("KUBECONFIG", self.t.plane().kubeconfig());
        command.env_remove("HTTPS_PROXY").env_remove("https_proxy").stdin(Stdio::null());
        command.arg("-ec").arg(format!("{}{script}", self.exports));
        command
    }

    /// Tests that run together cannot share a port, and a busy machine must not cost the Lease.
    fn start_host(&mut self, rest: &str) {
        let flags = "--listen 127.0.0.1:0 --lease-duration 600";
        let command = self.shell(&format!("exec kubegraft run {flags} {rest}"));
        let mut host = Process::start("the host", command, self.checkout.path(HOST_LOG)).unwrap();
        let system = self.t.in_namespace("kubegraft-system");
        wait_for("the host to lead", || {
            host.check().unwrap();
            system.find("Lease", "kubegraft-default").is_some()
        });
        self.host = Some(host);
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        if let Some(host) = self.host.as_ref().filter(|_| std::thread::panicking()) {
            eprintln!("--- the end of the host's log\n{}", tail(host.log(), 40));
        }
    }
}

/// A test cannot start a build inside `make test`. So this checks that the targets run only what
/// `make test` does, or the demo, which `demo.rs` runs.
fn assert_the_tests_make(targets: &str) {
    let recipe = |goals: &str| {
        let mut make = Command::new("make");
        make.current_dir(repo("")).env_remove("MAKEFLAGS");
        run(make.args(["--dry-run", "--no-print-directory"]).args(goals.split(' '))).ok()
    };
    let tested = recipe("test");
    for line in recipe(targets).lines() {
        let is_demo = line.ends_with("cargo run --example demo");
        let is_tested = is_demo || tested.lines().any(|other| other == line);
        assert!(is_tested, "`make {targets}` runs `{line}`, which no test does");
    }
}
