//! Who the members are. The status remembers them, and claims bring back those that it forgot.

use kubegraft_sdk::prelude::*;

use crate::api::{ArangoDeployment, MEMBER_LABEL};
use crate::deployment::Deployment;
use crate::group::Group;
use crate::member::{self, Member, is_id, short_id};
use crate::observed::{Observed, group_of};
use crate::{claims, report};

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
            let mut member = Member::new(deployment, group, id);
            member.initialized = true;
            Some(member)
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
        let mut chosen: Vec<Member> = member::of_group(recorded, group).cloned().collect();
        // Data is never left behind because of a count: its member joins, and the removal is held.
        let takes_all = group.has_volume() && !group.is_fixed(deployment.spec.mode());
        let runs = |member: &Member| observed.pods_of(member).iter().any(|pod| !pod.is_deleting());
        let is_absent = |member: &Member| {
            observed.claim_of(member).is_none() && observed.pods_of(member).is_empty()
        };
        for found in member::of_group(forgotten, group) {
            if takes_all || chosen.len() < count {
                chosen.push(found.clone());
            } else if runs(found)
                && let Some(absent) = chosen.iter_mut().find(|member| is_absent(member))
            {
                // Applying an old export overwrites the status, so a server that runs outranks it.
                *absent = found.clone();
            }
        }
        // A member that has begun to leave gets no shard again, so it does not count.
        let leaving = chosen.iter().filter(|member| observed.is_leaving(member)).count();
        for index in chosen.len()..count + leaving {
            let random = pass.random(&format!("id of {} {index}", group.role()));
            let digit = |byte: &u8| char::from_digit(u32::from(byte % 36), 36);
            let id: String = random[..8].iter().filter_map(digit).collect();
            chosen.push(Member::new(deployment.name(), group, &id));
        }
        members.extend(chosen);
    }
    members
}
