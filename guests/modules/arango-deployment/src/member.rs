//! One member of a deployment, and its entry in the status.

use kubegraft_sdk::prelude::*;

use crate::group::Group;
use crate::json::{Fields, without_nulls};
use crate::syntax::is_object_name;

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub group: Group,
    pub id: String,
    pub claim: Option<String>,
    /// Whether it may hold data: it has been up, or it was found by its claim.
    pub initialized: bool,
    pub pod: Option<String>,
    /// Its entry in the status, with whatever kube-arangodb put there.
    stored: Fields,
}

impl Member {
    pub fn new(deployment: &str, group: Group, short_id: &str) -> Self {
        Self {
            group,
            id: format!("{}-{short_id}", group.id_prefix()),
            claim: group.has_volume().then(|| format!("{deployment}-{}-{short_id}", group.role())),
            initialized: false,
            pod: None,
            stored: Fields::new(),
        }
    }

    pub fn short_id(&self) -> &str {
        short_id(self.group, &self.id)
    }

    /// Whoever may edit the deployment may write its status, so no name in it is trusted.
    pub fn read(deployment: &str, group: Group, entry: &Value) -> Option<Self> {
        let id = entry["id"].as_str().filter(|id| is_id(short_id(group, id)))?;
        let usual = Self::new(deployment, group, short_id(group, id));
        let named = entry["persistentVolumeClaim"]["name"].as_str();
        let named = named.or(entry["persistentVolumeClaimName"].as_str());
        let named = named.filter(|name| is_object_name(name));
        Some(Self {
            id: id.into(),
            claim: usual.claim.map(|usual| named.map_or(usual, String::from)),
            initialized: entry["initialized"] == true,
            pod: entry["podName"].as_str().map(String::from),
            stored: entry.as_object()?.clone(),
            group,
        })
    }

    /// Text that its entry in the status has at a path such as `/pod/uid`.
    pub fn stored(&self, path: &str) -> Option<&str> {
        let mut keys = path.split('/').skip(1);
        let first = self.stored.get(keys.next()?)?;
        keys.fold(first, |value, key| &value[key]).as_str()
    }

    fn entry(&self) -> Value {
        let mut entry = Value::from(self.stored.clone());
        entry["id"] = json!(self.id);
        entry["phase"] = json!(if self.pod.is_some() { "Created" } else { "Pending" });
        entry["initialized"] = json!(self.initialized);
        entry["podName"] = json!(self.pod);
        if let Some(claim) = &self.claim {
            entry["persistentVolumeClaim"] = json!({ "name": claim });
        }
        without_nulls(&entry)
    }
}

pub fn short_id(group: Group, id: &str) -> &str {
    id.strip_prefix(group.id_prefix()).and_then(|rest| rest.strip_prefix('-')).unwrap_or(id)
}

/// Whether this can follow the prefix in an id. Ids go into names, labels and commands.
pub fn is_id(text: &str) -> bool {
    (1..=16).contains(&text.len())
        && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
}

pub fn of_group(members: &[Member], group: Group) -> impl DoubleEndedIterator<Item = &Member> {
    members.iter().filter(move |member| member.group == group)
}

/// The value of `status.members`.
pub fn status(members: &[Member]) -> Value {
    let entries = |group| of_group(members, group).map(Member::entry).collect::<Vec<_>>();
    let groups = Group::ALL.into_iter().map(|group| (group.key(), entries(group)));
    groups.filter(|(_, entries)| !entries.is_empty()).collect()
}
