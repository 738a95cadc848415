//! Finds a function by what a user calls it.

use crate::matching::{Symbols, names_of};
use wasm_tally_module::{CoreModule, FunctionIndex, ModuleIndex, stable_name};
use wasmparser::{ExternalKind, FuncType};

/// A defined function, with all that it may be called.
pub(crate) struct Candidate<'a> {
    pub index: FunctionIndex,
    pub signature: &'a FuncType,
    /// Demangled names first.
    pub names: Vec<String>,
}

/// Returns the functions that the `number`-th module defines.
pub(crate) fn candidates<'a>(
    module: &'a CoreModule<'a>,
    number: ModuleIndex,
    symbols: &Symbols,
) -> Vec<Candidate<'a>> {
    let first = module.imported_function_count();
    let describe = |(index, symbol): (u32, Option<String>)| Candidate {
        index: FunctionIndex(index),
        signature: module
            .signature(module.function_types[index as usize])
            .expect("the module is valid"),
        names: symbol.into_iter().flat_map(|symbol| [stable_name(&symbol), symbol]).collect(),
    };
    let mut candidates: Vec<_> =
        (first..).zip(names_of(module, number, symbols).1).map(describe).collect();
    for export in module.exports.iter().filter(|export| export.kind == ExternalKind::Func) {
        if let Some(position) = export.index.checked_sub(first) {
            candidates[position as usize].names.push(export.name.to_owned());
        }
    }
    candidates
}

impl Candidate<'_> {
    pub fn is_called(&self, wanted: &str, module: ModuleIndex) -> bool {
        let index = self.index;
        let numbers = [format!("{index}"), format!("{module}:{index}"), format!("func[{index}]")];
        // A bare index means the first module, since it would fit them all.
        let numbers = if module.0 == 0 { &numbers[..] } else { &numbers[1..2] };
        self.names.iter().chain(numbers).any(|name| name == wanted.trim_start_matches('$'))
    }
}
