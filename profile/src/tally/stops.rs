//! Works out what a trap means for the counts.
//!
//! Every frame but the innermost stopped at a call, which the flow graph allows for. So a trap
//! calls for at most one correction.

use super::{Frame, Trap, TrapCause};
use crate::model::Cut;
use crate::solve::Stop;
use crate::{Kind, Offset, Plan};
use wasm_tally_module::internal::{Access, is_counted};
use wasm_tally_module::{Block, Terminator};
use wasm_tally_plan::Place;
use wasm_tally_plan::parts::allocations::Allocations;
use wasm_tally_plan::parts::paths::Paths;
use wasm_tally_plan::parts::values::Values;
use wasmparser::Operator;

/// Why no correction can be trusted.
pub(super) enum Doubt {
    /// It is not known which instruction trapped.
    Position,
    /// It is not known which call overflowed the stack.
    Caller,
}

/// A correction, and the frame that it applies to.
#[derive(Clone, Copy)]
pub(super) struct Found {
    pub frame: Frame,
    pub stop: Stop,
    /// Whether the block that is cut had been reached, but its own probes had not run.
    pub is_before_probes: bool,
}

/// Returns the correction that `trap` calls for, if any.
pub(super) fn find(plan: &Plan, trap: &Trap) -> Result<Option<Found>, Doubt> {
    if plan.kinds().is_empty() {
        return Ok(None);
    }
    let is_unplaced = trap.frames.is_empty() && trap.cause != TrapCause::Host;
    if is_unplaced
        || trap.frames.iter().any(|frame| plan.body(frame.module, frame.function).is_none())
    {
        return Err(Doubt::Position);
    }
    let module_of = |frame: &Frame| plan.module(frame.module).expect("it has a body");
    let values_of = |frame: &Frame| module_of(frame).parts.get::<Values>();
    let helpers = trap
        .frames
        .iter()
        .take_while(|frame| module_of(frame).function(frame.function).is_none())
        .count();
    let Some(&frame) = trap.frames.get(helpers) else { return Ok(None) };

    let helper = trap.frames[..helpers].last().map(|helper| helper.function);
    let parts = &module_of(&frame).parts;
    let (paths, allocations) = (parts.get::<Paths>(), parts.get::<Allocations>());
    let before_body =
        [values_of(&frame).and_then(|values| values.arrive), paths.map(|paths| paths.enter())];
    let is_arriving = helper.is_some() && before_body.contains(&helper);
    // The other helpers of paths may be called between blocks, or after the last.
    let between_blocks = [paths.map(|part| &part.helpers), allocations.map(|part| &part.helpers)];
    if !is_arriving
        && helper.is_some_and(|helper| {
            between_blocks.into_iter().flatten().any(|all| all.contains(&helper.0))
        })
    {
        return Err(Doubt::Position);
    }
    // Some engines check the stack in loops too, and then the body has begun.
    let first_operator = (plan.body(frame.module, frame.function))
        .and_then(|body| Some(body.get_operators_reader().ok()?.original_position()));
    let is_in_body =
        frame.offset.zip(first_operator).is_some_and(|(offset, first)| offset.as_usize() > first);
    let is_unsure = if helpers == 0 { is_in_body } else { is_at_increment(plan, frame) };
    if trap.cause == TrapCause::StackOverflow && is_unsure {
        return Err(Doubt::Position);
    }
    // A helper has loops, so it may be halfway through its work.
    if trap.cause == TrapCause::Interruption && helpers > 0 {
        return Err(Doubt::Position);
    }
    let has_begun = match trap.cause {
        TrapCause::StackOverflow => helpers > 0,
        TrapCause::Interruption => {
            frame.offset.ok_or(Doubt::Position)?.as_usize() >= first_operator.unwrap_or(0)
        }
        _ => true,
    };
    if !is_arriving && has_begun {
        let position = Position::of(plan, frame, trap.cause).ok_or(Doubt::Position)?;
        if let Some(header) = position.loop_header.filter(|_| trap.cause == TrapCause::Interruption)
        {
            return Ok(Some(Found { frame, stop: Stop::Cut(header), is_before_probes: true }));
        }
        return Ok(position.stop(trap.cause)?.map(|stop| Found {
            frame,
            stop,
            is_before_probes: false,
        }));
    }

    // The function's body never began, so it is the call that failed.
    if !plan.kinds().contains(Kind::Value) {
        return Ok(None);
    }
    if module_of(&frame).has_tail_calls
        && values_of(&frame).is_some_and(|values| values.sites.total() > 0)
    {
        return Err(Doubt::Caller);
    }
    let Some(&caller) = trap.frames.get(helpers + 1) else { return Ok(None) };
    let call = Position::of(plan, caller, TrapCause::Other).ok_or(Doubt::Caller)?;
    let overflowed = (caller.module == frame.module).then_some(frame.function);
    let stop = Stop::FailedCall { offset: call.place.offset, overflowed };
    Ok(call.is_at_indirect_call().then_some(Found { frame: caller, stop, is_before_probes: false }))
}

/// Tells whether `frame` stands at a `memory.atomic.wait`.
pub(super) fn is_at_wait(plan: &Plan, frame: Frame) -> bool {
    use Operator::{MemoryAtomicWait32, MemoryAtomicWait64};
    matches!(
        last_operators(plan, frame),
        [_, Some(MemoryAtomicWait32 { .. } | MemoryAtomicWait64 { .. })]
    )
}

/// Tells whether `frame`, which has called a helper, did so to add to a counter. No other helper
/// takes an `i64` last. The counter may be an edge's, which lies between blocks.
fn is_at_increment(plan: &Plan, frame: Frame) -> bool {
    matches!(last_operators(plan, frame), [Some(Operator::I64Const { .. }), _])
}

/// Returns the operator that `frame` stands at, after the one before it.
fn last_operators(plan: &Plan, frame: Frame) -> [Option<Operator<'_>>; 2] {
    let body = plan.body(frame.module, frame.function);
    let operators = body.and_then(|body| body.get_operators_reader().ok()).into_iter();
    operators
        .flat_map(|operators| operators.into_iter_with_offsets().map_while(Result::ok))
        .take_while(|&(_, at)| frame.offset.is_some_and(|offset| at <= offset.as_usize()))
        .fold([None, None], |[_, last], (operator, _)| [last, Some(operator)])
}

/// Where in its flow graph a frame stands.
struct Position {
    place: Place,
    block_number: u32,
    block: Block,
    /// The instructions of the block that had not yet run.
    skipped: u32,
    /// At a `loop`, a cut of all of its first block.
    loop_header: Option<Cut>,
}

/// An operator of an instrumented body.
struct Located {
    position: usize,
    place: Place,
    access: Option<Access>,
    is_counted: bool,
}

impl Position {
    fn of(plan: &Plan, frame: Frame, cause: TrapCause) -> Option<Self> {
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
        let rest = operators[culprit + 1..].iter().filter(|operator| !operator.place.in_probe);
        let skipped = rest
            .take_while(|operator| operator.place.offset <= block.last)
            .filter(|operator| operator.is_counted)
            .count();
        let is_at_loop =
            block.terminator == Terminator::Loop && place.offset == block.last && !place.in_probe;
        let loop_header = graph.blocks.get(block_number + 1).filter(|_| is_at_loop).map(|header| {
            Cut { block: block_number as u32 + 1, from: header.start, skipped: header.weight }
        });
        Some(Self {
            place,
            block_number: block_number as u32,
            block,
            skipped: skipped as u32,
            loop_header,
        })
    }

    fn is_at_indirect_call(&self) -> bool {
        self.place.offset == self.block.last && self.block.terminator.indirect_callee().is_some()
    }

    fn stop(&self, cause: TrapCause) -> Result<Option<Stop>, Doubt> {
        let Place { offset, in_probe } = self.place;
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
