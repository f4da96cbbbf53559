//! Finds known values in text, however they are spelled and wherever they were cut.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::encodings;

/// A shorter value is found only as a word of its own, since it also occurs in others by chance.
pub(super) const LONG: usize = 6;
/// A shorter value is found only where a value stands, such as in quotes or after `=`. To hide every
/// `1` would ruin the text, and tell the reader that the value is `1`.
const WORD: usize = 3;
/// Values are indexed by this many bytes, and found if as many are left before a `…`.
const HEAD: usize = 4;
/// This much of a value's beginning is found with no sign that it was cut.
const BEGINNING: usize = 12;
/// How many encodings, one inside the other, are undone.
const LAYERS: u8 = 3;

#[derive(Default)]
pub(super) struct Values {
    by_head: HashMap<Vec<u8>, BTreeSet<Vec<u8>>>,
    /// One bit for each byte that a value begins with.
    initials: [u64; 4],
}

/// A copy of a value.
pub struct Found<'a> {
    pub range: Range<usize>,
    /// The whole value, in its plain form.
    pub value: &'a [u8],
    /// The copy is in base64 or hex.
    pub encoded: bool,
}

impl Values {
    pub(super) fn is_empty(&self) -> bool {
        self.by_head.is_empty()
    }

    pub(super) fn insert(&mut self, value: &[u8]) {
        let value = value.trim_ascii();
        let Some(initial) = value.first() else { return };
        self.initials[usize::from(initial / 64)] |= 1 << (initial % 64);
        let head = value[..value.len().min(HEAD)].to_vec();
        self.by_head.entry(head).or_default().insert(value.to_vec());
    }

    pub(super) fn extend(&mut self, other: &Self) {
        other.by_head.values().flatten().for_each(|value| self.insert(value));
    }

    /// Every copy in the text. Copies may overlap.
    pub(super) fn find(&self, text: &str) -> Vec<Found<'_>> {
        if self.is_empty() { vec![] } else { self.find_within(text.as_bytes(), LAYERS) }
    }

    fn find_within(&self, text: &[u8], layers: u8) -> Vec<Found<'_>> {
        let mut found = self.find_plain(text);
        let Some(layers) = layers.checked_sub(1) else { return found };
        for unescaped in encodings::unescaped(text) {
            let inner = self.find_within(&unescaped.bytes, layers).into_iter();
            found.extend(inner.map(|copy| Found { range: unescaped.origin(copy.range), ..copy }));
        }
        for (range, mut bytes) in encodings::decoded(text) {
            // What was never encoded decodes to noise, in which a short value turns up by chance.
            let readable = str::from_utf8(&bytes).is_ok_and(|text| {
                text.chars().all(|character| character.is_whitespace() || !character.is_control())
            });
            let length = bytes.trim_ascii().len();
            if cut_mark(&text[range.end..]).is_some() {
                bytes.extend("…".bytes());
            }
            let mut inner = self.find_within(&bytes, if readable { layers } else { 0 }).into_iter();
            let meant = |copy: &Found| readable || copy.value.len() >= length.min(HEAD);
            found.extend(inner.find(meant).map(|copy| Found { range, encoded: true, ..copy }));
        }
        found
    }

    fn find_plain(&self, text: &[u8]) -> Vec<Found<'_>> {
        let (mut found, mut at) = (vec![], 0);
        while let Some(initial) = text.get(at) {
            let mut next = at + 1;
            if self.initials[usize::from(initial / 64)] & 1 << (initial % 64) != 0 {
                let heads = (1..=HEAD).filter_map(|length| text.get(at..at + length));
                for value in heads.filter_map(|head| self.by_head.get(head)).flatten() {
                    let Some(end) = copy_at(text, at, value) else { continue };
                    found.push(Found { range: at..end, value, encoded: false });
                    // Another value may begin in the tail of this one.
                    next = next.max(end.saturating_sub(64));
                }
            }
            at = next;
        }
        found
    }
}

/// Where the copy of this value ends, if one begins here.
fn copy_at(text: &[u8], at: usize, value: &[u8]) -> Option<usize> {
    let common = text[at..].iter().zip(value).take_while(|(left, right)| left == right).count();
    let (before, after) = (&text[..at], &text[at + common..]);
    if common == value.len() {
        let counts = match common {
            LONG.. => true,
            WORD.. => is_word(before, after),
            _ => is_word(before, after) && stands_as_value(before, after),
        };
        return counts.then_some(at + common);
    }
    match cut_mark(after) {
        Some(stump) => Some(at + common + stump),
        // Files begin alike, and their lines are values of their own.
        None => (common >= BEGINNING && !value.contains(&b'\n')).then_some(at + common),
    }
}

/// If the text is cut here, the length of what is left of an escape before the mark that says so.
fn cut_mark(after: &[u8]) -> Option<usize> {
    let escapes = matches!(after, [b'\\' | b'%' | b'0'..=b'9', ..]);
    let mut stumps = 0..=if escapes { after.len().min(5) } else { 0 };
    stumps
        .find(|stump| ["…", "..."].iter().any(|mark| after[*stump..].starts_with(mark.as_bytes())))
}

fn is_word(before: &[u8], after: &[u8]) -> bool {
    [before.last(), after.first()].into_iter().flatten().all(|byte| !byte.is_ascii_alphanumeric())
}

fn stands_as_value(before: &[u8], after: &[u8]) -> bool {
    let opens = before.trim_ascii_end().last().is_none_or(|byte| b"\"'`=:".contains(byte));
    let after = after.iter().find(|byte| **byte != b' ');
    opens && after.is_none_or(|byte| b"\"'`@&;,\\}\r\n".contains(byte))
}

/// The words that look like a key, a signed token or a hash.
pub(super) fn tokens(text: &str) -> Vec<Range<usize>> {
    let is_random = |part: &str| {
        let pairs = part.as_bytes().windows(2);
        let switches = pairs.filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit());
        part.len() >= 16 && (switches.count() >= 3 || part.starts_with("eyJ"))
    };
    let ends_word = |sign: char| !sign.is_ascii_alphanumeric() && !"+/_-.$".contains(sign);
    let words = text
        .split(ends_word)
        .filter(|word| word.split(|sign: char| !sign.is_ascii_alphanumeric()).any(is_random));
    let ranges = words.map(|word| {
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        start..start + word.len()
    });
    ranges.filter(|range| !text[..range.start].ends_with("@sha256:")).collect()
}
