//! The parts of a Secret's value that a module may copy without the rest.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::Field;
use super::search::LONG;

/// The lines of a file, the values in its settings or its JSON, and the passwords in its URLs.
pub(super) fn of(value: &str) -> Vec<String> {
    let mut parts = vec![];
    let mut take = |field: Field, text: &str| {
        if field == Field::Credential || (text.len() >= LONG && field != Field::Name) {
            parts.push(text.to_owned());
        }
        parts.extend(password_in(text));
    };
    if let Ok(json @ (Value::Object(_) | Value::Array(_))) = serde_json::from_str(value) {
        Field::default().each_text(&json, &mut take);
        return parts;
    }
    for line in value.lines().map(str::trim).filter(|line| !line.starts_with("-----")) {
        take(Field::Other, line);
        // A connection string has several settings on a line.
        for setting in [line].into_iter().chain(line.split([' ', ';', '&'])) {
            if let Some((key, value)) = setting.split_once('=').or(setting.split_once(": ")) {
                take(Field::default().enter(key.trim()), value.trim().trim_matches(['"', '\'']));
            }
        }
    }
    parts
}

/// The password of `user:password@host` or `user:password`.
fn password_in(text: &str) -> Option<String> {
    let login = match text.split_once("://") {
        Some((_, rest)) => rest.rsplit_once('@')?.0,
        None if text.contains(' ') => return None,
        None => text.rsplit_once('@').map_or(text, |(login, _)| login),
    };
    let password = percent_decode_str(login.split_once(':')?.1).decode_utf8_lossy();
    // Without a host after it, a short one is more likely a port or a tag.
    (text.contains('@') || password.len() >= LONG).then(|| password.into_owned())
}
