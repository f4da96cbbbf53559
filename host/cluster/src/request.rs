//! The URLs and headers of requests to the API server.

use kubegraft_core::model::{Kind, Object, ObjectId, Selector};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':');

/// Which objects of a kind to list or watch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Query {
    /// `None` is every namespace.
    pub namespace: Option<String>,
    pub labels: Selector,
    pub name: Option<String>,
    pub metadata_only: bool,
}

impl Query {
    pub fn matches(&self, object: &Object) -> bool {
        let key = &object.id.key;
        self.namespace.as_deref().is_none_or(|namespace| *namespace == *key.namespace)
            && self.name.as_deref().is_none_or(|name| *name == *key.name)
            && self.labels.matches(&object.meta.labels)
    }

    pub(super) fn url(&self, kind: &Kind, more: &[(&str, &str)]) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        if !self.labels.is_empty() {
            query.append_pair("labelSelector", &self.labels.to_string());
        }
        if let Some(name) = &self.name {
            query.append_pair("fieldSelector", &format!("metadata.name={name}"));
        }
        let query = query.extend_pairs(more).finish();
        format!("{}?{query}", collection(kind, self.namespace.as_deref()))
    }

    /// The Accept header. `shape` is the kind of a metadata-only response.
    pub(super) fn accept(&self, shape: &str) -> String {
        match self.metadata_only {
            true => format!("application/json;as={shape};g=meta.k8s.io;v=v1"),
            false => "application/json".into(),
        }
    }
}

pub(super) fn group_version(kind: &Kind) -> String {
    format!("/{}/{}", if kind.group().is_empty() { "api" } else { "apis" }, kind.api_version)
}

pub(super) fn collection(kind: &Kind, namespace: Option<&str>) -> String {
    let namespace =
        namespace.map(|name| format!("/namespaces/{}", utf8_percent_encode(name, SEGMENT)));
    format!("{}{}/{}", group_version(kind), namespace.unwrap_or_default(), kind.plural)
}

pub(super) fn path(id: &ObjectId) -> String {
    let name = utf8_percent_encode(&id.key.name, SEGMENT);
    format!("{}/{name}", collection(&id.kind, id.key.namespace()))
}

pub(super) fn as_manager(manager: &str) -> String {
    format!("fieldManager={}", utf8_percent_encode(manager, SEGMENT))
}
