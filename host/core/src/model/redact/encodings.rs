//! Undoes the ways in which programs spell a value, so that a search finds it in any of them.

use std::ops::Range;

/// The length of the escape that some bytes begin with, and the bytes that it stands for.
type Unescape = fn(&[u8]) -> Option<(usize, Vec<u8>)>;

/// Each way of escaping, after the bytes of which a text needs one to be escaped that way.
const ESCAPES: [(&[u8], Unescape); 5] =
    [(b"\\", backslash), (b"%", percent), (b"+", form), (b"&'", quote), (b"[{", byte_list)];

/// Bytes that were decoded from others.
pub(super) struct Unescaped {
    pub(super) bytes: Vec<u8>,
    /// Where each byte began in the original, and then the original's length.
    starts: Vec<usize>,
}

impl Unescaped {
    /// The part of the original that these bytes came from.
    pub(super) fn origin(&self, range: Range<usize>) -> Range<usize> {
        self.starts[range.start]..self.starts[range.end]
    }
}

/// The text with one kind of escape undone, for each kind that it has.
pub(super) fn unescaped(text: &[u8]) -> impl Iterator<Item = Unescaped> {
    let present = ESCAPES.iter().filter(|(signs, _)| signs.iter().any(|sign| text.contains(sign)));
    present.filter_map(move |(_, unescape)| {
        let (mut bytes, mut starts, mut at) = (vec![], vec![], 0);
        while at < text.len() {
            let start = at;
            if let Some((length, decoded)) = unescape(&text[at..]) {
                bytes.extend(decoded);
                at += length;
            } else {
                bytes.push(text[at]);
                at += 1;
            }
            starts.resize(bytes.len(), start);
        }
        starts.push(text.len());
        (bytes != text).then_some(Unescaped { bytes, starts })
    })
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    u32::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
}

fn byte(digits: &[u8], radix: u32) -> Option<Vec<u8>> {
    Some(vec![u8::try_from(number(digits, radix)?).ok()?])
}

fn character(code: u32) -> Option<Vec<u8>> {
    Some(char::from_u32(code)?.to_string().into_bytes())
}

/// As JSON, Go, Rust and Python quote.
fn backslash(text: &[u8]) -> Option<(usize, Vec<u8>)> {
    let hex = |range: Range<usize>| number(text.get(range)?, 16);
    let plain = |decoded: u8| Some((2, vec![decoded]));
    match text {
        [b'\\', b'x', ..] => Some((4, byte(text.get(2..4)?, 16)?)),
        [b'\\', b'U', ..] => Some((10, character(hex(2..10)?)?)),
        [b'\\', b'u', b'{', ..] => {
            let end = text.iter().take(10).position(|byte| *byte == b'}')?;
            Some((end + 1, character(hex(3..end)?)?))
        }
        [b'\\', b'u', ..] => match hex(2..6)? {
            high @ 0xd800..0xdc00 => {
                let low = hex(8..12)?.checked_sub(0xdc00)?;
                Some((12, character(0x10000 + ((high - 0xd800) << 10) + low)?))
            }
            code => Some((6, character(code)?)),
        },
        [b'\\', b'0', ..] => plain(0),
        [b'\\', letter @ ..0x80, ..] => match b"abtnvfr".iter().position(|known| known == letter) {
            Some(index) => plain(b"\x07\x08\t\n\x0b\x0c\r"[index]),
            None => plain(*letter),
        },
        _ => None,
    }
}

fn percent(text: &[u8]) -> Option<(usize, Vec<u8>)> {
    Some((3, byte(text.strip_prefix(b"%")?.get(..2)?, 16)?))
}

/// As in a URL's query, where a plus is a space.
fn form(text: &[u8]) -> Option<(usize, Vec<u8>)> {
    if text.starts_with(b"+") { Some((1, vec![b' '])) } else { percent(text) }
}

/// As XML, YAML, SQL and the shell quote.
fn quote(text: &[u8]) -> Option<(usize, Vec<u8>)> {
    const QUOTED: [(&str, u8); 10] = [
        ("&amp;", b'&'),
        ("&lt;", b'<'),
        ("&gt;", b'>'),
        ("&quot;", b'"'),
        ("&#34;", b'"'),
        ("&apos;", b'\''),
        ("&#39;", b'\''),
        (r"'\''", b'\''),
        (r#"'"'"'"#, b'\''),
        ("''", b'\''),
    ];
    if !matches!(text, [b'&' | b'\'', ..]) {
        return None;
    }
    let (spelling, plain) = QUOTED.iter().find(|(known, _)| text.starts_with(known.as_bytes()))?;
    Some((spelling.len(), vec![*plain]))
}

/// One item of `[104, 105]` or `{0x68, 0x69}`, which is how Rust and Go print a Secret's bytes.
fn byte_list(text: &[u8]) -> Option<(usize, Vec<u8>)> {
    let (prefix, radix) = if text.starts_with(b"0x") { (2, 16) } else { (0, 10) };
    let digits = text[prefix..].iter().take(3).take_while(|digit| digit.is_ascii_hexdigit());
    let end = prefix + digits.count();
    let separator = match &text[end..] {
        _ if end == prefix => return None,
        [b',', b' ', ..] => 2,
        [b',' | b' ', ..] => 1,
        [b']' | b'}', ..] => 0,
        _ => return None,
    };
    Some((end + separator, byte(&text[prefix..end], radix)?))
}

type Digit = fn(u8) -> Option<u32>;

/// How to read a digit, the bits that it holds, and the digits that make whole bytes.
const ALPHABETS: [(Digit, u32, usize); 2] = [(base64_digit, 6, 4), (hex_digit, 4, 2)];

fn hex_digit(digit: u8) -> Option<u32> {
    char::from(digit).to_digit(16)
}

/// The digit's value in the standard or the URL-safe alphabet.
fn base64_digit(digit: u8) -> Option<u32> {
    Some(u32::from(match digit {
        b'A'..=b'Z' => digit - b'A',
        b'a'..=b'z' => digit - b'a' + 26,
        b'0'..=b'9' => digit - b'0' + 52,
        b'+' | b'-' => 62,
        b'/' | b'_' => 63,
        _ => return None,
    }))
}

/// Each stretch of the text that may be base64 or hex, with what it decodes to. Other text may run
/// into its start, so it is decoded at each alignment.
pub(super) fn decoded(text: &[u8]) -> Vec<(Range<usize>, Vec<u8>)> {
    let mut found = vec![];
    for (digit, bits, alignments) in ALPHABETS {
        let mut start = 0;
        while start < text.len() {
            let (mut digits, mut end) = (vec![], start);
            while let Some(&next) = text.get(end) {
                // Tools break long lines of base64, at 64 or 76 digits.
                let wraps = next == b'\n' && digits.len() >= 60;
                match digit(next) {
                    Some(value) => digits.push(value),
                    None if wraps => {}
                    None => break,
                }
                end += 1;
            }
            if bits == 6 && !digits.is_empty() {
                end += text[end..].iter().take(2).take_while(|byte| **byte == b'=').count();
            }
            // In a short word, a second alignment would find more by chance than by right.
            let alignments = if digits.len() < 8 { 1 } else { alignments };
            if end - start >= 4 {
                found.extend((0..alignments).map(|skip| (start..end, pack(&digits[skip..], bits))));
            }
            start = end.max(start + 1);
        }
    }
    found
}

/// The whole bytes in digits of this many bits.
fn pack(digits: &[u32], bits: u32) -> Vec<u8> {
    let (mut bytes, mut buffer, mut held) = (vec![], 0_u32, 0);
    for digit in digits {
        (buffer, held) = (buffer << bits | digit, held + bits);
        if held >= 8 {
            held -= 8;
            bytes.push((buffer >> held).to_le_bytes()[0]);
        }
    }
    bytes
}
