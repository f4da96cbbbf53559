//! One parent and the objects around it, among which further controllers may have parents.

use std::collections::BTreeMap;
use std::sync::Arc;

use kubegraft_core::fake::store::{self, ClusterState, Store};
use kubegraft_core::fake::{FakeApiServer, Request, Server, Watches, controllers};
use kubegraft_core::model::json::{text, timestamp};
use kubegraft_core::model::{
    AllowedKind, Context, Event, Failure, Object, ObjectId, Outcome, Write, tracking,
};
use kubegraft_core::pass::{Clock, Memory, Pass, PassResult};
use kubegraft_sdk::testing::{Run, Test};
use kubegraft_sdk::{CallError, Module};
use serde_json::{Value, json};

use crate::api::{Api, Application, Call, Change};
use crate::convert;
use crate::guest::Native;

/// The public fields are the test's to change. A pass stores those changes first, exactly as they
/// are written, and afterwards the fields show what the API server holds.
pub struct Cluster {
    /// Null once it has gone.
    pub parent: Value,
    /// By kind and name. An object gets its namespace, UID and creation time if it has none.
    pub objects: BTreeMap<(String, String), Value>,
    pub settings: Value,
    /// It stands still unless the test moves it. An action is repeated only once it has moved.
    pub now_unix_ms: u64,
    /// Whether the API server refuses to create this object, also as a replacement.
    pub refuses: fn(&Value) -> bool,
    /// In each pass, the host dies after this many writes and actions, and forgets all it knew.
    pub dies_after: Option<usize>,
    native: Native,
    application: Application,
    store: Arc<Store>,
    /// What the host remembers of each parent.
    memory: BTreeMap<ObjectId, Memory>,
    /// The objects as the test last saw them, which tells what it has changed.
    shown: BTreeMap<ObjectId, (Arc<Object>, Value)>,
    passes: u8,
}

/// What one pass did.
pub struct Passed {
    /// What the hook returned and planned, once its queries were answered.
    pub run: Run,
    /// The writes that changed something, and the actions, in order.
    pub changes: Vec<Change>,
    /// The module's events that the host sent, and the host's own.
    pub events: Vec<Event>,
    /// The events on other objects, each with that object's kind and name.
    pub events_on: Vec<((String, String), Event)>,
    pub failures: Vec<Failure>,
}

impl Cluster {
    /// The parent needs a name. Its kind is filled in, and its namespace is `ns` unless it has one.
    pub fn new(module: fn() -> Module, mut parent: Value) -> Self {
        let native = Native::new(module);
        let store = Store::new(ClusterState::default(), Arc::new(FakeApiServer));
        store.catalog(|catalog| catalog.add_module(&native.manifest));
        let kind = &native.manifest.parent.kind;
        parent["apiVersion"] = json!(kind.api_version);
        parent["kind"] = json!(kind.kind);
        if parent["metadata"]["namespace"].is_null() {
            parent["metadata"]["namespace"] = json!("ns");
        }
        let home = store::namespace(text(&parent["metadata"]["namespace"]));
        let namespace = json!({ "metadata": { "name": *home.key.name } });
        let namespace = Object::from_value(&home.kind, &namespace).unwrap();
        store.state.lock().set(&home, Some(namespace));
        Self {
            parent,
            objects: BTreeMap::new(),
            settings: json!({}),
            now_unix_ms: 1_767_225_600_000,
            refuses: |_| false,
            dies_after: None,
            native,
            application: Arc::new(|_| Err(CallError::Unreachable("nothing listens".into()))),
            store,
            memory: BTreeMap::new(),
            shown: BTreeMap::new(),
            passes: 0,
        }
    }

    /// Answers the module's queries and carries out its actions, in the place of its drivers.
    pub fn serve(
        &mut self,
        application: impl Fn(&Call) -> Result<Value, CallError> + Send + Sync + 'static,
    ) {
        self.application = Arc::new(application);
    }

    /// Installs a CRD, in the place of the module's own for that kind.
    pub fn install_crd(&mut self, crd: Value) {
        self.store.catalog(|catalog| catalog.add_crd(crd));
    }

    /// Allows a kind in a slot, as `kubegraft load --allow-kind` does. To use the scale of a custom
    /// resource, install its CRD first.
    #[track_caller]
    pub fn allow_kind<K: kubegraft_sdk::Object>(&mut self, slot: &str) {
        let kind = self.store.catalog(|catalog| catalog.kind(K::API_VERSION, K::KIND)).unwrap();
        let filled = self.native.manifest.filled(&[AllowedKind { slot: slot.into(), kind }]);
        self.native.manifest = filled.expect("the kind fits one of the module's slots");
        self.native.allowed.push((slot.into(), Test::allow_kind::<K>));
    }

    /// Sets the API server's `gitVersion`.
    pub fn set_server_version(&mut self, version: &str) {
        self.store.catalog(|catalog| catalog.server_version = Some(version.into()));
    }

    /// The host forgets its failures, the results of actions, and when it sent them.
    pub fn restart_host(&mut self) {
        self.memory.clear();
    }

    /// One pass of the host, and then the garbage collector. Panics if the host calls no hook, or
    /// refuses the plan.
    #[track_caller]
    pub fn pass(&mut self) -> Passed {
        self.pass_for(&self.id(&self.parent))
    }

    /// Like [`Cluster::pass`], for one of the objects that is a further controller's parent.
    #[track_caller]
    pub fn pass_of(&mut self, kind: &str, name: &str) -> Passed {
        let object = self.objects.get(&(kind.into(), name.into()));
        self.pass_for(&self.id(object.expect("the parent is among the objects")))
    }

    #[track_caller]
    fn pass_for(&mut self, parent: &ObjectId) -> Passed {
        let first = self.store_edits();
        self.passes = self.passes.wrapping_add(1);
        let mut context = Context::new(self.native.manifest.clone());
        context.settings = self.settings.to_string().into();
        let mut controllers = context.controllers().into_iter();
        let context = controllers.find(|context| context.manifest.parent.kind == parent.kind);
        let context = Arc::new(context.expect("a controller has this kind as its parent"));
        let store = self.store.clone();
        let api = Arc::new(Api {
            store: store.clone(),
            module: context.module.clone(),
            application: self.application.clone(),
            refuses: self.refuses,
            dies_after: self.dies_after,
            changes: Default::default(),
        });
        let reader = Arc::new(Watches { store, context: context.clone(), unavailable: None });
        let guest = Arc::new(self.native.clone());
        let pass = Pass { context, guest, reader, caller: api.clone() };
        let clock = Moment { now_unix_ms: self.now_unix_ms, seed: self.passes };
        let memory = self.memory.entry(parent.clone()).or_default();
        let report = pass.run(&parent.key, &*api, &clock, memory, &|_| false);
        let report = report.expect("the parent exists");
        let problem = report.decision.result.problem();
        let run = self.native.last_run.lock().unwrap().take();
        // If `validate` refuses the parent, the host calls no other hook, and nor does the SDK's test.
        let refused = || {
            let parent = convert::parse(report.decision.inputs.parent.json());
            let test = self.native.test_of(pass.context.controller.as_deref(), parent);
            test.settings(&self.settings).reconcile()
        };
        let is_invalid =
            matches!(report.decision.result, PassResult::Returned(Outcome::Invalid(_)));
        let run = run.or_else(|| is_invalid.then(refused));
        let run = run.unwrap_or_else(|| panic!("the host called no hook: {:?}", report.problem));
        assert!(problem.is_none() || run.result.is_err(), "the host refused the plan: {problem:?}");
        if api.has_died() {
            self.restart_host();
        }
        controllers::collect(&self.store).expect("the garbage collector may write");
        self.show(&first);
        let changes = api.changes.lock().unwrap().clone();
        let events_on = report.events_on.into_iter().map(|(object, event)| {
            ((object.id.kind.kind.clone(), object.id.key.name.to_string()), event)
        });
        Passed {
            run,
            changes,
            events: report.events,
            events_on: events_on.collect(),
            failures: report.failures,
        }
    }

    /// The SDK's test of the objects as they are, for a look at one plan that is not carried out.
    pub fn test(&self) -> Test {
        let test = self.native.test_of(None, self.parent.clone());
        let test = test.settings(&self.settings).now_unix_ms(self.now_unix_ms);
        self.objects.values().fold(test, |test, object| {
            let identity = object["metadata"]["labels"][tracking::MODULE].as_str();
            match identity.is_some_and(|identity| !identity.contains('.')) {
                true => test.child(object),
                false => test.object(object),
            }
        })
    }

    fn id(&self, object: &Value) -> ObjectId {
        let (api_version, kind) = (text(&object["apiVersion"]), text(&object["kind"]));
        let kind = self.store.catalog(|catalog| catalog.kind(api_version, kind)).unwrap();
        let usual = &self.parent["metadata"]["namespace"];
        let namespace = object["metadata"]["namespace"].as_str().unwrap_or(text(usual));
        let namespace = if kind.cluster_scoped { "" } else { namespace };
        ObjectId::new(&kind, namespace, text(&object["metadata"]["name"]))
    }

    /// Returns the parent's id.
    fn store_edits(&self) -> ObjectId {
        let all = self.objects.values().chain([&self.parent]);
        let all: BTreeMap<_, _> = all.map(|object| (self.id(object), object)).collect();
        let parent = self.id(&self.parent);
        let mut state = self.store.state.lock();
        state.now_unix_ms = self.now_unix_ms;
        for (id, (stored, _)) in &self.shown {
            if all.get(id).is_none_or(|object| object["metadata"]["uid"] != *stored.meta.uid) {
                state.set(id, None);
                state.gone.insert(stored.meta.uid.as_str().into());
            }
        }
        for (id, object) in all {
            let shown = self.shown.get(&id).filter(|_| state.objects().contains_key(&id));
            if shown.is_none_or(|(_, shown)| shown != object) {
                let edited = edited(&id, object, shown, &state);
                state.set(&id, Some(edited));
            }
        }
        parent
    }

    fn show(&mut self, parent: &ObjectId) {
        let mut stored = self.store.state.lock().objects().clone();
        stored.remove(&store::namespace(&parent.key.namespace));
        let mut earlier = std::mem::take(&mut self.shown);
        (self.parent, self.objects) = Default::default();
        for (id, object) in stored {
            let known = earlier.remove(&id).filter(|(old, _)| Arc::ptr_eq(old, &object));
            let value = known.map_or_else(|| object.to_value().unwrap(), |(_, value)| value);
            if id == *parent {
                self.parent = value.clone();
            } else {
                self.objects.insert((id.kind.kind.clone(), id.key.name.to_string()), value.clone());
            }
            self.shown.insert(id, (object, value));
        }
    }
}

/// An object as the test wrote it, with the server's bookkeeping.
fn edited(
    id: &ObjectId,
    object: &Value,
    before: Option<&(Arc<Object>, Value)>,
    state: &ClusterState,
) -> Arc<Object> {
    let mut new = json!({ "metadata": {
        "namespace": id.key.namespace(),
        "uid": state.uid_for(id),
        "creationTimestamp": timestamp(state.now_unix_ms),
        "generation": 1,
    } });
    // A merge leaves out nulls, as the server does.
    json_patch::merge(&mut new, object);
    let version = before.and_then(|(stored, _)| stored.version()).unwrap_or(0) + 1;
    new["metadata"]["resourceVersion"] = json!(version.to_string());
    if let Some((stored, old)) = before {
        new["metadata"]["managedFields"] = managers_after(stored, &new).into();
        let generation = &old["metadata"]["generation"];
        if old["spec"] != new["spec"] && *generation == new["metadata"]["generation"] {
            new["metadata"]["generation"] = json!(generation.as_u64().unwrap_or(0) + 1);
        }
    }
    Object::from_value(&id.kind, &new).expect("the object has valid metadata")
}

/// As after any update, the fields that the test has changed become the test's.
fn managers_after(stored: &Arc<Object>, edited: &Value) -> Vec<Value> {
    let update = Request {
        id: &stored.id,
        live: Some(stored),
        write: &Write::Update(edited.clone()),
        module: store::USER,
        crd: None,
        now_unix_ms: 0,
    };
    let updated = FakeApiServer.write(&update).expect("the API server accepts the edit");
    updated.map(|object| object.managed_fields()).unwrap_or_default()
}

struct Moment {
    now_unix_ms: u64,
    seed: u8,
}

impl Clock for Moment {
    fn now_unix_ms(&self) -> u64 {
        self.now_unix_ms
    }

    fn seed(&self) -> [u8; 32] {
        [self.seed; 32]
    }
}
