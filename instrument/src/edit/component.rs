//! Puts rewritten core modules back into their file.

use wasm_encoder::{ComponentSectionId, Encode};
use wasmparser::{BinaryReader, Parser};

const HEADER_SIZE: usize = 8;

/// Returns the valid `file` with each core module replaced by the next of `modules`.
pub(crate) fn replace_modules(
    file: &[u8],
    modules: &mut impl Iterator<Item = Vec<u8>>,
) -> wasmparser::Result<Vec<u8>> {
    if !Parser::is_component(file) {
        return Ok(modules.next().expect("each core module has a replacement"));
    }
    let mut output = file[..HEADER_SIZE].to_vec();
    let mut sections = BinaryReader::new(&file[HEADER_SIZE..], HEADER_SIZE);
    while !sections.eof() {
        let id = sections.read_u8()?;
        let size = sections.read_var_u32()?;
        let contents = sections.read_bytes(size as usize)?;
        output.push(id);
        if id == ComponentSectionId::CoreModule as u8 || id == ComponentSectionId::Component as u8 {
            replace_modules(contents, modules)?.encode(&mut output);
        } else {
            contents.encode(&mut output);
        }
    }
    Ok(output)
}
