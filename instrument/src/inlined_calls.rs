//! Finds the calls that lie in inlined code, so that call paths can keep them apart.

use crate::Error;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use wasm_tally_module::go::GoProgram;
use wasm_tally_module::{Binary, DebugFiles, DebugInfo, Offset};
use wasmparser::Operator;

/// For each such call, a hash of the names of the inlined functions around it.
pub(crate) type InlinedCalls = HashMap<Offset, u64>;

/// `given` has the debug information of `file`, if that is not all in the file itself.
pub(crate) fn find(
    file: &[u8],
    binary: &Binary<'_>,
    given: Option<&DebugFiles>,
) -> Result<InlinedCalls, Error> {
    let has_dwarf =
        binary.modules.iter().any(|module| module.custom_section(".debug_info").is_some());
    let given = given.filter(|files| files.wasm() == file);
    let own = (has_dwarf && given.is_none()).then(|| DebugFiles::new(file.to_vec()));
    let debug = given.or(own.as_ref()).map(DebugInfo::new).transpose()?;
    let Some(debug) = debug.filter(DebugInfo::has_lines) else { return Ok(InlinedCalls::new()) };

    let mut calls = InlinedCalls::new();
    // A frame that is read off Go's stack has no mark, so its other paths must not have one.
    for module in binary.modules.iter().filter(|module| GoProgram::of(module).is_none()) {
        for position in 0..module.bodies.len() {
            for read in module.body(position).get_operators_reader()?.into_iter_with_offsets() {
                let (
                    Operator::Call { .. }
                    | Operator::CallIndirect { .. }
                    | Operator::CallRef { .. },
                    at,
                ) = read?
                else {
                    continue;
                };
                let (around, mut hasher) =
                    (debug.find_inlined(Offset::at(at)), DefaultHasher::new());
                around.iter().for_each(|instance| instance.symbol.hash(&mut hasher));
                calls.extend((!around.is_empty()).then(|| (Offset::at(at), hasher.finish())));
            }
        }
    }
    Ok(calls)
}
