//! The PolicyModule's CustomResourceDefinition.

use kube::CustomResourceExt;
use serde_json::{Value, json};

use crate::schema::DNS_LABEL;
use crate::spec::PolicyModule;
use crate::status::waiting_for_host;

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
        let waiting = waiting_for_host(jiff::Timestamp::UNIX_EPOCH);
        properties["status"]["default"] =
            json!({ "observedGeneration": -1, "conditions": [waiting] });
        crd
    }
}
