//! CustomResourceDefinitions derived from Rust types.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use crate::Object;
use crate::resource::is_cluster_scoped;

const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";

/// A change to a JSON document, kept until the document is needed.
pub(crate) type Edit = Box<dyn Fn(&mut Value)>;

/// A CustomResourceDefinition for [`Module::crd`](crate::Module::crd).
pub struct Crd {
    base: fn() -> Value,
    edits: Vec<Edit>,
}

impl Crd {
    /// The CRD of kind `K`, with its schema and a status subresource.
    pub fn of<K: Object + JsonSchema>() -> Self {
        Self { base: || definition::<K>(structural::<K>()), edits: vec![] }
    }

    /// A CRD of kind `K` that stores any fields, with a status subresource.
    pub fn schemaless<K: Object>() -> Self {
        Self {
            base: || definition::<K>(json!({ "type": "object", PRESERVE: true })),
            edits: vec![],
        }
    }

    /// Changes the definition in any other way.
    pub fn edit(mut self, edit: impl Fn(&mut Value) + 'static) -> Self {
        self.edits.push(Box::new(edit));
        self
    }

    fn edit_version(self, edit: impl Fn(&mut Value) + 'static) -> Self {
        self.edit(move |crd| edit(&mut crd["spec"]["versions"][0]))
    }

    /// Stores fields that the Rust types do not have, at every depth, where the API server would
    /// drop them.
    pub fn preserve_unknown_fields(self) -> Self {
        self.edit_version(|version| preserve(&mut version["schema"]["openAPIV3Schema"]))
    }

    /// Makes the status an ordinary field.
    pub fn without_status_subresource(self) -> Self {
        self.edit_version(|version| _ = version.as_object_mut().map(|v| v.remove("subresources")))
    }

    /// Adds short names for `kubectl`.
    pub fn short_names(self, names: &'static [&str]) -> Self {
        self.edit(move |crd| crd["spec"]["names"]["shortNames"] = json!(names))
    }

    /// Adds a column to `kubectl get`, before `Age`. `type_` is `string`, `integer` or `date`.
    pub fn column(self, name: &'static str, type_: &'static str, path: &'static str) -> Self {
        self.edit_version(move |version| {
            if let Value::Array(columns) = &mut version["additionalPrinterColumns"] {
                let column = json!({ "name": name, "type": type_, "jsonPath": path });
                columns.insert(columns.len().saturating_sub(1), column);
            }
        })
    }

    /// Adds a column for the `Ready` condition.
    pub fn ready_column(self) -> Self {
        self.column("Ready", "string", r#".status.conditions[?(@.type=="Ready")].status"#)
    }

    pub(crate) fn definition(&self) -> Value {
        let mut crd = (self.base)();
        self.edits.iter().for_each(|edit| edit(&mut crd));
        crd
    }
}

fn definition<K: Object>(schema: Value) -> Value {
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": { "name": format!("{}.{}", K::URL_PATH_SEGMENT, K::GROUP) },
        "spec": {
            "group": K::GROUP,
            "names": {
                "kind": K::KIND,
                "listKind": format!("{}List", K::KIND),
                "plural": K::URL_PATH_SEGMENT,
                "singular": K::KIND.to_ascii_lowercase(),
            },
            "scope": if is_cluster_scoped::<K>() { "Cluster" } else { "Namespaced" },
            "versions": [{
                "name": K::VERSION,
                "served": true,
                "storage": true,
                "schema": { "openAPIV3Schema": schema },
                "subresources": { "status": {} },
                "additionalPrinterColumns": [
                    { "name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp" },
                ],
            }],
        },
    })
}

/// The JSON Schema of `T` with no references, so that a reader can follow `properties` alone.
pub(crate) fn inlined_schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

fn structural<K: JsonSchema>() -> Value {
    let mut schema = to_structural(&inlined_schema::<K>());
    // A missing spec reads as `{}`, so it is required only if one of its fields is.
    if schema["properties"]["spec"].get("required").is_none() {
        schema.as_object_mut().map(|schema| schema.remove("required"));
    }
    schema
}

/// Rewrites a JSON Schema in the subset that Kubernetes accepts. Whatever that subset cannot say
/// becomes "any value", so the API server never drops a field that the Rust type would read.
///
/// Defaults are left out: serde fills them in, and a stored default could not change with the code.
fn to_structural(schema: &Value) -> Value {
    let mut out = match schema.get("anyOf").or(schema.get("oneOf")).or(schema.get("allOf")) {
        Some(Value::Array(cases)) if schema.get("properties").is_none() => union(cases),
        Some(_) => {
            Map::from_iter([("type".into(), "object".into()), (PRESERVE.into(), true.into())])
        }
        None => single(schema),
    };
    if let Some(description) = schema.get("description") {
        out.insert("description".into(), description.clone());
    }
    out.into()
}

fn any_value() -> Map<String, Value> {
    Map::from_iter([(PRESERVE.into(), true.into())])
}

fn union(cases: &[Value]) -> Map<String, Value> {
    let cases = cases.iter().filter(|case| case["type"] != "null").map(to_structural);
    let cases: Vec<Value> = cases.collect();
    let names: Option<Vec<&Vec<Value>>> =
        cases.iter().map(|case| case["enum"].as_array()).collect();
    match (cases.as_slice(), names) {
        ([Value::Object(only)], _) => only.clone(),
        (_, Some(names)) => Map::from_iter([
            ("type".into(), "string".into()),
            ("enum".into(), names.into_iter().flatten().cloned().collect()),
        ]),
        _ => any_value(),
    }
}

fn single(schema: &Value) -> Map<String, Value> {
    let types: Vec<&Value> = match &schema["type"] {
        Value::Array(types) => types.iter().filter(|type_| *type_ != "null").collect(),
        Value::Null => vec![],
        type_ => vec![type_],
    };
    let [type_] = types[..] else { return any_value() };
    let mut out = Map::from_iter([("type".into(), type_.clone())]);
    for key in [
        "required",
        "minimum",
        "maximum",
        "minLength",
        "maxLength",
        "minItems",
        "maxItems",
        "pattern",
    ] {
        out.extend(schema.get(key).map(|value| (key.into(), value.clone())));
    }
    if let Some(names) = schema["enum"].as_array() {
        out.insert("enum".into(), names.iter().filter(|name| !name.is_null()).cloned().collect());
    } else if let Some(name) = schema.get("const") {
        out.insert("enum".into(), json!([name]));
    }
    if type_ == "array" {
        out.insert("items".into(), to_structural(&schema["items"]));
    } else if let Some(properties) = schema["properties"].as_object() {
        let properties = properties.iter().map(|(name, each)| (name.clone(), to_structural(each)));
        out.insert("properties".into(), Value::Object(properties.collect()));
        if schema.get("additionalProperties").is_some_and(|more| more != false) {
            out.extend(any_value());
        }
    } else if schema["additionalProperties"].is_object() {
        out.insert("additionalProperties".into(), to_structural(&schema["additionalProperties"]));
    } else if type_ == "object" {
        out.extend(any_value());
    }
    out
}

fn preserve(schema: &mut Value) {
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.values_mut().for_each(preserve);
        schema[PRESERVE] = true.into();
    }
    for key in ["items", "additionalProperties"] {
        schema.get_mut(key).map(preserve);
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

    use super::*;
    use crate::prelude::*;

    resource!(Sample, "example.com", "v1", "samples", Cluster, spec: Spec, status: Value);

    #[derive(Serialize, Deserialize, JsonSchema)]
    pub struct Spec {
        mode: Option<Mode>,
        size: Option<IntOrString>,
        #[serde(default)]
        names: BTreeMap<String, Vec<String>>,
    }

    #[derive(Serialize, Deserialize, JsonSchema)]
    enum Mode {
        /// Documented, so schemars gives it a case of its own.
        Fast,
        Slow,
    }

    #[test]
    fn the_schema_is_structural() {
        let crd = Crd::of::<Sample>().definition();
        assert_eq!(crd["spec"]["scope"], "Cluster");
        let schema = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
        assert_eq!(schema.get("required"), None);
        assert_eq!(schema["properties"]["status"], json!({ PRESERVE: true }));
        let spec = &schema["properties"]["spec"]["properties"];
        assert_eq!(spec["mode"], json!({ "type": "string", "enum": ["Slow", "Fast"] }));
        assert_eq!(spec["size"][PRESERVE], true);
        assert_eq!(spec["names"]["additionalProperties"]["items"], json!({ "type": "string" }));
    }
}
