//! Connects a [`Module`] to the host through `wit/policy.wit`.

mod network;

use serde_json::Value;

use crate::pass::Backend;
use crate::plan::json;
use crate::{ActionResult, Call, CallError, CallTarget, Event};
use crate::{Entry, Error, Level, Module, Outcome, Owner, Pass, Plan, ReadError};
use crate::{Result, Review, Selector, Subresource, Target, Verdict};

mod generated {
    wit_bindgen::generate!({ world: "full-policy", path: "wit" });
    use super::Exports;
    export!(Exports);
}

use generated::exports::kubegraft::policy::{admission, controller, differ, driver, finalizer};
use generated::kubegraft::policy::{host, types};

unsafe extern "Rust" {
    /// Defined by `export!`.
    safe fn __kubegraft_module() -> Module;
}

fn module() -> Module {
    std::panic::set_hook(Box::new(|panic| host::panicking(&panic.to_string())));
    __kubegraft_module()
}

struct Exports;

impl controller::Guest for Exports {
    fn describe() -> String {
        encode(&module().manifest())
    }

    fn reconcile(pass: &host::Pass, plan: &host::Plan) -> types::Outcome {
        run(Module::run_reconcile, pass, plan)
    }
}

impl finalizer::Guest for Exports {
    fn finalize(pass: &host::Pass, plan: &host::Plan) -> types::Outcome {
        run(Module::run_finalize, pass, plan)
    }
}

impl differ::Guest for Exports {
    fn diff(pass: &host::Pass, child: &host::Comparison) {
        match module().named(pass.controller().as_deref()).run_diff(
            &Pass(pass),
            &child.live(),
            &child.desired(),
        ) {
            Verdict::Host => {}
            Verdict::Unchanged => child.unchanged(),
            Verdict::Update(object) => child.update(&encode(&object)),
            Verdict::Recreate => drop(child.recreate()),
            Verdict::RecreateOrphaning => child.recreate().orphan(),
            Verdict::Hold(reason) => child.hold(&reason),
        }
    }
}

impl admission::Guest for Exports {
    fn default(review: admission::Review) -> String {
        module().named(review.controller.as_deref()).run_default(&(&review).into())
    }

    fn validate(review: admission::Review) -> admission::Validation {
        let found = module().named(review.controller.as_deref()).run_validate(&(&review).into());
        let errors =
            found.errors.into_iter().map(|(path, message)| admission::FieldError { path, message });
        admission::Validation { errors: errors.collect(), warnings: found.warnings }
    }
}

impl<'a> From<&'a admission::Review> for Review<'a> {
    fn from(review: &'a admission::Review) -> Self {
        let admission::Review { object, old_object, settings, .. } = review;
        Self { object, old_object: old_object.as_deref(), settings }
    }
}

impl driver::Guest for Exports {
    fn run(call: &driver::Call) -> Result<String, types::CallError> {
        Ok(module().run_driver(&call.name(), &Call(call), &call.arguments())?)
    }
}

fn run(
    hook: fn(&Module, &Pass, &mut Plan) -> Result<Outcome>,
    pass: &host::Pass,
    to: &host::Plan,
) -> types::Outcome {
    let mut plan = Plan::default();
    let result = hook(module().named(pass.controller().as_deref()), &Pass(pass), &mut plan);
    send_entries(&plan.entries, to);
    plan.statuses.iter().for_each(|status| to.status(&encode(status)));
    plan.removed_conditions.iter().for_each(|type_| to.remove_condition(type_));
    for Event { target, warning, reason, message } in &plan.events {
        match target {
            Some(target) => to.event_on(&target.into(), *warning, reason, message),
            None => to.event(*warning, reason, message),
        }
    }
    plan.samples.iter().for_each(|sample| to.metric(&sample.name, &sample.labels, sample.value));
    if let Some(delay) = plan.requeue_after {
        to.requeue_after(delay.as_millis().try_into().unwrap_or(u64::MAX));
    }
    // The instance is about to be discarded whole.
    std::mem::forget(plan);
    match result {
        Ok(Outcome::Done) => types::Outcome::Done,
        Ok(Outcome::Waiting(why)) => types::Outcome::Waiting(why),
        Ok(Outcome::Ignore) => types::Outcome::Ignore,
        Err(Error::Invalid(why)) => types::Outcome::Invalid(why),
        Err(Error::Retry(why)) => types::Outcome::Retry(why),
    }
}

/// Calls each listed method on the handle if the entry's flag of the same name is set.
macro_rules! options {
    ($entry:ident => $handle:ident: $($flag:ident),+) => { $(if $entry.$flag { $handle.$flag() })+ };
}

fn send_entries(entries: &[Entry], to: &host::Plan) {
    let mut sent: Vec<(&crate::Child, host::Child)> = Vec::new();
    for entry in entries {
        match entry {
            Entry::Apply(child) => {
                let handle = to.apply(&encode(&child.object));
                options!(child => handle: create_only, non_blocking, retain, independent);
                match child.owner {
                    Some(Owner::Controller) => handle.owner(types::Owner::Controller),
                    Some(Owner::Plain) => handle.owner(types::Owner::Plain),
                    Some(Owner::None) => handle.owner(types::Owner::None),
                    None => {}
                }
                if let Some(owner) = &child.owned_by {
                    let Some((_, sibling)) = sent.iter().rfind(|(other, _)| other.is(owner)) else {
                        panic!("owned_by: {} {} is not earlier in the plan", owner.kind, owner.name)
                    };
                    handle.owned_by(sibling);
                }
                sent.push((child, handle));
            }
            Entry::Keep(target) => to.keep(&target.into()),
            Entry::Delete(deletion) => {
                let handle = to.delete(&(&deletion.target).into());
                options!(deletion => handle: orphan, evict, independent);
                if let Some(replacement) = &deletion.replacement {
                    handle.replaced_by(&encode(replacement));
                }
            }
            Entry::Patch(patch) => {
                let handle = to.patch(&(&patch.target).into(), &encode(&patch.patch));
                options!(patch => handle: independent);
            }
            Entry::Subresource(write) => {
                let target = &(&write.target).into();
                let handle = match &write.subresource {
                    Subresource::Status(status) => to.status_of(target, &encode(status)),
                    Subresource::Scale(replicas) => to.scale(target, *replicas),
                    Subresource::Approval(verdict) => to.approval(target, &encode(&json(verdict))),
                };
                options!(write => handle: independent);
            }
            Entry::Act(action) => {
                let (targets, arguments) = (targets(&action.targets), encode(&action.arguments));
                let handle = to.act(action.name, &targets, &arguments);
                options!(action => handle: independent);
            }
            Entry::Checkpoint(status) => to.checkpoint(&encode(status)),
        }
    }
}

/// The same text as `to_string` gives, without the formatter that it goes through.
fn encode(value: &Value) -> String {
    serde_json::to_string(value).expect("every key is text")
}

fn targets(targets: &[CallTarget]) -> Vec<types::Target> {
    targets.iter().map(Into::into).collect()
}

fn answer(answer: Result<String, types::CallError>) -> Result<Value, CallError> {
    Ok(serde_json::from_str(&answer?)?)
}

impl From<&Target> for types::ObjectRef {
    fn from(target: &Target) -> Self {
        Self {
            api_version: target.api_version.into(),
            kind: target.kind.into(),
            namespace: target.namespace.clone(),
            name: target.name.clone(),
        }
    }
}

impl From<types::ReadError> for ReadError {
    fn from(error: types::ReadError) -> Self {
        match error {
            types::ReadError::NotInstalled => Self::NotInstalled,
            types::ReadError::OutOfScope(why) => Self::OutOfScope(why),
            types::ReadError::Unavailable(why) => Self::Unavailable(why),
            types::ReadError::Other(why) => Self::Other(why),
        }
    }
}

impl Backend for host::Pass {
    fn parent(&self) -> String {
        self.parent()
    }

    fn settings(&self) -> String {
        self.settings()
    }

    fn now_unix_ms(&self) -> u64 {
        self.now_unix_ms()
    }

    fn seed(&self) -> Vec<u8> {
        self.seed()
    }

    fn failures(&self) -> Vec<String> {
        self.failures()
    }

    fn children(&self, api_version: &str, kind: &str) -> Result<Vec<String>, ReadError> {
        Ok(self.children(api_version, kind)?)
    }

    fn get(&self, target: &Target) -> Result<Option<String>, ReadError> {
        Ok(self.get(&target.into())?)
    }

    fn list(
        &self,
        api_version: &str,
        kind: &str,
        namespace: Option<&str>,
        selector: &Selector,
    ) -> Result<Vec<String>, ReadError> {
        Ok(self.list(api_version, kind, namespace, &selector.text()?)?)
    }

    fn scale(&self, target: &Target) -> Result<Option<String>, ReadError> {
        Ok(self.scale(&target.into())?)
    }

    fn slot(&self, name: &str) -> Vec<(String, String)> {
        self.slot(name)
    }

    fn server_version(&self) -> Result<String, ReadError> {
        Ok(self.server_version()?)
    }

    fn query(&self, name: &str, to: &[CallTarget], arguments: &Value) -> Result<Value, CallError> {
        answer(self.query(name, &targets(to), &encode(arguments)))
    }

    fn action_results(&self) -> Vec<ActionResult> {
        let results = self.action_results().into_iter().map(|result| ActionResult {
            name: result.name,
            targets: result.targets.into_iter().map(Into::into).collect(),
            arguments: serde_json::from_str(&result.arguments).unwrap_or_default(),
            answer: answer(result.answer),
        });
        results.collect()
    }

    fn log(&self, level: Level, message: &str) {
        log(level, message);
    }
}

fn log(level: Level, message: &str) {
    let level = match level {
        Level::Debug => types::Level::Debug,
        Level::Info => types::Level::Info,
        Level::Warn => types::Level::Warn,
        Level::Error => types::Level::Error,
    };
    host::log(level, message);
}
