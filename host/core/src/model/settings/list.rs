//! Lists and quoted text, as people write them on a command line.

use anyhow::{Result, ensure};

/// Cuts at each comma that is outside brackets and quotes, and has no backslash before it. The flag
/// says whether every bracket and quote was closed.
pub(super) fn split(text: &str) -> (Vec<&str>, bool) {
    let (mut parts, mut start, mut balanced) = (vec![], 0, true);
    let (mut closers, mut quote, mut previous) = (vec![], None, ',');
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' if quote != Some('\'') => _ = characters.next(),
            _ if quote.is_some() => quote = quote.filter(|open| *open != character),
            // An apostrophe within a word opens nothing.
            '"' | '\'' if ",[{:=".contains(previous) => quote = Some(character),
            '[' => closers.push(']'),
            '{' => closers.push('}'),
            '(' => closers.push(')'),
            ']' | '}' | ')' => balanced &= closers.pop() == Some(character),
            ',' if closers.is_empty() => {
                parts.push(&text[start..at]);
                start = at + 1;
            }
            _ => {}
        }
        if !character.is_whitespace() {
            previous = character;
        }
    }
    parts.push(&text[start..]);
    (parts, balanced && closers.is_empty() && quote.is_none())
}

/// What is within `{…}` or `[…]`, if one such pair holds the whole text.
pub(super) fn inside(text: &str) -> Option<&str> {
    let within = |(open, close)| text.trim().strip_prefix(open)?.strip_suffix(close);
    [('{', '}'), ('[', ']')].into_iter().find_map(within).filter(|inner| split(inner).1)
}

/// The text within quotes, if one pair holds all of it. Double quotes have JSON's escapes.
pub(super) fn unquote(text: &str) -> Option<String> {
    let single = || text.trim().strip_prefix('\'')?.strip_suffix('\'');
    let single = single().filter(|inner| !inner.contains('\'')).map(String::from);
    single.or_else(|| serde_json::from_str(text).ok())
}

/// The items of `a,b`, `{a,b}` or `[a,b]`, each still in its quotes.
pub(super) fn items(text: &str) -> Result<Vec<&str>> {
    let (parts, balanced) = split(inside(text).unwrap_or(text));
    ensure!(balanced, "a bracket or quote has no partner; write a list as a,b or {{a,b}}");
    let mut items: Vec<_> = parts.into_iter().map(str::trim).collect();
    items.pop_if(|last| last.is_empty());
    ensure!(!items.contains(&""), "the list has an empty item; write \"\" if one is meant");
    Ok(items)
}

/// The items of a list of plain names.
pub fn names(text: &str) -> Result<Vec<String>> {
    Ok(items(text)?.into_iter().map(|item| unquote(item).unwrap_or_else(|| item.into())).collect())
}
