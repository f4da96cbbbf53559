//! Rules for text that comes from users and modules.

use std::fmt::Write;

/// The usual plural of a kind, as in its URL.
pub fn plural(kind: &str) -> String {
    let word = kind.to_lowercase();
    match word.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'i', 'o', 'u']) => format!("{stem}ies"),
        _ if ["s", "x", "z", "ch", "sh"].iter().any(|end| word.ends_with(end)) => word + "es",
        _ => word + "s",
    }
}

/// Whether a character can drive a terminal, break a line, or reorder the text around it.
pub fn is_unprintable(c: char) -> bool {
    let marks = matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}');
    c.is_control() || marks || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// JSON that has the same value and is safe for a terminal. Its layout stays.
pub fn json(json: &str) -> String {
    json.chars().fold(String::new(), |mut out, c| {
        let not_in_yaml = matches!(c, '\u{fffe}' | '\u{ffff}');
        match (is_unprintable(c) && !matches!(c, '\n' | '\t')) || not_in_yaml {
            true => _ = write!(out, "\\u{:04x}", c as u32),
            false => out.push(c),
        }
        out
    })
}

/// Text made safe for one terminal or log line: controls are escaped, and it is cut at `limit`
/// bytes.
pub fn line(text: &str, limit: usize) -> String {
    let mut out = String::new();
    for c in text.chars() {
        if out.len() >= limit {
            out.push('…');
            break;
        }
        if is_unprintable(c) {
            _ = write!(out, "{}", c.escape_default());
        } else {
            out.push(c);
        }
    }
    out
}

/// Like [`line`], for prose such as a panic's message: line breaks become spaces.
pub fn sentence(text: &str, limit: usize) -> String {
    line(&text.lines().map(str::trim).collect::<Vec<_>>().join(" "), limit)
}

/// Whether this is an RFC 1123 label, such as a namespace's name.
pub fn is_dns_label(text: &str) -> bool {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    (1..=63).contains(&text.len())
        && text.chars().all(allowed)
        && !text.starts_with('-')
        && !text.ends_with('-')
}

/// Whether this is an RFC 1123 subdomain, such as an API group.
pub fn is_dns_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_dns_label)
}

/// Whether some kind of object could have this name. Each kind has its own, stricter rule.
pub fn is_object_name(text: &str) -> bool {
    (1..=253).contains(&text.len()) && !matches!(text, "." | "..") && !text.contains(['/', '%'])
}

/// Whether a label can hold this value.
pub fn is_label_value(text: &str) -> bool {
    let edge = |c: Option<char>| c.is_none_or(|c| c.is_ascii_alphanumeric());
    text.len() <= 63
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        && edge(text.chars().next())
        && edge(text.chars().next_back())
}

/// Whether this can be a label's key or a finalizer.
pub fn is_qualified_name(text: &str) -> bool {
    let (prefix, name) = text.split_once('/').map_or((None, text), |(p, name)| (Some(p), name));
    prefix.is_none_or(is_dns_subdomain) && !name.is_empty() && is_label_value(name)
}

/// `1 parent`, `2 parents`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
