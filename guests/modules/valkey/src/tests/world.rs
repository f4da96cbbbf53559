//! A healthy cluster named `db`, which a test then disturbs.

use k8s::api::core::v1::{PersistentVolumeClaim, Pod};
use kubegraft_sdk::prelude::*;
use kubegraft_sdk::testing::{Run, Test};

use crate::calls::VIEW;
use crate::view::{Node, SLOT_COUNT, Slots, View};

pub struct World {
    pub parent: Value,
    /// By kind and name.
    pub children: BTreeMap<(String, String), Value>,
    /// By Pod. A Pod without one does not answer.
    pub views: BTreeMap<String, View>,
}

impl World {
    /// Only the parent and its Secrets exist.
    pub fn empty(shards: u16, replicas: u16) -> Self {
        let spec = json!({ "image": "valkey:9", "shards": shards, "replicasPerShard": replicas });
        let parent = json!({ "metadata": { "name": "db" }, "spec": spec });
        let mut world = Self { parent, children: BTreeMap::new(), views: BTreeMap::new() };
        for name in ["db-operator", "db-password"] {
            let metadata = json!({ "name": name, "resourceVersion": "1" });
            let data = json!({ "password": "c2VjcmV0" });
            world.add(
                json!({ "apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data }),
            );
        }
        world
    }

    /// The servers run and know each other, and none has a slot or a primary. An id is a Pod's name.
    pub fn unformed(shards: u16, replicas: u16) -> Self {
        let mut world = Self::empty(shards, replicas);
        for child in world.run().children().filter(|child| child.object["kind"] != "Secret") {
            world.add(child.object.clone());
        }
        for (shard, index) in (0..shards).flat_map(|s| (0..=replicas).map(move |i| (s, i))) {
            let id = format!("db-{shard}-{index}");
            world.set_container(&id, json!({ "running": {} }));
            let address = format!("10.0.{shard}.{index}:6379@16379");
            let me = Node { id: id.clone(), address, ..Node::default() };
            world.views.insert(id, View { me, ..View::default() });
        }
        world.gossip();
        world
    }

    /// Each shard has its share of the slots, and its first server is its primary.
    pub fn healthy(shards: u16, replicas: u16) -> Self {
        let (mut world, count) = (Self::unformed(shards, replicas), usize::from(shards));
        let mut free = 0..SLOT_COUNT as u16;
        for shard in 0..shards {
            let share = SLOT_COUNT / count + usize::from(usize::from(shard) < SLOT_COUNT % count);
            world.set_primary(&format!("db-{shard}-0"), free.by_ref().take(share).collect());
        }
        world
    }

    /// Gives this server the slots, and makes the others of its shard its replicas.
    pub fn set_primary(&mut self, name: &str, slots: Slots) {
        let shard = &name[..name.len() - 1];
        for (other, view) in self.views.iter_mut().filter(|(other, _)| other.starts_with(shard)) {
            view.has_keys = !slots.is_empty();
            (view.me.replica_of, view.me.slots) = match other == name {
                true => (None, slots.clone()),
                false => (Some(name.into()), Slots::default()),
            };
        }
        self.gossip();
    }

    /// Tells each server what the others say of themselves.
    pub fn gossip(&mut self) {
        let nodes: Vec<_> = self.views.values().map(|view| view.me.clone()).collect();
        for view in self.views.values_mut() {
            view.peers = nodes.iter().filter(|node| **node != view.me).cloned().collect();
        }
    }

    pub fn view(&mut self, name: &str) -> &mut View {
        self.views.get_mut(name).unwrap()
    }

    pub fn add(&mut self, child: Value) {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        self.children.insert((text(&child["kind"]), text(&child["metadata"]["name"])), child);
    }

    pub fn child<K: Object>(&mut self, name: &str) -> &mut Value {
        self.children.get_mut(&(K::KIND.into(), name.into())).unwrap()
    }

    pub fn remove<K: Object>(&mut self, name: &str) {
        self.children.remove(&(K::KIND.into(), name.into())).unwrap();
    }

    pub fn set_container(&mut self, pod: &str, state: Value) {
        self.child::<Pod>(pod)["status"] = json!({ "containerStatuses": [{
            "name": "valkey", "image": "", "imageID": "", "ready": true, "restartCount": 0,
            "state": state,
        }] });
    }

    /// Replaces a Pod with the one that the module now wants.
    pub fn restart(&mut self, name: &str) {
        self.remove::<Pod>(name);
        self.add(self.run().applied::<Pod>(name).clone());
        self.set_container(name, json!({ "running": {} }));
    }

    pub fn test(&self) -> Test {
        let views = self.views.clone();
        let test = Test::new(crate::module(), &self.parent).answer(&VIEW, move |pod, _| {
            views.get(pod).cloned().ok_or(CallError::TimedOut("it timed out".into()))
        });
        self.children.values().fold(test, Test::child)
    }

    #[track_caller]
    pub fn run(&self) -> Run {
        self.test().reconcile()
    }

    /// Asserts that the pass waits for this reason, and neither acts nor deletes.
    #[track_caller]
    pub fn assert_only_waits(&self, reason: &str) {
        let run = self.run();
        assert_eq!(run.result, Ok(Outcome::Waiting(reason.into())));
        assert_eq!(run.condition("Ready").unwrap().message.unwrap(), reason);
        assert_eq!(disturbances(&run), [""; 0]);
    }
}

/// The actions, each with its Pod, and then the deletions.
pub fn disturbances(run: &Run) -> Vec<String> {
    let actions = run.actions().into_iter();
    let actions = actions.map(|action| format!("{} {}", action.name, action.targets[0].name()));
    let pods = run.deleted::<Pod>().into_iter().map(|name| format!("delete Pod {name}"));
    let claims = run.deleted::<PersistentVolumeClaim>().into_iter();
    actions.chain(pods).chain(claims.map(|name| format!("delete claim {name}"))).collect()
}
