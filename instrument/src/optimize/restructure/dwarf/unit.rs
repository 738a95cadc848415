//! Builds the unit of DWARF that covers all copies.

use super::frames::{Frame, Line, Routine};
use gimli::write::{
    self, Address, AttributeValue, DwarfUnit, FileId, LineProgram, LineString, RangeList,
    UnitEntryId,
};
use gimli::{DwAt, DwTag, Encoding, Format, LineEncoding};
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use wasm_tally_module::Offset;

const ENCODING: Encoding = Encoding { address_size: 4, format: Format::Dwarf32, version: 4 };
const NAME: &str = "(inlined by wasm-tally)";

pub(super) struct Unit {
    dwarf: DwarfUnit,
    routines: HashMap<Routine, UnitEntryId>,
    /// The entry of each frame of the function that is being added, by its parent and its key.
    scopes: HashMap<(UnitEntryId, (Option<Offset>, u64)), usize>,
    /// Each entry that has code, the root first, with that code.
    code: Vec<(UnitEntryId, Vec<Range<u64>>)>,
}

impl Unit {
    pub fn new() -> Self {
        let mut dwarf = DwarfUnit::new(ENCODING);
        let [folder, file] = ["", NAME].map(|text| LineString::String(text.into()));
        dwarf.unit.line_program =
            LineProgram::new(ENCODING, LineEncoding::default(), folder, None, file, None);
        let root = dwarf.unit.root();
        let mut unit = Self {
            dwarf,
            routines: HashMap::new(),
            scopes: HashMap::new(),
            code: vec![(root, Vec::new())],
        };
        unit.set(root, gimli::DW_AT_name, AttributeValue::String(NAME.into()));
        unit.set(root, gimli::DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
        unit
    }

    /// Adds the copied `operators` of one function, by rising address.
    pub fn add_function(&mut self, operators: impl Iterator<Item = (Range<u64>, Vec<Frame>)>) {
        self.scopes.clear();
        let mut lines = BTreeMap::new();
        for (addresses, frames) in operators {
            let (mut outer, mut called_from) = (0, None);
            self.cover(outer, &addresses);
            for frame in &frames {
                outer = self.scope(outer, frame, called_from);
                self.cover(outer, &addresses);
                called_from = frame.line.as_ref();
            }
            lines.extend(
                called_from.map(|line| (addresses.start, (addresses.end, self.file(line), line.1))),
            );
        }
        self.add_lines(&Vec::from_iter(lines));
    }

    pub fn finish(mut self) -> DwarfUnit {
        for (entry, ranges) in std::mem::take(&mut self.code) {
            let ranges = ranges.into_iter().map(|range| write::Range::StartEnd {
                begin: Address::Constant(range.start),
                end: Address::Constant(range.end),
            });
            let list = self.dwarf.unit.ranges.add(RangeList(ranges.collect()));
            self.set(entry, gimli::DW_AT_ranges, AttributeValue::RangeListRef(list));
        }
        self.dwarf
    }

    /// Writes a sequence for each run of operators, which have a start, an end, a file and a line.
    fn add_lines(&mut self, operators: &[(u64, (u64, FileId, u32))]) {
        let program = &mut self.dwarf.unit.line_program;
        for run in operators.chunk_by(|a, b| a.1.0 == b.0) {
            let start = run[0].0;
            program.begin_sequence(Some(Address::Constant(start)));
            for same in run.chunk_by(|a, b| (a.1.1, a.1.2) == (b.1.1, b.1.2)) {
                let ((address, (_, file, line)), row) = (same[0], program.row());
                (row.address_offset, row.file, row.line) = (address - start, file, line.into());
                program.generate_row();
            }
            program.end_sequence(run[run.len() - 1].1.0 - start);
        }
    }

    fn cover(&mut self, scope: usize, addresses: &Range<u64>) {
        let ranges = &mut self.code[scope].1;
        match ranges.last_mut().filter(|last| last.end == addresses.start) {
            Some(last) => last.end = addresses.end,
            None => ranges.push(addresses.clone()),
        }
    }

    /// Returns the position in `code` of the entry for `frame`, within the one at `outer`.
    fn scope(&mut self, outer: usize, frame: &Frame, called_from: Option<&Line>) -> usize {
        let parent = self.code[outer].0;
        if let Some(&known) = self.scopes.get(&(parent, frame.key)) {
            return known;
        }
        let origin = self.routine(&frame.routine);
        let tag =
            if outer == 0 { gimli::DW_TAG_subprogram } else { gimli::DW_TAG_inlined_subroutine };
        let entry =
            self.add(parent, tag, [gimli::DW_AT_call_file, gimli::DW_AT_call_line], called_from);
        self.set(entry, gimli::DW_AT_abstract_origin, AttributeValue::UnitRef(origin));
        self.code.push((entry, Vec::new()));
        *self.scopes.entry((parent, frame.key)).or_insert(self.code.len() - 1)
    }

    fn routine(&mut self, routine: &Routine) -> UnitEntryId {
        if let Some(&known) = self.routines.get(routine) {
            return known;
        }
        let (root, place) = (self.code[0].0, [gimli::DW_AT_decl_file, gimli::DW_AT_decl_line]);
        let entry = self.add(root, gimli::DW_TAG_subprogram, place, routine.declared_at.as_ref());
        // A table of strings would count from 0, and not from the end of the module's own.
        let symbol = AttributeValue::String(routine.symbol.replace('\0', " ").into());
        self.set(entry, gimli::DW_AT_name, symbol.clone());
        self.set(entry, gimli::DW_AT_linkage_name, symbol);
        self.set(entry, gimli::DW_AT_inline, AttributeValue::Inline(gimli::DW_INL_inlined));
        *self.routines.entry(routine.clone()).or_insert(entry)
    }

    /// Adds an entry, with the file and the number of `line` in the two `attributes`.
    fn add(
        &mut self,
        parent: UnitEntryId,
        tag: DwTag,
        attributes: [DwAt; 2],
        line: Option<&Line>,
    ) -> UnitEntryId {
        let entry = self.dwarf.unit.add(parent, tag);
        if let Some(line) = line {
            let file = self.file(line);
            self.set(entry, attributes[0], AttributeValue::FileIndex(Some(file)));
            self.set(entry, attributes[1], AttributeValue::Udata(line.1.into()));
        }
        entry
    }

    fn set(&mut self, entry: UnitEntryId, name: DwAt, value: AttributeValue) {
        self.dwarf.unit.get_mut(entry).set(name, value);
    }

    fn file(&mut self, (path, _): &Line) -> FileId {
        let program = &mut self.dwarf.unit.line_program;
        program.add_file(
            LineString::String(path.as_bytes().into()),
            program.default_directory(),
            None,
        )
    }
}
