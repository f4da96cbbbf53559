//! Parses YAML and JSON by kubectl's rules, which are YAML 1.1's, and keeps each value's line.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::de::IgnoredAny;
use serde_json::{Map, Value};
use serde_saphyr::granit_parser::{Event, Parser};

use super::scalar::{self, drop_fractions};

const MAX_DEPTH: usize = 120;
/// Values that aliases may add to one file. A few lines of them can stand for billions.
const MAX_ALIASED: usize = 1_000_000;

/// What is wrong in a file. Of two errors, the one on the later line is the greater.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SyntaxError {
    /// Counted from 1.
    pub(super) line: usize,
    pub(super) message: String,
}

fn error(line: usize, message: impl ToString) -> SyntaxError {
    SyntaxError { line, message: message.to_string() }
}

/// How many values may be parsed. Each scalar, list and map is one, and a key is none.
#[derive(Clone, Copy)]
pub(super) struct Allowance {
    pub(super) limit: usize,
    pub(super) used: usize,
}

impl Allowance {
    const ANY: Self = Self { limit: usize::MAX, used: 0 };

    fn take(&mut self, values: usize, line: usize) -> Result<(), SyntaxError> {
        self.used += values;
        if self.used > self.limit {
            let limit = self.limit;
            let why =
                format!("the input has more than {limit} values, which is the limit; split it");
            return Err(error(line, why));
        }
        Ok(())
    }
}

/// The line of a value, and those of its fields or items. A field's line is that of its key.
#[derive(Clone, Debug, Default)]
pub(super) struct Lines {
    pub(super) line: usize,
    /// In the order of their keys. A map would take more memory than the value itself.
    parts: Arc<[(Box<str>, Lines)]>,
}

impl Lines {
    fn new(line: usize, parts: BTreeMap<Box<str>, Self>) -> Self {
        Self { line, parts: parts.into_iter().collect() }
    }

    /// Those of a value whose parts have no lines of their own.
    pub(super) fn at(line: usize) -> Self {
        Self { line, parts: Arc::default() }
    }

    pub(super) fn part(&self, key: &str) -> Option<&Self> {
        let at = self.parts.binary_search_by(|(other, _)| (**other).cmp(key)).ok()?;
        Some(&self.parts[at].1)
    }

    /// How many values there are, and how deep they nest.
    fn measure(&self) -> (usize, usize) {
        let parts = self.parts.iter().map(|(_, part)| part.measure());
        parts.fold((1, 1), |all, part| (all.0 + part.0, all.1.max(part.1 + 1)))
    }
}

type Node = (Value, Lines);

/// Every document that is not empty.
pub(super) fn parse(bytes: &[u8], values: &mut Allowance) -> Result<Vec<Node>, SyntaxError> {
    let mut text = decode(bytes)?;
    // Files that were joined with `cat` have a byte-order mark each.
    for line_end in ["\r\n", "\r", "\n\u{feff}"] {
        if text.contains(line_end) {
            text = text.replace(line_end, "\n").into();
        }
    }
    let text = text.trim_start_matches('\u{feff}');
    if !text.trim_start().starts_with('{') {
        return yaml(text, 0, values);
    }
    let mut if_json = *values;
    if let Err(too_many) = if_json.take(count_json_values(text), 1) {
        // YAML may start with a brace too, and then that count means nothing.
        return if is_json(text) { Err(too_many) } else { yaml(text, 0, values) };
    }
    match json(text) {
        Ok(nodes) => {
            *values = if_json;
            Ok(nodes)
        }
        // The parser that got further is more likely to be the one for which the file was written.
        Err(as_json) => yaml(text, 0, values).map_err(|as_yaml| as_yaml.max(as_json)),
    }
}

/// How many values some JSON has, without the memory that parsing it would take.
fn count_json_values(text: &str) -> usize {
    let (mut count, mut quoted, mut escaped) = (0, false, false);
    let (mut in_word, mut after_string) = (false, false);
    for byte in text.bytes() {
        if quoted {
            (quoted, escaped) = (escaped || byte != b'"', !escaped && byte == b'\\');
            continue;
        }
        let is_word = !byte.is_ascii_whitespace() && !b"\"[]{},:".contains(&byte);
        match byte {
            b'"' | b'[' | b'{' => count += 1,
            // That string was a key.
            b':' if after_string => count -= 1,
            _ => count += usize::from(is_word && !in_word),
        }
        (quoted, in_word) = (byte == b'"', is_word);
        after_string = quoted || (after_string && byte.is_ascii_whitespace());
    }
    count
}

fn is_json(text: &str) -> bool {
    serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>().all(|value| value.is_ok())
}

fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, SyntaxError> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, rest) = bytes.as_chunks::<2>();
        let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
        let text = String::from_utf16(&units).ok().filter(|_| rest.is_empty());
        text.map(Cow::from).ok_or_else(|| error(1, "this is broken UTF-16; save the file as UTF-8"))
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => {
            let valid = str::from_utf8(bytes).map_or_else(|why| why.valid_up_to(), str::len);
            let end = bytes[..valid].iter().position(|byte| *byte == 0).unwrap_or(valid);
            if end < bytes.len() {
                let line = bytes[..end].split(|byte| *byte == b'\n').count();
                return Err(error(line, "this is not UTF-8 text; save the file as UTF-8"));
            }
            Ok(String::from_utf8_lossy(bytes))
        }
    }
}

/// JSON values, one after another. The YAML parser adds the lines.
fn json(text: &str) -> Result<Vec<Node>, SyntaxError> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let (mut nodes, mut start, mut above) = (vec![], 0, 0);
    while let Some(value) = values.next() {
        let mut value =
            value.map_err(|why| error(why.line(), format!("this is not JSON: {why}")))?;
        drop_fractions(&mut value);
        let source = &text[start..values.byte_offset()];
        let lines = match yaml(&source.replace('\t', " "), above, &mut { Allowance::ANY }) {
            Err(fault) if fault.message.contains(TWICE) => return Err(fault),
            parsed => parsed.ok().and_then(|mut nodes| nodes.pop()).map(|(_, lines)| lines),
        };
        nodes.push((value, lines.unwrap_or(Lines::at(above + 1))));
        (start, above) = (values.byte_offset(), above + source.matches('\n').count());
    }
    Ok(nodes)
}

const TWICE: &str = "appears twice";

/// `above` is the number of lines that come before this text in its file.
fn yaml(text: &str, above: usize, values: &mut Allowance) -> Result<Vec<Node>, SyntaxError> {
    let mut events = Parser::new_from_str(text).map(|event| match event {
        Ok((event, span)) => Ok((event, above + span.start.line())),
        Err(why) => {
            let line = why.marker().line();
            let source = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
            let any_line_so_far = |has: &dyn Fn(&str) -> bool| text.lines().take(line).any(has);
            let hint = match source {
                _ if any_line_so_far(&|line| line.starts_with("```")) => {
                    "; remove the Markdown fence"
                }
                _ if any_line_so_far(&|line| line.trim_start().starts_with("//")) => {
                    "; `//` starts no comment"
                }
                _ if any_line_so_far(&|line| line.contains('\u{a0}')) => {
                    "; replace the no-break spaces"
                }
                _ if source.contains("{{") => "; render the template first",
                _ if source.trim_start_matches(' ').starts_with('\t') => "; indent with spaces",
                _ => "",
            };
            Err(error(above + line, format!("this is not YAML: {}{hint}", why.info())))
        }
    });
    let mut builder = Builder { events: &mut events, anchors: HashMap::new(), aliased: 0, values };
    let mut documents = vec![];
    while let Some(node) = builder.value(0)? {
        documents.extend((!node.0.is_null()).then_some(node));
    }
    Ok(documents)
}

struct Builder<'a, 'text> {
    events: &'a mut dyn Iterator<Item = Result<(Event<'text>, usize), SyntaxError>>,
    anchors: HashMap<usize, Node>,
    aliased: usize,
    values: &'a mut Allowance,
}

impl Builder<'_, '_> {
    /// The next node, which is not a key and so counts.
    fn value(&mut self, depth: usize) -> Result<Option<Node>, SyntaxError> {
        let node = self.node(depth)?;
        node.iter().try_for_each(|(_, lines)| self.values.take(1, lines.line))?;
        Ok(node)
    }

    /// The next value or key, or `None` at the end of a list, a map or the file.
    fn node(&mut self, depth: usize) -> Result<Option<Node>, SyntaxError> {
        while let Some((event, line)) = self.events.next().transpose()? {
            let too_deep = || error(line, format!("values nest more than {MAX_DEPTH} levels deep"));
            if depth > MAX_DEPTH {
                return Err(too_deep());
            }
            let mut parts = BTreeMap::new();
            let (value, anchor) = match event {
                Event::Scalar(text, style, anchor, tag) => (
                    scalar::parse(&text, style, tag.as_deref()).map_err(|why| error(line, why))?,
                    anchor,
                ),
                Event::SequenceStart(_, anchor, _) => {
                    let mut items = vec![];
                    while let Some((item, item_lines)) = self.value(depth + 1)? {
                        parts.insert(items.len().to_string().into(), item_lines);
                        items.push(item);
                    }
                    (items.into(), anchor)
                }
                Event::MappingStart(_, anchor, _) => (self.map(depth, &mut parts)?.into(), anchor),
                Event::Alias(anchor) => {
                    let node = self.anchors.get(&anchor);
                    let node =
                        node.ok_or_else(|| error(line, "this alias is inside its own anchor"))?;
                    let (size, height) = node.1.measure();
                    self.aliased += size + node.0.to_string().len() / 64;
                    if self.aliased > MAX_ALIASED {
                        return Err(error(line, "aliases expand to too many values"));
                    }
                    self.values.take(size - 1, line)?;
                    return (depth + height <= MAX_DEPTH)
                        .then(|| Some(node.clone()))
                        .ok_or_else(too_deep);
                }
                Event::SequenceEnd | Event::MappingEnd => break,
                _ => continue,
            };
            let lines = if parts.is_empty() { Lines::at(line) } else { Lines::new(line, parts) };
            if anchor > 0 {
                self.values.take(lines.measure().0 + value.to_string().len() / 64, line)?;
                self.anchors.insert(anchor, (value.clone(), lines.clone()));
            }
            return Ok(Some((value, lines)));
        }
        Ok(None)
    }

    fn map(
        &mut self,
        depth: usize,
        parts: &mut BTreeMap<Box<str>, Lines>,
    ) -> Result<Map<String, Value>, SyntaxError> {
        let (mut map, mut written) = (Map::new(), HashMap::new());
        while let Some((key, Lines { line, .. })) = self.node(depth + 1)? {
            let (value, value_lines) = self.value(depth + 1)?.unwrap_or_default();
            let key = match key {
                Value::String(key) => key,
                Value::Bool(_) | Value::Number(_) => key.to_string(),
                Value::Null => return Err(error(line, "a key is empty or null; quote it")),
                _ => {
                    let why = "a key is a map or a list; if this is a template, render it first";
                    return Err(error(line, why));
                }
            };
            if key == "<<" {
                // As in kubectl, a merge overrides the keys above it, and its first map wins.
                let sources = match value {
                    Value::Array(maps) => maps.into_iter().rev().collect(),
                    map => vec![map],
                };
                for source in sources {
                    let Value::Object(source) = source else {
                        return Err(error(line, "`<<` takes a map or a list of maps"));
                    };
                    map.extend(source);
                }
                parts.extend(value_lines.parts.iter().cloned());
            } else if let Some(first) = written.insert(key.clone(), line) {
                let why = format!(
                    "the key {key:?} {TWICE}, first on line {first}; remove one, or put `---` \
                     between two documents"
                );
                return Err(error(line, why));
            } else {
                parts.insert(key.as_str().into(), Lines { line, ..value_lines });
                map.insert(key, value);
            }
        }
        Ok(map)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn values(bytes: impl AsRef<[u8]>) -> Value {
        parse(bytes.as_ref(), &mut { Allowance::ANY })
            .unwrap()
            .into_iter()
            .map(|node| node.0)
            .collect()
    }

    #[test]
    fn scalars_and_merges_mean_what_they_mean_to_kubectl() {
        let text = "[0400, 0x1F, 08, 1_000, 1e3, 1.10, yes, Off, yEs, '0400', !!str 7, 12:30, \
                    2001-01-01, ~, 9223372036854775807]";
        let scalars = json!([
            256,
            31,
            8,
            1000,
            1000,
            1.1,
            true,
            false,
            "yEs",
            "0400",
            "7",
            "12:30",
            "2001-01-01",
            null,
            i64::MAX,
        ]);
        assert_eq!(values(text), json!([scalars]));
        assert_eq!(values("{\"a\": 80.0}"), json!([{ "a": 80 }]));
        let merged = values("base: &it {a: 1, b: 1}\nown: {a: 2, <<: *it, b: 2, on: 3}");
        assert_eq!(merged[0]["own"], json!({ "a": 1, "b": 2, "true": 3 }));
    }

    #[test]
    fn every_framing_gives_the_same_documents() {
        let utf16 = "\u{feff}a: é\n---\nb: 1".encode_utf16().flat_map(u16::to_le_bytes);
        assert_eq!(values(utf16.collect::<Vec<_>>()), json!([{ "a": "é" }, { "b": 1 }]));
        for text in [
            "\u{feff}# note\r\n---\r\na: é # note\r\n---\r\n---\r\n\u{feff}b: 1\r\n...\r\n",
            "{\n\t\"a\": \"\\u00e9\"\n}\n{\"b\":1}",
            "{\"a\": \"é\"}\n---\n{b: 1}",
        ] {
            assert_eq!(values(text), json!([{ "a": "é" }, { "b": 1 }]), "{text}");
        }
    }

    #[test]
    fn the_limit_on_values_is_exact_in_json_and_in_yaml() {
        for (text, count) in [
            (r#"{"f:a": {}, "f:b" : { }, "c": [], "d": [{}, []]}"#, 7),
            (r#"{"a": "x\\", "b": "\":,[", "c": [-1.5e3, true, null]}"#, 7),
            (r#"{"a": 1} {"a": 1} {"a": 1}"#, 6),
            (r#"{} 1 2 "three" 4"#, 5),
            ("{a: 'b, c, d, e'}\n---\nf: g, h, i", 4),
            ("a: [{}, []]", 4),
        ] {
            let within = |limit| parse(text.as_bytes(), &mut Allowance { limit, used: 0 });
            assert!(within(count).is_ok(), "{text}");
            assert!(within(count - 1).unwrap_err().message.contains("the limit"), "{text}");
        }
    }

    #[test]
    fn each_fault_has_its_line_and_cause() {
        let nine = |name: &str| format!("[{}]", format!("*{name},").repeat(9));
        let bomb = (1..9).map(|at| format!("a{at}: &a{at} {}, ", nine(&format!("a{}", at - 1))));
        let bomb = format!("{{a0: &a0 x, {}}}", bomb.collect::<String>());
        for (bytes, line, cause) in [
            (&b"a: 1\nb: 2\na: 3"[..], 3, "first on line 1"),
            (b"{\"a\": 1,\n\"a\": 2}", 2, "appears twice"),
            (b"a:\n\tb: 1", 2, "indent with spaces"),
            (b"a: 1\nb: {{ .Values.b }}", 2, "template"),
            (b"a: 1\nb: \xe9", 2, "UTF-8"),
            (b"a: .inf", 1, "quote it"),
            (b"a: &a [*a]", 1, "own anchor"),
            ("- ".repeat(200).as_bytes(), 1, "levels deep"),
            (format!("x: {bomb}").as_bytes(), 1, "too many"),
        ] {
            let fault = parse(bytes, &mut { Allowance::ANY }).unwrap_err();
            assert!(fault.line == line && fault.message.contains(cause), "{cause}: {fault:?}");
        }
    }
}
