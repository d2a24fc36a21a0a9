//! Float arithmetic. Sprig does it in decimal, so `addf 0.1 0.2` is exactly 0.3.

use num_bigint::{BigInt, Sign};

use super::convert::to_float;
use crate::base::gotemplate::error::{Fault, Result};
use crate::base::gotemplate::format;
use crate::base::gotemplate::functions::{Call, Function, fixed, variadic};
use crate::base::gotemplate::value::Value;

/// The decimal places of a quotient.
const QUOTIENT_PLACES: i32 = 16;
/// Room for the sum of the largest float64 and the smallest.
const MOST_DIGITS: u32 = 1000;

pub const FUNCTIONS: &[Function] = &[
    variadic("addf", 0, |c| fold(c, c.rest(1), add)),
    fixed("add1f", 1, |c| fold(c, &[Value::Int(1)], add)),
    variadic("subf", 1, |c| {
        fold(c, c.rest(1), |a, b| {
            add(
                a,
                &Decimal {
                    digits: -&b.digits,
                    ..*b
                },
            )
        })
    }),
    variadic("mulf", 1, |c| {
        fold(c, c.rest(1), |a, b| {
            Ok(Decimal {
                digits: &a.digits * &b.digits,
                exponent: a.exponent + b.exponent,
            })
        })
    }),
    variadic("divf", 1, |c| fold(c, c.rest(1), divide)),
];

/// `digits` times ten to the power of `exponent`.
struct Decimal {
    digits: BigInt,
    exponent: i32,
}

impl Decimal {
    fn new(value: &Value) -> Result<Self> {
        let number = to_float(value)?;
        if !number.is_finite() {
            return Err(Fault::invalid(format!("cannot calculate with {number}")));
        }
        let (digits, first) = format::shortest(number.abs());
        let magnitude = digits
            .bytes()
            .fold(BigInt::ZERO, |total, digit| total * 10 + (digit - b'0'));
        let exponent = digits
            .bytes()
            .skip(1)
            .fold(first, |exponent, _| exponent - 1);
        Ok(Self {
            digits: if number < 0.0 { -magnitude } else { magnitude },
            exponent,
        })
    }

    /// The digits of the same number, written with a lower exponent.
    fn digits_at(&self, exponent: i32) -> BigInt {
        &self.digits * BigInt::from(10).pow(self.exponent.abs_diff(exponent))
    }
}

fn fold(
    call: &Call,
    others: &[Value],
    combine: fn(&Decimal, &Decimal) -> Result<Decimal>,
) -> Result<Value> {
    let mut total = Decimal::new(call.any(0))?;
    for value in others {
        let operand = Decimal::new(value)?;
        call.heap
            .budget
            .step(20 + total.exponent.abs_diff(operand.exponent) as usize / 4)?;
        total = combine(&total, &operand)?;
        if total.digits.bits() / 4 > MOST_DIGITS.into()
            || total.exponent.unsigned_abs() > MOST_DIGITS
        {
            return Err(Fault::unsupported(format!(
                "numbers of more than {MOST_DIGITS} digits"
            )));
        }
    }
    Ok(format!("{}e{}", total.digits, total.exponent)
        .parse()
        .map_or(Value::Nil, Value::Float))
}

#[expect(clippy::unnecessary_wraps, reason = "it has the signature of `divide`")]
fn add(a: &Decimal, b: &Decimal) -> Result<Decimal> {
    let exponent = a.exponent.min(b.exponent);
    Ok(Decimal {
        digits: a.digits_at(exponent) + b.digits_at(exponent),
        exponent,
    })
}

/// Rounds a half away from zero.
fn divide(a: &Decimal, b: &Decimal) -> Result<Decimal> {
    if b.digits.sign() == Sign::NoSign {
        return Err(Fault::invalid("division by zero"));
    }
    let exponent = a.exponent.min(b.exponent);
    let (dividend, divisor) = (
        a.digits_at(exponent - QUOTIENT_PLACES),
        b.digits_at(exponent),
    );
    let magnitude =
        (dividend.magnitude() * 2_u8 + divisor.magnitude()) / (divisor.magnitude() * 2_u8);
    let digits = BigInt::from_biguint(dividend.sign() * divisor.sign(), magnitude);
    Ok(Decimal {
        digits,
        exponent: -QUOTIENT_PLACES,
    })
}
