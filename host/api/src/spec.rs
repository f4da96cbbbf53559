//! What a cluster's operator chooses for a module.

use std::sync::Arc;
use std::time::Duration;

use kube::{CustomResource, CustomResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Pin, PolicyModuleStatus, Revision, Source};
use kubegraft_core::model::{Adopt, Context, Limits, Manifest, Selector, settings, text};

const DNS_LABEL: &str = "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$";

/// The code and settings of one controller in this cluster.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, CustomResource)]
#[kube(
    group = "kubegraft.dev",
    version = "v1alpha1",
    kind = "PolicyModule",
    shortname = "pm",
    status = "PolicyModuleStatus",
    doc = "A controller that the kubegraft host runs: a WebAssembly module and its settings."
)]
#[serde(rename_all = "camelCase")]
pub struct PolicyModuleSpec {
    /// Where the code is.
    pub source: Source,
    /// The module's settings. `kubegraft inspect` lists them.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    #[schemars(schema_with = "any_object")]
    pub settings: Map<String, Value>,
    /// Active writes. Observe plans and reports, and writes nothing. Paused does nothing.
    /// Default: Active. To leave another mode, write Active; removing the field is refused.
    #[serde(default)]
    pub mode: Mode,
    /// The ServiceAccount in kubegraft-modules that the module acts as. Default: this object's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = DNS_LABEL))]
    pub service_account_name: Option<String>,
    /// The namespaces that the module works in. Default: all but kubegraft's own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(inner(regex(pattern = DNS_LABEL)), length(max = 500))]
    pub namespaces: Vec<String>,
    /// Which existing objects the module may take over, beyond those that name the parent as owner.
    #[serde(default, skip_serializing_if = "is_default")]
    pub adopt: AdoptSpec,
    /// What the module may use.
    #[serde(default, skip_serializing_if = "is_default")]
    pub limits: LimitsSpec,
    /// How a new revision reaches the parents.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rollout: RolloutSpec,
    /// The class of hosts that runs this module. Default: default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = DNS_LABEL))]
    pub class_name: Option<String>,
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub(super) fn any_object(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true })
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Mode {
    #[default]
    Active,
    Observe,
    Paused,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AdoptSpec {
    /// Also take over an object that has a child's name and no controller.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unowned: bool,
    /// Field managers whose fields become the module's, so that it can remove them. The manager that
    /// wrote an adopted object's owner reference needs no mention.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub managers: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LimitsSpec {
    /// Processor time for one pass, in milliseconds. Default: 2000.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 10, max = 60_000))]
    pub pass_millis: Option<u32>,
    /// Memory for one pass, in MiB. Default: 256.
    #[serde(default, rename = "memoryMiB", skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 2, max = 4096))]
    pub memory_mib: Option<u32>,
    /// How many parents are worked on at once. Default: 16.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 64))]
    pub workers: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RolloutSpec {
    /// Each step adds parents to those on the new revision. After the last, all of them switch.
    /// With no steps, a clean preview switches them all at once.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 20))]
    pub steps: Vec<Step>,
    /// How long each step is watched. Its parents must be ready again by then. Default: 60.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(max = 31_536_000))]
    pub soak_seconds: Option<u32>,
    /// How many parents may newly fail or stop being ready before the revision is rolled back.
    /// Default: 0.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(range(max = 1_000_000))]
    pub max_failures: u32,
    /// The one revision that may go ahead though its preview fails or deletes something.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approved: Option<String>,
}

/// A share of the parents, those that match a selector, or, with both, a share of those that match.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    /// The percentage, rounded up to whole parents. They are chosen by a hash of their UIDs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 100))]
    pub percent: Option<u32>,
    /// A label selector, such as tier=staging.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub selector: Option<String>,
}

impl RolloutSpec {
    pub fn soak(&self) -> Duration {
        Duration::from_secs(self.soak_seconds.unwrap_or(60).into())
    }
}

impl Step {
    pub fn labels(&self) -> Result<Selector, String> {
        self.selector.as_deref().unwrap_or_default().parse()
    }
}

/// CEL rules for the spec. Applying a file that lacks a field removes the field. For these two, that
/// would start a module or move it to other hosts, though no one has asked for it.
///
/// The rollout's fields have no such rule, because it would refuse a plain revert in git.
fn spec_validations() -> Value {
    let rules = [
        ("mode", "Active", "write `mode: Active` (--mode Active)"),
        ("className", "default", "write `className: default` (--class default)"),
    ];
    let rules = rules.map(|(field, default, reset)| {
        let was_set = format!("has(oldSelf.{field}) && oldSelf.{field} != '{default}'");
        json!({
            "rule": format!("!({was_set}) || has(self.{field})"),
            "message": format!("this would drop {field}; give it again or, to reset it, {reset}"),
        })
    });
    json!(rules)
}

impl PolicyModule {
    /// The CustomResourceDefinition.
    pub fn definition() -> Value {
        let mut crd = json!(Self::crd());
        let version = &mut crd["spec"]["versions"][0];
        let ready = |field| format!(r#".status.conditions[?(@.type=="Ready")].{field}"#);
        version["additionalPrinterColumns"] = json!([
            { "name": "Ready", "type": "string", "jsonPath": ready("status") },
            { "name": "State", "type": "string", "jsonPath": ready("reason") },
            { "name": "Revision", "type": "string", "jsonPath": ".status.activeRevision" },
            { "name": "Failing", "type": "integer", "jsonPath": ".status.failing" },
            { "name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp" },
            { "name": "Class", "type": "string", "jsonPath": ".spec.className", "priority": 1 },
            { "name": "Message", "type": "string", "jsonPath": ready("message"), "priority": 1 },
        ]);
        let properties = &mut version["schema"]["openAPIV3Schema"]["properties"];
        // A default would hide from the rules that an update has left the mode out.
        if let Some(mode) = properties["spec"]["properties"]["mode"].as_object_mut() {
            mode.remove("default");
        }
        properties["spec"]["x-kubernetes-validations"] = spec_validations();
        // The name becomes a label's value and a ServiceAccount's name.
        let name = json!({ "type": "string", "pattern": DNS_LABEL });
        properties["metadata"] = json!({ "type": "object", "properties": { "name": name } });
        // Without a status, kstatus would take a module that no host has seen for a healthy one.
        let waiting = super::waiting_for_host(jiff::Timestamp::UNIX_EPOCH);
        properties["status"]["default"] =
            json!({ "observedGeneration": -1, "conditions": [waiting] });
        crd
    }

    /// The revision that the spec asks for.
    pub fn revision(&self) -> Revision {
        self.revision_with(self.status.as_ref().map_or(&[], |status| &status.pins))
    }

    /// The same, for one who knows newer pins. It has no digest while its source needs a pin.
    pub fn revision_with(&self, pins: &[Pin]) -> Revision {
        Revision::new(self.spec.source.pinned(pins), self.spec.settings.clone())
    }

    /// Refuses code for another kind of parent than the one that this module has served.
    pub fn check_parent_kind(&self, manifest: &Manifest) -> Result<(), String> {
        let new = manifest.parent.kind.qualified();
        let served = self.status.as_ref().and_then(|status| status.parent_kind.as_ref());
        served.filter(|old| **old != new).map_or(Ok(()), |old| {
            Err(format!(
                "the new code has parent kind {new}, and module {} has {old}; load it under another name",
                self.name()
            ))
        })
    }

    /// This module's configuration around some revision's manifest and settings.
    pub fn context(
        &self,
        manifest: &Arc<Manifest>,
        settings: &Map<String, Value>,
    ) -> Result<Context, String> {
        let (spec, default) = (&self.spec, Limits::default());
        if let Some(namespace) = spec.namespaces.iter().find(|it| !text::is_dns_label(it)) {
            return Err(format!("{namespace:?} is not a namespace's name"));
        }
        let time = spec.limits.pass_millis.map(|millis| Duration::from_millis(millis.into()));
        Ok(Context {
            module: self.name().into(),
            settings: settings::resolve(manifest, settings)?.to_string().into(),
            namespaces: spec.namespaces.clone(),
            adopt: Adopt { unowned: spec.adopt.unowned, managers: spec.adopt.managers.clone() },
            limits: Limits {
                time: time.unwrap_or(default.time),
                memory: spec.limits.memory_mib.map_or(default.memory, |mib| (mib as usize) << 20),
            },
            ..Context::new(manifest.clone())
        })
    }
}
