//! Keeps the roster of each namespace that has strong consistency.

use std::collections::BTreeSet;

use kubegraft_sdk::database::require;

use super::drain::Departure;
use super::orders::Orders;
use super::pause::Pause;
use super::survey::Survey;
use crate::live::Live;
use crate::server::calls::{NewRoster, SET_ROSTER};
use crate::server::node::{Roster, id_of};

pub const NOT_APPLIED: &str = "RosterNotApplied";

/// Succeeds once every roster is as it should be, and has all its partitions. The servers have
/// answered, and are one cluster.
pub fn keep(
    live: &Live,
    survey: &Survey,
    departure: Option<&Departure>,
    orders: &mut Orders,
) -> Result<(), Pause> {
    let names = survey.servers.iter().flat_map(|server| server.node.namespaces.keys());
    let blocked = &live.cluster.spec.roster_node_block_list;
    let mut names: BTreeSet<_> = names.collect();
    if let Some(departure) = departure {
        names.retain(|name| !is_arriving(survey, name, departure));
    }
    names.into_iter().try_for_each(|name| keep_one(survey, name, blocked, orders))
}

/// Whether a new namespace has yet to reach the pods that stop. Its first roster waits for them,
/// since the servers that have it may be too few.
fn is_arriving(survey: &Survey, name: &str, departure: &Departure) -> bool {
    survey.servers.iter().all(|server| {
        let namespace = server.node.namespaces.get(name);
        namespace.is_none_or(|namespace| namespace.awaits_roster() && !departure.includes(server))
    })
}

fn keep_one(
    survey: &Survey,
    name: &str,
    blocked: &[String],
    orders: &mut Orders,
) -> Result<(), Pause> {
    let views = survey.servers.iter().filter_map(|server| {
        let namespace = server.node.namespaces.get(name)?;
        Some((server, namespace, namespace.roster.as_ref()?))
    });
    let views: Vec<_> = views.collect();
    let Some((first, namespace, roster)) = views.first() else { return Ok(()) };
    let is_new = views.iter().all(|(.., roster)| roster.active.is_empty());
    if !is_new && views.iter().any(|(_, namespace, _)| namespace.missing_partitions > 0) {
        return Err(Pause::stuck(format!(
            "namespace {name} has unavailable or dead partitions. Bring its nodes back, or revive \
             it with asadm"
        )));
    }
    let wanted = next(roster, blocked, survey.lacks_members);
    if views.iter().all(|(.., roster)| roster.active == wanted && roster.pending == wanted)
        && !is_new
    {
        return Ok(());
    }
    let drops_a_server = (&roster.active & &roster.observed).difference(&wanted).next().is_some();
    if wanted.len() < namespace.factor.max(1) || (drops_a_server && namespace.factor < 2) {
        return Err(Pause::stuck(format!(
            "the new roster of {name} would not hold every partition; add pods, or shorten \
             rosterNodeBlockList"
        )));
    }
    if !is_new {
        survey.require_of_all(|server| {
            require(server.node.migrations == 0, "partitions are migrating")
        })?;
    }
    let why = format!("the roster of {name} is being set");
    if views.iter().all(|(.., roster)| roster.pending == wanted) {
        return Err(survey.recluster(orders, why));
    }
    orders.give(SET_ROSTER, first, NewRoster { namespace: name.into(), nodes: wanted });
    Err(Pause::busy(why))
}

/// The next roster. A node that is away stays on it while some pod is down, and blocked servers
/// leave it one at a time, so that each partition keeps a copy.
fn next(roster: &Roster, blocked: &[String], lacks_members: bool) -> BTreeSet<String> {
    let is_blocked =
        |entry: &&String| blocked.iter().any(|id| id.eq_ignore_ascii_case(id_of(entry)));
    let is_in =
        |list: &BTreeSet<String>, entry: &str| list.iter().any(|each| id_of(each) == id_of(entry));
    let away =
        roster.active.iter().filter(|entry| lacks_members && !is_in(&roster.observed, entry));
    let allowed = roster.observed.iter().chain(away).filter(|entry| !is_blocked(entry));
    let to_drop =
        roster.observed.iter().filter(|entry| is_blocked(entry) && is_in(&roster.active, entry));
    allowed.chain(to_drop.skip(1)).cloned().collect()
}
