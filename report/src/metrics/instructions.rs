//! Instructions executed, which follow from the edge counts.

use super::counted::{Amounts, ByFunction, Counted, Unit};
use crate::original::Original;
use wasm_tally_profile::{Kind, MethodProfile, PathMetric};

pub(crate) const INSTRUCTIONS: Counted = Counted {
    id: PathMetric::Instructions,
    unit: Unit::Count,
    by_function: Some(ByFunction {
        kind: Kind::Edge,
        own: MethodProfile::instructions,
        by_operator,
    }),
};

/// Without the original, operators cannot be told apart, and each block stands for its own.
fn by_operator(method: &MethodProfile, original: Option<&Original<'_>>) -> Amounts {
    let Some(edges) = method.edges() else { return Vec::new() };
    let mut counts: Vec<_> = match original {
        Some(original) => {
            let counted = original.operators(method).into_iter().filter(|operator| operator.1);
            // Most blocks never ran, and need no search.
            let mut ran =
                edges.blocks().filter(|&(_, runs)| runs > 0).map(|(block, _)| block).peekable();
            let has_run = |&(offset, _): &(_, _)| {
                while ran.next_if(|block| block.last < offset).is_some() {}
                ran.peek().is_some_and(|block| block.start <= offset)
            };
            counted.filter(has_run).map(|(offset, _)| (offset, edges.count_at(offset))).collect()
        }
        None => edges.instructions_by_block().collect(),
    };
    counts.retain(|&(_, count)| count > 0);
    counts
}
