//! A module's settings, checked against its schema.

use jsonschema::{PatternOptions, Validator};
use serde_json::{Map, Value};

use super::{Manifest, text};

/// Patterns run in linear time, because the schema comes from the module.
fn validator(schema: &Value) -> Result<Validator, String> {
    jsonschema::options()
        .with_pattern_options(PatternOptions::regex())
        .build(schema)
        .map_err(|why| format!("`settings` is not a usable JSON Schema: {why}"))
}

pub(super) fn check_schema(schema: &Value) -> Result<(), String> {
    /// References can loop or multiply without bound, and validation runs outside the sandbox.
    fn refers(schema: &Value) -> bool {
        match schema {
            Value::Object(map) => map.iter().any(|(key, value)| {
                matches!(key.as_str(), "$ref" | "$dynamicRef" | "$recursiveRef") || refers(value)
            }),
            Value::Array(items) => items.iter().any(refers),
            _ => false,
        }
    }
    if refers(schema) {
        return Err("the `settings` schema has a $ref; write the definition in its place".into());
    }
    validator(schema).map(drop)
}

fn properties(manifest: &Manifest) -> impl Iterator<Item = (&String, &Value)> {
    manifest.settings.iter().flat_map(|schema| schema["properties"].as_object()).flatten()
}

/// The settings that the module receives: checked, with the schema's defaults filled in.
pub fn resolve(manifest: &Manifest, given: &Map<String, Value>) -> Result<Value, String> {
    let known: Vec<&str> = properties(manifest).map(|(name, _)| name.as_str()).collect();
    let open = manifest
        .settings
        .as_ref()
        .is_some_and(|schema| schema.get("additionalProperties").is_some_and(|more| more != false));
    if let Some(unknown) = given.keys().find(|key| !open && !known.contains(&key.as_str())) {
        return Err(match known.is_empty() {
            true => format!("unknown setting {unknown:?}: this module has no settings"),
            false => format!("unknown setting {unknown:?}: the settings are {}", known.join(", ")),
        });
    }
    let mut settings = given.clone();
    for (name, property) in properties(manifest) {
        if let Some(default) = property.get("default").filter(|default| !default.is_null()) {
            settings.entry(name).or_insert_with(|| default.clone());
        }
    }
    let settings = Value::Object(settings);
    if let Some(schema) = &manifest.settings
        && let Err(error) = validator(schema)?.validate(&settings)
    {
        let path = error.instance_path().to_string().replace('/', ".");
        return Err(text::line(&format!("settings{path}: {error}"), 500));
    }
    Ok(settings)
}

/// Applies each `KEY=VALUE`. A dotted key reaches into a nested setting.
///
/// The value stays text wherever the schema allows text, so `tag=1.10` is not a number. Otherwise
/// it is read as JSON, and a list may also be written `a,b`. `KEY-` removes a setting.
pub fn assign(
    manifest: &Manifest,
    settings: &mut Map<String, Value>,
    assignments: &[impl AsRef<str>],
) -> Result<(), String> {
    assignments.iter().try_for_each(|each| assign_one(manifest, settings, each.as_ref()))
}

fn assign_one(
    manifest: &Manifest,
    settings: &mut Map<String, Value>,
    assignment: &str,
) -> Result<(), String> {
    let (key, text) = match (assignment.split_once('='), assignment.strip_suffix('-')) {
        (Some((key, text)), _) => (key, Some(text)),
        (None, Some(key)) => (key, None),
        (None, None) => return Err(format!("--set {assignment:?}: write it as KEY=VALUE")),
    };
    let mut schema = manifest.settings.as_ref().unwrap_or(&Value::Null);
    let (mut map, mut rest) = (settings, key);
    // Under a map's schema the rest is one key, so `labels.example.com/a=b` works.
    while let Some((head, tail)) = rest.split_once('.')
        && let Some(nested) = schema["properties"].get(head)
    {
        let slot = map.entry(head).or_insert_with(|| Value::Object(Map::new()));
        map = slot.as_object_mut().ok_or(format!("--set {key:?}: {head} holds no fields"))?;
        (schema, rest) = (nested, tail);
    }
    let schema = schema["properties"].get(rest).unwrap_or(&schema["additionalProperties"]);
    match text {
        Some(text) => map.insert(rest.into(), typed(schema, text)),
        None => map.remove(rest),
    };
    Ok(())
}

fn typed(schema: &Value, text: &str) -> Value {
    let allows = |type_: &str| {
        schema["type"] == type_ || super::json::items(&schema["type"]).iter().any(|it| it == type_)
    };
    match serde_json::from_str::<Value>(text) {
        _ if allows("string") => text.into(),
        Ok(value) if value.is_array() || !allows("array") => value,
        _ if allows("array") => {
            let items = text.split(',').filter(|item| !item.is_empty());
            items.map(|item| typed(&schema["items"], item)).collect()
        }
        _ => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn settings(assignments: &[&str]) -> Result<Value, String> {
        let manifest = json!({
            "manifestVersion": 1,
            "name": "m",
            "parent": { "apiVersion": "a.io/v1", "kind": "A", "plural": "as" },
            "settings": { "type": "object", "properties": {
                "tag": { "type": ["string", "null"] },
                "size": { "type": "integer", "default": 3 },
                "names": { "type": "array", "items": { "type": "string" } },
                "labels": { "type": "object", "additionalProperties": { "type": "string" } },
            } },
        });
        let manifest = Manifest::parse(&manifest.to_string())?;
        let mut given = Map::new();
        assign(&manifest, &mut given, assignments)?;
        resolve(&manifest, &given)
    }

    #[test]
    fn values_take_the_type_that_the_schema_gives() {
        assert_eq!(
            settings(&["tag=1.10", "names=a,7", "labels.x.io/a=true"]),
            Ok(json!({
                "tag": "1.10", "size": 3, "names": ["a", "7"], "labels": { "x.io/a": "true" },
            }))
        );
        assert_eq!(settings(&["size=5", "tag=a", "tag-"]), Ok(json!({ "size": 5 })));
    }

    #[test]
    fn mistakes_name_the_setting() {
        assert!(settings(&["size=many"]).unwrap_err().starts_with("settings.size: "));
        assert!(settings(&["sise=1"]).unwrap_err().ends_with("labels, names, size, tag"));
        assert!(settings(&["size"]).unwrap_err().contains("KEY=VALUE"));
    }
}
