//! Who the members are. The status remembers them, and claims bring back those that it forgot.

use kubegraft_sdk::prelude::*;

use crate::deployment::{Deployment, MEMBER_LABEL};
use crate::group::Group;
use crate::observed::{Observed, group_of};
use crate::spec::Fields;
use crate::{ArangoDeployment, claims, report};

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
    fn read(deployment: &str, group: Group, entry: &Value) -> Option<Self> {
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

    fn entry(&self) -> Value {
        let mut entry = Value::from(self.stored.clone());
        entry["id"] = json!(self.id);
        entry["phase"] = json!(if self.pod.is_some() { "Created" } else { "Pending" });
        entry["initialized"] = json!(self.initialized);
        entry["podName"] = json!(self.pod);
        if let Some(claim) = &self.claim {
            entry["persistentVolumeClaim"] = json!({ "name": claim });
        }
        crate::defaults::without_nulls(&entry)
    }
}

fn short_id(group: Group, id: &str) -> &str {
    id.strip_prefix(group.id_prefix()).and_then(|rest| rest.strip_prefix('-')).unwrap_or(id)
}

/// Whether this can follow the prefix in an id. Ids go into names, labels and commands.
fn is_id(text: &str) -> bool {
    (1..=16).contains(&text.len())
        && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
}

fn is_object_name(text: &str) -> bool {
    let is_label = |label: &str| {
        !label.is_empty()
            && label.trim_matches('-') == label
            && label.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
    };
    text.len() <= 253 && text.split('.').all(is_label)
}

pub fn of_group(members: &[Member], group: Group) -> impl DoubleEndedIterator<Item = &Member> {
    members.iter().filter(move |member| member.group == group)
}

/// The members in the status, without those whose claim has been retired.
pub fn recorded(parent: &ArangoDeployment, observed: &Observed) -> Vec<Member> {
    let stored = &report::status(parent)["members"];
    let of_group = |group: Group| {
        let entries = stored[group.key()].as_array().into_iter().flatten();
        entries.filter_map(move |entry| Member::read(parent.name(), group, entry))
    };
    let all = Group::ALL.into_iter().flat_map(of_group);
    all.filter(|member| !observed.claim_of(member).is_some_and(claims::is_retired)).collect()
}

/// The paths of the entries in the status that [`recorded`] leaves out for their ids.
pub fn invalid_entries(parent: &ArangoDeployment) -> Vec<String> {
    let stored = &report::status(parent)["members"];
    let of_group = |group: Group| {
        let entries = stored[group.key()].as_array().into_iter().flatten().enumerate();
        entries
            .filter(move |(_, entry)| Member::read(parent.name(), group, entry).is_none())
            .map(move |(index, _)| format!("status.members.{}[{index}].id", group.key()))
    };
    Group::ALL.into_iter().flat_map(of_group).collect()
}

/// Members that only a claim, or a coordinator's pod, tells of.
pub fn forgotten(deployment: &str, recorded: &[Member], observed: &Observed) -> Vec<Member> {
    let by_claim =
        observed.claims.iter().filter(|claim| claims::is_live(claim)).filter_map(|claim| {
            let group = group_of(claim).filter(|group| group.has_volume())?;
            let prefix = format!("{deployment}-{}-", group.role());
            let id = claim.name().strip_prefix(&prefix).filter(|id| is_id(id))?;
            Some(Member { initialized: true, ..Member::new(deployment, group, id) })
        });
    let by_pod = observed.pods.iter().filter(|pod| !pod.is_deleting()).filter_map(|pod| {
        let group = group_of(pod).filter(|group| !group.has_volume())?;
        let id = Some(short_id(group, pod.label(MEMBER_LABEL)?)).filter(|id| is_id(id))?;
        Some(Member::new(deployment, group, id))
    });
    let is_known = |found: &Member| {
        recorded.iter().any(|member| {
            member.id == found.id || (member.claim.is_some() && member.claim == found.claim)
        })
    };
    let mut found: Vec<Member> =
        by_claim.chain(by_pod).filter(|member| !is_known(member)).collect();
    found.dedup();
    found
}

/// The recorded members, then forgotten ones, then as many new ones as the counts need.
pub fn desired(
    deployment: &Deployment,
    recorded: &[Member],
    forgotten: &[Member],
    observed: &Observed,
    pass: &Pass,
) -> Vec<Member> {
    let mut members = vec![];
    for group in deployment.spec.groups() {
        let count = deployment.spec.count(group);
        let mut chosen: Vec<Member> = of_group(recorded, group).cloned().collect();
        // Data is never left behind because of a count: its member joins, and the removal is held.
        let takes_all = group.has_volume() && !group.is_fixed(deployment.spec.mode());
        let runs = |member: &Member| observed.pods_of(member).iter().any(|pod| !pod.is_deleting());
        let is_absent = |member: &Member| {
            observed.claim_of(member).is_none() && observed.pods_of(member).is_empty()
        };
        for found in of_group(forgotten, group) {
            if takes_all || chosen.len() < count {
                chosen.push(found.clone());
            } else if runs(found)
                && let Some(absent) = chosen.iter_mut().find(|member| is_absent(member))
            {
                // Applying an old export overwrites the status, so a server that runs outranks it.
                *absent = found.clone();
            }
        }
        for index in chosen.len()..count {
            let random = pass.random(&format!("id of {} {index}", group.role()));
            let digit = |byte: &u8| char::from_digit(u32::from(byte % 36), 36);
            let id: String = random[..8].iter().filter_map(digit).collect();
            chosen.push(Member::new(deployment.name(), group, &id));
        }
        members.extend(chosen);
    }
    members
}

/// The value of `status.members`.
pub fn status(members: &[Member]) -> Value {
    let entries = |group| of_group(members, group).map(Member::entry).collect::<Vec<_>>();
    let groups = Group::ALL.into_iter().map(|group| (group.key(), entries(group)));
    groups.filter(|(_, entries)| !entries.is_empty()).collect()
}
