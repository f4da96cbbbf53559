//! One pass from a cluster, saved so that it can run again offline. Format version 1.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::redact::StandIns;
use super::{playback, realign};
use crate::files;
use crate::scenario::{self, Scenario, Step};
use kubegraft_core::model::{
    Adopt, Context, Guest, Inputs, Key, Kind, Limits, Object, ObjectId, ReadError,
};
use kubegraft_core::model::{Field, ReadMode, Selector, json as values, settings, tracking};
use kubegraft_core::pass::{Decision, Memory, Pass, PassResult, Read};
use kubegraft_core::planner::{Action, CheckedEntry};

const VERSION: u64 = 1;
/// The real seed is secret, since generated passwords come from it. Every replay gets this one.
const SEED: [u8; 32] = [0; 32];

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Recording {
    recording_version: u64,
    pub module: String,
    /// The digest of the code that was recorded.
    pub sha256: String,
    pub settings: Map<String, Value>,
    revision: String,
    /// Set if a rollout was under way: whether the revision was the one on trial.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(rename = "onTrial")]
    canary: Option<bool>,
    adopted_managers: Vec<String>,
    namespaces: Vec<String>,
    pass_millis: u64,
    memory_bytes: usize,
    now_unix_ms: u64,
    parent_kind: Arc<Kind>,
    parent: Value,
    reads: Vec<RecordedRead>,
    /// Names that the module wanted and that someone else holds.
    taken: Vec<Taken>,
    /// What the recorded code makes of all the above.
    pub result: Summary,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RecordedRead {
    pub(super) of: Arc<Kind>,
    #[serde(flatten)]
    pub(super) question: Question,
    /// The manifest's selector, beyond which the answer says nothing.
    #[serde(default, skip_serializing_if = "Selector::is_empty")]
    pub(super) within: Selector,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) metadata_only: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) objects: Vec<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) error: Option<ReadError>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "read", rename_all = "camelCase")]
pub(super) enum Question {
    Children,
    Get { key: String },
    List { namespace: Option<String>, selector: Selector },
}

impl Question {
    /// Whether the answer has more than metadata, for a kind that is read in this mode.
    pub(super) fn is_whole(&self, mode: ReadMode) -> bool {
        mode == ReadMode::Whole || (mode == ReadMode::OnDemand && matches!(self, Self::Get { .. }))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Taken {
    of: Arc<Kind>,
    key: String,
    why: String,
}

/// A decision, in short.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    /// `done`, or a word and its message, such as `invalid: spec.size is 0`.
    pub outcome: String,
    /// Each write that is needed, as `VERB KIND NAME`.
    pub writes: Vec<String>,
    /// A hash of the whole plan, also of the parts that need no write.
    pub plan: String,
}

impl Summary {
    pub fn of(context: &Context, decision: &Decision) -> Self {
        let entries = decision.checked.entries.iter().map(|wanted| match wanted {
            CheckedEntry::Child(child, _) => {
                let owner =
                    child.owner.as_ref().map(|(id, controller)| (id.to_string(), controller));
                let options = json!([
                    child.create_only,
                    child.independent,
                    child.lifetime.annotation(),
                    owner
                ]);
                json!(["apply", child.object, options])
            }
            CheckedEntry::Keep(id) => json!(["keep", id.to_string()]),
            CheckedEntry::Delete(id, _, how) => {
                json!(["delete", id.to_string(), how.orphan, how.evict, how.independent])
            }
            CheckedEntry::Patch { id, patch, .. } => json!(["patch", id.to_string(), patch]),
            CheckedEntry::Checkpoint(status) => json!(["checkpoint", status]),
        });
        let plan = &decision.plan;
        let (entries, delay) = (Value::from_iter(entries), plan.requeue_after);
        let whole = json!([entries, plan.statuses, plan.removed_conditions, plan.events, delay]);
        // The host's upkeep of a finalizer that is there already is no part of the module's plan.
        let has_finalizer = decision.inputs.parent.has_finalizer(&context.finalizer());
        let steps = decision.steps.iter().filter(|step| {
            !(has_finalizer && matches!(step.action, Action::Finalizer { present: true }))
        });
        Self {
            outcome: decision.result.to_string(),
            writes: steps.map(|step| format!("{} {}", step.verb(), step.id)).collect(),
            plan: values::sha256(whole.to_string().as_bytes())[..16].into(),
        }
    }
}

fn whole(object: &Object) -> Result<Value> {
    let mut value = object.to_value().map_err(anyhow::Error::msg)?;
    let managed = object.managed_fields();
    if !managed.is_empty() {
        value["metadata"]["managedFields"] = managed.into();
    }
    Ok(value)
}

impl Recording {
    /// Saves what a decision depended on, with the values of Secrets replaced.
    pub fn new(pass: &Pass, sha256: &str, decision: &Decision) -> Result<Self> {
        let (context, parent) = (&pass.context, &decision.inputs.parent);
        let reads = decision.reads.iter().map(|(read, answer)| {
            let (of, question) = match read {
                Read::Children(kind) => (kind, Question::Children),
                Read::Get(id) => (&id.kind, Question::Get { key: id.key.to_string() }),
                Read::List { kind, namespace, selector } => {
                    let namespace = namespace.as_deref().map(String::from);
                    (kind, Question::List { namespace, selector: selector.clone() })
                }
            };
            let objects =
                answer.iter().flatten().map(|object| whole(object)).collect::<Result<_>>()?;
            let declared = context.manifest.reads.iter().find(|declared| declared.kind == *of);
            let declared = declared.filter(|_| question != Question::Children);
            Ok(RecordedRead {
                of: of.clone(),
                within: declared.map(|declared| declared.selector.clone()).unwrap_or_default(),
                metadata_only: declared.is_some_and(|declared| !question.is_whole(declared.mode)),
                question,
                objects,
                error: answer.clone().err(),
            })
        });
        let taken = decision.steps.iter().filter_map(|step| match &step.action {
            Action::Fail(_, error) if error.reason == "NotOurs" => {
                let (of, key) = (step.id.kind.clone(), step.id.key.to_string());
                Some(Taken { of, key, why: error.message.clone() })
            }
            _ => None,
        });
        let mut recording = Self {
            recording_version: VERSION,
            module: context.module.clone(),
            sha256: sha256.into(),
            settings: serde_json::from_str(&context.settings)?,
            revision: context.revision.clone(),
            canary: (!context.prune).then_some(context.canary),
            adopted_managers: context.adopt.managers.clone(),
            namespaces: context.namespaces.clone(),
            pass_millis: context.limits.time.as_millis().try_into()?,
            memory_bytes: context.limits.memory,
            now_unix_ms: decision.inputs.now_unix_ms,
            parent_kind: parent.id.kind.clone(),
            parent: whole(parent)?,
            reads: reads.collect::<Result<_>>()?,
            taken: taken.collect(),
            result: Summary::default(),
        };
        let redactor = decision.object_redactor(context);
        recording.replace_secrets(context, StandIns::new(&redactor, context, decision))?;
        let replayed = recording.replay(pass.guest.clone())?.1;
        let read = recording.reads.iter_mut().flat_map(|read| &mut read.objects);
        realign::children(read, decision, &replayed, &redactor);
        // The live result may quote a secret, and may differ with the seed.
        recording.result = Summary::of(context, &recording.replay(pass.guest.clone())?.1);
        Ok(recording)
    }

    fn replace_secrets(&mut self, context: &Context, mut stand_ins: StandIns) -> Result<()> {
        stand_ins.parent(&mut self.parent);
        for read in &mut self.reads {
            read.objects.iter_mut().for_each(|object| stand_ins.object(object));
            match &mut read.question {
                Question::Children => {}
                Question::Get { key } => *key = stand_ins.copies(Field::Name, key),
                Question::List { selector, .. } => {
                    let replaced = stand_ins.copies(Field::Label, &selector.to_string());
                    if replaced != selector.to_string() {
                        *selector = replaced.parse().map_err(anyhow::Error::msg)?;
                    }
                }
            }
        }
        for (name, mut setting) in self.settings.clone() {
            stand_ins.setting(&name, &mut setting);
            let mut replaced = self.settings.clone();
            replaced.insert(name, setting);
            // One of a schema's few choices equals a value only by chance.
            if settings::resolve(&context.manifest, &replaced).is_ok() {
                self.settings = replaced;
            }
        }
        Ok(())
    }

    pub fn read(path: &Path) -> Result<Self> {
        let documents = files::documents(path)?;
        let document = documents.first().with_context(|| format!("{} is empty", path.display()))?;
        match &document.value["recordingVersion"] {
            version if *version == VERSION => {
                serde_path_to_error::deserialize(&document.value).map_err(|why| document.error(why))
            }
            Value::Null => {
                Err(document.error("this is not a recording; `kubegraft record` makes one"))
            }
            version => Err(document.error(format!(
                "recordingVersion is {version}, and this kubegraft reads {VERSION}; upgrade it"
            ))),
        }
    }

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
        let reader = Arc::new(playback::Playback::new(&parent, &self.reads)?);
        let mut memory = Memory::default();
        for Taken { of, key, why } in &self.taken {
            memory.not_ours(ObjectId { kind: of.clone(), key: Key::parse(key) }, why.clone());
        }
        let inputs = Inputs { parent, now_unix_ms: self.now_unix_ms, seed: SEED, failures: vec![] };
        Ok((context.clone(), Pass { context, guest, reader }.decide_unredacted(inputs, &memory)))
    }

    /// A scenario that starts from the recorded objects, and expects this ending.
    pub fn to_scenario(&self, ending: &PassResult) -> Scenario {
        let mut objects = std::collections::BTreeMap::new();
        let read = self.reads.iter().flat_map(|read| &read.objects);
        for mut object in [&self.parent].into_iter().chain(read).cloned() {
            // With its marks and the module's fields, a child needs just the writes that it did.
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
        let missing: std::collections::BTreeSet<_> =
            missing.map(|read| read.of.kind.clone()).collect();
        let name = values::text(&self.parent["metadata"]["name"]);
        Scenario {
            version: scenario::VERSION,
            name: format!("{} {name}, as recorded", self.parent_kind.kind),
            settings: self.settings.clone(),
            now: Some(values::timestamp(self.now_unix_ms)),
            without: scenario::Names::Many(missing.into_iter().collect()),
            adopt: true,
            given: objects.into_values().collect(),
            steps: vec![Step { outcome: Some(ending.name().into()), ..Step::default() }],
            ..Scenario::default()
        }
    }
}
