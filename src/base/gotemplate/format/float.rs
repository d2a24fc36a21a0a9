//! The digits of a finite float that is not negative, in Go's `e`, `f` and `g` forms.

/// The fewest digits that read back as `number`, and the power of ten of the first.
pub fn shortest(number: f64) -> (String, i32) {
    let fewest = split(&format!("{number:e}"));
    // Rust breaks a tie between two such strings upwards, and Go towards the even one, as
    // Rust does when it is given a precision.
    let even = format!("{number:.*e}", fewest.0.len() - 1);
    if even.parse() == Ok(number) {
        split(&even)
    } else {
        fewest
    }
}

fn rounded(number: f64, decimals: usize) -> (String, i32) {
    split(&format!("{number:.decimals$e}"))
}

fn split(scientific: &str) -> (String, i32) {
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or((scientific, "0"));
    (mantissa.replace('.', ""), exponent.parse().unwrap_or(0))
}

/// `%e`.
pub fn scientific(number: f64, decimals: usize) -> String {
    let (digits, exponent) = rounded(number, decimals);
    with_exponent(&digits, exponent)
}

/// `%g`, which is also `%v`. With no precision, a million is already `1e+06`.
pub fn general(number: f64, precision: Option<usize>) -> String {
    let precision = precision.map(|digits| digits.max(1));
    let (digits, exponent) = precision.map_or_else(|| shortest(number), |p| rounded(number, p - 1));
    let digits = &digits[..digits.trim_end_matches('0').len().max(1)];
    match usize::try_from(exponent) {
        Ok(power) if power >= precision.unwrap_or(6) => with_exponent(digits, exponent),
        Err(_) if exponent < -4 => with_exponent(digits, exponent),
        _ => positional(digits, exponent),
    }
}

fn with_exponent(digits: &str, exponent: i32) -> String {
    format!("{}e{exponent:+03}", positional(digits, 0))
}

/// Writes digits with no exponent, where the first has the given power of ten.
pub fn positional(digits: &str, exponent: i32) -> String {
    let magnitude = exponent.unsigned_abs() as usize;
    if exponent < 0 {
        format!("0.{}{digits}", "0".repeat(magnitude - 1))
    } else if digits.len() > magnitude + 1 {
        format!("{}.{}", &digits[..=magnitude], &digits[magnitude + 1..])
    } else {
        format!("{digits:0<width$}", width = magnitude + 1)
    }
}
