//! Reports the writes that failed.

use kubegraft_sdk::prelude::*;

use crate::live::LiveRack;
use crate::status::State;

/// Sends a warning for each write that failed in the last pass, and returns the state to show.
pub fn report(pass: &Pass, plan: &mut Plan, racks: &[LiveRack]) -> Option<State> {
    let mut first = None;
    for failure in pass.failures() {
        if failure.verb == "act" {
            // The host sends the event.
            first.get_or_insert(State::error("ActionFailed", failure.to_string()));
            continue;
        }
        let rack =
            racks.iter().find(|rack| failure.kind == "StatefulSet" && rack.name == failure.name);
        let reason = match (failure.verb.as_str(), rack) {
            ("delete", _) => "DeleteFailed",
            ("create", _) if failure.kind == "Service" => "ServiceCreateFailed",
            (_, Some(rack)) if rack.is_synced() && rack.replicas < rack.size => "RackScaleUpFailed",
            (_, Some(rack)) if rack.is_synced() && rack.replicas > rack.size => {
                "RackScaleDownFailed"
            }
            _ => "UpdateFailed",
        };
        let prefix = rack.map(|rack| format!("[rack-{}] ", rack.id)).unwrap_or_default();
        let (verb, kind, name) = (&failure.verb, &failure.kind, &failure.name);
        let message = format!("{prefix}cannot {verb} {kind} {name}: {}", failure.message);
        plan.warn(reason, &message);
        first.get_or_insert(State::error(reason, message));
    }
    first
}
