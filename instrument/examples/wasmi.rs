//! Profiles a module in wasmi, with `wasm-tally-instrument` and `wasm-tally-profile` alone.
//!
//! Run it with `cargo run -p wasm-tally-instrument --example wasmi`.

use std::error::Error;
use wasm_tally_instrument::{Exports, Options, instrument};
use wasm_tally_profile::{Plan, Profile, Tally, exports};
use wasmi::{Engine, Linker, Module, Store};

const SAMPLE: &[u8] = include_bytes!("../../samples/interpreter.wasm");

/// Runs a command whose only import is `fd_write`, and returns its profile.
///
/// # Errors
///
/// Fails if `wasm` is not such a command.
pub fn profile(wasm: &[u8]) -> Result<Profile, Box<dyn Error>> {
    let options = Options::new().exports(Exports::Objects);
    let plan = Plan::from_instrumented(instrument(wasm, &options)?.into_wasm())?;
    let mut tally = Tally::new(&plan);

    let engine = Engine::default();
    let mut store = Store::new(&engine, ());
    let mut linker = Linker::new(&engine);
    linker.func_wrap("wasi_snapshot_preview1", "fd_write", |_: i32, _: i32, _: i32, _: i32| 0)?;
    let instance = linker.instantiate_and_start(&mut store, &Module::new(&engine, plan.wasm())?)?;
    if instance.get_typed_func::<(), ()>(&store, "_start")?.call(&mut store, ()).is_err() {
        tally.add_unknown_traps("wasmi does not say where a trap happened");
    }

    let global = |name| instance.get_global(&store, name).map(|global| global.get(&store));
    let id = global(exports::ID).and_then(|id| id.i64()).ok_or("no id")?;
    let count = global(exports::CELLS).and_then(|count| count.i32()).ok_or("no cell count")?;
    let memory = instance.get_memory(&store, exports::MEMORY).ok_or("no counters")?;
    let cells = memory.data(&store).as_chunks().0.iter().take(count as usize);
    let cells: Vec<u64> = cells.map(|&bytes| u64::from_le_bytes(bytes)).collect();

    tally.add_instance(plan.find_module(id as u64).ok_or("another module")?, &cells)?;
    Ok(tally.solve()?)
}

fn main() -> Result<(), Box<dyn Error>> {
    for method in profile(SAMPLE)?.methods() {
        println!("{:>12} instructions in {}", method.instructions().unwrap_or(0), method.name());
    }
    Ok(())
}
