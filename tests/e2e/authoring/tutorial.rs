//! Follows each tutorial in an empty folder. After `docs/tutorials/writing-a-module.md`, it tries the rest of
//! `dev` on the control plane that the page started.

use std::net::TcpListener;

use kubegraft_testkit::local::Api;
use rustix::process::{Pid, Signal, kill_process};

use super::reader::{Dev, follow};
use crate::rig::*;
use crate::support::folder::Folder;

const SOURCE: &str = "web-site/src/lib.rs";

#[test]
fn managing_a_database_works_as_written() {
    let page = std::fs::read_to_string(repo("docs/tutorials/managing-a-database.md")).unwrap();
    let free = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let setting = format!("export VALKEY='{}'\n", tool_set("valkey").display());
    follow(&page.replace("7001", &free.to_string()), &Folder::new(), "job-queue", setting);
}

#[test]
fn the_commands_work_as_written_and_dev_survives_mistakes() {
    let folder = Folder::new();
    let page = std::fs::read_to_string(repo("docs/tutorials/writing-a-module.md")).unwrap();
    let mut dev = follow(&page, &folder, "web-site", String::new());
    let api = Api::new(yaml(&folder.read("web-site/target/dev.kubeconfig"))).unwrap();
    survives_a_compile_error(&folder, &mut dev, &api);
    creates_the_examples_namespace(&folder, &api);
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

fn creates_the_examples_namespace(folder: &Folder, api: &Api) {
    let mut example = yaml(&folder.read("web-site/example.yaml"));
    example["metadata"]["namespace"] = "shop".into();
    folder.write("web-site/example.yaml", &example.to_string());
    wait_for("the example's child", || api.get("Deployment", "shop", "demo").unwrap().is_some());
}

fn cleans_up_on_ctrl_c(folder: &Folder, dev: &mut Dev, api: &Api) {
    kill_process(Pid::from_child(&dev.process), Signal::INT).unwrap();
    assert!(wait_for("dev to end", || dev.process.try_wait().unwrap()).success());
    let log = folder.read("dev.log");
    assert!(!log.rsplit_once("Stopping").unwrap().1.contains("Connection refused"), "{log}");
    assert!(!folder.path("web-site/target/dev.kubeconfig").exists());
    wait_for("its folder to go", || std::fs::read_dir(folder.path("tmp")).unwrap().count() == 0);
    wait_for("its API server to go", || api.request("GET", "/readyz", None).is_err());
}
