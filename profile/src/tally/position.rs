//! Finds a frame of a trap in its function's flow graph.

use super::{Frame, TrapCause};
use crate::model::Cut;
use crate::solve::Stop;
use crate::{Offset, Plan};
use wasm_tally_module::internal::{Access, is_counted};
use wasm_tally_module::{Block, EdgeKind, Terminator};
use wasm_tally_plan::Place;

/// Why no correction can be trusted.
pub(super) enum Doubt {
    /// It is not known which instruction trapped.
    Position,
    /// It is not known which call overflowed the stack.
    Caller,
}

/// Where in its flow graph a frame stands.
pub(super) struct Position {
    pub place: Place,
    block_number: u32,
    pub block: Block,
    /// The instructions of the block that had not yet run.
    skipped: u32,
    /// At a `loop`, a cut of all of its first block.
    pub loop_header: Option<Cut>,
    /// The arc by which the block's call does not return.
    pub unwind: Option<usize>,
}

/// An operator of an instrumented body.
struct Located {
    position: usize,
    place: Place,
    access: Option<Access>,
    is_counted: bool,
}

impl Position {
    pub fn of(plan: &Plan, frame: Frame, cause: TrapCause) -> Option<Self> {
        let function = plan.module(frame.module)?.function(frame.function)?;
        let (body, splices) = (plan.body(frame.module, frame.function)?, function.splices().ok()?);
        let reported = frame.offset?.as_usize();
        if !body.range().contains(&reported) {
            return None;
        }
        let mut operators = Vec::new();
        for item in body.get_operators_reader().ok()?.into_iter_with_offsets() {
            let (operator, position) = item.ok()?;
            let place = splices.place((position - body.range().start) as u32);
            operators.push(Located {
                position,
                place,
                access: Access::of(&operator),
                is_counted: is_counted(&operator),
            });
        }

        let reported =
            operators.partition_point(|operator| operator.position <= reported).checked_sub(1)?;
        let culprit = find_culprit(&operators[..=reported], cause)?;
        let place = operators[culprit].place;
        let graph = function.graph().ok()?;
        let block_number = graph.find_block(place.offset)?;
        let block = graph.blocks[block_number];
        // In an unrolled loop, the last copy has the rest of the block.
        let is_ahead =
            |later: Place| place.copy == 0 || (later.copy == 0 && later.offset > place.offset);
        let rest = operators[culprit + 1..]
            .iter()
            .filter(|each| !each.place.in_probe && is_ahead(each.place));
        let skipped = rest
            .take_while(|operator| operator.place.offset <= block.last)
            .filter(|operator| operator.is_counted)
            .count();
        let is_at_loop =
            block.terminator == Terminator::Loop && place.offset == block.last && !place.in_probe;
        let loop_header = graph.blocks.get(block_number + 1).filter(|_| is_at_loop).map(|header| {
            Cut { block: block_number as u32 + 1, from: header.start, skipped: header.weight }
        });
        let unwind = graph.edges.iter().position(|edge| {
            edge.from == Some(block_number as u32) && edge.kind == EdgeKind::Unwind
        });
        Some(Self {
            unwind: unwind.map(|edge| graph.edge_arc(edge)),
            place,
            block_number: block_number as u32,
            block,
            skipped: skipped as u32,
            loop_header,
        })
    }

    pub fn is_at_indirect_call(&self) -> bool {
        self.place.offset == self.block.last && self.block.terminator.indirect_callee().is_some()
    }

    pub fn stop(&self, cause: TrapCause) -> Result<Option<Stop>, Doubt> {
        let Place { offset, in_probe, .. } = self.place;
        let cut = |from| {
            Ok(Some(Stop::Cut(Cut { block: self.block_number, from, skipped: self.skipped })))
        };
        if self.is_at_indirect_call() && cause != TrapCause::Host {
            return Ok(Some(Stop::FailedCall { offset, overflowed: None }));
        }
        if in_probe {
            // A probe cannot trap, but it can call a helper or a hook.
            return if matches!(cause, TrapCause::Host | TrapCause::StackOverflow) {
                cut(offset)
            } else {
                Err(Doubt::Position)
            };
        }
        match self.block.terminator {
            _ if offset < self.block.last => cut(Offset(offset.0 + 1)),
            Terminator::Call(_) | Terminator::TailCall(_) | Terminator::Leave => Ok(None),
            _ => Err(Doubt::Position),
        }
    }
}

/// Returns the operator that trapped, given those up to the one that the engine named. The two
/// differ when a compiler has merged a load into the operator that uses its value.
fn find_culprit(operators: &[Located], cause: TrapCause) -> Option<usize> {
    let can_raise: fn(Access) -> bool = match cause {
        TrapCause::Memory => Access::is_memory,
        TrapCause::Table => |access| !access.is_memory(),
        _ => return Some(operators.len() - 1),
    };
    operators
        .iter()
        .rposition(|operator| !operator.place.in_probe && operator.access.is_some_and(can_raise))
}
