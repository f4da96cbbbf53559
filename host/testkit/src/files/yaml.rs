//! Parses YAML and JSON by kubectl's rules, which are YAML 1.1's, and keeps each value's line.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Map, Number, Value};
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, Tag};

const MAX_DEPTH: usize = 120;
/// Values that aliases may add to one file. A few lines of them can stand for billions.
const MAX_ALIASED: usize = 1_000_000;

/// A line, counted from 1, and what is wrong there.
pub(super) type Fault = (usize, String);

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
pub(super) fn parse(bytes: &[u8]) -> Result<Vec<Node>, Fault> {
    let text = decode(bytes)?.replace("\r\n", "\n").replace('\r', "\n");
    // Files that were joined with `cat` have a byte-order mark each.
    let text = text.trim_start_matches('\u{feff}').replace("\n\u{feff}", "\n");
    if !text.trim_start().starts_with('{') {
        return yaml(&text, 0);
    }
    json(&text).or_else(|as_json| yaml(&text, 0).map_err(|as_yaml| as_yaml.max(as_json)))
}

fn decode(bytes: &[u8]) -> Result<String, Fault> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, rest) = bytes.as_chunks::<2>();
        let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
        let text = String::from_utf16(&units).ok().filter(|_| rest.is_empty());
        text.ok_or((1, "this is broken UTF-16; save the file as UTF-8".to_owned()))
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => {
            let valid = str::from_utf8(bytes).map_or_else(|why| why.valid_up_to(), str::len);
            let end = bytes[..valid].iter().position(|byte| *byte == 0).unwrap_or(valid);
            if end < bytes.len() {
                let line = bytes[..end].split(|byte| *byte == b'\n').count();
                return Err((line, "this is not UTF-8 text; save the file as UTF-8".into()));
            }
            Ok(String::from_utf8_lossy(bytes).into())
        }
    }
}

/// JSON values, one after another. The YAML parser adds the lines.
fn json(text: &str) -> Result<Vec<Node>, Fault> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let (mut nodes, mut start, mut above) = (vec![], 0, 0);
    while let Some(value) = values.next() {
        let mut value = value.map_err(|why| (why.line(), format!("this is not JSON: {why}")))?;
        drop_fractions(&mut value);
        let source = &text[start..values.byte_offset()];
        let lines = match yaml(&source.replace('\t', " "), above) {
            Err(fault) if fault.1.contains(TWICE) => return Err(fault),
            parsed => parsed.ok().and_then(|mut nodes| nodes.pop()).map(|(_, lines)| lines),
        };
        nodes.push((value, lines.unwrap_or(Lines { line: above + 1, ..Lines::default() })));
        (start, above) = (values.byte_offset(), above + source.matches('\n').count());
    }
    Ok(nodes)
}

const TWICE: &str = "appears twice";

fn yaml(text: &str, above: usize) -> Result<Vec<Node>, Fault> {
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
            Err((above + line, format!("this is not YAML: {}{hint}", why.info())))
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
    events: &'a mut dyn Iterator<Item = Result<(Event<'text>, usize), Fault>>,
    anchors: HashMap<usize, Node>,
    aliased: usize,
}

impl Builder<'_, '_> {
    /// The next value, or `None` at the end of a list, a map or the file.
    fn node(&mut self, depth: usize) -> Result<Option<Node>, Fault> {
        while let Some((event, line)) = self.events.next().transpose()? {
            let too_deep = || (line, format!("values nest more than {MAX_DEPTH} levels deep"));
            if depth > MAX_DEPTH {
                return Err(too_deep());
            }
            let mut lines = Lines { line, ..Lines::default() };
            let (value, anchor) = match event {
                Event::Scalar(text, style, anchor, tag) => {
                    (scalar(&text, style, tag.as_deref()).map_err(|why| (line, why))?, anchor)
                }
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
                    let node = node.ok_or((line, "this alias is inside its own anchor".into()))?;
                    let (size, height) = node.1.measure();
                    self.aliased += size + node.0.to_string().len() / 64;
                    if self.aliased > MAX_ALIASED {
                        return Err((line, "aliases expand to too many values".into()));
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

    fn map(&mut self, depth: usize, lines: &mut Lines) -> Result<Map<String, Value>, Fault> {
        let (mut map, mut written) = (Map::new(), HashMap::new());
        while let Some((key, Lines { line, .. })) = self.node(depth + 1)? {
            let (value, mut value_lines) = self.node(depth + 1)?.unwrap_or_default();
            let key = match key {
                Value::String(key) => key,
                Value::Bool(_) | Value::Number(_) => key.to_string(),
                Value::Null => return Err((line, "a key is empty or null; quote it".into())),
                _ => {
                    let why = "a key is a map or a list; if this is a template, render it first";
                    return Err((line, why.into()));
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
                        return Err((line, "`<<` takes a map or a list of maps".into()));
                    };
                    map.extend(source);
                }
                lines.parts.append(&mut value_lines.parts);
            } else if let Some(first) = written.insert(key.clone(), line) {
                let why = format!(
                    "the key {key:?} {TWICE}, first on line {first}; remove one, or put `---` \
                     between two documents"
                );
                return Err((line, why));
            } else {
                lines.parts.insert(key.clone(), Lines { line, ..value_lines });
                map.insert(key, value);
            }
        }
        Ok(map)
    }
}

fn scalar(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, String> {
    use base64::prelude::{BASE64_STANDARD, Engine};
    if tag.is_some_and(|tag| tag.suffix() == "binary") {
        let bytes = BASE64_STANDARD.decode(text.split_whitespace().collect::<String>());
        let text = bytes.ok().and_then(|bytes| String::from_utf8(bytes).ok());
        return text.map(Value::from).ok_or("this !!binary value is not base64 of UTF-8".into());
    }
    let typed = tag.map(|tag| tag.core_suffix().is_some_and(|suffix| suffix != "str"));
    if !typed.unwrap_or(style == ScalarStyle::Plain) {
        return Ok(text.into());
    }
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            true.into()
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            false.into()
        }
        ".nan" | ".NaN" | ".NAN" => return Err(format!("JSON has no {text}; quote it")),
        _ if matches!(text.trim_start_matches(['+', '-']), ".inf" | ".Inf" | ".INF") => {
            return Err(format!("JSON has no {text}; quote it"));
        }
        _ => number(text).map_or_else(|| text.into(), Value::Number),
    })
}

fn number(text: &str) -> Option<Number> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) {
        return None;
    }
    let text = text.replace('_', "").to_ascii_lowercase();
    let digits = text.strip_prefix(['+', '-']).unwrap_or(&text);
    let (radix, digits) = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8)]
        .into_iter()
        .find_map(|(prefix, radix)| Some((radix, digits.strip_prefix(prefix)?)))
        .unwrap_or((10, digits));
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let whole = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'));
    let whole = whole.and_then(|whole| Number::from_i128(sign * i128::from(whole)));
    whole.or_else(|| from_float(text.parse().ok()?))
}

/// `80.0` reaches the API server as `80`.
fn from_float(float: f64) -> Option<Number> {
    match float.fract() == 0.0 && float.abs() < 1e15 {
        true => Some((float as i64).into()),
        false => Number::from_f64(float),
    }
}

fn drop_fractions(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => {
            *value = number.as_f64().and_then(from_float).into();
        }
        Value::Array(items) => items.iter_mut().for_each(drop_fractions),
        Value::Object(map) => map.values_mut().for_each(drop_fractions),
        _ => {}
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
            assert!(fault.0 == line && fault.1.contains(cause), "{cause}: {fault:?}");
        }
    }
}
