//! Defaults, type tests and `fail`.

use crate::base::gotemplate::error::Fault;
use crate::base::gotemplate::functions::{Function, fixed, variadic};
use crate::base::gotemplate::value::Value;

pub const FUNCTIONS: &[Function] = &[
    variadic("default", 1, |c| {
        Ok(c.any(usize::from(c.any(1).is_true())).stored())
    }),
    fixed("empty", 1, |c| Ok((!c.any(0).is_true()).into())),
    variadic("coalesce", 0, |c| {
        Ok(c.values
            .iter()
            .find(|value| value.is_true())
            .cloned()
            .unwrap_or(Value::Nil))
    }),
    variadic("all", 0, |c| Ok(c.values.iter().all(Value::is_true).into())),
    variadic("any", 0, |c| Ok(c.values.iter().any(Value::is_true).into())),
    fixed("ternary", 3, |c| {
        Ok(c.any(usize::from(!c.bool(2)?)).stored())
    }),
    fixed("fail", 1, |c| Err(Fault::invalid(c.str(0)?))),
    fixed("typeOf", 1, |c| c.heap.string(c.any(0).type_name())),
    fixed("typeIs", 2, |c| {
        Ok((c.str(0)? == c.any(1).type_name()).into())
    }),
    fixed("typeIsLike", 2, |c| {
        let (wanted, name) = (c.str(0)?, c.any(1).type_name());
        Ok((wanted == name || Some(wanted) == name.strip_prefix('*')).into())
    }),
    fixed("kindOf", 1, |c| c.heap.string(c.any(0).kind())),
    fixed("kindIs", 2, |c| Ok((c.str(0)? == c.any(1).kind()).into())),
    fixed("deepEqual", 2, |c| {
        Ok(c.any(0).deep_equal(c.any(1), c.heap)?.into())
    }),
];
