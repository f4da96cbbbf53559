//! Sums up where the agency has put the shards. It runs in the driver, because the agency's own
//! answer grows with the number of collections.

use kubegraft_sdk::prelude::*;

/// So many databases are read in one request, which keeps each response within the host's limit.
const DATABASES_PER_READ: usize = 8;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Shards {
    /// By id. A server that has no shard and no job may be missing.
    pub servers: BTreeMap<String, Holdings>,
    /// The highest replication factor, with a collection that has it.
    pub most_copies: (usize, String),
    /// The supervision is switched off, so no job would run.
    pub maintenance: bool,
}

/// What one DB-Server has. Shards are named as `DATABASE/COLLECTION/SHARD`.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Holdings {
    /// The shards that it has or is to have.
    pub shards: usize,
    /// The shards that it leads and that another server could lead.
    pub leads: usize,
    /// A shard that it is to have and is not in sync with.
    pub behind: Option<String>,
    /// A shard that no other server is in sync with.
    pub only_copy: Option<String>,
    pub is_cleaned_out: bool,
    /// A job is moving its shards or their leadership away.
    pub has_job: bool,
    /// Why the last job to clean it out failed.
    pub failure: Option<String>,
}

impl Shards {
    pub fn of(&self, id: &str) -> Holdings {
        self.servers.get(id).cloned().unwrap_or_default()
    }

    fn entry(&mut self, id: &str) -> &mut Holdings {
        // An underscore marks a leader that is stepping down.
        self.servers.entry(id.trim_start_matches('_').into()).or_default()
    }

    fn add_jobs(&mut self, target: Target) {
        for id in &target.cleaned_servers {
            self.entry(id).is_cleaned_out = true;
        }
        for job in target.to_do.values().chain(target.pending.values()) {
            if matches!(job.type_.as_str(), "cleanOutServer" | "resignLeadership") {
                self.entry(&job.server).has_job = true;
            }
        }
        let mut failed: Vec<&Job> = target.failed.values().collect();
        failed.sort_by_key(|job| &job.time_created);
        for job in failed.into_iter().filter(|job| job.type_ == "cleanOutServer") {
            self.entry(&job.server).failure = Some(job.reason.chars().take(200).collect());
        }
    }

    fn add_shard(&mut self, name: &str, planned: &[String], in_sync: &[String]) {
        for (place, id) in planned.iter().enumerate() {
            let has_taken_over = place > 0 || (in_sync.first() == Some(id) && !id.starts_with('_'));
            let holdings = self.entry(id);
            holdings.shards += 1;
            holdings.leads += usize::from(place == 0 && planned.len() > 1);
            if !in_sync.contains(id) || !has_taken_over {
                holdings.behind.get_or_insert_with(|| name.into());
            }
        }
        for id in in_sync.iter().filter(|id| !planned.contains(id)) {
            self.entry(id).shards += 1;
        }
        if let [only] = in_sync {
            self.entry(only).only_copy.get_or_insert_with(|| name.into());
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Target {
    cleaned_servers: Vec<String>,
    #[serde(default)]
    to_do: BTreeMap<String, Job>,
    #[serde(default)]
    pending: BTreeMap<String, Job>,
    #[serde(default)]
    failed: BTreeMap<String, Job>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Job {
    #[serde(rename = "type")]
    type_: String,
    server: String,
    reason: String,
    time_created: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Collection {
    #[serde(default)]
    name: String,
    /// A number, or `satellite` for a collection that is on every server.
    #[serde(default)]
    replication_factor: Value,
    shards: BTreeMap<String, Vec<String>>,
}

/// `ask` reads these paths from the agency. The jobs are read before the shards, so a server that
/// counts as cleaned out was so before its shards were counted.
pub fn read(ask: impl Fn(Vec<String>) -> Result<Value, CallError>) -> Result<Shards, CallError> {
    let paths = [
        "Plan/Databases",
        "Supervision/Maintenance",
        "Target/CleanedServers",
        "Target/ToDo",
        "Target/Pending",
        "Target/Failed",
    ];
    let answer = ask(paths.map(|path| format!("/arango/{path}")).into())?;
    let tree = &answer[0]["arango"];
    let maintenance = !tree["Supervision"]["Maintenance"].is_null();
    let mut shards = Shards { maintenance, ..Shards::default() };
    shards.add_jobs(Target::deserialize(&tree["Target"])?);

    let databases = tree["Plan"]["Databases"].as_object().filter(|all| all.contains_key("_system"));
    let databases = databases.ok_or_else(|| failed("the agency lists no _system database"))?;
    for batch in Vec::from_iter(databases.keys()).chunks(DATABASES_PER_READ) {
        let paths = |name| ["Plan", "Current"].map(|of| format!("/arango/{of}/Collections/{name}"));
        let answer = ask(batch.iter().flat_map(paths).collect())?;
        for database in batch {
            add_database(&mut shards, database, &answer[0]["arango"])?;
        }
    }
    Ok(shards)
}

/// Every database has system collections, so an answer without any is not taken for "no shards".
fn add_database(shards: &mut Shards, database: &str, tree: &Value) -> Result<(), CallError> {
    let planned = &tree["Plan"]["Collections"][database];
    if planned.as_object().is_none_or(|all| all.is_empty()) {
        return Err(failed(format!("the agency lists no collections for database {database}")));
    }
    for (id, collection) in BTreeMap::<String, Collection>::deserialize(planned)? {
        let name = format!("{database}/{}", collection.name);
        let copies = collection.replication_factor.as_u64().unwrap_or(0) as usize;
        if copies > shards.most_copies.0 {
            shards.most_copies = (copies, name.clone());
        }
        for (shard, planned) in &collection.shards {
            let in_sync = &tree["Current"]["Collections"][database][&id][shard]["servers"];
            let in_sync = Option::<Vec<String>>::deserialize(in_sync)?.unwrap_or_default();
            shards.add_shard(&format!("{name}/{shard}"), planned, &in_sync);
        }
    }
    Ok(())
}
