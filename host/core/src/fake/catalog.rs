//! The kinds that exist, and what their CRDs say.

use std::sync::Arc;

use serde_json::Value;

use crate::model::json::items;
use crate::model::json::text;
use crate::model::{Kind, Manifest};

/// Built-in kinds without a namespace. A manifest or a CRD gives the scope of the others.
const CLUSTER_SCOPED: &str = "APIService CSIDriver CSINode ClusterRole ClusterRoleBinding \
    IngressClass MutatingWebhookConfiguration Namespace Node PersistentVolume PriorityClass \
    RuntimeClass StorageClass ValidatingWebhookConfiguration VolumeAttachment";

#[derive(Clone, Default)]
pub struct Catalog {
    pub kinds: Vec<Arc<Kind>>,
    /// Those that the user gave come first, and win.
    crds: Vec<Arc<Value>>,
    given: usize,
    pub not_installed: Vec<Arc<Kind>>,
}

impl Catalog {
    pub fn add_module(&mut self, manifest: &Manifest) {
        self.kinds.splice(..0, manifest.kinds().cloned());
        self.crds.splice(self.given..self.given, manifest.crds.iter().cloned().map(Arc::new));
    }

    pub fn add_crd(&mut self, crd: Value) {
        self.crds.insert(0, crd.into());
        self.given += 1;
    }

    pub fn crd(&self, kind: &Kind) -> Option<&Value> {
        self.crds.iter().map(|crd| &**crd).find(|crd| {
            crd["spec"]["group"] == kind.group() && crd["spec"]["names"]["kind"] == kind.kind
        })
    }

    /// The kind with this name, which is added if it is new.
    pub fn kind(&mut self, api_version: &str, name: &str) -> Result<Arc<Kind>, String> {
        if let Some(known) = self.kinds.iter().find(|kind| kind.is(api_version, name)) {
            return (known.api_version == api_version).then(|| known.clone()).ok_or_else(|| {
                format!(
                    "write this {name} as {}, because versions are not converted",
                    known.api_version
                )
            });
        }
        let plural = if name == "Endpoints" {
            name.to_lowercase()
        } else {
            crate::model::text::plural(name)
        };
        let cluster_scoped = CLUSTER_SCOPED.split(' ').any(|it| it == name);
        let mut kind =
            Kind { api_version: api_version.into(), kind: name.into(), plural, cluster_scoped };
        if let Some(crd) = self.crd(&kind) {
            kind.plural = text(&crd["spec"]["names"]["plural"]).into();
            kind.cluster_scoped = crd["spec"]["scope"] == "Cluster";
        }
        let kind = Arc::new(kind);
        self.kinds.push(kind.clone());
        Ok(kind)
    }

    /// A kind as a person names it: `Pod`, `pods` or `Route.route.openshift.io`.
    pub fn named(&self, name: &str) -> Result<Arc<Kind>, String> {
        let fits = |kind: &&Arc<Kind>| {
            [&kind.kind, &kind.plural, &kind.qualified()]
                .iter()
                .any(|it| it.eq_ignore_ascii_case(name))
        };
        self.kinds.iter().find(fits).cloned().ok_or_else(|| {
            let known: std::collections::BTreeSet<_> =
                self.kinds.iter().map(|it| &*it.kind).collect();
            format!("no kind is called {name:?}; there are {}", Vec::from_iter(known).join(", "))
        })
    }
}

/// A CRD's entry for the kind's version, or null.
pub fn version<'a>(crd: Option<&'a Value>, kind: &Kind) -> &'a Value {
    let name = kind.api_version.rsplit('/').next();
    let versions = crd.map_or(&[][..], |crd| items(&crd["spec"]["versions"]));
    versions.iter().find(|it| it["name"].as_str() == name).unwrap_or(&Value::Null)
}

/// Fits an object to its CRD's schema: fills in defaults, drops unknown fields, and checks types.
#[derive(Default)]
pub struct Conform {
    /// Refuse an unknown field, as kubectl does.
    pub strict: bool,
    /// After an error, the field at fault.
    pub path: Vec<String>,
}

impl Conform {
    pub fn object(&mut self, value: &mut Value, version: &Value) -> Result<(), String> {
        self.value(value, &version["schema"]["openAPIV3Schema"])
    }

    fn value(&mut self, value: &mut Value, schema: &Value) -> Result<(), String> {
        let wanted = text(&schema["type"]);
        match (wanted, value) {
            ("", _) | (_, Value::Null) => Ok(()),
            ("string", Value::String(_)) | ("boolean", Value::Bool(_)) => Ok(()),
            ("number", Value::Number(_)) => Ok(()),
            ("integer", Value::Number(it)) if it.as_f64().is_some_and(|it| it.fract() == 0.0) => {
                Ok(())
            }
            ("array", Value::Array(list)) => {
                let mut list = list.iter_mut().enumerate();
                list.try_for_each(|(at, item)| self.part(&at.to_string(), item, &schema["items"]))
            }
            ("object", Value::Object(map)) => self.fields(map, schema),
            (_, found) => Err(mistyped(&self.path, found, wanted)),
        }
    }

    fn part(&mut self, key: &str, value: &mut Value, schema: &Value) -> Result<(), String> {
        self.path.push(key.into());
        self.value(value, schema)?;
        self.path.pop();
        Ok(())
    }

    fn fields(
        &mut self,
        map: &mut serde_json::Map<String, Value>,
        schema: &Value,
    ) -> Result<(), String> {
        let of = |key: &str| schema["properties"].get(key).or(schema.get("additionalProperties"));
        let resource = self.path.is_empty() || schema["x-kubernetes-embedded-resource"] == true;
        let built_in = |key: &str| resource && matches!(key, "apiVersion" | "kind" | "metadata");
        let open = schema["x-kubernetes-preserve-unknown-fields"] == true;
        let known = |key: &str| open || built_in(key) || of(key).is_some();
        if let Some(unknown) = map.keys().find(|key| self.strict && !known(key)) {
            self.path.push(unknown.clone());
            return Err(format!("the CRD has no field {}", self.path.join(".")));
        }
        map.retain(|key, value| {
            known(key) && (!value.is_null() || of(key).is_none_or(|it| it["nullable"] == true))
        });
        for (key, property) in schema["properties"].as_object().into_iter().flatten() {
            if let Some(default) = property.get("default").filter(|it| !it.is_null()) {
                map.entry(key).or_insert_with(|| default.clone());
            }
        }
        if let Some(key) = items(&schema["required"]).iter().find(|it| !map.contains_key(text(it)))
        {
            self.path.push(text(key).into());
            return Err(format!("{} is required", self.path.join(".")));
        }
        let mut fields = map.iter_mut().filter(|(key, _)| !built_in(key));
        fields.try_for_each(|(key, value)| of(key).map_or(Ok(()), |it| self.part(key, value, it)))
    }
}

/// Says that a field has the wrong type. It leaves out the value, which may be secret.
pub fn mistyped(path: &[String], found: &Value, wanted: &str) -> String {
    let (found, hint) = match found {
        Value::Bool(_) => {
            ("a boolean", "; quote it, as bare yes, no, on, off, y and n are booleans")
        }
        Value::Number(_) => ("a number", "; quote it"),
        Value::String(_) => ("a string", ""),
        Value::Array(_) => ("a list", ""),
        Value::Object(_) => ("a map", ""),
        Value::Null => ("null", ""),
    };
    let hint = if wanted == "string" { hint } else { "" };
    format!("{} is {found}, and must be of type {wanted}{hint}", path.join("."))
}
