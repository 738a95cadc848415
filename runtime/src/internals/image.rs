//! Reads the trap table and the address map in the ELF image of compiled code.

use object::{Object, ObjectSection};
use std::ops::Range;
use wasmtime_environ::obj::{ELF_WASMTIME_ADDRMAP, ELF_WASMTIME_TRAPS};
use wasmtime_environ::{CompiledTrap, Trap};

/// Both tables go by offsets in the machine code.
pub(crate) struct ImageTables<'a> {
    address_map: &'a [u8],
    traps: &'a [u8],
}

impl<'a> ImageTables<'a> {
    pub fn of(image: &'a [u8]) -> Option<Self> {
        let elf = object::File::parse(image).ok()?;
        let section = |name| elf.section_by_name(name)?.data().ok();
        Some(Self {
            address_map: section(ELF_WASMTIME_ADDRMAP)?,
            traps: section(ELF_WASMTIME_TRAPS)?,
        })
    }

    /// Returns the offset in the compiled file that wasmtime reports for an instruction.
    pub fn find_file_offset(&self, text_offset: usize) -> Option<u32> {
        wasmtime_environ::lookup_file_pos(self.address_map, text_offset)?.file_offset()
    }

    /// Returns the instructions within `text` that can trap on a memory access, in order.
    pub fn memory_trap_sites(&self, text: Range<usize>) -> Option<Vec<usize>> {
        let sites = wasmtime_environ::iterate_traps(self.traps)?
            .map(|(offset, trap)| (offset as usize, trap))
            .skip_while(|&(offset, _)| offset < text.start)
            .take_while(|&(offset, _)| offset < text.end)
            .filter(|(_, trap)| matches!(trap, CompiledTrap::Normal(Trap::MemoryOutOfBounds)));
        Some(sites.map(|(offset, _)| offset).collect())
    }
}
