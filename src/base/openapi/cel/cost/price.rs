//! What a call costs, by the sizes of its operands: the largest ones for an estimate, and the
//! actual ones at run time.

use kube_cel::cel::common::ast::operators;

/// The cost of building a list.
pub const LIST_COST: u64 = 10;
pub const MAP_COST: u64 = 30;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    /// A string, or bytes.
    Text,
    List,
    /// A map or an object.
    Map,
    Scalar,
    #[default]
    Unknown,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Operand {
    pub kind: Kind,
    /// The size in characters, items or entries.
    pub size: u64,
}

/// The cost of reading this many characters.
pub fn scan(size: u64) -> u64 {
    size.div_ceil(10)
}

/// The kind of an operator's operands, which is the same for both.
pub fn shared_kind(left: Operand, right: Operand) -> Kind {
    match left.kind {
        Kind::Unknown => right.kind,
        known => known,
    }
}

/// `first` is a method's receiver. An operand that the call lacks is the default one.
pub fn price(function: &str, is_method: bool, [first, second]: [Operand; 2]) -> u64 {
    let new_list = |items: u64| items.saturating_add(LIST_COST + 1);
    let comparison = scan(first.size.min(second.size));
    let pairs = first.size.saturating_mul(second.size);
    match function {
        operators::EQUALS | operators::NOT_EQUALS | "startsWith" | "endsWith" => comparison,
        operators::LESS
        | operators::LESS_EQUALS
        | operators::GREATER
        | operators::GREATER_EQUALS => match shared_kind(first, second) {
            Kind::Scalar => 1,
            Kind::Text => comparison,
            _ => comparison.min(1),
        },
        operators::ADD => match shared_kind(first, second) {
            Kind::Text => scan(first.size.saturating_add(second.size)),
            Kind::Unknown => 0,
            _ => 1,
        },
        operators::IN => match second.kind {
            Kind::List => second.size,
            Kind::Map => 1,
            _ => 0,
        },
        "contains" => scan(first.size).saturating_mul(scan(second.size)),
        "matches" | "find" | "findAll" if is_method => {
            scan(first.size.saturating_add(1)).saturating_mul(second.size.div_ceil(4))
        }
        "replace" | "split" | "ip.isCanonical" => scan(first.size.saturating_mul(2)),
        "ip" if is_method => 1,
        "bytes" if first.kind != Kind::Text => 0,
        "bytes" | "cidr" | "format" | "ip" | "isCIDR" | "isIP" | "isQuantity" | "isSemver"
        | "lowerAscii" | "quantity" | "semver" | "strings.quote" | "substring" | "trim"
        | "upperAscii" | "url" => scan(first.size),
        "string" if first.kind != Kind::Scalar => first.size.min(1),
        "containsIP" | "containsCIDR" if second.kind == Kind::Text => 1 + scan(second.size),
        "validate" => scan(second.size),
        "sets.contains" | "sets.intersects" => pairs.saturating_add(1),
        "sets.equivalent" => pairs.saturating_mul(2).saturating_add(1),
        "distinct" | "sort" => new_list(first.size.saturating_pow(2).saturating_mul(2)),
        "reverse" if first.kind == Kind::List => new_list(first.size),
        _ => 1,
    }
}

/// Whether `function` pays for each item of its receiver, by that item's size.
pub fn visits_items(function: &str) -> bool {
    matches!(
        function,
        "indexOf" | "isSorted" | "lastIndexOf" | "max" | "min" | "sum"
    )
}
