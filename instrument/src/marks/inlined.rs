//! Finds the functions that were inlined, whose copies can make no span.

use crate::Error;
use std::collections::{BTreeMap, HashMap};
use wasm_tally_module::{
    Binary, DebugFiles, DebugInfo, FunctionIndex, ModuleIndex, Offset, short_name, stable_name,
};

/// Returns their short names, if that `is_wanted` and `given` tells, each with a function that has a copy.
pub(super) fn find(
    file: &[u8],
    binary: &Binary<'_>,
    given: Option<&DebugFiles>,
    is_wanted: bool,
) -> Result<BTreeMap<String, (ModuleIndex, FunctionIndex)>, Error> {
    let debug =
        given.filter(|files| is_wanted && files.wasm() == file).map(DebugInfo::new).transpose()?;
    let Some(debug) = debug.filter(DebugInfo::has_lines) else { return Ok(BTreeMap::new()) };
    let mut hosts = HashMap::new();
    for (number, module) in (0..).map(ModuleIndex).zip(&binary.modules) {
        for (index, body) in
            (module.imported_function_count()..).map(FunctionIndex).zip(&module.bodies)
        {
            for lines in debug.find_spans(Offset::at(body.start)..Offset::at(body.end)) {
                for copy in debug.find_inlined(lines.offsets.start) {
                    hosts.entry(copy.symbol).or_insert((number, index));
                }
            }
        }
    }
    let hosts = BTreeMap::from_iter(hosts).into_iter();
    Ok(hosts.map(|(symbol, host)| (short_name(&stable_name(&symbol)), host)).collect())
}
