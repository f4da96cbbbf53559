//! Finds a parent again that left the label filter without being finalized.

use serde_json::json;

use super::Pass;
use crate::model::{ApiError, Key, ObjectId, Write, Writer, tracking};
use crate::planner::finalizer;

impl Pass {
    /// Looks for a parent that the cache no longer has. `kubectl replace` can remove its label, our
    /// finalizer and our pending label in one write, so that it leaves every watch at once. Putting
    /// the last two back returns it to the cache, and its next pass finalizes it.
    pub fn recover_departed(&self, key: &Key, writer: &dyn Writer) -> Result<(), ApiError> {
        let (context, of) = (&self.context, &self.context.manifest.parent);
        if of.selector.is_empty() || !key.namespace().is_none_or(|name| context.grants(name)) {
            return Ok(());
        }
        let id = ObjectId { kind: of.kind.clone(), key: key.clone() };
        let Some(parent) = writer.fetch(&id)? else { return Ok(()) };
        if parent.meta.deleting || !finalizer::was_stripped(context, &parent) {
            return Ok(());
        }
        let finalizers = [&parent.meta.finalizers[..], &[context.finalizer()]].concat();
        let patch = json!({ "metadata": {
            "finalizers": finalizers,
            "labels": { tracking::pending_label(&context.module): "true" },
            "resourceVersion": *parent.meta.resource_version,
        } });
        writer.write(&id, &Write::Merge { patch, tracking: false }).map(drop)
    }
}
