//! Parses the names that flags take.

use anyhow::{Result, ensure};
use kubegraft_core::model::text;

/// Parses the name of a module, a class or a namespace.
pub fn dns_label(name: &str) -> Result<String> {
    ensure!(text::is_dns_label(name), "use at most 63 lower-case letters, digits and dashes");
    Ok(name.into())
}

pub fn secret_name(name: &str) -> Result<String> {
    ensure!(text::is_dns_subdomain(name), "no Secret can have this name");
    Ok(name.into())
}
