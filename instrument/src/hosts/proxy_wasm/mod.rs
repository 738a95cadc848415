//! Proxy-Wasm. Each worker has an instance, which logs a dump now and then, and when its last context is deleted.

use super::link::{HostFunction, Linker};
use super::{Adapter, wasi};
use crate::{Error, Options};
use wasm_encoder::{BlockType::Empty, ValType};
use wasm_tally_module::CoreModule;
use wasm_tally_plan::parts::own_dump::Occasion;
use wasmparser::ValType::I32;

const LOG: HostFunction =
    HostFunction { module: "env", name: "proxy_log", params: &[I32; 3], results: &[I32] };
/// Proxies in production often drop the levels below it.
const WARN: i32 = 3;

const ON_CREATE: &str = "proxy_on_context_create";
const ON_DELETE: &str = "proxy_on_delete";
/// Envoy also calls these in a trial instance, which it ends without notice. A dump from that would never be followed by a last one.
const AT_START_UP: [&str; 4] =
    [ON_CREATE, "proxy_on_vm_start", "proxy_on_configure", "proxy_on_memory_allocate"];

pub(super) const ADAPTER: Adapter = Adapter {
    import_modules: &["env", wasi::MODULE],
    is_host_of,
    imports: &[LOG, wasi::RANDOM_GET, wasi::CLOCK_TIME_GET],
    calls_back: true,
    may_lack_multi_memory: false,
    outlives_traps: |_| false,
    link,
    example: |module, log| {
        format!(
            "envoy -c envoy.yaml --log-path {log}    # with {module} as the filter; stop it with Ctrl-C"
        )
    },
};

fn is_host_of(module: &CoreModule<'_>) -> bool {
    module.exports.iter().any(|export| export.name.starts_with("proxy_abi_version_"))
}

fn link(linker: &mut Linker<'_>, options: &Options) -> Result<(), Error> {
    if !is_host_of(linker.module) {
        let fault = "it exports no proxy_abi_version_*, so it is no filter; check --host";
        return Err(Error::UnfitHost(fault.to_owned()));
    }
    let log = linker.imported(LOG);
    let send = linker.function((&[I32, I32], &[]), &[], |code| {
        // The log ends the line itself.
        code.i32_const(WARN).local_get(0).local_get(1).i32_const(1).i32_sub().call(log).drop();
    });
    let outlet = wasi::outlet(linker, send);
    let clock = outlet.clock.expect("WASI has a clock");
    let writer = linker.text_writer(outlet);
    let dump = linker.function((&[I32, I32], &[]), &[], |code| {
        code.local_get(0).local_get(1).call(writer.begin).call(writer.send_lines);
    });
    linker.at_stop = Some(dump);

    // The first is due at once, so that a worker which is killed is known to be missing.
    let (due, open_calls) = (linker.additions.variable(ValType::I64), linker.open_calls);
    let period = i64::try_from(options.dump_period.as_nanos()).unwrap_or(i64::MAX);
    let dump_if_due = linker.function((&[], &[]), &[], |code| {
        code.global_get(open_calls).br_if(0).call(clock).global_get(due).i64_lt_u().br_if(0);
        code.i32_const(Occasion::Interim as i32).i32_const(0).call(dump);
        code.call(clock).i64_const(period).i64_add().global_set(due);
    });
    for name in linker.module.exports.iter().map(|export| export.name) {
        if name.starts_with("proxy_on_") && !AT_START_UP.contains(&name) {
            linker.after_export(name, dump_if_due);
        }
    }
    watch_contexts(linker, dump, dump_if_due)
}

/// The ABI has no call for a shutdown, but the host then deletes the plug-in's contexts, after those of its streams.
fn watch_contexts(linker: &mut Linker<'_>, dump: u32, dump_if_due: u32) -> Result<(), Error> {
    let [live, first] = [(); 2].map(|()| linker.additions.variable(ValType::I32));
    let created = linker.function((&[I32], &[]), &[], |code| {
        // A trial instance has only one context. A stream's may be the last thing before a trap.
        code.global_get(live).i32_eqz().if_(Empty).local_get(0).global_set(first);
        code.else_().call(dump_if_due).end();
        code.global_get(live).i32_const(1).i32_add().global_set(live);
    });
    let deleted = linker.function((&[I32], &[]), &[], |code| {
        code.global_get(live).i32_const(1).i32_sub().global_set(live);
        code.global_get(live).i32_eqz().if_(Empty);
        code.i32_const(Occasion::Shutdown as i32).i32_const(0).call(dump).return_().end();
        // The others may never be deleted.
        code.local_get(0).global_get(first).i32_eq().if_(Empty);
        code.i32_const(Occasion::Interim as i32).i32_const(0).call(dump).return_().end();
        code.call(dump_if_due);
    });
    for (name, params, after) in [(ON_CREATE, &[I32; 2][..], created), (ON_DELETE, &[I32], deleted)]
    {
        match linker.export_signature(name) {
            Some(signature) if signature.params() == params => {
                linker.after_export_with_argument(name, after);
            }
            Some(_) => return Err(Error::UnfitHost(format!("{name} has not the ABI's type"))),
            None => {
                let stub =
                    linker.function((params, &[]), &[], |code| _ = code.local_get(0).call(after));
                linker.export(name, stub);
            }
        }
    }
    Ok(())
}
