//! Follows `docs/writing-a-module.md` in an empty folder, and then tries the rest of `dev` on the
//! control plane that it started.

use std::fs::File;
use std::process::{Child, Stdio};

use kubegraft_testkit::local::Api;
use rustix::process::{Pid, Signal, kill_process};

use crate::rig::*;
use crate::support::folder::Folder;

const SOURCE: &str = "web-site/src/lib.rs";

/// A `kubegraft dev` in a terminal of its own.
struct Dev<'a> {
    folder: &'a Folder,
    process: Child,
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
    fn round(&mut self, saying: &str) -> String {
        // Each stage gets a deadline of its own.
        let mut length = 0;
        loop {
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
}

impl Drop for Dev<'_> {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
        eprintln!("--- kubegraft dev\n{}", self.folder.read("dev.log"));
    }
}

/// Applies a `diff` block, whose first line names the file.
fn edit(folder: &Folder, block: &str) {
    let (file, hunk) = block.strip_prefix("--- ").unwrap().split_once('\n').unwrap();
    let without = |sign: char| -> String {
        hunk.split_inclusive('\n')
            .filter(|line| !line.starts_with(sign))
            .map(|line| &line[1..])
            .collect()
    };
    folder.replace(&format!("web-site/{file}"), &without('+'), &without('-'));
}

#[test]
fn the_commands_work_as_written_and_dev_survives_mistakes() {
    let folder = Folder::new();
    let page = std::fs::read_to_string(repo("docs/writing-a-module.md")).unwrap();
    let (mut dev, mut setting, mut said) = (None::<Dev>, String::new(), String::new());
    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", "kubegraft dev\n") => {
                dev.insert(Dev::start(&folder, &format!("{setting}exec kubegraft dev")))
                    .round("Loaded in");
            }
            ("sh", commands) => {
                said +=
                    &run(folder.command("sh").args(["-ec", &format!("{setting}{commands}")])).ok();
                let lasting = |line: &&str| line.starts_with("cd ") || line.starts_with("export ");
                setting.extend(commands.split_inclusive('\n').filter(lasting));
            }
            ("diff", change) => {
                edit(&folder, change);
                said.extend(dev.as_mut().map(|dev| dev.round("Swapped in")));
            }
            // What the page shows as output must have been printed.
            ("text", shown) => {
                let squeeze = |text: &str| text.split_whitespace().collect::<String>();
                assert!(squeeze(&said).contains(&squeeze(shown)), "no\n{shown}in\n{said}");
            }
            (language, _) => {
                panic!("the page has a {language:?} block, which this test cannot follow")
            }
        }
    }
    let mut dev = dev.expect("the page never starts dev");
    let api = Api::new(yaml(&folder.read("web-site/target/dev.kubeconfig"))).unwrap();
    survives_a_compile_error(&folder, &mut dev, &api);
    folder.kubegraft(&["dev", "web-site"]).fails(&["already running"]);
    cleans_up_on_ctrl_c(&folder, &mut dev, &api);
    assert!(!folder.own_kubeconfig().exists());
}

fn survives_a_compile_error(folder: &Folder, dev: &mut Dev, api: &Api) {
    folder.replace(SOURCE, "spec.image", "spec.imago");
    let said = dev.round("The last good module is still running");
    assert!(said.contains("no field `imago`") && said.contains("src/lib.rs:"), "{said}");
    folder.replace("web-site/example.yaml", "nginx:1.27", "nginx:1.28");
    wait_for("the last good module to act on the edited example", || {
        let deployment = api.get("Deployment", "default", "demo").unwrap();
        deployment
            .is_some_and(|deployment| pod_of(&deployment)["containers"][0]["image"] == "nginx:1.28")
    });
    folder.replace(SOURCE, "spec.imago", "spec.image");
    assert!(!dev.round("Finished").rsplit("Finished").next().unwrap().contains("error"));
    folder.write("web-site/notes.txt", "no part of the module");
    dev.round("The module is unchanged");
}

fn cleans_up_on_ctrl_c(folder: &Folder, dev: &mut Dev, api: &Api) {
    kill_process(Pid::from_child(&dev.process), Signal::INT).unwrap();
    assert!(wait_for("dev to end", || dev.process.try_wait().unwrap()).success());
    assert!(!folder.path("web-site/target/dev.kubeconfig").exists());
    wait_for("its folder to go", || std::fs::read_dir(folder.path("tmp")).unwrap().count() == 0);
    wait_for("its API server to go", || api.request("GET", "/readyz", None).is_err());
}
