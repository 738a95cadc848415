//! The code that never ran inside functions that did.

use std::cmp::Reverse;
use wasm_tally_profile::{Kind, MethodProfile, Offset, Profile};

/// Blocks in a row, none of which ran.
pub(crate) struct Stretch<'a> {
    pub method: &'a MethodProfile,
    pub start: Offset,
    pub bytes: u64,
}

/// Returns them all, the largest first, if edges were counted.
pub(crate) fn unused_stretches(profile: &Profile) -> Option<Vec<Stretch<'_>>> {
    profile.kinds().contains(Kind::Edge).then_some(())?;
    let mut stretches = Vec::new();
    for method in profile.methods() {
        let blocks = method.edges().into_iter().flat_map(|edges| edges.blocks());
        let starts = blocks.map(|(block, runs)| (block.start, runs > 0));
        let mut open = None;
        for (offset, has_run) in starts.chain([(method.body().end, true)]) {
            if !has_run {
                open.get_or_insert(offset);
            } else if let Some(start) = open.take() {
                let bytes = offset.0.saturating_sub(start.0).into();
                stretches.push(Stretch { method, start, bytes });
            }
        }
    }
    stretches.sort_by_key(|stretch| Reverse(stretch.bytes));
    Some(stretches)
}
