//! Finds the objects that belong to parents and lack our label, which the informers do not see.

use std::collections::HashSet;

use anyhow::anyhow;
use futures::TryStreamExt;
use futures::stream::FuturesOrdered;
use kubegraft_cluster::WatchSpec;
use kubegraft_core::pass::StaleReason;
use parking_lot::Mutex;

use super::event_handler::EventHandler;
use super::queue::Cause;
use crate::revision::LoadedController;

/// Remembers which kinds have been scanned for adoption candidates.
#[derive(Default)]
pub struct AdoptionScan {
    scanned: Mutex<HashSet<WatchSpec>>,
}

impl AdoptionScan {
    /// Lists each owned kind once, so that no plan is made without seeing its candidates.
    pub async fn run(
        &self,
        loaded: &LoadedController,
        handler: &EventHandler,
    ) -> anyhow::Result<()> {
        let new =
            loaded.informers.child_watches().filter(|spec| !self.scanned.lock().contains(spec));
        let new: Vec<WatchSpec> = new.cloned().collect();
        let has_parents = !new.is_empty() && !loaded.informers.parents().is_empty();
        let scan = |spec: WatchSpec| async move {
            if has_parents {
                let found = loaded.informers.adoption_candidates(&spec).await;
                let found = found.map_err(|why| anyhow!("cannot list {}: {why}", spec.kind))?;
                for (parent, object) in found {
                    handler.invalidate(&parent, &object.id, StaleReason::of_unlabelled(&object));
                    handler.queue.wake(&parent, Cause::Related);
                }
            }
            self.scanned.lock().insert(spec);
            Ok(())
        };
        // The first failure in this order ends the scan, so that the same fault gives the same status.
        new.into_iter().map(scan).collect::<FuturesOrdered<_>>().try_collect().await
    }

    /// Makes the next run list every kind again.
    pub fn reset(&self) {
        self.scanned.lock().clear();
    }
}
