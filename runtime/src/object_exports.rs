//! Exports the counters' memory, table and globals in place of the functions that stand for them.
//!
//! Objects can be used without running wasm: from another thread, and in an asynchronous store.

use wasm_tally_module::CoreModule;
use wasm_tally_profile::{Storage, exports};
use wasmparser::{Export, Operator};

const TABLE: u8 = 1;
const MEMORY: u8 = 2;
const GLOBAL: u8 = 3;
/// In LEB128, the bit that says that another byte follows, and the most bytes of a `u32`.
const MORE: u8 = 0x80;
const MAX_WIDTH: usize = 5;

/// Changes the exports of `module` in `wasm`, a copy of its file, and moves no byte.
pub(crate) fn restore(module: &CoreModule<'_>, storage: Storage, wasm: &mut [u8]) {
    for export in &module.exports {
        let (name, object) = match export.name {
            exports::LENGTH if storage == Storage::Memory => {
                (exports::MEMORY, Some((MEMORY, module.memory_count.saturating_sub(1))))
            }
            exports::SET_HOOK => (exports::HOOKS, object_set_by(module, export)),
            exports::SET_LINK => (exports::LINKS, object_set_by(module, export)),
            exports::SET_CLOCK => (exports::CLOCK, object_set_by(module, export)),
            exports::CLEAR_PENDING => (exports::PENDING, object_set_by(module, export)),
            exports::SWAP_PATH => (exports::PATH, object_set_by(module, export)),
            exports::SET_SPAN => (exports::SPAN, object_set_by(module, export)),
            _ => continue,
        };
        if let Some((kind, index)) = object {
            let old_name = export.name.as_ptr().addr() - module.file.as_ptr().addr();
            overwrite(&mut wasm[old_name - 1..], name, kind, index);
        }
    }
}

/// Returns the kind and the index of what an exported function writes to.
fn object_set_by(module: &CoreModule<'_>, export: &Export<'_>) -> Option<(u8, u32)> {
    let position = export.index.checked_sub(module.imported_function_count())? as usize;
    module.bodies.get(position)?;
    module.operators(position).find_map(|operator| match operator {
        Operator::GlobalSet { global_index } => Some((GLOBAL, global_index)),
        Operator::TableSet { table } => Some((TABLE, table)),
        _ => None,
    })
}

/// Replaces the export that `entry` begins with. No new name is longer than the old, and padding the
/// two numbers takes up the rest.
fn overwrite(entry: &mut [u8], name: &str, kind: u8, index: u32) {
    let old_index = 1 + usize::from(entry[0]) + 1;
    let size =
        old_index + 1 + entry[old_index..].iter().take_while(|&byte| byte & MORE != 0).count();
    let for_numbers = size - name.len() - 1;
    let index_width = (for_numbers - 1).min(MAX_WIDTH);
    let new = padded(name.len() as u32, for_numbers - index_width)
        .chain(name.bytes())
        .chain([kind])
        .chain(padded(index, index_width));
    entry.iter_mut().zip(new).for_each(|(byte, new)| *byte = new);
}

fn padded(number: u32, width: usize) -> impl Iterator<Item = u8> {
    (0..width).map(move |place| {
        let more = if place + 1 < width { MORE } else { 0 };
        number.unbounded_shr(7 * place as u32) as u8 & !MORE | more
    })
}
