//! Works out where a stack ends. No section says so, and data that begins as zeros has no segment.

use super::scan::Scan;
use super::{FIRST_DATA, constant};
use crate::CoreModule;
use wasmparser::{DataKind, ExternalKind};

const LEAST_SIZE: u64 = 1024;
const DEFAULT_SIZE: u64 = 1 << 16;
/// The last address that code names is at most this far from the end of the data, as before the buffer of `stdout`.
const SLACK: u64 = 1100;
const MEBIBYTE: u64 = 1 << 20;
/// If the data lies above the stack, it has at least so many accesses for each that seems to be below.
const MAJORITY: usize = 8;

/// Returns the address below which the stack at `top` has overflowed, and its size if that is known.
pub(super) fn find(module: &CoreModule<'_>, scans: &[Scan], top: u64) -> (u64, Option<u64>) {
    if let Some(low) = exported(module, "__stack_low").filter(|&low| low < top) {
        return (low, Some(top - low));
    }
    let accessed = scans.iter().flat_map(|scan| scan.addresses.iter().copied());
    let (below, above): (Vec<_>, Vec<_>) =
        accessed.filter(|&address| address >= FIRST_DATA).partition(|&address| address < top);
    let ends = Vec::from_iter(module.data_segments().filter_map(|segment| match segment.kind {
        DataKind::Active { memory_index: 0, offset_expr } => {
            Some(constant(&offset_expr)?.saturating_add(segment.data.len() as u64))
        }
        _ => None,
    }));
    let (has_data_above, exported_end) =
        (ends.iter().any(|&end| end > top), exported(module, "__data_end"));
    // The heap is above the stack too, and a program may name its first words.
    let has_statics_above =
        has_data_above || !above.is_empty() && ends.is_empty() && top != FIRST_DATA + DEFAULT_SIZE;
    if exported_end
        .map_or(has_statics_above && above.len() >= MAJORITY * below.len(), |end| end >= top)
    {
        return (0, Some(top));
    }
    // A snapshot has segments for its heap, and for what was left on its stack.
    let ends = ends.into_iter().filter(|_| !has_data_above);
    let data_end = below.into_iter().chain(ends).chain(exported_end).max().unwrap_or(0);
    let Some(room) = top.checked_sub(data_end).filter(|&room| room >= LEAST_SIZE) else {
        return (0, None);
    };
    let round = (1 << room.ilog2()).max(room / MEBIBYTE * MEBIBYTE);
    // An array that ends the data would pass for a part of a larger stack. Code names its first byte or its end.
    let mut bases = scans.iter().flat_map(|scan| &scan.bases);
    let may_end_in_array = round > DEFAULT_SIZE
        && exported_end.is_none()
        && bases
            .any(|base| (data_end + 1..=top - round).contains(base) || *base == top - DEFAULT_SIZE);
    let size = (room - round <= SLACK.min(round / 16) && !may_end_in_array).then_some(round);
    (top - size.unwrap_or(room), size)
}

/// Returns the value of a constant global that the linker was asked to export.
fn exported(module: &CoreModule<'_>, name: &str) -> Option<u64> {
    let mut exports = module.exports.iter();
    let export = exports.find(|each| each.name == name && each.kind == ExternalKind::Global)?;
    let imports = module.global_count as usize - module.globals.len();
    constant(&module.globals.get((export.index as usize).checked_sub(imports)?)?.init_expr)
}
