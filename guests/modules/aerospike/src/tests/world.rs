//! A cluster in memory: it stores what passes plan, and plays the StatefulSet controller.

use kubegraft_sdk::Entry;
use kubegraft_sdk::testing::Test;

use super::*;
use crate::approval::{APPROVE, BLOCKED};
use crate::exposure::WITHOUT_PASSWORD;

pub struct World {
    pub parent: Value,
    pub settings: Value,
    /// By kind and name.
    pub objects: BTreeMap<(String, String), Value>,
    /// Pods with one of these images cannot pull it.
    pub bad_images: Vec<&'static str>,
    /// The CRD is the original's, which drops conditions.
    pub prunes: bool,
    /// Each event as `Reason message`.
    pub events: Vec<String>,
    /// The pods that passes deleted, pass by pass.
    pub restarts: Vec<Vec<String>>,
    uids: u32,
}

pub fn merge(base: &mut Value, patch: &Value) {
    let Value::Object(fields) = patch else { return base.clone_from(patch) };
    if !base.is_object() {
        *base = json!({});
    }
    for (key, value) in fields {
        match value {
            Value::Null => _ = base.as_object_mut().unwrap().remove(key),
            _ => merge(&mut base[key], value),
        }
    }
}

fn key(kind: &str, name: &str) -> (String, String) {
    (kind.into(), name.into())
}

fn status(reason: Option<&str>, ready: bool) -> Value {
    let state = reason.map_or(json!({}), |reason| json!({ "waiting": { "reason": reason } }));
    json!({
        "phase": if reason.is_some() { "Pending" } else { "Running" },
        "containerStatuses": [{ "name": "aerospike-server", "ready": ready, "state": state }],
    })
}

impl World {
    /// A new cluster that may be published although it has no password.
    pub fn new(patch: Value) -> Self {
        let mut world = Self::unannotated(patch);
        world.annotate(WITHOUT_PASSWORD, json!("true"));
        world
    }

    pub fn unannotated(patch: Value) -> Self {
        Self {
            parent: json!({ "metadata": { "name": "db", "namespace": "ns" }, "spec": spec(patch) }),
            settings: json!({}),
            objects: BTreeMap::new(),
            bad_images: vec![],
            prunes: false,
            events: vec![],
            restarts: vec![],
            uids: 0,
        }
    }

    /// A cluster that is up, with its namespace in a file and its history forgotten.
    #[track_caller]
    pub fn running(patch: Value) -> Self {
        let mut world = Self::new(in_files(&["test.dat"]));
        world.edit(patch).settle();
        while world.blocked().contains("confirm it with") {
            world.follow_command().settle();
        }
        assert_eq!(world.settle().result, Ok(Outcome::Done));
        world.events.clear();
        world.restarts.clear();
        world
    }

    pub fn edit(&mut self, patch: Value) -> &mut Self {
        merge(&mut self.parent["spec"], &patch);
        self
    }

    pub fn test(&self) -> Test {
        let test = Test::new(crate::controller(), &self.parent).settings(&self.settings);
        self.objects.iter().fold(test, |test, ((kind, _), object)| match kind.as_str() {
            "Pod" | "PersistentVolumeClaim" => test.object(object),
            _ => test.child(object),
        })
    }

    #[track_caller]
    pub fn get(&mut self, kind: &str, name: &str) -> &mut Value {
        self.objects.get_mut(&key(kind, name)).unwrap_or_else(|| panic!("no {kind} {name}"))
    }

    pub fn insert(&mut self, object: Value) {
        self.objects.insert(key(text(&object["kind"]), text(&object["metadata"]["name"])), object);
    }

    #[track_caller]
    pub fn remove(&mut self, kind: &str, name: &str) -> Value {
        self.objects.remove(&key(kind, name)).unwrap()
    }

    pub fn names(&self, kind: &str) -> Vec<String> {
        self.objects.keys().filter(|key| key.0 == kind).map(|key| key.1.clone()).collect()
    }

    pub fn claims(&self) -> Vec<String> {
        self.names("PersistentVolumeClaim")
    }

    pub fn phase(&self) -> &str {
        text(&self.parent["status"]["phase"])
    }

    pub fn blocked(&self) -> &str {
        text(&self.parent["metadata"]["annotations"][BLOCKED])
    }

    pub fn saw(&self, event: &str) -> bool {
        self.events.iter().any(|seen| seen.starts_with(event))
    }

    pub fn unready(&mut self, pod: &str) {
        self.get("Pod", pod)["status"] = status(None, false);
    }

    pub fn fail(&mut self, pod: &str, reason: &str) {
        self.get("Pod", pod)["status"] = status(Some(reason), false);
    }

    pub fn mend(&mut self, pod: &str) {
        self.get("Pod", pod)["status"] = status(None, true);
    }

    pub fn annotate(&mut self, key: &str, value: Value) -> &mut Self {
        merge(&mut self.parent, &json!({ "metadata": { "annotations": { key: value } } }));
        self
    }

    /// Sets the annotation that the command at the end of the blocked message sets.
    #[track_caller]
    pub fn follow_command(&mut self) -> &mut Self {
        let argument = self.blocked().rsplit_once("--overwrite ").expect("no command").1.to_owned();
        let (key, value) = argument.split_once('=').unwrap();
        self.annotate(key, json!(value))
    }

    pub fn is_gated(&mut self, pod: &str) -> bool {
        !self.get("Pod", pod)["spec"]["schedulingGates"].is_null()
    }

    pub fn evictions_allowed(&mut self) -> Value {
        self.get("PodDisruptionBudget", "db")["spec"]["maxUnavailable"].clone()
    }

    pub fn set_approval(&mut self, names: &str) {
        self.parent["metadata"]["annotations"][APPROVE] = json!(names);
    }

    /// Follows the command in the hold's message, and returns the name that it approves.
    #[track_caller]
    pub fn approve(&mut self) -> String {
        let name = self.blocked().rsplit_once("approve-removal=").expect("no hold").1.to_owned();
        self.set_approval(&name);
        name
    }

    /// Settles, approving each hold. Returns the pods that were approved.
    pub fn approve_all(&mut self) -> Vec<String> {
        let mut pods = vec![];
        while self.settle().result != Ok(Outcome::Done) {
            pods.push(self.approve().split('@').next().unwrap().to_owned());
        }
        pods
    }

    /// One pass, with its writes.
    pub fn pass(&mut self) -> Run {
        let run = self.test().reconcile();
        self.parent["status"] = run.status.clone();
        if self.prunes {
            merge(&mut self.parent["status"], &json!({ "conditions": null }));
        }
        self.events
            .extend(run.events.iter().map(|event| format!("{} {}", event.reason, event.message)));
        let deleted: Vec<String> = run.deleted::<Pod>().into_iter().map(Into::into).collect();
        self.restarts.extend((!deleted.is_empty()).then_some(deleted));
        for entry in &run.entries {
            match entry {
                Entry::Apply(child) => {
                    let mut new = crate::json::without_nulls(&child.object);
                    let key = key(text(&new["kind"]), text(&new["metadata"]["name"]));
                    if let Some(status) = self.objects.get(&key).and_then(|old| old.get("status")) {
                        new["status"] = status.clone();
                    }
                    self.insert(new);
                }
                Entry::Delete(deletion) => {
                    _ = self.remove(deletion.target.kind, &deletion.target.name)
                }
                Entry::Patch(patch) if patch.target.kind == "AerospikeCluster" => {
                    merge(&mut self.parent, &patch.patch);
                }
                Entry::Patch(patch) => {
                    merge(self.get(patch.target.kind, &patch.target.name), &patch.patch)
                }
                _ => {}
            }
        }
        run
    }

    /// Runs passes and the controllers until nothing changes. New pods take a pass to get ready.
    pub fn settle(&mut self) -> Run {
        for _ in 0..200 {
            let before = (self.parent.clone(), self.objects.clone());
            let run = self.pass();
            self.control();
            if before.0 == self.parent && before.1 == self.objects {
                return run;
            }
        }
        panic!("it never settles: {}", self.parent["status"]);
    }

    pub fn control(&mut self) {
        for name in self.names("Pod") {
            let pod = self.get("Pod", &name).clone();
            if pod["status"] == status(Some("ContainerCreating"), false) && !self.is_gated(&name) {
                let lists = ["containers", "initContainers"];
                let mut images = lists.iter().flat_map(|list| each(&pod["spec"][list], "image"));
                match images.any(|image| self.bad_images.contains(&image)) {
                    true => self.fail(&name, "ImagePullBackOff"),
                    false => self.mend(&name),
                }
            }
        }
        for name in self.names("StatefulSet") {
            let spec = self.get("StatefulSet", &name)["spec"].clone();
            let (replicas, revision) =
                (spec["replicas"].as_u64().unwrap(), digest(&spec["template"]));
            for ordinal in 0..16 {
                let pod = key("Pod", &format!("{name}-{ordinal}"));
                if ordinal >= replicas {
                    self.objects.remove(&pod);
                } else if !self.objects.contains_key(&pod) {
                    self.start(&pod.1, &spec, &revision);
                }
            }
            self.get("StatefulSet", &name)["status"] =
                json!({ "replicas": replicas, "updateRevision": revision });
        }
    }

    fn create(&mut self, kind: &str, name: &str, template: &Value, patch: Value) {
        if !self.objects.contains_key(&key(kind, name)) {
            self.uids += 1;
            let metadata = json!({ "name": name, "uid": format!("{:08x}-0", self.uids) });
            let identity = json!({ "apiVersion": "v1", "kind": kind, "metadata": metadata });
            self.insert(with(with(template.clone(), identity), patch));
        }
    }

    fn start(&mut self, name: &str, set: &Value, revision: &str) {
        for claim in items(&set["volumeClaimTemplates"]) {
            let name = format!("{}-{name}", text(&claim["metadata"]["name"]));
            let bound = json!({
                "metadata": { "labels": set["selector"]["matchLabels"] },
                "spec": { "volumeName": "pv" },
            });
            self.create("PersistentVolumeClaim", &name, claim, bound);
        }
        let placed = json!({
            "metadata": { "labels": { "controller-revision-hash": revision } },
            "spec": { "nodeName": format!("node-{}", self.uids) },
            "status": status(Some("ContainerCreating"), false),
        });
        self.create("Pod", name, &set["template"], placed);
    }
}
