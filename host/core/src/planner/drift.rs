//! Decides, with no schema and no request, whether a child still is as it was applied.
//!
//! The hash annotation says that the module wants what it wanted last time. The API server takes a
//! field out of our `managedFields` entry when anyone changes or removes it. So if the entry still
//! covers every field that we want, the values are ours, however the server has spelled them.

use serde_json::Value;

use super::Drift;
use super::fields::FieldSet;
use crate::model::UnreadableObject;
use crate::model::{Object, json};

/// The first field of `body` that no longer holds in the live object.
pub(super) fn find(
    body: &Value,
    live: &Object,
    manager: &str,
) -> Result<Option<Drift>, UnreadableObject> {
    let (entries, value) = (live.managed_fields(), live.to_value()?);
    let others = entries.iter().filter(|entry| entry["manager"] != manager);
    let others: Vec<_> = others.filter_map(|entry| Some((entry, FieldSet::of(entry)?))).collect();
    let Some(ours) = FieldSet::applied(&entries, manager) else {
        return Ok(Some(Drift { field: "metadata.managedFields".into(), manager: None }));
    };
    let found = Place { path: Path::Root, live: &value, others }.compare(body, ours);
    // An apply of `stringData` changes `data` and takes no field of ours.
    let secret = body["data"].as_object().filter(|_| live.id.kind.is_secret());
    let changed = secret.into_iter().flatten().find(|(key, ours)| value["data"][key] != **ours);
    Ok(found.or(changed.map(|(key, _)| Drift { field: format!("data.{key}"), manager: None })))
}

/// The field manager that last wrote the object itself, other than ours.
pub(super) fn last_writer(live: &Object, manager: &str) -> Option<String> {
    let entries = live.managed_fields();
    newest(
        entries
            .iter()
            .filter(|entry| entry["manager"] != manager && entry["subresource"] != "status"),
    )
}

fn newest<'a>(entries: impl Iterator<Item = &'a Value>) -> Option<String> {
    entries.max_by_key(|entry| entry["time"].as_str())?["manager"].as_str().map(String::from)
}

/// A path that is spelled out only if there is something to report.
#[derive(Clone, Copy)]
enum Path<'a> {
    Root,
    Field(&'a Path<'a>, &'a str),
    Item(&'a Path<'a>, usize),
}

impl Path<'_> {
    fn spell(self) -> String {
        match self {
            Self::Root => String::new(),
            Self::Field(Self::Root, name) => name.into(),
            Self::Field(base, name) => format!("{}.{name}", base.spell()),
            Self::Item(base, index) => format!("{}[{index}]", base.spell()),
        }
    }

    fn is_metadata(self) -> bool {
        matches!(self, Self::Field(Self::Root, "metadata"))
    }
}

/// One place in the live object, with what other managers own there.
struct Place<'a> {
    path: Path<'a>,
    live: &'a Value,
    others: Vec<(&'a Value, FieldSet<'a>)>,
}

impl Place<'_> {
    fn drift(&self, path: Path) -> Option<Drift> {
        Some(Drift {
            field: path.spell(),
            manager: newest(self.others.iter().map(|other| other.0)),
        })
    }

    fn compare(&self, wanted: &Value, ours: FieldSet) -> Option<Drift> {
        match wanted {
            // We own the map whole, or its last key was removed.
            Value::Object(fields) if ours.is_leaf() => {
                let lost = |(key, value): &(&String, &Value)| {
                    !json::is_zero(value) && self.live.get(key).is_none()
                };
                self.drift(Path::Field(&self.path, fields.iter().find(lost)?.0))
            }
            Value::Object(fields) => {
                fields.iter().find_map(|(k, v)| self.compare_field(k, v, ours))
            }
            Value::Array(items) if ours.is_leaf() => {
                let emptied = !items.is_empty() && json::items(self.live).is_empty();
                emptied.then(|| self.drift(self.path))?
            }
            Value::Array(items) => self.compare_items(items, ours),
            _ => None,
        }
    }

    fn compare_field(&self, name: &str, wanted: &Value, ours: FieldSet) -> Option<Drift> {
        let identifies = match self.path {
            Path::Root => matches!(name, "apiVersion" | "kind"),
            path => path.is_metadata() && matches!(name, "name" | "namespace"),
        };
        if identifies {
            return None;
        }
        let place = self.field(name);
        let path = place.path;
        match ours.field(name) {
            Some(ours) => place.compare(wanted, ours),
            // An empty keyed list is never recorded. An atomic one that others filled is drift.
            None if wanted.as_array().is_some_and(Vec::is_empty) => {
                let taken = place.others.iter().any(|(_, set)| set.is_leaf());
                (taken && !json::items(place.live).is_empty()).then(|| place.drift(path))?
            }
            None if place.others.is_empty() => self.drift(path),
            None => place.taken(wanted),
        }
    }

    fn field<'a>(&'a self, name: &'a str) -> Place<'a> {
        let others = self.others.iter().filter_map(|(entry, set)| Some((*entry, set.field(name)?)));
        Place {
            path: Path::Field(&self.path, name),
            live: &self.live[name],
            others: others.collect(),
        }
    }

    /// Names the very field that someone took, in a map of which nothing is left to us.
    fn taken(&self, wanted: &Value) -> Option<Drift> {
        let fields = wanted.as_object().into_iter().flatten();
        let mut places = fields.map(|(name, wanted)| (self.field(name), wanted));
        match places.find(|(place, _)| !place.others.is_empty()) {
            Some((place, wanted)) => place.taken(wanted),
            None => self.drift(self.path),
        }
    }

    fn compare_items(&self, wanted: &[Value], ours: FieldSet) -> Option<Drift> {
        let (owned, live) = (ours.items(), json::items(self.live));
        let ordered = !matches!(self.path, Path::Field(base, _) if base.is_metadata());
        let mut previous = None;
        for (index, item) in wanted.iter().enumerate() {
            let path = Path::Item(&self.path, index);
            let found = owned.iter().find(|(key, _)| key.matches(item)).and_then(|(key, ours)| {
                Some((live.iter().position(|candidate| key.matches(candidate))?, *ours))
            });
            let Some((position, ours)) = found else { return self.drift(path) };
            if ordered && previous.replace(position) > Some(position) {
                return self.drift(self.path);
            }
            let live = &live[position];
            let others = self.others.iter().filter_map(|(entry, set)| {
                Some((*entry, set.items().into_iter().find(|(key, _)| key.matches(live))?.1))
            });
            let drift = Place { path, live, others: others.collect() }.compare(item, ours);
            if drift.is_some() {
                return drift;
            }
        }
        None
    }
}
