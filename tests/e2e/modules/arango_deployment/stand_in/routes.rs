//! The part of ArangoDB's HTTP API that the stand-in has.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::cluster::Cluster;
use super::token;
use crate::rig::{Value, json};

pub struct Request {
    pub method: String,
    /// Without the database and the query.
    pub path: String,
    pub authorization: String,
    pub body: Value,
}

/// The server that a request has reached.
pub struct Identity {
    /// Empty for a server that belongs to no cluster.
    pub id: String,
    pub version: String,
    pub jwt_secret: Vec<u8>,
}

fn error(code: u16, number: u32, message: &str) -> (u16, Value) {
    (code, json!({ "error": true, "code": code, "errorNum": number, "errorMessage": message }))
}

pub fn answer(cluster: &mut Cluster, me: &Identity, request: &Request) -> (u16, Value) {
    let Request { method, path, authorization, body } = request;
    let takes_users = me.id.starts_with("CRDN") || me.id.starts_with("SNGL");
    if path == "/_open/auth" && takes_users {
        return match body["username"] == "root" && body["password"] == cluster.password {
            true => (200, json!({ "jwt": token::issue(&me.jwt_secret) })),
            false => error(401, 401, "Wrong credentials"),
        };
    }
    let is_admitted = match authorization.split_once(' ') {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => {
            let claims = token::verify(token, &me.jwt_secret, path);
            claims.is_some_and(|claims| takes_users || claims["server_id"].is_string())
        }
        Some(("Basic", pair)) => {
            takes_users && pair == BASE64_STANDARD.encode(format!("root:{}", cluster.password))
        }
        _ => false,
    };
    if !is_admitted {
        return error(401, 11, "not authorized to execute this request");
    }

    let segments: Vec<&str> = path.split('/').skip(1).collect();
    let answer = match (method.as_str(), &segments[..]) {
        ("GET", ["_api", "version"]) => Some((
            200,
            json!({ "server": "arango", "license": "community", "version": me.version }),
        )),
        ("GET", ["_admin", "server", "availability"]) => Some((200, json!({ "mode": "default" }))),
        ("GET", ["_admin", "server", "id"]) => Some((200, json!({ "id": me.id }))),
        ("DELETE", ["_admin", "shutdown"]) => {
            cluster.actions.push(format!("shutdown {}", me.id));
            cluster.stop(&me.id);
            Some((200, json!("OK")))
        }
        (_, ["_api", "agency", route]) if me.id.starts_with("AGNT") => {
            agency(cluster, &me.id, (method, route), body)
        }
        (_, ["_admin", "cluster", route]) if me.id.starts_with("CRDN") => {
            administration(cluster, (method, route), body)
        }
        (_, ["_api", route @ ..]) if takes_users => data(cluster, (method, route), body),
        _ => None,
    };
    answer.unwrap_or_else(|| error(404, 404, "unknown path"))
}

fn agency(
    cluster: &mut Cluster,
    id: &str,
    route: (&str, &str),
    body: &Value,
) -> Option<(u16, Value)> {
    let agents = cluster.servers.keys().filter(|other| other.starts_with("AGNT"));
    let up = Vec::from_iter(agents.clone().filter(|agent| cluster.is_up(agent)));
    let leader = if up.len() * 2 > agents.count() { up[up.len() - 1].as_str() } else { "" };
    match route {
        ("GET", "config") => Some((
            200,
            json!({ "leaderId": leader, "commitIndex": 7, "configuration": { "id": id } }),
        )),
        ("POST", "read") if leader != id => Some((307, json!({}))),
        ("POST", "read") => {
            let (tree, mut found) = (cluster.tree(), json!({}));
            for path in body[0].as_array()?.iter().filter_map(Value::as_str) {
                if let Some(value) = tree.pointer(path) {
                    let keys = path.split('/').skip(1);
                    *keys.fold(&mut found, |parent, key| &mut parent[key]) = value.clone();
                }
            }
            // Time passes only when someone looks, so that no test depends on a clock.
            if body.to_string().contains("/Collections") {
                cluster.beat();
            }
            Some((200, json!([found])))
        }
        _ => None,
    }
}

fn administration(
    cluster: &mut Cluster,
    route: (&str, &str),
    body: &Value,
) -> Option<(u16, Value)> {
    Some(match route {
        ("GET", "health") => {
            let health = cluster.servers.keys().map(|id| {
                let role = match &id[..4] {
                    "AGNT" => "Agent",
                    "PRMR" => "DBServer",
                    _ => "Coordinator",
                };
                let status = if cluster.is_up(id) { "GOOD" } else { "FAILED" };
                let removable = cluster.can_be_deleted(id);
                (id.clone(), json!({ "Role": role, "Status": status, "CanBeDeleted": removable }))
            });
            (200, json!({ "ClusterId": "stand-in", "Health": Value::from_iter(health) }))
        }
        ("POST", job @ ("cleanOutServer" | "resignLeadership")) => {
            let id = body["server"].as_str().filter(|id| cluster.servers.contains_key(*id))?;
            cluster.add_job(job, id);
            cluster.actions.push(format!("{job} {id}"));
            (202, json!({ "id": cluster.actions.len().to_string() }))
        }
        ("POST", "removeServer") => {
            let id = body.as_str().filter(|id| cluster.servers.contains_key(*id))?;
            if !cluster.can_be_deleted(id) {
                return Some(error(412, 412, "the server is still in use"));
            }
            cluster.servers.remove(id);
            cluster.actions.push(format!("removeServer {id}"));
            (200, json!({}))
        }
        _ => return None,
    })
}

fn data(cluster: &mut Cluster, route: (&str, &[&str]), body: &Value) -> Option<(u16, Value)> {
    let document = |collection: &str, key: u64| json!({ "_key": key.to_string(), "_id": format!("{collection}/{key}"), "_rev": "1" });
    Some(match route {
        ("GET", ["collection"]) => (200, json!({ "result": [] })),
        ("GET", ["collection", name, "count"]) => {
            (200, json!({ "count": cluster.read(name).len() }))
        }
        ("POST", ["document", name]) => (202, document(name, cluster.write(name)?)),
        ("GET", ["document", name, key]) => match cluster.read(name).get(&key.parse().ok()?) {
            Some(key) => (200, document(name, *key)),
            None => error(404, 1202, "document not found"),
        },
        ("PATCH", ["user", "root"]) => {
            cluster.password = body["passwd"].as_str()?.into();
            cluster.actions.push("password root".into());
            (200, json!({ "user": "root", "active": true, "extra": {} }))
        }
        _ => return None,
    })
}
