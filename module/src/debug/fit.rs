//! Tells whether debug information still describes the code. A tool that changes code but copies
//! custom sections leaves information that reads well, and names the wrong lines.

use crate::Offset;
use crate::core_module::CoreModule;
use std::ops::Range;

/// How well DWARF fits a module.
pub(super) enum Fit {
    /// It can be trusted, except for these function bodies, which are in order.
    AllBut(Vec<Range<Offset>>),
    Stale,
}

/// Judges the ranges of code that DWARF's units claim. Each must begin and end with a function.
pub(super) fn of_ranges(module: &CoreModule<'_>, claims: Vec<Range<Offset>>) -> Fit {
    /// With more misfits than one in this many, those that do fit may do so by chance.
    const TOLERANCE: usize = 10;
    let bodies = &module.bodies;
    let total = claims.len();
    let (mut misfits, mut is_doubted) = (0, vec![false; bodies.len()]);
    for claim in claims {
        let first = bodies.partition_point(|body| body.end <= claim.start.as_usize());
        let last = bodies.partition_point(|body| body.end < claim.end.as_usize());
        // Tools differ on whether a function begins at its size, its locals or its first operator.
        let begins_well = first < bodies.len()
            && module
                .body(first)
                .get_operators_reader()
                .is_ok_and(|operators| claim.start.as_usize() <= operators.original_position());
        if !(begins_well && bodies.get(last).is_some_and(|body| body.end == claim.end.as_usize())) {
            misfits += 1;
            is_doubted[first..(last + 1).min(bodies.len())].fill(true);
        }
    }
    if misfits * TOLERANCE > total {
        return Fit::Stale;
    }
    let doubted = bodies.iter().zip(is_doubted).filter(|(_, is_doubted)| *is_doubted);
    Fit::AllBut(doubted.map(|(body, _)| Offset::at(body.start)..Offset::at(body.end)).collect())
}

/// Judges the sorted `offsets` of a source map. Those of another build often point into the middle
/// of an operator, or outside the code.
pub(super) fn are_operators(module: &CoreModule<'_>, offsets: &[u32]) -> bool {
    const CHECKED: usize = 2000;
    /// By chance, about half of all offsets are those of operators.
    const LEAST_PERCENT: usize = 85;
    let bodies = &module.bodies;
    let body_of = |offset: &usize| bodies.partition_point(|body| body.end < *offset);
    let step = offsets.len().div_ceil(CHECKED).max(1);
    let checked: Vec<usize> = offsets.iter().step_by(step).map(|&at| at as usize).collect();
    let mut fitting = 0;
    for in_body in checked.chunk_by(|a, b| body_of(a) == body_of(b)) {
        let position = body_of(&in_body[0]);
        let Some(range) = bodies.get(position) else { continue };
        let operators = module.body(position).get_operators_reader().into_iter();
        let operators = operators.flat_map(|operators| operators.into_iter_with_offsets());
        let starts: Vec<_> = operators.map_while(|operator| Some(operator.ok()?.1)).collect();
        // A mapping may also mark a function's size or its locals, or where it ends.
        let header = range.start.saturating_sub(5)..*starts.first().unwrap_or(&range.end);
        let fits = |&&offset: &&usize| {
            header.contains(&offset) || offset == range.end || starts.binary_search(&offset).is_ok()
        };
        fitting += in_body.iter().filter(fits).count();
    }
    100 * fitting >= LEAST_PERCENT * checked.len()
}
