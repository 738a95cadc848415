//! typst. The dump is the result of an export, which must lie in the guest's memory in one piece.
//!
//! So the text is gathered in a further memory, and changes places with the guest's bytes while typst copies it.

use super::link::{HostFunction, Linker, Outlet};
use super::{Adapter, imports_from};
use crate::{Error, Options};
use wasm_encoder::{BlockType::Empty, InstructionSink, MemArg, ValType};
use wasm_tally_plan::exports::DUMP;
use wasm_tally_plan::parts::own_dump::Occasion;
use wasmparser::ValType::I32;

const MODULE: &str = "typst_env";
const SEND_RESULT: HostFunction = HostFunction {
    module: MODULE,
    name: "wasm_minimal_protocol_send_result_to_host",
    params: &[I32; 2],
    results: &[],
};

pub(super) const ADAPTER: Adapter = Adapter {
    import_modules: &[MODULE],
    is_host_of: |module| imports_from(module, MODULE),
    imports: &[SEND_RESULT],
    calls_back: false,
    may_lack_multi_memory: false,
    // typst drops an instance whose call failed.
    outlives_traps: |_| false,
    link,
    example: |module, log| {
        format!(r#"typst eval --jobs 1 --in doc.typ 'str(plugin("{module}").{DUMP}())' > {log}"#)
    },
};

fn link(linker: &mut Linker<'_>, _: &Options) -> Result<(), Error> {
    let (guest, send_result) = (linker.memory, linker.imported(SEND_RESULT));
    let text = linker.additions.growable_memory();
    let size = linker.additions.variable(ValType::I32);
    let send = linker.function((&[I32, I32], &[]), &[], |code| {
        code.global_get(size).global_get(size).local_get(1).i32_add().global_set(size);
        grow_to(code, text, size);
        code.local_get(0).local_get(1).memory_copy(text, guest.index);
    });
    let swap = linker.function((&[], &[]), &[(1, ValType::I32), (1, ValType::I64)], |code| {
        let [address, word] = [0, 1];
        let [in_guest, in_text] = [guest.at(0), MemArg { memory_index: text, ..guest.at(0) }];
        code.loop_(Empty).local_get(address).i64_load(in_guest).local_set(word);
        code.local_get(address).local_get(address).i64_load(in_text).i64_store(in_guest);
        code.local_get(address).local_get(word).i64_store(in_text);
        code.local_get(address).i32_const(8).i32_add().local_tee(address);
        code.global_get(size).i32_lt_u().br_if(0).end();
    });
    let writer = linker.text_writer(Outlet { send, random: None, clock: None });
    let dump = linker.function((&[], &[I32]), &[], |code| {
        code.i32_const(Occasion::Request as i32).i32_const(0).call(writer.begin);
        code.i32_const(0).global_set(size).call(writer.send_lines);
        grow_to(code, guest.index, size);
        code.call(swap).i32_const(0).global_get(size).call(send_result).call(swap).i32_const(0);
    });
    linker.export(DUMP, dump);
    Ok(())
}

/// Grows `memory` if it has fewer bytes than the global `size` says, which is not zero.
fn grow_to(code: &mut InstructionSink<'_>, memory: u32, size: u32) {
    const PAGE_SIZE_LOG2: i32 = 16;
    let missing_pages = |code: &mut InstructionSink<'_>| {
        code.global_get(size).i32_const(1).i32_sub().i32_const(PAGE_SIZE_LOG2).i32_shr_u();
        code.i32_const(1).i32_add().memory_size(memory).i32_sub();
    };
    missing_pages(code);
    missing_pages(code.i32_const(0).i32_gt_s().if_(Empty));
    code.memory_grow(memory).drop().end();
}
