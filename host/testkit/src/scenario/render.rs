//! What a module has asked for, without the host's marks or the server's defaults.

use serde_json::Value;

use super::checks;
use super::world::{Trace, World};
use kubegraft_core::pass::PassResult;

impl World {
    /// The existing children as they were last planned, then the parents with their status.
    pub fn rendered(&self) -> Vec<Value> {
        let children = self.planned.iter().filter(|(id, _)| self.store.get(id).is_some());
        let (namespaces, others): (Vec<_>, Vec<_>) =
            children.partition(|(id, _)| id.kind.is("v1", "Namespace"));
        let parents = self.parents().into_iter().filter(|parent| self.context.selects(parent));
        let parents = parents.filter_map(|parent| {
            let mut parent = parent.to_value().ok()?;
            let kept = ["name", "namespace", "labels", "annotations"];
            parent["metadata"].as_object_mut()?.retain(|key, _| kept.contains(&key.as_str()));
            Some(parent)
        });
        namespaces
            .into_iter()
            .chain(others)
            .map(|(_, child)| child.clone())
            .chain(parents)
            .collect()
    }

    /// Why these passes did not end well, if they did not.
    pub fn complaints(&self, trace: &Trace) -> Vec<String> {
        let unsettled = checks::settles(self, trace).err();
        unsettled.into_iter().chain(trace.bad_endings()).chain(trace.failed_writes()).collect()
    }
}

impl Trace {
    /// The parents whose last pass gave up or could not run, each with why.
    pub(super) fn bad_endings(&self) -> Vec<String> {
        let endings =
            self.last().into_iter().map(|(parent, report)| (parent, &report.decision.result));
        let bad = endings.filter(|(_, result)| {
            result.problem().is_some() || matches!(result, PassResult::Blocked(_))
        });
        bad.map(|(parent, ending)| format!("{parent}: {ending}")).collect()
    }

    /// The writes that failed in each parent's last pass.
    pub(super) fn failed_writes(&self) -> Vec<String> {
        let failures = self.last().into_iter().flat_map(|(parent, report)| {
            report.failures.iter().map(move |failure| format!("{parent}: {failure}"))
        });
        failures.collect()
    }
}
