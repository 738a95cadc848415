//! The resumptions of a function are its counter, if it has one.

use super::function::{Function, signed};
use wasm_tally_plan::parts::resumptions::Resumptions;

pub(super) fn solve(function: &mut Function<'_>) -> u64 {
    let Ok(part) = function.part::<Resumptions>() else { return 0 };
    let counters = part.counters.slice(function.position, function.sums.region(part.first_cell));
    counters.first().map_or(0, |&sum| function.checked(signed(sum)))
}
