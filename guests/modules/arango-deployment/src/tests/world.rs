//! A small cluster in memory, which carries out plans until none has anything left to write.

use base64ct::{Base64, Encoding};
use kubegraft_sdk::Entry;
use kubegraft_sdk::prelude::*;
use kubegraft_sdk::testing::{Run, Test};

pub const CLAIM: &str = "PersistentVolumeClaim";
pub const APPROVAL: &str = crate::disruption::APPROVAL;
const RETAINED: &str = "test/retained";
const START_MS: u64 = 1_767_225_600_000;

pub struct World {
    pub parent: Value,
    /// By kind and name. A child has the label `child`.
    pub objects: BTreeMap<(String, String), Value>,
    pub now_ms: u64,
    pub failures: Vec<Value>,
    pub counters: BTreeMap<String, f64>,
    pub events: Vec<String>,
    /// The deleted objects, in order, as `KIND NAME`.
    pub deleted: Vec<String>,
    /// Whether the API server refuses to create an object.
    pub refuses: fn(&Value) -> bool,
    /// What nodes report as the `imageID` of a pod that starts now.
    pub image_id: String,
    seed: u8,
}

pub fn merge(target: &mut Value, patch: &Value) {
    let Value::Object(fields) = patch else { return *target = patch.clone() };
    if !target.is_object() {
        *target = json!({});
    }
    for (key, value) in fields {
        match value {
            Value::Null => _ = target.as_object_mut().unwrap().remove(key),
            _ => merge(&mut target[key], value),
        }
    }
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text")).into()
}

pub fn name(object: &Value) -> String {
    text(&object["metadata"]["name"])
}

/// A deployment that has settled, with all its pods ready. Most tests need no certificates.
pub fn running(spec: Value) -> World {
    let mut whole = json!({ "tls": { "caSecretName": "None" } });
    merge(&mut whole, &spec);
    let mut world = World::new(whole);
    world.converge();
    world
}

fn outlives_parent(object: &Value) -> bool {
    object["kind"] == CLAIM || !object["metadata"]["annotations"][RETAINED].is_null()
}

fn pod_status(state: &str, image_id: &str) -> Value {
    let running = state != "Crashing";
    json!({
        "phase": if state == "Failed" { "Failed" } else { "Running" },
        "conditions": [{ "type": "Ready", "status": if state == "Ready" { "True" } else { "False" } }],
        "containerStatuses": [{
            "name": "server",
            "imageID": image_id,
            "started": running && state != "Starting",
            "state": if running { json!({ "running": {} }) } else { json!({ "waiting": {} }) },
        }],
    })
}

impl World {
    pub fn new(spec: Value) -> Self {
        Self {
            parent: json!({ "metadata": { "name": "db", "namespace": "ns", "uid": "first" }, "spec": spec }),
            objects: BTreeMap::new(),
            now_ms: START_MS,
            failures: vec![],
            counters: BTreeMap::new(),
            events: vec![],
            deleted: vec![],
            refuses: |_| false,
            image_id: "sha256:imported".into(),
            seed: 0,
        }
    }

    pub fn test(&self) -> Test {
        let test =
            Test::new(crate::module(), &self.parent).seed(self.seed).now_unix_ms(self.now_ms);
        let test = self.failures.iter().cloned().fold(test, Test::failure);
        self.objects.values().fold(test, |test, object| match object["metadata"]["labels"]["child"]
        {
            Value::Null => test.object(object),
            _ => test.child(object),
        })
    }

    pub fn pass(&mut self) -> Run {
        self.seed = self.seed.wrapping_add(1);
        let run = self.test().reconcile();
        self.write(&run);
        if run.result == Ok(Outcome::Done) {
            self.objects.retain(|(kind, name), object| {
                let is_planned = run.entries.iter().any(|entry| match entry {
                    Entry::Apply(child) => {
                        child.object["kind"] == *kind && child.object["metadata"]["name"] == *name
                    }
                    Entry::Keep(kept) => kept.kind == kind && kept.name == *name,
                    _ => false,
                });
                is_planned
                    || outlives_parent(object)
                    || object["metadata"]["labels"]["child"].is_null()
            });
        }
        run
    }

    pub fn finalize(&mut self) -> Run {
        let run = self.test().finalize();
        self.write(&run);
        run
    }

    fn write(&mut self, run: &Run) {
        self.failures.clear();
        for entry in run.entries.iter().filter(|_| run.result.is_ok()) {
            match entry {
                Entry::Apply(child) => {
                    let mut object = child.object.clone();
                    if child.retain {
                        object["metadata"]["annotations"][RETAINED] = "yes".into();
                    }
                    self.apply(&object, child.create_only);
                }
                Entry::Patch(patch) if patch.target.kind == "ArangoDeployment" => {
                    merge(&mut self.parent, &patch.patch)
                }
                Entry::Patch(patch) => {
                    merge(self.get_mut(patch.target.kind, &patch.target.name), &patch.patch)
                }
                Entry::Delete(deletion)
                    if deletion.replacement.as_ref().is_some_and(self.refuses) =>
                {
                    let (kind, name) = (deletion.target.kind, &deletion.target.name);
                    self.failures.push(
                        json!({ "kind": kind, "name": name, "code": 403, "message": "refused" }),
                    );
                }
                Entry::Delete(deletion) => {
                    assert_ne!(deletion.target.kind, CLAIM, "no plan may delete a claim");
                    self.deleted.push(format!("{} {}", deletion.target.kind, deletion.target.name));
                    self.delete(deletion.target.kind, &deletion.target.name);
                }
                _ => {}
            }
        }
        self.parent["status"] = run.status.clone();
        // The host keeps conditions in place, where the SDK's test run moves them to the end.
        if let Some(conditions) = self.parent["status"].get_mut("conditions") {
            conditions.as_array_mut().unwrap().sort_by_key(|condition| text(&condition["type"]));
        }
        self.events.extend(run.events.iter().map(|event| event.reason.clone()));
        for sample in &run.samples {
            let name = sample.name.trim_start_matches("arangodb_operator_controller_");
            let total = self.counters.entry(name.into()).or_default();
            *total = sample.value + if name == "deployments" { 0.0 } else { *total };
        }
    }

    fn apply(&mut self, object: &Value, create_only: bool) {
        let key = (text(&object["kind"]), name(object));
        let mut object = crate::json::without_nulls(object);
        object["metadata"]["labels"]["child"] = "yes".into();
        object["metadata"]["namespace"] = "ns".into();
        object["metadata"]["creationTimestamp"] = "2026-01-01T00:00:00Z".into();
        if key.0 == "Secret" {
            object["metadata"]["resourceVersion"] = digest(&object["data"]).into();
        }
        match self.objects.get(&key) {
            Some(live) => {
                let is_child = !live["metadata"]["labels"]["child"].is_null();
                assert!(is_child || outlives_parent(live), "{key:?} is not ours");
                if create_only {
                    return;
                }
                object["status"] = live["status"].clone();
            }
            None if (self.refuses)(&object) => {
                return self.failures.push(
                    json!({ "kind": key.0, "name": key.1, "code": 422, "message": "refused" }),
                );
            }
            None if key.0 == CLAIM => object["status"] = json!({ "phase": "Bound" }),
            None => {}
        }
        self.objects.insert(key, crate::json::without_nulls(&object));
    }

    /// Runs passes until one changes nothing. Pods stay as they are.
    pub fn settle(&mut self) -> Run {
        for _ in 0..30 {
            let before = (self.parent.clone(), self.objects.clone(), self.failures.clone());
            let run = self.pass();
            if before == (self.parent.clone(), self.objects.clone(), self.failures.clone()) {
                assert_eq!(run.events, [], "an event at rest");
                return run;
            }
        }
        panic!("it does not settle");
    }

    /// Ends terminating pods and then claims, and gives new pods this state.
    pub fn kubelet(&mut self, state: &str) {
        self.objects.retain(|_, object| {
            let metadata = &object["metadata"];
            metadata["deletionTimestamp"].is_null() || !metadata["finalizers"][0].is_null()
        });
        for pod in self
            .objects
            .values_mut()
            .filter(|object| object["kind"] == "Pod" && object["status"].is_null())
        {
            pod["status"] = pod_status(state, &self.image_id);
        }
    }

    /// Settles, with new pods reaching this state, until nothing changes any more.
    pub fn converge_to(&mut self, state: &str) -> Run {
        for _ in 0..60 {
            let run = self.settle();
            let before = self.objects.clone();
            self.kubelet(state);
            if before == self.objects {
                return run;
            }
        }
        panic!("it does not converge");
    }

    pub fn converge(&mut self) -> Run {
        self.converge_to("Ready")
    }

    pub fn edit(&mut self, spec: Value) -> &mut Self {
        merge(&mut self.parent["spec"], &spec);
        self
    }

    pub fn approve(&mut self, names: &str) -> &mut Self {
        self.parent["metadata"]["annotations"][APPROVAL] = names.into();
        self
    }

    /// Pods and claims linger until [`World::kubelet`].
    pub fn delete(&mut self, kind: &str, name: &str) {
        if kind == "Pod" || kind == CLAIM {
            self.get_mut(kind, name)["metadata"]["deletionTimestamp"] =
                "2026-01-01T00:00:00Z".into();
        } else {
            self.objects.remove(&(kind.into(), name.into())).unwrap();
        }
    }

    /// Adds an object that is not a child.
    pub fn add(&mut self, kind: &str, name: &str, mut object: Value) {
        merge(
            &mut object,
            &json!({ "apiVersion": "v1", "kind": kind, "metadata": { "name": name, "namespace": "ns" } }),
        );
        self.objects.insert((kind.into(), name.into()), object);
    }

    pub fn add_secret(&mut self, name: &str, data: &[(&str, &str)]) {
        let data: Value = data
            .iter()
            .map(|(key, value)| (*key, Base64::encode_string(value.as_bytes())))
            .collect();
        self.add(
            "Secret",
            name,
            json!({ "metadata": { "resourceVersion": digest(&data) }, "data": data }),
        );
    }

    pub fn secret(&self, name: &str, key: &str) -> String {
        String::from_utf8(
            Base64::decode_vec(&text(&self.get("Secret", name)["data"][key])).unwrap(),
        )
        .unwrap()
    }

    #[track_caller]
    pub fn get(&self, kind: &str, name: &str) -> &Value {
        let found = self.objects.get(&(kind.into(), name.into()));
        found.unwrap_or_else(|| panic!("no {kind} {name} in {:?}", self.objects.keys()))
    }

    pub fn get_mut(&mut self, kind: &str, name: &str) -> &mut Value {
        self.objects.get_mut(&(kind.into(), name.into())).unwrap()
    }

    pub fn all(&self, kind: &str) -> Vec<Value> {
        self.objects.values().filter(|object| object["kind"] == kind).cloned().collect()
    }

    pub fn names(&self, kind: &str) -> Vec<String> {
        self.all(kind).iter().map(name).collect()
    }

    /// The names of a group's members, oldest first.
    pub fn members(&self, key: &str) -> Vec<String> {
        let entries = self.parent["status"]["members"][key].as_array().into_iter().flatten();
        let role = key.trim_end_matches('s');
        entries.map(|entry| format!("db-{role}-{}", &text(&entry["id"])[5..])).collect()
    }

    #[track_caller]
    pub fn pod_of(&self, member: &str) -> Value {
        self.all("Pod")
            .into_iter()
            .find(|pod| pod["spec"]["hostname"] == member)
            .expect("no such pod")
    }

    /// The pod of a group's oldest member.
    pub fn pod(&self, key: &str) -> Value {
        self.pod_of(&self.members(key)[0])
    }

    /// `Ready`, `Unready`, `Starting`, `Crashing` or `Failed`.
    pub fn set_state(&mut self, member: &str, state: &str) {
        self.get_mut("Pod", &name(&self.pod_of(member)))["status"] =
            pod_status(state, &self.image_id);
    }

    /// A field of a condition, or the empty text.
    pub fn condition(&self, type_: &str, field: &str) -> String {
        let mut all = self.parent["status"]["conditions"].as_array().into_iter().flatten();
        all.find(|condition| condition["type"] == type_)
            .and_then(|condition| condition[field].as_str())
            .unwrap_or("")
            .into()
    }

    pub fn metric(&self, name: &str) -> f64 {
        self.counters.get(name).copied().unwrap_or(0.0)
    }

    /// Takes away what release 1 did not write: the root password, and the records on claims.
    pub fn as_release_1_left_it(&mut self) -> &mut Self {
        let none = json!({ "bootstrap": { "passwordSecretNames": { "root": "None" } } });
        merge(&mut self.parent, &json!({ "spec": none, "status": { "accepted-spec": none } }));
        self.objects.retain(|(_, name), _| !name.starts_with("db-root-password"));
        let records = json!({ crate::password::MARK: null, crate::image::RECORD: null });
        for object in self.objects.values_mut() {
            if object["kind"] == CLAIM {
                merge(&mut object["metadata"]["annotations"], &records);
            } else if object["kind"] == "Pod" {
                let image = &self.parent["spec"]["image"];
                merge(
                    &mut object["spec"]["containers"][0],
                    &json!({ "env": null, "image": image }),
                );
            }
        }
        self
    }

    /// The parent is deleted, the collector takes what it owned, and one with this spec is made.
    pub fn recreate(&mut self, spec: Value) {
        self.finalize();
        self.objects.retain(|_, object| outlives_parent(object));
        for kept in self.objects.values_mut() {
            merge(kept, &json!({ "metadata": { "labels": { "child": null } } }));
        }
        self.parent = World::new(json!({ "tls": { "caSecretName": "None" } })).parent;
        self.parent["metadata"]["uid"] = "second".into();
        self.edit(spec);
    }
}
