//! Makes each recorded child what the module would have made of the stand-ins, so that a replay
//! needs the writes that the live pass did, and no others.

use std::collections::HashMap;

use serde_json::Value;

use kubegraft_core::model::json::{items, text};
use kubegraft_core::model::{Field, ObjectId, Redactor, tracking};
use kubegraft_core::pass::Decision;
use kubegraft_core::planner::{CheckedEntry, Desired};

fn planned(decision: &Decision) -> HashMap<&ObjectId, &Desired> {
    let children = decision.checked.entries.iter().filter_map(|wanted| match wanted {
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
    let (wanted, rewanted) = (planned(live), planned(replayed));
    let originals = live.reads.values().flatten().flatten();
    for (recorded, original) in recorded.zip(originals) {
        let (Some(wanted), Some(rewanted)) = (wanted.get(&original.id), rewanted.get(&original.id))
        else {
            continue;
        };
        if !original.id.kind.is_secret() {
            let sides =
                [&original.to_value().unwrap_or_default(), &wanted.object, &rewanted.object];
            follow(redactor, Field::default(), recorded, sides);
        }
        if original.meta.tracking.hash.as_deref() == Some(wanted.hash()) {
            recorded["metadata"]["annotations"][tracking::HASH] = rewanted.hash().into();
        }
    }
}

/// Wherever the original was as the live pass wanted it, makes the recording as the replay does.
fn follow(redactor: &Redactor, field: Field, recorded: &mut Value, sides: [&Value; 3]) {
    match (recorded, sides) {
        (Value::String(recorded), [original, wanted, Value::String(rewanted)])
            if original == wanted && !redactor.finds_copy(field, rewanted) =>
        {
            recorded.clone_from(rewanted);
        }
        (Value::Object(fields), _) => {
            for (key, value) in fields {
                follow(redactor, field.enter(key), value, sides.map(|side| &side[key]));
            }
        }
        (Value::Array(recorded), _) => {
            for (index, item) in recorded.iter_mut().enumerate() {
                let name = text(&sides[0][index]["name"]);
                let twins = sides.map(|side| {
                    let named = items(side).iter().find(|twin| twin["name"] == name);
                    named.unwrap_or(&side[index])
                });
                follow(redactor, field.item(name), item, twins);
            }
        }
        _ => {}
    }
}
