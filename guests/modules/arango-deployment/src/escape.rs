//! Keeps the user's text as it is on its way into the server's command and environment.

use kubegraft_sdk::prelude::*;

use crate::spec::Env;

const ENDPOINT_OPTION: &str = "--cluster.my-advertised-endpoint=";

/// The kubelet replaces `$(NAME)` with any variable of the container, the root password included,
/// and `$$` with `$`. Only a reference to one of the group's own `envs` is meant that way.
pub fn container(server: &mut Value, own: &[Env]) {
    for word in server["command"].as_array_mut().into_iter().flatten() {
        let text = word.as_str().unwrap_or_default();
        *word = if text.starts_with(ENDPOINT_OPTION) {
            // `arangod` itself replaces `@NAME@`, and reads `@@` as `@`.
            for_kubelet(text, &[]).replace('@', "@@").into()
        } else {
            for_kubelet(text, own).into()
        };
    }
    for variable in server.get_mut("env").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some(Value::String(text)) = variable.get_mut("value") {
            *text = for_kubelet(text, own);
        }
    }
}

fn for_kubelet(text: &str, own: &[Env]) -> String {
    let escape = |part: &str| {
        own.iter().fold(part.replace('$', "$$"), |escaped, env| {
            escaped.replace(&format!("$$({})", env.name), &format!("$({})", env.name))
        })
    };
    // The second `$` of a pair starts no reference.
    text.split("$$").map(escape).collect::<Vec<_>>().join("$$$$")
}
