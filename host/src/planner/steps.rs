//! The order of a pass's writes: finalizer, the plan's entries, pruning, release.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::{Value, json};

use super::child::Children;
use super::{Action, Checked, Removal, Scene, Step, Wanted};
use crate::model::json as values;
use crate::model::tracking::{self, Lifetime};
use crate::model::{
    ApiError, Context, Deletion, Event, Hook, Kind, Object, ObjectId, Outcome, ReadError,
};

/// The writes that a checked plan needs, and events for the children that are left as they are.
pub fn plan(
    scene: &Scene,
    outcome: &Outcome,
    checked: &Checked,
) -> Result<(Vec<Step>, Vec<Event>), String> {
    if !outcome.writes() {
        return Ok((vec![], vec![]));
    }
    let mut children = Children::new(scene);
    let mut named = HashSet::new();
    if scene.hook == Hook::Reconcile && needs_finalizer(scene, checked) {
        children.steps.extend(finalizer_step(scene, true));
    }
    for wanted in &checked.entries {
        match wanted {
            Wanted::Child(desired, verdict) => {
                named.insert(&desired.id);
                children.plan(desired, verdict)?;
            }
            Wanted::Keep(id) => _ = named.insert(id),
            Wanted::Delete(id, live, deletion) => {
                named.insert(id);
                let step = live.as_ref().and_then(|live| delete(live, *deletion, Removal::Asked));
                children.steps.extend(step);
                if live.is_none() {
                    children.steps.extend(unless_absent(scene, id, "delete", deletion.independent));
                }
            }
            Wanted::Patch { id, live: None, independent, .. } => {
                children.steps.extend(unless_absent(scene, id, "patch", *independent));
            }
            Wanted::Patch { id, live: Some(live), patch, independent } => {
                named.insert(id);
                if changes(patch, live)? {
                    let step = step(live, Action::Patch(patch.clone()));
                    children.steps.push(Step { independent: *independent, ..step });
                }
            }
            Wanted::Checkpoint(status) => {
                children.steps.push(step(scene.parent, Action::Checkpoint(status.clone())));
            }
        }
    }
    let Children { mut steps, mut holds, .. } = children;
    if *outcome == Outcome::Done {
        holds.extend(left_over(scene, &named));
    }
    match scene.hook {
        _ if *outcome != Outcome::Done => {}
        Hook::Reconcile if scene.context.prune => prune(scene, &named, &mut steps, &mut holds),
        Hook::Reconcile => {}
        Hook::Finalize => steps.extend(release(scene, &named)),
    }
    if scene.orphaning {
        steps.retain(|step| !step.destroys());
    }
    Ok((steps, holds))
}

fn step(live: &Arc<Object>, action: Action) -> Step {
    let (id, live) = (live.id.clone(), Some(live.clone()));
    Step { id, live, action, independent: false, confirm: false }
}

fn delete(live: &Arc<Object>, deletion: Deletion, why: Removal) -> Option<Step> {
    let step = step(live, Action::Delete { deletion, why });
    (!live.meta.deleting).then_some(Step {
        independent: deletion.independent,
        confirm: true,
        ..step
    })
}

/// The failure of a write to an object that the pass did not find only because it could not look.
fn unless_absent(
    scene: &Scene,
    id: &ObjectId,
    verb: &'static str,
    independent: bool,
) -> Option<Step> {
    let (_, why) = unseen(scene).find(|(kind, _)| *kind == id.kind)?;
    let action = Action::Fail(verb, ApiError::new(0, "Unavailable", why.to_string()));
    Some(Step { id: id.clone(), live: None, action, independent, confirm: false })
}

fn changes(patch: &Value, live: &Object) -> Result<bool, String> {
    let before = live.to_value()?;
    let mut after = before.clone();
    json_patch::merge(&mut after, patch);
    // The server stores no empty collection in metadata.
    after["metadata"].as_object_mut().into_iter().for_each(|metadata| {
        metadata.retain(|key, value| !values::is_zero(value) || before["metadata"][key] == *value);
    });
    Ok(!values::same(&before, &after))
}

/// Whether the host may delete this child without being asked to.
fn is_disposable(child: &Object) -> bool {
    let tracking = &child.meta.tracking;
    // Whatever removed the annotations may have taken a mark that says to keep it.
    tracking.parent.is_some()
        && !child.id.kind.is_protected()
        && tracking.lifetime != Lifetime::Retain
        && tracking.adopted_from.is_none()
}

/// Whether another revision created this child on trial. It may hold data, and no gate has asked
/// anyone about losing it.
fn is_left_over(scene: &Scene, child: &Object) -> bool {
    child.meta.tracking.trial.as_deref().is_some_and(|by| by != scene.context.revision)
}

fn left_over(scene: &Scene, named: &HashSet<&ObjectId>) -> Option<Event> {
    let mut left = scene.children.values().filter(|child| {
        is_left_over(scene, child) && !named.contains(&child.id) && !child.meta.deleting
    });
    let first = left.next().filter(|_| scene.hook == Hook::Reconcile)?;
    let more = match left.count() {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    let message = format!(
        "a withdrawn revision left {}{more}; what has the annotation {} is not pruned, so delete \
         what you do not need",
        first.id,
        tracking::TRIAL
    );
    Some(Event::warning("LeftOver", message))
}

/// Deletes the children that a complete plan leaves out, except one that owns a child that is to
/// stay: the garbage collector would take that one with it.
fn prune(scene: &Scene, named: &HashSet<&ObjectId>, steps: &mut Vec<Step>, holds: &mut Vec<Event>) {
    let (stale, mut staying): (Vec<_>, Vec<_>) =
        (scene.children.values()).filter(|child| !child.meta.deleting).partition(|child| {
            is_disposable(child) && !is_left_over(scene, child) && !named.contains(&child.id)
        });
    if let Some(((kind, _), child)) = unseen(scene).next().zip(stale.first()) {
        let why =
            format!("{} is not pruned while {kind}, which it may own, cannot be read", child.id);
        return holds.push(Event::warning("Held", why));
    }
    let mut going: HashMap<&str, _> = stale.iter().map(|it| (&*it.meta.uid, *it)).collect();
    let changing: HashSet<&ObjectId> = steps.iter().map(|step| &step.id).collect();
    while let Some(child) = staying.pop() {
        for owner in child.meta.owners.iter().filter_map(|it| going.remove(&*it.uid)) {
            // The pass that follows a change of owner prunes the old one.
            if !changing.contains(&child.id) {
                let why = format!("{} is not pruned, because it owns {}", owner.id, child.id);
                holds.push(Event::warning("Held", why));
            }
            staying.push(owner);
        }
    }
    // One refused delete must not shield the others.
    let deletion = Deletion { independent: true, ..Deletion::default() };
    let stale = stale.into_iter().filter(|child| going.contains_key(&*child.meta.uid));
    steps.extend(stale.filter_map(|child| delete(child, deletion, Removal::Pruned)));
}

/// What ends a finalization. A parent that only left the filter keeps all its children.
fn release(scene: &Scene, named: &HashSet<&ObjectId>) -> Vec<Step> {
    let disposable =
        scene.children.values().filter(|child| scene.parent.meta.deleting && is_disposable(child));
    let ours = disposable.filter(|child| {
        child.meta.tracking.lifetime == Lifetime::Finalizer && !named.contains(&child.id)
    });
    let deletes = ours.filter_map(|child| delete(child, Deletion::default(), Removal::ParentGone));
    // Children that cannot be seen cannot be cleaned up. The kind's return starts another pass.
    deletes.chain(finalizer_step(scene, false).filter(|_| unseen(scene).next().is_none())).collect()
}

/// The optional kinds that may have children, and cannot be read.
fn unseen<'a>(scene: &Scene<'a>) -> impl Iterator<Item = &'a (Arc<Kind>, ReadError)> {
    scene.unknown.iter().filter(|(_, why)| *why != ReadError::NotInstalled)
}

fn needs_finalizer(scene: &Scene, checked: &Checked) -> bool {
    scene.context.manifest.parent.finalize
        || checked.entries.iter().any(|wanted| {
            matches!(wanted, Wanted::Child(child, _) if child.lifetime == Lifetime::Finalizer)
        })
}

fn finalizer_step(scene: &Scene, present: bool) -> Option<Step> {
    let releases = |name: &str| scene.context.releases(name);
    finalizer_patch(scene.context, scene.parent, present, releases)?;
    Some(step(scene.parent, Action::Finalizer { present }))
}

/// The merge patch that adds our finalizer to a parent, or removes those that `releases` accepts.
/// It replaces the whole list, so it must be sent with the parent's resource version.
pub fn finalizer_patch(
    context: &Context,
    parent: &Object,
    present: bool,
    releases: impl Fn(&str) -> bool,
) -> Option<Value> {
    let mut finalizers = parent.meta.finalizers.to_vec();
    if !present {
        finalizers.retain(|name| !releases(name));
    } else if !parent.has_finalizer(&context.finalizer()) {
        finalizers.push(context.finalizer());
    }
    let label = tracking::pending_label(&context.module);
    let marked = present && !context.manifest.parent.selector.is_empty();
    if *finalizers == *parent.meta.finalizers && marked == parent.meta.labels.get(&label).is_some()
    {
        return None;
    }
    let labels = json!({ label: marked.then_some("true") });
    Some(json!({ "metadata": { "finalizers": finalizers, "labels": labels } }))
}
