//! Which operators can trap on an out-of-bounds access.

use wasmparser::{MemArg, Operator};

/// How an operator reaches a memory or a table.
///
/// Compilers merge a load into the instruction that uses its value, and then report its trap at
/// that user. These classes are what it takes to find the load again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Reads memory once.
    Load,
    /// Writes memory once.
    Store,
    /// An atomic update or a bulk operator, which may become several machine accesses.
    Compound,
    /// Any operator that checks a table's bounds.
    Table,
}

impl Access {
    /// Classifies `operator`.
    pub fn of(operator: &Operator<'_>) -> Option<Self> {
        let mnemonic = mnemonic(operator);
        let has = |parts: &[&str]| parts.iter().any(|part| mnemonic.contains(part));
        if has(&["_load"]) {
            Some(Self::Load)
        } else if has(&["_store"]) {
            Some(Self::Store)
        } else if has(&[
            "_atomic_",
            "memory_copy",
            "memory_fill",
            "memory_init",
            "new_data",
            "init_data",
        ]) {
            Some(Self::Compound)
        } else if has(&[
            "table_get",
            "table_set",
            "table_copy",
            "table_fill",
            "table_init",
            "_indirect",
            "_elem",
        ]) {
            Some(Self::Table)
        } else {
            None
        }
    }

    /// Tells whether this is an access to a memory rather than a table.
    pub fn is_memory(self) -> bool {
        matches!(self, Self::Load | Self::Store | Self::Compound)
    }
}

/// Tells whether `operator` branches, calls, or begins or ends a label's scope.
pub fn is_control(operator: &Operator<'_>) -> bool {
    const PREFIXES: [&str; 11] = [
        "br",
        "if",
        "else",
        "end",
        "loop",
        "call",
        "return",
        "throw",
        "unreachable",
        "try",
        "catch",
    ];
    PREFIXES.iter().any(|prefix| mnemonic(operator).starts_with(prefix))
}

/// Returns the operator's name in wasmparser, such as `i32_load8_s`. There are over a hundred
/// memory operators, and their names classify them more safely than a list would.
pub fn mnemonic(operator: &Operator<'_>) -> &'static str {
    macro_rules! name_each {
        ($(@$proposal:ident $op:ident $({ $($field:ident: $ty:ty),* })? => $visit:ident ($($arity:tt)*))*) => {
            match operator {
                $(Operator::$op { .. } => stringify!($visit).trim_start_matches("visit_"),)*
                _ => "",
            }
        };
    }
    wasmparser::for_each_operator!(name_each)
}

/// Returns the memory, the offset and the width of a load, a store or an atomic operator.
pub fn memory_operand(operator: &Operator<'_>) -> Option<MemArg> {
    macro_rules! operand_of_each {
        (@field memarg $value:ident) => { Some(*$value) };
        (@field $other:ident $value:ident) => {{ _ = $value; None }};
        ($(@$proposal:ident $op:ident $({ $($field:ident: $ty:ty),* })? => $visit:ident ($($arity:tt)*))*) => {
            match operator {
                $(Operator::$op $({ $($field),* })? => None$($(.or(operand_of_each!(@field $field $field)))*)?,)*
                _ => None,
            }
        };
    }
    wasmparser::for_each_operator!(operand_of_each)
}
