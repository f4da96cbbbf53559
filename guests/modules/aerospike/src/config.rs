//! The server's configuration as JSON: merging, defaults, and the facts that others need from it.

use kubegraft_sdk::prelude::*;

use crate::image::Version;
use crate::json::{items, named, text, without_nulls};
use crate::render::{LDAP_VARIABLES, NODE_ID};
use crate::spec::Spec;

/// The network sections that every configuration has.
pub const SECTIONS: [&str; 3] = ["service", "heartbeat", "fabric"];

/// The server's port names in their order, each with its section and key.
pub const PORTS: [(&str, &str, &str); 7] = [
    ("fabric", "fabric", "port"),
    ("heartbeat", "heartbeat", "port"),
    ("info", "info", "port"),
    ("service", "service", "port"),
    ("tls-fabric", "fabric", "tls-port"),
    ("tls-heartbeat", "heartbeat", "tls-port"),
    ("tls-service", "service", "tls-port"),
];

/// A whole number, however it is spelt.
pub fn integer(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| {
        value.as_f64().filter(|number| number.fract() == 0.0).map(|number| number as i64)
    })
}

fn port(value: &Value) -> Option<u16> {
    u16::try_from(integer(value)?).ok().filter(|port| *port != 0)
}

/// The configured ports by name, in the order of [`PORTS`].
pub fn ports(config: &Value) -> impl Iterator<Item = (&'static str, u16)> {
    let network = &config["network"];
    PORTS.iter().filter_map(|(name, section, key)| Some((*name, port(&network[section][key])?)))
}

/// The ports that clients use: plain, then TLS.
pub fn service_ports(config: &Value) -> impl Iterator<Item = (&'static str, u16)> {
    ports(config).filter(|(name, _)| name.ends_with("service"))
}

/// The port that shows whether a server is ready: the TLS one if there is one.
pub fn probe_port(config: &Value) -> Option<u16> {
    service_ports(config).last().map(|(_, port)| port)
}

/// Whether clients use the port of this name, so that it is published on a node.
pub fn is_client_port(name: &str) -> bool {
    matches!(name, "info" | "service" | "tls-service")
}

pub fn namespaces(config: &Value) -> &[Value] {
    items(&config["namespaces"])
}

pub fn work_directory(config: &Value) -> &str {
    config["service"]["work-directory"].as_str().unwrap_or("/opt/aerospike")
}

pub fn replication_factor(namespace: &Value) -> i64 {
    integer(&namespace["replication-factor"]).unwrap_or(2)
}

pub fn is_strong(namespace: &Value) -> bool {
    namespace["strong-consistency"] == true
}

pub fn is_secure(config: &Value, version: Version) -> bool {
    match version < [5, 7, 0, 0] {
        true => config["security"]["enable-security"] == true,
        false => config["security"].is_object(),
    }
}

/// The strings of a field that holds one or several.
pub fn strings(value: &Value) -> impl Iterator<Item = &str> {
    value.as_str().into_iter().chain(items(value).iter().filter_map(Value::as_str))
}

/// The paths in a namespace's `devices` or `files`, shadows included.
pub fn stores<'a>(namespace: &'a Value, key: &'a str) -> impl Iterator<Item = &'a str> {
    strings(&namespace["storage-engine"][key]).flat_map(move |line| {
        line.split(move |c: char| c.is_whitespace() || (c == ':' && key == "devices"))
            .filter(|path| !path.is_empty())
    })
}

/// A rack's configuration over the cluster's.
pub fn merge(base: &Value, over: &Value) -> Value {
    let all_named = |list: &[Value]| list.iter().all(|item| item["name"].is_string());
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            let mut merged = base.clone();
            for (key, new) in over {
                let old =
                    base.get(key).filter(|old| key != "storage-engine" || !switches(old, new));
                merged.insert(key.clone(), old.map_or_else(|| new.clone(), |old| merge(old, new)));
            }
            merged.into()
        }
        (Value::Array(old), Value::Array(new)) if all_named(old) && all_named(new) => {
            let kept = old.iter().map(|item| match named(over, &item["name"]) {
                Some(new) => merge(item, new),
                None => item.clone(),
            });
            let added = new.iter().filter(|item| named(base, &item["name"]).is_none());
            kept.chain(added.cloned()).collect()
        }
        _ => over.clone(),
    }
}

fn switches(old: &Value, new: &Value) -> bool {
    let from_to = |from: &str, to: &str| old.get(from).is_some() && new.get(to).is_some();
    from_to("files", "devices") || from_to("devices", "files")
}

/// The configuration with its defaults and forced values. Doing it twice changes nothing more.
pub fn with_defaults(config: &Value, spec: &Spec, name: &str, rack: Option<i32>) -> Result<Value> {
    let mut config = without_nulls(config);
    for (key, empty) in [("service", json!({})), ("logging", json!([]))] {
        if config[key].is_null() {
            config[key] = empty;
        }
    }
    check_shape(&config)?;

    force(&mut config["service"], "service", "node-id", json!(NODE_ID))?;
    force(&mut config["service"], "service", "cluster-name", json!(name))?;
    force(&mut config["network"]["heartbeat"], "network.heartbeat", "mode", json!("mesh"))?;
    advertise(&mut config["network"]["service"], spec)?;

    if let Value::Array(sinks) = &mut config["logging"]
        && sinks.iter().all(|sink| sink["name"] != "console")
    {
        sinks.push(json!({ "name": "console", "any": "info" }));
    }
    for namespace in config["namespaces"].as_array_mut().into_iter().flatten() {
        let name = text(&namespace["name"]).to_owned();
        if !spec.rack_config.namespaces.contains(&name) {
            remove(namespace, "rack-id");
        } else if let Some(id) = rack {
            force(namespace, &format!("namespaces[{name}]"), "rack-id", json!(id))?;
        }
    }
    if let Some(ldap) = config.pointer_mut("/security/ldap") {
        escape_ldap(ldap);
    }
    Ok(config)
}

fn check_shape(config: &Value) -> Result<()> {
    let maps = SECTIONS.map(|section| (format!("network.{section}"), &config["network"][section]));
    for (path, value) in [("service".to_owned(), &config["service"])].into_iter().chain(maps) {
        if !value.is_object() {
            return Err(invalid(format!("aerospikeConfig.{path} is required and must be a map")));
        }
    }
    if namespaces(config).is_empty() {
        return Err(invalid("aerospikeConfig.namespaces must list at least one namespace"));
    }
    for key in ["namespaces", "logging"] {
        if !config[key]
            .as_array()
            .is_some_and(|list| list.iter().all(|item| item["name"].is_string()))
        {
            return Err(invalid(format!(
                "aerospikeConfig.{key} must be a list of maps with names"
            )));
        }
    }
    Ok(())
}

/// Adds the placeholders that the init container replaces with the pod's addresses.
fn advertise(service: &mut Value, spec: &Spec) -> Result<()> {
    let tls_port = port(&service["tls-port"]).filter(|_| service["tls-name"].is_string());
    for (prefix, port) in [("", port(&service["port"])), ("tls-", tls_port)] {
        for access in ["access", "alternate-access"] {
            let addresses = json!([format!("<{prefix}{access}-address>")]);
            for (suffix, value) in [("port", json!(port)), ("addresses", addresses)] {
                let key = format!("{prefix}{access}-{suffix}");
                match port {
                    Some(_) => force(service, "network.service", &key, value)?,
                    None => remove(service, &key),
                }
            }
        }
    }
    let client = spec.operator_client_cert.as_ref().map(|cert| &cert.tls_client_name);
    match (service.get_mut("tls-authenticate-client"), client) {
        (None, _) if tls_port.is_some() => service["tls-authenticate-client"] = json!("any"),
        (Some(Value::Array(names)), Some(client))
            if !client.is_empty() && names.iter().all(|name| name != client) =>
        {
            names.push(json!(client));
        }
        _ => {}
    }
    Ok(())
}

fn force(section: &mut Value, path: &str, key: &str, value: Value) -> Result<()> {
    let given = &section[key];
    let same = *given == value || integer(given).is_some_and(|number| value == number);
    if !given.is_null() && !same {
        return Err(invalid(format!(
            "aerospikeConfig.{path}.{key} is always {value}, not {given}; remove it"
        )));
    }
    section[key] = value;
    Ok(())
}

fn remove(section: &mut Value, key: &str) {
    section.as_object_mut().map(|section| section.remove(key));
}

fn escape_ldap(value: &mut Value) {
    match value {
        Value::String(text) => {
            for (variable, escaped) in LDAP_VARIABLES {
                *text = text.replace(variable, escaped);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(escape_ldap),
        Value::Object(map) => map.values_mut().for_each(escape_ldap),
        _ => {}
    }
}
