//! Kubernetes' limits on what rules may cost.
//!
//! Cost is counted in Kubernetes' units: about one for a variable, a field or a call, and one for
//! every ten characters that a function reads. Where we cannot tell what Kubernetes would count, we
//! count less, so that nothing is refused here that Cluster API accepts.

mod bounds;
mod estimate;
mod meter;
mod price;
#[cfg(test)]
mod tests;

pub use bounds::Occurrences;
pub use estimate::estimate;
pub use meter::{Exhausted, Meter};
pub use price::{LIST_COST, MAP_COST};

use crate::base::finding::{FieldPath, Wording};
use crate::base::openapi::Violation;

/// The highest estimate for a rule, over all the values that it may run on.
const RULE_ESTIMATE: u64 = 10_000_000;
/// The highest sum of the estimates in one schema.
const SCHEMA_ESTIMATE: u64 = 100_000_000;

/// The estimates of the expressions in one schema.
#[derive(Debug, Default)]
pub struct Estimates(Vec<(FieldPath, u64)>);

impl Estimates {
    pub fn add(&mut self, expression: FieldPath, cost: u64) {
        self.0.push((expression, cost));
    }

    /// Reports each expression that costs too much. If only their total is too high, it reports the
    /// most expensive one.
    pub fn faults(self) -> Vec<Violation> {
        let total = (self.0.iter()).fold(0, |sum: u64, (_, cost)| sum.saturating_add(*cost));
        let (over, within): (Vec<_>, Vec<_>) =
            (self.0.into_iter()).partition(|(_, cost)| *cost > RULE_ESTIMATE);
        if over.is_empty() && total > SCHEMA_ESTIMATE {
            let dearest = within.into_iter().max_by_key(|(_, cost)| *cost);
            let subject =
                "the estimated cost of all the schema's rules, of which this rule costs the most,";
            let fault = |(field, _)| fault(field, subject, total, SCHEMA_ESTIMATE);
            return dearest.map(fault).into_iter().collect();
        }
        let fault = |(field, cost)| fault(field, "the estimated cost", cost, RULE_ESTIMATE);
        over.into_iter().map(fault).collect()
    }
}

fn fault(field: FieldPath, subject: &str, cost: u64, budget: u64) -> Violation {
    let message =
        format!("{subject} exceeds Kubernetes' budget of {budget}: it is at least {cost}");
    let help = "set or lower maxItems, maxProperties and maxLength on what the rule reads and on \
                the lists and maps above it, or nest fewer loops";
    Violation {
        help: Some(help.to_owned()),
        ..Violation::new(field, message).worded(Wording::Sentence)
    }
}
