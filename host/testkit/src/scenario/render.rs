//! What a module has asked for, without the host's ownership metadata or the server's defaults.

use serde_json::Value;

use super::checks;
use super::trace::Trace;
use super::world::World;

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
        let unsettled = checks::settles(self, trace).err().map(|why| format!("{why:#}"));
        unsettled.into_iter().chain(trace.bad_results()).chain(trace.failed_writes()).collect()
    }
}
