//! What a scalar means to kubectl, for which `yes` is true and `0400` is octal.

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Number, Value};
use serde_saphyr::granit_parser::{ScalarStyle, Tag};

pub(super) fn parse(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value> {
    if tag.is_some_and(|tag| tag.suffix() == "binary") {
        let bytes = BASE64_STANDARD.decode(text.split_whitespace().collect::<String>());
        let text = bytes.ok().and_then(|bytes| String::from_utf8(bytes).ok());
        return text.map(Value::from).context("this !!binary value is not base64 of UTF-8");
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
        ".nan" | ".NaN" | ".NAN" => bail!("JSON has no {text}; quote it"),
        _ if matches!(text.trim_start_matches(['+', '-']), ".inf" | ".Inf" | ".INF") => {
            bail!("JSON has no {text}; quote it");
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

/// Turns each number that has no fraction into an integer.
pub(super) fn drop_fractions(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => {
            *value = number.as_f64().and_then(from_float).into();
        }
        Value::Array(items) => items.iter_mut().for_each(drop_fractions),
        Value::Object(map) => map.values_mut().for_each(drop_fractions),
        _ => {}
    }
}
