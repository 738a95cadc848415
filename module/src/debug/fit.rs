//! Tells whether debug information still describes the code. A tool that changes code but copies
//! custom sections leaves information that reads well, and names the wrong lines.

use crate::Offset;
use crate::core_module::CoreModule;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

/// How well DWARF fits a module.
pub(super) enum Fit {
    /// It can be trusted, except for these function bodies, which are in order.
    AllBut(Vec<Range<Offset>>),
    Stale,
}

/// Code that a unit says is its own.
pub(super) struct Claim {
    pub code: Range<Offset>,
    /// The unit's bytes in `.debug_info`.
    pub unit: Range<usize>,
}

/// wasm-ld gives a weak function that was overridden the address of the one that won, with its own
/// length. Removes those claims, and returns the bodies that they reach into, in order, each with the
/// unit that can be trusted for it, if there is one.
pub(super) fn remove_overridden(
    module: &CoreModule<'_>,
    claims: &mut Vec<Claim>,
) -> Vec<(Range<Offset>, Option<Range<usize>>)> {
    let bodies = &module.bodies;
    let body_of = |offset: Offset| bodies.partition_point(|body| body.end <= offset.as_usize());
    let is_whole = |claim: &Claim| {
        bodies
            .get(body_of(claim.code.start))
            .is_some_and(|body| body.end == claim.code.end.as_usize())
    };
    let winners: HashMap<_, _> = (claims.iter().filter(|claim| is_whole(claim)))
        .map(|claim| (body_of(claim.code.start), (claim.code.start, claim.unit.clone())))
        .collect();
    let has_lost = |claim: &mut Claim| {
        let winner = winners.get(&body_of(claim.code.start));
        !is_whole(claim)
            && winner.is_some_and(|(start, unit)| *start == claim.code.start && *unit != claim.unit)
    };
    let mut contested = BTreeMap::new();
    for lost in claims.extract_if(.., has_lost) {
        let reached = (body_of(lost.code.start)..bodies.len())
            .take_while(|&position| bodies[position].start < lost.code.end.as_usize());
        for position in reached {
            let unit = contested
                .entry(position)
                .or_insert_with(|| Some(winners.get(&position)?.1.clone()));
            unit.take_if(|unit| *unit == lost.unit);
        }
    }
    let with_body = |(position, unit): (usize, _)| {
        (Offset::at(bodies[position].start)..Offset::at(bodies[position].end), unit)
    };
    contested.into_iter().map(with_body).collect()
}

/// Judges the ranges of code that DWARF's units claim. Each must begin and end with a function,
/// unless a tool that keeps DWARF true has inlined calls.
pub(super) fn of_ranges(module: &CoreModule<'_>, claims: Vec<Range<Offset>>) -> Fit {
    /// With more misfits than one in this many, those that do fit may do so by chance.
    const TOLERANCE: usize = 10;
    let bodies = &module.bodies;
    let total = claims.len();
    let (mut misfits, mut is_doubted) = (Vec::new(), vec![false; bodies.len()]);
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
            misfits.push((first, claim));
            is_doubted[first..(last + 1).min(bodies.len())].fill(true);
        }
    }
    if are_pieces_of_functions(module, &mut misfits) {
        return Fit::AllBut(Vec::new());
    }
    if misfits.len() * TOLERANCE > total {
        return Fit::Stale;
    }
    let doubted = bodies.iter().zip(is_doubted).filter(|(_, is_doubted)| *is_doubted);
    Fit::AllBut(doubted.map(|(body, _)| Offset::at(body.start)..Offset::at(body.end)).collect())
}

/// Inlining splits a function into pieces, each a run of whole operators in one body. Stale ranges
/// do not all look like that, though a single one may. Each comes with the body where it begins.
fn are_pieces_of_functions(module: &CoreModule<'_>, ranges: &mut [(usize, Range<Offset>)]) -> bool {
    ranges.sort_unstable_by_key(|(position, _)| *position);
    ranges.len() > 1
        && ranges.chunk_by(|a, b| a.0 == b.0).all(|pieces| {
            let position = pieces[0].0;
            let Some(body) = module.bodies.get(position) else { return false };
            let starts = operator_starts(module, position);
            let is_operator = |offset: Offset| starts.binary_search(&offset.as_usize()).is_ok();
            // A lone piece that reaches from the start is a whole function that has moved.
            (pieces.len() > 1 || is_operator(pieces[0].1.start))
                && pieces.iter().all(|(_, piece)| {
                    (is_operator(piece.start) || piece.start.as_usize() <= body.start)
                        && (is_operator(piece.end) || piece.end.as_usize() == body.end)
                })
        })
}

fn operator_starts(module: &CoreModule<'_>, position: usize) -> Vec<usize> {
    let operators = module.body(position).get_operators_reader().into_iter();
    let operators = operators.flat_map(|operators| operators.into_iter_with_offsets());
    operators.map_while(|operator| Some(operator.ok()?.1)).collect()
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
        let starts = operator_starts(module, position);
        // A mapping may also mark a function's size or its locals, or where it ends.
        let header = range.start.saturating_sub(5)..*starts.first().unwrap_or(&range.end);
        let fits = |&&offset: &&usize| {
            header.contains(&offset) || offset == range.end || starts.binary_search(&offset).is_ok()
        };
        fitting += in_body.iter().filter(fits).count();
    }
    100 * fitting >= LEAST_PERCENT * checked.len()
}
