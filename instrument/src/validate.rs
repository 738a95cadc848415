//! Validates all of a file but its function bodies, which are left for parallel work.

use crate::Error;
use wasm_tally_module::CoreModule;
use wasm_tally_module::internal::features;
use wasm_tally_plan::PLAN_SECTION;
use wasm_tally_profile::exports;
use wasmparser::types::Types;
use wasmparser::{
    Encoding, FuncToValidate, Parser, Payload, ValidPayload, Validator, ValidatorResources,
};

/// A core module whose sections are valid.
pub(crate) struct Outline {
    pub types: Types,
    pub functions: Vec<FuncToValidate<ValidatorResources>>,
}

/// Returns the outline of each core module, in file order.
pub(crate) fn outlines(file: &[u8]) -> wasmparser::Result<Vec<Outline>> {
    let mut validator = Validator::new_with_features(features());
    let mut outlines = Vec::new();
    let mut functions = None;
    for payload in Parser::new(0).parse_all(file) {
        let payload = payload?;
        if let Payload::Version { encoding: Encoding::Module, .. } = payload {
            functions = Some(Vec::new());
        }
        match validator.payload(&payload)? {
            ValidPayload::Func(function, _) => functions.get_or_insert_default().push(function),
            ValidPayload::End(types) => {
                outlines.extend(functions.take().map(|functions| Outline { types, functions }))
            }
            ValidPayload::Ok | ValidPayload::Parser(_) => {}
        }
    }
    Ok(outlines)
}

/// Refuses a module that has counters already, or is not linked yet.
pub(crate) fn check_is_original(module: &CoreModule<'_>) -> Result<(), Error> {
    if module.custom_section(PLAN_SECTION).is_some()
        || module.exports.iter().any(|export| export.name.starts_with(exports::PREFIX))
    {
        return Err(Error::AlreadyInstrumented);
    }
    // A module that was linked with `--emit-relocs` has the section too, but also a memory and exports.
    let is_unlinked = module.imports.iter().any(|import| import.name == "__linear_memory")
        || module.memory_count == 0
        || module.exports.is_empty();
    if module.custom_section("linking").is_some() && is_unlinked {
        return Err(Error::ObjectFile);
    }
    Ok(())
}
