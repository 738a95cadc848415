//! Validates all of a file but its function bodies, which are left for parallel work.

use wasm_tally_module::internal::features;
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
