//! Goes through a function's instructions in the order of its code, without recursion.

use walrus::LocalFunction;
use walrus::ir::{
    Block, Br, BrIf, BrOnCast, BrOnCastFail, BrOnNonNull, BrOnNull, IfElse, Instr, InstrLocId,
    InstrSeqId, LegacyCatch, Loop, TryTable, TryTableCatch,
};

pub(super) struct Step<'a> {
    pub sequence: InstrSeqId,
    pub instruction: &'a Instr,
    pub origin: InstrLocId,
    /// Its place in its sequence.
    pub position: usize,
    /// How many sequences are around its own.
    pub depth: usize,
}

/// Returns the instructions of `start`, each followed by those nested in it.
pub(super) fn instructions(
    code: &LocalFunction,
    start: InstrSeqId,
) -> impl Iterator<Item = Step<'_>> {
    let mut open = vec![(start, code.block(start).iter().enumerate(), 0)];
    std::iter::from_fn(move || {
        loop {
            let &mut (sequence, ref mut rest, depth) = open.last_mut()?;
            let Some((position, &(ref instruction, origin))) = rest.next() else {
                open.pop();
                continue;
            };
            let inner = nested(instruction).into_iter().rev();
            open.extend(
                inner.map(|inner| (inner, code.block(inner).iter().enumerate(), depth + 1)),
            );
            return Some(Step { sequence, instruction, origin, position, depth });
        }
    })
}

/// Returns the sequences that are part of `instruction`.
pub(super) fn nested(instruction: &Instr) -> Vec<InstrSeqId> {
    match instruction {
        &(Instr::Block(Block { seq })
        | Instr::Loop(Loop { seq })
        | Instr::TryTable(TryTable { seq, .. })) => vec![seq],
        &Instr::IfElse(IfElse { consequent, alternative }) => vec![consequent, alternative],
        Instr::Try(legacy) => {
            let handlers = legacy.catches.iter().filter_map(|catch| match *catch {
                LegacyCatch::Catch { handler, .. } | LegacyCatch::CatchAll { handler } => {
                    Some(handler)
                }
                LegacyCatch::Delegate { .. } => None,
            });
            [legacy.seq].into_iter().chain(handlers).collect()
        }
        _ => Vec::new(),
    }
}

/// Returns the labels that `instruction` may branch to.
pub(super) fn labels(instruction: &Instr) -> Vec<InstrSeqId> {
    let of_catch = |catch: &TryTableCatch| {
        let (TryTableCatch::Catch { label, .. }
        | TryTableCatch::CatchRef { label, .. }
        | TryTableCatch::CatchAll { label }
        | TryTableCatch::CatchAllRef { label }) = *catch;
        label
    };
    match instruction {
        &(Instr::Br(Br { block })
        | Instr::BrIf(BrIf { block })
        | Instr::BrOnNull(BrOnNull { block })
        | Instr::BrOnNonNull(BrOnNonNull { block })
        | Instr::BrOnCast(BrOnCast { block, .. })
        | Instr::BrOnCastFail(BrOnCastFail { block, .. })) => vec![block],
        Instr::BrTable(table) => table.blocks.iter().copied().chain([table.default]).collect(),
        Instr::TryTable(guarded) => guarded.catches.iter().map(of_catch).collect(),
        _ => Vec::new(),
    }
}

pub(super) fn is_call(instruction: &Instr) -> bool {
    matches!(instruction, Instr::Call(_) | Instr::CallIndirect(_) | Instr::CallRef(_))
        || is_tail_call(instruction)
}

pub(super) fn is_tail_call(instruction: &Instr) -> bool {
    matches!(
        instruction,
        Instr::ReturnCall(_) | Instr::ReturnCallIndirect(_) | Instr::ReturnCallRef(_)
    )
}
