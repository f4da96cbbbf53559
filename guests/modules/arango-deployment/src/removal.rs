//! Decides which members go, empties them, and removes them once the database confirms it.

use kubegraft_sdk::database::{Approvals, Progress, Wait, require};
use kubegraft_sdk::prelude::*;

use crate::calls::CLEAN_OUT;
use crate::group::Group;
use crate::observed::Observed;
use crate::pods::Server;
use crate::report::{self, POLL, POLL_WHILE_HELD, Pending, REMOVAL_HELD};
use crate::survey::Survey;
use crate::{claims, pod_status};

/// A member that is due to go, or to lose its volume.
#[derive(Clone, Copy)]
pub struct Removal {
    pub index: usize,
    pub has_lost_claim: bool,
    pub is_approved: bool,
}

/// What the next step came to.
#[derive(Default)]
pub struct Decision {
    /// The member that goes now.
    pub going: Option<Removal>,
    /// A member goes or is being emptied, so no other may be disturbed.
    pub is_busy: bool,
    pub pending: Pending,
}

/// How far a removal has come.
enum Stage {
    /// The database can do without the member.
    Confirmed,
    /// Its shards are moving.
    Emptying,
    /// A clean-out has failed for this reason, and is tried again.
    Retrying(Wait),
}

/// The removals that are due, in the order in which they are to happen.
pub fn due(survey: Survey, observed: &Observed) -> Vec<Removal> {
    let Survey { deployment, servers, .. } = survey;
    let approvals = Approvals::of(deployment.parent);
    let mut all = vec![];
    for group in deployment.spec.groups() {
        let newest_first =
            servers.iter().enumerate().rev().filter(|(_, server)| server.member.group == group);
        let mut candidates: Vec<Removal> = newest_first
            .map(|(index, server)| Removal {
                index,
                has_lost_claim: observed.has_lost_claim(&server.member),
                is_approved: approvals.covers(&server.name),
            })
            .collect();
        let must_go = |removal: &Removal| {
            removal.has_lost_claim || observed.is_leaving(&servers[removal.index].member)
        };
        let surplus = candidates.len().saturating_sub(deployment.spec.count(group));
        let certain = candidates.iter().filter(|removal| must_go(removal)).count();
        let has_choice = group == Group::DbServers && surplus > certain;
        let shards = has_choice.then(|| survey.shards().ok()).flatten().unwrap_or_default();
        // The user may have emptied another member than ours, so an approved one comes first.
        candidates.sort_by_key(|removal| {
            let server = &servers[removal.index];
            let holdings = shards.of(&server.member.id);
            let is_serving = server.pod.is_some_and(pod_status::is_ready);
            (
                (!removal.has_lost_claim, !must_go(removal), !removal.is_approved),
                (!holdings.is_cleaned_out, holdings.shards),
                group == Group::DbServers || is_serving,
            )
        });
        candidates.truncate(surplus.max(certain));
        all.extend(candidates);
    }
    all
}

/// Takes the next step if `may_act`, and reports the removals that are held.
pub fn plan(
    survey: Survey,
    removals: &[Removal],
    observed: &Observed,
    may_act: bool,
    plan: &mut Plan,
) -> Decision {
    let server = |removal: &Removal| &survey.servers[removal.index];
    let approved: Vec<usize> =
        removals.iter().filter(|it| it.is_approved).map(|it| it.index).collect();
    let is_free =
        |removal: &&Removal| may_act && may_stop(survey.servers, removal.index, &approved);
    let mut going = removals.iter().filter(is_free).find(|removal| removal.is_approved).copied();
    let (mut emptying, mut holds) = (None, vec![]);
    for group in Group::ALL {
        let next = removals.iter().find(|removal| {
            server(removal).member.group == group && !removal.is_approved && !removal.has_lost_claim
        });
        let Some(next) = next.filter(|it| is_free(it) && going.is_none() && emptying.is_none())
        else {
            continue;
        };
        let mut hold = |why: Wait| {
            holds.push((group, format!("{} is not removed: {why}.", server(next).name)));
        };
        match prepare(survey, server(next), observed, plan) {
            Ok(Stage::Confirmed) => going = Some(*next),
            Ok(Stage::Emptying) => emptying = Some(server(next)),
            Ok(Stage::Retrying(why)) => {
                emptying = Some(server(next));
                hold(why);
            }
            Err(why) => hold(why),
        }
    }
    if emptying.is_some() || !holds.is_empty() {
        plan.requeue_after(if holds.is_empty() { POLL } else { POLL_WHILE_HELD });
    }

    let hold = report_held(survey, removals, &holds, plan);
    let names = report::listed(removals.iter().map(|removal| &server(removal).name));
    let pending = (hold.map(|message| (REMOVAL_HELD, message)))
        .or(emptying.map(|it| ("Removing", format!("Moving all shards off {}", it.name))))
        .or(names.map(|names| {
            ("Removing", format!("To be removed: {names}{}", Server::not_ready(survey.servers)))
        }));
    Decision { going, is_busy: going.is_some() || emptying.is_some(), pending }
}

/// A server may be stopped while all others are up, or if stopping it takes nothing away. No
/// approval lifts this.
fn may_stop(servers: &[Server], index: usize, approved: &[usize]) -> bool {
    let mut others = servers.iter().enumerate().filter(|(other, _)| *other != index);
    servers[index].serves_nobody()
        || others.all(|(other, server)| {
            server.is_up
                || (approved.contains(&other) && server.pod.is_none_or(pod_status::is_idle))
        })
}

fn prepare(
    survey: Survey,
    server: &Server,
    observed: &Observed,
    plan: &mut Plan,
) -> Progress<Stage> {
    match server.member.group {
        Group::DbServers => return clean_out(survey, server, observed, plan),
        Group::Coordinators if server.serves_nobody() => {}
        Group::Coordinators => survey.all_healthy(server)?,
        Group::Single => confirm_follower(survey, server)?,
        Group::Agents => return Err(Wait::new("the agency cannot shrink")),
    }
    Ok(Stage::Confirmed)
}

/// In active failover the leader has all the data, so any other server can go.
fn confirm_follower(survey: Survey, server: &Server) -> Progress {
    survey.all_healthy(server)?;
    require(!survey.about(server)?.available, "it is the leader")?;
    let mut singles = survey.servers.iter().filter(|it| it.member.group == Group::Single);
    let has_leader = singles.any(|other| survey.about(other).is_ok_and(|about| about.available));
    require(has_leader, "no other server is the leader")
}

fn clean_out(
    survey: Survey,
    server: &Server,
    observed: &Observed,
    plan: &mut Plan,
) -> Progress<Stage> {
    let id = &server.member.id;
    let (healthy, health) = (survey.all_healthy(server), survey.health());
    let shards = survey.shards()?;
    let own = shards.of(id);
    let never_ran = !server.member.initialized && server.pod.is_none_or(pod_status::is_idle);
    if never_ran && own.shards == 0 && health.is_ok_and(|health| !health.contains_key(id)) {
        return Ok(Stage::Confirmed);
    }
    let with_risk = |why: Wait| match &own.only_copy {
        Some(shard) => Wait::new(format!("{why}, and it has the only copy of shard {shard}")),
        None => why,
    };
    healthy.map_err(with_risk)?;
    if own.has_job {
        return Ok(Stage::Emptying);
    }
    let others = survey.servers.iter().filter(|other| {
        let is_usable = other.member.id != *id && !shards.of(&other.member.id).is_cleaned_out;
        other.member.group == Group::DbServers && is_usable
    });
    let (others, (copies, collection)) = (others.count(), &shards.most_copies);
    let check = || {
        survey.all_in_sync(&shards, server)?;
        if own.is_cleaned_out {
            return require(own.shards == 0, "it counts as cleaned out, but still has shards");
        }
        require(server.is_up, "it is down, so its shards cannot be moved")?;
        require(!shards.maintenance, "the cluster is in maintenance mode, so no shard can move")?;
        let too_few = format!(
            "collection {collection} needs {copies} DB-Servers, and {others} would be left"
        );
        require(*copies <= others, too_few)
    };
    check().map_err(with_risk)?;
    if own.is_cleaned_out {
        return Ok(Stage::Confirmed);
    }

    let (coordinator, arguments) = survey.via_coordinator(id)?;
    if let Some(claim) = observed.claim_of(&server.member) {
        claims::mark_leaving(claim, plan);
    }
    plan.act(&CLEAN_OUT, coordinator, &arguments);
    let refusal = survey.pass.results(&CLEAN_OUT).into_iter().find_map(|it| it.answer.err());
    match refusal.map(|error| error.to_string()).or(own.failure.clone()) {
        Some(why) => {
            Ok(Stage::Retrying(with_risk(Wait::new(format!("the last clean-out failed ({why})")))))
        }
        None => Ok(Stage::Emptying),
    }
}

/// `holds` says why the next member of a group cannot go. Returns the message, if there is one.
fn report_held(
    survey: Survey,
    removals: &[Removal],
    holds: &[(Group, String)],
    plan: &mut Plan,
) -> Option<String> {
    let server = |removal: &Removal| &survey.servers[removal.index];
    let lost = removals.iter().filter(|removal| removal.has_lost_claim && !removal.is_approved);
    let mut causes: Vec<String> = holds.iter().map(|(_, why)| why.clone()).collect();
    if holds.iter().any(|(group, _)| group.has_volume()) {
        causes.push(
            "An approval removes a member with the data that it has, and keeps its claim.".into(),
        );
    }
    causes.extend(report::listed(lost.map(|removal| &server(removal).name)).map(|names| {
        format!(
            "The claim of {names} is missing or being deleted. Restore it with its name and \
             labels, or approve an empty replacement."
        )
    }));
    let is_named = |removal: &&Removal| {
        let is_held = holds.iter().any(|(group, _)| *group == server(removal).member.group);
        is_held || removal.has_lost_claim || removal.is_approved
    };
    let names: Vec<&str> = removals.iter().filter(is_named).map(|it| &*server(it).name).collect();
    let parent = survey.deployment.parent;
    let message = (!causes.is_empty()).then(|| {
        format!("{} To approve: {}", causes.join(" "), Approvals::of(parent).command(&names))
    });
    report::notice(parent, plan, REMOVAL_HELD, "ApprovalRequired", message.clone());
    message
}
