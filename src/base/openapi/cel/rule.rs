//! One rule: its expression, its message and the field that it reports a failure at.

use kube_cel::cel::{self, ExecutionError, IdedExpr};
use serde_json::Value;

use super::cost::{self, Estimates, Exhausted, Meter, Occurrences};
use super::evaluate::evaluate;
use super::{Skipped, functions, syntax};
use crate::base::finding::{FieldPath, Wording};
use crate::base::openapi::Violation;
use crate::base::openapi::walk::field_schema;

#[derive(Debug)]
pub struct Rule {
    /// The rule's path in the schema.
    at: FieldPath,
    source: String,
    /// The expression, or why we cannot evaluate it.
    expression: Result<IdedExpr, String>,
    message: Option<String>,
    message_expression: Option<IdedExpr>,
    blamed: FieldPath,
    /// Whether the rule compares with an old value, and runs only if there is one.
    pub needs_old_self: bool,
    /// Whether the rule asks to run even without an old value, which only a CRD's rule can do.
    has_optional_old_self: bool,
}

type Observed<'a> = (&'a Value, &'a cel::Value);

pub enum Outcome {
    Holds,
    Broken(Violation),
    Unknown(Skipped),
}

impl Rule {
    /// Compiles a rule of `schema`.
    pub fn compile(
        rule: &Value,
        schema: &Value,
        at: FieldPath,
        in_list: bool,
    ) -> Result<Self, Violation> {
        let text = |key: &str| {
            rule[key]
                .as_str()
                .map(str::trim)
                .filter(|text| !text.is_empty())
        };
        let invalid = |key: &str, message: &str| {
            Violation::new(at.clone().key(key), message).worded(Wording::Unknown)
        };
        let source = text("rule").ok_or_else(|| invalid("rule", "must not be empty"))?;
        let parse = |key: &str, expression: &str| match syntax::parse(expression, schema) {
            Ok(parsed) => Ok(Ok(parsed)),
            Err(syntax::Fault::Unsupported(reason)) => Ok(Err(reason)),
            Err(syntax::Fault::Invalid(message)) => Err(invalid(key, &message)),
        };
        if text("message").unwrap_or(source).contains(['\n', '\r']) {
            return Err(invalid(
                "message",
                "must be one line, and must be set if the rule has several lines",
            ));
        }
        let blamed =
            blamed_field(text("fieldPath").unwrap_or_default(), schema).ok_or_else(|| {
                invalid(
                    "fieldPath",
                    "must lead to a field of the schema, such as .name",
                )
            })?;
        let message_expression =
            text("messageExpression").map(|text| parse("messageExpression", text));
        let message_expression = message_expression.transpose()?.and_then(Result::ok);
        let expression = parse("rule", source)?;
        let has_optional_old_self = rule["optionalOldSelf"] == true;
        let reads_old = |parsed: &IdedExpr| parsed.references().has_variable("oldSelf");
        let needs_old_self = expression.as_ref().is_ok_and(reads_old) && !has_optional_old_self;
        if needs_old_self && in_list {
            let message = "oldSelf cannot be used below the items of a list";
            return Err(invalid("rule", message));
        }
        Ok(Self {
            at,
            source: source.split_whitespace().collect::<Vec<_>>().join(" "),
            expression,
            message: text("message").map(str::to_owned),
            message_expression,
            blamed,
            needs_old_self,
            has_optional_old_self,
        })
    }

    /// Adds the rule's estimated cost over all the values of `schema`, and its message's cost for
    /// one value.
    pub fn estimate(&self, schema: &Value, values: Occurrences, estimates: &mut Estimates) {
        let of = |expression| {
            stacker::maybe_grow(syntax::STACK, syntax::STACK, || {
                cost::estimate(expression, schema)
            })
        };
        if let Ok(expression) = &self.expression {
            let cost = of(expression).saturating_mul(values.of(schema));
            estimates.add(self.at.clone().key("rule"), cost);
        }
        if let Some(expression) = &self.message_expression {
            estimates.add(self.at.clone().key("messageExpression"), of(expression));
        }
    }

    /// Checks `new`, which replaces `old`. Each holds a JSON value and the same value as the rule
    /// sees it.
    pub fn evaluate(&self, new: Observed, old: Option<Observed>, meter: &mut Meter) -> Outcome {
        let expression = match &self.expression {
            Ok(expression) => expression,
            Err(reason) => return self.unknown(reason.clone()),
        };
        let absent = self
            .has_optional_old_self
            .then(|| functions::optional(None));
        let old_self = absent.as_ref().or(old.map(|(_, seen)| seen));
        let mut variables = vec![("self", new.1)];
        variables.extend(old_self.map(|seen| ("oldSelf", seen)));
        let result = evaluate(expression, &variables, meter);
        // Kubernetes refuses a value on which a rule fails to run. The interpreter's own words
        // for such a failure would quote the value.
        let cause = match result {
            _ if let Some(limit) = meter.exhausted() => match limit {
                Exhausted::RunCost | Exhausted::ValueCost => limit.to_string(),
                Exhausted::RunWork | Exhausted::ValueWork => {
                    return self.unknown(limit.to_string());
                }
            },
            Ok(cel::Value::Bool(true)) => return Outcome::Holds,
            Ok(cel::Value::Bool(false)) => {
                let values = [new.0, old.map_or(&Value::Null, |(value, _)| value)];
                let message = self.message(&variables, values, meter);
                return Outcome::Broken(
                    Violation::new(self.blamed.clone(), message).worded(Wording::Unknown),
                );
            }
            Ok(_) => "its result is not a boolean".to_owned(),
            Err(ExecutionError::NoSuchKey(_)) => "it reads a field that is not set".to_owned(),
            Err(ExecutionError::IndexOutOfBounds(_)) => {
                "it reads past the end of a list".to_owned()
            }
            Err(ExecutionError::Overflow(..)) => "a number overflows".to_owned(),
            Err(ExecutionError::DivisionByZero(_) | ExecutionError::RemainderByZero(_)) => {
                "it divides by zero".to_owned()
            }
            Err(ExecutionError::FunctionError { function, .. }) => {
                format!("{function}() refuses the value")
            }
            Err(ExecutionError::UndeclaredReference(name)) => {
                return self.unknown(format!("topopatch does not know `{name}`"));
            }
            Err(_) => {
                let reason = "topopatch does not support one of its operations on these types";
                return self.unknown(reason.to_owned());
            }
        };
        Outcome::Broken(
            Violation::new(
                "",
                format!("the rule `{}` fails, because {cause}", self.source),
            )
            .worded(Wording::Sentence),
        )
    }

    /// A computed message is not used if it quotes the new or the old value, which may be a
    /// credential.
    fn message(
        &self,
        variables: &[(&str, &cel::Value)],
        values: [&Value; 2],
        meter: &mut Meter,
    ) -> String {
        let computed = self
            .message_expression
            .as_ref()
            .map(|expression| evaluate(expression, variables, meter));
        match computed {
            Some(Ok(cel::Value::String(text)))
                if !text.trim().is_empty()
                    && !text.contains('\n')
                    && !values.iter().any(|value| quotes(&text, value)) =>
            {
                text.to_string()
            }
            _ => self
                .message
                .clone()
                .unwrap_or_else(|| format!("must satisfy the rule `{}`", self.source)),
        }
    }

    fn unknown(&self, reason: String) -> Outcome {
        Outcome::Unknown(Skipped {
            field: self.at.clone().key("rule"),
            rule: self.source.clone(),
            reason,
        })
    }
}

fn quotes(message: &str, value: &Value) -> bool {
    match value {
        // One or two letters would occur in any message.
        Value::String(text) => text.len() > 2 && message.contains(text),
        Value::Array(items) => items.iter().any(|item| quotes(message, item)),
        Value::Object(fields) => fields.values().any(|field| quotes(message, field)),
        _ => false,
    }
}

/// Reads a `fieldPath` such as `.a['b.c']`, which must lead to something that `schema` declares.
fn blamed_field(mut rest: &str, mut schema: &Value) -> Option<FieldPath> {
    let mut field = FieldPath::default();
    while !rest.is_empty() {
        let name;
        (name, rest) = if let Some(quoted) = rest.strip_prefix("['") {
            quoted.split_once("']")?
        } else {
            let plain = rest.strip_prefix('.')?;
            plain.split_at(plain.find(['.', '[']).unwrap_or(plain.len()))
        };
        schema = field_schema(schema, name)?;
        field = field.key(name);
    }
    Some(field)
}
