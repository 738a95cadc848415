//! Go's `pclntab`, which `runtime/symtab.go` and `runtime/symtabinl.go` define.

use crate::image::Image;
use std::ops::Range;
use wasmparser::BinaryReader;

/// The magic number, two zeros, the step of the program counter, and the size of a pointer.
const HEADER: u64 = u64::from_le_bytes([0xf1, 0xff, 0xff, 0xff, 0, 0, 1, 8]);
/// Where in `moduledata` the pointer to the data of all functions may be. It moves between releases.
const GOFUNC: Range<usize> = 256..512;
/// So many functions with inlined calls must agree with a pointer.
const WITNESSES: usize = 64;

/// Offsets in the record of a function.
mod field {
    pub const NAME: usize = 4;
    pub const FRAME_SIZES: usize = 16;
    pub const FILES: usize = 20;
    pub const LINES: usize = 24;
    pub const TABLE_COUNT: usize = 28;
    pub const UNIT: usize = 32;
    /// A byte each: the id, flags, padding, and the number of data.
    pub const BYTES: usize = 40;
    pub const TABLES: usize = 44;
}

/// The flags `TopFrame` and `SPWrite`.
const HAS_NO_CALLER: u8 = 0b11;
const INLINE_INDEX_TABLE: usize = 2;
const INLINE_TREE_DATUM: usize = 3;
const INLINED_CALL_SIZE: usize = 16;
/// A function has no more values of `PC_B`.
const MAX_COUNTERS: usize = 1 << 16;

/// The addresses of its parts.
pub(crate) struct Table {
    image: Image,
    names: usize,
    units: usize,
    files: usize,
    values: usize,
    functions: usize,
    /// It is `None` if no word of `moduledata` leads to inlined calls.
    data: Option<usize>,
}

/// Where in the source each `PC_B` of a function is.
pub(crate) struct Positions([Vec<i32>; 3]);

#[derive(Clone, Copy)]
pub(crate) struct Position {
    /// The file's number in the function's unit.
    pub file: u32,
    pub line: u32,
    /// The innermost call that was inlined there.
    pub inlined: Option<u32>,
}

pub(crate) struct InlinedCall<'a> {
    pub name: &'a str,
    /// A `PC_B` that has the position of the call.
    pub caller: u32,
    pub start_line: u32,
}

impl Table {
    /// Finds the table that has so many functions, and that the runtime's `moduledata` points to.
    pub(super) fn find(image: Image, count: usize) -> Option<Self> {
        let header = image.find_words(HEADER).find(|&at| image.word(at + 8) == Some(count))?;
        let part = |word: usize| image.word(header + 8 * word)?.checked_add(header);
        let [names, units, files, values, functions] =
            [part(4)?, part(5)?, part(6)?, part(7)?, part(8)?];
        let module =
            image.find_words(header as u64).find(|&at| image.word(at + 8) == Some(names))?;
        let mut table = Self { image, names, units, files, values, functions, data: None };
        table.data = table.find_data(module, count);
        Some(table)
    }

    /// Tries each word of the `moduledata` at `module`. With the right one, each inlined call has
    /// the start of a name, a line, and a caller within its function.
    fn find_data(&self, module: usize, count: usize) -> Option<usize> {
        let with_calls = (0..count).filter_map(|slot| {
            let positions = self.positions(slot);
            let number = (0..positions.count()).filter_map(|at| positions.at(at)?.inlined).max()?;
            Some((slot, number, positions.count()))
        });
        let witnesses: Vec<_> = with_calls.take(WITNESSES).collect();
        let mut pointers = GOFUNC.step_by(8).filter_map(|offset| self.image.word(module + offset));
        pointers.find(|&data| {
            witnesses.iter().all(|&(slot, number, counters)| {
                self.read_inlined_call(data, slot, number).is_some_and(|[name, caller, line]| {
                    let follows_name =
                        self.image.text((self.names + name as usize).saturating_sub(1)) == Some("");
                    follows_name && self.name_at(name).is_some() && caller < counters && line > 0
                })
            })
        })
    }

    pub(super) fn has_inlined_calls(&self) -> bool {
        self.data.is_some()
    }

    pub fn name(&self, slot: usize) -> Option<&str> {
        self.name_at(self.field(slot, field::NAME)?)
    }

    pub(super) fn frame_size(&self, slot: usize) -> Option<u32> {
        let [_, flags, ..] = self.field(slot, field::BYTES)?.to_le_bytes();
        (flags & HAS_NO_CALLER == 0).then_some(())?;
        self.decode(self.field(slot, field::FRAME_SIZES)).into_iter().max()?.try_into().ok()
    }

    pub fn positions(&self, slot: usize) -> Positions {
        let has_inlining = self.field(slot, field::TABLE_COUNT) > Some(INLINE_INDEX_TABLE as u32);
        let inlined =
            self.field(slot, field::TABLES + 4 * INLINE_INDEX_TABLE).filter(|_| has_inlining);
        let tables = [self.field(slot, field::FILES), self.field(slot, field::LINES), inlined];
        Positions(tables.map(|table| self.decode(table)))
    }

    pub fn file(&self, slot: usize, number: u32) -> Option<&str> {
        let entry = self.field(slot, field::UNIT)?.checked_add(number)?;
        self.image.text(self.files + self.image.u32(self.units + 4 * entry as usize)? as usize)
    }

    pub fn inlined_call(&self, slot: usize, number: u32) -> Option<InlinedCall<'_>> {
        let [name, caller, start_line] = self.read_inlined_call(self.data?, slot, number)?;
        Some(InlinedCall { name: self.name_at(name)?, caller, start_line })
    }

    fn read_inlined_call(&self, data: usize, slot: usize, number: u32) -> Option<[u32; 3]> {
        let [.., data_count] = self.field(slot, field::BYTES)?.to_le_bytes();
        (usize::from(data_count) > INLINE_TREE_DATUM).then_some(())?;
        let tables = self.field(slot, field::TABLE_COUNT)? as usize;
        let tree = self.field(slot, field::TABLES + 4 * (tables + INLINE_TREE_DATUM))?;
        let call = data + tree as usize + INLINED_CALL_SIZE * number as usize;
        let [name, caller, start_line] = [4, 8, 12].map(|offset| self.image.u32(call + offset));
        Some([name?, caller?, start_line?])
    }

    fn name_at(&self, offset: u32) -> Option<&str> {
        self.image.text(self.names + offset as usize).filter(|name| !name.is_empty())
    }

    fn field(&self, slot: usize, offset: usize) -> Option<u32> {
        let record = self.image.u32(self.functions + 8 * slot + 4)?;
        self.image.u32(self.functions + record as usize + offset)
    }

    /// Returns the value at each `PC_B`. A table has pairs: a step of the value, and how long it lasts.
    fn decode(&self, table: Option<u32>) -> Vec<i32> {
        let bytes = table
            .filter(|&offset| offset != 0)
            .and_then(|offset| self.image.from(self.values + offset as usize));
        let (mut reader, mut values, mut value) =
            (BinaryReader::new(bytes.unwrap_or_default(), 0), Vec::new(), -1_i32);
        while let Ok(step) = reader.read_var_u32()
            && (step != 0 || values.is_empty())
            && let Ok(length @ 1..) = reader.read_var_u32()
            && values.len() + length as usize <= MAX_COUNTERS
        {
            value = value.wrapping_add((step >> 1).cast_signed() ^ -(step & 1).cast_signed());
            values.resize(values.len() + length as usize, value);
        }
        values
    }
}

impl Positions {
    /// Returns the number of values that `PC_B` takes.
    pub fn count(&self) -> u32 {
        self.0[1].len() as u32
    }

    pub fn at(&self, counter: u32) -> Option<Position> {
        let [file, line, inlined] =
            self.0.each_ref().map(|values| u32::try_from(*values.get(counter as usize)?).ok());
        Some(Position { file: file?, line: line?, inlined })
    }
}
