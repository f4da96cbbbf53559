//! Makes each recorded child what the module would have made of the stand-ins, so that a replay
//! needs the writes that the live pass did, and no others.

use std::collections::HashMap;

use kubegraft_core::model::json::{items, text};
use kubegraft_core::model::{Field, ObjectId, Redactor, tracking};
use kubegraft_core::pass::Decision;
use kubegraft_core::planner::{CheckedEntry, Desired};
use serde_json::Value;

fn planned(decision: &Decision) -> HashMap<&ObjectId, &Desired> {
    let children = decision.checked.entries.iter().filter_map(|entry| match entry {
        CheckedEntry::Child(child, _) => Some((&child.id, child)),
        _ => None,
    });
    children.collect()
}

/// `recorded` are the objects that the live pass read, in the order of its reads.
pub(super) fn children<'a>(
    recorded: impl Iterator<Item = &'a mut Value>,
    live: &Decision,
    replayed: &Decision,
    redactor: &Redactor,
) {
    let (wanted, replanned) = (planned(live), planned(replayed));
    let originals = live.reads.values().flatten().flatten();
    for (recorded, original) in recorded.zip(originals) {
        let (Some(wanted), Some(replanned)) =
            (wanted.get(&original.id), replanned.get(&original.id))
        else {
            continue;
        };
        if !original.id.kind.is_secret() {
            let sides =
                [&original.to_value().unwrap_or_default(), &wanted.object, &replanned.object];
            follow(redactor, Field::default(), recorded, sides);
        }
        if original.meta.tracking.hash.as_deref() == Some(wanted.hash()) {
            recorded["metadata"]["annotations"][tracking::HASH] = replanned.hash().into();
        }
    }
}

/// Where the live child had the text that the live pass planned, gives the recorded child the text
/// that the replay plans. `sides` are the live child, the live plan and the replayed plan.
fn follow(redactor: &Redactor, field: Field, recorded: &mut Value, sides: [&Value; 3]) {
    match (recorded, sides) {
        (Value::String(recorded), [original, wanted, Value::String(replanned)])
            if original == wanted && !redactor.finds_copy(field, replanned) =>
        {
            recorded.clone_from(replanned);
        }
        (Value::Object(fields), _) => {
            for (key, value) in fields {
                follow(redactor, field.enter(key), value, sides.map(|side| &side[key]));
            }
        }
        (Value::Array(recorded), _) => {
            for (index, item) in recorded.iter_mut().enumerate() {
                let name = text(&sides[0][index]["name"]);
                let counterparts = sides.map(|side| {
                    let named = items(side).iter().find(|other| other["name"] == name);
                    named.unwrap_or(&side[index])
                });
                follow(redactor, field.item(name), item, counterparts);
            }
        }
        _ => {}
    }
}
