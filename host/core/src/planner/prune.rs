//! Decides which of the children that a plan leaves out are deleted.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::json;

use super::{Operation, Removal, Snapshot, Step, name_some};
use crate::model::tracking::{self, Lifetime};
use crate::model::{Deletion, Event, Object, ObjectId};

/// Whether the host may delete this child without being asked to.
pub(super) fn is_disposable(child: &Object) -> bool {
    let tracking = &child.meta.tracking;
    // Whatever removed the annotations may have taken one that says to keep it.
    tracking.parent.is_some()
        && !child.id.kind.is_protected()
        && tracking.lifetime != Lifetime::Retain
        && tracking.adopted_from.is_none()
}

/// Whether another revision created this child for a canary. It may hold data, and no gate has
/// asked anyone about losing it.
fn is_left_over(snapshot: &Snapshot, child: &Object) -> bool {
    child.meta.tracking.canary_revision.as_deref().is_some_and(|by| by != snapshot.context.revision)
}

/// The children that a plan leaves out, and that pruning could therefore delete.
pub fn unplanned<'a>(snapshot: &Snapshot<'a>, named: &HashSet<&ObjectId>) -> Vec<&'a Arc<Object>> {
    // A Namespace that the plan leaves out is kept, and so is all that is in it.
    let stays_with_namespace = |child: &Object| {
        snapshot.kept_namespace_of(&child.id).is_some_and(|kept| !named.contains(&kept.id))
    };
    let children = snapshot.children.values().filter(|child| {
        !named.contains(&child.id)
            && !child.meta.deleting
            && is_disposable(child)
            && !is_left_over(snapshot, child)
            && !stays_with_namespace(child)
    });
    children.collect()
}

/// Annotates the children that only an earlier revision planned, and clears those that this plan names.
pub(super) fn annotate_unplanned(
    snapshot: &Snapshot,
    named: &HashSet<&ObjectId>,
    steps: &[Step],
) -> Vec<Step> {
    let annotate = |child: &Arc<Object>, revision: Option<&str>| {
        let patch = json!({ "metadata": { "annotations": { tracking::UNPLANNED: revision } } });
        Step::on(child, Operation::Track(patch))
    };
    let is_going = |child: &Object| {
        child.meta.deleting || steps.iter().any(|step| step.destroys() && step.id == child.id)
    };
    let planned = snapshot.children.values().filter(|child| {
        child.meta.tracking.unplanned && named.contains(&child.id) && !is_going(child)
    });
    let mut patches: Vec<Step> = planned.map(|child| annotate(child, None)).collect();
    if snapshot.handover && !snapshot.context.approved {
        let left_out = unplanned(snapshot, named).into_iter();
        let left_out = left_out.filter(|child| !child.meta.tracking.unplanned);
        patches.extend(left_out.map(|child| annotate(child, Some(&snapshot.context.revision))));
    }
    patches
}

/// Deletes the children that a complete plan leaves out, and says why it spares any. `awaited` is
/// a child of the plan that does not exist yet, and may be what replaces them.
pub(super) fn prune(
    snapshot: &Snapshot,
    named: &HashSet<&ObjectId>,
    awaited: Option<&ObjectId>,
    steps: &mut Vec<Step>,
    events: &mut Vec<Event>,
) {
    events.extend(left_over(snapshot, named));
    if !snapshot.context.prune {
        return;
    }
    let (unapproved, stale): (Vec<_>, Vec<_>) =
        (unplanned(snapshot, named).into_iter()).partition(|child| {
            !snapshot.context.approved && (snapshot.handover || child.meta.tracking.unplanned)
        });
    if let Some(names) = name_some(unapproved.iter().map(|child| &child.id)) {
        let revision = &snapshot.context.revision;
        let why = format!(
            "an earlier revision planned {names}, and revision {revision} never has. To let it \
             prune them, set spec.rollout.approved to {revision}, as `kubegraft load --approve` does"
        );
        events.push(Event::warning("PruneNeedsApproval", why));
    }
    let Some(first) = stale.first() else { return };
    let obstacle = match (snapshot.unreadable().next(), awaited) {
        (Some((kind, _)), _) => format!("while {kind}, which it may own, cannot be read"),
        (None, Some(awaited)) => format!("until {awaited} exists again"),
        (None, None) => return delete_stale(snapshot, &stale, steps, events),
    };
    events.push(Event::warning("Held", format!("{} is not pruned {obstacle}", first.id)));
}

/// Spares a stale child that owns one that is to stay: the garbage collector would take both.
fn delete_stale(
    snapshot: &Snapshot,
    stale: &[&Arc<Object>],
    steps: &mut Vec<Step>,
    events: &mut Vec<Event>,
) {
    let mut going: HashMap<&str, _> =
        stale.iter().map(|child| (&*child.meta.uid, *child)).collect();
    let mut staying: Vec<_> = (snapshot.children.values())
        .filter(|child| !child.meta.deleting && !going.contains_key(&*child.meta.uid))
        .collect();
    let changing: HashSet<&ObjectId> = steps.iter().map(|step| &step.id).collect();
    while let Some(child) = staying.pop() {
        for owner in child.meta.owners.iter().filter_map(|owner| going.remove(&*owner.uid)) {
            // The pass that follows a change of owner prunes the old one.
            if !changing.contains(&child.id) {
                let why = format!("{} is not pruned, because it owns {}", owner.id, child.id);
                events.push(Event::warning("Held", why));
            }
            staying.push(owner);
        }
    }
    // One refused delete must not shield the others.
    let deletion = Deletion { independent: true, ..Deletion::default() };
    let stale = stale.iter().filter(|child| going.contains_key(&*child.meta.uid));
    steps.extend(stale.filter_map(|child| Step::delete(child, deletion.clone(), Removal::Pruned)));
}

fn left_over(snapshot: &Snapshot, named: &HashSet<&ObjectId>) -> Option<Event> {
    let left = snapshot.children.values().filter(|child| {
        is_left_over(snapshot, child) && !named.contains(&child.id) && !child.meta.deleting
    });
    let message = format!(
        "a withdrawn revision left {}; what has the annotation {} is not pruned, so delete what \
         you do not need",
        name_some(left.map(|child| &child.id))?,
        tracking::TRIAL
    );
    Some(Event::warning("LeftOver", message))
}
