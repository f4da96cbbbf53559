//! Kubernetes quantities, which have many spellings for one amount.

use kubegraft_sdk::prelude::*;

/// A quantity in billionths, or `None` if it is malformed or out of range.
pub fn nanos(quantity: &Value) -> Option<i128> {
    let text = match quantity {
        Value::String(text) => text.clone(),
        Value::Number(number) => number.to_string(),
        _ => return None,
    };
    let text = text.strip_prefix('+').unwrap_or(&text);
    let end = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
    let (number, suffix) = text.split_at(end);
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: i128 = format!("{whole}{fraction}").parse().ok()?;

    let binary = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].iter().zip(1..).find(|it| *it.0 == suffix);
    let decimal = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
    let decimal = decimal.iter().zip(-3..).find(|it| *it.0 == suffix);
    let (factor, exponent): (i128, i32) = match (binary, decimal) {
        (Some((_, power)), _) => (1024_i128.pow(power), 0),
        (_, Some((_, power))) => (1, power * 3),
        _ => (1, suffix.strip_prefix(['e', 'E'])?.parse::<i8>().ok()?.into()),
    };
    let exponent = exponent + 9 - i32::try_from(fraction.len()).ok()?;
    let (amount, scale) =
        (digits.checked_mul(factor)?, 10_i128.checked_pow(exponent.unsigned_abs())?);
    if exponent >= 0 {
        amount.checked_mul(scale)
    } else {
        Some(amount.checked_add(scale - 1)? / scale)
    }
}
