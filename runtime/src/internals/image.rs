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

    /// Returns the entries of the address map within `text`. wasmtime can only iterate from the
    /// start, so it is given a map of just the blocks that matter.
    pub fn addresses_within(&self, text: Range<usize>) -> Option<Vec<(usize, Option<u32>)>> {
        const ENTRIES_PER_BLOCK: usize = 128;
        let number = |bytes: [u8; 4]| u32::from_le_bytes(bytes) as usize;
        // The counts of entries and of blocks; each block's first address and position; the blocks.
        let (&[entries, blocks], words) = self.address_map.as_chunks().0.split_first_chunk()?;
        let index: &[[_; 2]] = words.as_chunks().0.get(..number(blocks))?;
        let bodies = &self.address_map[8 + size_of_val(index)..];

        let blocks_before = |address| index.partition_point(|block| number(block[0]) < address);
        let (first, end) = (blocks_before(text.start).saturating_sub(1), blocks_before(text.end));
        let start = number(index.get(first)?[1]);
        let entries = number(entries).min(end * ENTRIES_PER_BLOCK) - first * ENTRIES_PER_BLOCK;
        let moved = index[first..end]
            .iter()
            .flat_map(|&[address, at]| [number(address), number(at) - start]);
        let words = [entries, end - first].into_iter().chain(moved);
        let mut part: Vec<u8> = words.flat_map(|word| (word as u32).to_le_bytes()).collect();
        part.extend(&bodies[start..index.get(end).map_or(bodies.len(), |block| number(block[1]))]);

        let found = wasmtime_environ::iterate_address_map(&part)?;
        let found = found.map(|(address, position)| (address as usize, position.file_offset()));
        Some(found.filter(|(address, _)| text.contains(address)).collect())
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

#[cfg(test)]
mod tests {
    use super::*;
    use wasmtime::{Engine, Module};

    #[test]
    fn a_part_of_the_address_map_is_what_the_whole_has_there() {
        let function = |calls| format!("(func {})", "call 0 ".repeat(calls));
        let functions: String = [0, 1, 500, 3, 127, 128, 1000, 2].map(function).concat();
        let text = format!("(module {functions})");
        let wasm = wasm_tally_module::to_binary(text.as_bytes()).unwrap();
        let module = Module::from_binary(&Engine::default(), &wasm).unwrap();
        let image = module.serialize().unwrap();
        let whole: Vec<_> = module.address_map().unwrap().collect();
        assert!(whole.len() > 1500);
        for text in module.functions().map(|each| each.offset..each.offset + each.len) {
            let expected = whole.iter().copied().filter(|(address, _)| text.contains(address));
            let found = ImageTables::of(&image).unwrap().addresses_within(text.clone());
            assert_eq!(found, Some(expected.collect()), "{text:?}");
        }
    }
}
