//! Gives an instrumented module the name by which it is found in V8's profiles.

use wasm_encoder::{CustomSection, Encode, NameSection, Section};
use wasm_tally_module::Binary;
use wasm_tally_profile::internal::module_tag;
use wasm_tally_profile::{Error, Plan};
use wasmparser::BinaryReader;

const MODULE_NAME: u8 = 0;

/// Returns the core module `instrumented` with a name that tells it from any other.
///
/// # Errors
///
/// Fails if it has no plan.
pub fn tag_module(instrumented: Vec<u8>) -> Result<Vec<u8>, Error> {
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
    Ok(tagged)
}

/// The subsection with the module's name can only be the first.
fn without_module_name(names: &[u8]) -> &[u8] {
    let mut reader = BinaryReader::new(names, 0);
    let has_name =
        reader.read_u8().is_ok_and(|id| id == MODULE_NAME) && reader.read_reader().is_ok();
    if has_name { &names[reader.current_position()..] } else { names }
}
