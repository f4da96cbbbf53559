//! The RBAC that a manifest needs.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde_json::{Value, json};

use kubegraft_core::model::json::items;
use kubegraft_core::model::{Kind, MODULES_NAMESPACE, Manifest, SYSTEM_NAMESPACE};

/// One verb on one resource, in one namespace or everywhere.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Right {
    /// `None` is the whole cluster.
    pub namespace: Option<String>,
    pub group: String,
    pub resource: String,
    pub verb: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rights(pub BTreeSet<Right>);

impl Rights {
    /// What a module needs, given the namespaces that it is granted. None is all of them.
    pub fn needed(manifest: &Manifest, namespaces: &[String]) -> Self {
        let mut rights = Self::default();
        let mut add =
            |kind: &Kind, declared: &[String], subresource: &str, verbs: &[(&str, bool)]| {
                let anywhere = declared.is_empty() || declared.iter().any(|it| it == "*");
                let listed = if anywhere { namespaces } else { declared };
                let granted = listed.iter().filter(|namespace| {
                    ![SYSTEM_NAMESPACE, MODULES_NAMESPACE].contains(&namespace.as_str())
                        && (namespaces.is_empty() || namespaces.contains(namespace))
                });
                let places: Vec<_> = match kind.cluster_scoped || listed.is_empty() {
                    true => vec![None],
                    false => granted.cloned().map(Some).collect(),
                };
                for (verb, _) in verbs.iter().filter(|(_, needed)| *needed) {
                    rights.0.extend(places.iter().map(|namespace| Right {
                        namespace: namespace.clone(),
                        group: kind.group().into(),
                        resource: format!("{}{subresource}", kind.plural),
                        verb: (*verb).into(),
                    }));
                }
            };
        let reading = [("get", true), ("list", true), ("watch", true)];
        // Patching the parent is how the host sets finalizers, and a status that is no subresource.
        add(&manifest.parent.kind, &[], "", &[&reading[..], &[("patch", true)]].concat());
        add(&manifest.parent.kind, &[], "/status", &[("patch", true)]);
        // Some clusters ask this of whoever sets `blockOwnerDeletion`.
        add(&manifest.parent.kind, &[], "/finalizers", &[("update", !manifest.owns.is_empty())]);
        for it in &manifest.owns {
            let writing =
                [("create", true), ("patch", true), ("delete", true), ("update", it.custom_diff)];
            add(&it.kind, &it.namespaces, "", &[&reading[..], &writing].concat());
            add(&it.kind, &it.namespaces, "/eviction", &[("create", it.evict)]);
        }
        for it in &manifest.reads {
            // The dry run of a replacement needs the right to create it.
            let writing = [("patch", it.patch), ("delete", it.delete), ("create", it.replace)];
            add(&it.kind, &it.namespaces, "", &[&reading[..], &writing].concat());
            add(&it.kind, &it.namespaces, "/eviction", &[("create", it.evict)]);
        }
        // Whether a replacement will fit depends on the namespace's quotas and default limits.
        let owned = manifest.owns.iter().filter(|owned| owned.replace || owned.custom_diff);
        let read = manifest.reads.iter().filter(|read| read.replace);
        let replaced = (owned.map(|owned| (&owned.kind, &owned.namespaces)))
            .chain(read.map(|read| (&read.kind, &read.namespaces)));
        for (_, declared) in replaced.filter(|(kind, _)| !kind.cluster_scoped) {
            for (kind, plural) in
                [("ResourceQuota", "resourcequotas"), ("LimitRange", "limitranges")]
            {
                add(&Kind::namespaced("v1", kind, plural), declared, "", &[("list", true)]);
            }
        }
        rights
    }

    /// Adds what the `rules` of a Role or ClusterRole allow.
    pub fn add_rules(&mut self, namespace: Option<&str>, rules: &Value) {
        for rule in items(rules).iter().filter(|rule| rule.get("resourceNames").is_none()) {
            let each =
                |key: &str| items(&rule[key]).iter().filter_map(Value::as_str).map(String::from);
            for (group, resource) in
                each("apiGroups").flat_map(|g| each("resources").map(move |r| (g.clone(), r)))
            {
                self.0.extend(each("verbs").map(|verb| Right {
                    namespace: namespace.map(String::from),
                    group: group.clone(),
                    resource: resource.clone(),
                    verb,
                }));
            }
        }
    }

    /// The rights here that `held` does not give.
    pub fn beyond(&self, held: &Self) -> Self {
        let is_held = |right: &Right| {
            held.0.contains(right) || held.0.contains(&Right { namespace: None, ..right.clone() })
        };
        Self(self.0.iter().filter(|right| !is_held(right)).cloned().collect())
    }

    /// The rights here that `held` gives.
    pub fn within(&self, held: &Self) -> Self {
        Self(&self.0 - &self.beyond(held).0)
    }

    pub fn union(&self, other: &Self) -> Self {
        Self(&self.0 | &other.0)
    }

    /// The namespaces that get a Role.
    pub fn namespaces(&self) -> BTreeSet<&str> {
        self.0.iter().filter_map(|right| right.namespace.as_deref()).collect()
    }

    fn grouped(&self) -> BTreeMap<(Option<&str>, &str, &str), Vec<&str>> {
        let mut grouped = BTreeMap::<_, Vec<_>>::new();
        for Right { namespace, group, resource, verb } in &self.0 {
            grouped.entry((namespace.as_deref(), &**group, &**resource)).or_default().push(&**verb);
        }
        grouped
    }

    /// RBAC rules for each namespace, and under `None` for the whole cluster.
    pub fn rules(&self) -> BTreeMap<Option<&str>, Vec<Value>> {
        let mut rules = BTreeMap::<_, Vec<_>>::new();
        for ((namespace, group, resource), verbs) in self.grouped() {
            let rule = json!({ "apiGroups": [group], "resources": [resource], "verbs": verbs });
            rules.entry(namespace).or_default().push(rule);
        }
        rules
    }
}

/// One indented line for each resource and place.
impl fmt::Display for Rights {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.grouped().into_iter().map(|((namespace, group, resource), verbs)| {
            let (plural, subresource) =
                resource.split_at(resource.find('/').unwrap_or(resource.len()));
            let dot = if group.is_empty() { "" } else { "." };
            let place = namespace.map_or("cluster-wide".into(), |it| format!("in {it}"));
            (format!("{plural}{dot}{group}{subresource}"), verbs.join(", "), place)
        });
        let rows: Vec<_> = rows.collect();
        let width = rows.iter().map(|row| row.0.len()).max().unwrap_or(0);
        rows.iter()
            .try_for_each(|(what, verbs, place)| writeln!(f, "  {what:width$}  {verbs} ({place})"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_gets_rights_only_where_it_is_both_declared_and_granted() {
        let manifest = json!({
            "manifestVersion": 1,
            "name": "m",
            "parent": { "apiVersion": "a.io/v1", "kind": "A", "plural": "as" },
            "owns": [
                { "apiVersion": "v1", "kind": "Pod", "plural": "pods", "namespaces": ["a", "b", "kubegraft-system"] },
                { "apiVersion": "v1", "kind": "Secret", "plural": "secrets", "namespaces": ["*"] },
                { "apiVersion": "v1", "kind": "Service", "plural": "services" },
            ],
        });
        let manifest = Manifest::parse(&manifest.to_string()).unwrap();
        let places = |resource: &str, granted: &[&str]| {
            let granted: Vec<_> = granted.iter().map(|name| name.to_string()).collect();
            let rights = Rights::needed(&manifest, &granted).0.into_iter();
            let creating =
                rights.filter(|right| right.resource == resource && right.verb == "create");
            creating.map(|right| right.namespace.unwrap_or("*".into())).collect::<Vec<_>>()
        };
        assert_eq!(places("pods", &[]), ["a", "b"]);
        assert_eq!(places("pods", &["b", "c"]), ["b"]);
        for resource in ["secrets", "services"] {
            assert_eq!(places(resource, &[]), ["*"]);
            assert_eq!(places(resource, &["c", "kubegraft-modules"]), ["c"]);
        }
    }
}
