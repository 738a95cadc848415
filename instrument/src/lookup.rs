//! Finds a function by what a user calls it.

use crate::matching::{Symbols, names_of};
use std::rc::Rc;
use wasm_tally_module::{
    CoreModule, FunctionIndex, ModuleIndex, display_name, is_shown_as, module_tag, stable_name,
};
use wasmparser::{ExternalKind, FuncType};

/// A defined function, with all that it may be called.
pub(crate) struct Candidate<'a> {
    pub index: FunctionIndex,
    pub signature: &'a FuncType,
    /// Demangled names first.
    pub names: Vec<String>,
    /// What tables put after its name, to tell its module.
    module_tag: Rc<str>,
}

/// Returns the functions that the `number`-th module defines.
pub(crate) fn candidates<'a>(
    module: &'a CoreModule<'a>,
    number: ModuleIndex,
    symbols: &Symbols,
) -> Vec<Candidate<'a>> {
    let first = module.imported_function_count();
    let module_tag = Rc::<str>::from(module_tag(number, module.name().as_deref()));
    let describe = |(index, symbol): (u32, Option<String>)| Candidate {
        index: FunctionIndex(index),
        signature: module
            .signature(module.function_types[index as usize])
            .expect("the module is valid"),
        names: symbol.into_iter().flat_map(|symbol| [stable_name(&symbol), symbol]).collect(),
        module_tag: module_tag.clone(),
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

    /// Tells whether a table may show it as `typed`. Several functions may fit.
    pub fn is_shown_as(&self, typed: &str) -> bool {
        let name =
            display_name(self.names.get(1).or(self.names.first()).map(String::as_str), self.index);
        is_shown_as(typed, &name, &[&self.module_tag, &format!(" [func {}]", self.index)])
    }
}
