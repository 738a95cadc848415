//! The `metadata.code.*` sections, which attach bytes to instructions. Label names have their shape too.

use std::collections::BTreeMap;
use wasm_encoder::Encode;
use wasmparser::BinaryReader;

pub(crate) const PREFIX: &str = "metadata.code.";
pub(crate) const BRANCH_HINT: &str = "metadata.code.branch_hint";
/// V8, which alone reads this draft, leaves out each function's count of items: it has one, at offset 0.
pub(crate) const PRIORITY: &str = "metadata.code.compilation_priority";

/// Payloads by function index, and then by offset from the start of the body.
pub(crate) type Items = BTreeMap<(u32, u32), Vec<u8>>;

/// Reads the data of the section called `name`, unless it is damaged.
pub(crate) fn decode(name: &str, data: &[u8]) -> Option<Items> {
    let (mut reader, mut items) = (BinaryReader::new(data, 0), Items::new());
    for _ in 0..reader.read_var_u32().ok()? {
        let (function, count) = (reader.read_var_u32().ok()?, reader.read_var_u32().ok()?);
        if name == PRIORITY && count == 0 {
            items.insert((function, 0), read_sized(&mut reader)?.to_vec());
        }
        for _ in 0..count {
            items
                .insert((function, reader.read_var_u32().ok()?), read_sized(&mut reader)?.to_vec());
        }
    }
    Some(items)
}

/// Returns the data of the section called `name`.
pub(crate) fn encode(name: &str, items: &Items) -> Vec<u8> {
    let items: Vec<_> = items.iter().collect();
    let functions = || items.chunk_by(|(a, _), (b, _)| a.0 == b.0);
    let mut data = Vec::new();
    functions().count().encode(&mut data);
    for items in functions() {
        let ((function, _), _) = items[0];
        function.encode(&mut data);
        if name != PRIORITY {
            items.len().encode(&mut data);
        }
        for ((_, position), payload) in items {
            position.encode(&mut data);
            payload.encode(&mut data);
        }
    }
    data
}

pub(super) fn read_sized<'a>(reader: &mut BinaryReader<'a>) -> Option<&'a [u8]> {
    let size = reader.read_var_u32().ok()?;
    reader.read_bytes(size as usize).ok()
}
