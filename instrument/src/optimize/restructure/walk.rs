//! Goes through a function's instructions in the order of its code, without recursion.

use walrus::LocalFunction;
use walrus::ir::{Block, IfElse, Instr, InstrLocId, InstrSeqId, LegacyCatch, Loop, TryTable};

pub(super) struct Step<'a> {
    pub sequence: InstrSeqId,
    pub instruction: &'a Instr,
    pub origin: InstrLocId,
    /// How many sequences are around its own.
    pub depth: usize,
}

/// Returns the instructions of `start`, each followed by those nested in it.
pub(super) fn instructions(
    code: &LocalFunction,
    start: InstrSeqId,
) -> impl Iterator<Item = Step<'_>> {
    let mut open = vec![(start, code.block(start).iter(), 0)];
    std::iter::from_fn(move || {
        loop {
            let &mut (sequence, ref mut rest, depth) = open.last_mut()?;
            let Some(&(ref instruction, origin)) = rest.next() else {
                open.pop();
                continue;
            };
            let inner = nested(instruction).into_iter().rev();
            open.extend(inner.map(|inner| (inner, code.block(inner).iter(), depth + 1)));
            return Some(Step { sequence, instruction, origin, depth });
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
