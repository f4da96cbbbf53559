//! Parses the names that flags take.

use anyhow::Result;
use kubegraft_core::model::text;

/// Parses the name of a module, a class or a namespace.
pub fn dns_label(text: &str) -> Result<String, String> {
    match kubegraft_core::model::text::is_dns_label(text) {
        true => Ok(text.into()),
        false => Err("use at most 63 lower-case letters, digits and dashes".into()),
    }
}

pub fn secret_name(name: &str) -> Result<String, &'static str> {
    text::is_dns_subdomain(name).then(|| name.into()).ok_or("no Secret can have this name")
}
