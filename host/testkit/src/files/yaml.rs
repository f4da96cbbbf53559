//! Parses YAML and JSON by kubectl's rules, which are YAML 1.1's, and keeps each value's line.

use std::collections::{BTreeMap, HashMap};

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

/// The line of a value, and those of its fields or items. A field's line is that of its key.
#[derive(Clone, Debug, Default)]
pub(super) struct Lines {
    pub(super) line: usize,
    pub(super) parts: BTreeMap<String, Lines>,
}

impl Lines {
    /// How many values there are, and how deep they nest.
    fn measure(&self) -> (usize, usize) {
        let parts = self.parts.values().map(Self::measure);
        parts.fold((1, 1), |all, part| (all.0 + part.0, all.1.max(part.1 + 1)))
    }
}

type Node = (Value, Lines);

/// Every document that is not empty.
pub(super) fn parse(bytes: &[u8]) -> Result<Vec<Node>, SyntaxError> {
    let text = decode(bytes)?.replace("\r\n", "\n").replace('\r', "\n");
    // Files that were joined with `cat` have a byte-order mark each.
    let text = text.trim_start_matches('\u{feff}').replace("\n\u{feff}", "\n");
    if !text.trim_start().starts_with('{') {
        return yaml(&text, 0);
    }
    // The parser that got further is more likely to be the one for which the file was written.
    json(&text).or_else(|as_json| yaml(&text, 0).map_err(|as_yaml| as_yaml.max(as_json)))
}

fn decode(bytes: &[u8]) -> Result<String, SyntaxError> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, rest) = bytes.as_chunks::<2>();
        let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
        let text = String::from_utf16(&units).ok().filter(|_| rest.is_empty());
        text.ok_or_else(|| error(1, "this is broken UTF-16; save the file as UTF-8"))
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
            Ok(String::from_utf8_lossy(bytes).into())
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
        let lines = match yaml(&source.replace('\t', " "), above) {
            Err(fault) if fault.message.contains(TWICE) => return Err(fault),
            parsed => parsed.ok().and_then(|mut nodes| nodes.pop()).map(|(_, lines)| lines),
        };
        nodes.push((value, lines.unwrap_or(Lines { line: above + 1, ..Lines::default() })));
        (start, above) = (values.byte_offset(), above + source.matches('\n').count());
    }
    Ok(nodes)
}

const TWICE: &str = "appears twice";

/// `above` is the number of lines that come before this text in its file.
fn yaml(text: &str, above: usize) -> Result<Vec<Node>, SyntaxError> {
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
    let mut builder = Builder { events: &mut events, anchors: HashMap::new(), aliased: 0 };
    let mut documents = vec![];
    while let Some(node) = builder.node(0)? {
        documents.extend((!node.0.is_null()).then_some(node));
    }
    Ok(documents)
}

struct Builder<'a, 'text> {
    events: &'a mut dyn Iterator<Item = Result<(Event<'text>, usize), SyntaxError>>,
    anchors: HashMap<usize, Node>,
    aliased: usize,
}

impl Builder<'_, '_> {
    /// The next value, or `None` at the end of a list, a map or the file.
    fn node(&mut self, depth: usize) -> Result<Option<Node>, SyntaxError> {
        while let Some((event, line)) = self.events.next().transpose()? {
            let too_deep = || error(line, format!("values nest more than {MAX_DEPTH} levels deep"));
            if depth > MAX_DEPTH {
                return Err(too_deep());
            }
            let mut lines = Lines { line, ..Lines::default() };
            let (value, anchor) = match event {
                Event::Scalar(text, style, anchor, tag) => (
                    scalar::parse(&text, style, tag.as_deref()).map_err(|why| error(line, why))?,
                    anchor,
                ),
                Event::SequenceStart(_, anchor, _) => {
                    let mut items = vec![];
                    while let Some((item, item_lines)) = self.node(depth + 1)? {
                        lines.parts.insert(items.len().to_string(), item_lines);
                        items.push(item);
                    }
                    (items.into(), anchor)
                }
                Event::MappingStart(_, anchor, _) => (self.map(depth, &mut lines)?.into(), anchor),
                Event::Alias(anchor) => {
                    let node = self.anchors.get(&anchor);
                    let node =
                        node.ok_or_else(|| error(line, "this alias is inside its own anchor"))?;
                    let (size, height) = node.1.measure();
                    self.aliased += size + node.0.to_string().len() / 64;
                    if self.aliased > MAX_ALIASED {
                        return Err(error(line, "aliases expand to too many values"));
                    }
                    return (depth + height <= MAX_DEPTH)
                        .then(|| Some(node.clone()))
                        .ok_or_else(too_deep);
                }
                Event::SequenceEnd | Event::MappingEnd => break,
                _ => continue,
            };
            if anchor > 0 {
                self.anchors.insert(anchor, (value.clone(), lines.clone()));
            }
            return Ok(Some((value, lines)));
        }
        Ok(None)
    }

    fn map(&mut self, depth: usize, lines: &mut Lines) -> Result<Map<String, Value>, SyntaxError> {
        let (mut map, mut written) = (Map::new(), HashMap::new());
        while let Some((key, Lines { line, .. })) = self.node(depth + 1)? {
            let (value, mut value_lines) = self.node(depth + 1)?.unwrap_or_default();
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
                lines.parts.append(&mut value_lines.parts);
            } else if let Some(first) = written.insert(key.clone(), line) {
                let why = format!(
                    "the key {key:?} {TWICE}, first on line {first}; remove one, or put `---` \
                     between two documents"
                );
                return Err(error(line, why));
            } else {
                lines.parts.insert(key.clone(), Lines { line, ..value_lines });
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
        parse(bytes.as_ref()).unwrap().into_iter().map(|node| node.0).collect()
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
            let fault = parse(bytes).unwrap_err();
            assert!(fault.line == line && fault.message.contains(cause), "{cause}: {fault:?}");
        }
    }
}
