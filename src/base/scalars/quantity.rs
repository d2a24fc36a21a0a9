//! Kubernetes resource quantities.
//!
//! The `kube_quantity` crate rounds `1.5Gi` down and loses digits above 2^53, and a different
//! spelling in a template replaces machines, so the arithmetic here is exact.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

const NANOS_PER_UNIT: i128 = 1_000_000_000;
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum InvalidQuantity {
    #[error("must be a quantity such as 4Gi or 500m")]
    Syntax,
    #[error("is too large or has too many digits")]
    Range,
}

#[derive(Clone, Copy, Debug)]
enum Notation {
    Binary,
    Decimal,
    Exponent,
}

/// An amount such as `4Gi`. It prints in Kubernetes' canonical form, so `4096Mi` prints as `4Gi`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Quantity {
    nanos: i128,
    notation: Notation,
}

impl Quantity {
    /// The grammar of a quantity, for schemas.
    pub(crate) const PATTERN: &str = r"^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$";

    pub(crate) const fn gibibytes(count: i128) -> Self {
        Self {
            nanos: (count << 30) * NANOS_PER_UNIT,
            notation: Notation::Binary,
        }
    }

    /// Reads a field of a template, where a quantity may also be a bare number.
    pub(crate) fn from_json(value: &Value) -> Result<Self, InvalidQuantity> {
        match value {
            Value::String(text) => text.parse(),
            other => other.to_string().parse(),
        }
    }

    pub(crate) fn is_positive(self) -> bool {
        self.nanos > 0
    }

    pub(crate) fn is_negative(self) -> bool {
        self.nanos < 0
    }

    /// The amount in thousandths, rounded down.
    pub(crate) fn millis(self) -> i128 {
        self.nanos / 1_000_000
    }

    pub(crate) fn is_less_than(self, other: Self) -> bool {
        self.nanos < other.nanos
    }
}

impl FromStr for Quantity {
    type Err = InvalidQuantity;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let suffix = unsigned.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let number = &unsigned[..unsigned.len() - suffix.len()];
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if fraction.contains('.') || (whole.is_empty() && fraction.is_empty()) {
            return Err(InvalidQuantity::Syntax);
        }
        let (notation, factor, exponent) = read_suffix(suffix).ok_or(InvalidQuantity::Syntax)?;
        let nanos = to_nanos(whole, fraction, factor, exponent).ok_or(InvalidQuantity::Range)?;
        let nanos = if text.starts_with('-') { -nanos } else { nanos };
        Ok(Self { nanos, notation })
    }
}

/// The notation of a suffix, and the factor and the power of ten that it stands for.
fn read_suffix(suffix: &str) -> Option<(Notation, i128, i32)> {
    if let Some((_, exponent)) = decimal_suffixes().find(|(name, _)| *name == suffix) {
        return Some((Notation::Decimal, 1, exponent));
    }
    if let Some(power) = BINARY_SUFFIXES.iter().position(|name| *name == suffix) {
        return Some((Notation::Binary, 1 << (10 * power), 0));
    }
    let exponent: i16 = suffix.strip_prefix(['e', 'E'])?.parse().ok()?;
    Some((Notation::Exponent, 1, exponent.into()))
}

fn decimal_suffixes() -> impl Iterator<Item = (&'static str, i32)> {
    DECIMAL_SUFFIXES.into_iter().zip((-9..).step_by(3))
}

/// Rounds up, as Kubernetes does. `None` if the amount does not fit a signed 64-bit integer.
fn to_nanos(whole: &str, fraction: &str, factor: i128, exponent: i32) -> Option<i128> {
    let fraction = fraction.trim_end_matches('0');
    let digits: i128 = format!("0{whole}{fraction}").parse().ok()?;
    let amount = digits.checked_mul(factor)?;
    let shift = exponent + 9 - i32::try_from(fraction.len()).ok()?;
    let scale = 10_i128.checked_pow(shift.unsigned_abs())?;
    let nanos = if shift >= 0 {
        amount.checked_mul(scale)?
    } else {
        amount / scale + i128::from(amount % scale != 0)
    };
    (nanos <= i128::from(i64::MAX) * NANOS_PER_UNIT).then_some(nanos)
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.nanos == 0 {
            return f.write_str("0");
        }
        let units = self.nanos / NANOS_PER_UNIT;
        let is_whole = self.nanos % NANOS_PER_UNIT == 0;
        if matches!(self.notation, Notation::Binary) && is_whole && units.abs() >= 1024 {
            let power = units.trailing_zeros() as usize / 10;
            return write!(f, "{}{}", units >> (10 * power), BINARY_SUFFIXES[power]);
        }
        let mut mantissa = self.nanos;
        for (suffix, exponent) in decimal_suffixes() {
            if mantissa % 1000 != 0 {
                return match self.notation {
                    Notation::Exponent if exponent != 0 => write!(f, "{mantissa}e{exponent}"),
                    _ => write!(f, "{mantissa}{suffix}"),
                };
            }
            mantissa /= 1000;
        }
        // Parsing refuses amounts from 10^19 on, so the loop always returns.
        Err(fmt::Error)
    }
}

impl TryFrom<String> for Quantity {
    type Error = InvalidQuantity;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl Serialize for Quantity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl JsonSchema for Quantity {
    fn schema_name() -> Cow<'static, str> {
        "Quantity".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "pattern": Self::PATTERN})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prints_the_canonical_form() {
        let cases = [
            ("4096Mi", "4Gi"),
            ("0.25Ti", "256Gi"),
            ("1.5Gi", "1536Mi"),
            ("0.1Gi", "107374182400m"),
            ("0.5Ki", "512"),
            ("1Ei", "1Ei"),
            ("-2048Ki", "-2Mi"),
            ("0.5", "500m"),
            (".5", "500m"),
            ("5.", "5"),
            ("4000M", "4G"),
            ("4294967296", "4294967296"),
            ("9007199254740993", "9007199254740993"),
            ("40e8", "4e9"),
            ("1E", "1E"),
            ("1e1", "10"),
            ("0.1n", "1n"),
            ("0Gi", "0"),
        ];
        for (text, canonical) in cases {
            assert_eq!(text.parse::<Quantity>().unwrap().to_string(), canonical);
        }
    }

    #[test]
    fn rejects_what_is_no_quantity_or_out_of_range() {
        for text in ["", ".", "Gi", "4GB", "4 Gi", "1.2.3", "--1", "1e1.5", "4gi"] {
            let error = text.parse::<Quantity>().unwrap_err();
            assert_eq!(error, InvalidQuantity::Syntax, "{text}");
        }
        for text in ["8Ei", "1e19", "1e999", &"9".repeat(60)] {
            let error = text.parse::<Quantity>().unwrap_err();
            assert_eq!(error, InvalidQuantity::Range, "{text}");
        }
    }

    #[test]
    fn printing_keeps_the_amount() {
        let mut rng = fastrand::Rng::with_seed(1);
        let suffixes = [
            &BINARY_SUFFIXES[..5],
            &DECIMAL_SUFFIXES[..8],
            &["e3", "E-2"],
        ]
        .concat();
        for _ in 0..2000 {
            let suffix = rng.choice(&suffixes).unwrap();
            let text = format!("{}.{}{suffix}", rng.u32(..5000), rng.u32(..100));
            let quantity: Quantity = text.parse().unwrap();
            let again: Quantity = quantity.to_string().parse().unwrap();
            assert_eq!(again.nanos, quantity.nanos, "{text}");
        }
    }
}
