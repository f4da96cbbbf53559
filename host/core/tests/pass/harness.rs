//! The host's part, around the real [`Pass::run`]. A test runs each pass, so there is no queue.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use kubegraft_core::fake::Watches;
use kubegraft_core::model::{
    Context, Entry, Event, Guest, Handover, Hook, Instance, Limits, Manifest, Outcome, Plan,
    Review, Reviewed, Trap, Verdict, World,
};
use kubegraft_core::pass::{Memory, Next, Pass, Report};
use serde_json::{Value, json};

use crate::application::Application;
use crate::cluster::Cluster;
use crate::plans::{manifest, plan};

type Hooks = Arc<dyn Fn(&dyn World, Hook) -> (Outcome, Plan) + Send + Sync>;
type Reviewer = fn(Value) -> Result<Reviewed, Trap>;

pub struct Harness {
    pub cluster: Cluster,
    pub context: Context,
    pub application: Arc<Application>,
    /// What the module's `diff` says of every child.
    pub verdict: Verdict,
    /// What the module's `default` and `validate` make of a parent, if its manifest has them.
    pub review: Reviewer,
    /// The events of all passes so far.
    pub events: Vec<Event>,
    /// Each parent has hooks of its own, by its name.
    hooks: BTreeMap<String, Hooks>,
    /// By the parent's UID.
    memory: BTreeMap<Box<str>, Memory>,
}

impl Harness {
    pub fn new() -> Self {
        Self::with_manifest(json!({}))
    }

    /// `patch` is merged into the usual manifest.
    pub fn with_manifest(patch: Value) -> Self {
        let manifest = manifest(patch);
        Self {
            cluster: Cluster::new(&manifest),
            context: Context::new(manifest.into()),
            application: Arc::default(),
            verdict: Verdict::Host,
            review: |_| Ok(Reviewed::default()),
            events: vec![],
            hooks: BTreeMap::new(),
            memory: BTreeMap::new(),
        }
    }

    /// Creates or edits a parent, and gives it these hooks. No pass runs.
    pub fn set(
        &mut self,
        parent: &str,
        hooks: impl Fn(&dyn World, Hook) -> (Outcome, Plan) + Send + Sync + 'static,
    ) {
        self.hooks.insert(parent.into(), Arc::new(hooks));
        self.cluster.edit_parent(parent);
    }

    /// [`Harness::set`], then [`Harness::settle`].
    pub fn run(
        &mut self,
        parent: &str,
        hooks: impl Fn(&dyn World, Hook) -> (Outcome, Plan) + Send + Sync + 'static,
    ) -> Report {
        self.set(parent, hooks);
        self.settle(parent).expect("the parent exists")
    }

    /// Runs a module whose `reconcile` is done with these entries, and whose `finalize` does nothing.
    pub fn want(&mut self, parent: &str, entries: &[Entry]) -> Report {
        let wanted = plan(entries);
        self.run(parent, move |_, hook| match hook {
            Hook::Reconcile => (Outcome::Done, wanted.clone()),
            Hook::Finalize => (Outcome::Done, Plan::default()),
        })
    }

    /// One pass, or `None` if the parent is gone.
    pub fn pass(&mut self, parent: &str) -> Option<Report> {
        let stored = self.cluster.store.get(&self.cluster.id("Probe", parent))?;
        let (store, context) = (self.cluster.store.clone(), Arc::new(self.context.clone()));
        let guest = Arc::new(Module {
            manifest: context.manifest.clone(),
            hooks: self.hooks[parent].clone(),
            verdict: self.verdict.clone(),
            review: self.review,
        });
        let reader = Arc::new(Watches { store, context: context.clone(), unavailable: None });
        let pass = Pass { context, guest, reader, caller: self.application.clone() };
        let memory = self.memory.entry(stored.meta.uid.as_str().into()).or_default();
        let report = pass.run(&stored.id.key, &self.cluster, &self.cluster, memory, &|_| false)?;
        self.events.extend(report.events.iter().cloned());
        Some(report)
    }

    /// Runs Kubernetes' controllers and the parent's passes by turns, until no pass is due at once.
    /// Returns the last pass, or `None` if the parent is gone.
    pub fn settle(&mut self, parent: &str) -> Option<Report> {
        for _ in 0..50 {
            self.cluster.collect_garbage();
            let report = self.pass(parent)?;
            if report.next != Next::After(Duration::ZERO) {
                return Some(report);
            }
        }
        panic!("the passes of {parent} do not end");
    }

    /// Puts another revision into service, with no approval.
    pub fn promote(&mut self, revision: &str) {
        (self.context.revision, self.context.handover) = (revision.into(), Handover::All);
        self.memory.values_mut().for_each(Memory::change_revision);
    }

    pub fn restart(&mut self) {
        self.memory.clear();
    }

    /// Asserts that a further pass sends no write, nor does one after a restart.
    #[track_caller]
    pub fn assert_quiet(&mut self, parent: &str) {
        self.settle(parent);
        let before = self.cluster.writes();
        self.pass(parent).expect("the parent exists");
        self.restart();
        self.pass(parent).expect("the parent exists");
        assert_eq!(self.cluster.writes(), before);
    }

    #[track_caller]
    pub fn assert_event(&self, reason: &str, saying: &str) {
        let fits = |event: &Event| event.reason == reason && event.message.contains(saying);
        assert!(self.events.iter().any(fits), "{:#?}", self.events);
    }
}

/// Asserts what the PolicyModule would list as wrong with the parent.
#[track_caller]
pub fn assert_problem(report: &Report, reason: &str, saying: &str) {
    let problem = report.problem.as_ref().expect("the pass has a problem");
    assert!(problem.reason == reason && problem.message.contains(saying), "{problem:?}");
}

#[derive(Clone)]
struct Module {
    manifest: Arc<Manifest>,
    hooks: Hooks,
    verdict: Verdict,
    review: Reviewer,
}

struct ModuleInstance {
    module: Module,
    world: Arc<dyn World>,
}

impl Guest for Module {
    fn manifest(&self) -> &Arc<Manifest> {
        &self.manifest
    }

    fn start(&self, world: Arc<dyn World>, _: Limits) -> Result<Box<dyn Instance>, Trap> {
        Ok(Box::new(ModuleInstance { module: self.clone(), world }))
    }

    fn review(&self, review: &Review, _: Limits) -> Result<Reviewed, Trap> {
        let mut reviewed = (self.review)(serde_json::from_str(review.object).unwrap())?;
        reviewed.errors.retain(|_| review.validate);
        Ok(reviewed)
    }
}

impl Instance for ModuleInstance {
    fn call(&mut self, hook: Hook) -> Result<(Outcome, Plan), Trap> {
        Ok((self.module.hooks)(&*self.world, hook))
    }

    fn diff(&mut self, _: &str, _: &str) -> Result<Verdict, Trap> {
        Ok(self.module.verdict.clone())
    }
}
