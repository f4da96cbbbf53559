//! Writes YAML for users and for kubectl.

/// A value as YAML that [`parse`](crate::files::parse) and kubectl read back as the same value.
pub fn to_yaml(value: &impl serde::Serialize) -> String {
    // kubectl refuses a block scalar whose first line starts with a tab.
    let json = serde_json::to_string(value).unwrap_or_default();
    let blocks = !json.replace("\\n", "").contains("\"\\t");
    let options = serde_saphyr::ser_options! { prefer_block_scalars: blocks };
    serde_saphyr::to_string_with_options(value, options).unwrap_or_else(|why| format!("# {why}\n"))
}
