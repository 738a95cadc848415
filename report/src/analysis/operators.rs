//! A function's counts by operator, from which those of its lines and its inlined code follow.

use super::framing::Frames;
use super::original::Original;
use wasm_tally_profile::{ByteSite, FrameId, Kind, MethodProfile, Metric, Offset, total};

/// Tells whether `metric` is spent all over a function, and not only where it is entered.
pub(crate) fn is_divisible(metric: Metric) -> bool {
    matches!(metric.kind(), Some(Kind::Edge | Kind::Bytes))
}

/// Returns the operators of `method` that have any of `metric`, with that.
pub(crate) fn amounts_by_operator(
    metric: Metric,
    method: &MethodProfile,
    original: Option<&Original<'_>>,
) -> Vec<(Offset, u64)> {
    let mut amounts = match metric.kind() {
        Some(Kind::Edge) => instructions(method, original),
        Some(Kind::Bytes) => {
            let sites = method.byte_sites().unwrap_or_default().iter();
            let is_part = |site: &&ByteSite| {
                metric.parts().iter().any(|part| part.name() == site.operation.name())
            };
            sites.filter(is_part).map(|site| (site.offset, site.bytes)).collect()
        }
        _ => Vec::from_iter(metric.of(method).map(|count| (method.body().start, count))),
    };
    amounts.retain(|&(_, amount)| amount > 0);
    amounts
}

impl Frames<'_> {
    /// Returns the `metric` of the operators that lie in any of `subjects`.
    pub fn amount_within(&self, metric: Metric, subjects: &[FrameId]) -> u64 {
        let has_inlined =
            is_divisible(metric) && subjects.iter().any(|subject| subject.is_inlined());
        total(self.profile.methods().map(|method| match metric.of(method).unwrap_or(0) {
            whole if whole == 0 || subjects.contains(&method.id().into()) => whole,
            _ if !has_inlined => 0,
            _ => {
                let amounts = amounts_by_operator(metric, method, self.source).into_iter();
                total(
                    amounts
                        .filter(|each| self.is_within(method.id(), each.0, subjects))
                        .map(|each| each.1),
                )
            }
        }))
    }
}

/// Without the original, operators cannot be told apart, and each block stands for its own.
fn instructions(method: &MethodProfile, original: Option<&Original<'_>>) -> Vec<(Offset, u64)> {
    let Some(edges) = method.edges() else { return Vec::new() };
    match original.filter(|original| original.file(method.module()).is_some()) {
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
    }
}
