//! Takes a module into walrus and out again, and notices if that would change it.

use crate::edit::{is_stale_once_code_moves, metadata};
use crate::optimize::{Summary, hints};
use std::collections::{HashMap, HashSet};
use std::sync::mpsc;
use walrus::{FunctionId, Module, ModuleConfig};
use wasm_tally_module::internal::features;
use wasm_tally_module::{Binary, CoreModule};
use wasmparser::Validator;
use wasmparser::types::{CoreTypeId, Types};

const MERGES_TYPES: &str = "walrus would merge types that differ only in their recursion group";

/// Returns the module, and each function's id by its index.
pub(super) fn read(original: &CoreModule<'_>) -> Result<(Module, Vec<FunctionId>), String> {
    let (functions, types) = (original.function_types.len() as u32, original.types.len() as u32);
    let (sender, receiver) = mpsc::channel();
    let mut config = ModuleConfig::new();
    config
        .generate_dwarf(has_dwarf(original))
        .generate_producers_section(original.custom_section("producers").is_some());
    // Ids rise with indices, so no index moves.
    config.function_order(|_, functions| functions.sort_by_key(|function| function.id()));
    config.on_parse(move |_, ids| {
        let functions: walrus::Result<Vec<_>> =
            (0..functions).map(|index| ids.get_func(index)).collect();
        let types: walrus::Result<Vec<_>> = (0..types).map(|index| ids.get_type(index)).collect();
        Ok(sender.send((functions?, types?))?)
    });
    let module = config
        .parse(original.file)
        .map_err(|error| format!("walrus cannot read it ({})", error.root_cause()))?;
    let (functions, types) = receiver.try_recv().expect("parsing has called back");

    let mut identities = HashMap::new();
    let mut pairs = types.into_iter().zip(type_identities(&mut validator(), original.file)?);
    if pairs.any(|(id, identity)| *identities.entry(id).or_insert(identity) != identity) {
        return Err(MERGES_TYPES.to_owned());
    }
    Ok((module, functions))
}

/// Writes the module without the sections that describe the `original`'s code and cannot follow it.
pub(super) fn write(
    module: &mut Module,
    original: &CoreModule<'_>,
    summary: &mut Summary,
) -> Result<Vec<u8>, String> {
    for name in original.custom_sections().map(|section| section.name()) {
        let is_stale = is_stale_once_code_moves(name) || name.starts_with(metadata::PREFIX);
        if is_stale && module.customs.remove_raw(name).is_some() && !hints::is_known_section(name) {
            summary
                .note(&format!("the section {name} is dropped, because it describes the old code"));
        }
    }
    let wasm = module.emit_wasm();

    // One validator gives equal types the same identity in both modules.
    let mut validator = validator();
    let before = type_identities(&mut validator, original.file)?;
    validator.reset();
    let after: HashSet<_> = type_identities(&mut validator, &wasm)?.into_iter().collect();
    if !before.iter().all(|identity| after.contains(identity)) {
        return Err(MERGES_TYPES.to_owned());
    }
    if has_dwarf(original)
        && !Binary::parse(&wasm).is_ok_and(|written| has_dwarf(&written.modules[0]))
    {
        summary.note("its DWARF is dropped, because it could not be read");
    }
    Ok(wasm)
}

pub(super) fn has_dwarf(module: &CoreModule<'_>) -> bool {
    module.custom_section(".debug_info").is_some()
}

fn validator() -> Validator {
    Validator::new_with_features(features())
}

fn type_identities(validator: &mut Validator, wasm: &[u8]) -> Result<Vec<CoreTypeId>, String> {
    let types: Types = validator
        .validate_all(wasm)
        .map_err(|error| format!("walrus wrote an invalid module ({error})"))?;
    let types = types.as_ref();
    Ok((0..types.core_type_count_in_module())
        .map(|index| types.core_type_at_in_module(index))
        .collect())
}
