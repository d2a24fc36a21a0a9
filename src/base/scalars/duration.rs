//! Lengths of time, as Go reads and prints them.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

const MICROSECOND: i64 = 1_000;
const MILLISECOND: i64 = 1_000 * MICROSECOND;
/// In nanoseconds.
pub(crate) const SECOND: i64 = 1_000 * MILLISECOND;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("must be a duration such as 30s or 1m30s")]
pub(crate) struct InvalidDuration;

// It prints in canonical form, so `90s` prints as `1m30s`. A doc comment would become the
// description of every field of this type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub(crate) struct Duration(i64);

impl Duration {
    pub(crate) fn from_nanoseconds(count: i64) -> Self {
        Self(count)
    }

    pub(crate) fn nanoseconds(self) -> i64 {
        self.0
    }
}

impl FromStr for Duration {
    type Err = InvalidDuration;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let total = match text.strip_prefix(['+', '-']).unwrap_or(text) {
            "" => None,
            "0" => Some(0),
            terms => sum(terms),
        };
        let sign = if text.starts_with('-') { -1 } else { 1 };
        let total = total.and_then(|total| (sign * total).try_into().ok());
        total.map(Self).ok_or(InvalidDuration)
    }
}

/// The nanoseconds in terms such as `1h30.5m`.
fn sum(mut terms: &str) -> Option<i128> {
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut total = 0;
    while !terms.is_empty() {
        let (number, after) = terms.split_at(terms.find(|c| !is_numeric(c))?);
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let size = match unit {
            "ns" => 1,
            "us" | "\u{b5}s" | "\u{3bc}s" => MICROSECOND,
            "ms" => MILLISECOND,
            "s" => SECOND,
            "m" => MINUTE,
            "h" => HOUR,
            _ => return None,
        };
        total += amount(number, size.into())?;
        terms = after;
    }
    Some(total)
}

/// A decimal number of units of `size` nanoseconds.
#[expect(
    clippy::cast_possible_truncation,
    clippy::cast_precision_loss,
    reason = "Go scales the fraction as a float"
)]
fn amount(number: &str, size: i128) -> Option<i128> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if whole.is_empty() && fraction.is_empty() || fraction.contains('.') {
        return None;
    }
    let whole: u64 = format!("0{whole}").parse().ok()?;
    let (mut digits, mut scale) = (0_i128, 1.0);
    for digit in fraction.bytes().map(|byte| i128::from(byte - b'0')) {
        if digits * 10 + digit > 1 << 63 {
            break;
        }
        (digits, scale) = (digits * 10 + digit, scale * 10.0);
    }
    Some(i128::from(whole) * size + (digits as f64 * (size as f64 / scale)) as i128)
}

impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total = self.0.unsigned_abs();
        let [micro, milli, second, minute, hour] =
            [MICROSECOND, MILLISECOND, SECOND, MINUTE, HOUR].map(i64::unsigned_abs);
        if self.0 < 0 {
            f.write_str("-")?;
        }
        if total >= hour {
            write!(f, "{}h", total / hour)?;
        }
        if total >= minute {
            write!(f, "{}m", total % hour / minute)?;
        }
        let units = [(second, "s"), (milli, "ms"), (micro, "\u{b5}s"), (1, "ns")];
        let largest = units.into_iter().find(|(size, _)| total >= *size);
        let (size, unit) = largest.unwrap_or((second, "s"));
        let (rest, digits) = (total % minute, size.ilog10() as usize);
        let number = format!("{}.{:0digits$}", rest / size, rest % size);
        let number = number.trim_end_matches('0').trim_end_matches('.');
        write!(f, "{number}{unit}")
    }
}

impl TryFrom<String> for Duration {
    type Error = InvalidDuration;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl Serialize for Duration {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prints_in_canonical_form() {
        let cases = [
            ("0", "0s"),
            ("10s", "10s"),
            ("60s", "1m0s"),
            ("90s", "1m30s"),
            ("-1.5h", "-1h30m0s"),
            ("1050ms", "1.05s"),
            (".25s", "250ms"),
            ("100ns", "100ns"),
        ];
        for (text, canonical) in cases {
            assert_eq!(text.parse::<Duration>().unwrap().to_string(), canonical);
        }
    }

    #[test]
    fn rejects_what_go_rejects() {
        for text in ["", "-", "30", "s", "1d", "1.2.3s", "1 s", "3000000h"] {
            assert_eq!(text.parse::<Duration>(), Err(InvalidDuration), "{text}");
        }
    }
}
