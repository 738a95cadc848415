//! Works out what a trap means for the counts.
//!
//! Every frame but the innermost stopped at a call, which the flow graph allows for unless the callee is quiet.

use super::position::{Doubt, Position};
use super::{Frame, Trap, TrapCause};
use crate::solve::Stop;
use crate::{FunctionIndex, Plan};

use wasm_tally_module::{Callee, Terminator};

use wasm_tally_plan::parts::allocations::Allocations;
use wasm_tally_plan::parts::links::Links;
use wasm_tally_plan::parts::paths::Paths;
use wasm_tally_plan::parts::shortcuts::Shortcuts;
use wasm_tally_plan::parts::values::Values;
use wasmparser::Operator;

/// A correction, and the frame that it applies to.
#[derive(Clone, Copy)]
pub(super) struct Found {
    pub frame: Frame,
    pub stop: Stop,
    /// The runs of the block that is cut which its own probes had yet to count.
    pub uncounted: u32,
}

/// All the corrections that a trap calls for.
#[derive(Default)]
pub(super) struct Effect {
    pub found: Option<Found>,
    /// A function that was called and never began, if its entries are derived from its calls.
    pub unentered: Option<Frame>,
    /// The frames that had called a quiet function, each with the arc by which that call did not return.
    pub unwound: Vec<(Frame, usize)>,
}

impl Effect {
    pub fn is_empty(&self) -> bool {
        self.found.is_none() && self.unentered.is_none() && self.unwound.is_empty()
    }
}

pub(super) fn find(plan: &Plan, trap: &Trap) -> Result<Effect, Doubt> {
    let Some((frames, has_begun)) = find_innermost(plan, trap)? else {
        return Ok(Effect::default());
    };
    let found = if has_begun {
        find_cut(plan, frames[0], trap.cause)
    } else {
        find_failed_call(plan, frames)
    }?;
    let is_derived = |frame: &Frame| {
        shortcuts_of(plan, frame)
            .is_some_and(|(part, position)| part.derived.contains(&(position as u32)))
    };
    let unentered = Some(frames[0]).filter(|frame| !has_begun && is_derived(frame));
    Ok(Effect { found, unentered, unwound: find_unwound(plan, frames).ok_or(Doubt::Position)? })
}

/// Returns the frames from the innermost that is no helper, if there is one, and whether its body had begun.
fn find_innermost<'a>(plan: &Plan, trap: &'a Trap) -> Result<Option<(&'a [Frame], bool)>, Doubt> {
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
    let before_body = [
        values_of(&frame).and_then(|values| values.arrive),
        paths.map(|paths| paths.enter()),
        parts.get::<Links>().map(|links| FunctionIndex(links.join)),
    ];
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
    Ok(Some((&trap.frames[helpers..], has_begun && !is_arriving)))
}

fn find_cut(plan: &Plan, frame: Frame, cause: TrapCause) -> Result<Option<Found>, Doubt> {
    let position = Position::of(plan, frame, cause).ok_or(Doubt::Position)?;
    if let Some(header) = position.loop_header.filter(|_| cause == TrapCause::Interruption) {
        return Ok(Some(Found { frame, stop: Stop::Cut(header), uncounted: 1 }));
    }
    Ok(position.stop(cause)?.map(|stop| Found { frame, stop, uncounted: position.place.copy }))
}

/// The body of the first of `frames` never began, so it is the call that failed.
fn find_failed_call(plan: &Plan, frames: &[Frame]) -> Result<Option<Found>, Doubt> {
    let (frame, module) = (frames[0], plan.module(frames[0].module).expect("it has a body"));
    let Some(values) = module.parts.get::<Values>() else { return Ok(None) };
    if module.has_tail_calls && values.sites.total() > 0 {
        return Err(Doubt::Caller);
    }
    let Some(&caller) = frames.get(1) else { return Ok(None) };
    let call = Position::of(plan, caller, TrapCause::Other).ok_or(Doubt::Caller)?;
    let overflowed = (caller.module == frame.module).then_some(frame.function);
    let stop = Stop::FailedCall { offset: call.place.offset, overflowed };
    Ok(call.is_at_indirect_call().then_some(Found { frame: caller, stop, uncounted: 0 }))
}

/// Returns [`Effect::unwound`], unless a frame is missing.
fn find_unwound(plan: &Plan, frames: &[Frame]) -> Option<Vec<(Frame, usize)>> {
    let is_quiet = |frame: &&Frame| {
        shortcuts_of(plan, frame).is_some_and(|(part, position)| part.is_quiet(position))
    };
    let unwound = |(number, callee): (usize, &Frame)| {
        let caller = *frames.get(number + 1).filter(|caller| caller.module == callee.module)?;
        let call = Position::of(plan, caller, TrapCause::Other)?;
        let is_right = call.place.offset == call.block.last
            && call.block.terminator == Terminator::Call(Callee::Direct(callee.function));
        Some((caller, call.unwind.filter(|_| is_right)?))
    };
    frames.iter().take_while(is_quiet).enumerate().map(unwound).collect()
}

/// Also returns the position of the frame's function.
fn shortcuts_of<'a>(plan: &'a Plan, frame: &Frame) -> Option<(&'a Shortcuts, usize)> {
    let module = plan.module(frame.module)?;
    Some((module.parts.get::<Shortcuts>()?, module.position_of(frame.function)?))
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
