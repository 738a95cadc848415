//! Follows machine code, to find an operator for what the compiler ascribes to none.
//!
//! Cranelift drops the offset of a value that it rewrites, and computes it just before its first use.
//! Moves on an edge have none either. So such code belongs with what must run next.

use super::{CompiledFunction, NativeOffset};
use crate::Offset;
use iced_x86::{Decoder, DecoderOptions, Mnemonic, OpKind};

const MAX_STEPS: usize = 256;

/// Returns the operators of the code at `address` and of all that must follow it.
pub(super) fn operators_from<'a>(
    function: &'a CompiledFunction,
    architecture: &'a str,
    address: NativeOffset,
) -> impl Iterator<Item = Offset> + 'a {
    // The prologue checks the stack, with a branch that is not taken.
    let first = function.spans.iter().find(|span| span.offset.is_some());
    let start = first.map_or(address, |span| span.start.max(address));
    let next = move |&NativeOffset(at): &NativeOffset| {
        let code = function.code.get(at.checked_sub(function.start.0)? as usize..)?;
        match architecture {
            "x86_64" => next_of_x86(code, at),
            "aarch64" => next_of_aarch64(u32::from_le_bytes(*code.first_chunk()?), at),
            _ => None,
        }
        .map(NativeOffset)
    };
    std::iter::successors(Some(start), next)
        .take(MAX_STEPS)
        .take_while(|at| function.range().contains(at))
        .filter_map(|at| function.find_operator(at))
}

/// Returns the one instruction that can follow that at the start of `code`.
fn next_of_x86(code: &[u8], at: u32) -> Option<u32> {
    let instruction = Decoder::with_ip(64, code, at.into(), DecoderOptions::NONE).decode();
    let next = match (instruction.mnemonic(), instruction.op0_kind()) {
        (Mnemonic::Jmp, OpKind::NearBranch64) => instruction.near_branch_target(),
        (Mnemonic::Jmp | Mnemonic::Call | Mnemonic::Ret | Mnemonic::Ud2 | Mnemonic::INVALID, _)
        | (_, OpKind::NearBranch64) => return None,
        _ => instruction.next_ip(),
    };
    next.try_into().ok()
}

fn next_of_aarch64(instruction: u32, at: u32) -> Option<u32> {
    const JUMP: u32 = 0b000101;
    /// Bits 26 to 28 of branches, exceptions and system instructions.
    const STEERING: u32 = 0b101;
    match instruction >> 26 {
        JUMP => at.checked_add_signed((instruction << 6).cast_signed() >> 4),
        group if group & 0b111 == STEERING => None,
        _ => at.checked_add(4),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{CodeSpan, FunctionIndex, ModuleIndex};

    /// Each instruction has a span, and those at even positions have their position as their offset.
    fn operators(architecture: &str, instructions: &[&[u8]], from: usize) -> Vec<u32> {
        let start = |position| NativeOffset(instructions[..position].concat().len() as u32);
        let span = |position: usize| {
            CodeSpan::from((
                start(position),
                position.is_multiple_of(2).then_some(Offset(position as u32)),
                false,
            ))
        };
        let spans = (0..instructions.len()).map(span).collect();
        let (module, function, code) = (ModuleIndex(0), FunctionIndex(0), instructions.concat());
        let function = CompiledFunction { module, function, start: start(0), code, spans };
        operators_from(&function, architecture, start(from)).map(|offset| offset.0).collect()
    }

    #[test]
    fn a_jump_is_followed_and_a_choice_is_not() {
        // ret; jmp 4; ret; je 4; ret
        let x86: [&[u8]; 5] = [&[0xc3], &[0xeb, 3], &[0xc3], &[0x74, 0], &[0xc3]];
        let words = [0xd65f_03c0_u32, 0x1400_0003, 0xd65f_03c0, 0x5400_0020, 0xd65f_03c0]
            .map(u32::to_le_bytes);
        for (architecture, code) in
            [("x86_64", x86), ("aarch64", words.each_ref().map(|word| &word[..]))]
        {
            assert_eq!(operators(architecture, &code, 1), [4]);
            assert!(operators(architecture, &code, 3).is_empty());
        }
    }
}
