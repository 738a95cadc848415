//! Hosts read and write only the guest's memory. So its first bytes are borrowed, and then put back.

use super::Linker;
use crate::Error;
use wasm_encoder::{InstructionSink, MemArg, ValType};
use wasmparser::MemoryType;
use wasmparser::ValType::I64;

/// The address of 16 borrowed bytes for the arguments and results of imports. Some hosts refuse a null pointer.
pub(in crate::hosts) const SCRATCH: i32 = 16;

/// The memory that the host reads.
#[derive(Clone, Copy)]
pub(in crate::hosts) struct GuestMemory {
    pub index: u32,
}

impl GuestMemory {
    /// Takes the index and the type of the export `memory`.
    pub(super) fn new(export: Option<(u32, MemoryType)>) -> Result<Self, Error> {
        let fault = match export {
            None => "it has no export `memory`, through which the dump would leave",
            Some((_, ty)) if ty.shared => "its memory is shared, and its threads would not report",
            Some((_, ty)) if ty.memory64 => "its memory has 64-bit addresses",
            Some((_, ty)) if ty.initial == 0 || ty.page_size_log2.is_some() => {
                "its memory may be too small for a line of the dump"
            }
            Some((index, _)) => return Ok(Self { index }),
        };
        Err(Error::UnfitHost(format!("{fault}; profile it with `wasm-tally run` or `record`")))
    }

    /// Addresses what is `offset` after the address on the stack.
    pub fn at(self, offset: i32) -> MemArg {
        MemArg { offset: offset as u64, align: 0, memory_index: self.index }
    }
}

impl Linker<'_> {
    /// Adds a `() -> i64`, which returns what the import that `ask` calls has written to [`SCRATCH`]. If that fails, it is 0.
    pub fn query(&mut self, ask: impl FnOnce(&mut InstructionSink<'_>)) -> u32 {
        let word = self.memory.at(SCRATCH);
        self.function((&[], &[I64]), &[(1, ValType::I64)], |code| {
            code.i32_const(0).i64_load(word).local_set(0);
            code.i32_const(0).i64_const(0).i64_store(word);
            ask(code);
            code.drop().i32_const(0).i64_load(word);
            code.i32_const(0).local_get(0).i64_store(word);
        })
    }

    /// Adds a `() -> ()`, whose code may use the first `size` bytes.
    pub(super) fn borrowing(
        &mut self,
        size: i32,
        write: impl FnOnce(&mut InstructionSink<'_>),
    ) -> u32 {
        let memory = self.memory;
        let words = || (0..).zip((0..size).step_by(8).map(|address| memory.at(address)));
        self.function((&[], &[]), &[(words().count() as u32, ValType::I64)], |code| {
            words().for_each(|(local, word)| _ = code.i32_const(0).i64_load(word).local_set(local));
            write(code);
            words()
                .for_each(|(local, word)| _ = code.i32_const(0).local_get(local).i64_store(word));
        })
    }
}
