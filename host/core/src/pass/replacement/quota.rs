//! Whether a replacement fits its namespace's ResourceQuotas once the old object has gone.

use std::collections::HashMap;

use serde_json::Value;

use super::usage::{self, Usage};
use crate::model::quantity::Quantity;
use crate::model::{ApiError, Key, Kind, Object, Writer};
use crate::quirks::{self, ExceededQuota};

/// A refusal by a ResourceQuota. The API server names only the first one that is exceeded.
pub(super) struct Exceeded {
    refusal: ApiError,
    quota: String,
    /// What the object asks for of each exceeded resource, after every default and webhook.
    requested: Usage,
}

impl Exceeded {
    /// Reads a refusal, if it is one of this kind.
    pub(super) fn read(error: &ApiError) -> Option<Self> {
        let ExceededQuota { name, requested } = quirks::exceeded_quota(error)?;
        Some(Self { refusal: error.clone(), quota: name, requested })
    }
}

/// What each quota will have in use once the replacements that a pass has allowed are made. A
/// quota's own status shows them only after they have been created.
#[derive(Default)]
pub(super) struct Ledger(HashMap<(Key, String), Quantity>);

impl Ledger {
    /// Counts `new` in place of `old`, or fails with the name of a quota that it would exceed.
    /// `exceeded` is the refusal of the dry run, which stands unless the quotas show otherwise.
    pub(super) fn reserve(
        &mut self,
        writer: &dyn Writer,
        old: &Object,
        mut new: Value,
        exceeded: Option<Exceeded>,
    ) -> Result<(), ApiError> {
        let (kind, Some(namespace)) = (&old.id.kind, old.id.key.namespace()) else {
            return exceeded.map_or(Ok(()), |exceeded| Err(exceeded.refusal));
        };
        let list = |kind: &str, plural: &str| {
            match (writer.list(&Kind::namespaced("v1", kind, plural), namespace), &exceeded) {
                (Err(why), Some(Exceeded { refusal, .. })) => Err(ApiError {
                    message: format!("{refusal}; it may fit once this one has gone, but: {why}"),
                    ..refusal.clone()
                }),
                // The module lacks the right, and the dry run has found room beside the old object.
                (Err(why), None) if why.code == 403 => Ok(vec![]),
                (listed, _) => listed,
            }
        };
        let quotas = list("ResourceQuota", "resourcequotas")?;
        if let Some(exceeded) = &exceeded
            && !quotas.iter().any(|quota| *quota.id.key.name == exceeded.quota)
        {
            return Err(exceeded.refusal.clone());
        }
        if quotas.is_empty() {
            return Ok(());
        }

        let before = old.to_value()?;
        usage::repeat_admission(&mut new, &before, &old.managed_fields());
        if kind.is_pod() {
            usage::apply_defaults(&mut new, &list("LimitRange", "limitranges")?);
        }
        let (freed, mut needed) = (usage::of(kind, &before), usage::of(kind, &new));
        for (resource, amount) in exceeded.iter().flat_map(|exceeded| &exceeded.requested) {
            // A Service's dry run leaves out the node ports that it keeps, so it may ask for less.
            if kind.is_pod() || needed.get(resource) < Some(amount) {
                usage::set(&mut needed, resource, *amount);
            }
        }

        let mut reserved = vec![];
        for quota in &quotas {
            let key = &quota.id.key;
            let [spec, status] =
                ["spec", "status"].map(|part| quota.field(part).unwrap_or_default());
            let is_named = exceeded.as_ref().is_some_and(|exceeded| *key.name == exceeded.quota);
            let counts_old = usage::is_in_scope(&spec, &before);
            let counts_new = is_named || usage::is_in_scope(&spec, &new);
            let used = usage::amounts(&status["used"]);
            for (resource, hard) in usage::amounts(&status["hard"]) {
                let share = |usage: &Usage, counts: bool| {
                    usage.get(&resource).copied().filter(|_| counts).unwrap_or_default()
                };
                let (freed, needed) = (share(&freed, counts_old), share(&needed, counts_new));
                let entry = (key.clone(), resource.clone());
                let promised = self.0.get(&entry).copied().unwrap_or_default();
                let others = (share(&used, true).max(promised) - freed).max(Quantity::ZERO);
                if needed > Quantity::ZERO && others + needed > hard {
                    let why = format!(
                        "it needs {needed} of {resource}, but ResourceQuota {} allows {hard}, of \
                         which others use {others}; ask for less, or raise the quota",
                        key.name
                    );
                    return Err(ApiError::new(403, "Forbidden", why));
                }
                reserved.push((entry, others + needed));
            }
        }
        self.0.extend(reserved);
        Ok(())
    }
}
