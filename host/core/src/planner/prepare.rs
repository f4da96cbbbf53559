//! JSON patch operations that clear the way for an apply, where an apply alone would go wrong.

use serde_json::{Value, json};

use super::fields::{self, FieldSet};
use crate::model::{ApiError, Cause, Context, Object, json as values, tracking};

/// What must happen before `body` is applied to `live`. Usually nothing.
pub fn before(context: &Context, live: &Object, body: &Value, drifted: bool) -> Vec<Value> {
    let mut operations = vec![];
    if drifted && let Ok(value) = live.to_value() {
        restore_names("", body, &value, &mut operations);
    }
    // After a restore the annotation is no field of ours, so the apply would leave it.
    if live.meta.tracking.adopted_from.is_some() {
        operations.push(remove(&values::pointer_to("/metadata/annotations", tracking::ADOPTED)));
    }
    let entries = fold(context, live, body);
    operations.extend(entries.map(|entries| set("/metadata/managedFields", entries.into())));
    operations
}

fn set(path: &str, value: Value) -> Value {
    json!({ "op": "add", "path": path, "value": value })
}

fn remove(path: &str) -> Value {
    json!({ "op": "remove", "path": path })
}

/// New `managedFields`, in which our apply entry has taken over the fields of our own updates and
/// of the operator that we replace. An apply can drop only fields that no other entry holds.
pub(super) fn fold(context: &Context, live: &Object, body: &Value) -> Option<Vec<Value>> {
    let (ours, api_version) = (context.manager(), &live.id.kind.api_version);
    let named = context.manifest.replaces.managers.iter().chain(&context.adopt.managers);
    let former = named.map(String::as_str).chain(live.meta.tracking.adopted_from.as_deref());
    // On a claim or a volume, dropping what the former operator set could only do harm.
    let former: Vec<&str> = former.filter(|_| !live.id.kind.is_protected()).collect();
    let folds = |entry: &Value| {
        let of = |manager: &str, operation| fields::is_entry(entry, manager, operation);
        let theirs = former
            .iter()
            .any(|manager| *manager != ours && (of(manager, "Update") || of(manager, "Apply")));
        entry["apiVersion"] == *api_version && (of(&ours, "Update") || theirs)
    };
    let (folded, mut entries): (Vec<_>, Vec<_>) =
        live.managed_fields().into_iter().partition(folds);
    // Whoever else wrote our label restored the object, and holds every field of it. Those go to
    // no one, so that the apply gets ours back and removes none of the rest.
    let before = entries.len();
    entries.retain(|entry| {
        let labels =
            FieldSet::of(entry).and_then(|fields| fields.field("metadata")?.field("labels"));
        entry["manager"] == ours
            || entry["operation"] != "Update"
            || labels.is_none_or(|labels| labels.field(tracking::MODULE).is_none())
    });
    let restored = entries.len() < before;
    let hands_over = body["spec"].get("replicas").is_none();
    let holds_replicas = FieldSet::applied(&entries, &ours)
        .is_some_and(|set| set.field("spec").and_then(|spec| spec.field("replicas")).is_some());
    if folded.is_empty() && !restored && !(hands_over && holds_replicas) {
        return None;
    }
    let slot = entries.iter().position(|entry| fields::is_entry(entry, &ours, "Apply"));
    let mut entry = slot.map(|slot| entries.remove(slot)).or(folded.first().cloned())?;
    (entry["manager"], entry["operation"]) = (ours.into(), "Apply".into());
    folded.iter().for_each(|other| fields::union(&mut entry["fieldsV1"], &other["fieldsV1"]));
    let set = entry["fieldsV1"].as_object_mut()?;
    set.remove("f:status");
    // A count that we stop setting is let go as it is. Dropping it would scale the workload to 1.
    if hands_over && let Some(Value::Object(spec)) = set.get_mut("f:spec") {
        spec.remove("f:replicas");
    }
    entries.push(entry);
    Some(entries)
}

/// Gives a container that someone renamed its name back, where an apply would add a second one.
fn restore_names(path: &str, wanted: &Value, live: &Value, operations: &mut Vec<Value>) {
    for (key, wanted) in wanted.as_object().into_iter().flatten() {
        let path = values::pointer_to(path, key);
        restore_names(&path, wanted, &live[key], operations);
        if key != "containers" && key != "initContainers" {
            continue;
        }
        let (wanted, live) = (values::items(wanted), values::items(&live[key]));
        let lacks =
            |list: &[Value], item: &Value| list.iter().all(|other| other["name"] != item["name"]);
        let mut strangers: Vec<_> =
            (0..live.len()).filter(|at| lacks(wanted, &live[*at])).collect();
        for missing in wanted.iter().filter(|container| lacks(live, container)) {
            if let Some(twin) =
                strangers.iter().position(|at| live[*at]["image"] == missing["image"])
            {
                let at = strangers.remove(twin);
                operations.push(set(&format!("{path}/{at}/name"), missing["name"].clone()));
            }
        }
    }
}

/// What might let an apply through that the server refused as invalid.
///
/// An apply leaves alone what we do not own, even where that contradicts what we set: a defaulted
/// `rollingUpdate` beside `type: Recreate`, a volume whose source someone swapped, a port that
/// someone renumbered. These operations replace just the contradicting part.
pub fn unblock(live: &Object, body: &Value, error: &ApiError) -> Vec<Value> {
    let Ok(value) = live.to_value() else { return vec![] };
    if error.code != 422 || live.id.kind.is_protected() {
        return vec![];
    }
    let mut repairs = error.causes.iter().filter_map(|cause| repair(cause, body, &value));
    repairs.find(|operations| !operations.is_empty()).unwrap_or_default()
}

fn repair(cause: &Cause, body: &Value, live: &Value) -> Option<Vec<Value>> {
    let segments: Vec<&str> =
        cause.field.split(['.', '[', ']']).filter(|segment| !segment.is_empty()).collect();
    let (last, base) = segments.split_last()?;
    let is_index = |segment: &str| segment.parse::<usize>().is_ok();
    match cause.reason.as_str() {
        "FieldValueDuplicate" => {
            let (_, list) = base.split_last().filter(|(index, _)| is_index(index))?;
            let (path, wanted, live) = descend(list, body, live)?;
            let clashes = values::items(live).iter().enumerate().filter_map(|(at, theirs)| {
                let same_name =
                    |ours: &&Value| ours[last].is_string() && ours[last] == theirs[last];
                let ours = values::items(wanted).iter().find(same_name)?;
                let replace =
                    json!({ "op": "replace", "path": format!("{path}/{at}"), "value": ours });
                (!contains(theirs, ours)).then_some(replace)
            });
            Some(clashes.collect())
        }
        reason @ ("FieldValueForbidden" | "FieldValueInvalid") => {
            let (path, wanted, live) = descend(base, body, live)?;
            // Some kinds call a block invalid that does not go with the `type` beside it.
            if reason == "FieldValueInvalid" && wanted.get("type").is_none() {
                return None;
            }
            let (wanted, live) = (wanted.as_object()?, live.as_object()?);
            let is_volume = matches!(base, [.., "volumes", index] if is_index(index));
            let foreign = live.keys().filter(|key| !wanted.contains_key(*key));
            let foreign = foreign.filter(|key| is_volume || key == last);
            let mut operations: Vec<_> =
                foreign.map(|key| remove(&values::pointer_to(&path, key))).collect();
            if !operations.is_empty() {
                // Or the server would default the removed part straight back.
                let ours = wanted.iter().filter(|(key, value)| {
                    !live.contains_key(*key) || !(value.is_object() || value.is_array())
                });
                operations.extend(ours.map(|(k, v)| set(&values::pointer_to(&path, k), v.clone())));
            }
            Some(operations)
        }
        _ => None,
    }
}

/// Follows a path through both objects. An index counts in the live list; our item is found by name.
fn descend<'a>(
    segments: &[&str],
    mut wanted: &'a Value,
    mut live: &'a Value,
) -> Option<(String, &'a Value, &'a Value)> {
    let mut path = String::new();
    for segment in segments {
        path = values::pointer_to(&path, segment);
        if let Value::Array(items) = live {
            live = items.get(segment.parse::<usize>().ok()?)?;
            wanted =
                values::items(wanted).iter().find(|item| item.get("name") == live.get("name"))?;
        } else {
            (wanted, live) = (wanted.get(segment)?, live.get(segment)?);
        }
    }
    Some((path, wanted, live))
}

/// Whether a live list item is ours as we want it. A port that names no protocol means TCP.
fn contains(whole: &Value, part: &Value) -> bool {
    part.as_object().into_iter().flatten().all(|(key, value)| values::same(value, &whole[key]))
        && (part.get("protocol").is_some() || whole.get("protocol").is_none_or(|it| it == "TCP"))
}

/// `body` without the empty maps that are not empty in `live`, if there are any.
///
/// On a custom resource, an apply that shrinks a map to `{}` stores null or is refused. Applying
/// this first removes the map, after which `{}` can be applied.
pub fn without_emptied_maps(live: &Object, body: &Value) -> Option<Value> {
    fn strip(wanted: &mut Value, live: &Value) -> bool {
        let Value::Object(fields) = wanted else { return false };
        let before = fields.len();
        let is_map =
            |value: &Value, empty| value.as_object().is_some_and(|map| map.is_empty() == empty);
        fields.retain(|key, value| !(is_map(value, true) && is_map(&live[key], false)));
        let mut stripped = fields.len() < before;
        // A map that only this stripping emptied would meet the same fault.
        fields.retain(|key, value| {
            let within = strip(value, &live[key]);
            stripped |= within;
            !(within && is_map(value, true))
        });
        stripped
    }
    let mut body = body.clone();
    strip(&mut body, &live.to_value().ok()?).then_some(body)
}

/// Whether the server turned one of the body's empty maps into null.
pub fn stored_null(stored: &Object, body: &Value) -> bool {
    fn any(wanted: &Value, stored: &Value) -> bool {
        wanted.as_object().into_iter().flatten().any(|(key, wanted)| {
            stored.get(key).is_some_and(|stored| {
                (stored.is_null() && wanted.is_object()) || any(wanted, stored)
            })
        })
    }
    stored.json().contains("null") && stored.to_value().is_ok_and(|stored| any(body, &stored))
}
