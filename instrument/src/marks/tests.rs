//! Finds the tests of Rust's libtest and of wasm-bindgen-test.

use super::Named;
use crate::Error;
use crate::tables::initial_slots;
use std::collections::{BTreeMap, HashMap};
use wasm_tally_module::internal::Image;
use wasm_tally_module::{Binary, CoreModule, FunctionIndex, ModuleIndex, short_name};
use wasmparser::ValType::I32;

/// Returns the name of the test that each such function runs.
pub(super) fn find(
    binary: &Binary<'_>,
    all: &[Named<'_>],
) -> Result<BTreeMap<(ModuleIndex, FunctionIndex), String>, Error> {
    let mut found = BTreeMap::<_, String>::new();
    for (number, module) in (0..).map(ModuleIndex).zip(&binary.modules) {
        for (function, name) in of_libtest(module)? {
            // An optimiser merges tests that have the same code.
            found
                .entry((number, function))
                .and_modify(|first| *first += &format!(" or {name}"))
                .or_insert(name);
        }
        let exported: HashMap<_, _> =
            module.exports.iter().filter_map(|export| of_bindgen(export.name)).collect();
        for (_, function) in all.iter().filter(|each| each.0 == number && !exported.is_empty()) {
            let name = function.names.first().map(|name| short_name(name)).unwrap_or_default();
            // The body of an asynchronous test is a closure in it.
            let test = exported.get(name.split("::{").next().unwrap_or_default());
            found.extend(test.map(|&test| ((number, function.index), test.to_owned())));
        }
    }
    Ok(found)
}

/// The export only puts the test into a queue. Returns the path of its function, and that without the crate.
fn of_bindgen(export: &str) -> Option<(&str, &str)> {
    let (_modifiers, path) = export.strip_prefix("__wbgt_")?.split_once('_')?;
    Some((path, path.split_once("::")?.1))
}

/// Reads the `TestDescAndFn`s in the data, whose functions have no names that tell them apart.
fn of_libtest(module: &CoreModule<'_>) -> Result<Vec<(FunctionIndex, String)>, Error> {
    // Offsets from the name, as rustc lays them out.
    const SOURCE_FILE: usize = 12;
    const KIND_OF_FUNCTION: usize = 48;
    const SLOT: usize = 52;

    let slots = module.table_types.first().map(|_| initial_slots(module, 0)).transpose()?.flatten();
    let Some((image, slots)) = Image::of(module).zip(slots) else { return Ok(Vec::new()) };
    let text = |address| {
        let (start, length) = (image.u32(address)? as usize, image.u32(address + 4)? as usize);
        std::str::from_utf8(image.from(start)?.get(..length).filter(|_| length <= 4096)?).ok()
    };
    let read = |address| {
        let function = *slots
            .get(&image.u32(address + SLOT)?)
            .filter(|&&index| index >= module.imported_function_count())?;
        // A test takes the address of its result, and a benchmark its `Bencher` too.
        let params = [&[I32][..], &[I32, I32]]
            .get(image.u32(address + KIND_OF_FUNCTION)? as usize)
            .copied()?;
        let signature = module.signature(*module.function_types.get(function as usize)?)?;
        let is_test = signature.params() == params
            && signature.results().is_empty()
            && text(address + SOURCE_FILE)?.ends_with(".rs");
        let is_path = |name: &&str| {
            !name.is_empty()
                && name.chars().all(|each| each.is_alphanumeric() || "_:#".contains(each))
        };
        Some((FunctionIndex(function), is_test.then(|| text(address))?.filter(is_path)?.to_owned()))
    };
    Ok(image.addresses(4).filter_map(read).collect())
}
