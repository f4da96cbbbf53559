//! Moves the work and the records off the pods that are to stop, and undoes what is left of that.

use kubegraft_sdk::database::require;
use kubegraft_sdk::prelude::*;

use super::orders::Orders;
use super::pause::Pause;
use super::survey::{Server, Survey};
use crate::config;
use crate::live::LiveRack;
use crate::parent::AerospikeCluster;
use crate::server::calls::{QUIESCE, SET_FILL_DELAY, UNDO_QUIESCE};
use crate::server::node::{Namespace, id_of};

/// On the parent from before the first quiesce until the last has been undone. Without it, a server
/// that is quiesced at rest is left so, since someone else wanted that.
pub const DRAINING: &str = "kubegraft.dev/aerospike-draining";

/// Pods of one rack that stop together.
pub struct Departure<'a> {
    pub rack: &'a LiveRack<'a>,
    pub ordinals: Vec<u32>,
    /// They do not come back with all their records.
    pub loses_data: bool,
}

impl Departure<'_> {
    pub fn includes(&self, server: &Server) -> bool {
        server.rack.id == self.rack.id && self.ordinals.contains(&server.ordinal)
    }

    /// The servers that take over a namespace.
    fn heirs<'s>(&self, survey: &'s Survey, namespace: &str) -> Vec<&'s Server<'s>> {
        let takes = |server: &&Server| {
            let is_out =
                server.node.stays_quiesced || (server.is_leaving() && server.is_quiescing());
            !self.includes(server) && server.serves(namespace) && !is_out
        };
        survey.servers.iter().filter(takes).collect()
    }
}

/// Succeeds once the pods can stop. The servers have answered, and are one cluster.
pub fn drain(
    parent: &AerospikeCluster,
    survey: &Survey,
    departure: &Departure,
    orders: &mut Orders,
) -> Result<(), Pause> {
    let going: Vec<_> = survey.servers.iter().filter(|each| departure.includes(each)).collect();
    if going.is_empty() {
        return Err(Pause::stuck("its server does not answer"));
    }
    let delayed: Vec<_> = survey.servers.iter().filter(|each| each.node.fill_delay > 0).collect();
    let mut handovers = vec![];
    for server in going {
        for (name, namespace) in
            server.node.namespaces.iter().filter(|(name, _)| server.serves(name))
        {
            let heirs = departure.heirs(survey, name);
            check_roster(survey, name, namespace)?;
            if departure.loses_data {
                check_heirs(&heirs, name, namespace, server.is_leaving())?;
            }
            if departure.loses_data || delayed.is_empty() {
                check_room(&heirs, name)?;
            }
            // A server that is alone with a namespace cannot be quiesced in it.
            if !heirs.is_empty() {
                handovers.push((server, namespace));
            }
        }
    }

    undo(survey, |server| !departure.includes(server) && !server.is_leaving(), orders)?;
    if departure.loses_data && !delayed.is_empty() {
        orders.note(parent, DRAINING, Some("true"));
        delayed.iter().for_each(|server| orders.give(SET_FILL_DELAY, server, "0".into()));
        return Err(Pause::busy("migrate-fill-delay is being lifted"));
    }

    let mut active: Vec<_> = handovers
        .iter()
        .filter(|(_, each)| !each.pending_quiesce)
        .map(|(server, _)| *server)
        .collect();
    active.dedup_by_key(|server| server.ordinal);
    if !active.is_empty() {
        await_migrations(survey)?;
        orders.note(parent, DRAINING, Some("true"));
        active.iter().for_each(|server| orders.give(QUIESCE, server, ()));
        return Err(Pause::busy("it is being quiesced"));
    }
    if handovers.iter().any(|(_, namespace)| !namespace.quiesced) {
        return Err(survey.recluster(orders, "it is being quiesced".into()));
    }
    if delayed.is_empty() || handovers.is_empty() {
        return await_migrations(survey);
    }
    // The user has set a delay so that a pod which comes back whole is not copied meanwhile.
    survey.require_of_all(|server| {
        let mut namespaces = server.node.namespaces.values();
        require(namespaces.all(|each| each.lead_migrations == 0), "partitions are migrating")
    })
}

fn await_migrations(survey: &Survey) -> Result<(), Pause> {
    survey.require_of_all(|server| {
        require(server.node.migrations == 0, "partitions are migrating")?;
        // The partitions of a namespace that has no roster yet may count as unavailable.
        let is_excused = server.node.namespaces.values().any(Namespace::awaits_roster);
        require(server.node.stable || is_excused, "it does not call its cluster stable")
    })
}

/// Under strong consistency, a second node of the roster must not go missing.
fn check_roster(survey: &Survey, name: &str, namespace: &Namespace) -> Result<(), Pause> {
    let mut ids =
        namespace.roster.iter().flat_map(|roster| &roster.active).map(|entry| id_of(entry));
    match ids.find(|id| survey.servers.iter().all(|server| server.node.id != *id)) {
        Some(id) => Err(Pause::stuck(format!("node {id} of the roster of {name} is missing"))),
        None => Ok(()),
    }
}

/// Refuses to give up a copy that no pod which stays can take.
fn check_heirs(
    heirs: &[&Server],
    name: &str,
    namespace: &Namespace,
    is_removal: bool,
) -> Result<(), Pause> {
    let keeps = |server: &&Server| {
        let wanted = server.rack.wanted.as_ref();
        !server.is_leaving() && wanted.is_some_and(|layout| layout.namespaces.contains_key(name))
    };
    let staying = heirs.iter().copied().filter(keeps).count();
    if staying == 0 {
        return Err(Pause::stuck(format!(
            "no pod that stays has namespace {name}, so the only copy of its records would go"
        )));
    }
    if namespace.roster.is_some() && namespace.factor < 2 {
        return Err(Pause::stuck(format!(
            "namespace {name} has strong consistency and one copy, so partitions would become \
             unavailable"
        )));
    }
    if namespace.roster.is_some() && is_removal && staying < namespace.factor {
        return Err(Pause::stuck(format!(
            "the roster of {name} would have fewer nodes than copies; shorten rosterNodeBlockList"
        )));
    }
    Ok(())
}

/// Refuses to move records to a server that would evict others for them, or refuse them.
fn check_room(heirs: &[&Server], name: &str) -> Result<(), Pause> {
    match heirs.iter().find(|heir| heir.node.namespaces[name].full) {
        Some(heir) => Err(Pause::stuck(format!("namespace {name} is full on {}", heir.name))),
        None => Ok(()),
    }
}

/// Puts the chosen servers back to work, if they are quiesced.
fn undo(
    survey: &Survey,
    which: impl Fn(&Server) -> bool,
    orders: &mut Orders,
) -> Result<(), Pause> {
    let is_stray = |each: &&Server| which(each) && each.is_quiescing() && !each.node.stays_quiesced;
    let mut strays: Vec<_> = survey.servers.iter().filter(is_stray).collect();
    let Some(first) = strays.first() else { return Ok(()) };
    let why = format!("{} is quiesced, and is being put back to work", first.name);
    strays.retain(|server| server.node.namespaces.values().any(|each| each.pending_quiesce));
    if strays.is_empty() {
        return Err(survey.recluster(orders, why));
    }
    strays.iter().for_each(|server| orders.give(UNDO_QUIESCE, server, ()));
    Err(Pause::busy(why))
}

/// Undoes the quiesce of a step that was taken back, and brings back the fill delay.
pub fn restore(
    parent: &AerospikeCluster,
    survey: &Survey,
    orders: &mut Orders,
) -> Result<(), Pause> {
    if parent.annotation(DRAINING).is_none() {
        return Ok(());
    }
    undo(survey, |_| true, orders)?;
    let mut is_restored = true;
    for server in survey.servers.iter().filter(|server| server.node.fill_delay == 0) {
        let Some(workload) = &server.rack.workload else { continue };
        let configured = &workload.rack.config["service"]["migrate-fill-delay"];
        let delay = config::integer(configured).map(|seconds| seconds.to_string());
        let delay = delay.or(configured.as_str().map(Into::into));
        if let Some(delay) = delay.filter(|delay| delay.contains(|c| ('1'..='9').contains(&c))) {
            orders.give(SET_FILL_DELAY, server, delay);
            is_restored = false;
        }
    }
    require(is_restored, "migrate-fill-delay is being restored")?;
    orders.note(parent, DRAINING, None);
    Ok(())
}
