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
            // Only a trap makes the operators of one block differ, and a search for each is slow.
            let (mut blocks, mut counts) =
                (edges.blocks().zip(edges.instructions_by_block()).peekable(), Vec::new());
            for (offset, _) in counted {
                while blocks.next_if(|((block, _), _)| block.last < offset).is_some() {}
                let Some(&((block, runs), (_, executed))) = blocks.peek() else { break };
                let is_whole = block.start <= offset
                    && runs.checked_mul(block.weight.into()) == Some(executed);
                counts.push((offset, if is_whole { runs } else { edges.count_at(offset) }));
            }
            counts
        }
        None => edges.instructions_by_block().collect(),
    };
    counts.retain(|&(_, count)| count > 0);
    counts
}
