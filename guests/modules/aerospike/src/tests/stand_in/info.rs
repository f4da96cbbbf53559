//! The info commands.

use std::collections::BTreeMap;

use super::cluster::{Database, Node};

const UNKNOWN: &str = "ERROR:4:unrecognized command";

pub fn answer(database: &mut Database, pod: &str, user: Option<&str>, command: &str) -> String {
    let (name, rest) = command.split_once(':').unwrap_or((command, ""));
    let parameters: BTreeMap<_, _> =
        rest.split(';').filter_map(|pair| pair.split_once('=')).collect();
    let secure = database.nodes[pod].conf.secure;
    if secure && user.is_none() {
        return "ERROR:80:not authenticated".into();
    }
    if name == "statistics" {
        database.migrate();
    }
    if let Some(answer) = read(database, &database.nodes[pod], name, &parameters) {
        return database.garbled.map_or(answer.clone(), |(from, to)| answer.replace(from, to));
    }
    if secure && !user.is_some_and(|user| database.accounts.has_role(user, "sys-admin")) {
        return "ERROR:81:role violation".into();
    }
    let answer = change(database, pod, name, &parameters).unwrap_or(UNKNOWN);
    if answer != UNKNOWN {
        database.orders.push(format!("{pod} {command}"));
    }
    answer.into()
}

fn list<'a>(items: impl IntoIterator<Item = &'a String>, separator: &str) -> String {
    Vec::from_iter(items.into_iter().cloned()).join(separator)
}

fn read(
    database: &Database,
    node: &Node,
    name: &str,
    with: &BTreeMap<&str, &str>,
) -> Option<String> {
    let cluster: Vec<_> = if node.apart { vec![node] } else { database.members().collect() };
    let key =
        if node.apart { node.id.clone() } else { format!("{:X}", 0xC0DE_0000 + database.key) };
    let migrations = || if node.apart { 0 } else { database.migrations().len() };
    let namespaces = &node.conf.namespaces;
    // With no addresses, so that a client dials only the server that the test gave it.
    let peers = |ids: Vec<&String>| {
        let entries = Vec::from_iter(ids.iter().map(|id| format!("[{id},,[]]")));
        format!("{},3000,[{}]", database.key, entries.join(","))
    };
    Some(match (name, with.get("context").copied()) {
        ("node", _) => node.id.clone(),
        ("build", _) => "7.0.0.0".into(),
        ("partitions", _) => "4096".into(),
        ("partition-generation" | "peers-generation", _) => database.key.to_string(),
        ("namespaces", _) => list(namespaces.keys(), ";"),
        // One replica, whose bitmap has every partition.
        ("replicas", _) => {
            namespaces.keys().map(|name| format!("{name}:0,1,{}8=;", "/".repeat(682))).collect()
        }
        ("peers-clear-std" | "peers-tls-std", _) => {
            peers(cluster.iter().map(|peer| &peer.id).filter(|id| **id != node.id).collect())
        }
        ("alumni-clear-std" | "alumni-tls-std", _) => peers(node.alumni.iter().collect()),
        ("statistics", _) => format!(
            "cluster_size={};cluster_key={key};cluster_principal={};cluster_integrity=true;\
             migrate_allowed=true;migrate_partitions_remaining={}",
            cluster.len(),
            principal(&cluster),
            migrations()
        ),
        ("cluster-stable", _) => {
            let is_whole = |name: &String| database.unavailable_partitions(node, name) == 0;
            let is_stable = migrations() == 0 && namespaces.keys().all(is_whole);
            if is_stable { key } else { "ERROR::unstable-cluster".into() }
        }
        ("get-config", Some("service")) => {
            format!("migrate-fill-delay={};stay-quiesced=false", node.fill_delay)
        }
        ("get-config", Some("namespace")) => {
            let namespace = namespaces.get(*with.get("id")?)?;
            format!(
                "replication-factor={};strong-consistency={}",
                namespace.factor, namespace.strong
            )
        }
        ("roster", _) => {
            let name = *with.get("namespace")?;
            let show = |ids: &[String]| if ids.is_empty() { "null".into() } else { list(ids, ",") };
            let roster = database.rosters.get(name);
            let seen = cluster.iter().filter(|peer| peer.conf.namespaces.contains_key(name));
            format!(
                "roster={}:pending_roster={}:observed_nodes={}",
                show(roster.map_or(&[], |roster| &roster.active)),
                show(roster.map_or(&[], |roster| &roster.pending)),
                list(seen.map(|peer| &peer.id), ",")
            )
        }
        _ => {
            let name = name.strip_prefix("namespace/")?;
            format!(
                "objects={};pending_quiesce={};effective_is_quiesced={};stop_writes={};\
                 dead_partitions=0;unavailable_partitions={};migrate_tx_partitions_lead_remaining={}",
                node.records.get(name)?.len(),
                node.pending_quiesce,
                node.quiesced,
                node.full,
                database.unavailable_partitions(node, name),
                if database.fills_are_delayed() { 0 } else { migrations() },
            )
        }
    })
}

fn principal(cluster: &[&Node]) -> String {
    cluster.iter().map(|node| node.id.clone()).max().unwrap_or_default()
}

fn change(
    database: &mut Database,
    pod: &str,
    name: &str,
    with: &BTreeMap<&str, &str>,
) -> Option<&'static str> {
    let principal = principal(&Vec::from_iter(database.members()));
    let members = Vec::from_iter(database.members().map(|node| node.id.clone()));
    let node = database.nodes.get_mut(pod)?;
    match name {
        "quiesce" | "quiesce-undo" => node.pending_quiesce = name == "quiesce",
        "recluster" if node.id == principal => database.recluster(),
        "recluster" => return Some("ignored-by-non-principal"),
        "set-config" => node.fill_delay = with.get("migrate-fill-delay")?.parse().ok()?,
        "services-alumni-reset" => node.alumni.retain(|id| members.contains(id)),
        "tip-clear" => _ = with.get("host-port-list")?.split_once(':')?,
        "tip" => {
            with.get("port")?.parse::<u16>().ok()?;
            for pod in [with.get("host")?.split('.').next()?, pod] {
                database.nodes.get_mut(pod)?.apart = false;
            }
            database.recluster();
        }
        "roster-set" => {
            let nodes = with.get("nodes")?.split(',').map(Into::into).collect();
            database.rosters.entry((*with.get("namespace")?).into()).or_default().pending = nodes;
        }
        _ => return None,
    }
    Some("ok")
}
