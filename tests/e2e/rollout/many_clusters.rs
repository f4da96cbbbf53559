//! The guide "Many clusters from git", followed on two control planes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use kubegraft_core::model::json::{items, text};

use crate::health::argo_cd;
use crate::rig::*;
use crate::support::console::blocks;
use crate::support::registry::Registry;

const GUIDE: &str = include_str!("../../../docs/how-to/many-clusters.md");
const CHILDREN: [&str; 5] =
    ["Namespace", "ResourceQuota", "NetworkPolicy", "Secret", "RoleBinding"];

/// A child, as `KIND NAMESPACE/NAME`, and what happens to it.
type Changes = BTreeSet<(String, String)>;
type Children = BTreeMap<String, Value>;

struct Fleet<'a> {
    clusters: [&'a Rig; 2],
    registry: Registry<'a>,
    folder: PathBuf,
}

impl Fleet<'_> {
    /// A kubeconfig with a context for each cluster, whose users act as `user` if one is given.
    fn kubeconfig(&self, user: Option<&str>) -> String {
        let mut all = json!({ "clusters": [], "users": [], "contexts": [] });
        for (name, t) in ["eu", "us"].into_iter().zip(self.clusters) {
            let mut own = yaml_file(t.plane().kubeconfig()).remove(0);
            own["users"][0]["user"]["as"] = json!(user);
            own["contexts"][0]["context"] = json!({ "cluster": name, "user": name });
            for (list, entries) in all.as_object_mut().unwrap() {
                own[list][0]["name"] = json!(name);
                entries.as_array_mut().unwrap().push(own[list][0].take());
            }
        }
        self.clusters[0].file("fleet.kubeconfig", all.to_string())
    }

    fn sh(&self, user: Option<&str>, script: &str) -> Output {
        let kubectl = kubegraft_testkit::local::tools::find("kubectl").unwrap();
        let tools = [PathBuf::from(BINARY), kubectl].map(|file| file.with_file_name(""));
        let path = std::env::var_os("PATH").unwrap();
        let path = std::env::join_paths(tools.into_iter().chain(std::env::split_paths(&path)));
        let mut command = self.clusters[0].plane().command("sh");
        command
            .current_dir(&self.folder)
            .env("PATH", path.unwrap())
            .env("HOME", self.registry.path(""));
        command.env("KUBECONFIG", self.kubeconfig(user)).env("REGISTRY", &self.registry.address);
        for role in ["AUTHOR", "COMMITTER"] {
            command
                .env(format!("GIT_{role}_NAME"), "test")
                .env(format!("GIT_{role}_EMAIL"), "test@localhost");
        }
        run(command.args(["-ec", script]))
    }

    /// Writes the section's files, runs its commands, and checks the output that it shows.
    fn follow(&mut self, heading: &str) {
        let section = GUIDE.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
        let mut said = String::new();
        for (language, body) in blocks(section) {
            if let Some((name, content)) =
                body.strip_prefix("# ").and_then(|file| file.split_once('\n'))
            {
                std::fs::write(self.folder.join(name), content).unwrap();
            } else if language == "sh" {
                said += &self.sh(None, body).ok();
                self.folder.extend(body.lines().filter_map(|line| line.strip_prefix("cd ")));
            } else {
                assert!(said.contains(body), "no\n{body}in\n{said}");
            }
        }
    }

    /// What the check says of each cluster, with no more than the guide's read-only roles.
    fn preview(&self) -> [Changes; 2] {
        let diff = "kubegraft diff -f 'rendered/{context}.yaml' --context eu --context us -o json";
        let output = self.sh(Some("ci"), diff);
        assert_eq!(output.code, Some(1), "{output:?}");
        let all: Value = serde_json::from_str(&output.stdout).unwrap();
        [0, 1].map(|cluster| {
            let preview = &all["previews"][cluster];
            assert_eq!(preview["warnings"], json!([]));
            let children =
                items(&preview["parents"]).iter().flat_map(|one| items(&one["children"]));
            let changes = children.map(|child| {
                let values = items(&child["changes"]).iter();
                let values =
                    values.map(|change| format!("{} to {}", change["before"], change["after"]));
                let what = match text(&child["action"]) {
                    "update" => values.collect::<Vec<_>>().join(", "),
                    other => other.into(),
                };
                (format!("{} {}", text(&child["kind"]), text(&child["name"])), what)
            });
            changes.collect()
        })
    }

    fn children(&self) -> [Children; 2] {
        self.clusters.map(|t| {
            let all = CHILDREN.iter().flat_map(|kind| {
                let objects = t.api().list(kind, "", "kubegraft.dev/module").unwrap();
                objects.into_iter().map(move |mut object| {
                    let metadata = object["metadata"].take();
                    object["status"].take();
                    (object["uid"], object["labels"]) =
                        (metadata["uid"].clone(), metadata["labels"].clone());
                    let key =
                        format!("{}/{}", text(&metadata["namespace"]), text(&metadata["name"]));
                    (format!("{kind} {}", key.trim_start_matches('/')), object)
                })
            });
            all.collect()
        })
    }

    fn changes_since(&self, before: &[Children; 2]) -> [Changes; 2] {
        let now = self.children();
        [0, 1].map(|cluster| {
            let (before, now) = (&before[cluster], &now[cluster]);
            let changes = before.keys().chain(now.keys()).map(|name| {
                let what = match (before.get(name), now.get(name)) {
                    (Some(before), Some(now)) => differences(before, now).join(", "),
                    (None, _) => "create".into(),
                    (_, None) => "delete".into(),
                };
                (name.clone(), what)
            });
            changes.filter(|(_, what)| !what.is_empty()).collect()
        })
    }
}

fn differences(before: &Value, after: &Value) -> Vec<String> {
    match (before.as_object(), after.as_object()) {
        _ if before == after => vec![],
        (Some(old), Some(new)) => {
            let keys: BTreeSet<_> = old.keys().chain(new.keys()).collect();
            keys.into_iter().flat_map(|key| differences(&before[key], &after[key])).collect()
        }
        _ => vec![format!("{before} to {after}")],
    }
}

/// Those of a cluster's changes that are in its canaries' namespaces.
fn of_canaries(t: &Rig, changes: &Changes) -> Changes {
    let module = t.get("PolicyModule", "tenant");
    let canaries = items(&module["status"]["rollout"]["canaries"]);
    let is_canary =
        |name: &str| canaries.iter().any(|one| name.contains(&format!(" {}/", text(one))));
    changes.iter().filter(|(name, _)| is_canary(name)).cloned().collect()
}

#[test]
fn in_the_guide_every_preview_equals_what_then_happens_on_both_clusters() {
    let (eu, us) = (Rig::bare(), Rig::bare());
    let (_hosts, registry) = ([eu.host(), us.host()], Registry::start(&eu));
    let folder = PathBuf::from(registry.path(""));
    std::fs::copy(module("tenant"), folder.join("tenant.wasm")).unwrap();
    let mut fleet = Fleet { clusters: [&eu, &us], registry, folder };

    fleet.follow("Publish the module");
    for (t, count) in [(&eu, 30), (&us, 5)] {
        t.wait_condition(
            "CustomResourceDefinition",
            "tenants.examples.kubegraft.dev",
            "Established",
            "True",
        );
        for index in 0..count {
            let mut tenant = example("tenant");
            tenant["metadata"]["name"] = json!(format!("team-{index}"));
            t.create(tenant);
        }
    }
    fleet.follow("Lay out the repository");
    fleet.follow("Check a pull request");
    let (previewed, empty) = (fleet.preview(), fleet.children());
    assert_eq!(previewed.each_ref().map(Changes::len), [150, 25]);
    fleet.follow("Apply");
    assert_eq!(fleet.changes_since(&empty), previewed);
    let first = fleet.children();
    let cpu = |children: &Children| {
        children["ResourceQuota team-0/tenant"]["spec"]["hard"]["limits.cpu"].clone()
    };
    assert_eq!(first.each_ref().map(cpu), ["8", "1"]);

    fleet.follow("Propose a change");
    let comment = std::fs::read_to_string(fleet.folder.join("rendered/comment.md")).unwrap();
    assert!(
        comment.contains("The same for 29 more parents") && comment.lines().count() < 60,
        "{comment}"
    );
    let [in_eu, in_us] = fleet.preview();
    assert_eq!(fleet.children(), first);

    fleet.follow("Stage it");
    let staged = [of_canaries(&eu, &in_eu), of_canaries(&us, &in_us)];
    assert_eq!(staged.each_ref().map(Changes::len), [6, 1]);
    assert_eq!(fleet.changes_since(&first), staged);
    assert_eq!(argo_cd::health(&eu.get("PolicyModule", "tenant")), "Suspended");

    fleet.follow("Promote it in one cluster");
    let [_, held] = staged;
    assert_eq!(fleet.changes_since(&first), [in_eu, held]);

    fleet.follow("Revert it");
    let (previewed, promoted) = (fleet.preview(), fleet.children());
    fleet.follow("Finish the revert");
    assert_eq!(fleet.changes_since(&promoted), previewed);
    assert_eq!(fleet.children(), first);
    let history = eu.kubegraft(&["status", "tenant"]).ok();
    assert!(
        history.contains("0.1.0") && history.matches("It was replaced by").count() == 2,
        "{history}"
    );
}
