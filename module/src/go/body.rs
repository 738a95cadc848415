//! Reads a Go function's jumps and program counters off its code. Go's `wasmobj.go` writes them.

use crate::{Block, Offset, Terminator};
use std::collections::HashSet;
use std::ops::Range;
use wasmparser::{FunctionBody, Operator as Op};

/// The `br_table` at the top of a function, and the jumps that pass through it.
pub struct Dispatch {
    /// The `br_table`.
    pub table: Offset,
    /// Each `br` to the loop around it, and the `br_table`'s label at which it goes on.
    pub jumps: Vec<(Offset, u32)>,
    /// The label of each `PC_B`. The last is also that of all later ones.
    labels: Vec<u32>,
    /// For each label, the position among the operators at which its code begins.
    starts: Vec<usize>,
}

type Operators<'a> = Vec<(Op<'a>, usize)>;

fn read<'a>(body: &FunctionBody<'a>) -> Operators<'a> {
    let reader = body.get_operators_reader().into_iter();
    reader.flat_map(|reader| reader.into_iter_with_offsets().map_while(Result::ok)).collect()
}

impl Dispatch {
    /// Finds it, unless the function has neither jumps nor calls that can be resumed.
    pub fn of(body: &FunctionBody<'_>) -> Option<Self> {
        Self::among(&read(body))
    }

    fn among(operators: &Operators<'_>) -> Option<Self> {
        let is_prologue = |op: &Op<'_>| {
            matches!(
                op,
                Op::GlobalGet { .. } | Op::LocalSet { .. } | Op::Block { .. } | Op::Loop { .. }
            )
        };
        let top = operators.iter().take_while(|(op, _)| is_prologue(op)).count();
        // The block of shortcuts is the last that the prologue opens, and closes before the `br_table`.
        let shortcuts = length_of_shortcuts(&operators[top..]);
        let (prologue, top) = (top.saturating_sub(usize::from(shortcuts > 0)), top + shortcuts);
        let [(Op::LocalGet { local_index: 0 }, _), (Op::BrTable { targets }, table), ..] =
            &operators[top..]
        else {
            return None;
        };
        let labels = targets.targets().map_while(Result::ok).chain([targets.default()]).collect();
        let opened: Vec<_> = operators[..prologue]
            .iter()
            .filter(|(op, _)| matches!(op, Op::Block { .. } | Op::Loop { .. }))
            .collect();
        let loop_depth = opened.iter().rposition(|(op, _)| matches!(op, Op::Loop { .. }));
        let mut dispatch =
            Self { table: Offset::at(*table), jumps: Vec::new(), labels, starts: Vec::new() };
        let mut depth = opened.len();
        for (position, (op, at)) in operators.iter().enumerate().skip(top) {
            match *op {
                Op::Block { .. } | Op::Loop { .. } | Op::If { .. } => depth += 1,
                Op::End => {
                    dispatch.starts.extend(
                        (depth + dispatch.starts.len() == opened.len()).then_some(position + 1),
                    );
                    depth = depth.saturating_sub(1);
                }
                Op::Br { relative_depth }
                    if loop_depth.is_some()
                        && depth.checked_sub(relative_depth as usize + 1) == loop_depth =>
                {
                    if let [(Op::I32Const { value }, _), (Op::LocalSet { local_index: 0 }, _)] =
                        operators[position - 2..position]
                    {
                        dispatch
                            .jumps
                            .push((Offset::at(*at), dispatch.label_of(value.cast_unsigned())));
                    }
                }
                _ => {}
            }
        }
        Some(dispatch)
    }

    /// Returns the label at which the function goes on from `PC_B`.
    pub fn label_of(&self, counter: u32) -> u32 {
        self.labels[(counter as usize).min(self.labels.len() - 1)]
    }
}

/// Returns how many operators `optimize` has put before the `br_table`: tests, an `end`, and zeros for locals.
fn length_of_shortcuts(operators: &[(Op<'_>, usize)]) -> usize {
    let is_test = |op: &Op<'_>| {
        matches!(
            op,
            Op::LocalGet { .. }
                | Op::I32Const { .. }
                | Op::I32Eq
                | Op::BrIf { .. }
                | Op::BrTable { .. }
        )
    };
    let tests = operators.iter().take_while(|(op, _)| is_test(op)).count();
    let [(Op::End, _), rest @ ..] = &operators[tests..] else { return 0 };
    let zeros =
        rest.chunks(2).take_while(|pair| matches!(pair, [_, (Op::LocalSet { .. }, _)])).count() * 2;
    let is_dispatch = matches!(
        rest[zeros..],
        [(Op::LocalGet { local_index: 0 }, _), (Op::BrTable { .. }, _), ..]
    );
    if is_dispatch { tests + 1 + zeros } else { 0 }
}

/// Returns the branches that are Go's own, and not the program's: the `br_table` at the top, the test after
/// each call of whether to unwind, and those around calls for a larger stack, a nil pointer or a write barrier.
pub fn convention_branches<'b>(blocks: impl Iterator<Item = &'b Block>) -> HashSet<Offset> {
    let blocks: Vec<_> = blocks.collect();
    let ending = |position: usize| blocks.get(position).map(|block| block.terminator);
    let is_call = |position| matches!(ending(position), Some(Terminator::Call(_)));
    let is_convention = |&position: &usize| match blocks[position].terminator {
        Terminator::BrTable => {
            position == 0 || (position == 1 && ending(0) == Some(Terminator::Loop))
        }
        Terminator::BrIf => position > 0 && is_call(position - 1),
        // The program's own `if` only jumps.
        Terminator::If => is_call(position + 1),
        _ => false,
    };
    (0..blocks.len()).filter(is_convention).map(|position| blocks[position].last).collect()
}

/// Returns, by rising offset, where the code of each of the `count` values of `PC_B` begins. The
/// `br_table` has none, and the code that unwinds the stack has `count`.
///
/// The code shows only some: those that the `br_table` leads to, and those that calls store as their
/// return address. What lies between two of those is divided evenly.
pub(crate) fn program_counters(
    body: &FunctionBody<'_>,
    slot: u32,
    count: u32,
) -> Vec<(Offset, u32)> {
    let operators = read(body);
    // Each is a position among the operators, and the `PC_B` that begins there.
    let (mut known, mut own) = (Vec::new(), 0..operators.len());
    if let Some(dispatch) = Dispatch::among(&operators) {
        // What comes after the last `unreachable` only unwinds the stack.
        own.end = operators.iter().rposition(|(op, _)| *op == Op::Unreachable).unwrap_or(own.end);
        own.start = dispatch.starts.first().copied().unwrap_or(0);
        let firsts = (1..).zip(dispatch.labels.windows(2)).filter(|(_, pair)| pair[0] != pair[1]);
        known.extend(firsts.filter_map(|(counter, pair)| {
            Some((*dispatch.starts.get(pair[1] as usize)?, counter))
        }));
    }
    let mut returns_to = None;
    let mut calls = Vec::new();
    for (position, (op, _)) in operators.iter().enumerate() {
        match *op {
            Op::I64Const { value } if value >> 16 == i64::from(slot) && value & 0xffff != 0 => {
                returns_to = Some((position, (value & 0xffff) as u32));
            }
            Op::Call { .. } | Op::CallIndirect { .. } => {
                if let Some((start, counter)) = returns_to.take() {
                    // The `br_if` that follows unwinds the stack, if the callee asks for that.
                    let check = operators[position..]
                        .iter()
                        .take(4)
                        .position(|(op, _)| matches!(op, Op::BrIf { .. }));
                    known.push((position + check.unwrap_or(0) + 1, counter));
                    calls.push(start);
                }
            }
            _ => {}
        }
    }
    known.retain(|(position, _)| own.contains(position));
    known.extend([(own.start, 0), (own.end, count)]);
    known.sort_unstable();

    let mut counters = Vec::new();
    for pair in known.windows(2) {
        let [(start, first), (end, after)] = [pair[0], pair[1]];
        // A call has the last `PC_B` before its return address.
        let call =
            calls.get(calls.partition_point(|&call| call < start)).filter(|&&call| call < end);
        let steps = after.saturating_sub(first).max(1) as usize;
        // Each `nop` ends one. If that accounts for all, nothing need be guessed.
        let marks = (start + 1..end).filter(|&position| operators[position - 1].0 == Op::Nop);
        let places = Some(Vec::from_iter([start].into_iter().chain(marks)))
            .filter(|places| start < end && places.len() == steps);
        let places = places
            .unwrap_or_else(|| split_points(&operators, start..call.map_or(end, |call| call + 1)));
        let place = |step: usize| {
            Some((
                Offset::at(operators[*places.get(step * places.len() / steps)?].1),
                first + step as u32,
            ))
        };
        counters.extend((0..steps).filter_map(place));
    }
    counters.extend(operators.get(own.end).map(|&(_, at)| (Offset::at(at), count)));
    counters
}

/// Returns the positions in `range` from which the code runs as often as its start does.
fn split_points(operators: &Operators<'_>, range: Range<usize>) -> Vec<usize> {
    let (mut points, mut depth) = (Vec::new(), 0);
    for position in range {
        match operators[position].0 {
            Op::If { .. } => depth += 1,
            Op::End if depth > 0 => depth -= 1,
            Op::Br { .. } | Op::Return if !points.is_empty() => break,
            Op::Block { .. } | Op::Loop { .. } | Op::End | Op::Nop if !points.is_empty() => {}
            _ if depth == 0 => points.push(position),
            _ => {}
        }
    }
    points
}
