//! Instruments a module, and adds what a recording needs to find it in V8's profiles and stack traces.

use crate::cache::read_or_make;
use std::path::Path;
use std::sync::Arc;
use wasm_encoder::{CustomSection, Encode, NameSection, Section};
use wasm_tally_instrument::{Exports, Options, instrument};
use wasm_tally_module::{Binary, FunctionIndex, ModuleIndex};
use wasm_tally_module::{DebugFiles, DebugInfo};
use wasm_tally_profile::module_tag;
use wasm_tally_profile::{Error, Plan};
use wasmparser::{BinaryReader, Operator};

const MODULE_NAME: u8 = 0;
/// `stack-traces.mjs` reads it.
const CALLS_SECTION: &str = "wasm-tally.calls";
/// The imports by which a program of Emscripten's, or its sanitizer, reads offsets from its own stack.
const STACK_READERS: [&str; 3] =
    ["emscripten_stack_snapshot", "emscripten_return_address", "emscripten_get_callstack"];

/// Returns the module that a recording runs in place of the one in `files`. It is taken from the file
/// `cached_as`, or else kept there for the next run.
///
/// # Errors
///
/// Fails if the module cannot be read or instrumented.
pub fn rewrite(
    files: impl FnOnce() -> anyhow::Result<DebugFiles>,
    options: Options,
    cached_as: Option<&Path>,
) -> anyhow::Result<Vec<u8>> {
    let make = || {
        let files = Arc::new(files()?);
        let options = options
            .exports(Exports::Objects)
            .link_paths()
            .optional_spans()
            .for_javascript()
            .symbols(DebugInfo::new(&files)?.symbols());
        Ok(tag_module(instrument(files.wasm(), &options.debug_files(files.clone()))?.into_wasm())?)
    };
    match cached_as {
        Some(path) => read_or_make(path, make),
        None => make(),
    }
}

/// Returns the core module `instrumented` with a name that tells it from any other.
fn tag_module(instrumented: Vec<u8>) -> Result<Vec<u8>, Error> {
    let plan = Plan::from_instrumented(instrumented)?;
    let (wasm, binary) = (plan.wasm(), Binary::parse(plan.wasm())?);
    let sections = binary.modules.iter().flat_map(|module| &module.sections);
    let old = { sections }.find_map(|section| {
        let custom = section.custom.as_ref().filter(|custom| custom.name() == "name")?;
        Some((section.range.clone(), custom.data()))
    });
    let (place, old) = old.unwrap_or((wasm.len()..wasm.len(), &[]));

    let mut names = NameSection::new();
    names.module(&module_tag(&plan));
    let data = [&names.as_custom().data, without_module_name(old)].concat();
    let section = CustomSection { name: "name".into(), data: data.into() };
    let mut tagged = [&wasm[..place.start], &[section.id()]].concat();
    section.encode(&mut tagged);
    tagged.extend(&wasm[place.end..]);
    let mut imports = binary.modules.iter().flat_map(|module| &module.imports);
    if imports.any(|import| STACK_READERS.contains(&import.name)) {
        CustomSection { name: CALLS_SECTION.into(), data: list_calls(&plan).into() }
            .append_to(&mut tagged);
    }
    Ok(tagged)
}

/// Returns the offset of each call and that of its original, as 32-bit words.
fn list_calls(plan: &Plan) -> Vec<u8> {
    let (mut words, number) = (Vec::new(), ModuleIndex(0));
    let Some(module) = plan.module(number) else { return words };
    for (index, function) in
        (module.imports.len() as u32..).map(FunctionIndex).zip(&module.functions)
    {
        let (Some(body), Ok(splices)) = (plan.body(number, index), function.splices()) else {
            continue;
        };
        let operators =
            body.get_operators_reader().into_iter().flat_map(|all| all.into_iter_with_offsets());
        for (operator, offset) in operators.map_while(Result::ok) {
            if let Operator::Call { .. }
            | Operator::CallIndirect { .. }
            | Operator::CallRef { .. } = operator
            {
                let original = splices.place((offset - body.range().start) as u32).offset;
                words.extend([offset as u32, original.0].into_iter().flat_map(u32::to_le_bytes));
            }
        }
    }
    words
}

/// The subsection with the module's name can only be the first.
fn without_module_name(names: &[u8]) -> &[u8] {
    let mut reader = BinaryReader::new(names, 0);
    let has_name =
        reader.read_u8().is_ok_and(|id| id == MODULE_NAME) && reader.read_reader().is_ok();
    if has_name { &names[reader.current_position()..] } else { names }
}
