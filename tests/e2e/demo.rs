//! `make demo` tells its whole story, and leaves nothing behind.

use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use kubegraft_testkit::local::tools;
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process};

use crate::rig::*;

fn demo() -> Command {
    let program = Path::new(env!("CARGO_BIN_EXE_kubegraft")).with_file_name("examples/demo");
    assert!(program.is_file(), "run `cargo build --example demo` first");
    // A shell's background job ignores SIGINT, and so would the demo if these tests run in one.
    let mut command = Command::new("env");
    command.arg("--default-signal=INT").arg(program).env("NO_COLOR", "1");
    command
}

/// What follows `lead` in the story, up to a comma or the end of the line.
fn told<'a>(story: &'a str, lead: &str) -> &'a str {
    let (_, rest) = story.split_once(lead).unwrap_or_else(|| panic!("no {lead:?} in:\n{story}"));
    rest.split([',', '\n']).next().unwrap()
}

#[test]
fn the_demo_shows_creation_repair_clean_up_a_swap_a_preview_and_a_rollback() {
    let output = demo().output().unwrap();
    let story = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{story}{}", String::from_utf8_lossy(&output.stderr));

    assert_eq!(told(&story, "App hello is Ready: "), "2 of 2 pods are ready");
    assert_eq!(told(&story, "was repaired: "), "the image is example.com/canary:1 again");
    assert_eq!(told(&story, "was removed, which leaves "), "discovery-result-node-1");
    let pid = told(&story, "The host is process ");
    let old = told(&story, &format!("Process {pid} runs app at "));
    assert!(!old.starts_with(told(&story, &format!("The same process {pid} runs app at "))));
    assert!(story.contains("3 of 3 parents would change"), "{story}");
    assert_eq!(told(&story, "The module's state is "), "RolledBack");
    assert_eq!(told(&story, "Deployments never changed: "), "2 of 3");
    assert!(story.contains("store-2-0 has 4096 and store-3-0 has 4096\n"), "{story}");
    assert!(told(&story, "Every acknowledged write reads back: ").parse::<u32>().unwrap() > 0);
    assert!(!std::fs::exists(told(&story, ", in ")).unwrap());
}

#[test]
fn without_user_namespaces_it_says_so_and_goes_on() {
    let (mut forbidden, demo) = (Command::new(tools::bubblewrap().unwrap()), demo());
    forbidden.args(["--unshare-user", "--disable-userns", "--dev-bind", "/", "/"]);
    let story = run(forbidden.arg(demo.get_program()).args(demo.get_args()).arg("database")).ok();
    let (_, rest) = story.split_once("this machine forbids user namespaces").expect(&story);
    assert!(
        rest.contains("What is running") && rest.contains("The servers have stopped"),
        "{story}"
    );
}

#[test]
fn ctrl_c_leaves_nothing_behind() {
    let mut demo = demo().process_group(0).stdout(Stdio::piped()).spawn().unwrap();
    let mut output = BufReader::new(demo.stdout.take().unwrap());
    let mut story = String::new();
    while !story.contains("The host is process") {
        assert_ne!(output.read_line(&mut story).unwrap(), 0, "the demo ended early:\n{story}");
    }
    let host = Pid::from_raw(told(&story, "The host is process ").parse().unwrap()).unwrap();
    let (address, dir) = (told(&story, " is at https://"), told(&story, ", in "));
    TcpStream::connect(address).unwrap();

    kill_process_group(Pid::from_child(&demo), Signal::INT).unwrap();
    assert!(!demo.wait().unwrap().success());
    wait_for("the folder to go", || !std::fs::exists(dir).unwrap());
    wait_for("the API server to go", || TcpStream::connect(address).is_err());
    // In a container, process 1 may never reap the orphan.
    let stat = format!("/proc/{}/stat", host.as_raw_nonzero());
    let zombie = || std::fs::read_to_string(&stat).is_ok_and(|stat| stat.contains(") Z "));
    wait_for("the host to go", || test_kill_process(host).is_err() || zombie());
}
