//! Runs a recorded pass again, or turns it into a scenario.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use kubegraft_core::model::{
    Adopt, Context, Guest, Inputs, Key, Limits, Object, ObjectId, ReadError, json as values,
    settings, tracking,
};
use kubegraft_core::model::{Call, CallTarget, StoredCall};
use kubegraft_core::pass::{Decision, Memory, Pass};
use serde_json::json;

use super::format::{NameConflict, Recording};
use super::playback::{Playback, RecordedQueries};
use crate::scenario::{self, Answer, ExpectedAction, Scenario, Step};

/// The real seed is secret, since generated passwords come from it. Every replay gets this one.
const SEED: [u8; 32] = [0; 32];

impl Recording {
    /// Runs the pass again, with the recorded module or another. It sees no Secret value, so its
    /// messages, which are part of the plan's hash, stay as they are.
    pub fn replay(&self, guest: Arc<dyn Guest>) -> Result<(Arc<Context>, Decision)> {
        let manifest = guest.manifest();
        let (kind, recorded) = (&manifest.parent.kind, &self.parent_kind);
        ensure!(kind == recorded, "the recording is of a {recorded}, and the module is for {kind}");
        let settings = settings::resolve(manifest, &self.settings)
            .map_err(|why| anyhow!("bad settings: {why}; change them with --set"))?;
        let context = Arc::new(Context {
            module: self.module.clone(),
            settings: settings.to_string().into(),
            namespaces: self.namespaces.clone(),
            limits: Limits {
                time: Duration::from_millis(self.pass_millis),
                memory: self.memory_bytes,
            },
            revision: self.revision.clone(),
            prune: self.canary.is_none(),
            canary: self.canary == Some(true),
            adopt: Adopt { managers: self.adopted_managers.clone(), ..Adopt::default() },
            ..Context::new(manifest.clone())
        });
        let parent = Object::from_value(kind, &self.parent)?;
        let reader = Arc::new(Playback::new(&parent, &self.reads)?);
        let mut memory = Memory::default();
        for NameConflict { of, key, why } in &self.name_conflicts {
            memory.record_name_conflict(
                ObjectId { kind: of.clone(), key: Key::parse(key) },
                why.clone(),
            );
        }
        let inputs = Inputs {
            parent,
            now_unix_ms: self.now_unix_ms,
            seed: SEED,
            failures: self.last_pass.failures.clone(),
            action_results: self.last_pass.action_results(),
        };
        let caller = Arc::new(RecordedQueries::new(&self.queries));
        let pass = Pass { context: context.clone(), guest, reader, caller };
        Ok((context, pass.decide_unredacted(inputs, &memory)))
    }

    /// A scenario that starts from the recorded objects and answers, and expects this decision's
    /// outcome and actions.
    pub fn to_scenario(&self, decision: &Decision) -> Scenario {
        let mut objects = BTreeMap::new();
        let read = self.reads.iter().flat_map(|read| &read.objects);
        for mut object in [&self.parent].into_iter().chain(read).cloned() {
            // A child that keeps the module's field ownership needs only the writes that it needed
            // in the cluster.
            let mut ours = values::items(&object["metadata"]["managedFields"]).to_vec();
            ours.retain(|entry| entry["manager"] == tracking::manager(&self.module));
            let ours = Some(ours).filter(|ours| !ours.is_empty());
            let strip = json!({ "managedFields": ours, "resourceVersion": null });
            json_patch::merge(&mut object["metadata"], &strip);
            let id = ["/kind", "/metadata/namespace", "/metadata/name"];
            let id = json!(id.map(|path| object.pointer(path))).to_string();
            // One object may have been read twice, and once only as metadata.
            let known = objects.entry(id).or_insert_with(|| object.clone());
            json_patch::merge(known, &object);
        }
        let missing = self.reads.iter().filter(|read| read.error == Some(ReadError::NotInstalled));
        let missing: BTreeSet<_> = missing.map(|read| read.of.kind.clone()).collect();
        let name = values::text(&self.parent["metadata"]["name"]);
        let actions = decision.steps.iter().filter_map(|step| step.action());
        let actions: Vec<_> = actions.map(|action| expected_action(&action.call)).collect();
        Scenario {
            version: scenario::VERSION,
            name: format!("{} {name}, as recorded", self.parent_kind.kind),
            settings: self.settings.clone(),
            now: Some(values::timestamp(self.now_unix_ms)),
            without: scenario::Names::Many(missing.into_iter().collect()),
            adopt: true,
            given: objects.into_values().collect(),
            answers: self.queries.iter().map(scripted_answer).collect(),
            steps: vec![Step {
                outcome: Some(decision.result.name().into()),
                actions: Some(actions).filter(|actions| !actions.is_empty()),
                ..Step::default()
            }],
            ..Scenario::default()
        }
    }
}

fn target_names(targets: &[CallTarget]) -> scenario::Names {
    scenario::Names::Many(
        targets.iter().map(|target| scenario::target_name(target).into()).collect(),
    )
}

fn scripted_answer(query: &StoredCall) -> Answer {
    Answer {
        query: query.name.clone(),
        targets: target_names(&query.targets),
        arguments: query.arguments.clone(),
        answer: query.answer.clone(),
        error: query.error.as_ref().map(|error| json!(error)),
    }
}

fn expected_action(call: &Call) -> ExpectedAction {
    let (action, targets) = (call.name.clone(), target_names(&call.targets));
    ExpectedAction { action, targets, ..ExpectedAction::default() }
}
