//! Asks the API server whether it would admit an object's replacement, before the object is deleted.
//!
//! A dry run answers most of that. But it is made while the old object still holds its share of each
//! [quota] and its node ports, and it does not try to allocate the addresses of a [service].

mod quota;
mod service;
mod usage;

use std::sync::Arc;

use serde_json::Value;

use crate::model::{ApiError, Object, ObjectId, Write, Writer, json};
use crate::planner::{CheckedEntry, CheckedPlan};

/// Metadata that a copy of a live object has, and a new object may not.
const SERVER_METADATA: [&str; 3] = ["uid", "resourceVersion", "managedFields"];

/// Checks the replacements of one pass, which must all fit together.
#[derive(Default)]
pub(super) struct Replacements {
    quotas: quota::Ledger,
    /// Objects that are being deleted already, and whose replacements still need their room.
    under_way: Vec<(Arc<Object>, Arc<Value>)>,
}

impl Replacements {
    pub(super) fn of(plan: &CheckedPlan) -> Self {
        let under_way = plan.entries.iter().filter_map(|entry| match entry {
            CheckedEntry::Delete(_, Some(live), deletion) if live.meta.deleting => {
                Some((live.clone(), deletion.replacement.clone()?))
            }
            _ => None,
        });
        Self { under_way: under_way.collect(), ..Self::default() }
    }

    /// Fails if the API server would refuse `replacement` once `live` has gone.
    pub(super) fn check(
        &mut self,
        writer: &dyn Writer,
        live: &Object,
        replacement: &Value,
    ) -> Result<(), ApiError> {
        for (old, new) in std::mem::take(&mut self.under_way) {
            // A replacement that will be refused takes no room, and it is too late to stop it.
            _ = self.admit(writer, &old, &new);
        }
        self.admit(writer, live, replacement).map_err(|error| {
            let verdict = match error.code {
                400 | 403 | 422 => "would be refused",
                _ => "could not be checked",
            };
            ApiError { message: format!("its replacement {verdict}: {}", error.message), ..error }
        })
    }

    fn admit(
        &mut self,
        writer: &dyn Writer,
        live: &Object,
        replacement: &Value,
    ) -> Result<(), ApiError> {
        // The pass may have seen only the metadata. If the object has gone, nothing can be lost.
        let fetched = writer.fetch(&live.id)?;
        let Some(old) = fetched.filter(|now| now.meta.uid == live.meta.uid) else { return Ok(()) };
        let new = without_server_fields(replacement);
        let name = json::text(&new["metadata"]["name"]);
        let id = ObjectId::new(&old.id.kind, &old.id.key.namespace, name);
        let dry_run = |object: &Value| {
            writer.write(&id, &Write::Validate(Arc::new(object.clone()))).map(drop)
        };

        let answer = if id.kind.is("v1", "Service") {
            service::check(writer, &old, &new, dry_run)
        } else {
            dry_run(&new)
        };
        // Quotas are the last step of admission, so a refusal by one hides no other.
        let exceeded = match answer {
            Ok(()) => None,
            Err(error) => Some(quota::Exceeded::read(&error).ok_or(error)?),
        };
        self.quotas.reserve(writer, &old, new, exceeded)
    }
}

fn without_server_fields(object: &Value) -> Value {
    let mut object = object.clone();
    json::drop_nulls(&mut object);
    if let Some(fields) = object.as_object_mut() {
        fields.remove("status");
    }
    if let Some(Value::Object(metadata)) = object.get_mut("metadata") {
        metadata.retain(|key, _| !SERVER_METADATA.contains(&key.as_str()));
    }
    object
}

#[cfg(test)]
mod tests;
