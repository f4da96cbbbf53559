//! Kubernetes quantities, such as `8Gi` or `500m`, which have many spellings for one amount.

// The host compiles this very file, so it may use only the standard library and `serde_json`.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;

use serde_json::Value;

const NANOS_PER_UNIT: i128 = 1_000_000_000;
/// Each is 1024 times the one before it.
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// Each is 1000 times the one before it.
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];

/// An exact amount, which compares by value.
///
/// As in Kubernetes, an amount finer than a billionth is rounded away from zero, and one with a
/// binary suffix is capped at 2⁶³ − 1.
///
/// ```
/// use kubegraft_sdk::quantity::Quantity;
///
/// let limit: Quantity = "1.5Gi".parse()?;
/// assert_eq!(limit, "1536Mi".parse()?);
/// assert!(limit > "1.5G".parse()?);
/// # Ok::<(), kubegraft_sdk::quantity::ParseError>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quantity {
    nanos: i128,
}

/// Why a text is not a [`Quantity`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParseError {
    /// It is not a number with an optional suffix.
    Malformed,
    /// It is more than about 10²⁹.
    TooLarge,
}

impl Quantity {
    /// No amount.
    pub const ZERO: Self = Self { nanos: 0 };

    /// Reads a field of an object, where a quantity is a text or a number. The result is `None` if
    /// the field is missing or malformed.
    pub fn from_json(value: &Value) -> Option<Self> {
        match value {
            Value::String(text) => text.trim_matches(' ').parse().ok(),
            Value::Number(number) => number.to_string().parse().ok(),
            _ => None,
        }
    }

    /// The amount in billionths.
    pub fn nanos(self) -> i128 {
        self.nanos
    }

    /// The amount, as nearly as a float can hold it.
    pub fn as_f64(self) -> f64 {
        (self.nanos / NANOS_PER_UNIT) as f64 + (self.nanos % NANOS_PER_UNIT) as f64 / 1e9
    }
}

impl From<i64> for Quantity {
    fn from(units: i64) -> Self {
        Self { nanos: i128::from(units) * NANOS_PER_UNIT }
    }
}

impl Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { nanos: self.nanos.saturating_add(other.nanos) }
    }
}

impl Sub for Quantity {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { nanos: self.nanos.saturating_sub(other.nanos) }
    }
}

impl FromStr for Quantity {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (whole, rest) = split_digits(unsigned);
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        if whole.is_empty() && fraction.is_empty() {
            return Err(ParseError::Malformed);
        }
        let (power_of_1024, power_of_ten) = read_suffix(suffix).ok_or(ParseError::Malformed)?;

        // There may be more digits than any integer holds, so they are multiplied one by one.
        let written = whole.bytes().chain(fraction.bytes());
        let mut digits: Vec<u32> = written.rev().map(|digit| (digit - b'0').into()).collect();
        (0..power_of_1024).for_each(|_| multiply(&mut digits, 1024));
        let nanos = shift(&digits, power_of_ten + 9 - fraction.len() as i64);
        let nanos = if power_of_1024 > 0 {
            nanos.unwrap_or(i128::MAX).min(Self::from(i64::MAX).nanos)
        } else {
            nanos.ok_or(ParseError::TooLarge)?
        };
        Ok(Self { nanos: if text.starts_with('-') { -nanos } else { nanos } })
    }
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// The power of 1024 and the power of ten that a suffix stands for.
fn read_suffix(suffix: &str) -> Option<(usize, i64)> {
    if let Some(power) = BINARY_SUFFIXES.iter().position(|known| *known == suffix) {
        return Some((power, 0));
    }
    if let Some(index) = DECIMAL_SUFFIXES.iter().position(|known| *known == suffix) {
        return Some((0, 3 * index as i64 - 9));
    }
    Some((0, suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into()))
}

/// Multiplies decimal digits, of which the least significant is first.
fn multiply(digits: &mut Vec<u32>, factor: u32) {
    let mut carry = 0;
    for digit in digits.iter_mut() {
        let product = *digit * factor + carry;
        (*digit, carry) = (product % 10, product / 10);
    }
    while carry > 0 {
        digits.push(carry % 10);
        carry /= 10;
    }
}

/// The same digits times a power of ten, rounded up. The result is `None` if it is too large.
fn shift(digits: &[u32], power_of_ten: i64) -> Option<i128> {
    let (dropped, kept) = digits.split_at((-power_of_ten).clamp(0, digits.len() as i64) as usize);
    let append = |number: i128, digit: &u32| number.checked_mul(10)?.checked_add((*digit).into());
    let number = kept.iter().rev().try_fold(0, append)?;
    if power_of_ten > 0 && number > 0 {
        return number.checked_mul(10_i128.checked_pow(power_of_ten.try_into().ok()?)?);
    }
    number.checked_add(dropped.iter().any(|digit| *digit > 0).into())
}

/// A whole number with the suffix that makes it shortest.
impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Beyond the cap, a binary suffix would stand for another amount.
        let is_capped = self.nanos.saturating_abs() > Self::from(i64::MAX).nanos;
        let binary = (0..).map(|power| NANOS_PER_UNIT * 1024_i128.pow(power));
        let binary = binary.take_while(|_| !is_capped);
        let decimal = (0..).map(|power| 1000_i128.pow(power));
        let spellings = (BINARY_SUFFIXES.iter().zip(binary))
            .chain(DECIMAL_SUFFIXES.iter().zip(decimal))
            .filter(|(_, scale)| self.nanos % scale == 0)
            .map(|(suffix, scale)| format!("{}{suffix}", self.nanos / scale));
        f.write_str(&spellings.min_by_key(String::len).unwrap_or_default())
    }
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Malformed => {
                "a quantity is a number with an optional suffix, such as 500m or 8Gi"
            }
            Self::TooLarge => "the quantity is too large",
        })
    }
}

impl std::error::Error for ParseError {}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const UNIT: i128 = NANOS_PER_UNIT;

    #[test]
    fn every_spelling_gives_its_exact_amount() {
        for (text, nanos) in [
            ("0", 0),
            ("0e99999", 0),
            ("+007", 7 * UNIT),
            ("-1.5", -1_500_000_000),
            (".5", 500_000_000),
            ("1.G", UNIT * UNIT),
            ("100m", 100_000_000),
            ("3u", 3_000),
            ("12e-3", 12_000_000),
            ("1E+3", 1000 * UNIT),
            ("1E", UNIT * UNIT * UNIT),
            ("1.5Gi", (1536 << 20) * UNIT),
            ("1Ei", (1 << 60) * UNIT),
            ("9007199254740993", 9_007_199_254_740_993 * UNIT),
            ("1.000000000000000000000000000000000000000000000000Ki", 1024 * UNIT),
            ("0.1n", 1),
            ("-1e-300", -1),
            ("0.0000000001Ki", 103),
            ("9Ei", i128::from(i64::MAX) * UNIT),
        ] {
            assert_eq!(text.parse().map(Quantity::nanos), Ok(nanos), "{text}");
        }
    }

    #[test]
    fn other_text_is_refused() {
        let malformed = ["", "Gi", ".", "--1", "1K", "1gi", "1GB", "1 Gi", "1.2.3", "1e", "1e1.5"];
        for text in malformed.into_iter().chain(["1e3Ki", "NaN", "inf", "0x10", "1µ"]) {
            assert_eq!(text.parse::<Quantity>(), Err(ParseError::Malformed), "{text}");
        }
        assert_eq!("1e30".parse::<Quantity>(), Err(ParseError::TooLarge));
    }

    #[test]
    fn a_field_is_a_text_or_a_number() {
        assert_eq!(Quantity::from_json(&json!(0.25)), Quantity::from_json(&json!(" 250m")));
        assert_eq!(Quantity::from_json(&json!(2)).map(Quantity::as_f64), Some(2.0));
        assert_eq!(Quantity::from_json(&json!(null)), None);
    }

    #[test]
    fn an_amount_is_shown_in_its_shortest_form() {
        for text in ["0", "3", "1500m", "4G", "4Gi", "1536Mi", "-1n"] {
            assert_eq!(text.parse::<Quantity>().unwrap().to_string(), text);
        }
    }
}
