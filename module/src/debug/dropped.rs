//! Finds the functions that the linker dropped. DWARF still lists them, at a tombstone address.

use super::declaration::{LINKS, MAX_LINKS, file_path};
use super::sections::Reader;
use super::split::SplitDwarf;
use gimli::{AttributeValue, DwAt, LineInstruction, LineRow, Result, UnitOffset, UnitRef};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// Linkers use this or -1. Binaryen uses 0, but also for a function that it has inlined.
pub(super) const TOMBSTONE: u64 = 0xffff_fffe;

/// A function that was compiled, but is not in the module.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DroppedFunction {
    /// Its symbol.
    pub symbol: String,
    /// Its source file.
    pub file: String,
    /// From the line that declares it, to its end or to the next declaration of a function.
    pub extent: Range<u32>,
    /// Its lines that had code.
    pub lines: BTreeSet<u32>,
}

/// A file's number in its unit, and a line.
type Place = (u64, u32);

pub(super) fn find<'a>(
    dwarf: &gimli::Dwarf<Reader<'a>>,
    split: &SplitDwarf<'a>,
) -> Result<Vec<DroppedFunction>> {
    let (mut functions, mut headers) = (Vec::new(), dwarf.units());
    while let Some(header) = headers.next()? {
        let unit = dwarf.unit(header)?;
        let unit = unit.unit_ref(dwarf);
        let sequences = dropped_sequences(unit)?;
        if sequences.is_empty() {
            continue;
        }
        let declared = declarations(unit, split)?;
        for rows in sequences {
            let declaration = declared.range(..=rows[0]).next_back();
            let Some((&(file, line), Some(symbol))) = declaration else { continue };
            let own = rows.iter().filter(|row| row.0 == file && row.1 >= line);
            let lines: BTreeSet<u32> = own.map(|row| row.1).collect();
            let Some((last, path)) = lines.last().zip(file_path(unit, file)) else { continue };
            let end = last.saturating_add(1);
            let next = declared.range((file, line)..(file, end)).nth(1);
            let extent = line..next.map_or(end, |(place, _)| place.1);
            functions.push(DroppedFunction { symbol: symbol.clone(), file: path, extent, lines });
        }
    }
    Ok(functions)
}

/// Returns the rows of each dropped function's part of the line table, which gimli's own iterator
/// passes over. None is empty.
fn dropped_sequences(unit: UnitRef<'_, Reader<'_>>) -> Result<Vec<Vec<Place>>> {
    let Some(mut program) = unit.line_program.clone() else { return Ok(Vec::new()) };
    let header = program.header().clone();
    let (mut instructions, mut row) = (header.instructions(), LineRow::new(&header));
    let (mut sequences, mut rows, mut is_dropped) = (Vec::new(), Vec::new(), false);
    while let Some(instruction) = instructions.next_instruction(&header)? {
        if let LineInstruction::SetAddress(address) = instruction {
            is_dropped = address >= TOMBSTONE;
        }
        if !row.execute(instruction, &mut program)? {
            continue;
        }
        if row.end_sequence() {
            sequences.extend((!rows.is_empty()).then(|| std::mem::take(&mut rows)));
        } else if is_dropped {
            rows.extend(row.line().map(|line| (row.file_index(), line.get() as u32)));
        }
        row.reset(&header);
    }
    Ok(sequences)
}

/// Returns where each function of a unit is declared, with its symbol if it was dropped.
fn declarations<'a>(
    unit: UnitRef<'_, Reader<'a>>,
    split: &SplitDwarf<'a>,
) -> Result<BTreeMap<Place, Option<String>>> {
    if let Some(dwo) = unit.dwo_id.and_then(|id| split.find(id))
        && let Some(header) = dwo.units().next()?
    {
        let mut contents = dwo.unit(header)?;
        contents.copy_relocated_attributes(&unit);
        return own_declarations(contents.unit_ref(&dwo));
    }
    own_declarations(unit)
}

fn own_declarations(unit: UnitRef<'_, Reader<'_>>) -> Result<BTreeMap<Place, Option<String>>> {
    let (mut declared, mut entries) = (BTreeMap::new(), unit.entries());
    let (mut inlined, mut is_dropped) = (BTreeSet::new(), false);
    while let Some(entry) = entries.next_dfs()? {
        let is_function = entry.tag() == gimli::DW_TAG_subprogram;
        if is_function {
            let start = entry.attr_value(gimli::DW_AT_low_pc).map(|start| unit.attr_address(start));
            is_dropped = start.transpose()?.flatten().is_some_and(|start| start >= TOMBSTONE);
        } else if is_dropped || entry.tag() != gimli::DW_TAG_inlined_subroutine {
            continue;
        }
        let inherited = |name| inherited(unit, entry.offset(), name);
        let line = inherited(gimli::DW_AT_decl_line).and_then(|line| line.udata_value());
        let (Some(AttributeValue::FileIndex(file)), Some(line)) =
            (inherited(gimli::DW_AT_decl_file), line)
        else {
            continue;
        };
        if !is_function {
            inlined.insert((file, line as u32));
            continue;
        }
        let symbol: &mut Option<String> = declared.entry((file, line as u32)).or_default();
        if is_dropped
            && let Some(name) =
                inherited(gimli::DW_AT_linkage_name).or(inherited(gimli::DW_AT_name))
        {
            *symbol = Some(unit.attr_string(name)?.to_string_lossy().into_owned());
        }
    }
    // A function lives on where it was inlined, even if no instruction there has its lines.
    declared.extend(inlined.into_iter().map(|place| (place, None)));
    Ok(declared)
}

/// Returns an attribute of the entry at `offset`, or of the declaration that it stands for.
pub(super) fn inherited<'a>(
    unit: UnitRef<'_, Reader<'a>>,
    offset: UnitOffset,
    name: DwAt,
) -> Option<AttributeValue<Reader<'a>>> {
    let chain = std::iter::successors(unit.entry(offset).ok(), |entry| {
        match LINKS.into_iter().find_map(|link| entry.attr_value(link))? {
            AttributeValue::UnitRef(offset) => unit.entry(offset).ok(),
            _ => None,
        }
    });
    chain.take(MAX_LINKS).find_map(|entry| entry.attr_value(name))
}
