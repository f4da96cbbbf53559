//! Asks the database whether the chosen step is safe, and tells it what makes the step so.
//!
//! Nothing here remembers how far the work has come. Each pass asks the servers, and sends the first
//! order whose effect is missing, so a host that dies at any point goes on where it was.

use std::time::Duration;

use kubegraft_sdk::database::{Approvals, Wait};
use kubegraft_sdk::prelude::*;

use crate::live::{Live, LiveRack};
use crate::parent::AerospikeCluster;
use crate::record::Leaving;
use crate::server::calls::FORGET;
use crate::status::COMPLETED;
use crate::step::Step;
use crate::{approval, config, health, loss};

pub mod access;
mod drain;
mod login;
mod orders;
mod pause;
mod roster;
mod survey;

use drain::Departure;
use orders::Orders;
pub use pause::Pause;
use survey::Survey;

/// No watch reports a user that was dropped by hand, or a partition that has died.
const RECHECK: Duration = Duration::from_secs(300);

pub struct Database<'a> {
    parent: &'a AerospikeCluster,
    live: &'a Live<'a>,
    pass: &'a Pass<'a>,
    orders: Orders,
    /// Why the step waits, or what is left to do once every pod runs the wanted spec.
    pub pause: Option<Pause>,
    /// Whether the users and roles of the spec are in force.
    pub has_access_control: bool,
}

impl<'a> Database<'a> {
    pub fn new(parent: &'a AerospikeCluster, live: &'a Live<'a>, pass: &'a Pass<'a>) -> Self {
        Self {
            parent,
            live,
            pass,
            orders: Orders::default(),
            pause: None,
            has_access_control: false,
        }
    }

    /// The step if it may go ahead, and otherwise one that waits and says why.
    pub fn confirm(&mut self, step: Step<'a>) -> Step<'a> {
        match step {
            Step::Restart(rack, ordinals) => self.restart(rack, ordinals),
            Step::Shrink(rack, leaving) => self.shrink(rack, leaving),
            Step::Ask(rack, ordinal, loss) => self.ask(rack, ordinal, &loss),
            Step::CleanUp(rack, ordinal, _) => self.forget(rack, ordinal).unwrap_or(step),
            Step::Complete => {
                self.pause = self.finish().err();
                step
            }
            _ => step,
        }
    }

    /// Plans the orders that have been given so far, and the pass that looks at their effect.
    pub fn send(&mut self, plan: &mut Plan) {
        match &self.pause {
            Some(pause) => pause.poll(!self.orders.is_empty(), plan),
            None if self.needs_upkeep() => plan.requeue_after(RECHECK),
            None => {}
        }
        self.orders.send(plan);
    }

    fn survey(&self) -> Result<Survey<'a>, Pause> {
        Survey::take(self.parent, self.live, self.pass)
    }

    fn drain(&mut self, survey: &Survey, departure: &Departure) -> Result<(), Pause> {
        survey.all_answer()?;
        access::replace_default_password(
            self.parent,
            self.live,
            survey,
            self.pass,
            &mut self.orders,
        )?;
        survey.form(&mut self.orders)?;
        roster::keep(self.live, survey, Some(departure), &mut self.orders)?;
        drain::drain(self.parent, survey, departure, &mut self.orders)
    }

    /// `what` is the step, and `names` are the approvals that would force it.
    fn wait(&mut self, rack: &LiveRack, what: &str, pause: Pause, names: &[String]) -> Step<'a> {
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let command = Approvals::of(self.parent).command(&names);
        let message =
            format!("[rack-{}] {what}; {}. To go ahead anyway: {command}", rack.id, pause.why);
        let step = if pause.needs_user { Step::Hold(message) } else { Step::Wait(message) };
        self.pause = Some(pause);
        step
    }

    fn restart(&mut self, rack: &'a LiveRack<'a>, ordinals: Vec<u32>) -> Step<'a> {
        let loss = ordinals.iter().find_map(|ordinal| loss::of_restart(rack, *ordinal));
        let name = |ordinal: &u32| match loss {
            Some(_) => approval::name(rack, *ordinal),
            None => approval::restart_name(rack, *ordinal),
        };
        let approvals = Approvals::of(self.parent);
        let forced: Vec<_> =
            ordinals.iter().copied().filter(|n| approvals.covers(&name(n))).collect();
        if !forced.is_empty() {
            return Step::Restart(rack, forced);
        }
        let pods = || ordinals.iter().filter_map(|ordinal| rack.pod(*ordinal));
        if loss.is_none() && !pods().any(health::is_running) {
            return Step::Restart(rack, ordinals);
        }
        let departure = Departure { rack, ordinals: ordinals.clone(), loses_data: loss.is_some() };
        let confirmed = self.survey().and_then(|survey| {
            // A server that is down serves nobody, and its restart may be the cure.
            let is_down = !pods().any(health::has_ready_server)
                && !survey.servers.iter().any(|server| departure.includes(server));
            if is_down && loss.is_none() { Ok(()) } else { self.drain(&survey, &departure) }
        });
        let Err(pause) = confirmed else { return Step::Restart(rack, ordinals) };
        let names: Vec<_> = ordinals.iter().map(name).collect();
        let pods = Vec::from_iter(pods().map(Object::name)).join(", ");
        self.wait(rack, &loss.unwrap_or(format!("{pods} must restart")), pause, &names)
    }

    fn shrink(&mut self, rack: &'a LiveRack<'a>, mut leaving: Leaving) -> Step<'a> {
        let ordinal = leaving.ordinal;
        if rack.never_had_data(ordinal) || approval::covers(self.parent, rack, ordinal) {
            return Step::Shrink(rack, leaving);
        }
        let departure = Departure { rack, ordinals: vec![ordinal], loses_data: true };
        let confirmed = self.survey().and_then(|survey| {
            let server = survey.servers.iter().find(|server| departure.includes(server));
            leaving.node = server.map(|server| server.node.id.clone());
            self.drain(&survey, &departure)
        });
        let Err(pause) = confirmed else { return Step::Shrink(rack, leaving) };
        self.wait(rack, &loss::of_removal(rack, &leaving), pause, &[approval::name(rack, ordinal)])
    }

    /// Drains a pod before the user is asked, so that the approval costs no more than it must.
    fn ask(&mut self, rack: &'a LiveRack<'a>, ordinal: u32, loss: &str) -> Step<'a> {
        let departure = Departure { rack, ordinals: vec![ordinal], loses_data: true };
        let drained = match rack.pod(ordinal).is_some_and(health::is_ready) {
            true => self.survey().and_then(|survey| self.drain(&survey, &departure)),
            false => Err(Pause::stuck("the pod is not ready, so it cannot hand over its records")),
        };
        let pause = drained.err().unwrap_or_else(|| {
            Pause::stuck(
                "the other pods hold all its records, and such a step always needs approval",
            )
        });
        self.wait(rack, loss, pause, &[approval::name(rack, ordinal)])
    }

    /// Has the servers that answer forget a pod that has gone. Waits until they have seen it go.
    fn forget(&mut self, rack: &LiveRack, ordinal: u32) -> Option<Step<'a>> {
        let (survey, pod) = (self.survey().ok()?, rack.pod_name(ordinal));
        let id = rack.scale.leaving.as_ref().and_then(|leaving| leaving.node.as_ref());
        if survey.servers.iter().any(|server| id.is_some_and(|id| server.node.peers.contains(id))) {
            let message = format!("the other servers have yet to see {pod} leave");
            self.pause = Some(Wait::new(&message).into());
            return Some(Step::Wait(message));
        }
        for server in survey.servers.iter().filter(|server| !server.node.departed.is_empty()) {
            self.orders.try_to(FORGET, server, login::seeds(self.live.cluster, &pod));
        }
        None
    }

    /// Whether the spec has parts that only the database itself can hold.
    fn needs_upkeep(&self) -> bool {
        let cluster = self.live.cluster;
        let mut namespaces = cluster.racks.iter().flat_map(|rack| config::namespaces(&rack.config));
        cluster.is_secure() || namespaces.any(config::is_strong)
    }

    /// What is left to do once every pod runs the wanted spec.
    fn finish(&mut self) -> Result<(), Pause> {
        let (parent, live, pass) = (self.parent, self.live, self.pass);
        let must_ask = self.needs_upkeep() || parent.annotation(drain::DRAINING).is_some();
        let was_complete =
            parent.status.as_ref().is_some_and(|status| status["phase"] == COMPLETED);
        if was_complete && !must_ask {
            return Ok(());
        }
        let about_access = |pause: Pause| pause.because(access::NOT_APPLIED);
        let wanted = access::Wanted::of(parent, live, pass).map_err(about_access);
        let survey = match self.survey().and_then(|survey| survey.all_answer().map(|()| survey)) {
            Ok(survey) => survey,
            Err(_) if !must_ask => return Ok(()),
            Err(pause) => return Err(wanted.err().unwrap_or(pause)),
        };
        survey.form(&mut self.orders)?;
        // A fault in the users must not leave a server quiesced, or a roster out of date.
        if wanted.is_err() && survey.servers.iter().all(|each| !each.node.has_default_password) {
            self.tidy(&survey)?;
        }
        // Before all else, since a new server's admin lacks the role for the rest.
        if let Some(wanted) = wanted? {
            access::replace_default_password(parent, live, &survey, pass, &mut self.orders)
                .map_err(about_access)?;
            wanted.apply(&survey, pass, &mut self.orders).map_err(about_access)?;
            self.has_access_control = true;
        }
        self.tidy(&survey)
    }

    fn tidy(&mut self, survey: &Survey) -> Result<(), Pause> {
        drain::restore(self.parent, survey, &mut self.orders)?;
        roster::keep(self.live, survey, None, &mut self.orders)
            .map_err(|pause| pause.because(roster::NOT_APPLIED))
    }
}
