//! What a host does while another leads: it keeps the code of its class's modules compiled.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::modules::Modules;
use super::{Host, revision};
use crate::api::{PolicyModule, Revision, Source};
use crate::sandbox::Module;
use crate::source::Mirror;

/// How often code that could not be had is tried again.
const RETRY: Duration = Duration::from_secs(30);

/// Code that was fetched, verified and compiled ahead of a term.
#[derive(Default)]
pub(super) struct Warm(Mutex<Vec<(Source, Arc<Module>)>>);

impl Warm {
    pub(super) fn take(&self, source: &Source) -> Option<Arc<Module>> {
        self.0.lock().extract_if(.., |(of, _)| of == source).next().map(|(_, code)| code)
    }

    fn has(&self, source: &Source) -> bool {
        self.0.lock().iter().any(|(of, _)| of == source)
    }
}

/// The revision in service, and the one that the spec asks for.
fn needed(module: &PolicyModule) -> impl Iterator<Item = Revision> {
    let active = module.status.as_ref().and_then(|status| status.revisions.first().cloned());
    active.into_iter().chain([module.revision()]).filter(|it| !it.source.needs_pin())
}

pub(super) async fn keep_warm(host: &Host) {
    let modules = Modules::watch(host);
    let mut failed: Vec<(Source, tokio::time::Instant)> = vec![];
    loop {
        let (ours, listed) = modules.next().await;
        let wanted: Vec<(&String, Revision)> =
            ours.iter().flat_map(|(name, it)| needed(it).map(move |it| (name, it))).collect();
        host.warm.0.lock().retain(|(source, _)| wanted.iter().any(|(_, it)| it.source == *source));
        failed.retain(|(_, at)| at.elapsed() < RETRY);
        for (module, wanted) in wanted {
            if host.warm.has(&wanted.source) || failed.iter().any(|(of, _)| *of == wanted.source) {
                continue;
            }
            match revision::compile(host, &wanted, None, Mirror::Skip).await {
                Ok(code) => {
                    tracing::info!(module, revision = wanted.id, "compiled, ready to take over");
                    host.warm.0.lock().push((wanted.source, code));
                }
                Err(state) => {
                    let why = crate::model::text::line(&state.message, 1000);
                    tracing::warn!(module, revision = wanted.id, "cannot prepare: {why}");
                    failed.push((wanted.source, tokio::time::Instant::now()));
                }
            }
        }
        if listed {
            host.metrics.cover(ours.keys());
            host.readiness.reach();
        }
    }
}
