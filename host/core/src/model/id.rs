//! What names a kind, and an object of one.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A kind and how to address it. Two versions of one kind are equal: they name the same objects.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Kind {
    pub api_version: String,
    pub kind: String,
    pub plural: String,
    #[serde(default)]
    pub cluster_scoped: bool,
}

fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

impl Kind {
    pub fn namespaced(api_version: &str, kind: &str, plural: &str) -> Arc<Self> {
        let (api_version, kind, plural) = (api_version.into(), kind.into(), plural.into());
        Arc::new(Self { api_version, kind, plural, cluster_scoped: false })
    }

    pub fn cluster(api_version: &str, kind: &str, plural: &str) -> Arc<Self> {
        let namespaced = Arc::unwrap_or_clone(Self::namespaced(api_version, kind, plural));
        Arc::new(Self { cluster_scoped: true, ..namespaced })
    }

    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    /// `KIND.GROUP`, as kubectl takes it.
    pub fn qualified(&self) -> String {
        format!("{}.{}", self.kind, self.group()).trim_end_matches('.').into()
    }

    fn identity(&self) -> (&str, &str) {
        (self.group(), &self.kind)
    }

    /// Whether this is the given kind, in any version.
    pub fn is(&self, api_version: &str, kind: &str) -> bool {
        self.kind == kind && self.group() == group_of(api_version)
    }

    pub fn is_secret(&self) -> bool {
        self.is("v1", "Secret")
    }

    pub fn is_namespace(&self) -> bool {
        self.is("v1", "Namespace")
    }

    pub fn is_pod(&self) -> bool {
        self.is("v1", "Pod")
    }

    /// Whether deleting such an object can destroy data. Only an explicit delete removes one.
    pub fn is_protected(&self) -> bool {
        matches!(
            self.identity(),
            ("", "PersistentVolumeClaim" | "PersistentVolume" | "Namespace")
                | ("apiextensions.k8s.io", "CustomResourceDefinition")
        )
    }
}

impl PartialEq for Kind {
    fn eq(&self, other: &Self) -> bool {
        self.is(&other.api_version, &other.kind)
    }
}

impl Eq for Kind {}

impl PartialOrd for Kind {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Kind {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        match self.api_version == other.api_version {
            true => self.kind.cmp(&other.kind),
            false => self.identity().cmp(&other.identity()),
        }
    }
}

impl Hash for Kind {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.kind.hash(state);
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.kind, self.api_version)
    }
}

/// An object's place within its kind. The namespace of a cluster-scoped object is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key {
    pub namespace: Arc<str>,
    pub name: Arc<str>,
}

impl Key {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }

    /// Reads the form that `Display` writes.
    pub fn parse(text: &str) -> Self {
        let (namespace, name) = Self::split(text);
        Self::new(namespace, name)
    }

    fn split(text: &str) -> (&str, &str) {
        text.split_once('/').unwrap_or(("", text))
    }

    /// Whether the text names this key.
    pub(super) fn is(&self, text: &str) -> bool {
        Self::split(text) == (&*self.namespace, &*self.name)
    }

    /// Reads another key, which holds no text a second time that this one has.
    pub(super) fn parse_beside(&self, text: &str) -> Self {
        let (namespace, name) = Self::split(text);
        let shared = |ours: &Arc<str>, theirs: &str| {
            if **ours == *theirs { ours.clone() } else { theirs.into() }
        };
        Self { namespace: shared(&self.namespace, namespace), name: shared(&self.name, name) }
    }

    pub fn namespace(&self) -> Option<&str> {
        Some(&*self.namespace).filter(|namespace| !namespace.is_empty())
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace() {
            Some(namespace) => write!(f, "{namespace}/{}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

/// Names an object.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId {
    pub kind: Arc<Kind>,
    pub key: Key,
}

impl ObjectId {
    pub fn new(kind: &Arc<Kind>, namespace: &str, name: &str) -> Self {
        Self { kind: kind.clone(), key: Key::new(namespace, name) }
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind.kind, self.key)
    }
}
