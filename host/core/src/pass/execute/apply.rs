//! A server-side apply of a live child, and what it takes to get one through.

use std::sync::Arc;

use serde_json::Value;

use super::executor::Executor;
use crate::model::{ApiError, Object, Write};
use crate::planner::prepare;

impl Executor<'_> {
    fn prepare(
        &mut self,
        live: Arc<Object>,
        operations: Vec<Value>,
    ) -> Result<Arc<Object>, ApiError> {
        if operations.is_empty() {
            return Ok(live);
        }
        let resource_version = live.meta.resource_version.to_string();
        self.change(&live, Write::Prepare { resource_version, operations })
    }

    /// A workload's status changes all the time, and that alone is no reason to start over.
    pub(super) fn apply_past_status(
        &mut self,
        mut live: Arc<Object>,
        object: &Value,
        drifted: bool,
    ) -> Result<(), ApiError> {
        for _ in 0..3 {
            match self.apply(live.clone(), object, drifted) {
                Err(conflict) if conflict.code == 409 => {
                    let known = self.current(&live).map(|live| live.meta.spec_hash);
                    let now = self.writer.fetch(&live.id)?;
                    live = now.filter(|now| Some(now.meta.spec_hash) == known).ok_or(conflict)?;
                }
                result => return result,
            }
        }
        self.apply(live, object, drifted)
    }

    /// Without the version, a late apply could give a child back to a parent that has just orphaned it.
    /// Without the UID, it would bring a deleted one back.
    fn apply_once(&mut self, live: &Arc<Object>, body: &Value) -> Result<Arc<Object>, ApiError> {
        let mut body = body.clone();
        body["metadata"]["uid"] = (*live.meta.uid).into();
        body["metadata"]["resourceVersion"] = (*live.meta.resource_version).into();
        self.change(live, Write::Apply(body))
    }

    fn apply(&mut self, live: Arc<Object>, body: &Value, drifted: bool) -> Result<(), ApiError> {
        let operations = prepare::before(&self.pass.context, &live, body, drifted);
        let live = self.prepare(live, operations)?;
        let error = match self.apply_once(&live, body) {
            Ok(stored) if prepare::stored_null(&stored, body) => {
                return self.apply_once(&stored, body).map(drop);
            }
            Ok(_) => return Ok(()),
            Err(error) if error.code == 422 && !error.is_stale() => error,
            Err(error) => return Err(error),
        };
        // If the way cannot be cleared, the first refusal is the one that explains why.
        let operations = prepare::unblock(&live, body, &error);
        let cleared = if !operations.is_empty() {
            self.prepare(live, operations)
        } else if let Some(mut smaller) = prepare::without_emptied_maps(&live, body)
            && crate::quirks::rejects_null(&error)
        {
            smaller["metadata"]["annotations"][crate::model::tracking::HASH] = "v1:partial".into();
            self.apply_once(&live, &smaller)
        } else {
            return Err(error);
        };
        let live = cleared.map_err(|second| if second.code == 422 { error } else { second })?;
        self.apply_once(&live, body).map(drop)
    }
}
