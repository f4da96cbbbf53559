//! The kinds that exist, and what their CRDs say.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use serde_json::Value;

use crate::model::json::{items, text};
use crate::model::{Kind, Manifest};

/// Built-in kinds without a namespace. A manifest or a CRD gives the scope of the others.
const CLUSTER_SCOPED: &str = "APIService CSIDriver CSINode ClusterRole ClusterRoleBinding \
    IngressClass MutatingWebhookConfiguration Namespace Node PersistentVolume PriorityClass \
    RuntimeClass StorageClass ValidatingWebhookConfiguration VolumeAttachment";

#[derive(Clone, Default)]
pub struct Catalog {
    pub kinds: Vec<Arc<Kind>>,
    /// The CRDs that the user gave come before those of modules, and so take precedence.
    crds: Vec<Arc<Value>>,
    /// How many of `crds` the user gave.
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
    pub fn kind(&mut self, api_version: &str, name: &str) -> Result<Arc<Kind>> {
        if let Some(known) = self.kinds.iter().find(|kind| kind.is(api_version, name)) {
            return (known.api_version == api_version).then(|| known.clone()).with_context(|| {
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
        let cluster_scoped = CLUSTER_SCOPED.split(' ').any(|known| known == name);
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
    pub fn named(&self, name: &str) -> Result<Arc<Kind>> {
        let fits = |kind: &&Arc<Kind>| {
            [&kind.kind, &kind.plural, &kind.qualified()]
                .iter()
                .any(|spelling| spelling.eq_ignore_ascii_case(name))
        };
        self.kinds.iter().find(fits).cloned().with_context(|| {
            let known: BTreeSet<_> = self.kinds.iter().map(|kind| &*kind.kind).collect();
            format!("no kind is called {name:?}; there are {}", Vec::from_iter(known).join(", "))
        })
    }
}

/// A CRD's entry for the kind's version, or null.
pub fn version<'a>(crd: Option<&'a Value>, kind: &Kind) -> &'a Value {
    let name = kind.api_version.rsplit('/').next();
    let versions = crd.map_or(&[][..], |crd| items(&crd["spec"]["versions"]));
    versions.iter().find(|version| version["name"].as_str() == name).unwrap_or(&Value::Null)
}
