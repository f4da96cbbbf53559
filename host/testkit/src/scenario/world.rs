//! A module, its objects and a clock. It does the host's part, with rounds of passes in place of
//! watches.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use kubegraft_core::fake::store::{ClusterState, Store};
use kubegraft_core::fake::{FakeApiServer, Request, Server, Topic, Watches, controllers};
use kubegraft_core::model::{
    AllowedKind, ApiError, CallGrants, Context, Guest, Kind, Object, ObjectId, OwnerRef, Write,
    Writer, settings, tracking,
};
use kubegraft_core::pass::{Clock, Memory, Pass, Report, StaleReason};
use kubegraft_core::planner::CheckedEntry;
use ring::digest;
use serde_json::{Map, Value};

use super::admission::Admission;
use super::application::{Application, Script};
use super::pattern::{Pattern, display_name};
use super::trace::{AcceptedWrite, Moment, Trace};
use crate::ValidatingServer;

/// The host's hot-loop detector slows a parent down after this many passes that all write.
pub(super) const MAX_ROUNDS: usize = 100;

pub struct World {
    pub(super) store: Arc<Store>,
    /// The whole module's, with its slots filled.
    pub(super) context: Arc<Context>,
    /// Each controller's, as far as they have been needed since `context` last changed.
    controllers: OnceCell<Vec<Arc<Context>>>,
    pub(super) allowed: Vec<AllowedKind>,
    /// The API server of the runs that branch off from this one, and of dry runs.
    pub(super) fake: Arc<dyn Server>,
    pub(super) guest: Arc<dyn Guest>,
    pub(super) application: Arc<Application>,
    /// What the host remembers of each parent, by the parent's UID.
    pub(super) memory: BTreeMap<Box<str>, Memory>,
    /// The writes that are refused for now.
    pub(super) refusals: Vec<Refusal>,
    pub(super) seeds: Seeds,
    /// Each child as the module last asked for it.
    pub(super) planned: BTreeMap<ObjectId, Value>,
    /// If set, a parent gets passes only if it is among these, or has changed since this was set.
    pub(super) only: Option<BTreeSet<ObjectId>>,
}

#[derive(Clone)]
pub(super) struct Refusal {
    pub(super) of: Pattern,
    pub(super) error: ApiError,
}

/// A series of seeds, each the hash of the last.
#[derive(Clone)]
pub(super) struct Seeds {
    next: Cell<[u8; 32]>,
    /// Every pass gets the same seed.
    pub(super) frozen: bool,
}

impl Seeds {
    /// Another series, which depends only on this one and on the name.
    pub(super) fn branch(&self, name: &str) -> Self {
        let mut next = [0; 32];
        next.copy_from_slice(
            digest::digest(&digest::SHA256, &[&self.next.get(), name.as_bytes()].concat()).as_ref(),
        );
        Self { next: next.into(), frozen: self.frozen }
    }
}

impl World {
    /// A world that holds only the namespace `default`. Time stands still in it.
    pub fn new(
        guest: Arc<dyn Guest>,
        settings: &Map<String, Value>,
        server: Arc<dyn Server>,
        now_unix_ms: u64,
        seed: [u8; 32],
    ) -> Result<Self> {
        let store = Store::new(ClusterState::empty_at(now_unix_ms), server);
        let mut world = Self {
            application: Application::new(&store, Script::default()),
            store,
            context: Context::new(guest.manifest().clone()).into(),
            controllers: OnceCell::new(),
            allowed: vec![],
            fake: Arc::new(ValidatingServer::CustomResources),
            guest: guest.clone(),
            memory: BTreeMap::new(),
            refusals: vec![],
            seeds: Seeds { next: seed.into(), frozen: false },
            planned: BTreeMap::new(),
            only: None,
        };
        world.load(guest, settings)?;
        world.ensure_namespace("default")?;
        Ok(world)
    }

    /// Changes the code and settings as `load --approve` does. The PolicyModule keeps its name.
    pub(super) fn swap(&mut self, guest: Arc<dyn Guest>, given: &Map<String, Value>) -> Result<()> {
        let (same_code, settings) =
            (Arc::ptr_eq(&self.guest, &guest), self.context.settings.clone());
        self.load(guest, given)?;
        self.context_mut().approved = true;
        // The same code with the same settings is the same revision, whose failed writes still count.
        if !same_code || settings != self.context.settings {
            self.memory.values_mut().for_each(Memory::change_revision);
        }
        Ok(())
    }

    fn load(&mut self, guest: Arc<dyn Guest>, given: &Map<String, Value>) -> Result<()> {
        let manifest = guest.manifest();
        ensure!(
            manifest.parent.kind == self.context.manifest.parent.kind,
            "this module's parent is {}, and a swap cannot change that kind",
            manifest.parent.kind
        );
        let settings =
            settings::resolve(manifest, given).map_err(|why| anyhow!("bad settings: {why}"))?;
        self.use_manifest_of(&guest)?;
        self.context_mut().settings = settings.to_string().into();
        self.guest = guest;
        Ok(())
    }

    pub(super) fn use_manifest_of(&mut self, guest: &Arc<dyn Guest>) -> Result<()> {
        let manifest = guest.manifest().filled(&self.allowed)?;
        self.store.catalog(|catalog| catalog.add_module(&manifest));
        let context = self.context_mut();
        context.call_grants = CallGrants::needed(&manifest.calls).into();
        context.manifest = manifest;
        Ok(())
    }

    /// The PolicyModule's name, adoption rule and limits. Set them before adding objects.
    pub fn context_mut(&mut self) -> &mut Context {
        self.controllers.take();
        Arc::make_mut(&mut self.context)
    }

    fn controllers(&self) -> &[Arc<Context>] {
        self.controllers
            .get_or_init(|| self.context.controllers().into_iter().map(Arc::new).collect())
    }

    /// The controller that has this kind as its parent.
    pub(super) fn controller_of(&self, kind: &Arc<Kind>) -> Option<&Arc<Context>> {
        self.controllers().iter().find(|context| context.manifest.parent.kind == *kind)
    }

    /// The object as a write would leave it, before any schema or webhook has had its say.
    pub(super) fn preview(
        &self,
        id: &ObjectId,
        write: &Write,
        module: &str,
    ) -> Result<Option<Value>, ApiError> {
        let (live, now_unix_ms) = (self.store.get(id), self.now());
        let request = Request { id, live: live.as_ref(), write, module, crd: None, now_unix_ms };
        Ok(FakeApiServer.write(&request)?.map(|object| object.to_value()).transpose()?)
    }

    pub(super) fn now(&self) -> u64 {
        self.store.state.lock().now_unix_ms
    }

    /// A restarted host that finds `state` in the fake API server, and draws other seeds.
    pub(super) fn fork(&self, state: ClusterState, name: &str) -> Self {
        self.fork_on(Store::new(state, self.fake.clone()), name)
    }

    /// A [`fork`](Self::fork) that works on this store, and so needs no copy of the objects.
    pub(super) fn fork_on(&self, store: Arc<Store>, name: &str) -> Self {
        Self {
            application: Application::new(&store, self.application.script.lock().clone()),
            store,
            context: self.context.clone(),
            controllers: self.controllers.clone(),
            allowed: self.allowed.clone(),
            fake: self.fake.clone(),
            guest: self.guest.clone(),
            memory: BTreeMap::new(),
            refusals: self.refusals.clone(),
            seeds: self.seeds.branch(name),
            planned: BTreeMap::new(),
            only: None,
        }
    }

    /// A [`fork`](Self::fork) from when the application had received so many of the step's actions.
    pub(super) fn fork_at(&self, state: ClusterState, actions_received: usize, name: &str) -> Self {
        let fork = self.fork(state, name);
        fork.application.script.lock().received = actions_received;
        fork
    }

    /// A controller's pass, in which every read of the `unavailable` kind fails.
    pub(super) fn pass_without(&self, of: &Arc<Context>, unavailable: Option<Arc<Kind>>) -> Pass {
        let (store, context) = (self.store.clone(), of.clone());
        let reader = Arc::new(Watches { store, context: context.clone(), unavailable });
        Pass { context, guest: self.guest.clone(), reader, caller: self.application.clone() }
    }

    pub(super) fn pattern(&self, text: &str) -> Result<Pattern> {
        Pattern::parse(text, &self.store.state.lock().catalog)
    }

    pub(super) fn matching(&self, pattern: &Pattern) -> Vec<Arc<Object>> {
        let mut found = match pattern.exact_name() {
            Some(name) => self.store.find(&[Topic::named(&pattern.kind, name)]),
            None => self.store.list(&pattern.kind),
        };
        found.retain(|object| pattern.matches(&object.id));
        found
    }

    /// The objects that a pattern names, of which there must be one.
    pub(super) fn find(&self, text: &str) -> Result<Vec<Arc<Object>>> {
        let pattern = self.pattern(text)?;
        let found = self.matching(&pattern);
        let others = || {
            self.store
                .list(&pattern.kind)
                .iter()
                .map(|object| display_name(&object.id))
                .collect::<Vec<_>>()
        };
        ensure!(
            !found.is_empty(),
            "there is no {text}; of that kind there are [{}]",
            others().join(", ")
        );
        Ok(found)
    }

    /// Each controller with every object of its parent's kind, whether or not its filter selects it.
    pub(super) fn parents(&self) -> Vec<(Arc<Context>, Arc<Object>)> {
        let all = self.controllers().iter().flat_map(|context| {
            let kind = &context.manifest.parent.kind;
            let parents = match &self.only {
                None => self.store.list(kind),
                Some(ids) => {
                    let ids = ids.iter().filter(|id| id.kind == *kind);
                    ids.filter_map(|id| self.store.get(id)).collect()
                }
            };
            parents.into_iter().map(|parent| (context.clone(), parent))
        });
        all.collect()
    }

    /// Runs passes until none changes anything, or there have been too many.
    pub fn settle(&mut self) -> Result<Trace> {
        let mut trace = Trace::default();
        for _ in 0..MAX_ROUNDS {
            trace.settled = !self.round(&mut trace)?;
            if trace.settled {
                break;
            }
        }
        Ok(trace)
    }

    /// One pass for each parent. Returns whether anything changed that a next pass would see.
    pub(super) fn round(&mut self, trace: &mut Trace) -> Result<bool> {
        let mut changed = false;
        self.store.take_journal();
        controllers::collect(&self.store)?;
        trace.add_turn(None, self.store.take_journal(), vec![], vec![]);
        if let Some(only) = &mut self.only {
            only.extend(trace.changes.iter().map(|change| change.id.clone()));
        }
        let parents = self.parents();
        self.store.take_journal();
        for (context, parent) in parents {
            let pass = self.pass_without(&context, None);
            let mut memory = self.memory.remove(&*parent.meta.uid).unwrap_or_default();
            self.find_adoption_candidates(&context, &parent, &mut memory);
            let failures = memory.failures.clone();
            let writer =
                ModuleWriter { world: self, manager: &context.module, writes: RefCell::default() };
            let report = pass.run(&parent.id.key, &writer, self, &mut memory, &|_| false);
            let writes = writer.writes.into_inner();
            let actions = std::mem::take(&mut *self.application.sent.lock());
            changed |= writes.iter().any(AcceptedWrite::changed) || !actions.is_empty();
            changed |= failures != memory.failures;
            trace.add_turn(Some(parent.id.clone()), self.store.take_journal(), writes, actions);
            if let Some(report) = report {
                self.note_planned(&report);
                trace.add_report(report);
            }
            self.memory.insert(parent.meta.uid.as_str().into(), memory);
        }
        Ok(changed)
    }

    /// A create-only child counts only as it was created. A later plan may hold another password.
    fn note_planned(&mut self, report: &Report) {
        let created =
            |id: &ObjectId| report.written.iter().any(|step| step.id == *id && step.live.is_none());
        for wanted in &report.decision.checked.entries {
            if let CheckedEntry::Child(child, _) = wanted
                && (!child.create_only || created(&child.id))
            {
                self.planned.insert(child.id.clone(), child.object.clone());
            }
        }
    }

    /// Does the host's adoption scan: finds the objects that name the parent and lack the module's
    /// label.
    fn find_adoption_candidates(&self, context: &Context, parent: &Object, memory: &mut Memory) {
        let names = |owner: &OwnerRef| {
            parent.id.kind.is(&owner.api_version, &owner.kind) && *owner.name == *parent.id.key.name
        };
        let topics = context.manifest.owns.iter().flat_map(|owned| {
            let key = &parent.id.key;
            [Topic::unlabelled(&owned.kind, &key.name), Topic::annotated_with(&owned.kind, key)]
        });
        for object in topics.flat_map(|topic| self.store.find(&[topic])) {
            let meta = &object.meta;
            if meta.labels.get(tracking::MODULE).is_none()
                && (meta.owners.iter().any(names)
                    || meta.tracking.parent.as_ref() == Some(&parent.id.key))
            {
                memory.mark_stale(object.id.clone(), StaleReason::of_unlabelled(&object));
            }
        }
    }
}

impl Clock for World {
    fn now_unix_ms(&self) -> u64 {
        self.now()
    }

    fn seed(&self) -> [u8; 32] {
        match self.seeds.frozen {
            true => self.seeds.next.get(),
            false => self.seeds.next.replace(self.seeds.branch("").next.get()),
        }
    }
}

/// Writes as the module's field manager, and keeps a list of the writes that were accepted.
struct ModuleWriter<'a> {
    world: &'a World,
    manager: &'a str,
    writes: RefCell<Vec<AcceptedWrite>>,
}

impl Writer for ModuleWriter<'_> {
    fn fetch(&self, id: &ObjectId) -> Result<Option<Arc<Object>>, ApiError> {
        Ok(self.world.store.get(id))
    }

    fn list(&self, kind: &Arc<Kind>, namespace: &str) -> Result<Vec<Arc<Object>>, ApiError> {
        Ok(self.world.store.list_in(kind, namespace))
    }

    /// Scenarios have no allocator of addresses.
    fn try_allocate(&self, _: &ObjectId, _: &Value) -> Result<(), ApiError> {
        Ok(())
    }

    fn write(&self, id: &ObjectId, write: &Write) -> Result<Option<Arc<Object>>, ApiError> {
        let World { store, refusals, application, .. } = self.world;
        if let Some(refusal) = refusals.iter().find(|refusal| refusal.of.matches(id)) {
            return Err(refusal.error.clone());
        }
        self.world.prevent_escalation(id, write, self.manager)?;
        let before = store.get(id);
        let after =
            self.world.write_admitted(id, write, self.manager, &mut Admission::default())?;
        if !matches!(write, Write::Validate(_)) {
            self.writes.borrow_mut().push(AcceptedWrite {
                id: id.clone(),
                before,
                after: store.get(id),
                moment: Moment::within_turn(store),
                actions_received: application.script.lock().received,
            });
        }
        Ok(after)
    }
}
