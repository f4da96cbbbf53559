//! Asks the database whether it can do without a server.

use k8s::api::core::v1::Pod;
use kubegraft_sdk::database::{self, Progress, Wait, require};
use kubegraft_sdk::prelude::*;

use crate::calls::{ABOUT, AGENT, About, Agent, HEALTH, Health, LAG, OfServer, SHARDS};
use crate::client::Login;
use crate::deployment::Deployment;
use crate::group::Group;
use crate::mode::Mode;
use crate::pods::Server;
use crate::shards::Shards;

/// Nothing is asked until a method is called, and the host runs each query once in a pass.
#[derive(Clone, Copy)]
pub struct Survey<'a> {
    pub deployment: &'a Deployment<'a>,
    pub servers: &'a [Server<'a>],
    pub pass: &'a Pass<'a>,
}

impl<'a> Survey<'a> {
    /// Waits until every member answers and is healthy. Only `going` may be down.
    pub fn all_healthy(&self, going: &Server) -> Progress {
        let is_cluster = self.deployment.spec.mode() == Mode::Cluster;
        let health = is_cluster.then(|| self.health());
        let agency = (self.deployment.spec.mode() != Mode::Single).then(|| self.agency_leader());
        let is_alone = self.servers.len() == 1;
        let needed = |server: &&Server| server.is_up || server.name != going.name || is_alone;
        let members: Vec<_> = (self.servers.iter().filter(needed))
            .map(|server| {
                database::Member::new(&server.name, server)
                    .with_health(require(server.is_up || is_alone, "its pod is not ready"))
                    .with_health(self.about(server).map(drop))
            })
            .collect();
        database::wait_until_healthy(&members)?;
        agency.transpose()?;

        let Some(health) = health.transpose()? else { return Ok(()) };
        let supervised = members.into_iter().filter(|it| it.value.member.group != Group::Agents);
        let supervised = supervised.map(|member| {
            let status = health.get(&member.value.member.id).map_or("unknown", |it| &it.status);
            member.with_health(require(status == "GOOD", format!("its health is {status}")))
        });
        database::wait_until_healthy(&Vec::from_iter(supervised))
    }

    /// Waits until no shard moves, and every server but `going` is in sync with its shards.
    pub fn all_in_sync(&self, shards: &Shards, going: &Server) -> Progress {
        for (id, holdings) in shards.servers.iter().filter(|(id, _)| **id != going.member.id) {
            let server = self.servers.iter().find(|server| server.member.id == *id);
            let name = server.map_or(id, |server| &server.name);
            require(!holdings.has_job, format!("shards are being moved off {name}"))?;
            if let Some(shard) = &holdings.behind {
                return Err(Wait::new(format!("{name} is not in sync with shard {shard}")));
            }
        }
        Ok(())
    }

    /// Waits until a follower has all that `leader` has, since active failover replicates later.
    pub fn follower_caught_up(&self, leader: &Server) -> Progress {
        let others =
            self.pods(Group::Single).filter(|pod| Some(pod.uid()) != leader.pod.map(Object::uid));
        let lags = Vec::from_iter(others.map(|pod| self.ask(&LAG, pod)));
        let has_caught_up = lags.iter().any(|lag| matches!(lag, Ok(Some(0))));
        require(has_caught_up, "no follower confirms that it has caught up")
    }

    pub fn about(&self, server: &Server) -> Progress<About> {
        let pod = server.pod.ok_or_else(|| Wait::new("it has no pod"))?;
        Ok(self.ask(&ABOUT, pod)?)
    }

    /// The supervision's verdict on each server that it knows, by id.
    pub fn health(&self) -> Progress<BTreeMap<String, Health>> {
        let pod = self.coordinator()?;
        self.ask(&HEALTH, pod).map_err(|error| unanswered(pod, &error))
    }

    pub fn shards(&self) -> Progress<Shards> {
        let pod = self.agency_leader()?;
        self.ask(&SHARDS, pod).map_err(|error| unanswered(pod, &error))
    }

    /// The target and the arguments of an action that a coordinator carries out on a member.
    pub fn via_coordinator(&self, id: &str) -> Progress<(&'a Pod, OfServer)> {
        let pod = self.coordinator()?;
        Ok((pod, OfServer { login: Login::of(self.deployment, pod), id: id.into() }))
    }

    fn ask<R: kubegraft_sdk::Json>(
        &self,
        query: &Query<Login, R>,
        pod: &Pod,
    ) -> Result<R, CallError> {
        self.pass.query(query, pod, &Login::of(self.deployment, pod))
    }

    fn pods(&self, group: Group) -> impl Iterator<Item = &'a Pod> {
        let up = self.servers.iter().filter(move |it| it.is_up && it.member.group == group);
        up.filter_map(|server| server.pod)
    }

    fn coordinator(&self) -> Progress<&'a Pod> {
        self.pods(Group::Coordinators).next().ok_or_else(|| Wait::new("no coordinator is ready"))
    }

    /// The leader's pod, if all agents that are up name it and have committed the same log.
    fn agency_leader(&self) -> Progress<&'a Pod> {
        let answers: Vec<_> =
            self.pods(Group::Agents).map(|pod| (pod, self.ask(&AGENT, pod))).collect();
        let agents = answers.into_iter().map(|(pod, answer)| match answer {
            Ok(agent) => Ok((pod, agent)),
            Err(error) => Err(unanswered(pod, &error)),
        });
        let agents: Vec<(&Pod, Agent)> = agents.collect::<Progress<_>>()?;
        let leader = agents.iter().find(|(_, agent)| agent.leader_id == agent.configuration.id);
        let (pod, leader) = leader.ok_or_else(|| Wait::new("the agency has no leader"))?;
        for (pod, agent) in &agents {
            let follows = agent.leader_id == leader.leader_id
                && agent.commit_index == leader.commit_index
                && agent.commit_index > 0;
            require(follows, format!("the agent in {} has not caught up", pod.name()))?;
        }
        Ok(pod)
    }
}

fn unanswered(pod: &Pod, error: &CallError) -> Wait {
    Wait::new(format!("{} cannot be asked: {error}", pod.name()))
}
