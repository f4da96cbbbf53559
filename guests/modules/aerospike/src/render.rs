//! Turns a configuration into the text of `aerospike.conf`.
//!
//! The format has no quoting, so text that could end a value or a line, begin a comment, or open or
//! close a block is refused. So is shell syntax: the server image's entry point expands the text as a double-quoted string.
//! The init container finds its placeholders by exact spacing, and pods are compared by a hash of
//! the text, so the layout must not change.

use kubegraft_sdk::prelude::*;
use serde_json::Map;

/// LDAP's variables, each with the form that the init container turns back into it.
pub const LDAP_VARIABLES: [(&str, &str); 2] =
    [("${un}", "$${_DNE}{un}"), ("${dn}", "$${_DNE}{dn}")];

/// The text that the init container replaces with the pod's node ID, wherever it stands.
pub const NODE_ID: &str = "ENV_NODE_ID";

const INDENT: &str = "    ";

/// A server that reads into a fixed buffer would take the rest of a longer line for a new one.
const LONGEST_LINE: usize = 1000;

/// List keys that add `s` or `es` to their directive's name.
const DIRECTIVES: [&str; 27] = [
    "access-address",
    "address",
    "alternate-access-address",
    "datacenter",
    "dc",
    "dc-node-address-port",
    "device",
    "feature-key-file",
    "file",
    "http-url",
    "ignore-bin",
    "ignore-set",
    "mesh-seed-address-port",
    "mount",
    "multicast-group",
    "namespace",
    "node-address-port",
    "role-query-pattern",
    "set",
    "ship-bin",
    "ship-set",
    "tls-access-address",
    "tls-address",
    "tls-alternate-access-address",
    "tls-mesh-seed-address-port",
    "tls-node",
    "xdr-remote-datacenter",
];

/// Switches that are on when their name stands alone.
const BARE: [&str; 6] = ["batch-sub", "read", "storage", "udf", "udf-sub", "write"];

pub fn render(config: &Value) -> Result<String> {
    let empty = Map::new();
    body(config.as_object().unwrap_or(&empty), "aerospikeConfig", 0)
}

fn sorted(map: &Map<String, Value>) -> impl Iterator<Item = (&String, &Value)> {
    let entries: BTreeMap<_, _> = map.iter().filter(|(key, _)| *key != "name").collect();
    entries.into_iter()
}

fn singular(key: &str) -> &str {
    let plural_of =
        |name: &str| key.strip_prefix(name) == Some(if name.ends_with('s') { "es" } else { "s" });
    DIRECTIVES.into_iter().find(|name| plural_of(name)).unwrap_or(key)
}

/// The character that stands for a space between the parts of a directive's value.
fn separator(directive: &str) -> Option<char> {
    match directive {
        "dc-node-address-port" | "tls-node" | "dc-int-ext-ipmap" => Some('+'),
        "device" | "report-data-op" => Some(':'),
        _ => directive.ends_with("-address-port").then_some(':'),
    }
}

fn body(map: &Map<String, Value>, path: &str, depth: usize) -> Result<String> {
    let (mut values, mut blocks) = (String::new(), String::new());
    for (key, value) in sorted(map) {
        check_key(key, path)?;
        let path = &format!("{path}.{key}");
        match value {
            Value::Object(inner) => blocks += &section(key, inner, path, depth)?,
            Value::Array(sinks) if key == "logging" => blocks += &logging(sinks, path, depth)?,
            Value::Array(list) if list.iter().any(Value::is_object) => {
                for item in list {
                    let (name, inner) = with_name(item, path)?;
                    let inner = body(inner, &format!("{path}[{name}]"), depth + 1)?;
                    blocks += &block(&format!("{} {name}", singular(key)), &inner, depth);
                }
            }
            Value::Array(list) => {
                for item in list {
                    if item.is_null() || item == "" {
                        return Err(invalid(format!("{path} has an empty item; remove it")));
                    }
                    values += &line(singular(key), item, path, depth)?;
                }
            }
            scalar => values += &line(singular(key), scalar, path, depth)?,
        }
    }
    Ok(values + &blocks)
}

fn section(key: &str, map: &Map<String, Value>, path: &str, depth: usize) -> Result<String> {
    if !matches!(key, "storage-engine" | "index-type" | "sindex-type") || map.is_empty() {
        let inner = body(map, path, depth + 1)?;
        let omit = inner.is_empty() && key != "security";
        return Ok(if omit { String::new() } else { block(key, &inner, depth) });
    }
    let mut rest = map.clone();
    let type_ = rest.remove("type").unwrap_or_default();
    let title = format!("{key} {}", word(&type_, &format!("{path}.type"))?);
    match rest.is_empty() {
        true => line(key, &type_, path, depth),
        false => Ok(block(&title, &body(&rest, path, depth + 1)?, depth)),
    }
}

fn logging(sinks: &[Value], path: &str, depth: usize) -> Result<String> {
    let mut all = String::new();
    for sink in sinks {
        let (name, contexts) = with_name(sink, path)?;
        let path = format!("{path}[{name}]");
        let mut lines = String::new();
        for (key, value) in sorted(contexts) {
            check_key(key, &path)?;
            let plain = matches!(key.as_str(), "facility" | "path" | "tag");
            if plain && name != "syslog" {
                return Err(invalid(format!("{path}.{key} is for the sink named syslog only")));
            }
            let directive = if plain { key.clone() } else { format!("context {key}") };
            lines += &line(&directive, value, &format!("{path}.{key}"), depth + 2)?;
        }
        let file = if matches!(name, "console" | "syslog") { "" } else { "file " };
        all += &block(&format!("{file}{name}"), &lines, depth + 1);
    }
    Ok(if all.is_empty() { all } else { block("logging", &all, depth) })
}

fn block(title: &str, inner: &str, depth: usize) -> String {
    let indent = INDENT.repeat(depth);
    format!("\n{indent}{title} {{\n{inner}{indent}}}\n")
}

fn line(directive: &str, value: &Value, path: &str, depth: usize) -> Result<String> {
    let mut text = match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Bool(on) => on.to_string(),
        // A float prints with no exponent, and with no point if it is whole.
        Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or(0.0).to_string(),
        Value::Number(number) => number.to_string(),
        _ => return Err(invalid(format!("{path} must be text, a number or a boolean"))),
    };
    check_value(&text, path)?;
    check_meaning(directive, &text, path)?;
    if let Some(separator) = separator(directive) {
        text = text.replace(separator, " ");
    }
    let bare = is_bare(directive);
    let indent = INDENT.repeat(depth);
    let line = match text.eq_ignore_ascii_case("true") {
        true if bare => format!("{indent}{directive}\n"),
        _ if bare || text.is_empty() || (text == "0" && directive.ends_with("port")) => {
            String::new()
        }
        _ => format!("{indent}{directive}{INDENT}{text}\n"),
    };
    if line.len() > LONGEST_LINE {
        return Err(invalid(format!("{path} makes a line of more than {LONGEST_LINE} bytes")));
    }
    Ok(line)
}

fn is_bare(directive: &str) -> bool {
    directive.strip_prefix("enable-benchmarks-").is_some_and(|switch| BARE.contains(&switch))
}

/// Refuses a value that the server would read as another, or not at all.
fn check_meaning(directive: &str, text: &str, path: &str) -> Result<()> {
    let takes_words = separator(directive).is_some()
        || matches!(directive, "file" | "protocols" | "xdr-digestlog-path");
    let is_one_of = |words: &[&str]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    let fault = if text.contains(char::is_whitespace) && !takes_words {
        "holds a space, where the server stops reading; use one word"
    } else if is_one_of(&["null"]) {
        "is the text \"null\", which is taken for no value; remove it, or use another name"
    } else if is_bare(directive) && !is_one_of(&["", "true", "false"]) {
        "must be true or false"
    } else if text.contains(NODE_ID) && directive != "node-id" {
        "holds ENV_NODE_ID, which the init container replaces; use other text"
    } else {
        return Ok(());
    };
    Err(invalid(format!("{path} {fault}")))
}

fn check_key(key: &str, path: &str) -> Result<()> {
    let plain = key.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    match plain && (1..=128).contains(&key.len()) {
        true => Ok(()),
        false => Err(invalid(format!(
            "{path} has the key {key:?}; use 1 to 128 letters, digits, '-', '_' and '.'"
        ))),
    }
}

fn check_value(text: &str, path: &str) -> Result<()> {
    let mut rest = text.to_owned();
    if path.starts_with("aerospikeConfig.security.ldap.") {
        for (_, escaped) in LDAP_VARIABLES {
            rest = rest.replace(escaped, " ");
        }
    }
    let breaks = |c: char| (c.is_control() && c != '\t') || "{}#\u{2028}\u{2029}".contains(c);
    match rest.chars().find(|c| breaks(*c)) {
        Some(c) => Err(invalid(format!("{path} holds {c:?}, which aerospike.conf cannot quote"))),
        None => check_shell(&rest, path),
    }
}

fn check_shell(text: &str, path: &str) -> Result<()> {
    let expands = text.strip_suffix('$').unwrap_or(text).contains(['$', '`', '"']);
    match expands || text.contains("\\\\") || text.trim_end_matches('$').ends_with('\\') {
        true => Err(invalid(format!(
            "{path} would be expanded by the server image's shell; leave out $, ` and \", and do \
             not double a backslash or end with one"
        ))),
        false => Ok(()),
    }
}

/// Text that can stand in a block's title.
fn word<'a>(value: &'a Value, path: &str) -> Result<&'a str> {
    let fits = |text: &&str| {
        (1..=512).contains(&text.len())
            && !text.contains(|c: char| c.is_whitespace() || c.is_control() || "{}#".contains(c))
    };
    let word = value.as_str().filter(fits).ok_or_else(|| {
        invalid(format!("{path} is required, and must be one word with no brace or '#'"))
    })?;
    // The init container adds its seeds after every `heartbeat {`.
    if word.contains(NODE_ID) || word.ends_with("heartbeat") {
        return Err(invalid(format!(
            "{path} is {word:?}, which the init container would rewrite; use another name"
        )));
    }
    check_shell(word, path).map(|()| word)
}

fn with_name<'a>(item: &'a Value, path: &str) -> Result<(&'a str, &'a Map<String, Value>)> {
    let map = item.as_object().ok_or_else(|| invalid(format!("{path} must hold only maps")))?;
    Ok((word(&item["name"], &format!("{path}[].name"))?, map))
}
