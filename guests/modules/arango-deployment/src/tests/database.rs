//! Scripted answers in the place of the drivers. The end-to-end tests have a stand-in with records.

use std::collections::BTreeSet;

use base64ct::{Base64, Encoding};
use kubegraft_harness::Call;
use kubegraft_sdk::prelude::*;

use crate::api::MEMBER_LABEL;
use crate::shards::{Holdings, Shards};

#[derive(Default)]
pub struct Database {
    /// By name.
    pub pods: BTreeMap<String, Value>,
    pub secrets: BTreeMap<String, Value>,
    /// Pods whose names start with one of these do not answer.
    pub unreachable: Vec<String>,
    /// Answers that replace the usual ones, by query.
    pub answers: BTreeMap<&'static str, Value>,
    pub shards: Shards,
    /// The ids that the cluster lists.
    pub servers: BTreeSet<String>,
    /// The password that root was given by an action, in base64.
    pub password: String,
    /// Each as `NAME ID`.
    pub actions: Vec<String>,
    /// No job ends while this is set.
    pub is_stalled: bool,
    jobs: Vec<(String, String)>,
}

fn is_ready(pod: &Value) -> bool {
    pod["status"]["conditions"][0]["status"] == "True"
}

fn id(pod: &Value) -> &str {
    pod["metadata"]["labels"][MEMBER_LABEL].as_str().unwrap_or_default()
}

impl Database {
    /// Servers that have started join, each DB-Server with two shards.
    pub fn see(&mut self, pods: Vec<Value>, secrets: Vec<Value>) {
        let by_name = |all: Vec<Value>| all.into_iter().map(|it| (super::name(&it), it)).collect();
        (self.pods, self.secrets) = (by_name(pods), by_name(secrets));
        for id in self.pods.values().filter(|pod| is_ready(pod)).map(id) {
            if self.servers.insert(id.into()) && id.starts_with("PRMR") {
                let holdings = Holdings { shards: 2, leads: 1, ..Holdings::default() };
                self.shards.servers.insert(id.into(), holdings);
            }
        }
    }

    /// What the DB-Server with this member name has.
    pub fn holdings(&mut self, member: &str) -> &mut Holdings {
        let id = format!("PRMR-{}", member.rsplit('-').next().unwrap());
        self.shards.servers.get_mut(&id).unwrap()
    }

    /// Ends the jobs, and returns whether there were any.
    pub fn work(&mut self) -> bool {
        let jobs = if self.is_stalled { vec![] } else { std::mem::take(&mut self.jobs) };
        for (job, id) in &jobs {
            let holdings = self.shards.servers.get_mut(id).unwrap();
            (holdings.has_job, holdings.leads) = (false, 0);
            if job == "clean-out" {
                *holdings = Holdings { is_cleaned_out: true, ..Holdings::default() };
            }
        }
        !jobs.is_empty()
    }

    pub fn answer(&mut self, call: &Call) -> Result<Value, CallError> {
        let (name, target) = (call.name.as_str(), &call.targets[0]);
        let pod = self.pods[target].clone();
        let runs = pod["status"]["containerStatuses"][0]["state"]["running"].is_object();
        if !runs || self.unreachable.iter().any(|prefix| target.starts_with(prefix)) {
            return Err(CallError::Unreachable("connection refused".into()));
        }
        if let Some(answer) = self.answers.get(name) {
            return Ok(answer.clone());
        }
        let password = || {
            let secret = &self.secrets[call.arguments["secret"].as_str().unwrap()];
            super::text(&secret["data"]["password"])
        };
        let ready = || self.pods.values().filter(|pod| is_ready(pod)).map(id);
        let subject = call.arguments["id"].as_str().unwrap_or("root");
        match name {
            "about" => {
                let image = super::text(&pod["spec"]["containers"][0]["image"]);
                let tag = image.rsplit(':').next().filter(|tag| tag.matches('.').count() == 2);
                let (version, enterprise) =
                    (tag.unwrap_or("3.11.14"), image.contains("enterprise"));
                let available = is_ready(&pod);
                return Ok(
                    json!({ "version": version, "enterprise": enterprise, "available": available }),
                );
            }
            "agent" => {
                let (leader, own) =
                    (ready().find(|id| id.starts_with("AGNT")), json!({ "id": id(&pod) }));
                return Ok(json!({ "leaderId": leader, "commitIndex": 7, "configuration": own }));
            }
            "health" => {
                let health = |id: &String| {
                    let is_up = ready().any(|other| other == id);
                    let can_go = !is_up && self.shards.of(id).shards == 0;
                    json!({ "Status": if is_up { "GOOD" } else { "FAILED" }, "CanBeDeleted": can_go })
                };
                return Ok(self.servers.iter().map(|id| (id, health(id))).collect());
            }
            "lag" => return Ok(json!(0)),
            "shards" => return Ok(json!(self.shards)),
            "has-password" => return Ok(json!(password() == self.password)),
            "set-password" => self.password = password(),
            "resign" | "clean-out" => {
                self.shards.servers.get_mut(subject).unwrap().has_job = true;
                self.jobs.push((name.into(), subject.into()));
            }
            "remove-server" => _ = self.servers.remove(subject),
            "shut-down" => {}
            _ => panic!("there is no call {name}"),
        }
        self.actions.push(format!("{name} {subject}"));
        Ok(Value::Null)
    }

    pub fn has_password(&self, password: &str) -> bool {
        self.password == Base64::encode_string(password.as_bytes())
    }

    /// The actions' names.
    pub fn sent(&self) -> Vec<String> {
        self.actions.iter().map(|action| action.split(' ').next().unwrap().into()).collect()
    }
}
