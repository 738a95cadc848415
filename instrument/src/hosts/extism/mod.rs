//! Extism. The dump is the output of an export, in a block of the kernel's memory.

use super::link::{HostFunction, Linker, Outlet};
use super::{Adapter, imports_from, wasi};
use crate::{Error, Options};
use wasm_encoder::{BlockType::Empty, ValType};
use wasm_tally_plan::exports::DUMP;
use wasm_tally_plan::parts::own_dump::Occasion;
use wasmparser::ValType::{I32, I64};

const MODULE: &str = "extism:host/env";
const ALLOC: HostFunction =
    HostFunction { module: MODULE, name: "alloc", params: &[I64], results: &[I64] };
const STORE_U8: HostFunction =
    HostFunction { module: MODULE, name: "store_u8", params: &[I64, I32], results: &[] };
const OUTPUT_SET: HostFunction =
    HostFunction { module: MODULE, name: "output_set", params: &[I64; 2], results: &[] };

pub(super) const ADAPTER: Adapter = Adapter {
    import_modules: &[MODULE, "extism:host/user", wasi::MODULE],
    is_host_of: |module| imports_from(module, MODULE),
    imports: &[ALLOC, STORE_U8, OUTPUT_SET],
    calls_back: false,
    // Its SDK for Go runs on wazero.
    may_lack_multi_memory: true,
    outlives_traps: |_| true,
    link,
    example: |module, log| {
        format!(
            r#"python3 app.py    # load {module}, and end with: open("{log}", "ab").write(plugin.call("{DUMP}", b""))"#
        )
    },
};

fn link(linker: &mut Linker<'_>, _: &Options) -> Result<(), Error> {
    let [alloc, store_u8, output_set] = [ALLOC, STORE_U8, OUTPUT_SET].map(|it| linker.imported(it));
    let [block, size] = [(); 2].map(|()| linker.additions.variable(ValType::I64));
    let (byte, [address, length]) = (linker.memory.at(0), [0, 1]);
    // A block cannot grow, so the lines are first sent with none, to measure them.
    let send = linker.function((&[I32, I32], &[]), &[], |code| {
        code.loop_(Empty).global_get(block).i64_const(0).i64_ne().if_(Empty);
        code.global_get(block).global_get(size).i64_add();
        code.local_get(address).i32_load8_u(byte).call(store_u8).end();
        code.global_get(size).i64_const(1).i64_add().global_set(size);
        code.local_get(address).i32_const(1).i32_add().local_set(address);
        code.local_get(length).i32_const(1).i32_sub().local_tee(length).br_if(0).end();
    });
    let writer = linker.text_writer(Outlet { send, random: None, clock: None });
    let dump = linker.function((&[], &[I32]), &[], |code| {
        code.i32_const(Occasion::Request as i32).i32_const(0).call(writer.begin);
        code.i64_const(0).global_set(block).i64_const(0).global_set(size).call(writer.send_lines);
        code.global_get(size).call(alloc).global_set(block);
        code.global_get(block).i64_eqz().if_(Empty).i32_const(1).return_().end();
        code.i64_const(0).global_set(size).call(writer.send_lines);
        code.global_get(block).global_get(size).call(output_set).i32_const(0);
    });
    linker.export(DUMP, dump);
    Ok(())
}
