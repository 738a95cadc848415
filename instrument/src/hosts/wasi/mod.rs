//! WASI preview 1. The dump goes to standard error when the guest ends, or an export that the user names returns.

use super::link::{HostFunction, Linker, Outlet, SCRATCH};
use super::{Adapter, has_export, imports_from};
use crate::{Error, Options};
use wasm_encoder::{BlockType::Empty, ValType};
use wasm_tally_plan::exports::DUMP;
use wasm_tally_plan::parts::own_dump::Occasion;
use wasmparser::ValType::{I32, I64};

pub(super) const MODULE: &str = "wasi_snapshot_preview1";
const START: &str = "_start";
const STDERR: i32 = 2;

const fn function(name: &'static str, params: &'static [wasmparser::ValType]) -> HostFunction {
    HostFunction { module: MODULE, name, params, results: &[I32] }
}

pub(super) const PROC_EXIT: HostFunction =
    HostFunction { results: &[], ..function("proc_exit", &[I32]) };
pub(super) const RANDOM_GET: HostFunction = function("random_get", &[I32; 2]);
pub(super) const CLOCK_TIME_GET: HostFunction = function("clock_time_get", &[I32, I64, I32]);
const FD_WRITE: HostFunction = function("fd_write", &[I32; 4]);
const FD_CLOSE: HostFunction = function("fd_close", &[I32]);
const FD_RENUMBER: HostFunction = function("fd_renumber", &[I32; 2]);

pub(super) const ADAPTER: Adapter = Adapter {
    import_modules: &[MODULE],
    is_host_of: |module| {
        imports_from(module, MODULE) && module.imports.iter().all(|import| import.module == MODULE)
    },
    imports: &[FD_WRITE, RANDOM_GET, CLOCK_TIME_GET],
    calls_back: false,
    // wazero and Node 20.
    may_lack_multi_memory: true,
    outlives_traps: |options| !options.dump_exports.is_empty(),
    link,
    example: |module, log| format!("wasmtime run {module} 2> {log}"),
};

/// Returns an outlet with WASI's random numbers and clock.
pub(super) fn outlet(linker: &mut Linker<'_>, send: u32) -> Outlet {
    const REALTIME: i32 = 0;
    const PRECISION: i64 = 1000;
    let [random_get, clock_time_get] = [RANDOM_GET, CLOCK_TIME_GET].map(|it| linker.imported(it));
    let random = linker.query(|code| _ = code.i32_const(SCRATCH).i32_const(8).call(random_get));
    let clock = linker.query(|code| {
        code.i32_const(REALTIME).i64_const(PRECISION).i32_const(SCRATCH).call(clock_time_get);
    });
    Outlet { send, random: Some(random), clock: Some(clock) }
}

fn link(linker: &mut Linker<'_>, options: &Options) -> Result<(), Error> {
    check_exports(linker, options)?;
    let send = write_to_stderr(linker);
    let outlet = outlet(linker, send);
    let writer = linker.text_writer(outlet);
    let is_closed = linker.additions.variable(ValType::I32);
    let dump = linker.function((&[I32, I32], &[]), &[], |code| {
        code.global_get(is_closed).br_if(0);
        code.local_get(0).local_get(1).call(writer.begin).call(writer.send_lines);
    });
    linker.at_stop = Some(dump);

    // Once the guest has closed standard error, that number may be one of its own files.
    for import in [FD_CLOSE, FD_RENUMBER] {
        linker.before_import(import, |code| {
            for descriptor in 0..import.params.len() as u32 {
                code.local_get(descriptor).i32_const(STDERR).i32_eq().if_(Empty);
                code.i32_const(Occasion::Interim as i32).i32_const(0).call(dump);
                code.i32_const(1).global_set(is_closed).end();
            }
        });
    }
    let [on_request, at_exit] = [Occasion::Request, Occasion::Exit].map(|occasion| {
        linker.function((&[], &[]), &[], |code| {
            code.i32_const(occasion as i32).i32_const(0).call(dump);
        })
    });
    linker.export(DUMP, on_request);
    options.dump_exports.iter().for_each(|export| linker.after_export(export, on_request));
    linker.after_export(START, at_exit);
    Ok(())
}

fn check_exports(linker: &Linker<'_>, options: &Options) -> Result<(), Error> {
    let is_missing = |name: &&String| *name != DUMP && linker.export_signature(name).is_none();
    let fault = if let Some(name) = options.dump_exports.iter().find(is_missing) {
        format!("it exports no function {name:?}; give --dump-at the name of an export")
    } else if options.dump_exports.is_empty() && !has_export(linker.module, START) {
        format!("it has no {START}; name the export that is called last with --dump-at")
    } else {
        return Ok(());
    };
    Err(Error::UnfitHost(fault))
}

/// Adds an [`Outlet::send`]. A write may take only a part, or nothing while a pipe is full.
fn write_to_stderr(linker: &mut Linker<'_>) -> u32 {
    const ERRNO_AGAIN: i32 = 6;
    const WRITTEN_AT: i32 = SCRATCH + 8;
    let (memory, fd_write) = (linker.memory, linker.imported(FD_WRITE));
    let [address, length, result] = [0, 1, 2];
    linker.function((&[I32, I32], &[]), &[(1, ValType::I32)], |code| {
        code.loop_(Empty);
        code.i32_const(0).local_get(address).i32_store(memory.at(SCRATCH));
        code.i32_const(0).local_get(length).i32_store(memory.at(SCRATCH + 4));
        code.i32_const(STDERR).i32_const(SCRATCH).i32_const(1).i32_const(WRITTEN_AT).call(fd_write);
        code.local_tee(result).i32_const(ERRNO_AGAIN).i32_eq().br_if(0).local_get(result).br_if(1);
        code.i32_const(0).i32_load(memory.at(WRITTEN_AT)).local_tee(result).i32_eqz().br_if(1);
        code.local_get(address).local_get(result).i32_add().local_set(address);
        code.local_get(length).local_get(result).i32_sub().local_tee(length);
        code.i32_const(0).i32_gt_s().br_if(0).end();
    })
}
