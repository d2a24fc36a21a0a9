//! Version constraints by the rules of `Masterminds/semver` v3.4, which are not Cargo's: a bare
//! version is exact, and a prerelease passes only an alternative that names one.

use crate::base::gotemplate::error::{Fault, Result, excerpt};
use crate::base::gotemplate::limits::Budget;
use crate::base::gotemplate::value::Version;

const SPACE: [char; 5] = [' ', '\t', '\n', '\x0c', '\r'];

/// Whether `version` meets any of the alternatives in `constraint`.
pub fn allows(constraint: &str, version: &Version, budget: &Budget) -> Result<bool> {
    // Each term may read the whole version.
    budget.scan(constraint.len().saturating_mul(version.original.len()))?;
    budget.step(constraint.len())?;
    // Go rewrites ranges as text, with odd results unless they are clearly separated.
    let has_range = constraint.split(SPACE).any(|word| word == "-");
    let odd_range = || Fault::unsupported(format!("the version range in {}", excerpt(constraint)));
    if has_range
        && constraint
            .split(SPACE)
            .any(|word| word != "||" && word.contains('|'))
    {
        return Err(odd_range());
    }
    let mut is_allowed = false;
    for alternative in constraint.split("||") {
        let Some(terms) = terms(alternative) else {
            let message = format!("{} is not a version constraint", excerpt(constraint));
            return Err(if has_range {
                odd_range()
            } else {
                Fault::invalid(message)
            });
        };
        is_allowed |= terms.iter().all(|term| term.allows(version))
            && (version.prerelease.is_empty()
                || terms.iter().any(|term| !term.bound.prerelease.is_empty()));
    }
    Ok(is_allowed)
}

/// Reads terms that are separated by commas or spaces.
fn terms(text: &str) -> Option<Vec<Term<'_>>> {
    let mut terms = Vec::new();
    for group in text.split(',') {
        let mut rest = group.trim_matches(SPACE);
        let mut words = rest.split(SPACE).filter(|word| !word.is_empty());
        if let (Some(low), Some("-"), Some(high)) = (words.next(), words.next(), words.next()) {
            terms.extend([Term::new(">=", low)?, Term::new("<=", high)?]);
            rest = rest
                .split_once(SPACE)?
                .1
                .split_once(high)?
                .1
                .trim_start_matches(SPACE);
        } else if rest.is_empty() {
            return None;
        }
        while !rest.is_empty() {
            let (operator, after) = rest.split_at(rest.find(|c| !"=!<>~^".contains(c))?);
            let after = after.trim_start_matches(SPACE);
            let (bound, after) = after.split_once(SPACE).unwrap_or((after, ""));
            terms.push(Term::new(operator, bound)?);
            rest = after.trim_start_matches(SPACE);
        }
    }
    Some(terms)
}

struct Term<'a> {
    operator: &'a str,
    /// The version, with zeros for the parts that are wild or left out.
    bound: Version,
    /// How many parts come before the first one that is wild or left out.
    given: usize,
}

impl<'a> Term<'a> {
    fn new(operator: &'a str, text: &str) -> Option<Self> {
        const OPERATORS: [&str; 12] = [
            "", "=", "!=", ">", "<", ">=", "=>", "<=", "=<", "~", "~>", "^",
        ];
        let text = text.strip_prefix('v').unwrap_or(text);
        let (numbers, suffix) = text.split_at(text.find(['-', '+']).unwrap_or(text.len()));
        let mut parts: Vec<_> = numbers.split('.').collect();
        let is_part = |part: &&str| {
            !part.is_empty()
                && part
                    .chars()
                    .all(|c| c.is_ascii_digit() || "xX*|".contains(c))
        };
        if !OPERATORS.contains(&operator) || parts.len() > 3 || !parts.iter().all(is_part) {
            return None;
        }
        let given = parts
            .iter()
            .take_while(|part| !matches!(**part, "x" | "X" | "*"))
            .count();
        parts.truncate(given);
        parts.resize(3, "0");
        let bound = Version::parse(&(parts.join(".") + suffix)).ok()?;
        Some(Self {
            operator,
            bound,
            given,
        })
    }

    fn allows(&self, version: &Version) -> bool {
        let order = version.compare(&self.bound);
        let order_of = |parts: usize| version.numbers[..parts].cmp(&self.bound.numbers[..parts]);
        let stays_within = |parts| order.is_ge() && order_of(parts).is_eq();
        match (self.operator, self.given, self.bound.numbers) {
            ("<", ..) => order.is_lt(),
            (">=" | "=>", ..) | ("~" | "~>", 0 | 3, [0, 0, 0]) | ("" | "=", 0, _) => order.is_ge(),
            (">", parts @ (1 | 2), _) => order_of(parts).is_gt(),
            (">", ..) => order.is_gt(),
            ("<=" | "=<", 3, _) => order.is_le(),
            ("<=" | "=<", 1, _) => order_of(1).is_le(),
            ("<=" | "=<", ..) => order_of(2).is_le(),
            ("!=", 1, _) => order_of(1).is_ne(),
            ("!=", 2, _) => order_of(2).is_ne() || version.prerelease != self.bound.prerelease,
            ("!=", ..) => order.is_ne(),
            ("" | "=", 3, _) => order.is_eq(),
            (_, 1, _) | ("^", _, [1..=u64::MAX, ..]) => stays_within(1),
            ("^", 0 | 3, [0, 0, _]) => stays_within(3),
            _ => stays_within(2),
        }
    }
}
